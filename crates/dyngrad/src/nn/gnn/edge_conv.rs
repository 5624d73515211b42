use super::Features;
use super::edges::weighted;
use crate::nn::{Activation, Mlp, Norm};
use crate::{Expr, Parameters, Reduce, Result, Topology, concat};

/// Edge convolution (Wang et al., 2019): `yᵢ = maxⱼ MLP([xᵢ, xⱼ - xᵢ])`, over the edges from `j` to `i`.
///
/// The MLP has `hidden` layers of the given sizes, and ends with a linear one. For the paper's dynamic graphs, give each
/// layer the [`Topology::knn_graph`] of its input. A node that no edge enters gets zeros.
///
/// Python: `EdgeConv(inputs, outputs, *, hidden: Sizes = (), activation="relu", norm=None, reduce="max")`.
#[derive(Clone, Debug)]
pub struct EdgeConv {
    mlp: Mlp,
    reduce: Reduce,
}

impl EdgeConv {
    /// Adds an [`Mlp`] as `name/mlp/`.
    pub fn new(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        outputs: usize,
        hidden: &[usize],
    ) -> Result<Self> {
        let mlp = Mlp::between(&parameters.scope(name), "mlp", inputs.saturating_mul(2), hidden, outputs)?;
        Ok(Self { mlp, reduce: Reduce::Max })
    }

    /// Sets the MLP's activation, which is otherwise ReLU.
    #[must_use]
    pub fn with_activation(self, activation: Activation) -> Self {
        Self { mlp: self.mlp.with_activation(activation), ..self }
    }

    /// Normalises the MLP's hidden layers, by `"batch"`, `"layer"` or `"graph_layer"` norm.
    pub fn with_norm(self, norm: Norm) -> Result<Self> {
        Ok(Self { mlp: self.mlp.with_norm(norm)?, ..self })
    }

    /// Sets what takes the place of the maximum.
    #[must_use]
    pub fn with_reduce(self, reduce: Reduce) -> Self {
        Self { reduce, ..self }
    }

    /// Maps `[sources, inputs]` to `[targets, outputs]`.
    #[track_caller]
    pub fn apply<'g>(&self, topology: &Topology, x: impl Into<Features<'g>>) -> Expr<'g> {
        self.convolve(topology, x.into(), None)
    }

    /// With `weights` of `[edges]`, each edge's result of the MLP is multiplied by its weight.
    ///
    /// Python: `self(topology, x, *, weights=None)`.
    #[track_caller]
    pub fn apply_weighted<'g>(
        &self,
        topology: &Topology,
        x: impl Into<Features<'g>>,
        weights: Expr<'g>,
    ) -> Expr<'g> {
        self.convolve(topology, x.into(), Some(weights))
    }

    #[track_caller]
    fn convolve<'g>(&self, topology: &Topology, x: Features<'g>, weights: Option<Expr<'g>>) -> Expr<'g> {
        x.graph().compose("edge_conv", || {
            let [sources, targets] = x.both_of_width(topology, self.mlp.inputs() / 2)?;
            let (from, to) = (sources.at_sources(topology), targets.at_targets(topology));
            let messages = self.mlp.apply(concat([to.to_edges(), (from - to).to_edges()]));
            Ok(weighted(messages.at_edges(topology), topology, weights)?.reduce(self.reduce))
        })
    }
}
