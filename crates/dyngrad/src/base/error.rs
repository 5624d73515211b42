//! The one error type.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use dyngrad_kernels::OutOfMemory;
use dyngrad_topology::{TopologyError, TopologyErrorKind};

/// The result of anything in dyngrad that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Shapes that do not fit together, or that pass the limits.
    Shape,
    /// An index, label or axis out of range.
    Index,
    /// An expression that its graph has dropped, or that belongs to another graph.
    Stale,
    /// Any other bad argument or setting, or a call at the wrong time.
    Usage,
    /// A gradient, or a score to choose by, that is infinite or NaN.
    NotFinite,
    /// A file that cannot be read or written, or that does not fit the model.
    File,
    /// Too little memory.
    Memory,
    /// Another of the [`Ranks`](crate::Ranks) has failed, or does not do the same as this one.
    Ranks,
    /// There is no such GPU, the build has no GPU back end, or the GPU has failed.
    Device,
}

/// A failure: the operation, the cause and, for a call on a graph, the caller's line.
///
/// ```text
/// affine: weight "tagger/weight" is [128, 64] but its input is [100]; expected [128]
///   at src/tagger.rs:41
/// ```
#[derive(Clone)]
pub struct Error(Arc<Details>);

struct Details {
    kind: ErrorKind,
    message: String,
    location: Option<&'static Location<'static>>,
    /// What the operating system said of a file.
    io: Option<std::io::ErrorKind>,
}

impl Error {
    /// An error of your own, such as that of a layer which refuses its input. [`fail!`](crate::fail) returns one.
    #[cold]
    pub fn new(kind: ErrorKind, message: String) -> Self {
        Self(Arc::new(Details { kind, message, location: None, io: None }))
    }

    #[cold]
    pub(crate) fn of_file(message: String, io: Option<std::io::ErrorKind>) -> Self {
        Self(Arc::new(Details { kind: ErrorKind::File, message, location: None, io }))
    }

    pub(crate) fn io_kind(&self) -> Option<std::io::ErrorKind> {
        self.0.io
    }

    /// Names the call that failed, unless an earlier call is already to blame.
    #[cold]
    pub(crate) fn during(self, operation: &str, location: &'static Location<'static>) -> Self {
        if self.0.location.is_some() {
            return self;
        }
        let message = format!("{operation}: {}", self.0.message);
        Self(Arc::new(Details { message, location: Some(location), ..*self.0 }))
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The operation and the cause, without the caller's line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The call that failed, if it was a call on a graph.
    pub fn location(&self) -> Option<&'static Location<'static>> {
        self.0.location
    }

    pub(crate) fn of_gpu(error: dyngrad_gpu::Error) -> Self {
        match error {
            dyngrad_gpu::Error::Memory(cause) => Self::new(ErrorKind::Memory, cause),
            dyngrad_gpu::Error::Device(cause) => Self::new(ErrorKind::Device, cause),
        }
    }

    pub(crate) fn out_of_memory(refusal: OutOfMemory) -> Self {
        Self::new(ErrorKind::Memory, format!("cannot allocate {} bytes", refusal.bytes))
    }
}

impl From<TopologyError> for Error {
    fn from(error: TopologyError) -> Self {
        let kind = match error.kind() {
            TopologyErrorKind::Id => ErrorKind::Index,
            TopologyErrorKind::Size => ErrorKind::Shape,
            TopologyErrorKind::Memory => ErrorKind::Memory,
            _ => ErrorKind::Usage,
        };
        Self::new(kind, error.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        self.location().map_or(Ok(()), |at| write!(f, "\n  at {}:{}", at.file(), at.line()))
    }
}

// `unwrap` and a failing `main` print this, so it is the readable form too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Checks a setting that may be any finite number from zero up.
pub(crate) fn check_not_negative(name: &str, value: f32) -> Result<f32> {
    if !(0.0..f32::INFINITY).contains(&value) {
        fail!(Usage, "{name} is {value}; expected a finite number that is not negative");
    }
    Ok(value)
}

/// Returns an error of the given [`ErrorKind`] with a formatted message: `fail!(Shape, "x is {shape:?}")`.
#[macro_export]
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format!($($message)+)))
    };
}
pub(crate) use fail;
