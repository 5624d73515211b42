//! Training: optimisers, schedules, and the trainer that applies them.

mod checkpoint;
mod deferred;
mod exchange;
mod optimizer;
mod patience;
mod pending;
mod schedule;
mod settings;
mod trainer;
mod validation;

pub use optimizer::Optimizer;
pub use patience::{EarlyStopping, Plateau};
pub use schedule::Schedule;
pub use trainer::Trainer;
pub use validation::Report;
