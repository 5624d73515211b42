use super::Features;
use super::edges::weighted;
use crate::nn::Linear;
use crate::{Expr, Parameters, Reduce, Result, Topology};

/// GraphSAGE (Hamilton, Ying and Leskovec, 2017): `yᵢ = xᵢ U + meanⱼ(xⱼ) W + b`, over
/// the edges from `j` to `i`.
///
/// Python: `GraphSage(inputs, outputs, *, target_inputs=None, reduce="mean")`.
#[derive(Clone, Debug)]
pub struct GraphSage {
    own: Linear,
    neighbors: Linear,
    reduce: Reduce,
}

impl GraphSage {
    /// Adds `U` and `b` as `name/own/`, and `W` as `name/neighbors/`.
    pub fn new(parameters: &Parameters, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        Self::from_target_inputs(parameters, name, inputs, outputs, inputs)
    }

    /// For a bipartite graph whose targets have `target_inputs` features, and its sources `inputs`.
    pub fn from_target_inputs(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        outputs: usize,
        target_inputs: usize,
    ) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            let own = Linear::new(scope, "own", target_inputs, outputs)?;
            Ok(Self {
                own,
                neighbors: Linear::without_bias(scope, "neighbors", inputs, outputs)?,
                reduce: Reduce::Mean,
            })
        })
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
            let own = x.project_targets(topology, &self.own)?;
            let mix = |h: Expr<'g>| {
                h.graph().compose("graph_sage", || {
                    Ok(weighted(h.at_sources(topology), topology, weights)?.reduce(self.reduce))
                })
            };
            Ok(own
                + match self.reduce {
                    Reduce::Sum | Reduce::Mean => x.propagate_along(topology, &self.neighbors, mix)?,
                    _ => self.neighbors.apply(mix(x.sources(topology)?)),
                })
        })
    }
}
