//! Why a topology could not be made or asked.

pub(crate) type Result<T> = std::result::Result<T, TopologyError>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TopologyErrorKind {
    /// A node or edge that does not exist.
    Id,
    /// Lists whose lengths disagree, or a graph that passes the limits.
    Size,
    /// A cycle where there may be none.
    Cycle,
    /// Any other bad argument.
    Usage,
    /// A result that is within the limits, but too large for the memory.
    Memory,
}

/// A failed call on a topology: the operation and the cause. It converts to dyngrad's own error.
#[derive(Clone, thiserror::Error)]
#[error("{message}")]
pub struct TopologyError {
    kind: TopologyErrorKind,
    message: String,
}

impl TopologyError {
    #[cold]
    pub(crate) fn new(kind: TopologyErrorKind, message: String) -> Self {
        Self { kind, message }
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> TopologyErrorKind {
        self.kind
    }
}

// `unwrap` and a failing `main` print this, so it is the readable form too.
impl std::fmt::Debug for TopologyError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

/// Returns an error of the given kind with a formatted message.
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::TopologyError::new($crate::TopologyErrorKind::$kind, format!($($message)+)))
    };
}
pub(crate) use fail;
