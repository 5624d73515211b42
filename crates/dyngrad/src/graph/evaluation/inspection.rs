//! The gradients at expressions. Training keeps none, and has no node for a duplicate or for what was fused. So the
//! loss is lowered again as it was recorded, and differentiated once more.

use super::{Evaluation, PLANNING_BYTES};
use crate::backend::Watch;
use crate::base::error::{Result, fail};
use crate::base::memory::check_fits;
use crate::graph::Device;
use crate::graph::profile::Direction;
use crate::plan::{Asked, Planner};
use crate::rewrite::Verbatim;
use crate::tape::{Kind, NodeId, Tape};

pub(super) struct Inspection {
    loss: NodeId,
    /// Its number among the lowerings.
    pub round: usize,
    verbatim: Verbatim,
    /// What the gradients are there for, if they are.
    asked: Option<Asked>,
}

impl Evaluation {
    pub(in crate::graph) fn has_gradient(&self, node: NodeId) -> bool {
        self.last_loss.is_some_and(|loss| node <= loss)
    }

    /// Makes the gradients at expressions those of `loss`, which has been computed, without a pass that trains.
    pub(in crate::graph) fn choose_loss(&mut self, loss: NodeId) {
        self.last_loss = Some(loss);
    }

    /// `None` if the loss does not depend on the node.
    pub(in crate::graph) fn gradient(
        &mut self,
        device: &Device,
        tape: &mut Tape,
        node: NodeId,
    ) -> Result<Option<Vec<f32>>> {
        let Some(loss) = self.last_loss else {
            fail!(Usage, "the graph has no gradients; call backward on a loss first");
        };
        if node > loss {
            fail!(Usage, "the expression was made after the loss of the last backward pass");
        }
        if self.inspection.as_ref().is_none_or(|inspection| inspection.loss != loss) {
            self.begin_inspection(device, tape, loss)?;
        }
        let Inspection { verbatim, asked, .. } = self.inspection.as_mut().expect("it has begun");
        let (record, lowered_loss) = (tape[node], verbatim.place(loss).expect("it was lowered"));
        let owner = verbatim.place(if let Kind::Part(_) = record.kind { record.view.base } else { node });
        let is_there = asked.as_ref().is_some_and(|asked| match record.kind {
            Kind::Parameter(number) => asked.parameters.get(number as usize) == Some(&true),
            _ => asked.node.is_none() || owner.is_none_or(|owner| self.gradients.is_live(owner)),
        });
        if !is_there {
            // The first pass skips the weights, whose gradients cost most and are seldom wanted. A second covers all.
            let (is_first, mut parameters) = (asked.take().is_none(), vec![false; tape.parameters.len()]);
            for other in if is_first { node..=node } else { 0..=loss } {
                if let Kind::Parameter(number) = tape[other].kind {
                    parameters[number as usize] = true;
                }
            }
            let asked = Asked { parameters, node: is_first.then_some(owner.unwrap_or(lowered_loss)) };
            check_fits(self.gradients.missing_slots(&self.lowered), PLANNING_BYTES)?;
            self.attempt(|this| {
                this.differentiate(device, tape, lowered_loss, Some(&asked));
                this.run(device, tape, Direction::Backward, loss + 1, &Watch::new(this.interrupt))
            })?;
            self.inspection.as_mut().expect("it has begun").asked = Some(asked);
        }
        let rows = self.gradients.rows_of(&record, owner);
        if let (None, Kind::Parameter(number)) = (rows, record.kind) {
            // One that has met only empty arrays is reached all the same.
            return Ok(self.gradients.parameters.contains(&number).then(|| vec![0.0; record.len() as usize]));
        }
        rows.map(|rows| self.memory.read(device.processor(), rows, &tape.inputs)).transpose()
    }

    fn begin_inspection(&mut self, device: &Device, tape: &mut Tape, loss: NodeId) -> Result<()> {
        self.end_inspection();
        check_fits(loss as usize, PLANNING_BYTES)?;
        self.attempt(|this| {
            let (round, tuning) = (this.lowering.round_count(), device.tuning());
            let verbatim = this.lowering.lower_verbatim(
                (tape, &mut this.lowered),
                loss,
                tuning.batching,
                &mut this.batches,
            );
            this.lowered.with_tables(tape, |tape| {
                // The nodes within an unrolled scan have none.
                let twin = |node| {
                    this.lowering
                        .place(tape.origin(node))
                        .filter(|_| verbatim.place(tape.origin(node)) == Some(node))
                };
                Planner::new(tape, &mut this.values, &mut this.plan, tuning.limits()).share(
                    verbatim.nodes.clone(),
                    &this.batches,
                    twin,
                );
            });
            this.inspection = Some(Inspection { loss, round, verbatim, asked: None });
            if this.plan.step_count() == 0 {
                Ok(())
            } else {
                this.run(device, tape, Direction::Forward, 0, &Watch::new(this.interrupt))
            }
        })
    }

    pub(super) fn end_inspection(&mut self) {
        let Some(Inspection { round, verbatim, .. }) = self.inspection.take() else { return };
        self.forget_gradients();
        if round + 1 == self.lowering.round_count() {
            self.keep_rounds(round);
        } else {
            self.values.discard(verbatim.nodes);
        }
    }

    pub(super) fn forget_gradients(&mut self) {
        self.gradients.release(&mut self.values.arena);
        self.inspection.iter_mut().for_each(|inspection| inspection.asked = None);
    }
}
