//! Splitting an axis, by a count or at indices that may be negative.

use dyngrad::{Result, host};
use pyo3::inspect::PyStaticExpr;

use super::prelude::*;
use crate::errors::OrRaise;
use crate::hints::hint;

pub(crate) enum Sections {
    Count(Count),
    Indices(Vec<isize>),
}

impl FromPyObject<'_, '_> for Sections {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Shape");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let Ok(count) = object.len() else { return object.extract().map(Self::Count) };
        host::checks::check_fits(count, host::checks::NODE_BYTES).or_raise()?;
        object
            .try_iter()?
            .take(count)
            .map(|index| index?.extract())
            .collect::<PyResult<_>>()
            .map(Self::Indices)
    }
}

fn parts<'g>(x: dyngrad::Expr<'g>, sections: &Sections, axis: isize) -> Result<Vec<dyngrad::Expr<'g>>> {
    match sections {
        Sections::Count(count) => Ok(x.split(axis, count.0)),
        Sections::Indices(indices) => host::numpy::split_at(x, axis, indices),
    }
}

operations! {
    |cx|
    /// Splits an axis into `count` equal parts: `i, f, o, u = gates.chunks(4)`.
    chunks(x; count: Count, axis: isize = -1) -> Vec<Expr> => record_all(x.split(axis, count.0));
    /// As in NumPy: splits an axis into a number of equal parts, or before each of a list of indices.
    split(x; indices_or_sections: Sections, axis: isize = 0) -> Vec<Expr>
        => record_all(parts(x, &indices_or_sections, axis)?);
}
