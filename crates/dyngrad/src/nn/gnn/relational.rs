use super::{Features, Relations};
use crate::nn::Linear;
use crate::{Expr, Init, Parameter, Parameters, Reduce, Result};

/// Relational graph convolution (Schlichtkrull et al., 2018): `yᵢ = xᵢ U + Σᵣ meanⱼ(xⱼ) Wᵣ + b`, over the edges
/// of type `r` from `j` to `i`.
///
/// Python: `RelationalGcn(inputs, outputs, relations, *, bases=None, target_inputs=None)`.
#[derive(Clone, Debug)]
pub struct RelationalGcn {
    own: Linear,
    /// `[relations or bases, inputs, outputs]`
    weights: Parameter,
    /// `[relations, bases]`
    coefficients: Option<Parameter>,
}

/// The settings of a [`RelationalGcn`] that shape its parameters.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct RelationalGcnOptions {
    bases: Option<usize>,
    target_inputs: Option<usize>,
}

impl RelationalGcnOptions {
    /// For many relations: each `Wᵣ` is a mixture of shared `bases`.
    pub fn with_bases(self, bases: usize) -> Self {
        Self { bases: Some(bases), ..self }
    }

    /// For a bipartite graph whose targets have `target_inputs` features, and its sources `inputs`.
    pub fn with_target_inputs(self, target_inputs: usize) -> Self {
        Self { target_inputs: Some(target_inputs), ..self }
    }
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
        Self::from_options(parameters, name, inputs, outputs, relations, RelationalGcnOptions::default())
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
        Self::from_options(
            parameters,
            name,
            inputs,
            outputs,
            relations,
            RelationalGcnOptions::default().with_bases(bases),
        )
    }

    /// The layer with any of the options.
    pub fn from_options(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        outputs: usize,
        relations: usize,
        options: RelationalGcnOptions,
    ) -> Result<Self> {
        let RelationalGcnOptions { bases, target_inputs } = options;
        parameters.add_layer(name, |scope| {
            Ok(Self {
                own: Linear::new(scope, "own", target_inputs.unwrap_or(inputs), outputs)?,
                weights: add_matrices(scope, bases.unwrap_or(relations), inputs, outputs)?,
                coefficients: bases
                    .map(|bases| scope.add("coefficients", &[relations, bases], Init::Glorot))
                    .transpose()?,
            })
        })
    }

    /// Maps `[sources, inputs]` to `[targets, outputs]`.
    #[track_caller]
    pub fn apply<'g>(&self, relations: &Relations, x: impl Into<Features<'g>>) -> Expr<'g> {
        self.convolve(relations, &x.into(), None)
    }

    /// With `weights` of `[edges]`, each `xⱼ` is multiplied by its edge's. The mean still divides by the number of edges.
    ///
    /// Python: `self(relations, x, *, weights=None)`.
    #[track_caller]
    pub fn apply_weighted<'g>(
        &self,
        relations: &Relations,
        x: impl Into<Features<'g>>,
        weights: Expr<'g>,
    ) -> Expr<'g> {
        self.convolve(relations, &x.into(), Some(weights))
    }

    #[track_caller]
    fn convolve<'g>(
        &self,
        relations: &Relations,
        x: &Features<'g>,
        edge_weights: Option<Expr<'g>>,
    ) -> Expr<'g> {
        let (graph, topology) = (x.graph(), relations.topology());
        graph.compose("relational_gcn", || {
            let (mut weights, shape) = (graph.parameter(&self.weights), self.weights.shape());
            if let Some(coefficients) = &self.coefficients {
                let mixed =
                    graph.parameter(coefficients).matmul(weights.reshape(&[shape[0], shape[1] * shape[2]]));
                weights = mixed.reshape(&[coefficients.shape()[0], shape[1], shape[2]]);
            }
            Ok(x.project_targets(topology, &self.own)?
                + relations.transform_weighted(x.sources(topology)?, edge_weights, Reduce::Mean, weights)?)
        })
    }
}
