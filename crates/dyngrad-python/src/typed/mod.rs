//! Typed graphs, in `dyngrad._native.topology`.

mod class;
mod construction;
mod derived;
mod keys;
mod pickling;
mod transforms;

pub(crate) use class::TypedTopology;
pub(crate) use construction::Pairs;
pub(crate) use derived::TypedDerived;
pub(crate) use keys::{RelationKey, by_type, relation_entries};
