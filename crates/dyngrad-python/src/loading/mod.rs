//! What `_sampler.py` and `_loaders.py` are built on, in `dyngrad._native.topology`.

mod batching;
mod items;
mod sampler;

pub(crate) use batching::Batching;
pub(crate) use items::{GraphItems, LinkItems, NodeItems};
pub(crate) use sampler::Sampler;
