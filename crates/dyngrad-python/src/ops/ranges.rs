//! `arange`, whose type follows its arguments.

use dyngrad::ErrorKind;
use pyo3::inspect::PyStaticExpr;
use pyo3::intern;

use super::prelude::*;
use crate::arrays::Dtype;
use crate::hints::hint;
use crate::operands::refuse;

#[derive(Clone, Copy)]
pub(crate) struct Real {
    value: f64,
    is_integer: bool,
}

impl FromPyObject<'_, '_> for Real {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("float");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        // Arrays and expressions of floats have `__index__` too.
        let is_integer = match object.getattr_opt(intern!(object.py(), "dtype"))? {
            Some(dtype) => dtype.str()?.to_str()?.contains("int"),
            None => object.hasattr(intern!(object.py(), "__index__"))?,
        };
        Ok(Self { value: object.extract()?, is_integer })
    }
}

/// The numbers from `start` up to but not including `stop`, `step` apart. With one argument they start at 0. They are
/// `int32` if all the arguments are integers and else `float32`, unless `dtype` says otherwise.
#[pyfunction]
#[pyo3(signature = (start, /, stop=None, step=None, *, dtype=None))]
pub(crate) fn arange(
    py: Python<'_>,
    start: Real,
    stop: Option<Real>,
    step: Option<Real>,
    dtype: Option<Dtype>,
) -> PyResult<Expr> {
    let whole = |value| Real { value, is_integer: true };
    let [start, stop] = stop.map_or([whole(0.0), start], |stop| [start, stop]);
    let (given, dtype) = ([start, stop, step.unwrap_or(whole(1.0))], dtype.map(|dtype| dtype.0));
    let numbers @ [start, stop, step] = given.map(|real| real.value);
    Destination::or_current(py, None)?.record("arange", &|cx| {
        if dtype == Some(dyngrad::Dtype::Float32) || given.iter().any(|real| !real.is_integer) {
            return Ok(cx
                .graph
                .arange_floats(start, stop, step)
                .astype(dtype.unwrap_or(dyngrad::Dtype::Float32)));
        }
        match numbers.iter().find(|&&number| f64::from(number as i32) != number) {
            Some(number) => refuse(ErrorKind::Usage, format!("{number} lies outside the range of int32")),
            None => Ok(cx.graph.arange(start as i32, stop as i32, step as i32)),
        }
    })
}
