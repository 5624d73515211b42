use super::root::Root;
use super::{Features, Relations};
use crate::{Expr, Init, Parameter, Parameters, Reduce, Result, fail};

/// Relational graph convolution (Schlichtkrull et al., 2018): `yᵢ = xᵢ U + Σᵣ meanⱼ(xⱼ) Wᵣ + b`, over the edges
/// of type `r` from `j` to `i`.
///
/// Python: `RelationalGcn(inputs, outputs, relations, *, bases=None, blocks=None, reduce="mean", root_weight=True,
/// bias=True, target_inputs=None)`.
#[derive(Clone, Debug)]
pub struct RelationalGcn {
    own: Root,
    /// `[relations or bases, inputs, outputs / blocks]`
    weights: Parameter,
    /// `[relations, bases]`
    coefficients: Option<Parameter>,
    blocks: usize,
    reduce: Reduce,
}

/// The settings of a [`RelationalGcn`] that shape its parameters.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct RelationalGcnOptions {
    bases: Option<usize>,
    blocks: usize,
    root_weight: bool,
    bias: bool,
    target_inputs: Option<usize>,
}

impl Default for RelationalGcnOptions {
    fn default() -> Self {
        Self { bases: None, blocks: 1, root_weight: true, bias: true, target_inputs: None }
    }
}

impl RelationalGcnOptions {
    /// For many relations: each `Wᵣ` is a mixture of shared `bases`.
    pub fn with_bases(self, bases: usize) -> Self {
        Self { bases: Some(bases), ..self }
    }

    /// Makes each `Wᵣ` block-diagonal, with so many equal `blocks`. In `weights` they lie one below the other.
    pub fn with_blocks(self, blocks: usize) -> Self {
        Self { blocks, ..self }
    }

    /// Leaves out `xᵢ U`.
    pub fn without_root_weight(self) -> Self {
        Self { root_weight: false, ..self }
    }

    /// Leaves out `b`.
    pub fn without_bias(self) -> Self {
        Self { bias: false, ..self }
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
        let RelationalGcnOptions { bases, blocks, root_weight, bias, target_inputs } = options;
        if [inputs, outputs].iter().any(|width| width.checked_rem(blocks) != Some(0)) {
            fail!(
                Shape,
                "layer {name:?}: {inputs} inputs and {outputs} outputs do not split into {blocks} blocks"
            );
        }
        parameters.add_layer(name, |scope| {
            Ok(Self {
                own: Root::own(scope, root_weight, bias, target_inputs.unwrap_or(inputs), outputs)?,
                weights: add_matrices(scope, bases.unwrap_or(relations), inputs, outputs / blocks)?,
                coefficients: bases
                    .map(|bases| scope.add("coefficients", &[relations, bases], Init::Glorot))
                    .transpose()?,
                blocks,
                reduce: Reduce::Mean,
            })
        })
    }

    /// Sets what takes the place of the mean.
    #[must_use]
    pub fn with_reduce(self, reduce: Reduce) -> Self {
        Self { reduce, ..self }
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
            if self.blocks > 1 {
                let block_of_row = Vec::from_iter((0..shape[1]).map(|row| row * self.blocks / shape[1]));
                let spread =
                    weights.expand_dims(2) * graph.one_hot(&block_of_row, self.blocks).expand_dims(-1);
                weights = spread.reshape(&[weights.symbolic_shape()?[0], shape[1], shape[2] * self.blocks]);
            }
            self.own.plus(topology, x, || {
                relations.transform_weighted(x.sources(topology)?, edge_weights, self.reduce, weights)
            })
        })
    }
}
