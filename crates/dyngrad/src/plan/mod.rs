//! Planning: from new nodes to batched steps over buffer offsets. Nothing here touches an array.

mod arena;
mod backward;
mod deferred;
mod fills;
mod forks;
mod forward;
mod gradients;
mod indices;
mod lowered_tape;
mod overlap;
mod primitive;
mod reach;
mod release;
mod restore;
mod row_table;
mod rows;
mod schedule;
mod steps;
mod summary;
#[cfg(test)]
mod tests;
mod text;
mod values;

pub(crate) use arena::Arena;
pub(crate) use backward::{Backward, Purpose};
pub(crate) use forks::{Branch, Fork};
pub(crate) use forward::{Batches, Forward, Limits, Planner, Stage};
pub(crate) use gradients::{Asked, Gradients};
pub(crate) use indices::KnownIndices;
pub(crate) use lowered_tape::{LoweredTape, Primitives};
pub(crate) use primitive::{Needs, Primitive};
pub(crate) use row_table::{Cursor, RowTable, Run};
pub(crate) use rows::{Address, Buffer, Layout, Region, Regions, RowSet};
pub(crate) use schedule::Scheduler;
pub use steps::Plan;
pub(crate) use steps::{
    AttentionInputs, CustomCalls, MessageInputs, OuterProduct, ParameterRows, Span, Start, Step,
    SumOfProducts, Target, Term, WeightTarget, Weights,
};
pub(crate) use values::{Values, footprint};
