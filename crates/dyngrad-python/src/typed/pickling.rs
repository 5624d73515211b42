//! Pickles and copies.
//!
//! A pickle calls `TypedTopology._restore(version, state)`. In version 1 the state is two lists. The first has each
//! type's name, and its nodes as a `Topology`. The second has each relation's three names, and then either its sources
//! and targets as strings of little-endian 32-bit integers, or the number of an earlier relation that it reverses.
//! A `TypedDerived` stores its topology, and two lists of such strings.

use dyngrad::host::topologies::{reversed_relation, typed_derived_from_parts, typed_from_nodes};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};

use super::class::TypedTopology;
use super::derived::TypedDerived;
use super::keys::Names;
use crate::errors::OrRaise;
use crate::topology::{Decoded, Topology, encoded};
use crate::versions::{check_version, damaged, reduced};

const VERSION: u32 = 1;

#[derive(FromPyObject)]
enum StoredEdges {
    Reverse(usize),
    Ends(Decoded, Decoded),
}

fn string<'py>(py: Python<'py>, ids: &[u32]) -> Bound<'py, PyBytes> {
    PyBytes::new(py, &encoded(ids.iter().copied()))
}

#[pymethods]
impl TypedTopology {
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let nodes = self
            .0
            .node_types()
            .iter()
            .map(|name| Ok((name, Topology(self.0.nodes(name.as_str()).or_raise()?.clone()))));
        let relations = self.0.relations().enumerate().map(|(number, (relation, own))| {
            let edges = match reversed_relation(&self.0, number) {
                Some(earlier) => earlier.into_bound_py_any(py),
                None => (string(py, own.sources()), string(py, own.targets())).into_bound_py_any(py),
            };
            Ok((relation.names(), edges?))
        });
        let state = (nodes.collect::<PyResult<Vec<_>>>()?, relations.collect::<PyResult<Vec<_>>>()?);
        reduced::<Self>(py, VERSION, state)
    }

    #[staticmethod]
    fn _restore(version: u32, state: &Bound<'_, PyAny>) -> PyResult<Self> {
        check_version("TypedTopology", version, VERSION)?;
        restored(state).map_or_else(|| Err(damaged("TypedTopology")), Self::fitting)
    }

    fn __copy__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__<'py>(this: Bound<'py, Self>, _memo: &Bound<'_, PyAny>) -> Bound<'py, Self> {
        this
    }
}

fn restored(state: &Bound<'_, PyAny>) -> Option<dyngrad::TypedTopology> {
    let nodes: Vec<(String, Bound<'_, Topology>)> = state.get_item(0).ok()?.extract().ok()?;
    let relations: Vec<(Names, StoredEdges)> = state.get_item(1).ok()?.extract().ok()?;
    let nodes = nodes.into_iter().map(|(name, nodes)| (name, nodes.get().0.clone())).collect();
    relations.into_iter().try_fold(typed_from_nodes(nodes).ok()?, |so_far, (names, edges)| {
        let names = names.borrowed();
        let added = match edges {
            StoredEdges::Reverse(earlier) => so_far.with_reverse(earlier, names.1),
            StoredEdges::Ends(Decoded(sources), Decoded(targets)) => {
                so_far.with_relation(names, &sources, &targets)
            }
        };
        added.ok().filter(|typed| typed.relations().last().is_some_and(|(last, _)| last.names() == names))
    })
}

#[pymethods]
impl TypedDerived {
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let [nodes, edges] = [self.0.all_parent_nodes(), self.0.all_parent_edges()]
            .map(|lists| lists.iter().map(|ids| string(py, ids)).collect::<Vec<_>>());
        reduced::<Self>(py, VERSION, (TypedTopology(self.0.topology().clone()), nodes, edges))
    }

    #[staticmethod]
    fn _restore<'py>(py: Python<'py>, version: u32, state: &Bound<'_, PyAny>) -> PyResult<Bound<'py, Self>> {
        check_version("TypedDerived", version, VERSION)?;
        let (base, nodes, edges): (Bound<'_, TypedTopology>, Vec<Decoded>, Vec<Decoded>) = state.extract()?;
        let [nodes, edges] = [nodes, edges].map(|lists| lists.into_iter().map(|Decoded(ids)| ids).collect());
        Self::object(py, typed_derived_from_parts(base.get().0.clone(), nodes, edges).or_raise()?)
    }
}
