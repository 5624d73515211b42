//! Plain graphs, in `dyngrad._native.topology`.

mod batches;
mod builder;
mod class;
mod construction;
mod derived;
mod exchange;
mod geometry;
mod neighbors;
mod pickling;
mod properties;
mod queries;
mod sampling;
mod transforms;
mod traversals;

pub(crate) use builder::TopologyBuilder;
pub(crate) use class::{Topology, tuple_class};
pub(crate) use derived::Derived;
pub(crate) use neighbors::Neighbors;
pub(crate) use pickling::{Decoded, encoded};
pub(crate) use sampling::Fanouts;
