//! `dyngrad._native.model`: what `Module`, `Trainer` and `init` are built on.

pub(crate) mod collection;
mod communicator;
mod init;
mod optimizer;
pub(crate) mod parameter;
mod trainer;

use pyo3::prelude::*;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<collection::Collection>()?;
    module.add_class::<trainer::Trainer>()?;
    add_functions!(module: optimizer::check_optimizer, optimizer::schedule_factor, init::draw)
}
