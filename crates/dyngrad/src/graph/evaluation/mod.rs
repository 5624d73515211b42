//! Has plans made for a tape and run, and remembers how far that has got.

use std::time::Duration;

use smallvec::SmallVec;

use super::Device;
use super::profile::{Direction, Probe};
use crate::backend::{Interrupt, Memory, Watch};
use crate::base::error::{Error, Result};
use crate::base::memory::{check_fits, fallibly};
use crate::plan::{
    Address, Asked, Batches, Gradients, KnownIndices, LoweredTape, Plan, Planner, Primitives, Values,
};
use crate::primitives;
use crate::rewrite::{Lowering, Replacements};
use crate::store::Rollback;
use crate::tape::{Kind, NodeId, Tape};

mod inspection;
mod overlap;

use inspection::Inspection;
use overlap::Prepared;

/// About what the planner keeps for a node, in all its lists.
const PLANNING_BYTES: usize = 256;

#[derive(Default)]
pub(super) struct Evaluation {
    pub plan: Plan,
    /// A copy of its start, for the threads that run that while it grows.
    started: Plan,
    prepared: Prepared,
    lowering: Lowering,
    lowered: LoweredTape,
    /// Those of the last lowering.
    batches: Batches,
    values: Values,
    gradients: Gradients,
    memory: Memory,
    last_loss: Option<NodeId>,
    inspection: Option<Inspection>,
    /// While profiling: what the steps took that ran before the plan was finished.
    early_times: Vec<Duration>,
    pub probe: Option<Box<Probe>>,
    pub interrupt: Option<Interrupt>,
}

impl Evaluation {
    /// Reports to the profiler that the device has now, if any.
    pub(super) fn follow_profiler(&mut self, device: &Device) {
        self.probe = device.profiler().map(Probe::new);
        self.plan.origins = self.probe.is_some().then(Vec::new);
    }

    /// The number of nodes that have been computed.
    pub(super) fn evaluated(&self) -> NodeId {
        self.lowering.len()
    }

    /// Fails if planning the nodes up to `end` is bound to run out of memory. The lists of earlier graphs are still there.
    pub(super) fn check_room(&self, end: NodeId) -> Result<()> {
        check_fits((end as usize).saturating_sub(self.lowering.capacity()), PLANNING_BYTES)
    }

    pub(super) fn indices(&self) -> &KnownIndices {
        &self.values.indices
    }

    #[inline]
    pub(super) fn replacements(&mut self) -> &mut Replacements {
        &mut self.lowering.replacements
    }

    /// The error of a bad index that `node` depends on.
    pub(super) fn fault_under(&self, tape: &Tape, node: NodeId) -> Option<Error> {
        self.indices().fault_under(tape, node, |node| self.lowering.replacements.source(node))
    }

    /// The primitives of all signatures.
    pub(super) fn primitives(&mut self, tape: &Tape) -> &Primitives {
        self.lowered.primitives.build(&tape.signatures, primitives::build);
        &self.lowered.primitives
    }

    /// For a tape that has dropped signatures.
    pub(super) fn trim_primitives(&mut self, tape: &Tape) {
        self.lowered.primitives.trim(&tape.signatures);
    }

    /// Whether a node has no value now.
    pub(super) fn is_missing(&self, tape: &Tape, node: NodeId) -> bool {
        self.lowering
            .place(tape[node].view.base)
            .is_none_or(|base| self.values.is_missing(&self.lowered, base))
    }

    /// Computes the new nodes before the last of the `stops`, and any `wanted` that are missing, which are in order and
    /// no views. No batch reaches across a stop.
    pub(super) fn forward(
        &mut self,
        device: &Device,
        tape: &mut Tape,
        stops: &[NodeId],
        wanted: &[NodeId],
    ) -> Result<()> {
        let new_count = stops.last().map_or(0, |end| end - self.evaluated());
        if new_count == 0 && !wanted.iter().any(|&node| self.is_missing(tape, node)) {
            return Ok(());
        }
        let (faults, watch) = (self.indices().faults.len(), &Watch::new(self.interrupt));
        self.attempt(|this| {
            for &stop in stops {
                this.lower(device, tape, stop, wanted);
                let wanted: SmallVec<[_; 2]> =
                    wanted.iter().filter_map(|&node| this.lowering.place(node)).collect();
                this.plan_forward(device, tape, &wanted, watch)?;
            }
            if this.indices().faults.len() > faults {
                this.plan.effects.clear();
            }
            this.plan.steps.append(&mut this.plan.effects);
            this.prepare_backward(device, tape, wanted, watch)?;
            this.run(device, tape, Direction::Forward, new_count, watch)
        })
    }

    /// Lowers the nodes up to `end` and the `wanted` ones, and says where those are that need no computing.
    fn lower(&mut self, device: &Device, tape: &mut Tape, end: NodeId, wanted: &[NodeId]) {
        let Self { lowered, memory, values, .. } = self;
        self.lowering.lower((tape, lowered), end, wanted, device.tuning().freedom(), &mut self.batches);
        values.place((values.placed()..lowered.len()).map(|node| match lowered[node].kind {
            Kind::Input(offset) => memory.place_input(offset),
            Kind::Parameter(number) => memory.bind(
                number,
                &tape.parameters[number as usize],
                tape.snapshot(lowered.origin(node)),
                node,
            ),
            _ => Address::NOWHERE,
        }));
    }

    /// Makes and runs a new plan. If that fails, the values from before are all there still, or can be computed again.
    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (start, rounds) = (self.values.begin(), self.lowering.round_count());
        self.prepared.pass = None;
        self.plan.clear();
        self.started.clear();
        self.early_times.clear();
        fallibly(|| work(self)).inspect_err(|_| {
            self.prepared = Prepared::default();
            self.forget_gradients();
            self.values.roll_back(start);
            self.keep_rounds(rounds);
            self.plan = Plan { origins: self.probe.is_some().then(Vec::new), ..Plan::default() };
        })
    }

    /// Adds to the parameters' gradients, or leaves them as they were. The nodes must have been computed.
    pub(super) fn backward(&mut self, device: &Device, tape: &mut Tape, loss: NodeId) -> Result<()> {
        // Gradients that are adding up are copied only if the pass may well fail, as for lack of room on a GPU, or if it
        // can be interrupted and reads more than that anyway.
        let most_copied = match self.interrupt {
            _ if tape.signatures.has_custom() || device.is_gpu() => usize::MAX,
            Some(_) => self.values.arena.live(),
            _ => 0,
        };
        let trained = tape.parameters.iter().zip(&tape.is_frozen).filter(|&(_, &is_frozen)| !is_frozen);
        let trained = Vec::from_iter(trained.map(|(parameter, _)| parameter.clone()));
        let rollback = Rollback::new(trained.iter(), most_copied)?;
        let watch = &Watch::new(self.interrupt.filter(|_| rollback.is_whole));
        self.end_inspection();
        check_fits(self.gradients.missing_slots(&self.lowered), PLANNING_BYTES)?;
        let base = self.lowering.place(tape[loss].view.base);
        let prepared = self.prepared.pass.take().filter(|&(own, _)| Some(own) == base);
        let outcome = self.attempt(|this| {
            if let Some((_, arena)) = prepared {
                this.values.arena = arena;
                std::mem::swap(&mut this.plan, &mut this.prepared.plan);
            } else {
                // So far only its base may have been lowered.
                if this.lowering.place(loss).is_none() {
                    this.lower(device, tape, this.evaluated(), &[loss]);
                }
                let lowered = this.lowering.place(loss).expect("it was wanted");
                this.differentiate(device, tape, lowered, None);
            }
            this.run(device, tape, Direction::Backward, loss + 1, watch)
        });
        outcome.inspect_err(|_| rollback.apply(device.processor()))?;
        self.last_loss = Some(loss);
        // A use on no rows takes no step, and still counts.
        for &number in &self.gradients.parameters {
            tape.parameters[number as usize].storage().gradient().make_dense();
        }
        Ok(())
    }

    /// Plans the backward pass from a lowered node.
    fn differentiate(&mut self, device: &Device, tape: &mut Tape, loss: NodeId, asked: Option<&Asked>) {
        self.lowered.with_tables(tape, |tape| {
            let planner = Planner::new(tape, &mut self.values, &mut self.plan, device.tuning().limits());
            planner.backward(&mut self.gradients, loss, asked);
        });
    }

    fn run(
        &mut self,
        device: &Device,
        tape: &Tape,
        direction: Direction,
        node_count: NodeId,
        watch: &Watch,
    ) -> Result<()> {
        if cfg!(debug_assertions) {
            self.plan.first_overlap().inspect(|step| panic!("the operands of a step overlap: {step:?}"));
            self.plan.first_conflict().inspect(|fork| panic!("the branches of a fork meet: {fork:?}"));
        }
        let times = self.probe.as_mut().map(|probe| &mut probe.times);
        self.memory.run(device.processor(), &self.plan, self.values.arena.chunks(), tape, watch, times)?;
        if let Some(probe) = &mut self.probe {
            // They count as if they had run just before the others.
            let early = self.early_times.iter().rev().scan(probe.times[0], |start, &time| {
                *start -= time;
                Some(*start)
            });
            probe.times.splice(..0, Vec::from_iter(early).into_iter().rev());
            let nodes = self.plan.origins.iter_mut().flatten().flat_map(|batch| &mut batch.nodes);
            nodes.for_each(|(node, _)| *node = self.lowering.replacements.source(*node));
            probe.ran(direction, &self.plan, node_count);
        }
        Ok(())
    }

    /// The value of a node that has been computed and not released.
    pub(super) fn value(&mut self, device: &Device, tape: &Tape, node: NodeId) -> Result<Vec<f32>> {
        let base = self.lowering.place(tape[node].view.base).expect("it has been computed");
        self.memory.read(device.processor(), self.values.rows_of(&tape[node], base), &tape.inputs)
    }

    pub(super) fn last_loss(&self) -> Option<NodeId> {
        self.last_loss
    }

    /// Makes gradients mean those of an earlier pass again, unless its values have been forgotten.
    pub(super) fn return_to_loss(&mut self, loss: NodeId) {
        if loss < self.evaluated() && self.last_loss.is_some() {
            self.last_loss = Some(loss);
        }
    }

    /// Forgets the nodes from `len` on.
    pub(super) fn truncate(&mut self, len: NodeId) {
        self.last_loss.take_if(|loss| *loss >= len);
        self.keep_rounds(self.lowering.rounds_before(len));
    }

    /// Takes back all but the first `count` lowerings, and the values that they led to.
    fn keep_rounds(&mut self, count: usize) {
        self.prepared.pass = None;
        if self.inspection.take_if(|inspection| inspection.round >= count).is_some() {
            self.forget_gradients();
        }
        self.lowering.keep_rounds(&mut self.lowered, count);
        self.values.truncate(self.lowered.len());
        self.memory.forget_from(self.lowered.len());
    }

    pub(super) fn clear(&mut self) {
        self.last_loss = None;
        self.forget_gradients();
        self.values.clear();
        self.keep_rounds(0);
        [&mut self.plan, &mut self.started, &mut self.prepared.plan].into_iter().for_each(Plan::clear);
    }
}
