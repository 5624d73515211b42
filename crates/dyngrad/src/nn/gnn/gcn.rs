use super::Features;
use crate::nn::Linear;
use crate::topology::{Derived, Queries};
use crate::{Expr, Graph, Parameters, Reduce, Result, Topology, fail};

/// Graph convolution (Kipf and Welling, 2017): `yᵢ = Σⱼ xⱼ W / √(dⱼ dᵢ) + b`, over the edges from `j` to `i`.
///
/// `dⱼ` counts the edges out of `j`, and `dᵢ` those into `i`. A node that no edge enters gets `b`. The layer
/// adds no self-loops: for the paper's model, give the graph one at every node.
///
/// Python: `Gcn(inputs, outputs)`.
#[derive(Clone, Debug)]
pub struct Gcn {
    linear: Linear,
}

impl Gcn {
    /// Adds `name/weight` and `name/bias`, as a [`Linear`] does.
    pub fn new(parameters: &Parameters, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        Ok(Self { linear: Linear::new(parameters, name, inputs, outputs)? })
    }

    /// Maps `[sources, inputs]` to `[targets, outputs]`.
    #[track_caller]
    pub fn apply<'g>(&self, topology: &Topology, x: impl Into<Features<'g>>) -> Expr<'g> {
        let x = x.into();
        x.graph().compose("gcn", || {
            let [leaving, entering] = [topology.out_degrees(), topology.in_degrees()]
                .map(|degrees| degree_column(x.graph(), &degrees, |degree| degree.max(1.0).sqrt().recip()));
            x.propagate(&self.linear, |h| {
                (h.at_sources(topology) * leaving.at_sources(topology)).reduce(Reduce::Sum) * entering
            })
        })
    }

    /// With `weights` of `[edges]`: `yᵢ = Σⱼ wⱼᵢ xⱼ W / √(dⱼ dᵢ) + b`.
    ///
    /// The degrees are then sums of weights, so an edge of weight 2 is like two edges, and one of weight 0 like
    /// none. The weights get gradients too. A degree below zero gives NaN.
    ///
    /// Python: `self(topology, x, *, weights=None)`.
    #[track_caller]
    pub fn apply_weighted<'g>(
        &self,
        topology: &Topology,
        x: impl Into<Features<'g>>,
        weights: Expr<'g>,
    ) -> Expr<'g> {
        let x = x.into();
        x.graph().compose("gcn", || {
            let (shape, count) = (weights.symbolic_shape()?, topology.edge_count());
            if shape[..] != [count] {
                fail!(Shape, "the weights are {shape:?}; expected [{count}], one for each edge");
            }
            let weights = weights.expand_dims(-1);
            let [leaving, entering] = [&topology.reversed(), topology].map(|direction| {
                let degrees = weights.at_edges(direction).reduce(Reduce::Sum);
                // A degree of 0 counts as 1, which keeps values and gradients finite.
                1.0 / (degrees + degrees.equal(0.0)).sqrt()
            });
            let shares = (weights.at_edges(topology) * leaving.at_sources(topology)).to_edges();
            x.propagate(&self.linear, |h| {
                (h.at_sources(topology) * shares.at_edges(topology)).reduce(Reduce::Sum) * entering
            })
        })
    }

    /// The layer on a `block` that was sampled from `whole`, with the degrees that the nodes have
    /// there. The result is then an unbiased estimate of that for the whole graph.
    ///
    /// Python: `sampled(whole, block, x)`.
    #[track_caller]
    pub fn apply_sampled<'g>(
        &self,
        whole: &Topology,
        block: &Derived,
        x: impl Into<Features<'g>>,
    ) -> Expr<'g> {
        let (x, topology, nodes) = (x.into(), block.topology(), block.parent_nodes());
        x.graph().compose("gcn", || {
            let (mut leaving, mut entering) = (Vec::new(), Vec::new());
            for (own, &node) in nodes.iter().enumerate() {
                leaving.push(whole.out_degree(node)? as u32);
                entering.extend((own < topology.target_count()).then_some(whole.in_degree(node)? as u32));
            }
            let leaving = degree_column(x.graph(), &leaving, |degree| degree.max(1.0).sqrt().recip());
            let entering = degree_column(x.graph(), &entering, f32::sqrt);
            x.propagate(&self.linear, |h| {
                (h.at_sources(topology) * leaving.at_sources(topology)).reduce(Reduce::Mean) * entering
            })
        })
    }
}

/// A function of each degree, as `[nodes, 1]`.
fn degree_column<'g>(graph: &'g Graph, degrees: &[u32], function: impl Fn(f32) -> f32) -> Expr<'g> {
    let values: Vec<_> = degrees.iter().map(|&degree| function(degree as f32)).collect();
    graph.input(&values, &[values.len(), 1])
}
