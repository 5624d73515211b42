use super::edges::weight_column;
use super::{Features, check_one_sided, degree_column};
use crate::nn::Linear;
use crate::topology::{Derived, Queries};
use crate::{Expr, Messages, Parameters, Reduce, Result, Topology};

/// Graph convolution (Kipf and Welling, 2017): `yᵢ = Σⱼ xⱼ W / √(dⱼ dᵢ) + b`, over the edges from `j` to `i`.
///
/// `dⱼ` counts the edges out of `j`, and `dᵢ` those into `i`. A node that no edge enters gets `b`. The layer
/// adds no self-loops: for the paper's model, give the graph one at every node. Of a pair of features, it uses the sources'.
///
/// Python: `Gcn(inputs, outputs, *, in_degrees=False, bias=True)`.
#[derive(Clone, Debug)]
pub struct Gcn {
    linear: Linear,
    in_degrees: bool,
}

impl Gcn {
    /// Adds `name/weight` and `name/bias`, as a [`Linear`] does.
    pub fn new(parameters: &Parameters, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        Ok(Self { linear: Linear::new(parameters, name, inputs, outputs)?, in_degrees: false })
    }

    /// The layer without `b`.
    pub fn without_bias(parameters: &Parameters, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        Ok(Self { linear: Linear::without_bias(parameters, name, inputs, outputs)?, in_degrees: false })
    }

    /// Makes `dⱼ` count the edges into `j`, as in PyG's `GCNConv`. A node that no edge enters then sends nothing.
    ///
    /// This matters only in a directed graph. The sources of a bipartite graph or a block have no such degrees, except in
    /// [`apply_sampled`](Self::apply_sampled).
    #[must_use]
    pub fn with_in_degrees(self) -> Self {
        Self { in_degrees: true, ..self }
    }

    /// The graph whose in-degrees are the `dⱼ`.
    fn counted_at_sources(&self, topology: &Topology) -> Result<Topology> {
        if self.in_degrees {
            check_one_sided(topology).map(|()| topology.clone())
        } else {
            Ok(topology.reversed())
        }
    }

    /// Maps `[sources, inputs]` to `[targets, outputs]`.
    #[track_caller]
    pub fn apply<'g>(&self, topology: &Topology, x: impl Into<Features<'g>>) -> Expr<'g> {
        let x = x.into();
        x.graph().compose("gcn", || {
            x.check(topology)?;
            let of_sources = match self.in_degrees {
                true => check_one_sided(topology).map(|()| topology.in_degrees())?,
                false => topology.out_degrees(),
            };
            let [leaving, entering] = [of_sources, topology.in_degrees()]
                .map(|degrees| degree_column(x.graph(), &degrees, inverse_root));
            x.propagate(&self.linear, |h| scaled(h, leaving, topology).reduce(Reduce::Sum) * entering)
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
            x.check(topology)?;
            let weights = weight_column(topology, weights)?;
            let [leaving, entering] = [&self.counted_at_sources(topology)?, topology].map(|direction| {
                let degrees = weights.at_edges(direction).reduce(Reduce::Sum);
                // A degree of 0 counts as 1, which keeps values and gradients finite.
                let factors = 1.0 / (degrees + degrees.equal(0.0)).sqrt();
                if self.in_degrees { factors * degrees.not_equal(0.0) } else { factors }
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
            let counted = self.counted_at_sources(whole)?;
            let leaving = nodes.iter().map(|&node| Ok(counted.in_degree(node)? as u32));
            let leaving: Vec<_> = leaving.collect::<Result<_>>()?;
            // In a bipartite block, only the edges say which nodes the targets are.
            let mut entering = vec![0; topology.target_count()];
            for (&target, &edge) in topology.targets().iter().zip(block.parent_edges()) {
                entering[target as usize] = whole.in_degree(whole.edge_ends(edge)?.1)? as u32;
            }
            let leaving = degree_column(x.graph(), &leaving, inverse_root);
            let entering = degree_column(x.graph(), &entering, f32::sqrt);
            x.propagate(&self.linear, |h| scaled(h, leaving, topology).reduce(Reduce::Mean) * entering)
        })
    }
}

/// The sources' rows, times their `factors`.
fn scaled<'g, 't>(rows: Expr<'g>, factors: Expr<'g>, topology: &'t Topology) -> Messages<'g, 't> {
    /// Up to this width, a pass over the nodes costs less than a second operand at each edge.
    const NARROW: usize = 32;
    match rows.symbolic_shape().as_deref() {
        Ok(&[_, width]) if width <= NARROW => (rows * factors).at_sources(topology),
        _ => rows.at_sources(topology) * factors.at_sources(topology),
    }
}

fn inverse_root(degree: f32) -> f32 {
    if degree == 0.0 { 0.0 } else { degree.sqrt().recip() }
}
