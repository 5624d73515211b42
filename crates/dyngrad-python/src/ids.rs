//! Ids as Python gives them, and ids as NumPy arrays.

use std::fmt::Display;
use std::ops::Deref;

use numpy::prelude::*;
use numpy::{Element, PyArray1, PyUntypedArray};
use pyo3::exceptions::{PyIndexError, PyMemoryError, PyTypeError, PyValueError};
use pyo3::inspect::PyStaticExpr;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyInt, PyList, PyRange, PyTuple};
use smallvec::SmallVec;

use crate::arrays::to_numpy;
use crate::counts::integer;
use crate::hints::{IdArray, hint};

/// The most ids in a list, and one more than the largest id.
pub(crate) const MOST: usize = i32::MAX as usize;

pub(crate) fn id_array<'py>(py: Python<'py>, ids: &[u32]) -> IdArray<'py> {
    PyArray1::from_iter(py, ids.iter().map(|&id| i64::from(id))).into()
}

/// Stands in an array of ids where there is none.
pub(crate) const NO_ID: i64 = -1;

pub(crate) fn optional_id_array<'py>(
    py: Python<'py>,
    ids: impl IntoIterator<Item = Option<u32>>,
) -> IdArray<'py> {
    PyArray1::from_iter(py, ids.into_iter().map(|id| id.map_or(NO_ID, i64::from))).into()
}

/// One id.
#[derive(Clone, Copy)]
pub(crate) struct Id(pub(crate) u32);

impl FromPyObject<'_, '_> for Id {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("SupportsIndex");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        id_of(&object, None).map(Self)
    }
}

/// A copy of the ids in a sequence, a NumPy array, or anything with `__array__` or `__dlpack__`.
#[derive(Clone, Default)]
pub(crate) struct Ids(SmallVec<[u32; 8]>);

impl Deref for Ids {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        &self.0
    }
}

impl AsRef<[u32]> for Ids {
    fn as_ref(&self) -> &[u32] {
        &self.0
    }
}

impl FromPyObject<'_, '_> for Ids {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Ids");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if let Ok(list) = object.cast::<PyList>() {
            Self::from_items(list.len(), list.iter().map(Ok))
        } else if let Ok(tuple) = object.cast::<PyTuple>() {
            Self::from_items(tuple.len(), tuple.iter().map(Ok))
        } else if let Ok(array) = object.cast_exact::<PyUntypedArray>() {
            Self::from_array(&array)
        } else if object.is_instance_of::<PyRange>() {
            Self::from_items(object.len().unwrap_or(usize::MAX), object.try_iter()?)
        } else {
            Self::from_array(&to_numpy(&object, "a list or an array of ids")?)
        }
    }
}

impl Ids {
    /// The least count that all these ids are below.
    pub(crate) fn needed_count(&self) -> usize {
        self.iter().max().map_or(0, |&id| id as usize + 1)
    }

    fn collect(len: usize, ids: impl Iterator<Item = PyResult<u32>>) -> PyResult<Self> {
        check_limit(len)?;
        let mut all = SmallVec::new();
        if all.try_reserve_exact(len).is_err() {
            return Err(PyMemoryError::new_err(format!("{len} ids do not fit in memory")));
        }
        for id in ids {
            all.push(id?);
        }
        Ok(Self(all))
    }

    fn from_items<'py>(
        len: usize,
        items: impl Iterator<Item = PyResult<Bound<'py, PyAny>>>,
    ) -> PyResult<Self> {
        Self::collect(len, items.enumerate().map(|(position, item)| id_of(&item?, Some(position))))
    }

    fn from_array(array: &Bound<'_, PyUntypedArray>) -> PyResult<Self> {
        if array.ndim() != 1 {
            let shape = array.getattr("shape")?;
            return Err(PyValueError::new_err(format!("ids must have one axis, but their shape is {shape}")));
        }
        check_limit(array.len())?;
        match array.dtype().kind() {
            // NumPy makes an empty list into floats.
            _ if array.len() == 0 => Ok(Self::default()),
            b'i' if array.dtype().itemsize() <= 4 => Self::from_integers::<i32>(array),
            b'i' => Self::from_integers::<i64>(array),
            b'u' => Self::from_integers::<u64>(array),
            b'O' => Self::from_items(array.len(), array.try_iter()?),
            b'b' => Err(not_integer("bool", None)),
            _ => Err(not_integer(array.dtype(), None)),
        }
    }

    fn from_integers<T: Element + Copy + Display + TryInto<u32>>(
        array: &Bound<'_, PyUntypedArray>,
    ) -> PyResult<Self> {
        let typed = match array.cast::<PyArray1<T>>() {
            Ok(typed) if array.is_aligned() => typed.clone(),
            _ => array.call_method1("astype", (T::get_dtype(array.py()),))?.cast_into()?,
        };
        let values = typed.try_readonly()?;
        let values = values.as_array();
        let checked = |(position, &value): (usize, &T)| {
            in_range(value).ok_or_else(|| out_of_range(value, Some(position)))
        };
        Self::collect(values.len(), values.iter().enumerate().map(checked))
    }
}

fn id_of(object: &Bound<'_, PyAny>, position: Option<usize>) -> PyResult<u32> {
    let refuse = || Err(not_integer(object.get_type().name()?, position));
    if !object.is_exact_instance_of::<PyInt>() && is_bool(object)? {
        return refuse();
    }
    match integer::<i64>(object) {
        Ok(value) => value.and_then(in_range).ok_or_else(|| out_of_range(object, position)),
        Err(error) if error.is_instance_of::<PyTypeError>(object.py()) => refuse(),
        Err(error) => Err(error),
    }
}

/// Python's booleans count as integers, and so do those of NumPy 1.
fn is_bool(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    let numpy_bool = bool::get_dtype(object.py()).typeobj();
    Ok(object.is_instance_of::<PyBool>() || object.is_instance(&numpy_bool)?)
}

fn check_limit(len: usize) -> PyResult<()> {
    if len > MOST {
        return Err(PyValueError::new_err(format!("there are more ids than the limit of {MOST}")));
    }
    Ok(())
}

#[inline]
fn in_range(value: impl TryInto<u32>) -> Option<u32> {
    value.try_into().ok().filter(|&id| (id as usize) < MOST)
}

fn place(position: Option<usize>) -> String {
    position.map_or_else(String::new, |position| format!(" at position {position}"))
}

#[cold]
fn out_of_range(value: impl Display, position: Option<usize>) -> PyErr {
    let (place, largest) = (place(position), MOST - 1);
    PyIndexError::new_err(format!("id {value}{place} is out of range; ids run from 0 to {largest}"))
}

#[cold]
fn not_integer(found: impl Display, position: Option<usize>) -> PyErr {
    let (found, place) = (found.to_string(), place(position));
    let advice = if found.starts_with("bool") { "; for a mask, give numpy.flatnonzero(mask)" } else { "" };
    PyTypeError::new_err(format!("ids must be integers, but found {found}{place}{advice}"))
}
