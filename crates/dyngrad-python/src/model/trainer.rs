//! The library's trainer, for `dyngrad.Trainer`.

use std::path::PathBuf;

use dyngrad::{Result, internal};
use parking_lot::Mutex;
use pyo3::prelude::*;

use super::collection::Collection;
use super::optimizer::{Optimizer, Schedule};
use super::parameter::{Parameter, unlocked};
use crate::errors::OrRaise;
use crate::graph::Graph;

#[pyclass(frozen, module = "dyngrad._native.model")]
pub(super) struct Trainer(Mutex<dyngrad::Trainer>);

impl Trainer {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut dyngrad::Trainer) -> Result<T> + Send,
    ) -> PyResult<T> {
        unlocked(py, || work(&mut self.0.lock()))
    }
}

#[pymethods]
impl Trainer {
    #[new]
    fn new(
        collection: &Collection,
        optimizer: Optimizer,
        overrides: Vec<(Bound<'_, Parameter>, Optimizer)>,
        schedule: Schedule,
        clip: Option<f32>,
        weight_decay: f32,
        sparse_updates: bool,
    ) -> PyResult<Self> {
        let mut trainer = dyngrad::Trainer::new(collection, optimizer.0)
            .with_schedule(schedule.0)
            .with_clipping(clip.unwrap_or(f32::INFINITY))
            .with_weight_decay(weight_decay)
            .with_sparse_updates(sparse_updates);
        for (parameter, optimizer) in overrides {
            trainer = trainer.with_optimizer_for(&parameter.get().0, optimizer.0);
        }
        internal::check_trainer(&trainer).or_raise().map(|()| Self(trainer.into()))
    }

    fn graph(&self, py: Python<'_>) -> PyResult<Graph> {
        self.with(py, |trainer| Ok(Graph::holding(trainer.graph(), false)))
    }

    fn step(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, dyngrad::Trainer::step)
    }

    /// The next step's rate, and the numbers of steps and of clipped steps.
    fn progress(&self, py: Python<'_>) -> PyResult<(f32, u64, u64)> {
        self.with(py, |trainer| Ok((trainer.rate(), trainer.steps(), trainer.clipped_steps())))
    }

    fn set_rate(&self, py: Python<'_>, rate: f32) -> PyResult<()> {
        self.with(py, |trainer| {
            internal::check_not_negative("the rate", rate).map(|rate| trainer.set_rate(rate))
        })
    }

    fn set_rate_scale(&self, py: Python<'_>, scale: f32) -> PyResult<()> {
        self.with(py, |trainer| {
            internal::check_not_negative("the rate scale", scale).map(|scale| trainer.set_rate_scale(scale))
        })
    }

    fn restart(&self, py: Python<'_>) {
        py.detach(|| self.0.lock().restart());
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.with(py, |trainer| trainer.save(path))
    }

    fn load(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.with(py, |trainer| trainer.load(path))
    }
}
