//! Random parts of a graph. Each depends on its seed and its input alone.

mod bipartite;
pub(crate) mod draws;
mod layers;
mod negatives;
mod neighbors;
pub(crate) mod paths;
mod reached;
mod repeats;
mod restarts;
mod sample;
mod sampler;
mod seeds;
pub(crate) mod stacked;
mod subsets;
mod timeline;
mod walks;
mod weights;

pub use restarts::Restarts;
pub use sample::{LinkSample, Sample, TypedSample};
pub use sampler::NeighborSampler;
pub use seeds::{Links, Seeds};
pub use walks::Walks;
