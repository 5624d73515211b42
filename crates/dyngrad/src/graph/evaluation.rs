//! Has plans made for a tape and run, and remembers how far that has got.

use std::time::{Duration, Instant};

use super::Device;
use super::profile::{Direction, Probe};
use crate::backend::{Interrupt, Memory};
use crate::base::error::{Result, fail};
use crate::base::memory::{check_fits, fallibly};
use crate::plan::{
    Address, Buffer, FusedTape, Gradients, KnownIndices, Plan, Planner, Purpose, RowSet, Scheduler, Values,
};
use crate::store::{Rollback, Snapshot};
use crate::tape::{Kind, NodeId, Tape};

/// About what the planner keeps for a node, in all its lists.
pub(super) const PLANNING_BYTES: usize = 256;

#[derive(Default)]
pub(super) struct Evaluation {
    pub plan: Plan,
    scheduler: Scheduler,
    values: Values,
    gradients: Gradients,
    memory: Memory,
    last_backward: Option<Backward>,
    /// Released nodes that a backward pass will read.
    owed: Vec<NodeId>,
    /// While profiling: what the steps took that ran before the plan was finished.
    early_times: Vec<Duration>,
    pub probe: Option<Box<Probe>>,
    pub interrupt: Option<Interrupt>,
}

#[derive(Clone, Copy)]
struct Backward {
    loss: NodeId,
    /// Whether `gradients` holds every node's gradient.
    inspected: bool,
}

impl Evaluation {
    /// Reports to the profiler that the device has now, if any.
    pub(super) fn follow_profiler(&mut self, device: &Device) {
        self.probe = device.profiler().map(Probe::new);
        self.plan.origins = self.probe.is_some().then(Vec::new);
    }

    /// The number of nodes that have been computed.
    pub(super) fn evaluated(&self) -> NodeId {
        self.values.placed()
    }

    pub(super) fn indices(&self) -> &KnownIndices {
        &self.values.indices
    }

    /// Whether one of those has no value now.
    pub(super) fn is_missing(&self, tape: &FusedTape, node: NodeId) -> bool {
        self.values.is_missing(tape, node)
    }

    /// Whether a node like this one has been absorbed by fusion, and then been wanted.
    #[inline]
    pub(super) fn is_wanted_later(&self, tape: &Tape, node: NodeId) -> bool {
        let known = &self.values.wanted_later;
        !known.is_empty() && tape.signature(node).is_some_and(|signature| known.contains(&signature))
    }

    /// Computes the new nodes before the last of the `stops`, and any `wanted` that are missing. No batch reaches across a
    /// stop.
    pub(super) fn forward(
        &mut self,
        device: &Device,
        tape: &FusedTape,
        stops: &[NodeId],
        wanted: &[NodeId],
    ) -> Result<()> {
        let end = stops.last().copied().unwrap_or(self.evaluated());
        let is_there = || !wanted.iter().any(|&node| self.is_missing(tape, node));
        if self.evaluated() == end && is_there() && self.owed.is_empty() {
            return Ok(());
        }
        let (new_count, faults) = (end - self.evaluated(), self.indices().faults.len());
        self.attempt(|this| {
            for &stop in stops {
                let nodes = this.evaluated()..stop;
                this.values.place(nodes.clone().map(|node| address_of(&mut this.memory, tape, node)));
                let mut planner =
                    Planner::new(tape, &mut this.values, &mut this.plan, device.tuning().limits());
                let mut pause = |plan: &Plan, chunks: &[usize], rows: RowSet| {
                    let mut times = Vec::new();
                    let timed = this.probe.is_some().then_some(&mut times);
                    this.memory.run(device.processor(), plan, chunks, tape, this.interrupt, timed)?;
                    this.early_times.extend(times.windows(2).map(|pair: &[Instant]| pair[1] - pair[0]));
                    this.memory.read(device.processor(), rows, &tape.inputs)
                };
                planner.forward(&mut this.scheduler, nodes, wanted, &mut pause)?;
            }
            let mut planner = Planner::new(tape, &mut this.values, &mut this.plan, device.tuning().limits());
            planner.restore(this.owed.iter().chain(wanted).copied(), end);
            if this.indices().faults.len() > faults {
                this.plan.effects.clear();
            }
            this.plan.steps.append(&mut this.plan.effects);
            this.run(device, tape, Direction::Forward, new_count, this.interrupt)
        })?;
        self.owed.clear();
        Ok(())
    }

    /// Makes and runs a new plan. If that fails, the values from before are all there still, or can be computed again.
    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (start, last_loss) = (self.values.begin(), self.last_loss());
        self.plan.clear();
        self.early_times.clear();
        fallibly(|| work(self)).inspect_err(|_| {
            self.last_backward = last_loss.map(|loss| Backward { loss, inspected: false });
            self.gradients.release(&mut self.values.arena);
            self.values.roll_back(start);
            self.memory.forget_from(self.evaluated());
            self.scheduler = Scheduler::default();
            self.plan = Plan { origins: self.probe.is_some().then(Vec::new), ..Plan::default() };
        })
    }

    /// Adds to the parameters' gradients, or leaves them as they were. The nodes must have been computed.
    pub(super) fn backward(&mut self, device: &Device, tape: &FusedTape, loss: NodeId) -> Result<()> {
        // Gradients that are adding up are copied only if the pass may well fail, and reads more than that anyway.
        let most_copied = match self.interrupt {
            _ if tape.signatures.has_custom() => usize::MAX,
            Some(_) if !device.is_gpu() => self.values.arena.live(),
            _ => 0,
        };
        let trained = tape.parameters.iter().zip(&tape.is_frozen).filter(|&(_, &is_frozen)| !is_frozen);
        let rollback = Rollback::new(trained.map(|(parameter, _)| parameter), most_copied)?;
        let interrupt = self.interrupt.filter(|_| rollback.is_whole);
        self.differentiate(device, tape, loss, Purpose::Train, interrupt)
            .inspect_err(|_| rollback.apply(device.processor()))?;
        // A use on no rows takes no step, and still counts.
        for &number in &self.gradients.parameters {
            tape.parameters[number as usize].storage().gradient().make_dense();
        }
        Ok(())
    }

    fn differentiate(
        &mut self,
        device: &Device,
        tape: &FusedTape,
        loss: NodeId,
        purpose: Purpose,
        interrupt: Option<Interrupt>,
    ) -> Result<()> {
        check_fits(self.gradients.missing_slots(tape), PLANNING_BYTES)?;
        self.attempt(|this| {
            let planner = Planner::new(tape, &mut this.values, &mut this.plan, device.tuning().limits());
            planner.backward(&mut this.gradients, loss, purpose);
            this.last_backward = Some(Backward { loss, inspected: purpose == Purpose::Inspect });
            this.run(device, tape, Direction::Backward, loss + 1, interrupt)
        })
    }

    fn run(
        &mut self,
        device: &Device,
        tape: &FusedTape,
        direction: Direction,
        node_count: NodeId,
        interrupt: Option<Interrupt>,
    ) -> Result<()> {
        if cfg!(debug_assertions)
            && let Some(step) = self.plan.first_overlap()
        {
            panic!("the operands of a step overlap: {step:?}");
        }
        let times = self.probe.as_mut().map(|probe| &mut probe.times);
        self.memory.run(
            device.processor(),
            &self.plan,
            self.values.arena.chunks(),
            tape,
            interrupt,
            times,
        )?;
        if let Some(probe) = &mut self.probe {
            // They count as if they had run just before the others.
            let early = self.early_times.iter().rev().scan(probe.times[0], |start, &time| {
                *start -= time;
                Some(*start)
            });
            probe.times.splice(..0, Vec::from_iter(early).into_iter().rev());
            probe.ran(direction, &self.plan, node_count);
        }
        Ok(())
    }

    /// The value of a node that has been computed and not released.
    pub(super) fn value(&mut self, device: &Device, tape: &FusedTape, node: NodeId) -> Result<Vec<f32>> {
        self.memory.read(device.processor(), self.values.rows_of(tape, node), &tape.inputs)
    }

    pub(super) fn last_loss(&self) -> Option<NodeId> {
        self.last_backward.map(|backward| backward.loss)
    }

    /// Makes gradients mean those of an earlier pass again, unless its values have been forgotten.
    pub(super) fn return_to_loss(&mut self, loss: NodeId) {
        if loss < self.evaluated() && self.last_loss().is_some_and(|last| last != loss) {
            self.last_backward = Some(Backward { loss, inspected: false });
        }
    }

    pub(super) fn has_gradient(&self, node: NodeId) -> bool {
        self.last_backward.is_some_and(|backward| node <= backward.loss)
    }

    /// `None` if the loss does not depend on the node.
    pub(super) fn gradient(
        &mut self,
        device: &Device,
        tape: &mut FusedTape,
        node: NodeId,
    ) -> Result<Option<Vec<f32>>> {
        let Some(Backward { loss, inspected }) = self.last_backward else {
            fail!(Usage, "the graph has no gradients; call backward on a loss first");
        };
        if node > loss {
            fail!(Usage, "the expression was made after the loss of the last backward pass");
        }
        if !inspected {
            // Every node has a gradient of its own, so none may be fused.
            if tape.is_fused() {
                check_fits(tape.len() as usize, PLANNING_BYTES)?;
                self.gradients.release(&mut self.values.arena);
                self.owed.extend(self.values.unfuse(tape));
                tape.unfuse_from(0);
            }
            self.forward(device, tape, &[], &[])?;
            self.differentiate(device, tape, loss, Purpose::Inspect, self.interrupt)?;
        }
        self.gradients
            .rows_of(tape, node)
            .map(|rows| self.memory.read(device.processor(), rows, &tape.inputs))
            .transpose()
    }

    /// Forgets the nodes from `len` on.
    pub(super) fn truncate(&mut self, len: NodeId) {
        if self.last_backward.take_if(|backward| backward.loss >= len).is_some() {
            self.gradients.release(&mut self.values.arena);
        }
        self.owed.retain(|&node| node < len);
        self.values.truncate(len);
        self.memory.forget_from(len);
    }

    pub(super) fn clear(&mut self) {
        self.last_backward = None;
        self.gradients.release(&mut self.values.arena);
        self.owed.clear();
        self.values.clear();
        self.memory.forget_from(0);
        self.plan.clear();
    }
}

/// Where a node is that needs no computing.
#[inline]
fn address_of(memory: &mut Memory, tape: &FusedTape, node: NodeId) -> Address {
    match tape[node].kind {
        Kind::Input(offset) => memory.place_input(offset),
        Kind::Parameter(number) => {
            memory.bind(number, &tape.parameters[number as usize], tape.snapshot(node), node)
        }
        // Nothing is read there. It tells lookups of the same weights from all others.
        Kind::Table(number) => {
            let offset =
                if let Snapshot::Latest = tape.snapshot(node) { u32::MAX } else { tape.attributes(node)[0] };
            Address { buffer: Buffer::Weights(number), offset }
        }
        _ => Address::NOWHERE,
    }
}
