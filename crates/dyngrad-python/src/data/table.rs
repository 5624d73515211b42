//! The columns of a data set's nodes, edges or graphs.

use std::collections::HashMap;
use std::sync::Arc;

use dyngrad_data::cell;
use dyngrad_data::graphs::{Column, Part, Records};
use dyngrad_data::{listed, quoted};
use numpy::prelude::*;
use numpy::{PyArray1, PyArrayDyn};
use pyo3::exceptions::{PyKeyError, PyMemoryError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use super::sources::reading;
use super::strings::{Strings, word_at};
use crate::hints::SplitDict;
use crate::ids::id_array;

/// What the files say about each node, each edge or each graph. Row `i` is for the one with id `i` in the topology.
///
/// Cells stay text until they are asked for, and zeros take no memory. In a column's name, letter case, spaces,
/// `_` and `-` do not count. A table does not pickle, but what it returns does.
#[pyclass(frozen, module = "dyngrad.data")]
pub(super) struct Table {
    shared: Arc<Shared>,
    /// The type or relation whose records it shows, or `None` for all.
    group: Option<u32>,
    height: usize,
}

/// What the tables of all types, or of all relations, have in common.
struct Shared {
    records: Records,
    groups: Vec<u32>,
    /// The row of each record in its table.
    rows: Vec<u32>,
}

/// A column, with its parts if several files hold the table's rows.
type Parts<'a> = Vec<Column<'a>>;

#[pymethods]
impl Table {
    /// The names of the columns, without those of ids and of the split.
    #[getter]
    fn columns(&self) -> Vec<&str> {
        self.named_columns().into_iter().map(|(name, _)| name).collect()
    }

    /// What the files call each node or graph. Edges have no names, and so an empty list.
    #[getter]
    fn names(&self) -> Vec<&str> {
        let ids = &self.shared.records.ids;
        let mut names = vec![""; if ids.is_empty() { 0 } else { self.height }];
        self.own(ids.iter().enumerate()).for_each(|(row, name)| names[row] = name);
        names
    }

    /// The rows of `"train"`, `"dev"` and `"test"` in ascending order, or `None` if the files give no split.
    #[getter]
    fn split<'py>(&self, py: Python<'py>) -> PyResult<Option<SplitDict<'py>>> {
        let Some(split) = &self.shared.records.split else { return Ok(None) };
        let parts = PyDict::new(py);
        for part in Part::ALL {
            let members = self.own(split.iter().enumerate()).filter(|(_, own)| **own == Some(part));
            let mut rows: Vec<_> = members.map(|(row, _)| row as u32).collect();
            rows.sort_unstable();
            parts.set_item(part.name(), id_array(py, &rows))?;
        }
        Ok(Some(parts.into()))
    }

    /// A `float32` array: `[rows]` for one column's name, or `[rows, columns]` for a list of names.
    ///
    /// Blank cells give `blank`, by default NaN. Any other that is no number raises `ValueError`, which names its line.
    #[pyo3(
        signature = (columns: "str | Iterable[str]", *, blank=f32::NAN) -> "FloatArray",
        text_signature = "($self, columns, *, blank=...)"
    )]
    fn numbers<'py>(&self, columns: &Bound<'py, PyAny>, blank: f32) -> PyResult<Bound<'py, PyArrayDyn<f32>>> {
        let (py, height) = (columns.py(), self.height);
        let (columns, shape) = match columns.cast::<PyString>() {
            Ok(name) => (vec![self.column(name.to_str()?)?], vec![height]),
            Err(_) => {
                let found = self.columns_named(columns)?;
                let shape = vec![height, found.len()];
                (found, shape)
            }
        };
        let (mut values, width) = (Vec::new(), columns.len());
        if values.try_reserve_exact(height.saturating_mul(width)).is_err() {
            return Err(PyMemoryError::new_err(format!(
                "{height} rows of {width} numbers do not fit in memory"
            )));
        }
        reading(py, || {
            values.resize(height * width, blank);
            for (place, parts) in columns.into_iter().enumerate() {
                for column in parts {
                    let column = self.shared.records.as_target(column)?;
                    for (row, (owner, text)) in self.own(column.filled().map(|cell| (cell.0, cell))) {
                        let value = if text == "0" { 0.0 } else { column.number(owner, text)? as f32 };
                        values[row * width + place] = value;
                    }
                }
            }
            Ok(())
        })?;
        PyArray1::from_vec(py, values).reshape(shape)
    }

    /// A column's cells as strings, with `None` for a blank. They are as written, except that `7.0` is `7`.
    ///
    /// A cell such as `NA` among names raises `ValueError`, unless `read_graphs` was told whether it is a blank.
    #[pyo3(signature = (column) -> "list[str | None]")]
    fn texts<'py>(&self, py: Python<'py>, column: &str) -> PyResult<Bound<'py, PyList>> {
        let mut texts = vec![None; self.height];
        for column in self.column(column)? {
            let column = reading(py, || self.shared.records.as_target(column))?;
            self.own(column.filled()).for_each(|(row, text)| texts[row] = Some(cell::name(text)));
        }
        Strings::new(py).list(texts.into_iter())
    }

    fn __len__(&self) -> usize {
        self.height
    }

    fn __repr__(&self) -> String {
        format!("<Table of {} rows; columns: {}>", self.height, listed(self.columns().into_iter()))
    }
}

impl Table {
    pub(super) fn new(records: Records, rows: Vec<u32>) -> Self {
        let height = records.count;
        Self { shared: Arc::new(Shared { records, groups: Vec::new(), rows }), group: None, height }
    }

    /// A table for each group, of which `heights` has the sizes.
    pub(super) fn for_groups(
        records: Records,
        groups: Vec<u32>,
        rows: Vec<u32>,
        heights: &[usize],
    ) -> Vec<Self> {
        let shared = Arc::new(Shared { records, groups, rows });
        let table = |(group, &height)| Self { shared: Arc::clone(&shared), group: Some(group), height };
        (0..).zip(heights).map(table).collect()
    }

    fn has(&self, record: usize) -> bool {
        self.group.is_none_or(|group| self.shared.groups[record] == group)
    }

    /// Those of some records' `values` that belong here, each with its row.
    fn own<T>(&self, values: impl Iterator<Item = (usize, T)>) -> impl Iterator<Item = (usize, T)> {
        values.filter(|own| self.has(own.0)).map(|(record, value)| (self.shared.rows[record] as usize, value))
    }

    /// Within a group, a column needs no file's name before its own.
    fn named_columns(&self) -> Vec<(&str, Parts<'_>)> {
        let columns = self.shared.records.columns();
        if self.group.is_none() {
            return columns.map(|own| (own.name(), vec![own])).collect();
        }
        let (mut named, mut places) = (Vec::new(), HashMap::new());
        for column in columns.filter(|own| own.owners().any(|record| self.has(record))) {
            let name = column.alias().filter(|own| column.name().ends_with(own)).unwrap_or(column.name());
            let place = *places.entry(cell::heading(name)).or_insert(named.len());
            named.resize_with(named.len().max(place + 1), || (name, Vec::new()));
            named[place].1.push(column);
        }
        named
    }

    fn finder<'a>(&'a self) -> impl Fn(&str) -> PyResult<Parts<'a>> {
        let named = self.named_columns();
        let aliases = named.iter().filter_map(|(_, parts)| Some((parts[0].alias()?, parts)));
        let names = aliases.chain(named.iter().map(|(name, parts)| (*name, parts)));
        let known: HashMap<_, _> = names.map(|(name, parts)| (cell::heading(name), parts.clone())).collect();
        move |name| known.get(&cell::heading(name)).cloned().ok_or_else(|| self.lacks(name))
    }

    fn column(&self, name: &str) -> PyResult<Parts<'_>> {
        self.finder()(name)
    }

    fn columns_named(&self, names: &Bound<'_, PyAny>) -> PyResult<Vec<Parts<'_>>> {
        let known = self.finder();
        let find = |(position, name): (usize, PyResult<Bound<'_, PyAny>>)| {
            let name = name?;
            let name = word_at(&name, position)?;
            known(name)
        };
        names.try_iter()?.enumerate().map(find).collect()
    }

    fn lacks(&self, name: &str) -> PyErr {
        let (name, names) = (quoted(name), listed(self.columns().into_iter()));
        PyKeyError::new_err(format!("there is no column {name}; the columns are {names}"))
    }
}
