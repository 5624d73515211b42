//! Pickles and copies.
//!
//! A pickle calls `Topology._restore(version, state)`. In version 1 the state is the kind and three strings of
//! little-endian 32-bit integers: each member's counts of sources, targets and edges; the sources; and the
//! targets. Ids count from 0 in each member. A `Derived` stores its topology and its two maps in the same way.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};

use super::Topology;
use super::derived::Derived;
use crate::errors::OrRaise;
use crate::resources::unlocked;
use crate::versions::{check_version, damaged, reduced};

const VERSION: u32 = 1;

#[pymethods]
impl Topology {
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let [counts, sources, targets] = unlocked(py, self.size(), || {
            let members = self.0.unbatch();
            let counts =
                members.iter().flat_map(|own| [own.source_count(), own.target_count(), own.edge_count()]);
            [
                packed(counts.map(|count| count as u32)),
                packed(members.iter().flat_map(|own| own.sources()).copied()),
                packed(members.iter().flat_map(|own| own.targets()).copied()),
            ]
        })
        .map(|bytes| PyBytes::new(py, &bytes));
        reduced::<Self>(py, VERSION, (self.kind(), counts, sources, targets))
    }

    #[staticmethod]
    fn _restore(py: Python<'_>, version: u32, state: &Bound<'_, PyAny>) -> PyResult<Self> {
        check_version("Topology", version, VERSION)?;
        let (kind, Packed(counts), Packed(sources), Packed(targets)): (String, _, _, _) = state.extract()?;
        let (counts, []) = counts.as_chunks::<3>() else { return Err(damaged("Topology")) };
        let edge_count: usize = counts.iter().map(|&[.., edges]| edges as usize).sum();
        if sources.len() != edge_count || targets.len() != edge_count {
            return Err(damaged("Topology"));
        }
        let mut end = 0;
        let member = |counts: &[u32; 3]| {
            let [source_count, target_count, edge_count] = counts.map(|count| count as usize);
            end += edge_count;
            let (sources, targets) = (&sources[end - edge_count..end], &targets[end - edge_count..end]);
            match kind.as_str() {
                "ordinary" if source_count == target_count => {
                    dyngrad::Topology::new(source_count, sources, targets).or_raise()
                }
                "block" | "bipartite" => {
                    dyngrad::Topology::bipartite(source_count, target_count, sources, targets).or_raise()
                }
                _ => Err(damaged("Topology")),
            }
        };
        let batch = Self::of_members(py, &counts.iter().map(member).collect::<PyResult<Vec<_>>>()?)?;
        if kind == "block" { batch.0.as_block().map(Self).or_raise() } else { Ok(batch) }
    }

    fn __copy__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__<'py>(this: Bound<'py, Self>, _memo: &Bound<'_, PyAny>) -> Bound<'py, Self> {
        this
    }
}

#[pymethods]
impl Derived {
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let [nodes, edges] = [self.0.parent_nodes(), self.0.parent_edges()]
            .map(|ids| PyBytes::new(py, &packed(ids.iter().copied())));
        reduced::<Self>(py, VERSION, (Topology(self.0.topology().clone()), nodes, edges))
    }

    #[staticmethod]
    fn _restore<'py>(py: Python<'py>, version: u32, state: &Bound<'_, PyAny>) -> PyResult<Bound<'py, Self>> {
        check_version("Derived", version, VERSION)?;
        let (base, Packed(nodes), Packed(edges)): (Bound<'_, Topology>, _, _) = state.extract()?;
        Self::object(
            py,
            dyngrad::internal::derived_from_parts(base.get().0.clone(), nodes, edges).or_raise()?,
        )
    }
}

fn packed(numbers: impl Iterator<Item = u32>) -> Vec<u8> {
    numbers.flat_map(u32::to_le_bytes).collect()
}

struct Packed(Vec<u32>);

impl FromPyObject<'_, '_> for Packed {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        match object.cast::<PyBytes>()?.as_bytes().as_chunks() {
            (numbers, []) => Ok(Self(numbers.iter().copied().map(u32::from_le_bytes).collect())),
            _ => Err(damaged("Topology")),
        }
    }
}
