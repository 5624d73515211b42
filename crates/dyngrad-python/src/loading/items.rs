//! What the loaders make batches of. Each makes one without the interpreter's lock, so that threads can prefetch.

use dyngrad::topology::{self, Corrupt, Items, Negatives};
use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::batching::Batching;
use super::sampler::{GivenLinks, GivenSeeds, Sampler};
use crate::counts::Count;
use crate::errors::OrRaise;
use crate::ids::id_array;
use crate::resources::{check_graph_fits, released};
use crate::topology::Topology;
use crate::typed::TypedTopology;

/// The nodes of a `NodeLoader`.
#[pyclass(frozen, module = "dyngrad._native.topology")]
pub(crate) struct NodeItems(topology::NodeItems, Py<Sampler>);

#[pymethods]
impl NodeItems {
    #[new]
    #[pyo3(signature = (sampler, seeds: "Any"))]
    fn new(sampler: Py<Sampler>, seeds: GivenSeeds) -> PyResult<Self> {
        let own = sampler.get();
        Ok(Self(topology::NodeItems::new(&own.inner, own.seeds(seeds)?).or_raise()?, sampler))
    }

    fn __len__(&self) -> usize {
        self.0.count()
    }

    /// The sample, the nodes, their positions and the total.
    fn load<'py>(&self, py: Python<'py>, batching: &Batching, step: u64) -> PyResult<Bound<'py, PyAny>> {
        let batch = batching.load(py, &self.0, step)?;
        let [nodes, positions] = [&batch.nodes, &batch.positions].map(|ids| id_array(py, ids));
        (self.1.get().object(py, batch.sample)?, nodes, positions, batch.total).into_bound_py_any(py)
    }
}

/// The links of a `LinkLoader`.
#[pyclass(frozen, module = "dyngrad._native.topology")]
pub(crate) struct LinkItems(topology::LinkItems, Py<Sampler>);

#[pymethods]
impl LinkItems {
    #[new]
    #[pyo3(signature = (sampler, links: "list[Any]", negatives, corrupt, avoided: "list[Any]"))]
    fn new(
        py: Python<'_>,
        sampler: Py<Sampler>,
        links: Vec<GivenLinks>,
        negatives: Count,
        corrupt: &str,
        avoided: Vec<GivenLinks>,
    ) -> PyResult<Self> {
        let corrupt = match corrupt {
            "target" => Corrupt::Target,
            "source" => Corrupt::Source,
            "either" => Corrupt::Either,
            _ => {
                let expected = "expected 'target', 'source' or 'either'";
                return Err(PyValueError::new_err(format!("LinkLoader: corrupt is '{corrupt}'; {expected}")));
            }
        };
        let own = sampler.get();
        let (lists, avoided) = (own.links(links)?, own.links(avoided)?);
        let edge_counts = own.inner.topology().edge_counts();
        check_graph_fits(
            0,
            lists.iter().map(|links| links.sources().len() + edge_counts[links.relation()]).sum(),
        )?;
        let negatives =
            avoided.into_iter().fold(Negatives::new(negatives.0).corrupting(corrupt), Negatives::avoiding);
        Ok(Self(released(py, || topology::LinkItems::new(&own.inner, lists, negatives)).or_raise()?, sampler))
    }

    fn __len__(&self) -> usize {
        self.0.count()
    }

    /// The sample, then for each list its pairs, labels and positions, and then the total.
    fn load<'py>(&self, py: Python<'py>, batching: &Batching, step: u64) -> PyResult<Bound<'py, PyAny>> {
        let batch = batching.load(py, &self.0, step)?;
        let lists = batch.pairs.iter().map(|own| {
            (
                Topology(own.topology.clone()),
                PyArray1::from_vec(py, own.labels()),
                id_array(py, &own.positions),
            )
        });
        (self.1.get().object(py, batch.sample)?, lists.collect::<Vec<_>>(), batch.total).into_bound_py_any(py)
    }
}

/// The graphs of a `GraphLoader`.
#[pyclass(frozen, module = "dyngrad._native.topology")]
pub(crate) struct GraphItems(Graphs);

enum Graphs {
    Plain(topology::GraphItems<dyngrad::Topology>),
    Typed(topology::GraphItems<dyngrad::TypedTopology>),
}

#[pymethods]
impl GraphItems {
    #[new]
    #[pyo3(signature = (graphs: "list[Any]"))]
    fn new(graphs: Vec<Bound<'_, PyAny>>) -> PyResult<Self> {
        Ok(Self(if graphs.first().is_some_and(|first| first.is_instance_of::<TypedTopology>()) {
            let typed = graphs.iter().map(|graph| Ok(graph.cast::<TypedTopology>()?.get().0.clone()));
            Graphs::Typed(topology::GraphItems::typed(typed.collect::<PyResult<_>>()?).or_raise()?)
        } else {
            let plain = graphs.iter().map(|graph| Ok(graph.cast::<Topology>()?.get().0.clone()));
            Graphs::Plain(topology::GraphItems::new(plain.collect::<PyResult<_>>()?))
        }))
    }

    fn __len__(&self) -> usize {
        match &self.0 {
            Graphs::Plain(items) => items.count(),
            Graphs::Typed(items) => items.count(),
        }
    }

    /// The topology, its members' positions and the total.
    fn load<'py>(&self, py: Python<'py>, batching: &Batching, step: u64) -> PyResult<Bound<'py, PyAny>> {
        match &self.0 {
            Graphs::Plain(items) => {
                let batch = batching.load(py, items, step)?;
                (Topology(batch.topology), id_array(py, &batch.positions), batch.total).into_bound_py_any(py)
            }
            Graphs::Typed(items) => {
                let batch = batching.load(py, items, step)?;
                (TypedTopology(batch.topology), id_array(py, &batch.positions), batch.total)
                    .into_bound_py_any(py)
            }
        }
    }
}
