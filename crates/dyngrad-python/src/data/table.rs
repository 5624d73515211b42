//! The columns of a data set's nodes, edges or graphs.

use dyngrad_data::cell;
use dyngrad_data::graphs::{Column, Part, Records};
use dyngrad_data::quoted;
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
    records: Records,
    /// The row of each record.
    rows: Vec<u32>,
}

#[pymethods]
impl Table {
    /// The names of the columns, without those of ids and of the split.
    #[getter]
    fn columns(&self) -> Vec<&str> {
        self.records.columns().map(Column::name).collect()
    }

    /// What the files call each node or graph. Edges have no names, and so an empty list.
    #[getter]
    fn names(&self) -> Vec<&str> {
        let mut names = vec![""; self.records.ids.len()];
        self.records.ids.iter().zip(&self.rows).for_each(|(name, &row)| names[row as usize] = name);
        names
    }

    /// The rows of `"train"`, `"dev"` and `"test"` in ascending order, or `None` if the files give no split.
    #[getter]
    fn split<'py>(&self, py: Python<'py>) -> PyResult<Option<SplitDict<'py>>> {
        let Some(split) = &self.records.split else { return Ok(None) };
        let parts = PyDict::new(py);
        for part in Part::ALL {
            let members = split.iter().zip(&self.rows).filter(|(own, _)| **own == Some(part));
            let mut rows: Vec<_> = members.map(|(_, &row)| row).collect();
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
        let (py, height) = (columns.py(), self.records.count);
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
            for (place, column) in columns.into_iter().enumerate() {
                let column = self.records.as_target(column)?;
                for (owner, text) in column.filled() {
                    let value = if text == "0" { 0.0 } else { column.number(owner, text)? as f32 };
                    values[self.rows[owner] as usize * width + place] = value;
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
        let mut texts = vec![None; self.records.count];
        let column = self.column(column)?;
        for (owner, text) in reading(py, || self.records.as_target(column))?.filled() {
            texts[self.rows[owner] as usize] = Some(cell::name(text));
        }
        Strings::new(py).list(texts.into_iter())
    }

    fn __len__(&self) -> usize {
        self.records.count
    }

    fn __repr__(&self) -> String {
        format!("<Table of {} rows; columns: {}>", self.records.count, self.records.column_names())
    }
}

impl Table {
    pub(super) fn new(records: Records, rows: Vec<u32>) -> Self {
        Self { records, rows }
    }

    fn column(&self, name: &str) -> PyResult<Column<'_>> {
        self.records.column(name).ok_or_else(|| self.lacks(name))
    }

    fn columns_named(&self, names: &Bound<'_, PyAny>) -> PyResult<Vec<Column<'_>>> {
        let known = self.records.finder();
        let find = |(position, name): (usize, PyResult<Bound<'_, PyAny>>)| {
            let name = name?;
            let name = word_at(&name, position)?;
            known(name).ok_or_else(|| self.lacks(name))
        };
        names.try_iter()?.enumerate().map(find).collect()
    }

    fn lacks(&self, name: &str) -> PyErr {
        let (name, names) = (quoted(name), self.records.column_names());
        PyKeyError::new_err(format!("there is no column {name}; the columns are {names}"))
    }
}
