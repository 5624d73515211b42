//! Planning: from new nodes to batched steps over buffer offsets. Nothing here touches an array.

mod arena;
mod backward;
mod duplicates;
mod forward;
mod fused_tape;
mod gradients;
mod indices;
mod overlap;
mod primitive;
mod reach;
mod release;
mod restore;
mod rows;
mod schedule;
mod steps;
mod summary;
#[cfg(test)]
mod tests;
mod text;
mod values;
mod weight_gradients;

pub(crate) use backward::{Backward, Purpose};
pub(crate) use forward::{Limits, Planner};
pub(crate) use fused_tape::FusedTape;
pub(crate) use gradients::Gradients;
pub(crate) use indices::KnownIndices;
pub(crate) use primitive::{Needs, Primitive};
pub(crate) use rows::{Address, Buffer, Layout, Region, Regions, RowSet};
pub(crate) use schedule::Scheduler;
pub use steps::Plan;
pub(crate) use steps::{
    AttentionInputs, CustomCalls, MessageInputs, Span, Start, Step, SumOfProducts, Target, Term,
    WeightTarget, Weights,
};
pub(crate) use values::Values;
