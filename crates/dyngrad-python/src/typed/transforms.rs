//! Typed graphs made from other typed graphs.

use pyo3::prelude::*;

use super::class::TypedTopology;
use super::construction::Pairs;
use super::derived::TypedDerived;
use super::keys::{RelationKey, entries, relation_entries};
use crate::errors::OrRaise;
use crate::ids::Ids;

type DerivedResult<'py> = PyResult<Bound<'py, TypedDerived>>;

#[pymethods]
impl TypedTopology {
    /// Adds the reverse of each relation as `rev_` and its name, so that messages pass both ways. Nothing is copied.
    ///
    /// With `names`, such as `{"rates": "rated_by"}`, only those relations get a reverse. Edge `i` of a reverse is edge
    /// `i` turned round, so the two share features.
    #[pyo3(signature = (names: "Mapping[Any, str] | None" = None))]
    fn with_reverses(&self, names: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let Some(names) = names else { return self.0.clone().with_reverses().map(Self).or_raise() };
        let mut names = relation_entries::<String>("with_reverses", self.0.schema(), names)?.into_iter();
        let added =
            names.try_fold(self.0.clone(), |so_far, (relation, name)| so_far.with_reverse(relation, &name));
        added.map(Self).or_raise()
    }

    /// The graph of the `nodes` that are listed for each type, and all edges among them.
    ///
    /// A type that is not named keeps all its nodes. Like any subgraph of a batch, it is a batch of as many graphs.
    #[pyo3(signature = (nodes: "Mapping[str, Ids]"))]
    fn node_subgraph<'py>(&self, nodes: &Bound<'py, PyAny>) -> DerivedResult<'py> {
        let (py, nodes) = (nodes.py(), entries::<String, Ids>(nodes)?);
        let nodes = nodes.iter().map(|(name, ids)| (name.as_str(), ids));
        TypedDerived::object(py, self.ask(py, |own| own.node_subgraph(nodes))?)
    }

    /// The graph of all nodes, and the `edges` that are listed for each relation.
    ///
    /// A relation that is not named keeps all its edges, unless it is the reverse of a named one, in any order. Then
    /// it keeps the same ones.
    #[pyo3(signature = (edges: "Mapping[Any, Ids]"))]
    fn spanning_subgraph<'py>(&self, edges: &Bound<'py, PyAny>) -> DerivedResult<'py> {
        let (py, edges) = (edges.py(), relation_entries::<Ids>("spanning_subgraph", self.0.schema(), edges)?);
        TypedDerived::object(py, self.ask(py, |own| own.spanning_subgraph(edges))?)
    }

    /// As `spanning_subgraph`, with only the nodes at the ends of those edges.
    #[pyo3(signature = (edges: "Mapping[Any, Ids]"))]
    fn edge_subgraph<'py>(&self, edges: &Bound<'py, PyAny>) -> DerivedResult<'py> {
        let (py, edges) = (edges.py(), relation_entries::<Ids>("edge_subgraph", self.0.schema(), edges)?);
        TypedDerived::object(py, self.ask(py, |own| own.edge_subgraph(edges))?)
    }

    /// Removes the `edges` that are listed for each relation, and the same ones from its reverse unless that is named.
    #[pyo3(signature = (edges: "Mapping[Any, Ids]"))]
    fn without_edges<'py>(&self, edges: &Bound<'py, PyAny>) -> DerivedResult<'py> {
        let (py, edges) = (edges.py(), relation_entries::<Ids>("without_edges", self.0.schema(), edges)?);
        TypedDerived::object(py, self.ask(py, |own| own.without_edges(edges))?)
    }

    /// Holds out `links`, given as `(sources, targets)`: removes every edge between the two nodes of a link, in either
    /// direction and in any relation. `relation` says which types those nodes have.
    fn without_links<'py>(&self, py: Python<'py>, relation: RelationKey, links: Pairs) -> DerivedResult<'py> {
        let (relation, [sources, targets]) =
            (relation.number("without_links", self.0.schema())?, links.ends());
        TypedDerived::object(py, self.ask(py, |own| own.without_links(relation, sources, targets))?)
    }

    /// The graph of all nodes and only these `relations`. Ids stay as they are, and nothing is copied.
    fn relation_subgraph(&self, relations: Vec<RelationKey>) -> PyResult<Self> {
        let numbers = relations.iter().map(|key| key.number("relation_subgraph", self.0.schema()));
        self.0.relation_subgraph(numbers.collect::<PyResult<Vec<_>>>()?).map(Self).or_raise()
    }
}
