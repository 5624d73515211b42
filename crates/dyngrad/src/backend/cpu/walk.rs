//! Goes through a plan's steps: in order, but for the branches of a fork, which threads take side by side.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use dyngrad_kernels::Cpu;

use super::Borrowed;
use super::run::Runner;
use crate::backend::Watch;
use crate::backend::bindings::Binding;
use crate::base::error::Result;
use crate::base::memory::fallibly;
use crate::plan::{Fork, Plan, Weights};
use crate::store::{Packs, Parameter, Snapshot};

/// A fork with fewer steps takes less time than handing a branch to another thread.
const FEWEST_STEPS: usize = 16;

/// A plan, and all that its steps work on.
pub(in crate::backend) struct Walk<'a> {
    pub plan: &'a Plan,
    pub buffers: Borrowed<'a>,
    pub bindings: &'a [Binding],
    pub parameters: &'a [Parameter],
    pub snapshots: &'a [Snapshot],
    pub computed_weights: &'a Packs<Weights>,
    pub watch: &'a Watch,
}

impl Walk<'_> {
    /// Runs the pending steps, unless it must `stop` earlier. Gives the number of the first that has not run.
    pub(in crate::backend) fn run(&self, cpu: &Cpu, stop: &AtomicBool) -> Result<usize> {
        let (plan, mut runner, check) = (self.plan, self.runner(cpu), self.watch.checks());
        let forks = plan.forks_from(plan.done).iter();
        let mut forks =
            forks.filter(|fork| cpu.threads() > 1 && fork.steps().len() >= FEWEST_STEPS).peekable();
        let mut next = plan.done;
        while let Some(step) = plan.steps.get(next).filter(|_| !stop.load(Relaxed)) {
            check(step)?;
            next = match forks.next_if(|fork| fork.steps().start == next) {
                Some(fork) => self.fork(cpu, fork).map(|()| fork.steps().end)?,
                None => runner.run(next).map(|()| next + 1)?,
            };
        }
        Ok(next)
    }

    /// Runs the pending steps one at a time. Sets the `times` to when it started, and when each step ended.
    pub(in crate::backend) fn run_timed(&self, cpu: &Cpu, times: &mut Vec<Instant>) -> Result<()> {
        let (mut runner, check) = (self.runner(cpu), self.watch.checks());
        *times = vec![Instant::now()];
        (self.plan.done..self.plan.steps.len()).try_for_each(|at| {
            check(&self.plan.steps[at]).and_then(|()| runner.run(at)).map(|()| times.push(Instant::now()))
        })
    }

    fn fork(&self, cpu: &Cpu, fork: &Fork) -> Result<()> {
        let failure = OnceLock::new();
        cpu.side_by_side(fork.branches.len(), |branch, cpu| {
            let (mut runner, check) = (self.runner(cpu), self.watch.checks());
            let mut steps = fork.branches[branch].clone().take_while(|_| failure.get().is_none());
            let run = |at: usize| check(&self.plan.steps[at]).and_then(|()| runner.run(at));
            if let Err(error) = fallibly(|| steps.try_for_each(run)) {
                _ = failure.set(error);
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }

    #[inline]
    fn runner<'a>(&'a self, cpu: &'a Cpu) -> Runner<'a> {
        let Self { plan, bindings, parameters, snapshots, computed_weights, .. } = *self;
        Runner {
            cpu,
            plan,
            buffers: self.buffers.buffers(),
            bindings,
            parameters,
            snapshots,
            computed_weights,
        }
    }
}
