//! GCN, GraphSAGE and GAT over weighted edges, with the parameters of the plain layers.

use anyhow::{Context, Result};
use dyngrad::nn::Features;
use dyngrad::topology::{Derived, Queries};
use dyngrad::{Expr, Parameter, Parameters, Reduce, Topology};

use crate::arguments::Architecture;

/// The slope of GAT's `leaky_relu`.
const SLOPE: f32 = 0.2;
/// The score of an edge without weight. It is finite, since a node may have no other.
const LOWEST_SCORE: f32 = -1e4;

pub struct WeightedLayer {
    weight: Parameter,
    bias: Parameter,
    /// GraphSAGE's weights for the node itself.
    own: Option<Parameter>,
    /// GAT's vectors for sources and targets.
    attention: Option<[Parameter; 2]>,
    dropout: f32,
}

impl WeightedLayer {
    /// Takes over the parameters that a plain layer has added to `scope`.
    pub fn new(scope: &Parameters, model: Architecture, dropout: f32) -> Result<Self> {
        let get = |name| scope.get(name).with_context(|| format!("the layer has no parameter {name:?}"));
        let is_sage = model == Architecture::Sage;
        Ok(Self {
            weight: get(if is_sage { "neighbors/weight" } else { "weight" })?,
            bias: get(if is_sage { "own/bias" } else { "bias" })?,
            own: is_sage.then(|| get("own/weight")).transpose()?,
            attention: if model == Architecture::Gat { Some([get("source")?, get("target")?]) } else { None },
            dropout,
        })
    }

    /// `shares` has a factor for each edge of `whole`.
    pub fn apply<'g>(
        &self,
        whole: &Topology,
        block: Option<&Derived>,
        shares: &[f32],
        x: &Features<'g>,
    ) -> Result<Expr<'g>> {
        let (topology, z) = (block.map_or(whole, Derived::topology), x.matmul(&self.weight)?);
        let (count, targets) = (topology.edge_count(), topology.target_count());
        let edges = (0..count).map(|edge| block.map_or(edge, |block| block.parent_edges()[edge] as usize));
        let Some([source, target]) = &self.attention else {
            // The mean over a sample of a node's edges, times their whole number, estimates their sum.
            let factor = |edge: usize| Ok(shares[edge] * whole.in_degree(whole.targets()[edge])? as f32);
            let factors = z.graph().input(&edges.map(factor).collect::<Result<Vec<_>>>()?, &[count, 1]);
            let passed =
                (z.at_sources(topology) * factors.at_edges(topology)).reduce(Reduce::Mean) + &self.bias;
            let Some(own) = &self.own else { return Ok(passed) };
            return Ok(passed + x.matmul(own)?.slice(0, ..targets));
        };
        let (heads, width) = (source.shape()[0], source.shape()[1]);
        let z = z.reshape(&[topology.source_count(), heads, width]);
        let [as_source, as_target] = [source, target].map(|vectors| (z * vectors).sum_axis(-1));
        let scores =
            (as_source.at_sources(topology) + as_target.slice(0, ..targets).at_targets(topology)).to_edges();
        // Adding a share's logarithm multiplies the attention by the share.
        let priors: Vec<_> = edges.map(|edge| shares[edge].ln().max(LOWEST_SCORE)).collect();
        let attention =
            (scores.leaky_relu(SLOPE) + z.graph().input(&priors, &[count, 1])).edge_softmax(topology);
        let messages = z.dropout(self.dropout).at_sources(topology)
            * attention.dropout(self.dropout).expand_dims(-1).at_edges(topology);
        Ok(messages.reduce(Reduce::Sum).reshape(&[targets, heads * width]) + &self.bias)
    }
}
