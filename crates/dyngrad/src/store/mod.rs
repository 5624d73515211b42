//! Parameters' memory: their values in versions, their gradients, and the steps that change them.

mod gpu;
mod gradient;
mod init;
mod mirrored;
mod packs;
mod parameter;
mod processor;
mod quantization;
mod rollback;
mod snapshots;
mod storage;
mod versions;

pub(crate) use gpu::{download, offsets};
pub(crate) use gradient::{Gradient, SquareSums};
pub use init::Init;
pub(crate) use packs::Packs;
pub use parameter::Parameter;
pub(crate) use parameter::ParameterKind;
pub(crate) use processor::Processor;
pub(crate) use quantization::Converted;
pub use quantization::WeightType;
pub(crate) use rollback::Rollback;
pub(crate) use snapshots::Snapshot;
pub(crate) use storage::{Moments, Reserved, Storage};
pub(crate) use versions::{Submatrix, Version};
