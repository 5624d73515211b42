//! Normalisation and attention.

use dyngrad::nn;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::Settings;
use crate::errors::OrRaise;
use crate::expr::Expr;
use crate::model::collection::Collection;
use crate::operands::{Operand, Target};

#[pyclass(frozen, module = "dyngrad._native.layers")]
pub(super) struct Norm(Kind);

enum Kind {
    Layer(nn::LayerNorm),
    Batch(nn::BatchNorm),
}

#[pymethods]
impl Norm {
    #[new]
    fn new(collection: &Collection, layer: Settings<'_>) -> PyResult<Self> {
        let (name, width, epsilon) = (layer.name()?, layer.count("width")?, layer.not_negative("epsilon")?);
        Ok(Self(match name.as_str() {
            "layer_norm" => {
                Kind::Layer(nn::LayerNorm::new(collection, &name, width).or_raise()?.with_epsilon(epsilon))
            }
            _ => {
                let norm = nn::BatchNorm::new(collection, &name, width).or_raise()?;
                match layer.get("momentum")? {
                    share @ 0.0..=1.0 => Kind::Batch(norm.with_epsilon(epsilon).with_momentum(share)),
                    other => {
                        return Err(PyValueError::new_err(format!(
                            "momentum is {other}; expected a share from 0 to 1"
                        )));
                    }
                }
            }
        }))
    }

    fn apply<'py>(&self, py: Python<'py>, x: Operand<'py>) -> PyResult<Expr> {
        let target = Target::of(py, [&x])?;
        match &self.0 {
            Kind::Layer(norm) => target.record("LayerNorm", &|scope| Ok(norm.apply(scope.expr(&x)?))),
            Kind::Batch(norm) => target.record("BatchNorm", &|scope| Ok(norm.apply(scope.expr(&x)?))),
        }
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
pub(super) struct Attention(nn::MultiHeadAttention);

#[pymethods]
impl Attention {
    #[new]
    fn new(collection: &Collection, layer: Settings<'_>) -> PyResult<Self> {
        let attention = nn::MultiHeadAttention::new(
            collection,
            &layer.name()?,
            layer.count("width")?,
            layer.count("heads")?,
        )
        .or_raise()?;
        Ok(Self(if layer.get("causal")? { attention.with_causal_mask() } else { attention }))
    }

    fn project<'py>(&self, py: Python<'py>, memory: Operand<'py>) -> PyResult<(Expr, Expr)> {
        Target::of(py, [&memory])?
            .record_pair("MultiHeadAttention", &|scope| Ok(self.0.project(scope.expr(&memory)?)))
    }

    fn attend<'py>(
        &self,
        py: Python<'py>,
        x: Operand<'py>,
        keys: Operand<'py>,
        values: Operand<'py>,
    ) -> PyResult<Expr> {
        Target::of(py, [&x, &keys, &values])?.record("MultiHeadAttention", &|scope| {
            Ok(self.0.attend(scope.expr(&x)?, scope.expr(&keys)?, scope.expr(&values)?))
        })
    }
}
