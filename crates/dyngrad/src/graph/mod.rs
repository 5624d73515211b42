//! Graphs and their expressions: recording on a tape, and having it planned and run when a value is read.

pub(crate) mod cell;
mod conversions;
mod custom;
mod device;
mod evaluation;
mod expr;
mod map;
mod operand;
mod par_map;
mod policy;
pub(crate) mod profile;
mod recording;
pub(crate) mod substitution;
pub(crate) mod tasks;
mod text;
mod workspace;

use std::cell::{RefCell, RefMut};
use std::fmt;
use std::panic::Location;

pub use custom::CustomOperation;
pub use device::{Device, Tuning, chosen_device, default_device_name, gpu_number};
pub(crate) use expr::index_in;
pub use expr::{Expr, Exprs};
pub use operand::Operand;
pub(crate) use operand::sealed::ToNode;
pub(crate) use policy::{Policy, Reads};
pub(crate) use recording::Recorder;
pub(crate) use workspace::{Mark, Workspace};

use crate::backend::Interrupt;
use crate::base::error::Result;
use crate::plan::Plan;
use crate::tape::{Randomness, Tape};

/// A workspace that is this many times larger than its last graph needed is not kept.
const OVERSIZED: usize = 64;
const SMALL_TAPE: usize = 4096;

/// A computation graph.
///
/// Operations only record nodes. Reading a value that is not there yet computes all nodes recorded so far, in batches,
/// and keeps the results. So record a whole batch of examples before reading anything, or run them in a [`map`](Self::map).
///
/// An expression means the weights that it was recorded with, whatever happens to the parameters before it is
/// computed. Any number of graphs, on any threads, can share a model.
pub struct Graph {
    device: Device,
    workspace: RefCell<Workspace>,
}

impl Graph {
    /// A graph that can be differentiated, with dropout on. `seed` decides its random draws.
    ///
    /// In a training loop, [`Trainer::graph`](crate::Trainer::graph) picks new draws for each step.
    pub fn training(device: &Device, seed: u64) -> Self {
        Self::new(device, true, seed, 0)
    }

    /// A graph that keeps nothing for gradients, with dropout off.
    ///
    /// Its random draws follow from the number of such graphs that the device has made, so each has its own, and a
    /// program repeats them.
    pub fn inference(device: &Device) -> Self {
        Self::new(device, false, 0, device.next_stream())
    }

    /// An [`inference`](Self::inference) graph whose random draws, such as samples, follow from `seed`.
    pub fn sampling(device: &Device, seed: u64) -> Self {
        Self::new(device, false, seed, 0)
    }

    pub(crate) fn new(device: &Device, training: bool, seed: u64, stream: u64) -> Self {
        let mut workspace = device.take_workspace();
        workspace.evaluation.follow_profiler(device);
        (workspace.evaluation.interrupt, workspace.locate) = (None, None);
        workspace.tape.random = Randomness { seed, stream, ..Randomness::default() };
        (workspace.tape.training, workspace.tape.differentiable) = (training, training);
        workspace.follow(Policy::default());
        Self { device: device.clone(), workspace: RefCell::new(workspace) }
    }

    /// A graph that records a cell's trace, in this one's mode.
    fn tracer(&self) -> Self {
        let (mut workspace, training) = (Workspace::default(), self.is_training());
        workspace.tape = Tape::trace();
        (workspace.tape.training, workspace.tape.differentiable) = (training, training);
        Self { device: self.device.clone(), workspace: RefCell::new(workspace) }
    }

    /// What a [`tracer`](Self::tracer) has recorded. Its expressions are dropped.
    fn take_trace(&self) -> Tape {
        let workspace = &mut *self.workspace();
        let trace = workspace.tape.take_trace();
        workspace.clear();
        trace
    }

    pub(crate) fn set_interrupt(&self, interrupt: Interrupt) {
        self.workspace().evaluation.interrupt = Some(interrupt);
    }

    /// Tells any profiler that a cell's function has been called as it is, and why.
    pub(crate) fn note_plain_cell(&self, describe: impl FnOnce() -> String) {
        self.workspace().observed.plain_calls += 1;
        if let Some(probe) = &self.workspace().evaluation.probe {
            probe.plain_cell(describe());
        }
    }

    #[cold]
    fn note_plain_call(&self, made_at: &Location<'_>, reason: &str) {
        self.note_plain_cell(|| format!("cell at {}:{}: {reason}", made_at.file(), made_at.line()));
    }

    /// Whether the graph was made for training.
    pub fn is_training(&self) -> bool {
        self.workspace().tape.training
    }

    /// The device that the graph runs on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        let workspace = &mut *self.observe();
        workspace.tape.len() as usize - workspace.evaluation.replacements().added_count()
    }

    /// Computes every node recorded so far. Reading a new value does this too.
    #[track_caller]
    pub fn forward(&self) -> Result<()> {
        self.wait(None, true)?;
        self.run("forward", |workspace| workspace.evaluate(&self.device, None))
    }

    /// The steps of the last forward or backward pass that had any work to do.
    pub fn last_plan(&self) -> Plan {
        self.observe().evaluation.plan.clone()
    }

    /// Computes the nodes so far, and marks this point for [`revert`](Self::revert). Checkpoints nest.
    #[track_caller]
    pub fn checkpoint(&self) -> Result<()> {
        // The nodes since then would be those of other examples too.
        if self.is_in_task() || self.workspace().is_shard {
            return Ok(());
        }
        self.run("checkpoint", |workspace| workspace.checkpoint(&self.device))
    }

    /// Drops the nodes made since the last checkpoint, and that checkpoint. Without one, does nothing.
    ///
    /// Earlier nodes keep their values. Using a dropped expression is an error.
    pub fn revert(&self) {
        if !self.is_in_task() {
            self.observe().revert();
        }
    }

    /// Drops all nodes and checkpoints. Using a dropped expression is an error.
    pub fn clear(&self) {
        let mut workspace = self.observe();
        if !workspace.is_shard {
            workspace.clear();
            workspace.evaluation.follow_profiler(&self.device);
        }
    }

    /// Forgets all values and gradients, but keeps the nodes. The next read computes them again, with
    /// the parameters as they are then and with new random draws.
    pub fn invalidate(&self) {
        let mut workspace = self.observe();
        if !workspace.is_shard {
            workspace.invalidate();
        }
    }

    #[inline]
    pub(crate) fn workspace(&self) -> RefMut<'_, Workspace> {
        self.workspace.borrow_mut()
    }

    fn observe(&self) -> RefMut<'_, Workspace> {
        let mut workspace = self.workspace();
        workspace.observed.values += 1;
        workspace
    }

    /// Gives the user's own name for a call to the reads in `work`, for errors and the profiler. They must not suspend.
    pub(crate) fn read_as<T>(&self, operation: &'static str, work: impl FnOnce() -> T) -> T {
        let outer = self.workspace().reading.replace(operation);
        let outcome = work();
        self.workspace().reading = outer;
        outcome
    }

    /// Does something that reads the graph, blaming any error on the caller.
    #[track_caller]
    fn run<T>(&self, operation: &'static str, action: impl FnOnce(&mut Workspace) -> Result<T>) -> Result<T> {
        let (location, workspace) = (Location::caller(), &mut *self.observe());
        let operation = workspace.reading.unwrap_or(operation);
        workspace.check_can_compute().map_err(|error| error.during(operation, location))?;
        if let Some(probe) = &mut workspace.evaluation.probe {
            probe.reads(workspace.tape.len(), operation, location, self.is_in_task());
        }
        action(workspace).map_err(|error| error.during(operation, location))
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let mut workspace = std::mem::take(self.workspace.get_mut());
        let (used, capacity) = (workspace.tape.len() as usize, workspace.tape.capacity());
        let is_reusable = !workspace.tape.is_trace() && !std::thread::panicking();
        if is_reusable && capacity > 0 && capacity / OVERSIZED <= used.max(SMALL_TAPE) {
            workspace.clear();
            workspace.evaluation.probe = None;
            self.device.keep_workspace(workspace);
        }
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph")
            .field("nodes", &self.node_count())
            .field("training", &self.is_training())
            .finish()
    }
}
