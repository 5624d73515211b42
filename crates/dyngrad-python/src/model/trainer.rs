//! The library's trainer, for `dyngrad.Trainer`.

use std::path::PathBuf;

use dyngrad::{Result, host};
use parking_lot::Mutex;
use pyo3::prelude::*;

use super::collection::Collection;
use super::communicator::ranks_of;
use super::optimizer::{Optimizer, Schedule};
use super::parameter::Parameter;
use super::patience::{EarlyStopping, Plateau};
use crate::errors::OrRaise;
use crate::graph::Graph;
use crate::process;
use crate::resources::released;
use crate::weights;

/// The note that holds `Trainer.notes`, as JSON.
const NOTES: &str = "python";

#[pyclass(frozen, module = "dyngrad._native.model")]
pub(super) struct Trainer {
    trainer: Mutex<dyngrad::Trainer>,
    /// That of the process that made it. Forked workers that share it draw apart.
    lineage: u64,
}

impl Trainer {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut dyngrad::Trainer) -> Result<T> + Send,
    ) -> PyResult<T> {
        weights::access(py, || work(&mut self.trainer.lock()))
    }
}

#[pymethods]
impl Trainer {
    #[new]
    #[expect(clippy::too_many_arguments, reason = "`dyngrad.Trainer` passes its settings in order")]
    fn new(
        collection: &Collection,
        optimizer: Optimizer,
        overrides: Vec<(Bound<'_, Parameter>, Optimizer)>,
        schedule: Schedule,
        clip: Option<f32>,
        weight_decay: f32,
        sparse_updates: bool,
        pinned: Vec<(String, String)>,
        early_stopping: Option<EarlyStopping>,
        plateau: Option<Plateau>,
        communicator: Option<Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let mut trainer = dyngrad::Trainer::new(collection, optimizer.0)
            .with_schedule(schedule.0)
            .with_clipping(clip.unwrap_or(f32::INFINITY))
            .with_weight_decay(weight_decay)
            .with_sparse_updates(sparse_updates);
        for (parameter, optimizer) in overrides {
            trainer = trainer.with_optimizer_for(&parameter.get().0, optimizer.0);
        }
        for (name, value) in pinned {
            trainer = trainer.with_pinned(&name, value);
        }
        if let Some(rule) = early_stopping {
            trainer = trainer.with_early_stopping(rule.0);
        }
        if let Some(rule) = plateau {
            trainer = trainer.with_plateau(rule.0);
        }
        host::checks::check_trainer(&trainer).or_raise()?;
        if let Some(communicator) = communicator {
            let ranks = ranks_of(&communicator)?;
            trainer = weights::access(communicator.py(), || trainer.with_ranks(&ranks))?;
        }
        Ok(Self { trainer: trainer.into(), lineage: process::lineage() })
    }

    fn graph(&self, py: Python<'_>) -> PyResult<Graph> {
        let graph = self.with(py, |trainer| Ok(trainer.graph()))?;
        host::graphs::salt_draws(&graph, self.lineage ^ process::lineage());
        Ok(Graph::holding(graph, false))
    }

    fn step(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, dyngrad::Trainer::step)
    }

    fn check_last_step(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, dyngrad::Trainer::check_last_step)
    }

    /// The next step's rate, and the number of steps.
    fn progress(&self, py: Python<'_>) -> PyResult<(f32, u64)> {
        self.with(py, |trainer| Ok((trainer.rate(), trainer.steps())))
    }

    fn clipped_steps(&self, py: Python<'_>) -> PyResult<u64> {
        self.with(py, |trainer| Ok(trainer.clipped_steps()))
    }

    fn set_rate(&self, py: Python<'_>, rate: f32) -> PyResult<()> {
        self.with(py, |trainer| {
            host::checks::check_not_negative("the rate", rate).map(|rate| trainer.set_rate(rate))
        })
    }

    fn set_rate_scale(&self, py: Python<'_>, scale: f32) -> PyResult<()> {
        self.with(py, |trainer| {
            host::checks::check_not_negative("the rate scale", scale)
                .map(|scale| trainer.set_rate_scale(scale))
        })
    }

    fn report(&self, py: Python<'_>, value: f64, is_score: bool) -> PyResult<bool> {
        self.with(
            py,
            |trainer| if is_score { trainer.report_score(value) } else { trainer.report_loss(value) },
        )
    }

    /// The number of reports, and whether to stop.
    fn validation(&self, py: Python<'_>) -> PyResult<(u64, bool)> {
        self.with(py, |trainer| Ok((trainer.reports(), trainer.should_stop())))
    }

    fn best(&self, py: Python<'_>) -> PyResult<Option<(f64, u64, u64)>> {
        self.with(py, |trainer| Ok(trainer.best().map(|best| (best.value, best.index, best.steps))))
    }

    fn restore_best(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, |trainer| trainer.restore_best())
    }

    fn restart(&self, py: Python<'_>) {
        released(py, || self.trainer.lock().restart());
    }

    fn save(&self, py: Python<'_>, path: PathBuf, notes: &str) -> PyResult<()> {
        self.with(py, |trainer| {
            trainer.set_note(NOTES, notes);
            trainer.save(path)
        })
    }

    /// Returns the notes, if Python saved the checkpoint.
    fn load(&self, py: Python<'_>, path: PathBuf, new_settings: bool) -> PyResult<Option<String>> {
        self.with(py, |trainer| {
            if new_settings { trainer.load_with_new_settings(path) } else { trainer.load(path) }?;
            Ok(trainer.note(NOTES).map(str::to_owned))
        })
    }
}
