use std::collections::BTreeMap;
use std::fmt;
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use dyngrad_kernels::Update;
use rustc_hash::FxHashMap;

use super::deferred::{DeferredStep, first_fault};
use super::optimizer::check_fraction;
use super::validation::Validation;
use super::{EarlyStopping, Optimizer, Plateau, Schedule};
use crate::base::error::{Error, Result, fail};
use crate::graph::Graph;
use crate::parameters::Parameters;
use crate::ranks::Ranks;
use crate::store::Parameter;
use crate::store::{Moments, SquareSums, WeightType};

/// Spreads the ranks' seeds far apart: 2⁶⁴ over the golden ratio.
const SEED_PER_RANK: u64 = 0x9e37_79b9_7f4a_7c15;

/// Updates a collection's parameters from their gradients, including parameters added later.
///
/// A step leaves alone any parameter that no loss has reached since the last one: it gets no momentum and no
/// decay. The `with_` methods may also be called between steps: they keep the trainer's progress.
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
    pub(super) parameters: Parameters,
    pub(super) optimizer: Optimizer,
    exceptions: Vec<(Parameter, Optimizer)>,
    pub(super) schedule: Schedule,
    pub(super) early_stopping: Option<EarlyStopping>,
    pub(super) plateau: Option<Plateau>,
    pub(super) max_norm: f32,
    pub(super) weight_decay: f32,
    pub(super) sparse_updates: bool,
    /// Names and values, in the order they were given.
    pub(super) pinned: Vec<(String, String)>,
    pub(super) ranks: Ranks,
    pub(super) progress: Progress,
}

/// What training changes, besides the weights and the optimiser's rate.
#[derive(Default)]
pub(super) struct Progress {
    pub seed: u64,
    pub rate_scale: f32,
    pub steps: u64,
    pub clipped_steps: u64,
    pub graphs_since_step: AtomicU64,
    /// By parameter id.
    pub moments: FxHashMap<usize, Moments>,
    /// The number of steps that have covered each parameter, by its id.
    pub own_steps: FxHashMap<usize, u64>,
    pub validation: Validation,
    pub notes: BTreeMap<String, String>,
    pub deferred: Option<DeferredStep>,
    /// The error of a deferred step.
    pub unreported: Option<Error>,
}

impl Progress {
    pub(super) fn steps_of(&self, parameter: &Parameter) -> u64 {
        let is_skipped = self.deferred.as_ref().is_some_and(|step| step.has_skipped(parameter));
        self.own_steps.get(&parameter.id()).map_or(0, |steps| steps - u64::from(is_skipped))
    }
}

/// Which of its parameters a step covers.
#[derive(Clone, Copy, PartialEq)]
enum Coverage {
    /// Those that have a gradient. Adam counts each one's own steps.
    Reached,
    /// All of them, as in DyNet. Adam counts the trainer's steps.
    All,
}

impl Trainer {
    /// A trainer for a collection or a scope, without a schedule, clipping or weight decay.
    pub fn new(parameters: &Parameters, optimizer: Optimizer) -> Self {
        Self {
            parameters: parameters.clone(),
            optimizer,
            exceptions: Vec::new(),
            schedule: Schedule::constant(),
            early_stopping: None,
            plateau: None,
            max_norm: f32::INFINITY,
            weight_decay: 0.0,
            sparse_updates: true,
            pinned: Vec::new(),
            ranks: Ranks::alone(),
            progress: Progress { seed: parameters.seed(), rate_scale: 1.0, ..Progress::default() },
        }
    }

    /// Uses another optimiser for one of the parameters, whose running values start afresh.
    #[must_use]
    pub fn with_optimizer_for(mut self, parameter: &Parameter, optimizer: Optimizer) -> Self {
        self.exceptions.push((parameter.clone(), optimizer));
        self.progress.moments.remove(&parameter.id());
        self
    }

    /// Scales the gradients down whenever their joint L2 norm is above `max_norm`. Infinity turns
    /// clipping off.
    #[must_use]
    pub fn with_clipping(self, max_norm: f32) -> Self {
        Self { max_norm, ..self }
    }

    /// Multiplies every optimiser's rate by the schedule's factor for the number of steps taken.
    #[must_use]
    pub fn with_schedule(self, schedule: Schedule) -> Self {
        Self { schedule, ..self }
    }

    /// Ends each step with `w *= 1 - decay`, whatever the learning rate. This is DyNet's weight decay;
    /// [`Optimizer::adamw`] and [`Optimizer::with_l2`] are the other two kinds.
    ///
    /// It acts on the parameters that the step covers. Every entry of such a table decays, looked up or not, at
    /// no cost for those that were not.
    #[must_use]
    pub fn with_weight_decay(self, decay: f32) -> Self {
        Self { weight_decay: decay, ..self }
    }

    /// Whether a step covers only the entries of a table that were looked up, which is the default.
    ///
    /// Otherwise it covers all entries of a table in which any was, with a gradient of zero for the rest, so
    /// that their momentum and L2 penalty act too. That costs a pass over the table.
    #[must_use]
    pub fn with_sparse_updates(self, sparse: bool) -> Self {
        Self { sparse_updates: sparse, ..self }
    }

    /// The learning rate of the next step: the main optimiser's own rate, times the rate scale, times the
    /// schedule's factor and the [plateau's](Self::with_plateau).
    pub fn rate(&self) -> f32 {
        self.optimizer.rate * self.rate_factor()
    }

    /// Replaces the main optimiser's own rate. The rate scale and the schedule still multiply it.
    pub fn set_rate(&mut self, rate: f32) {
        self.optimizer.rate = rate;
    }

    /// From now on, multiplies every optimiser's rate by `scale`: for a schedule of your own.
    pub fn set_rate_scale(&mut self, scale: f32) {
        self.progress.rate_scale = scale;
    }

    fn rate_factor(&self) -> f32 {
        self.progress.rate_scale * self.progress.validation.plateau.scale * self.schedule.factor(self.steps())
    }

    /// Zeroes the optimisers' running values. The counts of steps stay, and with them the place in the
    /// schedule and Adam's `t`.
    pub fn restart(&mut self) {
        self.progress.moments.clear();
    }

    /// The number of steps whose gradients were clipped. On a GPU it waits for the last.
    pub fn clipped_steps(&self) -> u64 {
        let Progress { clipped_steps, deferred, .. } = &self.progress;
        clipped_steps.saturating_add(deferred.as_ref().is_some_and(DeferredStep::was_clipped).into())
    }

    /// The number of steps taken.
    pub fn steps(&self) -> u64 {
        self.progress.steps
    }

    /// A training graph. Its random draws follow from the collection's seed, the number of steps taken,
    /// the number of graphs asked for since the last, and the [rank](Self::with_ranks).
    pub fn graph(&self) -> Graph {
        let Progress { seed, steps, graphs_since_step, .. } = &self.progress;
        let stream = (steps << 24).wrapping_add(graphs_since_step.fetch_add(1, Ordering::Relaxed));
        let seed = seed.wrapping_add(SEED_PER_RANK.wrapping_mul(self.ranks.rank() as u64));
        Graph::new(self.parameters.device(), true, seed, stream)
    }

    /// Updates the parameters that have a gradient, from a backward pass or from
    /// [`set_gradient`](Parameter::set_gradient), and clears it. Graphs may still be alive.
    ///
    /// On an error no parameter changes. If a gradient is infinite or NaN, the error names its parameter
    /// and all gradients are discarded, so training can go on with the next batch.
    ///
    /// A GPU skips such a step by itself, since the host does not wait for it. That error comes from the next step, once it
    /// has made its own update, or from [`check_last_step`](Self::check_last_step).
    #[track_caller]
    pub fn step(&mut self) -> Result<()> {
        let location = Location::caller();
        let (frozen, trained): (Vec<_>, Vec<_>) = self.parameters.iter().partition(Parameter::is_frozen);
        frozen.iter().for_each(Parameter::clear_gradient);
        let names = self.parameters.clone();
        self.apply(
            &trained,
            Coverage::Reached,
            |position| names.full_name(&trained[position]).into(),
            Some(self.max_norm),
            self.weight_decay,
        )
        .map_err(|error| error.during("step", location))
    }

    /// The optimiser that a parameter has in place of the main one.
    pub(super) fn exception_for(&self, parameter: &Parameter) -> Option<Optimizer> {
        self.exceptions
            .iter()
            .rfind(|(other, _)| other.id() == parameter.id())
            .map(|&(_, optimizer)| optimizer)
    }

    pub(super) fn optimizer_for(&self, parameter: &Parameter) -> Optimizer {
        self.exception_for(parameter).unwrap_or(self.optimizer)
    }

    /// Refuses the settings that a step would refuse.
    pub(crate) fn check(&self) -> Result<()> {
        self.updates(&[], Coverage::All, Some(self.max_norm), self.weight_decay).map(drop)
    }

    /// Checks the settings, and gives each of `trained` its update before clipping.
    fn updates(
        &self,
        trained: &[Parameter],
        coverage: Coverage,
        max_norm: Option<f32>,
        decay: f32,
    ) -> Result<Vec<Update>> {
        if let Some(max_norm) = max_norm.filter(|&norm| norm.is_nan() || norm <= 0.0) {
            fail!(Usage, "the clipping norm is {max_norm}; expected a positive number");
        }
        self.schedule.check()?;
        self.check_patience()?;
        let kept = 1.0 - check_fraction("the weight decay", decay)?;
        let rate_factor = self.rate_factor();
        let update = |optimizer: &Optimizer, steps: u64| -> Result<Update> {
            let update = optimizer.update(steps.saturating_add(1), rate_factor)?;
            Ok(Update { weight_scale: kept * update.weight_scale, step_scale: kept, ..update })
        };
        let (main, mut exceptions) = (update(&self.optimizer, self.steps())?, FxHashMap::default());
        for (parameter, optimizer) in &self.exceptions {
            if !self.parameters.contains(parameter) {
                fail!(
                    Usage,
                    "parameter {:?} has an optimizer but is not in the trainer's collection",
                    parameter.name()
                );
            }
            update(optimizer, self.steps())?;
            exceptions.insert(parameter.id(), optimizer);
        }
        let own = |parameter: &Parameter| {
            let steps =
                if coverage == Coverage::All { self.steps() } else { self.progress.steps_of(parameter) };
            match exceptions.get(&parameter.id()) {
                None if steps == self.steps() => Ok(main),
                exception => update(exception.copied().unwrap_or(&self.optimizer), steps),
            }
        };
        trained.iter().map(own).collect()
    }

    /// A step by DyNet's rules: it covers all of `trained`, with or without a gradient.
    pub(crate) fn step_only(
        &mut self,
        trained: &[Parameter],
        name: impl Fn(usize) -> String,
        max_norm: Option<f32>,
        decay: f32,
    ) -> Result<()> {
        self.apply(trained, Coverage::All, name, max_norm, decay)
    }

    fn apply(
        &mut self,
        trained: &[Parameter],
        coverage: Coverage,
        name: impl Fn(usize) -> String,
        max_norm: Option<f32>,
        decay: f32,
    ) -> Result<()> {
        self.settle();
        let device = self.parameters.device();
        let profiled = device.profiler().map(|log| (log, Instant::now()));
        if let Some(at) = trained.iter().position(|parameter| parameter.weight_type() != WeightType::Float32)
        {
            fail!(
                Usage,
                "the weights of {:?} are {}, which cannot be trained; freeze them, or quantize the model to float32",
                name(at),
                trained[at].weight_type()
            );
        }
        let updates = self.updates(trained, coverage, max_norm, decay)?;

        // Held to the end, so that backward passes on other threads cannot add to a gradient once it is measured.
        let mut gradients: Vec<_> = trained.iter().map(|parameter| parameter.storage().gradient()).collect();
        if self.ranks.count() > 1 {
            self.exchange(trained, &mut gradients)?;
        }
        let (covered, mut gradients): (Vec<_>, Vec<_>) = gradients
            .into_iter()
            .enumerate()
            .filter(|(_, gradient)| coverage == Coverage::All || gradient.is_reached())
            .unzip();
        let mut sums = SquareSums::new(device.processor(), gradients.len())?;
        gradients.iter_mut().filter(|_| max_norm.is_some()).try_for_each(|gradient| sums.add(gradient))?;
        // Ranks must fail together, DyNet's steps fail at once, and the host keeps a table's decay.
        let decays_table =
            |&position: &usize| trained[position].is_table() && updates[position].weight_scale != 1.0;
        let may_defer =
            coverage == Coverage::Reached && self.ranks.count() == 1 && !covered.iter().any(decays_table);
        let (squares, verdict) = sums.finish(max_norm.filter(|_| may_defer))?;
        if let Some((bad, fault)) = first_fault(&squares) {
            gradients.iter_mut().for_each(|gradient| gradient.clear());
            fail!(NotFinite, "the gradient of {:?} is {fault}; no parameter was changed", name(covered[bad]));
        }
        let norm = squares.iter().fold(0.0, |sum, square| sum + square).sqrt();
        let gradient_scale = max_norm.map_or(1.0, |max_norm| (f64::from(max_norm) / norm).min(1.0) as f32);

        let work = || covered.iter().map(|&position| (&trained[position], updates[position]));
        let mut reserved = Vec::with_capacity(covered.len());
        for ((parameter, update), gradient) in work().zip(&mut gradients) {
            if !self.sparse_updates && parameter.is_table() {
                gradient.make_dense();
            }
            let moments = self.progress.moments.entry(parameter.id()).or_default();
            reserved.push(parameter.storage().prepare(
                device.processor(),
                gradient,
                moments,
                update.rule.moments(),
            )?);
        }
        for (((parameter, mut update), gradient), memory) in work().zip(&mut gradients).zip(reserved) {
            update.gradient_scale = gradient_scale;
            parameter.storage().update(
                device.kernels(),
                update,
                gradient,
                self.progress.moments.entry(parameter.id()).or_default(),
                memory,
                verdict.as_ref(),
            )?;
            let steps = self.progress.own_steps.entry(parameter.id()).or_default();
            *steps = steps.saturating_add(1);
        }
        if let Some(gpu) = device.accelerator() {
            if profiled.is_some() { gpu.finish() } else { gpu.flush() }.map_err(Error::of_gpu)?;
        }
        self.progress.steps = self.progress.steps.saturating_add(1);
        self.progress.clipped_steps =
            self.progress.clipped_steps.saturating_add((gradient_scale < 1.0).into());
        *self.progress.graphs_since_step.get_mut() = 0;
        profiled.inspect(|(log, started)| log.updated(*started, covered.len()));
        self.progress.deferred =
            verdict.map(|verdict| DeferredStep::new(verdict, work().map(|(own, _)| own.clone()).collect()));
        self.progress.unreported.take().map_or(Ok(()), Err)
    }
}

impl fmt::Debug for Trainer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trainer")
            .field("optimizer", &self.optimizer)
            .field("steps", &self.steps())
            .finish_non_exhaustive()
    }
}
