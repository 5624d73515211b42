//! Plans while steps run. The first steps of a forward pass start as soon as they are planned, and the backward pass is
//! planned during the rest. Neither changes a plan.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use super::{Evaluation, PLANNING_BYTES};
use crate::backend::Watch;
use crate::base::error::Result;
use crate::base::memory::{check_fits, fallibly};
use crate::graph::Device;
use crate::plan::{Arena, Forward, Plan, Planner, Stage};
use crate::tape::{NodeId, Tape};

/// Planning fewer nodes takes less time than calling on another thread.
const FEWEST_NODES: usize = 256;

/// A backward pass that was planned before it was asked for. Any other plan outdates it.
#[derive(Default)]
pub(super) struct Prepared {
    /// The lowered loss, and the arena as the pass leaves it.
    pub pass: Option<(NodeId, Arena)>,
    pub plan: Plan,
}

/// Plans some nodes, and then more until the other threads are idle.
fn plan_until(pass: &mut Forward<'_>, is_idle: &AtomicBool) -> Stage {
    let mut count = 0;
    loop {
        match pass.advance() {
            Stage::Planned(nodes) if count + nodes < FEWEST_NODES || !is_idle.load(Relaxed) => count += nodes,
            stage => return stage,
        }
    }
}

impl Evaluation {
    /// Whether other threads could run the last lowering's steps. A user's operation must run on the caller's.
    fn could_overlap(&self, tape: &Tape) -> bool {
        let nodes = self.batches.nodes.iter().map(|(nodes, _)| nodes.len());
        !tape.signatures.has_custom() && nodes.sum::<usize>() >= 2 * FEWEST_NODES
    }

    /// A profiler times one thing at a time.
    fn has_spare_threads(&self, device: &Device) -> bool {
        (device.kernels().threads() > 1 || device.is_gpu()) && self.probe.is_none()
    }

    /// Plans the last lowering, and may run some of its steps. The `wanted` nodes are lowered ones.
    pub(super) fn plan_forward(
        &mut self,
        device: &Device,
        tape: &mut Tape,
        wanted: &[NodeId],
        watch: &Watch,
    ) -> Result<()> {
        // A GPU gets each plan in one transfer.
        let could_overlap = self.could_overlap(tape) && !device.is_gpu();
        let overlaps = could_overlap && self.has_spare_threads(device);
        let Self { lowered, values, plan, started, memory, batches, probe, early_times, .. } = self;
        lowered.with_tables(tape, |tape| {
            let tape = &*tape;
            let mut pass =
                Planner::new(tape, values, plan, device.tuning().limits()).forward(batches, wanted);
            let mut stage = pass.advance();
            probe.iter_mut().filter(|_| could_overlap).for_each(|probe| probe.steps_could_start());
            loop {
                let (plan, ready, chunks) = pass.so_far();
                stage = match stage {
                    Stage::Done => return Ok(()),
                    Stage::Planned(_) if overlaps && ready > plan.done => {
                        started.catch_up(plan, ready);
                        let (steps, work) = ((&mut *started, &chunks.to_vec()[..]), |is_idle: &_| {
                            plan_until(&mut pass, is_idle)
                        });
                        let stage = memory.run_beside(device.processor(), steps, (tape, watch), work)?;
                        pass.so_far().0.done = started.done;
                        stage
                    }
                    Stage::Planned(_) => pass.advance(),
                    Stage::Paused(rows) if rows.width == 0 => pass.resume(Ok(Vec::new()))?,
                    Stage::Paused(rows) => {
                        let mut times = Vec::new();
                        let timed = probe.is_some().then_some(&mut times);
                        let ran = memory.run(device.processor(), plan, chunks, tape, watch, timed);
                        early_times.extend(times.windows(2).map(|pair: &[Instant]| pair[1] - pair[0]));
                        plan.done = plan.steps.len();
                        pass.resume(ran.and_then(|()| memory.read(device.processor(), rows, &tape.inputs)))?
                    }
                };
            }
        })
    }

    /// If what is `wanted` looks like a loss, plans its backward pass while other threads start on the forward one.
    pub(super) fn prepare_backward(
        &mut self,
        device: &Device,
        tape: &mut Tape,
        wanted: &[NodeId],
        watch: &Watch,
    ) -> Result<()> {
        let &[loss] = wanted else { return Ok(()) };
        // With most nodes new, wrong guesses cost no more than the forward plans do.
        let first_new = self.batches.nodes.first().map_or(NodeId::MAX, |(nodes, _)| nodes.start);
        let is_likely = tape.differentiable && tape[loss].len() == 1 && first_new <= self.lowered.len() / 2;
        if !is_likely || self.inspection.is_some() || !self.could_overlap(tape) {
            return Ok(());
        }
        self.probe.iter_mut().for_each(|probe| probe.backward_could_be_planned());
        let Some(loss) = self.lowering.place(loss).filter(|_| self.has_spare_threads(device)) else {
            return Ok(());
        };
        let Self { lowered, values, plan, memory, gradients, prepared, .. } = self;
        lowered.with_tables(tape, |tape| {
            let (tape, arena) = (&*tape, values.arena.clone());
            let mut plan_backward = || {
                check_fits(gradients.missing_slots(tape), PLANNING_BYTES)?;
                prepared.plan.clear();
                Planner::new(tape, values, &mut prepared.plan, device.tuning().limits())
                    .backward(gradients, loss, None);
                Ok(())
            };
            let outcome =
                memory.run_beside(device.processor(), (plan, arena.chunks()), (tape, watch), |_| {
                    fallibly(&mut plan_backward)
                });
            gradients.release(&mut values.arena);
            // Until the pass is asked for, nothing may show that it was planned.
            let after = std::mem::replace(&mut values.arena, arena);
            prepared.pass = outcome?.is_ok().then_some((loss, after));
            Ok(())
        })
    }
}
