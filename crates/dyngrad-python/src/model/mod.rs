//! `dyngrad._native.model`: what `Module`, `Trainer` and `init` are built on.

pub(crate) mod collection;
mod communicator;
mod init;
mod optimizer;
pub(crate) mod parameter;
mod patience;
mod trainer;

use pyo3::prelude::*;

#[pymodule(name = "model", submodule)]
pub(crate) mod model_module {
    #[pymodule_export]
    use crate::model::{
        collection::Collection,
        init::draw,
        optimizer::{check_optimizer, schedule_factor},
        patience::{check_early_stopping, check_plateau},
        trainer::Trainer,
    };
}
