//! Where in a user's program a call was made.

use std::panic::Location;
use std::sync::Arc;

use super::error::{Error, ErrorKind};

/// A file and a line of a program in another language.
pub type SourceLine = (Arc<str>, u32);
/// Tells which line of such a program is running on this thread, if it can.
pub type Locate = fn() -> Option<SourceLine>;

/// A call whose fault may show only when it is computed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CallSite {
    pub operation: &'static str,
    pub location: &'static Location<'static>,
    pub foreign: Option<SourceLine>,
}

impl CallSite {
    /// As `file:line`, in the user's own language.
    pub(crate) fn line(&self) -> String {
        match &self.foreign {
            Some((file, line)) => format!("{file}:{line}"),
            None => format!("{}:{}", self.location.file(), self.location.line()),
        }
    }

    /// A front end shows only an error's message, so its own line goes in there.
    #[cold]
    pub(crate) fn error(&self, kind: ErrorKind, cause: &str) -> Error {
        let line = self.foreign.as_ref().map(|(file, line)| format!("\n  at {file}:{line}"));
        Error::new(kind, format!("{cause}{}", line.unwrap_or_default())).during(self.operation, self.location)
    }
}
