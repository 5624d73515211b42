use super::{Relations, target_rows};
use crate::nn::Linear;
use crate::{Expr, Init, Parameter, Parameters, Reduce, Result};

/// Relational graph convolution (Schlichtkrull et al., 2018): `yᵢ = xᵢ U + Σᵣ meanⱼ(xⱼ) Wᵣ + b`, over the edges
/// of type `r` from `j` to `i`.
///
/// Python: `RelationalGcn(inputs, outputs, relations, *, bases=None)`.
#[derive(Clone, Debug)]
pub struct RelationalGcn {
    own: Linear,
    /// `[relations or bases, inputs, outputs]`
    weights: Parameter,
    /// `[relations, bases]`
    coefficients: Option<Parameter>,
}

/// Adds a stack of matrices, each drawn as [`Init::Glorot`] would draw it.
pub(super) fn add_matrices(
    scope: &Parameters,
    count: usize,
    inputs: usize,
    outputs: usize,
) -> Result<Parameter> {
    let limit = (6.0 / inputs.saturating_add(outputs).max(1) as f32).sqrt();
    scope.add("weights", &[count, inputs, outputs], Init::Uniform(limit))
}

impl RelationalGcn {
    /// Adds `U` and `b` as `name/own/`, and `name/weights` of `[relations, inputs, outputs]`.
    pub fn new(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        outputs: usize,
        relations: usize,
    ) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            let own = Linear::new(scope, "own", inputs, outputs)?;
            Ok(Self { own, weights: add_matrices(scope, relations, inputs, outputs)?, coefficients: None })
        })
    }

    /// For many relations: each `Wᵣ` is a mixture of shared `bases`.
    ///
    /// Adds those as `name/weights`, and `name/coefficients` of `[relations, bases]`.
    pub fn from_bases(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        outputs: usize,
        relations: usize,
        bases: usize,
    ) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            let layer = Self::new(parameters, name, inputs, outputs, bases)?;
            Ok(Self {
                coefficients: Some(scope.add("coefficients", &[relations, bases], Init::Glorot)?),
                ..layer
            })
        })
    }

    /// Maps `[sources, inputs]` to `[targets, outputs]`.
    #[track_caller]
    pub fn apply<'g>(&self, relations: &Relations, x: Expr<'g>) -> Expr<'g> {
        let graph = x.graph();
        graph.compose("relational_gcn", || {
            let (mut weights, shape) = (graph.parameter(&self.weights), self.weights.shape());
            if let Some(coefficients) = &self.coefficients {
                let mixed =
                    graph.parameter(coefficients).matmul(weights.reshape(&[shape[0], shape[1] * shape[2]]));
                weights = mixed.reshape(&[coefficients.shape()[0], shape[1], shape[2]]);
            }
            Ok(self.own.apply(target_rows(relations.topology(), x)?)
                + relations.transform(x, Reduce::Mean, weights)?)
        })
    }
}
