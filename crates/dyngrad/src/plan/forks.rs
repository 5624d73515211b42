//! Forks: runs of steps that are independent, such as the two directions of a recurrent layer. Threads may take a branch each,
//! and a GPU the steps of several in one launch.
//!
//! No branch touches memory that another writes. So what one has freed stays unused until the fork ends.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::{Plan, Planner, Step};

/// Where a batch belongs. The branches of a fork follow one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Branch {
    pub fork: u32,
    pub number: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Fork {
    /// The steps of each branch.
    pub branches: SmallVec<[Range<usize>; 2]>,
}

impl Fork {
    pub(crate) fn steps(&self) -> Range<usize> {
        self.branches[0].start..self.branches[self.branches.len() - 1].end
    }
}

/// A fork that is being planned.
pub(super) struct OpenFork {
    pub branch: Branch,
    /// Where each branch starts among the steps.
    pub starts: SmallVec<[usize; 4]>,
    /// If not, its steps run in order.
    pub is_independent: bool,
}

/// Finds out whether two branches write to one gradient.
#[derive(Default)]
pub(super) struct Sharing {
    pub branch: Option<Branch>,
    /// Counts the branches, and the stretches between forks.
    current: u32,
    /// The earlier branches of this fork.
    others: Range<u32>,
    pub has_met: bool,
}

impl Sharing {
    pub(super) fn next_branch(&mut self, branch: Option<Branch>, is_same_fork: bool) {
        (self.branch, self.current) = (branch, self.current + 1);
        match is_same_fork {
            true => self.others.end = self.current,
            false => (self.others, self.has_met) = (self.current..self.current, false),
        }
    }

    #[inline(always)]
    pub(super) fn write(&mut self, written_by: &mut u32) {
        self.has_met |= self.others.contains(written_by);
        *written_by = self.current;
    }
}

impl Planner<'_> {
    /// The branch that the last steps belong to.
    #[inline]
    pub(super) fn branch(&self) -> Option<Branch> {
        self.fork.as_ref().map(|fork| fork.branch)
    }

    /// Ends any branch, and begins the `next`. Returns whether the fork goes on.
    pub(super) fn switch_branch(&mut self, next: Option<Branch>) -> bool {
        let step = self.plan.steps.len();
        if let Some((open, next)) =
            self.fork.as_mut().zip(next).filter(|(open, next)| open.branch.fork == next.fork)
        {
            open.branch = next;
            open.starts.push(step);
            self.values.arena.set_aside_freed();
            return true;
        }
        if let Some(OpenFork { mut starts, is_independent, .. }) = self.fork.take() {
            self.values.arena.take_back();
            starts.push(step);
            starts.dedup();
            let fork = Fork { branches: starts.windows(2).map(|pair| pair[0]..pair[1]).collect() };
            if is_independent && fork.branches.len() > 1 && self.plan.has_no_common_effects(&fork) {
                self.plan.forks.push(fork);
            }
        }
        self.fork = next.map(|branch| OpenFork { branch, starts: smallvec![step], is_independent: true });
        self.values.arena.watch();
        false
    }
}

impl Plan {
    /// Whether no two branches add to one parameter's gradient, and none calls a user's code.
    fn has_no_common_effects(&self, fork: &Fork) -> bool {
        let mut parameters = Vec::new();
        for (branch, steps) in fork.branches.iter().enumerate() {
            for step in &self.steps[steps.clone()] {
                if matches!(step, Step::Custom { .. } | Step::CustomGradient { .. }) {
                    return false;
                }
                parameters.extend(self.differentiated(step).into_iter().map(|parameter| (parameter, branch)));
            }
        }
        parameters.sort_unstable();
        parameters.windows(2).all(|pair| pair[0].0 != pair[1].0 || pair[0] == pair[1])
    }

    /// The forks that start at `step` or later.
    pub(crate) fn forks_from(&self, step: usize) -> &[Fork] {
        &self.forks[self.forks.partition_point(|fork| fork.steps().start < step)..]
    }
}
