//! `Tensor`: a value outside the graph.

use dynet_compat::Result;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::arguments::loose;
use super::arrays::{to_numpy, to_numpy_as};
use super::errors::{OrRaise, placeholder};
use super::threads::released;

/// A copy of a value, from `tensor_value`. The results of its methods keep the axis `dim`, with `num` entries.
#[pyclass(frozen, subclass, module = "_dynet")]
pub(super) struct Tensor {
    /// A placeholder has none.
    contents: Option<dynet_compat::Tensor>,
    holds_indices: bool,
}

impl Tensor {
    pub(super) fn of_values(contents: dynet_compat::Tensor) -> Self {
        Self { contents: Some(contents), holds_indices: false }
    }

    fn of_indices(contents: dynet_compat::Tensor) -> Self {
        Self { contents: Some(contents), holds_indices: true }
    }

    fn contents(&self) -> Result<&dynet_compat::Tensor> {
        self.contents.as_ref().map_or_else(|| placeholder("Tensor"), Ok)
    }
}

#[pymethods]
impl Tensor {
    /// A placeholder, which cannot be used.
    #[new]
    #[pyo3(signature = (*args, **keywords))]
    #[expect(unused_variables, reason = "they are for a subclass's `__init__`")]
    fn new(args: &Bound<'_, PyTuple>, keywords: Option<&Bound<'_, PyDict>>) -> Self {
        Self { contents: None, holds_indices: false }
    }

    fn __str__(&self) -> &'static str {
        if self.holds_indices { "<Dynet Tensor:int>" } else { "<Dynet Tensor:float>" }
    }

    fn as_numpy<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let contents = self.contents().or_raise("as_numpy")?;
        match self.holds_indices {
            true => to_numpy_as(py, contents, |index| index as i64),
            false => to_numpy(py, contents),
        }
    }

    /// The largest values, and their indices.
    #[pyo3(signature = (dim = 0, num = 1))]
    fn topk(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = loose)] dim: u32,
        #[pyo3(from_py_with = loose)] num: u32,
    ) -> PyResult<(Self, Self)> {
        let [values, indices] = released(py, || self.contents()?.top_k(dim, num)).or_raise("topk")?;
        Ok((Self::of_values(values), Self::of_indices(indices)))
    }

    #[pyo3(signature = (dim = 0, num = 1))]
    fn argmax(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = loose)] dim: u32,
        #[pyo3(from_py_with = loose)] num: u32,
    ) -> PyResult<Self> {
        let [_, indices] = released(py, || self.contents()?.top_k(dim, num)).or_raise("argmax")?;
        Ok(Self::of_indices(indices))
    }

    /// Indices drawn without replacement, from log probabilities.
    #[pyo3(signature = (dim = 0, num = 1))]
    fn categorical_sample_log_prob(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = loose)] dim: u32,
        #[pyo3(from_py_with = loose)] num: u32,
    ) -> PyResult<Self> {
        let drawn = released(py, || self.contents()?.sample(dim, num));
        drawn.map(Self::of_indices).or_raise("categorical_sample_log_prob")
    }
}
