//! Recording: graphs, and the expressions that refer to their nodes.

mod evaluation;
mod expr;
mod fusion;
pub(crate) mod hosted;
mod recording;
mod tape;
mod text;

use std::cell::{RefCell, RefMut};
use std::fmt;
use std::panic::Location;

use evaluation::Evaluation;
pub use expr::Exprs;
pub(crate) use expr::sealed::ToNode;
pub use expr::{Expr, Operand};
use fusion::Fusion;
pub(crate) use recording::Recorder;
pub(crate) use tape::{Home, Kind, Mark, Node, NodeId, Nodes, Size, Tape};
use tape::{MAX_NODES, Randomness};

use crate::backend::Interrupt;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::memory::check_fits;
use crate::device::Device;
use crate::plan::Plan;

/// A workspace that is this many times larger than its last graph needed is not kept.
const OVERSIZED: usize = 64;
const SMALL_TAPE: usize = 4096;
/// About what the planner keeps for a node, in all its lists.
const PLANNING_BYTES: usize = 256;

/// A computation graph.
///
/// Operations only record nodes. Reading a value computes all nodes recorded so far, in batches, and
/// keeps the results; so record a whole batch of examples before reading anything.
///
/// An expression means the weights that it was recorded with, whatever happens to the parameters before it is
/// computed. Any number of graphs, on any threads, can share a model.
pub struct Graph {
    device: Device,
    workspace: RefCell<Workspace>,
}

/// All of a graph's memory. Its device passes it on to a later graph.
#[derive(Default)]
pub(crate) struct Workspace {
    pub tape: Tape,
    evaluation: Evaluation,
    fusion: Fusion,
    /// The errors of failed expressions, each with the generation that made it.
    failures: Vec<(Error, u32)>,
    checkpoints: Vec<Checkpoint>,
    pub observed: Observed,
    /// The user's call, while it is being recorded as several others.
    composing: Option<(&'static str, &'static Location<'static>)>,
    /// Only in a [`hosted::HostedGraph`]: where each random node gets its seed.
    seeds: Option<fn() -> u64>,
}

struct Checkpoint {
    tape: Mark,
    signatures: usize,
    failures: usize,
}

/// Counts what the user's code has learnt about the graph. A cell that looks cannot be traced.
#[derive(Clone, Copy, Default)]
pub(crate) struct Observed {
    pub shapes: u64,
    /// Reads of values, and everything else that is more than recording.
    pub values: u64,
    pub failures: u64,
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
        Self::with_workspace(device, workspace, training, Randomness { seed, stream, ..Default::default() })
    }

    /// A graph for tracing a cell, with signatures of its own.
    pub(crate) fn blank_like(&self) -> Self {
        Self::with_workspace(&self.device, Workspace::default(), self.is_training(), Randomness::default())
    }

    fn with_workspace(device: &Device, mut workspace: Workspace, training: bool, random: Randomness) -> Self {
        (workspace.tape.training, workspace.tape.random, workspace.seeds) = (training, random, None);
        (workspace.tape.differentiable, workspace.tape.binds_late) = (training, false);
        workspace.evaluation.interrupt = None;
        Self { device: device.clone(), workspace: RefCell::new(workspace) }
    }

    pub(crate) fn set_interrupt(&self, interrupt: Interrupt) {
        self.workspace().evaluation.interrupt = Some(interrupt);
    }

    /// Tells any profiler that a cell's function has been called as it is, and why.
    pub(crate) fn note_plain_cell(&self, describe: impl FnOnce() -> String) {
        if let Some(probe) = &self.workspace().evaluation.probe {
            probe.plain_cell(describe());
        }
    }

    pub(crate) fn take_tape(&self) -> Tape {
        let tape = &mut self.workspace().tape;
        let taken = std::mem::take(tape);
        tape.generation = taken.generation.wrapping_add(1);
        taken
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
        self.observe().tape.len() as usize
    }

    /// Computes every node recorded so far. Reading any value does this too.
    #[track_caller]
    pub fn forward(&self) -> Result<()> {
        self.run("forward", |workspace| workspace.evaluate(&self.device, None))
    }

    /// The steps of the last forward or backward pass that had any work to do.
    pub fn last_plan(&self) -> Plan {
        self.observe().evaluation.plan.clone()
    }

    /// Computes the nodes so far, and marks this point for [`revert`](Self::revert). Checkpoints nest.
    #[track_caller]
    pub fn checkpoint(&self) -> Result<()> {
        self.run("checkpoint", |workspace| {
            workspace.evaluate(&self.device, None)?;
            let (tape, failures) = (&workspace.tape, workspace.failures.len());
            workspace.checkpoints.push(Checkpoint {
                tape: tape.mark(),
                signatures: tape.signatures.len(),
                failures,
            });
            Ok(())
        })
    }

    /// Drops the nodes made since the last checkpoint, and that checkpoint. Without one, does nothing.
    ///
    /// Earlier nodes keep their values. Using a dropped expression is an error.
    pub fn revert(&self) {
        let mut workspace = self.observe();
        let Some(checkpoint) = workspace.checkpoints.pop() else { return };
        workspace.evaluation.truncate(checkpoint.tape.nodes);
        workspace.fusion.truncate(checkpoint.tape.nodes);
        workspace.tape.truncate(checkpoint.tape);
        if workspace.tape.signatures.trim(checkpoint.signatures) {
            workspace.tape.cells.forget();
        }
        workspace.tape.generation = workspace.tape.generation.wrapping_add(1);
        workspace.failures.truncate(checkpoint.failures);
    }

    /// Drops all nodes and checkpoints. Using a dropped expression is an error.
    pub fn clear(&self) {
        let mut workspace = self.observe();
        workspace.clear();
        workspace.evaluation.follow_profiler(&self.device);
    }

    /// Forgets all values and gradients, but keeps the nodes. The next read computes them again, with
    /// the parameters as they are then and with new random draws.
    pub fn invalidate(&self) {
        let mut workspace = self.observe();
        workspace.evaluation.clear();
        workspace.tape.unbind();
        let random = &mut workspace.tape.random;
        random.shift = random.shift.wrapping_add(random.next_ordinal);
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

    /// Does something that reads the graph, blaming any error on the caller.
    #[track_caller]
    fn run<T>(&self, operation: &'static str, action: impl FnOnce(&mut Workspace) -> Result<T>) -> Result<T> {
        let (location, workspace) = (Location::caller(), &mut *self.observe());
        if let Some(probe) = &mut workspace.evaluation.probe {
            probe.reads(workspace.tape.len(), operation, location);
        }
        action(workspace).map_err(|error| error.during(operation, location))
    }
}

impl Workspace {
    /// Tells any profiler whose call the next nodes come from.
    #[inline(always)]
    fn note_call(&mut self, operation: &'static str, location: &'static Location<'static>) {
        if let Some(probe) = self.evaluation.probe.as_mut().filter(|_| self.composing.is_none()) {
            probe.records(self.tape.len(), operation, location);
        }
    }

    fn evaluate(&mut self, device: &Device, wanted: Option<NodeId>) -> Result<()> {
        let (evaluated, mut end) = (self.evaluation.evaluated(), self.tape.len());
        if let Some(seeds) = self.seeds {
            end = wanted.map_or(end, |node| evaluated.max(node + 1));
            hosted::seed(&mut self.tape, evaluated..end, seeds);
        }
        // Once values are forgotten, a read may stop between a root and what it has absorbed.
        if evaluated == 0 && self.fusion.is_fused() {
            self.fusion.give_up();
            self.tape.unfuse(0);
        }
        check_fits((end - evaluated) as usize, PLANNING_BYTES)?;
        if self.fusion.is_in_the_way(&self.tape, end, wanted) {
            self.unfuse(device)?;
        }
        self.fusion.fuse(&mut self.tape, end, wanted, device.tuning().fuse_from);
        let pending = self.checkpoints.partition_point(|checkpoint| checkpoint.tape.nodes <= evaluated);
        let stops = self.checkpoints[pending..].iter().map(|checkpoint| checkpoint.tape.nodes);
        self.tape.stretch += 1;
        let stops = stops.take_while(|&stop| stop < end);
        if let Err(error) = self.evaluation.forward(device, &self.tape, stops, end, wanted) {
            self.tape.unfuse(evaluated);
            self.fusion.truncate(evaluated);
            return Err(error);
        }
        self.tape.release_lookups();
        self.tape.has_effects = false;
        Ok(())
    }

    fn unfuse(&mut self, device: &Device) -> Result<()> {
        check_fits(self.tape.len() as usize, PLANNING_BYTES)?;
        self.fusion.give_up();
        self.evaluation.unfuse(device, &mut self.tape)
    }

    fn gradient(&mut self, device: &Device, node: NodeId) -> Result<Vec<f32>> {
        let len = self.tape[node].len() as usize;
        let zeros = || check_fits(len, size_of::<f32>()).map(|()| vec![0.0; len]);
        self.gradient_if_any(device, node)?.map_or_else(zeros, Ok)
    }

    /// Every node has a gradient of its own, so none may be fused when those are first asked for.
    fn gradient_if_any(&mut self, device: &Device, node: NodeId) -> Result<Option<Vec<f32>>> {
        if self.fusion.is_fused() && self.evaluation.has_gradient(node) {
            self.unfuse(device)?;
        }
        self.evaluation.gradient(device, &self.tape, node)
    }

    fn clear(&mut self) {
        self.evaluation.clear();
        self.fusion.clear();
        self.tape.clear();
        self.tape.generation = self.tape.generation.wrapping_add(1);
        self.failures.clear();
        self.checkpoints.clear();
    }

    /// The node behind an expression of this graph, or else the error that it carries.
    #[inline(always)]
    fn resolve(&self, expr: Expr<'_>) -> Result<NodeId> {
        let (index, generation) = expr.handle();
        let is_sound = index < self.tape.len() && self.tape[index].generation == generation;
        if is_sound { Ok(index) } else { Err(self.error_of(index, generation)) }
    }

    #[cold]
    fn error_of(&self, index: u32, generation: u32) -> Error {
        match index.checked_sub(MAX_NODES).and_then(|failure| self.failures.get(failure as usize)) {
            Some((error, made_in)) if *made_in == generation => error.clone(),
            _ => stale("an expression was dropped by revert or clear, and cannot be used again"),
        }
    }
}

#[cold]
fn stale(message: &str) -> Error {
    Error::new(ErrorKind::Stale, message.into())
}

impl Drop for Graph {
    fn drop(&mut self) {
        let mut workspace = std::mem::take(self.workspace.get_mut());
        let (used, capacity) = (workspace.tape.len() as usize, workspace.tape.capacity());
        if capacity > 0 && capacity / OVERSIZED <= used.max(SMALL_TAPE) && !std::thread::panicking() {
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
