use super::{Features, in_fastest_order};
use crate::nn::Linear;
use crate::{Expr, Init, Parameter, Parameters, Reduce, Result, Topology, fail};

/// Dynamic graph attention, or GATv2 (Brody, Alon and Yahav, 2022). Unlike in a [`Gat`](super::Gat), each node can
/// rank its neighbours in its own way. For each head, over the edges from `j` to `i`:
///
/// ```text
/// zⱼ = xⱼ Ws + bs
/// αᵢⱼ = softmaxⱼ(a · leaky_relu(zⱼ + xᵢ Wt + bt))
/// yᵢ = Σⱼ αᵢⱼ zⱼ + b
/// ```
///
/// The heads' results, each of `outputs`, lie side by side. The layer adds no self-loops, and a node that no edge
/// enters gets `b`. It stores a row of `heads · outputs` for each edge, which a `Gat` does not.
///
/// Python: `GatV2(inputs, outputs, heads=1, *, dropout: Rate = 0.0, slope=0.2)`.
#[derive(Clone, Debug)]
pub struct GatV2 {
    source: Linear,
    target: Linear,
    attention: Parameter,
    bias: Parameter,
    heads: usize,
    outputs: usize,
    slope: f32,
    dropout: f32,
}

impl GatV2 {
    /// Adds `Ws` and `bs` as `name/source/`, `Wt` and `bt` as `name/target/`, `a` as `name/attention`, and `name/bias`.
    pub fn new(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        outputs: usize,
        heads: usize,
    ) -> Result<Self> {
        if heads == 0 {
            fail!(Usage, "layer {name:?} has no heads; expected at least one");
        }
        let width = outputs.saturating_mul(heads);
        parameters.add_layer(name, |scope| {
            Ok(Self {
                source: Linear::new(scope, "source", inputs, width)?,
                target: Linear::new(scope, "target", inputs, width)?,
                attention: scope.add("attention", &[heads, outputs], Init::Glorot)?,
                bias: scope.add("bias", &[width], Init::Zeros)?,
                heads,
                outputs,
                slope: 0.2,
                dropout: 0.0,
            })
        })
    }

    /// In training, drops this share of the weights `α`.
    #[must_use]
    pub fn with_dropout(self, dropout: f32) -> Self {
        Self { dropout, ..self }
    }

    /// Sets the slope of `leaky_relu` below zero, which is otherwise 0.2.
    #[must_use]
    pub fn with_slope(self, slope: f32) -> Self {
        Self { slope, ..self }
    }

    /// Maps `[sources, inputs]` to `[targets, heads · outputs]`.
    #[track_caller]
    pub fn apply<'g>(&self, topology: &Topology, x: impl Into<Features<'g>>) -> Expr<'g> {
        let (x, heads, outputs) = (x.into(), self.heads, self.outputs);
        x.graph().compose("gat_v2", || {
            let (z, as_target) = (x.project(&self.source)?, x.project_targets(topology, &self.target)?);
            let topology = in_fastest_order(topology);
            let hidden = (z.at_sources(topology) + as_target.at_targets(topology)).to_edges();
            // As one row for all heads, `a` repeats over the edges without a copy.
            let terms = hidden.leaky_relu(self.slope) * x.graph().parameter(&self.attention).flatten();
            let scores = terms.reshape(&[topology.edge_count(), heads, outputs]).sum_axis(-1);
            let weights = scores.edge_softmax(topology).dropout(self.dropout).expand_dims(-1);
            let z = z.reshape(&[topology.source_count(), heads, outputs]);
            let y = (z.at_sources(topology) * weights.at_edges(topology)).reduce(Reduce::Sum);
            Ok(y.reshape(&[topology.target_count(), heads * outputs]) + &self.bias)
        })
    }
}
