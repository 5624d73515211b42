use super::features::matrix;
use super::{Features, check_one_sided};
use crate::nn::Linear;
use crate::{Expr, Parameters, Reduce, Result, Topology, concat};

/// The directed message passing network for molecules (Yang et al., 2019). States live on edges, and none
/// flows straight back along the [reverse](Topology::reverse_edge) of its own edge. For an edge from `j` to `i`:
///
/// ```text
/// h⁰ⱼᵢ = relu([xⱼ, eⱼᵢ] U)
/// hⱼᵢ ← relu(h⁰ⱼᵢ + (Σₖ hₖⱼ - hᵢⱼ) W)     for each step
/// yᵢ = relu([xᵢ, Σⱼ hⱼᵢ] V + b)
/// ```
///
/// With a pair of features for a bipartite graph, no edge follows another, so there are no steps.
///
/// Python: `DirectedMpnn(inputs, edge_inputs, outputs, *, steps, dropout: Rate = 0.0, target_inputs=None)`.
#[derive(Clone, Debug)]
pub struct DirectedMpnn {
    nodes: Linear,
    edges: Linear,
    message: Linear,
    output: Linear,
    steps: usize,
    dropout: f32,
}

impl DirectedMpnn {
    /// Adds the two parts of `U` as `name/nodes/` and `name/edges/`, `W` as `name/message/`, and `name/output/`.
    pub fn new(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        edge_inputs: usize,
        outputs: usize,
        steps: usize,
    ) -> Result<Self> {
        Self::from_target_inputs(parameters, name, inputs, edge_inputs, outputs, steps, inputs)
    }

    /// For a bipartite graph whose targets have `target_inputs` features, and its sources `inputs`.
    pub fn from_target_inputs(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        edge_inputs: usize,
        outputs: usize,
        steps: usize,
        target_inputs: usize,
    ) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            Ok(Self {
                nodes: Linear::without_bias(scope, "nodes", inputs, outputs)?,
                edges: Linear::without_bias(scope, "edges", edge_inputs, outputs)?,
                message: Linear::without_bias(scope, "message", outputs, outputs)?,
                output: Linear::new(scope, "output", target_inputs.saturating_add(outputs), outputs)?,
                steps,
                dropout: 0.0,
            })
        })
    }

    /// In training, drops this share of the states after each step.
    #[must_use]
    pub fn with_dropout(self, dropout: f32) -> Self {
        Self { dropout, ..self }
    }

    /// Maps `[nodes, inputs]` and `[edges, edge_inputs]` to `[nodes, outputs]`.
    #[track_caller]
    pub fn apply<'g>(&self, topology: &Topology, x: impl Into<Features<'g>>, edges: Expr<'g>) -> Expr<'g> {
        let x = x.into();
        x.graph().compose("directed_mpnn", || {
            let (from_node, from_edge) =
                (self.nodes.apply(x.sources(topology)?), self.edges.apply(matrix(edges)?));
            let first = (from_node.at_sources(topology) + from_edge.at_edges(topology)).to_edges().relu();
            let received = |h: Expr<'g>| h.at_edges(topology).reduce(Reduce::Sum);
            let output = |h| {
                let shape = self.output.weight().shape();
                let own = x.targets_of_width(topology, shape[0] - shape[1])?;
                Ok(self.output.apply(concat([own, received(h)])).relu())
            };
            if x.is_pair() {
                return output(first);
            }
            check_one_sided(topology)?;
            let (reversal, mut h) = (reversal(topology)?, first);
            for _ in 0..self.steps {
                let back = h.aggregate(&reversal, Reduce::Sum);
                let message = (received(h).at_sources(topology) - back.at_edges(topology)).to_edges();
                h = x.graph().check((first + self.message.apply(message)).relu().dropout(self.dropout))?;
            }
            output(h)
        })
    }
}

/// A graph over the edges, which leads to each from its reverse.
fn reversal(topology: &Topology) -> Result<Topology> {
    let mut pairs = Vec::with_capacity(topology.edge_count());
    for edge in 0..topology.edge_count() as u32 {
        pairs.extend(topology.reverse_edge(edge)?.map(|reverse| (reverse, edge)));
    }
    Ok(Topology::from_edges(topology.edge_count(), pairs)?)
}
