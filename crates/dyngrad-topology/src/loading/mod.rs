//! Minibatches of nodes, links or graphs. Each depends on its step and the settings alone.

mod absent;
mod batching;
mod graphs;
mod links;
mod loader;
mod nodes;
mod prefetch;
mod shuffle;

pub use batching::{Batching, Selection};
pub use graphs::{GraphBatch, GraphItems};
pub use links::{Corrupt, LinkBatch, LinkItems, Negatives, Pairs};
pub use loader::{Items, Loader};
pub use nodes::{NodeBatch, NodeItems};
pub use prefetch::Prefetch;
