//! Random parts of a graph. Each depends on its seed and its input alone.

mod draws;
mod layers;
mod negatives;
mod neighbors;
mod restarts;
mod sample;
pub(crate) mod stacked;
mod subsets;
mod walks;

pub use restarts::Restarts;
pub use sample::Sample;
pub use walks::Walks;
