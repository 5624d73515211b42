//! Training: optimisers, and the trainer that applies them.

mod optimizer;
mod trainer;

pub use optimizer::Optimizer;
pub use trainer::Trainer;
