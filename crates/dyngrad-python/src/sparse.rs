//! `SparseMatrix`.

use dyngrad::host;
use dyngrad::host::graphs::Handle;
use dyngrad::{Result, SparseExpr};
use numpy::PyArray1;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::Floats;
use crate::counts::Count;
use crate::errors::OrRaise;
use crate::expr::Expr;
use crate::graph::Graph;
use crate::hints::{FloatArray, IdArray};
use crate::ids::Ids;
use crate::operands::{Context, Destination, Operand};
use crate::resources::{check_graph_fits, released};

/// A matrix of `shape` that stores only some entries, such as bags of words. Entries in one place add up.
///
/// It multiplies with `@`, and `Gcn`, `Gat` and `GraphSage` take it as their input. The cost follows the entries.
#[pyclass(frozen, module = "dyngrad")]
pub(crate) struct SparseMatrix {
    matrix: dyngrad::SparseMatrix,
    /// After dropout, the values are in a graph.
    values: Option<(Py<Graph>, Handle)>,
}

impl SparseMatrix {
    pub(crate) fn graph(&self) -> Option<&Py<Graph>> {
        self.values.as_ref().map(|(graph, _)| graph)
    }

    pub(crate) fn within<'g>(&self, cx: Context<'g>) -> Result<SparseExpr<'g>> {
        let Some((graph, values)) = &self.values else { return Ok(cx.graph.sparse(&self.matrix)) };
        cx.check_owns(graph).map(|()| host::graphs::sparse_with(&self.matrix, values.within(cx.graph)))
    }

    fn plain(&self) -> PyResult<&dyngrad::SparseMatrix> {
        match self.values {
            None => Ok(&self.matrix),
            Some(_) => Err(PyTypeError::new_err(
                "after dropout, a sparse matrix belongs to a graph and can only be multiplied",
            )),
        }
    }
}

#[pymethods]
impl SparseMatrix {
    #[classattr]
    fn __array_ufunc__() {}

    #[new]
    fn new(py: Python<'_>, rows: Ids, columns: Ids, values: Floats<'_>, shape: [Count; 2]) -> PyResult<Self> {
        if rows.len() != columns.len() {
            let (rows, columns) = (rows.len(), columns.len());
            return Err(PyValueError::new_err(format!("the entries have {rows} rows but {columns} columns")));
        }
        let values = values.of_shape("the array of values", &[rows.len()])?;
        check_graph_fits(shape[0].0.max(shape[1].0), 4 * rows.len())?;
        let entries =
            rows.iter().zip(columns.iter()).zip(values).map(|((&row, &column), &value)| (row, column, value));
        let matrix =
            released(py, || dyngrad::SparseMatrix::new(shape[0].0, shape[1].0, entries)).or_raise()?;
        Ok(Self { matrix, values: None })
    }

    /// The entries of any sparse matrix or array of SciPy's, without the zeros that pad BSR and DIA.
    #[staticmethod]
    fn from_scipy(matrix: &Bound<'_, PyAny>) -> PyResult<Self> {
        if !matrix.hasattr("tocoo")? {
            let found = matrix.get_type().name()?;
            return Err(PyTypeError::new_err(format!(
                "expected a sparse matrix of SciPy's, but found {found}"
            )));
        }
        let (py, shape) = (matrix.py(), matrix.getattr("shape")?.extract()?);
        let entries = py.import("dyngrad._topology_exchange")?.call_method1("entries_of", (matrix,))?;
        let [rows, columns, values]: [Bound<'_, PyAny>; 3] = entries.extract()?;
        Self::new(py, rows.extract()?, columns.extract()?, values.extract()?, shape)
    }

    /// The numbers of rows and of columns.
    #[getter]
    fn shape(&self) -> (usize, usize) {
        self.matrix.shape().into()
    }

    /// The rows, columns and values of the entries.
    fn entries<'py>(&self, py: Python<'py>) -> PyResult<(IdArray<'py>, IdArray<'py>, FloatArray<'py>)> {
        let matrix = self.plain()?;
        Ok((
            PyArray1::from_iter(py, matrix.entries().map(|entry| entry.0 as i64)).into(),
            PyArray1::from_iter(py, matrix.entries().map(|entry| entry.1 as i64)).into(),
            PyArray1::from_iter(py, matrix.entries().map(|entry| entry.2)).into(),
        ))
    }

    /// The listed rows, which may repeat.
    fn select_rows(&self, py: Python<'_>, rows: Ids) -> PyResult<Self> {
        let matrix = self.plain()?;
        Ok(Self { matrix: released(py, || matrix.select_rows(&rows)).or_raise()?, values: None })
    }

    /// `dropout` on the stored entries.
    fn dropout(&self, py: Python<'_>, rate: f32) -> PyResult<Self> {
        let destination = Destination::or_current(py, self.graph())?;
        let values = destination
            .with("dropout", |cx| Handle::of(host::graphs::sparse_values(&self.within(cx)?.dropout(rate))))?;
        Ok(Self { matrix: self.matrix.clone(), values: Some((destination.0.unbind(), values)) })
    }

    fn __matmul__(&self, py: Python<'_>, other: Operand<'_>) -> PyResult<Expr> {
        Destination::or_current(py, self.graph().or(other.graph()))?
            .record("matmul", &|cx| Ok(self.within(cx)?.matmul(cx.expr(&other)?)))
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let (rows, columns, values) = self.entries(py)?;
        (rows, columns, values, self.shape()).into_pyobject(py)
    }

    fn __repr__(&self) -> String {
        format!("<SparseMatrix of shape {:?} with {} entries>", self.shape(), self.matrix.entries().len())
    }
}
