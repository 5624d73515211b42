//! Indices and labels as Python gives them.

use dyngrad::host;
use dyngrad::host::graphs::{Handle, IndexList};
use dyngrad::host::numpy::position;
use dyngrad::{ErrorKind, Result};
use numpy::prelude::*;
use pyo3::exceptions::{PyIndexError, PyTypeError};
use pyo3::inspect::PyStaticExpr;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyList};
use smallvec::{SmallVec, smallvec};

use crate::arrays::{Shape, contiguous, to_numpy};
use crate::counts::integer;
use crate::errors::OrRaise;
use crate::expr::{Expr, Referent};
use crate::graph::{self, Graph};
use crate::hints::hint;
use crate::operands::{Context, Destination, Operands, has_expression, refuse};

/// An integer, an array-like of them, or an expression of whole numbers.
pub(crate) struct Indices {
    values: SmallVec<[i64; 4]>,
    shape: Shape,
    /// In place of `values`: an expression of the current graph, which need not be read.
    expr: Option<(Py<Graph>, Handle)>,
}

impl FromPyObject<'_, '_> for Indices {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Indices");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if object.is_exact_instance_of::<PyInt>() {
            return Ok(Self { values: smallvec![index(&object)?], shape: Shape::new(), expr: None });
        }
        let is_plain = |list: &Borrowed<PyList>| list.iter().all(|item| item.is_exact_instance_of::<PyInt>());
        let (values, shape) = if let Some(list) = object.cast_exact::<PyList>().ok().filter(is_plain) {
            host::checks::check_fits(list.len(), host::checks::INDEX_BYTES + size_of::<i64>()).or_raise()?;
            (list.iter().map(|item| index(&item)).collect::<PyResult<_>>()?, smallvec![list.len()])
        } else if let Ok(expr) = object.cast::<Expr>() {
            return Self::of_expression(object.py(), expr.get());
        } else if has_expression(&object, 0)? {
            let Operands(parts) = object.extract()?;
            let stacked = Destination::of(object.py(), &parts)?
                .record("stack", &|cx| Ok(cx.graph.stack(cx.exprs(&parts)?, 0)))?;
            return Self::of_expression(object.py(), &stacked);
        } else {
            of_array(&object)?
        };
        Ok(Self { values, shape, expr: None })
    }
}

pub(crate) fn index(object: &Bound<'_, PyAny>) -> PyResult<i64> {
    integer(object)?.ok_or_else(|| PyIndexError::new_err(format!("index {object} is out of range")))
}

fn of_array(object: &Bound<'_, PyAny>) -> PyResult<(SmallVec<[i64; 4]>, Shape)> {
    let array = to_numpy(object, "integers as indices")?;
    host::checks::check_fits(array.len(), host::checks::INDEX_BYTES + size_of::<i64>()).or_raise()?;
    let values = match array.dtype().kind() {
        // NumPy makes an empty list into floats.
        _ if array.len() == 0 => SmallVec::new(),
        b'i' => contiguous::<i64>(&array)?.as_slice()?.into(),
        b'u' => contiguous::<u64>(&array)?
            .as_slice()?
            .iter()
            .map(|&index| index.try_into().unwrap_or(i64::MAX))
            .collect(),
        _ => {
            return Err(PyTypeError::new_err(format!(
                "expected integers as indices, but found {}",
                array.dtype()
            )));
        }
    };
    Ok((values, array.shape().into()))
}

impl Indices {
    fn of_expression(py: Python<'_>, expr: &Expr) -> PyResult<Self> {
        let shape = expr.symbolic_shape(py)?;
        Ok(match &expr.0 {
            Referent::Node(own, handle) if graph::current(py).is_ok_and(|current| current.is(own)) => {
                Self { values: SmallVec::new(), shape, expr: Some((own.clone_ref(py), *handle)) }
            }
            _ => Self { values: expr.values(py, "index")?.into_indices()?.into(), shape, expr: None },
        })
    }

    pub(crate) fn ndim(&self) -> usize {
        self.shape.len()
    }

    pub(crate) fn has_negative(&self) -> bool {
        self.values.iter().any(|&index| index < 0)
    }

    /// As labels or ids, for which a negative number is a mistake.
    pub(crate) fn strictly(&self) -> Result<IndexList> {
        self.list(false, |index| {
            index.try_into().or_else(|_| {
                refuse(ErrorKind::Index, format!("{index} is negative; expected a number from 0"))
            })
        })
    }

    /// As an expression, in which they may be negative.
    pub(crate) fn signed<'g>(&self, cx: Context<'g>) -> Result<dyngrad::Expr<'g>> {
        if let Some((graph, handle)) = &self.expr {
            return cx.check_owns(graph).map(|()| handle.within(cx.graph));
        }
        let narrowed = |&index: &i64| {
            index.try_into().or_else(|_| refuse(ErrorKind::Index, format!("index {index} is out of range")))
        };
        Ok(cx.graph.integers(&self.values.iter().map(narrowed).collect::<Result<Vec<_>>>()?, &self.shape))
    }

    /// As positions along an axis, which count from its end if they are negative.
    pub(crate) fn along(&self, length: usize) -> Result<IndexList> {
        self.list(true, |index| position(index, length))
    }

    #[inline]
    fn list(&self, from_end: bool, convert: impl Fn(i64) -> Result<usize>) -> Result<IndexList> {
        if let Some((graph, handle)) = &self.expr {
            return Python::attach(|py| IndexList::of(handle.within(&graph.get().reenter(py)), from_end));
        }
        // An iterator that cannot fail is copied in vectors.
        if self.values.spilled() && self.values.iter().fold(0, |bits, index| bits | index) >= 0 {
            let positions = Vec::from_iter(self.values.iter().map(|&index| index as usize));
            return Ok(IndexList::new(positions.into(), &self.shape));
        }
        let mut values = SmallVec::from_elem(0, self.values.len());
        for (value, &index) in values.iter_mut().zip(&self.values) {
            *value = convert(index)?;
        }
        Ok(IndexList::new(values, &self.shape))
    }

    pub(crate) fn single(&self) -> Option<i64> {
        self.values.first().copied().filter(|_| self.shape.is_empty())
    }
}
