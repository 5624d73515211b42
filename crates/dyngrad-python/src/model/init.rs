//! Initial values as NumPy arrays.

use dyngrad::{Init, Parameters};
use numpy::prelude::*;
use numpy::{PyArray1, PyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::Lengths;
use crate::process;
use crate::weights;

#[pyfunction]
#[pyo3(signature = (kind, shape, scale) -> "FloatArray")]
pub(super) fn draw<'py>(
    py: Python<'py>,
    kind: &str,
    shape: Lengths,
    scale: f32,
) -> PyResult<Bound<'py, PyArrayDyn<f32>>> {
    let init = match kind {
        "glorot" => Init::ScaledGlorot(scale),
        "normal" => Init::Normal(scale),
        "uniform" => Init::Uniform(scale),
        "orthogonal" => Init::Orthogonal(scale),
        _ => return Err(PyValueError::new_err(format!("there is no initializer {kind:?}"))),
    };
    let alone = Parameters::new(&process::device()?, process::next_seed());
    PyArray1::from_vec(py, weights::access(py, || alone.add(kind, &shape.0, init)?.to_vec())?)
        .reshape(&shape.0[..])
}
