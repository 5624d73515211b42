//! Puts several steps in one launch, which costs more than most small steps do: neighbouring copies, products and the
//! formula after them, and the like steps of a fork's branches.

use dyngrad_gpu::Fused;
use dyngrad_kernels::Write;

use super::run::Steps;
use crate::base::error::{Error, Result};
use crate::plan::{Fork, Step};

/// Copies of at most this many rows are cheaper to list than to launch.
const SHORT_COPY: u32 = 512;
const COPIES_AT_ONCE: usize = 4096;
const BRANCHES_AT_ONCE: usize = 64;

/// The width and the write of a copy that may join its neighbours, as those of a concatenation's parts do.
fn short_copy(step: &Step) -> Option<(u32, Write)> {
    match *step {
        Step::Copy { from, to, write, .. } if from.width == to.width && to.count <= SHORT_COPY => {
            Some((to.width, write))
        }
        _ => None,
    }
}

impl Steps<'_> {
    /// Queues the first of the `steps` and any that can join it, and says how many those are.
    pub(super) fn launch(&self, steps: &[Step], fuses: bool) -> Result<usize> {
        if let Some(pair) = fuses.then(|| self.fused(steps)).flatten() {
            self.runner.gpu.run_fused(&[pair]);
            return Ok(2);
        }
        let is_like = |step: &&Step| short_copy(step).is_some_and(|kind| short_copy(&steps[0]) == Some(kind));
        let run = &steps[..steps.iter().take(COPIES_AT_ONCE).take_while(is_like).count().max(1)];
        if run.len() == 1 || !self.copy_together(run)? {
            run.iter().try_for_each(|step| self.queue(step))?;
        }
        Ok(run.len())
    }

    /// Takes the branches in turn, each as far as its next product or formula, and then launches those together.
    pub(super) fn fork(&self, fork: &Fork, check: &impl Fn(&Step) -> Result<()>) -> Result<()> {
        let (gpu, plan) = (self.runner.gpu, self.runner.plan);
        for branches in fork.branches.chunks(BRANCHES_AT_ONCE) {
            let mut branches = Vec::from_iter(branches.iter().map(|steps| &plan.steps[steps.clone()]));
            while let Some(first) = branches.first() {
                check(&first[0])?;
                let (mut products, mut pairs) = (Vec::new(), Vec::<Vec<Fused<'_>>>::new());
                for steps in &mut branches {
                    while steps
                        .first()
                        .is_some_and(|step| !matches!(step, Step::Products { .. } | Step::Map { .. }))
                    {
                        *steps = &steps[self.launch(steps, false)?..];
                    }
                    let (pair, count) = match (self.fused(steps), steps.first()) {
                        (_, None) => continue,
                        (Some(pair), _) => (Some(pair), 2),
                        (None, Some(&Step::Products { blocks })) => {
                            products
                                .extend(plan.blocks[blocks.range()].iter().map(|block| self.block(block)));
                            (None, 1)
                        }
                        (None, Some(step)) => (self.map(step).map(Fused::alone), 1),
                    };
                    *steps = &steps[count..];
                    let Some(pair) = pair else { continue };
                    match pairs.iter_mut().find(|alike| alike[0].is_like(&pair)) {
                        Some(alike) => alike.push(pair),
                        None => pairs.push(vec![pair]),
                    }
                }
                gpu.products(&products).map_err(Error::of_gpu)?;
                pairs.iter().for_each(|alike| gpu.run_fused(alike));
                branches.retain(|steps| !steps.is_empty());
            }
        }
        Ok(())
    }

    fn fused(&self, steps: &[Step]) -> Option<Fused<'_>> {
        let [Step::Products { blocks }, map @ Step::Map { .. }, ..] = steps else { return None };
        let products = self.runner.plan.blocks[blocks.range()].iter().map(|block| self.block(block));
        self.runner.gpu.fuse(products.collect(), self.map(map)?)
    }

    fn copy_together(&self, copies: &[Step]) -> Result<bool> {
        let pairs = copies.iter().filter_map(|step| match *step {
            Step::Copy { from, to, write, .. } => Some([self.rows(from), self.rows(to).writing(write)]),
            _ => None,
        });
        self.runner.gpu.transfer_together(&pairs.collect::<Vec<_>>()).map_err(Error::of_gpu)
    }
}
