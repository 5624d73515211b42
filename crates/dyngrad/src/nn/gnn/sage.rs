use super::Features;
use super::edges::weighted;
use super::root::Root;
use crate::nn::Linear;
use crate::{Expr, Parameters, Reduce, Result, Topology};

/// GraphSAGE (Hamilton, Ying and Leskovec, 2017): `yᵢ = xᵢ U + meanⱼ(xⱼ) W + b`, over
/// the edges from `j` to `i`.
///
/// Python: `GraphSage(inputs, outputs, *, target_inputs=None, reduce="mean", normalize=False, project=False,
/// root_weight=True, bias=True)`.
#[derive(Clone, Debug)]
pub struct GraphSage {
    own: Root,
    projection: Option<Linear>,
    neighbors: Linear,
    reduce: Reduce,
    normalize: bool,
}

/// The settings of a [`GraphSage`] that shape its parameters.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct GraphSageOptions {
    project: bool,
    root_weight: bool,
    bias: bool,
    target_inputs: Option<usize>,
}

impl Default for GraphSageOptions {
    fn default() -> Self {
        Self { project: false, root_weight: true, bias: true, target_inputs: None }
    }
}

impl GraphSageOptions {
    /// Sends `relu(xⱼ P + c)` in place of `xⱼ`, as the paper's pooling does. `P` and `c` are `projection/`.
    pub fn with_projection(self) -> Self {
        Self { project: true, ..self }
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

impl GraphSage {
    /// Adds `U` and `b` as `name/own/`, and `W` as `name/neighbors/`.
    pub fn new(parameters: &Parameters, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        Self::from_options(parameters, name, inputs, outputs, GraphSageOptions::default())
    }

    /// The layer with any of the options.
    pub fn from_options(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        outputs: usize,
        options: GraphSageOptions,
    ) -> Result<Self> {
        let GraphSageOptions { project, root_weight, bias, target_inputs } = options;
        parameters.add_layer(name, |scope| {
            Ok(Self {
                own: Root::own(scope, root_weight, bias, target_inputs.unwrap_or(inputs), outputs)?,
                neighbors: Linear::without_bias(scope, "neighbors", inputs, outputs)?,
                projection: project.then(|| Linear::new(scope, "projection", inputs, inputs)).transpose()?,
                reduce: Reduce::Mean,
                normalize: false,
            })
        })
    }

    /// Scales each row of the result to a length of 1.
    #[must_use]
    pub fn with_normalized_rows(self) -> Self {
        Self { normalize: true, ..self }
    }

    /// Sets what takes the place of the mean. Only the sum and the mean take sparse features.
    #[must_use]
    pub fn with_reduce(self, reduce: Reduce) -> Self {
        Self { reduce, ..self }
    }

    /// Maps `[sources, inputs]` to `[targets, outputs]`. A bipartite graph takes a pair: its sources' rows and its
    /// targets'.
    #[track_caller]
    pub fn apply<'g>(&self, topology: &Topology, x: impl Into<Features<'g>>) -> Expr<'g> {
        self.convolve(topology, &x.into(), None)
    }

    /// With `weights` of `[edges]`, each `xⱼ` is multiplied by its edge's. The mean still divides by the number of edges.
    ///
    /// Python: `self(topology, x, *, weights=None)`.
    #[track_caller]
    pub fn apply_weighted<'g>(
        &self,
        topology: &Topology,
        x: impl Into<Features<'g>>,
        weights: Expr<'g>,
    ) -> Expr<'g> {
        self.convolve(topology, &x.into(), Some(weights))
    }

    #[track_caller]
    fn convolve<'g>(&self, topology: &Topology, x: &Features<'g>, weights: Option<Expr<'g>>) -> Expr<'g> {
        x.graph().compose("graph_sage", || {
            let mix = |h: Expr<'g>| {
                h.graph().compose("graph_sage", || {
                    Ok(weighted(h.at_sources(topology), topology, weights)?.reduce(self.reduce))
                })
            };
            let y = self.own.plus(topology, x, || {
                let sent = match &self.projection {
                    Some(layer) => x.project(layer)?.relu().into(),
                    None => x.clone(),
                };
                match self.reduce {
                    Reduce::Sum | Reduce::Mean => sent.propagate_along(topology, &self.neighbors, mix),
                    _ => Ok(self.neighbors.apply(mix(sent.sources(topology)?))),
                }
            })?;
            Ok(if self.normalize { y.l2_normalize(1e-12) } else { y })
        })
    }
}
