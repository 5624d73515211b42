//! Training: optimisers, schedules, and the trainer that applies them.

mod checkpoint;
mod exchange;
mod optimizer;
mod schedule;
mod trainer;

pub use optimizer::Optimizer;
pub use schedule::Schedule;
pub use trainer::Trainer;
