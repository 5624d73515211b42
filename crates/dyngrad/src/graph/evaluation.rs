//! Has plans made for a tape and run, and remembers how far that has got.

use super::fusion::list_absorbed;
use super::{Kind, NodeId, Tape};
use crate::backend::Memory;
use crate::device::Device;
use crate::error::{Result, fail};
use crate::plan::{Address, Gradients, Plan, Planner, Purpose, Scheduler, Values};
use crate::profile::{Direction, Probe};

#[derive(Default)]
pub(super) struct Evaluation {
    pub plan: Plan,
    scheduler: Scheduler,
    values: Values,
    gradients: Gradients,
    memory: Memory,
    last_backward: Option<Backward>,
    pub probe: Option<Box<Probe>>,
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

    /// Computes the new nodes before `end`, and `wanted` again if it was released. No batch reaches across
    /// one of the `stops`, so that a revert drops whole batches.
    pub(super) fn forward(
        &mut self,
        device: &Device,
        tape: &Tape,
        stops: impl Iterator<Item = NodeId>,
        end: NodeId,
        wanted: Option<NodeId>,
    ) -> Result<()> {
        if self.evaluated() == end && !wanted.is_some_and(|node| self.values.is_released(tape, node)) {
            return Ok(());
        }
        let new_count = end - self.evaluated();
        self.plan.clear();
        for stop in stops.chain([end]) {
            let nodes = self.evaluated()..stop;
            self.values.place(nodes.clone().map(|node| match tape[node].kind {
                Kind::Input(offset) => self.memory.place_input(offset),
                Kind::Parameter(slot) => self.memory.bind(slot, &tape.parameters[slot as usize], node),
                _ => Address::NOWHERE,
            }));
            let mut planner = Planner::new(tape, &mut self.values, &mut self.plan, device.tuning());
            planner.forward(&mut self.scheduler, nodes, wanted);
        }
        Planner::new(tape, &mut self.values, &mut self.plan, device.tuning()).restore(wanted);
        self.run(device, tape, Direction::Forward, new_count)
    }

    /// Undoes all fusion. The nodes that were absorbed count as released, except that a training graph
    /// computes them at once, with whatever else their gradients read.
    pub(super) fn unfuse(&mut self, device: &Device, tape: &mut Tape) -> Result<()> {
        let mut changed = Vec::new();
        self.values.insert_batches(tape, |root, absorbed| {
            let before = absorbed.len();
            list_absorbed(tape, root, absorbed);
            if absorbed.len() > before {
                changed.extend(tape.as_recorded(root).1.iter().chain(&absorbed[before..]).chain([&root]));
            }
        });
        tape.unfuse();
        if !tape.differentiable {
            return Ok(());
        }
        self.plan.clear();
        Planner::new(tape, &mut self.values, &mut self.plan, device.tuning()).restore(changed);
        self.run(device, tape, Direction::Forward, 0)
    }

    /// Adds to the parameters' gradients. The nodes must have been computed.
    pub(super) fn backward(&mut self, device: &Device, tape: &Tape, loss: NodeId) -> Result<()> {
        self.differentiate(device, tape, loss, Purpose::Train)
    }

    fn differentiate(&mut self, device: &Device, tape: &Tape, loss: NodeId, purpose: Purpose) -> Result<()> {
        self.plan.clear();
        let planner = Planner::new(tape, &mut self.values, &mut self.plan, device.tuning());
        planner.backward(&mut self.gradients, loss, purpose);
        self.last_backward = Some(Backward { loss, inspected: purpose == Purpose::Inspect });
        self.run(device, tape, Direction::Backward, loss + 1)
    }

    fn run(&mut self, device: &Device, tape: &Tape, direction: Direction, node_count: NodeId) -> Result<()> {
        let outcome = self.memory.run(
            device,
            &self.plan,
            self.values.arena.chunks(),
            &tape.inputs,
            &tape.parameters,
            self.probe.as_mut().map(|probe| &mut probe.times),
        );
        if outcome.is_err() {
            // The plan's results were never written, so nothing may count as computed.
            self.clear();
            self.values.arena = Default::default();
        } else if let Some(probe) = &mut self.probe {
            probe.ran(direction, &self.plan, node_count);
        }
        outcome
    }

    /// The value of a node that has been computed and not released.
    pub(super) fn value(&mut self, device: &Device, tape: &Tape, node: NodeId) -> Result<Vec<f32>> {
        self.memory.read(device, self.values.rows_of(tape, node), &tape.inputs)
    }

    pub(super) fn has_gradient(&self, node: NodeId) -> bool {
        self.last_backward.is_some_and(|backward| node <= backward.loss)
    }

    pub(super) fn gradient(&mut self, device: &Device, tape: &Tape, node: NodeId) -> Result<Vec<f32>> {
        let Some(Backward { loss, inspected }) = self.last_backward else {
            fail!(Usage, "the graph has no gradients; call backward on a loss first");
        };
        if node > loss {
            fail!(Usage, "the expression was made after the loss of the last backward pass");
        }
        if !inspected {
            self.differentiate(device, tape, loss, Purpose::Inspect)?;
        }
        match self.gradients.rows_of(tape, node) {
            Some(rows) => self.memory.read(device, rows, &tape.inputs),
            None => Ok(vec![0.0; tape[node].len() as usize]),
        }
    }

    /// Forgets the nodes from `len` on.
    pub(super) fn truncate(&mut self, len: NodeId) {
        if self.last_backward.take_if(|backward| backward.loss >= len).is_some() {
            self.gradients.release(&mut self.values.arena);
        }
        self.values.truncate(len);
        self.memory.forget_from(len);
    }

    pub(super) fn clear(&mut self) {
        self.last_backward = None;
        self.gradients.release(&mut self.values.arena);
        self.values.clear();
        self.memory.forget_from(0);
        self.plan.clear();
    }
}
