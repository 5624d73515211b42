//! `dyngrad._native.topology`: graphs as data.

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

use pyo3::prelude::*;

pub(crate) use class::Topology;
pub(crate) use derived::Derived;

#[pymodule(name = "topology", submodule)]
pub(crate) mod topology_module {
    #[pymodule_export]
    use crate::topology::{Derived, Topology, builder::TopologyBuilder, neighbors::Neighbors};
}
