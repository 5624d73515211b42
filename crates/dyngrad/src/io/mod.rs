//! Files.

pub mod dynet;
mod exported;
mod gzip;
mod lines;
mod tensors;
mod vocabulary;
mod weights;
mod word_vectors;

pub use exported::Exported;
use gzip::unpacked;
pub use lines::{decoded, for_each_line};
pub(crate) use tensors::{Floats, Format, TensorReader, TensorWriter};
pub use vocabulary::Vocabulary;
pub use weights::{SCALES_PREFIX, TRAINER_PREFIX};
pub(crate) use weights::{Staged, Values};
pub use word_vectors::WordVectors;
