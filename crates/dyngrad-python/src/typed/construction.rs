//! Typed topologies from lists of ids, and to and from other forms.

use dyngrad::topology;
use pyo3::exceptions::PyValueError;
use pyo3::inspect::PyStaticExpr;
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::class::TypedTopology;
use super::derived::TypedDerived;
use super::keys::{Names, entries, relation_tuples};
use crate::counts::Count;
use crate::errors::OrRaise;
use crate::hints::hint;
use crate::ids::{Ids, id_array};
use crate::resources::{check_graph_fits, released_if_long};
use crate::topology::{Topology, tuple_class};

/// Pairs of nodes: a topology, or their sources and their targets.
pub(crate) enum Pairs {
    Lists(Ids, Ids),
    Edges(dyngrad::Topology),
}

impl FromPyObject<'_, '_> for Pairs {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Pairs");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if let Ok(topology) = object.cast::<Topology>() {
            return Ok(Self::Edges(topology.get().0.clone()));
        }
        match object.len() {
            Ok(2) => Ok(Self::Lists(object.get_item(0)?.extract()?, object.get_item(1)?.extract()?)),
            len => Err(PyValueError::new_err(format!(
                "expected (sources, targets), an array of [2, edges] or a Topology, but found {}{}",
                object.get_type().name()?,
                len.map_or(String::new(), |len| format!(" of length {len}")),
            ))),
        }
    }
}

impl Pairs {
    pub(crate) fn ends(&self) -> [&[u32]; 2] {
        match self {
            Self::Lists(sources, targets) => [sources, targets],
            Self::Edges(edges) => [edges.sources(), edges.targets()],
        }
    }

    fn needed_counts(&self) -> [usize; 2] {
        match self {
            Self::Lists(sources, targets) => [sources.needed_count(), targets.needed_count()],
            Self::Edges(edges) => [edges.source_count(), edges.target_count()],
        }
    }
}

#[pymethods]
impl TypedTopology {
    #[new]
    #[pyo3(signature = (edges: "Mapping[Any, Pairs]", node_counts: "Mapping[str, SupportsIndex] | None" = None))]
    fn new(edges: &Bound<'_, PyAny>, node_counts: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let (py, edges) = (edges.py(), entries::<Names, Pairs>(edges)?);
        let node_counts = match node_counts {
            Some(given) => entries(given)?.into_iter().map(|(name, Count(count))| (name, count)).collect(),
            None => needed_counts(&edges),
        };
        let edge_count = edges.iter().map(|(_, pairs)| pairs.ends()[0].len()).sum();
        check_graph_fits(0, edge_count)?;
        let built = released_if_long(py, edge_count, || {
            edges.into_iter().try_fold(
                topology::TypedTopology::new(node_counts)?,
                |so_far, (names, pairs)| {
                    so_far.with_relation(names.borrowed(), pairs.ends()[0], pairs.ends()[1])
                },
            )
        });
        Self::fitting(built.or_raise()?)
    }

    /// A plain graph as a typed one. Nothing is copied.
    ///
    /// An ordinary graph or a block has the type `"node"` and the relation `"edge"`. A bipartite graph has the types
    /// `"source"` and `"target"`, with `"edge"` between them.
    #[staticmethod]
    fn from_plain(topology: &Topology) -> Self {
        Self(topology::TypedTopology::from_plain(&topology.0))
    }

    /// The graphs side by side. Within each type and relation, the ids of a member follow those of the one before.
    ///
    /// All must have the same types and relations, though some may be empty.
    #[staticmethod]
    #[pyo3(signature = (members: "Iterable[TypedTopology]"))]
    fn batch(members: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (py, inner) =
            (members.py(), |member: Bound<'_, PyAny>| Ok(member.cast::<Self>()?.get().0.clone()));
        let members = py.get_type::<PyList>().call1((members,))?.cast_into::<PyList>()?;
        let members: Vec<_> = members.iter().map(inner).collect::<PyResult<_>>()?;
        let [nodes, edges] = members.iter().map(Self::totals).fold([0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
        check_graph_fits(nodes, edges)?;
        released_if_long(py, edges, || topology::TypedTopology::batch(&members)).map(Self).or_raise()
    }

    /// The members of a batch, each with its ids from 0 again. Any other graph is its own only member.
    fn unbatch(&self, py: Python<'_>) -> PyResult<Vec<Self>> {
        self.ask(py, |own| Ok(own.unbatch().into_iter().map(Self).collect()))
    }

    /// The same graph with all its nodes in one space of ids, as a `Flat`. A batch stays a batch.
    ///
    /// The nodes go type by type, and the edges relation by relation. So concatenate features in that order.
    #[pyo3(signature = () -> "Flat")]
    fn to_flat<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let flat = self.ask(py, |own| own.to_flat())?;
        let [nodes, edges] = [&flat.node_types, &flat.edge_types].map(|types| id_array(py, types));
        let relations = relation_tuples(py, self.0.schema().relations())?;
        tuple_class(py, "Flat")?.call1((
            Topology(flat.topology),
            nodes,
            edges,
            self.0.node_types(),
            relations,
        ))
    }

    /// Sorts a plain graph's nodes and edges by type. It takes the fields of a `Flat`.
    ///
    /// Node `i` has the type `type_names[node_types[i]]`, and edge `i` is of `relations[edge_types[i]]`. Both keep their
    /// order, and the result knows their ids in `topology`.
    #[staticmethod]
    fn from_flat<'py>(
        py: Python<'py>,
        topology: &Topology,
        node_types: Ids,
        edge_types: Ids,
        type_names: Vec<String>,
        relations: Vec<Names>,
    ) -> PyResult<Bound<'py, TypedDerived>> {
        let relations: Vec<_> = relations.iter().map(Names::borrowed).collect();
        let typed = topology.ask(py, |own| {
            topology::TypedTopology::from_flat(own, &node_types, &edge_types, &type_names, &relations)
        });
        TypedDerived::object(py, typed?)
    }
}

/// The types in the order that the relations name them, each with as many nodes as its ids need.
fn needed_counts(edges: &[(Names, Pairs)]) -> Vec<(String, usize)> {
    let (mut counts, mut places) = (Vec::new(), std::collections::HashMap::new());
    for (names, pairs) in edges {
        let (source, _, target) = names.borrowed();
        for (name, needed) in [source, target].into_iter().zip(pairs.needed_counts()) {
            let place = *places.entry(name).or_insert_with(|| {
                counts.push((name.to_owned(), 0));
                counts.len() - 1
            });
            counts[place].1 = needed.max(counts[place].1);
        }
    }
    counts
}
