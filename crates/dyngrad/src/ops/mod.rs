//! The public operations. Each checks its arguments, and records primitives or is composed of other operations.

mod along_axis;
mod attention;
mod control;
mod convolution;
mod custom;
mod distributions;
mod elementwise;
mod functions;
mod indices;
mod input;
mod join;
mod linalg;
mod lookup;
mod losses;
mod messages;
mod norms;
mod order;
mod product;
mod random;
mod rearrange;
mod softmax;
mod sparse;
mod sum;
mod take;
mod track;
mod view;

pub use convolution::Padding;
pub use indices::{INDEX_BYTES, IndexList, Indices};
pub use join::concat;
pub use messages::{Messages, Reduce};
pub use sparse::{SparseExpr, SparseMatrix};
