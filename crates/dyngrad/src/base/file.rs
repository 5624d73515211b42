//! Errors that name their file.

use std::path::Path;

use super::error::{Error, ErrorKind, Result};

/// The result of work on a file, whose error does not name the file yet.
pub(crate) type Attempt<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

pub(crate) fn is_short_memory(cause: &(dyn std::error::Error + 'static)) -> bool {
    cause.is::<std::collections::TryReserveError>()
        || cause.downcast_ref().is_some_and(|own: &Error| own.kind() == ErrorKind::Memory)
        || cause
            .downcast_ref()
            .is_some_and(|own: &std::io::Error| own.kind() == std::io::ErrorKind::OutOfMemory)
}

/// Does `work`, and names the operation and the file in its error.
pub(crate) fn with_file<T>(
    operation: &str,
    path: &Path,
    work: impl FnOnce(&Path) -> Attempt<T>,
) -> Result<T> {
    work(path).map_err(|cause| {
        if is_short_memory(&*cause) {
            return Error::new(ErrorKind::Memory, format!("{operation}: {}: {cause}", path.display()));
        }
        let io = cause.downcast_ref().map(std::io::Error::kind);
        Error::of_file(format!("{operation}: {}: {cause}", path.display()), io)
    })
}
