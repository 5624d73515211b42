//! Planning: from new nodes to batched steps over buffer offsets. Nothing here touches a tensor.

mod arena;
mod backward;
mod forward;
mod gradients;
mod reach;
mod release;
mod rows;
mod schedule;
mod steps;
mod summary;
mod text;
mod twins;
mod values;
mod weight_gradients;

pub(crate) use backward::{Backward, Purpose};
pub(crate) use forward::Planner;
pub(crate) use gradients::Gradients;
pub(crate) use rows::{Address, Buffer, Layout, Region, Regions, Rows};
pub(crate) use schedule::Scheduler;
pub use steps::Plan;
pub(crate) use steps::{Block, Span, Start, Step, Target, Term, WeightTarget, Weights};
pub(crate) use values::Values;
