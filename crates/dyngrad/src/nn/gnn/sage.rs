use super::Features;
use crate::nn::Linear;
use crate::{Expr, Parameters, Reduce, Result, Topology};

/// GraphSAGE with the mean aggregator (Hamilton, Ying and Leskovec, 2017): `yᵢ = xᵢ U + meanⱼ(xⱼ) W + b`, over
/// the edges from `j` to `i`.
///
/// Python: `GraphSage(inputs, outputs)`.
#[derive(Clone, Debug)]
pub struct GraphSage {
    own: Linear,
    neighbors: Linear,
}

impl GraphSage {
    /// Adds `U` and `b` as `name/own/`, and `W` as `name/neighbors/`.
    pub fn new(parameters: &Parameters, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            let own = Linear::new(scope, "own", inputs, outputs)?;
            Ok(Self { own, neighbors: Linear::without_bias(scope, "neighbors", inputs, outputs)? })
        })
    }

    /// Maps `[sources, inputs]` to `[targets, outputs]`.
    #[track_caller]
    pub fn apply<'g>(&self, topology: &Topology, x: impl Into<Features<'g>>) -> Expr<'g> {
        let x = x.into();
        x.graph().compose("graph_sage", || {
            Ok(x.project_targets(topology, &self.own)?
                + x.propagate(&self.neighbors, |h| h.aggregate(topology, Reduce::Mean))?)
        })
    }
}
