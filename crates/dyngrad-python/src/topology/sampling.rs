//! Random parts of a graph.

use std::iter::repeat;

use dyngrad::topology::{Restarts, Sample};
use numpy::PyArray1;
use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::inspect::PyStaticExpr;
use pyo3::prelude::*;

use super::class::{Topology, tuple_class};
use super::derived::Derived;
use crate::counts::{Count, integer};
use crate::errors::OrRaise;
use crate::hints::{IdArray, hint};
use crate::ids::{Ids, NO_ID, id_array};
use crate::process::Seed;
use crate::resources::{check_arrays_fit, check_graph_fits};

/// Each hop makes a block, so an endless list of them would take all memory.
const MOST_HOPS: usize = 1000;

#[pymethods]
impl Topology {
    /// Samples the edges that lead to `targets`, with one hop for each of the `fanouts`, as in GraphSAGE.
    ///
    /// In hop `i`, each node reached so far keeps `fanouts[i]` of its incoming edges, chosen uniformly without
    /// replacement. So `fanouts[0]` is for `targets` themselves, and `None` keeps every edge. A `NeighborSampler`
    /// also takes weights, times and links.
    ///
    /// In a bipartite graph the hops go back and forth, starting from its targets. Each block is then bipartite too, and
    /// its `parent_nodes` are its sources.
    ///
    /// Like every sampler, it depends only on its input and `seed`, which by default follows `dyngrad.seed`.
    #[pyo3(signature = (targets, fanouts, *, seed=None) -> "Sample")]
    fn sample_neighbors<'py>(
        &self,
        py: Python<'py>,
        targets: Ids,
        fanouts: Fanouts,
        seed: Option<Seed>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (fanouts, seed) = (fanouts.0, Seed::or_next(seed));
        sample_tuple(
            py,
            self.ask_for_each(py, targets.len(), |own| own.sample_neighbors(&targets, &fanouts, seed))?,
        )
    }

    /// Samples the nodes that lead to `targets`, with one hop for each of the `sizes`.
    ///
    /// Hop `i` chooses `sizes[i]` of the predecessors of all nodes reached so far, or all of them for `None`.
    /// Its block has every edge from a chosen node to a reached one.
    #[pyo3(signature = (targets, sizes, *, seed=None) -> "Sample")]
    fn sample_layers<'py>(
        &self,
        py: Python<'py>,
        targets: Ids,
        sizes: Fanouts,
        seed: Option<Seed>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (sizes, seed) = (sizes.0, Seed::or_next(seed));
        sample_tuple(
            py,
            self.ask_for_each(py, targets.len(), |own| own.sample_layers(&targets, &sizes, seed))?,
        )
    }

    /// A graph on the same nodes with `count` edges that this one lacks, or all of those if there are fewer.
    ///
    /// They are chosen uniformly without replacement. In an ordinary graph none is a self-loop, and in a batch
    /// each stays within a member. Sample from `bidirected()` to avoid the reverses of edges too.
    #[pyo3(signature = (count, *, seed=None))]
    fn sample_negative_edges(&self, py: Python<'_>, count: Count, seed: Option<Seed>) -> PyResult<Self> {
        let seed = Seed::or_next(seed);
        check_graph_fits(0, count.0.min(self.0.source_count().saturating_mul(self.0.target_count())))?;
        self.ask_for_each(py, count.0, |own| own.sample_negative_edges(count.0, seed)).map(Self)
    }

    /// Makes `walk_count` walks of `hop_count` hops from each of the `starts`, along edges chosen uniformly.
    ///
    /// Each walk is a row of `hop_count + 1` nodes that begins with its start, and the rows go start by start.
    /// After a dead end, the rest of the row is -1. In a bipartite graph a walk starts at a source, and every other hop
    /// goes against an edge.
    #[pyo3(
        signature = (starts, hop_count, *, walk_count=Count(1), seed=None),
        text_signature = "($self, starts, hop_count, *, walk_count=1, seed=None)"
    )]
    fn random_walks<'py>(
        &self,
        py: Python<'py>,
        starts: Ids,
        hop_count: Count,
        walk_count: Count,
        seed: Option<Seed>,
    ) -> PyResult<IdArray<'py>> {
        let seed = Seed::or_next(seed);
        let (rows, width) = (starts.len().saturating_mul(walk_count.0), hop_count.0.saturating_add(1));
        let size = rows.max(1).saturating_mul(width);
        check_arrays_fit(1, size)?;
        let padded = self.ask_for_each(py, size, |own| {
            let walks = own.random_walks(&starts, hop_count.0, walk_count.0, seed)?;
            let mut padded = Vec::with_capacity(rows * width);
            for walk in walks.iter() {
                padded.extend(walk.iter().map(|&node| i64::from(node)).chain(repeat(NO_ID)).take(width));
            }
            Ok(padded)
        })?;
        PyArray1::from_vec(py, padded).reshape([rows, width]).map(Into::into)
    }

    /// For each of the `starts`, a list of walks that begin there, to find the nodes that are near it.
    ///
    /// A walk ends after each step with `restart_chance`. No new one begins once those from its start have taken
    /// `step_count` steps or, with `until_frequent=(node_count, visit_count)`, once they have visited so many
    /// nodes so often. With `two_hops` a step is two hops, so that on a graph of users and items, a walk from an
    /// item lists only items. A bipartite graph needs that, and its walks list sources.
    #[pyo3(signature = (starts, step_count, *, restart_chance, two_hops=false, until_frequent=None, seed=None))]
    #[expect(clippy::too_many_arguments, reason = "most are Python's keywords")]
    fn restarting_walks<'py>(
        &self,
        py: Python<'py>,
        starts: Ids,
        step_count: Count,
        restart_chance: f64,
        two_hops: bool,
        until_frequent: Option<[Count; 2]>,
        seed: Option<Seed>,
    ) -> PyResult<Vec<Vec<IdArray<'py>>>> {
        let seed = Seed::or_next(seed);
        let [node_count, visit_count] = until_frequent.map_or([0; 2], |counts| counts.map(|count| count.0));
        let restarts = Restarts::new(restart_chance, step_count.0).until_frequent(node_count, visit_count);
        let restarts = if two_hops { restarts.with_two_hops() } else { restarts };
        // A small chance makes even one walk long.
        let walks = py.detach(|| self.0.restarting_walks(&starts, restarts, seed)).or_raise()?;
        check_arrays_fit(walks.iter().len(), walks.nodes().len())?;
        let mut arrays = walks.iter().map(|walk| id_array(py, walk));
        Ok(walks.counts().iter().map(|&count| arrays.by_ref().take(count).collect()).collect())
    }
}

/// A count for each hop, where `None` is no limit.
pub(crate) struct Fanouts(pub(crate) Vec<usize>);

impl FromPyObject<'_, '_> for Fanouts {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Iterable[SupportsIndex | None]");

    fn extract(counts: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let budget = |count: Bound<'_, PyAny>| match count.is_none() {
            true => Ok(usize::MAX),
            false => integer(&count)?.ok_or_else(|| {
                PyValueError::new_err(format!("a hop cannot keep {count}; expected a count, or None for all"))
            }),
        };
        let budgets: Vec<_> =
            counts.try_iter()?.take(MOST_HOPS + 1).map(|count| budget(count?)).collect::<PyResult<_>>()?;
        if budgets.len() > MOST_HOPS {
            return Err(PyValueError::new_err(format!("there are more hops than the limit of {MOST_HOPS}")));
        }
        Ok(Self(budgets))
    }
}

fn sample_tuple(py: Python<'_>, sample: Sample) -> PyResult<Bound<'_, PyAny>> {
    let blocks = sample.blocks().iter().map(|block| Derived::object(py, block.clone()));
    let blocks = blocks.collect::<PyResult<Vec<_>>>()?;
    tuple_class(py, "Sample")?.call1((id_array(py, sample.input_nodes()), blocks))
}
