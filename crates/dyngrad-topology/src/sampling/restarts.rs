//! Random walks that keep returning to their start.

use rustc_hash::FxHashMap;

use super::Walks;
use super::draws::{Draws, Purpose};
use super::walks::hop;
use crate::error::{Result, fail};
use crate::id::{all_checked, push_within_limit, within_limit};
use crate::{Adjacency, Frontiers, Id, Topology, TopologyKind};

const OPERATION: &str = "restarting_walks";

/// When the walks of [`Topology::restarting_walks`] end, and how many there are.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Restarts {
    chance: f64,
    step_count: usize,
    hops_per_step: usize,
    frequent_nodes: usize,
    frequent_visits: usize,
}

impl Restarts {
    /// A walk ends after each step with this `chance`, which is above 0 and at most 1. No new one begins
    /// once those from its start have taken `step_count` steps in all.
    pub fn new(chance: f64, step_count: usize) -> Self {
        Self { chance, step_count, hops_per_step: 1, frequent_nodes: 0, frequent_visits: 0 }
    }

    /// Makes each step two hops, and lists only where it ends. On a graph of users and items with edges
    /// both ways, a walk from an item then lists items.
    pub fn with_two_hops(self) -> Self {
        Self { hops_per_step: 2, ..self }
    }

    /// Also begins no new walk once steps from its start have ended `visit_count` times at each of
    /// `node_count` nodes. If either is 0, this rule is off.
    pub fn until_frequent(self, node_count: usize, visit_count: usize) -> Self {
        Self { frequent_nodes: node_count, frequent_visits: visit_count, ..self }
    }

    fn check(&self, start_count: usize) -> Result<()> {
        if !(self.chance > 0.0 && self.chance <= 1.0) {
            fail!(
                Usage,
                "{OPERATION}: the restart chance is {}; expected above 0 and at most 1",
                self.chance
            );
        }
        // Each walk lists its start too, and the last one runs to its end.
        let expected_visits = self.step_count as f64 * (1.0 + self.chance) + 1.0 / self.chance;
        within_limit(OPERATION, "visit", (start_count as f64 * expected_visits) as usize).map(drop)
    }

    /// Appends the walks from one start.
    fn walk(&self, ways: [&Adjacency; 2], start: u32, mut draws: Draws, walks: &mut Frontiers) -> Result<()> {
        let counts_visits = self.frequent_nodes > 0 && self.frequent_visits > 0;
        let (mut visits, mut frequent, mut steps) = (FxHashMap::<u32, usize>::default(), 0, 0);
        loop {
            let mut node = start;
            push_within_limit(OPERATION, "visit", &mut walks.ids, start)?;
            loop {
                // A step into a dead end counts too, or the walks might never use up their steps.
                steps += 1;
                let step = (0..self.hops_per_step).try_fold(node, |node, at| hop(ways[at], node, &mut draws));
                let Some(next) = step else { break };
                node = next;
                push_within_limit(OPERATION, "visit", &mut walks.ids, node)?;
                if counts_visits {
                    let count = visits.entry(node).or_default();
                    *count += 1;
                    frequent += usize::from(*count == self.frequent_visits);
                }
                if draws.happens(self.chance) {
                    break;
                }
            }
            push_within_limit(OPERATION, "walk", &mut walks.ends, walks.ids.len())?;
            let has_enough = steps >= self.step_count || counts_visits && frequent >= self.frequent_nodes;
            if has_enough || ways[0].row(start).is_empty() {
                return Ok(());
            }
        }
    }
}

impl Topology {
    /// Walks from each of the `starts` again and again, to find the nodes that are near it.
    ///
    /// Hops are those of [`random_walks`](Self::random_walks). Each start has at least one walk, and only
    /// a restart or a dead end ends it, so the steps may pass their count. A start that is itself a dead
    /// end has one walk, of that node alone. In a bipartite graph a step must be [two hops](Restarts::with_two_hops), so
    /// the walks list only sources.
    pub fn restarting_walks(&self, starts: &[impl Id], restarts: Restarts, seed: u64) -> Result<Walks> {
        let (starts, ways) =
            (all_checked(OPERATION, "node", starts, self.source_count())?, self.ways(OPERATION)?);
        if self.kind() == TopologyKind::Bipartite && restarts.hops_per_step != 2 {
            fail!(
                Usage,
                "{OPERATION}: the graph is bipartite, so a step must be two hops, from a source to a source"
            );
        }
        restarts.check(starts.len())?;
        let (mut nodes, mut counts) = (Frontiers::default(), Vec::with_capacity(starts.len()));
        for (position, start) in starts.into_iter().enumerate() {
            let before = nodes.ends.len();
            restarts.walk(ways, start, Draws::new(seed, Purpose::Restarts, position), &mut nodes)?;
            counts.push(nodes.ends.len() - before);
        }
        Ok(Walks { nodes, counts })
    }
}
