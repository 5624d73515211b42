use super::Features;
use crate::nn::Linear;
use crate::{Expr, Parameters, Reduce, Result, Topology};

/// GraphSAGE with the mean aggregator (Hamilton, Ying and Leskovec, 2017): `yᵢ = xᵢ U + meanⱼ(xⱼ) W + b`, over
/// the edges from `j` to `i`.
///
/// Python: `GraphSage(inputs, outputs, *, target_inputs=None)`.
#[derive(Clone, Debug)]
pub struct GraphSage {
    own: Linear,
    neighbors: Linear,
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
            Ok(Self { own, neighbors: Linear::without_bias(scope, "neighbors", inputs, outputs)? })
        })
    }

    /// Maps `[sources, inputs]` to `[targets, outputs]`. A bipartite graph takes a pair: its sources' rows and its
    /// targets'.
    #[track_caller]
    pub fn apply<'g>(&self, topology: &Topology, x: impl Into<Features<'g>>) -> Expr<'g> {
        let x = x.into();
        x.graph().compose("graph_sage", || {
            Ok(x.project_targets(topology, &self.own)?
                + x.propagate(&self.neighbors, |h| h.aggregate(topology, Reduce::Mean))?)
        })
    }
}
