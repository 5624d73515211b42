//! Training: optimisers, schedules, and the trainer that applies them.

mod checkpoint;
mod exchange;
mod optimizer;
mod pending;
mod schedule;
mod settings;
mod trainer;

pub use optimizer::Optimizer;
pub use schedule::Schedule;
pub use trainer::Trainer;
