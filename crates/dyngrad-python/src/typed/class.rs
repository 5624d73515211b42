//! `TypedTopology`, and what it says about itself.

use std::hash::{DefaultHasher, Hash, Hasher};

use dyngrad::topology::{self, TopologyError, TopologyKind};
use pyo3::exceptions::{PyKeyError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::keys::{RelationKey, by_relation, by_type, relation_tuples};
use crate::errors::OrRaise;
use crate::hints::{CountsByRelation, CountsByType, KindName, RelationList};
use crate::resources::{check_graph_fits, released_if_long};
use crate::topology::Topology;

/// A directed graph with named types of node, and named relations between those. It never changes.
///
/// `edges` maps each `(source type, name, target type)` to `(sources, targets)`, an array of `[2, edges]` or a
/// `Topology`. The nodes of each type are numbered from 0. `node_counts` names all the types, with their numbers of
/// nodes. Without it, a type has one more node than its largest id.
///
/// `graph[relation]` is that relation's `Topology`: an ordinary one within a type, and a bipartite one between two.
/// Wherever a relation is asked for, its name alone will do if no other has it.
#[pyclass(frozen, subclass, mapping, module = "dyngrad")]
pub(crate) struct TypedTopology(pub(crate) topology::TypedTopology);

#[pymethods]
impl TypedTopology {
    /// The names of the node types.
    #[getter]
    fn node_types(&self) -> Vec<String> {
        self.0.node_types().to_vec()
    }

    /// A `Relation` for each: its `source`, `name` and `target`.
    #[getter]
    fn relations<'py>(&self, py: Python<'py>) -> PyResult<RelationList<'py>> {
        relation_tuples(py, self.0.schema().relations())?.into_pyobject(py).map(Into::into)
    }

    /// The number of nodes of each type. In a block these are the sources.
    #[getter]
    fn node_counts<'py>(&self, py: Python<'py>) -> PyResult<CountsByType<'py>> {
        by_type(py, self.0.schema(), self.0.node_counts()).map(Into::into)
    }

    /// The number of nodes of each type that an edge may end at. Only in a block are these fewer than all.
    #[getter]
    fn target_counts<'py>(&self, py: Python<'py>) -> PyResult<CountsByType<'py>> {
        by_type(py, self.0.schema(), self.0.target_counts()).map(Into::into)
    }

    /// The number of edges of each relation.
    #[getter]
    fn edge_counts<'py>(&self, py: Python<'py>) -> PyResult<CountsByRelation<'py>> {
        by_relation(py, self.0.schema(), self.0.edge_counts()).map(Into::into)
    }

    /// `"block"` if the targets of each type are the first of its sources, as in a sample, and otherwise `"ordinary"`.
    #[getter]
    fn kind<'py>(&self, py: Python<'py>) -> KindName<'py> {
        PyString::new(py, if self.0.kind() == TopologyKind::Block { "block" } else { "ordinary" }).into()
    }

    /// The number of members in a batch, or 1 for any other graph.
    #[getter]
    fn graph_count(&self) -> usize {
        self.0.graph_count()
    }

    /// The nodes of one type, as a `Topology` without edges. In a batch it has their `readout` and `node_membership`.
    fn nodes(&self, node_type: &str) -> PyResult<Topology> {
        self.0.nodes(node_type).cloned().map(Topology).or_raise()
    }

    /// The `Relation` that a name or a tuple of three stands for.
    #[pyo3(signature = (key) -> "Relation")]
    fn relation<'py>(&self, py: Python<'py>, key: RelationKey) -> PyResult<Bound<'py, PyAny>> {
        let number = key.number("relation", self.0.schema())?;
        Ok(relation_tuples(py, &self.0.schema().relations()[number..=number])?.remove(0))
    }

    fn __getitem__(&self, py: Python<'_>, key: RelationKey) -> PyResult<Topology> {
        let number = key.number("TypedTopology", self.0.schema());
        let number = number.map_err(|error| PyKeyError::new_err(error.value(py).to_string()))?;
        self.0.edges(number).cloned().map(Topology).or_raise()
    }

    fn __contains__(&self, key: RelationKey) -> bool {
        match key {
            RelationKey::Name(name) => self.0.relations().any(|(relation, _)| relation.name() == name),
            names => names.number("in", self.0.schema()).is_ok(),
        }
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    fn __hash__(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.0.node_types(), self.0.node_counts()).hash(&mut hasher);
        self.0
            .relations()
            .for_each(|(relation, own)| (relation, own.sources(), own.targets()).hash(&mut hasher));
        hasher.finish()
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        let (py, own) = (this.py(), this.get());
        let mut text = format!("{}(node_counts={}", this.get_type().name()?, own.node_counts(py)?.0);
        if own.0.kind() == TopologyKind::Block {
            text += &format!(", target_counts={}", own.target_counts(py)?.0);
        }
        text += &format!(", edge_counts={}", own.edge_counts(py)?.0);
        if own.graph_count() != 1 {
            text += &format!(", graph_count={}", own.graph_count());
        }
        Ok(text + ")")
    }

    /// A picture for notebooks. Above 200 nodes or 600 edges it shows the types and relations, with their counts.
    #[pyo3(signature = () -> "str")]
    fn _repr_svg_<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("dyngrad._topology_exchange")?.call_method1("typed_to_svg", (this,))
    }

    // As for `Topology`, copies and pickles of a subclass would lose its state.
    #[classmethod]
    fn __init_subclass__(_class: &Bound<'_, pyo3::types::PyType>) -> PyResult<()> {
        Err(PyTypeError::new_err("TypedTopology cannot be subclassed; keep one in an attribute instead"))
    }
}

impl TypedTopology {
    /// The numbers of nodes and of edges, in all.
    pub(super) fn totals(topology: &topology::TypedTopology) -> [usize; 2] {
        [topology.node_counts(), topology.edge_counts()].map(|counts| counts.iter().sum())
    }

    /// Refuses a graph that is too large to index, as running out of memory there would end the process.
    pub(super) fn fitting(topology: topology::TypedTopology) -> PyResult<Self> {
        let counts = topology.relations().map(|(_, own)| (own.node_count(), own.edge_count()));
        let mut counts = counts.chain(topology.node_counts().into_iter().map(|count| (count, 0)));
        counts.try_for_each(|(nodes, edges)| check_graph_fits(nodes, edges))?;
        drop(counts);
        Ok(Self(topology))
    }

    /// Does work whose time follows the size of the graph.
    pub(super) fn ask<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&topology::TypedTopology) -> Result<T, TopologyError> + Send,
    ) -> PyResult<T> {
        let [nodes, edges] = Self::totals(&self.0);
        check_graph_fits(nodes, edges)?;
        released_if_long(py, nodes + edges, || work(&self.0)).or_raise()
    }
}
