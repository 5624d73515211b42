//! Layers that give distributions over tags and words.

use dyngrad::internal::Handle;
use dyngrad::{Result, nn};
use pyo3::prelude::*;

use super::Settings;
use crate::errors::OrRaise;
use crate::expr::Expr;
use crate::ids::Ids;
use crate::indices::Indices;
use crate::model::collection::Collection;
use crate::operands::{Operand, Target};

/// For a layer's method that reads values.
fn choose<'py>(
    py: Python<'py>,
    name: &'static str,
    x: &Operand<'py>,
    choose: impl FnOnce(dyngrad::Expr<'_>) -> Result<Vec<usize>> + Send,
) -> PyResult<Vec<usize>> {
    let target = Target::of(py, [x])?;
    let x = target.with(name, |scope| Handle::of(scope.expr(x)?))?;
    target.0.get().compute(py, |graph| choose(x.within(graph)))
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
pub(super) struct Crf(nn::Crf);

#[pymethods]
impl Crf {
    #[new]
    fn new(collection: &Collection, layer: Settings<'_>) -> PyResult<Self> {
        nn::Crf::new(collection, &layer.name()?, layer.count("tags")?).map(Self).or_raise()
    }

    fn loss<'py>(&self, py: Python<'py>, scores: Operand<'py>, tags: Indices) -> PyResult<Expr> {
        Target::of(py, [&scores])?
            .record("loss", &|scope| Ok(self.0.loss(scope.expr(&scores)?, tags.strictly()?)))
    }

    fn decode<'py>(&self, py: Python<'py>, scores: Operand<'py>) -> PyResult<Vec<usize>> {
        choose(py, "decode", &scores, |scores| self.0.decode(scores))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
pub(super) struct FactoredSoftmax(nn::FactoredSoftmax);

#[pymethods]
impl FactoredSoftmax {
    #[new]
    fn new(collection: &Collection, layer: Settings<'_>) -> PyResult<Self> {
        let clusters: Vec<_> =
            layer.get::<Ids>("clusters")?.iter().map(|&cluster| cluster as usize).collect();
        let build =
            if layer.get("has_bias")? { nn::FactoredSoftmax::new } else { nn::FactoredSoftmax::without_bias };
        build(collection, &layer.name()?, layer.count("inputs")?, &clusters).map(Self).or_raise()
    }

    fn log_probabilities<'py>(&self, py: Python<'py>, x: Operand<'py>) -> PyResult<Expr> {
        Target::of(py, [&x])?
            .record("log_probabilities", &|scope| Ok(self.0.log_probabilities(scope.expr(&x)?)))
    }

    fn loss<'py>(&self, py: Python<'py>, x: Operand<'py>, words: Indices) -> PyResult<Expr> {
        Target::of(py, [&x])?.record("loss", &|scope| Ok(self.0.loss(scope.expr(&x)?, words.strictly()?)))
    }

    fn sample<'py>(&self, py: Python<'py>, x: Operand<'py>) -> PyResult<Vec<usize>> {
        choose(py, "sample", &x, |x| self.0.sample(x))
    }
}
