//! `dyngrad._native.metrics`, for `dyngrad.metrics`, which gives it flat arrays.

use dyngrad::metrics;
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;

use crate::counts::Count;
use crate::errors::OrRaise;
use crate::resources::released;

type Array<'py, T> = Bound<'py, PyArray1<T>>;

#[pyfunction]
#[pyo3(signature = (scores: "NDArray[Any]", labels: "NDArray[Any]"))]
fn auc(py: Python<'_>, scores: &Array<'_, f64>, labels: &Array<'_, bool>) -> PyResult<f64> {
    let (scores, labels) = (scores.to_vec()?, labels.to_vec()?);
    released(py, || metrics::auc(&scores, &labels)).or_raise()
}

#[pyfunction]
#[pyo3(signature = (positives: "NDArray[Any]", negatives: "NDArray[Any]"))]
fn ranks(py: Python<'_>, positives: &Array<'_, f64>, negatives: &Array<'_, f64>) -> PyResult<Vec<f64>> {
    let (positives, negatives) = (positives.to_vec()?, negatives.to_vec()?);
    released(py, || metrics::ranks(&positives, &negatives)).or_raise()
}

#[pyfunction]
#[pyo3(signature = (positive, negatives: "NDArray[Any]"))]
fn rank(positive: f64, negatives: &Array<'_, f64>) -> PyResult<f64> {
    metrics::rank(positive, &negatives.to_vec()?).or_raise()
}

#[pyfunction]
#[pyo3(signature = (ranks: "NDArray[Any]"))]
fn mrr(ranks: &Array<'_, f64>) -> PyResult<f64> {
    metrics::mrr(&ranks.to_vec()?).or_raise()
}

#[pyfunction]
#[pyo3(signature = (ranks: "NDArray[Any]", k))]
fn hits_at(ranks: &Array<'_, f64>, k: Count) -> PyResult<f64> {
    metrics::hits_at(&ranks.to_vec()?, k.0).or_raise()
}

#[pyfunction]
#[pyo3(signature = (scores: "NDArray[Any]", labels: "NDArray[Any]", k))]
fn recall_at(scores: &Array<'_, f64>, labels: &Array<'_, bool>, k: Count) -> PyResult<Option<f64>> {
    metrics::recall_at(&scores.to_vec()?, &labels.to_vec()?, k.0).or_raise()
}

#[pymodule(name = "metrics", submodule)]
pub(crate) mod metrics_module {
    #[pymodule_export]
    use crate::metrics::{auc, hits_at, mrr, rank, ranks, recall_at};
}
