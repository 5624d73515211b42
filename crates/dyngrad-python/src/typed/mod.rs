//! Typed graphs, in `dyngrad._native.topology`.

mod class;
mod construction;
mod derived;
mod keys;
mod pickling;
mod transforms;

pub(crate) use class::TypedTopology;
pub(crate) use derived::TypedDerived;
