//! Pickles and copies.
//!
//! A pickle calls `Topology._restore(version, state)`. In version 1 the state is the kind and three strings of
//! little-endian 32-bit integers: each member's counts of sources, targets and edges; the sources; and the
//! targets. Ids count from 0 in each member. A `Derived` stores its topology and its two maps in the same way,
//! and `Neighbors` its topology, its number of dimensions, and its shifts or `None`.
//!
//! Version 2 is for a batch whose ids do not go member by member. Its state is the kind, the number of members,
//! and four such strings: the member of each source and of each target; the sources; and the targets.

use dyngrad::host::topologies::{mixed_members, neighbors_from_parts, with_members};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};

use super::class::Topology;
use super::derived::Derived;
use super::neighbors::Neighbors;
use crate::errors::OrRaise;
use crate::resources::{check_graph_fits, released_if_long};
use crate::versions::{check_version, damaged, reduced};

const VERSION: u32 = 1;
const MIXED_VERSION: u32 = 2;

#[pymethods]
impl Topology {
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        if let Some(owners) = released_if_long(py, self.size(), || mixed_members(&self.0)) {
            let strings = [&owners[0], &owners[1], self.0.sources(), self.0.targets()]
                .map(|numbers| PyBytes::new(py, &encoded(numbers.iter().copied())));
            let [of_sources, of_targets, sources, targets] = strings;
            let state = (self.kind(), self.0.graph_count(), of_sources, of_targets, sources, targets);
            return reduced::<Self>(py, MIXED_VERSION, state);
        }
        let [counts, sources, targets] = released_if_long(py, self.size(), || {
            let members = self.0.unbatch();
            let counts =
                members.iter().flat_map(|own| [own.source_count(), own.target_count(), own.edge_count()]);
            [
                encoded(counts.map(|count| count as u32)),
                encoded(members.iter().flat_map(|own| own.sources()).copied()),
                encoded(members.iter().flat_map(|own| own.targets()).copied()),
            ]
        })
        .map(|bytes| PyBytes::new(py, &bytes));
        reduced::<Self>(py, VERSION, (self.kind(), counts, sources, targets))
    }

    #[staticmethod]
    fn _restore(py: Python<'_>, version: u32, state: &Bound<'_, PyAny>) -> PyResult<Self> {
        check_version("Topology", version, MIXED_VERSION)?;
        let (kind, batch) =
            if version == MIXED_VERSION { mixed_batch(state) } else { batch_in_order(py, state) }?;
        if kind == "block" { batch.as_block().map(Self).or_raise() } else { Ok(Self(batch)) }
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
            .map(|ids| PyBytes::new(py, &encoded(ids.iter().copied())));
        reduced::<Self>(py, VERSION, (Topology(self.0.topology().clone()), nodes, edges))
    }

    #[staticmethod]
    fn _restore<'py>(py: Python<'py>, version: u32, state: &Bound<'_, PyAny>) -> PyResult<Bound<'py, Self>> {
        check_version("Derived", version, VERSION)?;
        let (base, Decoded(nodes), Decoded(edges)): (Bound<'_, Topology>, _, _) = state.extract()?;
        Self::object(
            py,
            dyngrad::host::topologies::derived_from_parts(base.get().0.clone(), nodes, edges).or_raise()?,
        )
    }
}

#[pymethods]
impl Neighbors {
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let bytes =
            |shifts: &[i32]| PyBytes::new(py, &encoded(shifts.iter().map(|cells| cells.cast_unsigned())));
        let state = (Topology(self.0.topology().clone()), self.0.dimensions(), self.0.shifts().map(bytes));
        reduced::<Self>(py, VERSION, state)
    }

    #[staticmethod]
    fn _restore<'py>(py: Python<'py>, version: u32, state: &Bound<'_, PyAny>) -> PyResult<Bound<'py, Self>> {
        check_version("Neighbors", version, VERSION)?;
        let (base, dimensions, shifts): (Bound<'_, Topology>, _, Option<Decoded>) = state.extract()?;
        let shifts = shifts.map(|Decoded(shifts)| shifts.into_iter().map(u32::cast_signed).collect());
        Self::object(py, neighbors_from_parts(base.get().0.clone(), dimensions, shifts).or_raise()?)
    }
}

/// The kind and the graph in a state of version 1.
fn batch_in_order(py: Python<'_>, state: &Bound<'_, PyAny>) -> PyResult<(String, dyngrad::Topology)> {
    let (kind, Decoded(counts), Decoded(sources), Decoded(targets)): (String, _, _, _) = state.extract()?;
    let (counts, []) = counts.as_chunks::<3>() else { return Err(damaged("Topology")) };
    let edge_count: usize = counts.iter().map(|&[.., edges]| edges as usize).sum();
    if sources.len() != edge_count || targets.len() != edge_count {
        return Err(damaged("Topology"));
    }
    let mut end = 0;
    let member = |counts: &[u32; 3]| {
        let [source_count, target_count, edge_count] = counts.map(|count| count as usize);
        end += edge_count;
        let edges = end - edge_count..end;
        of_kind(&kind, [source_count, target_count], &sources[edges.clone()], &targets[edges])
    };
    let batch = Topology::of_members(py, &counts.iter().map(member).collect::<PyResult<Vec<_>>>()?)?;
    Ok((kind, batch.0))
}

/// The same for version 2.
fn mixed_batch(state: &Bound<'_, PyAny>) -> PyResult<(String, dyngrad::Topology)> {
    let (kind, count, Decoded(of_sources), Decoded(of_targets), Decoded(sources), Decoded(targets)): (
        String,
        usize,
        _,
        _,
        _,
        _,
    ) = state.extract()?;
    check_graph_fits(count.max(of_sources.len()), sources.len())?;
    let plain = of_kind(&kind, [of_sources.len(), of_targets.len()], &sources, &targets)?;
    Ok((kind, with_members(&plain, count, [&of_sources, &of_targets]).map_err(|_| damaged("Topology"))?))
}

/// A block comes back as bipartite.
fn of_kind(kind: &str, counts: [usize; 2], sources: &[u32], targets: &[u32]) -> PyResult<dyngrad::Topology> {
    match kind {
        "ordinary" if counts[0] == counts[1] => {
            dyngrad::Topology::new(counts[0], sources, targets).or_raise()
        }
        "block" | "bipartite" => {
            dyngrad::Topology::bipartite(counts[0], counts[1], sources, targets).or_raise()
        }
        _ => Err(damaged("Topology")),
    }
}

pub(crate) fn encoded(numbers: impl Iterator<Item = u32>) -> Vec<u8> {
    numbers.flat_map(u32::to_le_bytes).collect()
}

pub(crate) struct Decoded(pub(crate) Vec<u32>);

impl FromPyObject<'_, '_> for Decoded {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        match object.cast::<PyBytes>()?.as_bytes().as_chunks() {
            (numbers, []) => Ok(Self(numbers.iter().copied().map(u32::from_le_bytes).collect())),
            _ => Err(damaged("Topology")),
        }
    }
}
