use std::fmt;
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;

use super::Optimizer;
use crate::backend::Moments;
use crate::error::{Error, Result, fail};
use crate::graph::Graph;
use crate::params::{Parameter, Parameters};

/// Updates a collection's parameters from their gradients, including parameters added later.
///
/// ```
/// # use dyngrad::{Device, Init, Optimizer, Parameters, Trainer};
/// # let parameters = Parameters::new(&Device::cpu()?, 1);
/// let words = parameters.add_table("words", &[1000, 8], Init::Normal(0.1))?;
/// let mut trainer = Trainer::new(&parameters, Optimizer::adagrad(0.05).with_l2(1e-4))
///     .with_optimizer_for(&words, Optimizer::adagrad(0.1))
///     .with_clipping(5.0);
///
/// let graph = trainer.graph();
/// graph.lookup(&words, 3).square().sum().backward()?;
/// trainer.step()?;
/// # Ok::<(), dyngrad::Error>(())
/// ```
pub struct Trainer {
    parameters: Parameters,
    optimizer: Optimizer,
    exceptions: Vec<(Parameter, Optimizer)>,
    max_norm: f32,
    rate_scale: f32,
    moments: FxHashMap<usize, Moments>,
    steps: u64,
    graphs_since_step: AtomicU64,
}

impl Trainer {
    /// A trainer for a collection or a scope, without clipping.
    pub fn new(parameters: &Parameters, optimizer: Optimizer) -> Self {
        Self {
            parameters: parameters.clone(),
            optimizer,
            exceptions: Vec::new(),
            max_norm: f32::INFINITY,
            rate_scale: 1.0,
            moments: FxHashMap::default(),
            steps: 0,
            graphs_since_step: AtomicU64::new(0),
        }
    }

    /// Uses another optimiser for one of the parameters.
    #[must_use]
    pub fn with_optimizer_for(mut self, parameter: &Parameter, optimizer: Optimizer) -> Self {
        self.exceptions.push((parameter.clone(), optimizer));
        self.moments.remove(&parameter.id());
        self
    }

    /// Scales the gradients down whenever their joint L2 norm is above `max_norm`.
    #[must_use]
    pub fn with_clipping(self, max_norm: f32) -> Self {
        Self { max_norm, ..self }
    }

    /// From now on, multiplies every optimiser's own rate by `scale`. This is how a schedule is applied.
    pub fn set_rate_scale(&mut self, scale: f32) {
        self.rate_scale = scale;
    }

    /// The number of steps taken.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// A training graph. Its random draws follow from the collection's seed, the number of steps taken,
    /// and the number of graphs asked for since the last.
    pub fn graph(&self) -> Graph {
        let stream = (self.steps << 24).wrapping_add(self.graphs_since_step.fetch_add(1, Ordering::Relaxed));
        Graph::new(self.parameters.device(), true, self.parameters.seed(), stream)
    }

    /// Updates the parameters and clears their gradients. Graphs may still be alive.
    ///
    /// On an error no parameter changes. If a gradient is infinite or NaN, the error names its parameter
    /// and all gradients are discarded, so training can go on with the next batch.
    #[track_caller]
    pub fn step(&mut self) -> Result<()> {
        let location = Location::caller();
        self.try_step().map_err(|error| error.during("step", location))
    }

    fn try_step(&mut self) -> Result<()> {
        if self.max_norm.is_nan() || self.max_norm <= 0.0 {
            fail!(Usage, "the clipping norm is {}; expected a positive number", self.max_norm);
        }
        let cpu = self.parameters.device().kernels();
        let (frozen, trained): (Vec<_>, Vec<_>) = self.parameters.iter().partition(Parameter::is_frozen);
        let mut optimizers: FxHashMap<_, _> =
            frozen.iter().chain(&trained).map(|member| (member.id(), self.optimizer)).collect();
        for (parameter, optimizer) in &self.exceptions {
            if optimizers.insert(parameter.id(), *optimizer).is_none() {
                fail!(
                    Usage,
                    "parameter {:?} has an optimizer but is not in the trainer's collection",
                    parameter.name()
                );
            }
        }
        let updates = trained
            .iter()
            .map(|parameter| optimizers[&parameter.id()].update(self.steps + 1, self.rate_scale));
        let updates: Vec<_> = updates.collect::<Result<_>>()?;
        frozen.iter().for_each(|parameter| parameter.storage().gradient().clear());

        // Held to the end, so that backward passes on other threads cannot add to a gradient once it is measured.
        let mut gradients: Vec<_> = trained.iter().map(|parameter| parameter.storage().gradient()).collect();
        let squares: Vec<f64> = gradients.iter().map(|gradient| gradient.sum_of_squares(cpu)).collect();
        if let Some(bad) = squares.iter().position(|sum| !sum.is_finite()) {
            gradients.iter_mut().for_each(|gradient| gradient.clear());
            let fault = if squares[bad].is_nan() { "NaN" } else { "infinite" };
            fail!(
                NotFinite,
                "the gradient of {:?} is {fault}; no parameter was changed",
                trained[bad].name()
            );
        }
        let gradient_scale = (f64::from(self.max_norm) / squares.iter().sum::<f64>().sqrt()).min(1.0) as f32;

        let mut reserved = Vec::with_capacity(trained.len());
        for (parameter, update) in trained.iter().zip(&updates) {
            let (storage, moments) = (parameter.storage(), self.moments.entry(parameter.id()).or_default());
            let memory =
                storage.prepare_moments(moments, update.rule.moments()).and_then(|()| storage.reserve());
            reserved.push(memory.map_err(Error::out_of_memory)?);
        }
        for (((parameter, mut update), gradient), memory) in
            trained.iter().zip(updates).zip(&mut gradients).zip(reserved)
        {
            update.gradient_scale = gradient_scale;
            parameter.storage().update(
                cpu,
                update,
                gradient,
                self.moments.entry(parameter.id()).or_default(),
                memory,
            );
        }
        self.steps += 1;
        *self.graphs_since_step.get_mut() = 0;
        Ok(())
    }
}

impl fmt::Debug for Trainer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trainer")
            .field("optimizer", &self.optimizer)
            .field("steps", &self.steps)
            .finish_non_exhaustive()
    }
}
