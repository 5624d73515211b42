//! Bracketed trees and ListOps.

use dyngrad_data::{Layout, Tree, TreeFormat, listops};
use pyo3::prelude::*;
use pyo3::types::PyList;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::sources::{File, check_room, format_named, reading};
use super::strings::Strings;
use crate::counts::Count;
use crate::errors::OrRaise;
use crate::process::Seed;
use crate::resources::check_fits;
use crate::topology::Topology;

/// A generated tree of average size, in both languages at once.
const BYTES_PER_TREE: usize = 1 << 13;

/// The topology, the words, the labels and the line.
type Fields<'py> = (Topology, Bound<'py, PyList>, Bound<'py, PyList>, usize);

#[pyfunction]
#[pyo3(signature = (file: "_File", format) -> "list[tuple[Topology, list[str | None], list[str | None], int]]")]
pub(super) fn read_trees<'py>(file: &Bound<'py, PyAny>, format: Option<&str>) -> PyResult<Vec<Fields<'py>>> {
    let format = format_named(format, &[TreeFormat::Brackets, TreeFormat::ListOps], TreeFormat::name)?;
    let (py, file) = (file.py(), File::of(file)?);
    let trees = reading(py, || {
        let source = file.source(Layout::default())?;
        check_room(&source, [800, 120])?;
        format.map_or_else(|| TreeFormat::detect(&source), Ok)?.parse(&source)
    })?;
    fields(py, &trees)
}

#[pyfunction]
#[pyo3(signature = (count, seed) -> "list[tuple[Topology, list[str | None], list[str | None], int]]")]
pub(super) fn generate_listops<'py>(
    py: Python<'py>,
    count: Count,
    seed: Option<Seed>,
) -> PyResult<Vec<Fields<'py>>> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(Seed::or_next(seed));
    check_fits(count.0.saturating_mul(BYTES_PER_TREE), || format!("{} trees", count.0))?;
    let trees: Vec<_> = py.detach(|| (0..count.0).map(|_| listops::generate(&mut rng)).collect());
    fields(py, &trees)
}

fn fields<'py>(py: Python<'py>, trees: &[Tree]) -> PyResult<Vec<Fields<'py>>> {
    let (mut strings, mut all) = (Strings::new(py), Vec::with_capacity(trees.len()));
    for tree in trees {
        let nodes = tree.unwrapped();
        let topology = dyngrad::Topology::from_edges(nodes.len(), (0..).zip(tree.parents())).or_raise()?;
        let words = strings.list(nodes.iter().map(|node| node.word.as_deref()))?;
        let labels = strings.list(nodes.iter().map(|node| node.label.as_deref()))?;
        all.push((Topology(topology), words, labels, tree.line));
    }
    Ok(all)
}
