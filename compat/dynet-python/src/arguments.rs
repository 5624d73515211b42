//! Arguments as DyNet's programs pass them.

use dynet_compat::{Dim, Result};
use pyo3::exceptions::PyOverflowError;
use pyo3::prelude::*;

/// Extents or indices.
pub(super) type Sizes = Vec<u32>;

/// A type that takes all that DyNet's binding takes for it, which may be more than PyO3 does.
pub(super) trait Loose<'a>: Sized {
    fn read(object: &'a Bound<'_, PyAny>) -> PyResult<Self>;
}

/// For `from_py_with`. Unlike a wrapper type, that leaves the defaults readable in signatures.
#[inline]
pub(super) fn loose<'a, T: Loose<'a>>(object: &'a Bound<'_, PyAny>) -> PyResult<T> {
    T::read(object)
}

/// Programs written for Python 2 get sizes by `/`, so a float is truncated.
impl Loose<'_> for i64 {
    #[inline]
    fn read(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        object.extract().or_else(|error| object.getattr("__int__").or(Err(error))?.call0()?.extract())
    }
}

impl Loose<'_> for u32 {
    #[inline]
    fn read(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        let whole = i64::read(object)?;
        whole.try_into().map_err(|_| {
            PyOverflowError::new_err(format!("a size or index is {whole}; expected 0 to {}", Self::MAX))
        })
    }
}

impl Loose<'_> for i32 {
    fn read(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        object.extract()
    }
}

impl Loose<'_> for f32 {
    #[inline]
    fn read(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        object.extract()
    }
}

/// Any object, since `0` and `1` are common.
impl Loose<'_> for bool {
    #[inline]
    fn read(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        object.is_truthy()
    }
}

impl<'a> Loose<'a> for &'a str {
    fn read(object: &'a Bound<'_, PyAny>) -> PyResult<Self> {
        object.extract()
    }
}

/// Any iterable, or a single item.
impl<T: for<'a> Loose<'a>> Loose<'_> for Vec<T> {
    fn read(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        let Ok(items) = object.try_iter() else { return Ok(vec![T::read(object)?]) };
        let mut list = Self::new();
        for item in items {
            list.push(T::read(&item?)?);
        }
        Ok(list)
    }
}

impl<'a, T: Loose<'a>> Loose<'a> for Option<T> {
    fn read(object: &'a Bound<'_, PyAny>) -> PyResult<Self> {
        (!object.is_none()).then(|| T::read(object)).transpose()
    }
}

/// These extents, with so many members.
pub(super) fn batched(extents: &[u32], batch: u32) -> Result<Dim> {
    Dim::new(extents)?.with_batch(batch as usize)
}
