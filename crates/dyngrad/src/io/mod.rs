//! Files.

mod atomic;
pub mod dynet;
mod gzip;
mod lines;
mod tensors;
mod vocabulary;
mod weights;
mod word_vectors;

use std::path::Path;

pub(crate) use atomic::replace_file;
pub use atomic::{PARTIAL_PREFIX, write_atomically};
use gzip::unpacked;
pub use lines::{decoded, for_each_line};
pub(crate) use tensors::{Floats, Format, TensorReader, TensorWriter};
pub use vocabulary::Vocabulary;
pub(crate) use weights::Staged;
pub use weights::TRAINER_PREFIX;
pub use word_vectors::WordVectors;

use crate::error::{Error, ErrorKind, Result};

/// The result of work on a file, whose error does not name the file yet.
pub(crate) type Attempt<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn is_short_memory(cause: &(dyn std::error::Error + 'static)) -> bool {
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
