use super::Features;
use crate::nn::Linear;
use crate::topology::{Derived, Queries};
use crate::{Expr, Parameters, Reduce, Result, Topology};

/// Graph convolution (Kipf and Welling, 2017): `yᵢ = Σⱼ xⱼ W / √(dⱼ dᵢ) + b`, over the edges from `j` to `i`.
///
/// `dⱼ` counts the edges out of `j`, and `dᵢ` those into `i`. A node that no edge enters gets `b`. The layer
/// adds no self-loops: for the paper's model, give the graph one at every node.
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
                .map(|degrees| x.graph().degree_column(&degrees, |degree| degree.max(1.0).sqrt().recip()));
            x.mixed(&self.linear, |h| {
                (h.at_sources(topology) * leaving.at_sources(topology)).reduce(Reduce::Sum) * entering
            })
        })
    }

    /// [`apply`](Self::apply) for a `block` that was sampled from `whole`, with the degrees that the nodes have
    /// there. The result is then an unbiased estimate of that for the whole graph.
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
            let leaving = x.graph().degree_column(&leaving, |degree| degree.max(1.0).sqrt().recip());
            let entering = x.graph().degree_column(&entering, f32::sqrt);
            x.mixed(&self.linear, |h| {
                (h.at_sources(topology) * leaving.at_sources(topology)).reduce(Reduce::Mean) * entering
            })
        })
    }
}
