//! The engine's checks and errors, so that a front end's read the same.

pub use crate::base::memory::{NODE_BYTES, check_fits, check_growth};
pub use crate::ops::INDEX_BYTES;
use crate::{Error, Optimizer, Result, Trainer};

/// Refuses the settings that a step would refuse.
pub fn check_optimizer(optimizer: Optimizer) -> Result<()> {
    optimizer.update(1, 1.0).map(drop)
}

/// What the operating system said, if it caused the error.
pub fn io_kind(error: &Error) -> Option<std::io::ErrorKind> {
    error.io_kind()
}

/// A value as an index, if it is a whole number that an `f32` holds exactly.
pub fn as_index(value: f32) -> Result<usize> {
    crate::base::shape::as_index(value)
}

/// An axis of `shape`, which counts from the end if it is negative.
pub fn resolve_axis(axis: isize, shape: &[usize]) -> Result<usize> {
    crate::base::shape::resolve_axis(axis, shape.len(), shape)
}

/// `value`, if it is finite and not negative.
pub fn check_not_negative(name: &str, value: f32) -> Result<f32> {
    crate::base::error::check_not_negative(name, value)
}

/// Refuses the settings that a step would refuse.
pub fn check_schedule(schedule: &crate::Schedule) -> Result<()> {
    schedule.check()
}

/// Refuses the settings that a step would refuse.
pub fn check_early_stopping(rule: &crate::EarlyStopping) -> Result<()> {
    rule.check()
}

/// Refuses the settings that a step would refuse.
pub fn check_plateau(rule: &crate::Plateau) -> Result<()> {
    rule.check()
}

/// Refuses the settings that a step would refuse.
pub fn check_trainer(trainer: &Trainer) -> Result<()> {
    trainer.check()
}
