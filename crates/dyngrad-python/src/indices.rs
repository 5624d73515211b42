//! Indices and labels as Python gives them.

use dyngrad::host;
use dyngrad::host::graphs::IndexList;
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
use crate::hints::hint;
use crate::operands::refuse;

/// An integer, an array-like of them, or an expression of whole numbers.
pub(crate) struct Indices {
    values: SmallVec<[i64; 4]>,
    shape: Shape,
}

impl FromPyObject<'_, '_> for Indices {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Indices");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if object.is_exact_instance_of::<PyInt>() {
            return Ok(Self { values: smallvec![index(&object)?], shape: Shape::new() });
        }
        let is_plain = |list: &Borrowed<PyList>| list.iter().all(|item| item.is_exact_instance_of::<PyInt>());
        let (values, shape) = if let Some(list) = object.cast_exact::<PyList>().ok().filter(is_plain) {
            host::checks::check_fits(list.len(), host::checks::INDEX_BYTES + size_of::<i64>()).or_raise()?;
            (list.iter().map(|item| index(&item)).collect::<PyResult<_>>()?, smallvec![list.len()])
        } else if let Ok(expr) = object.cast::<Expr>() {
            (of_expression(object.py(), expr.get())?, expr.get().exact_shape(object.py())?)
        } else {
            of_array(&object)?
        };
        Ok(Self { values, shape })
    }
}

fn index(object: &Bound<'_, PyAny>) -> PyResult<i64> {
    integer(object)?.ok_or_else(|| PyIndexError::new_err(format!("index {object} is out of range")))
}

/// Only a computed expression is read, so that inputs do not break up a batch.
fn of_expression(py: Python<'_>, expr: &Expr) -> PyResult<SmallVec<[i64; 4]>> {
    host::checks::check_fits(expr.symbolic_shape(py)?.iter().product(), 2 * host::checks::INDEX_BYTES)
        .or_raise()?;
    let known = match &expr.0 {
        Referent::Node(graph, handle) => {
            host::graphs::input_indices(handle.within(&*graph.get().lock(py)?)).or_raise()?
        }
        Referent::Parameter(_) => None,
    };
    let indices = match known {
        Some(indices) => indices,
        None => expr.values(py)?.into_iter().map(host::checks::as_index).collect::<Result<_>>().or_raise()?,
    };
    Ok(indices.into_iter().map(|index| index as i64).collect())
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
    pub(crate) fn ndim(&self) -> usize {
        self.shape.len()
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub(crate) fn has_negative(&self) -> bool {
        self.values.iter().any(|&index| index < 0)
    }

    /// As labels or ids, for which a negative number is a mistake.
    pub(crate) fn strictly(&self) -> Result<IndexList> {
        self.list(|index| {
            index.try_into().or_else(|_| {
                refuse(ErrorKind::Index, format!("{index} is negative; expected a number from 0"))
            })
        })
    }

    /// As positions along an axis, which count from its end if they are negative.
    pub(crate) fn along(&self, length: usize) -> Result<IndexList> {
        self.list(|index| position(index, length))
    }

    /// As positions along `axis` of an array of `shape`, each at its own place along the other axes, which agree.
    pub(crate) fn within(&self, shape: &[usize], axis: usize) -> Result<IndexList> {
        let (length, inner) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
        let place = std::cell::Cell::new(0);
        self.list(|index| {
            let (at, place) = (position(index, length)?, place.replace(place.get() + 1));
            if at >= length {
                return refuse(
                    ErrorKind::Index,
                    format!("index {index} is out of range for axis {axis} of {shape:?}"),
                );
            }
            Ok((place / inner / self.shape[axis] * length + at) * inner + place % inner)
        })
    }

    fn list(&self, convert: impl Fn(i64) -> Result<usize>) -> Result<IndexList> {
        Ok(IndexList::new(
            self.values.iter().map(|&index| convert(index)).collect::<Result<_>>()?,
            &self.shape,
        ))
    }

    pub(crate) fn single(&self) -> Option<i64> {
        self.shape.is_empty().then(|| self.values[0])
    }
}

/// The library checks the upper end.
pub(crate) fn position(index: i64, length: usize) -> Result<usize> {
    let from_start = if index < 0 { index + length as i64 } else { index };
    from_start.try_into().or_else(|_| {
        refuse(ErrorKind::Index, format!("index {index} is out of range for a length of {length}"))
    })
}
