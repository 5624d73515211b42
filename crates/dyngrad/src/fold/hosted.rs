//! A fold for a front end that keeps handles, and learns the number of parts in a state as it runs.

use dyngrad_kernels::Domain;
use smallvec::SmallVec;

use super::{Fold, Level, States};
use crate::base::error::{Result, fail};
use crate::graph::{Expr, Exprs, Graph};
use crate::primitives::messages::check_rows;
use crate::tape::Handle;

/// One run of a fold. Every call takes the same graph, and a level's number.
pub struct HostedFold {
    fold: Fold,
    /// If they were not given, the first level's.
    widths: Option<Vec<usize>>,
    by_level: Vec<SmallVec<[Handle; 2]>>,
}

impl HostedFold {
    /// A run in which no level has a state yet.
    pub fn new(fold: Fold, widths: Option<Vec<usize>>) -> Self {
        Self { fold, widths, by_level: Vec::new() }
    }

    /// The number of levels.
    pub fn level_count(&self) -> usize {
        self.fold.groups.len()
    }

    /// Gives the next level its states.
    pub fn push(&mut self, graph: &Graph, parts: &[Expr<'_>]) -> Result<()> {
        let group = &self.fold.groups[self.by_level.len()];
        let widths =
            self.widths.get_or_insert_with(|| parts.iter().map(|part| part.width().unwrap_or(1)).collect());
        if parts.len() != widths.len() {
            fail!(Shape, "a level's state has {} parts; expected {}", parts.len(), widths.len());
        }
        let checked = |part: usize| Handle::of(group.checked(graph, parts[part], part, widths[part]));
        self.by_level.push((0..parts.len()).map(checked).collect::<Result<_>>()?);
        Ok(())
    }

    /// A level, for anything but its children's states.
    pub fn with_level<'g, T>(
        &self,
        graph: &'g Graph,
        level: usize,
        work: impl FnOnce(&Level<'_, 'g, 0>) -> T,
    ) -> T {
        let states = States { graph, widths: [], of_group: &|_, _| graph.scalar(0.0) };
        work(&Level { fold: &self.fold, group: &self.fold.groups[level], states })
    }

    /// The rows that [`Level::node_rows`] or [`Level::edge_rows`] takes from features of this shape.
    pub fn row_ids(&self, graph: &Graph, level: usize, shape: &[usize], of_edges: bool) -> Result<Vec<u32>> {
        check_rows(shape, &self.fold.topology, if of_edges { Domain::Edge } else { Domain::Target })?;
        Ok(self.with_level(
            graph,
            level,
            |level| if of_edges { level.edges() } else { level.nodes().to_vec() },
        ))
    }

    /// One of [`Level::children`].
    pub fn child<'g>(&self, graph: &'g Graph, level: usize, child: usize, count: usize) -> Result<Exprs<'g>> {
        self.each_part(graph, |states| {
            let level = Level { fold: &self.fold, group: &self.fold.groups[level], states };
            level.same_for_each_child(count).unwrap_or_else(|| level.child(child))
        })
    }

    /// [`Level::child_states`]
    pub fn child_states<'g>(&self, graph: &'g Graph, level: usize) -> Result<Exprs<'g>> {
        self.each_part(graph, |states| {
            Level { fold: &self.fold, group: &self.fold.groups[level], states }.child_states()
        })
    }

    /// The states of all nodes, once every level has been pushed.
    pub fn states<'g>(&self, graph: &'g Graph) -> Result<Exprs<'g>> {
        self.each_part(graph, |states| states.of_all_nodes(&self.fold))
    }

    fn each_part<'g>(
        &self,
        graph: &'g Graph,
        work: impl Fn(States<'_, 'g, 1>) -> [Expr<'g>; 1],
    ) -> Result<Exprs<'g>> {
        let Some(widths) = &self.widths else {
            fail!(Usage, "no node has a state yet, so the states' widths must be given");
        };
        let one = |(part, &width): (usize, _)| {
            let of_group = &|level: usize, _| self.by_level[level][part].within(graph);
            graph.check(work(States { graph, widths: [width], of_group })[0])
        };
        widths.iter().enumerate().map(one).collect()
    }
}
