use super::{Features, check_shape, compose_pair};
use crate::nn::any_norm::AnyNorm;
use crate::nn::{Activation, Mlp, MultiHeadAttention, Norm};
use crate::{Expr, Parameters, Result, Topology, check_fits};

/// The general, powerful, scalable graph transformer, or GPS (Rampášek et al., 2022). It joins the result `m` of any
/// message-passing layer with attention among all the nodes of a graph:
///
/// ```text
/// h = norm(x + m) + norm(x + attention(x))
/// y = norm(h + MLP(h))
/// ```
///
/// Call it as `gps(topology, x, convolution(topology, x))`. In a batch, no node sees another graph's. In a bipartite
/// graph or a block, the targets attend to one another. The paper's `norm` is `"batch"`, which in training needs all the
/// graphs in one batch or one `map`; `"layer"`, `None` and `"graph_layer"`, a layer norm over each whole graph, do not.
///
/// Python: `Gps(width, heads=1, *, norm="layer", activation="relu", dropout: Rate = 0.0,
/// attention_dropout: Rate = 0.0)`.
#[derive(Clone, Debug)]
pub struct Gps {
    attention: MultiHeadAttention,
    mlp: Mlp,
    local_norm: AnyNorm,
    attention_norm: AnyNorm,
    output_norm: AnyNorm,
    dropout: f32,
    attention_dropout: f32,
}

impl Gps {
    /// Adds a [`MultiHeadAttention`] as `name/attention/`, an [`Mlp`] with a hidden layer of twice the `width` as
    /// `name/mlp/`, and any `name/local_norm/`, `name/attention_norm/` and `name/output_norm/`.
    pub fn new(
        parameters: &Parameters,
        name: &str,
        width: usize,
        heads: usize,
        norm: Option<Norm>,
    ) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            Ok(Self {
                attention: MultiHeadAttention::new(scope, "attention", width, heads)?,
                mlp: Mlp::new(scope, "mlp", &[width, width.saturating_mul(2), width])?,
                local_norm: AnyNorm::new(scope, "local_norm", width, norm)?,
                attention_norm: AnyNorm::new(scope, "attention_norm", width, norm)?,
                output_norm: AnyNorm::new(scope, "output_norm", width, norm)?,
                dropout: 0.0,
                attention_dropout: 0.0,
            })
        })
    }

    /// Sets the MLP's activation, which is otherwise ReLU.
    #[must_use]
    pub fn with_activation(self, activation: Activation) -> Self {
        Self { mlp: self.mlp.with_activation(activation), ..self }
    }

    /// In training, drops this share of the MLP's hidden units, and of each term that is added to `x` or `h`.
    #[must_use]
    pub fn with_dropout(self, dropout: f32) -> Self {
        Self { mlp: self.mlp.with_dropout(dropout), dropout, ..self }
    }

    /// In training, drops this share of the attention's weights.
    #[must_use]
    pub fn with_attention_dropout(self, attention_dropout: f32) -> Self {
        Self { attention_dropout, ..self }
    }

    /// Maps `x` and the `local` result `m`, both of `[nodes, width]`, to `[nodes, width]`. If `local` is `None`, `h` has
    /// only its second term.
    ///
    /// Python: `self(topology, x, local=None)`.
    #[track_caller]
    pub fn apply<'g>(
        &self,
        topology: &Topology,
        x: impl Into<Features<'g>>,
        local: Option<Expr<'g>>,
    ) -> Expr<'g> {
        let x = x.into();
        x.graph().compose("gps", || {
            let x = x.targets_of_width(topology, self.mlp.inputs())?;
            let global = self.attention.within(topology, x, self.attention_dropout);
            let mut h = self.attention_norm.apply_on(topology, x + global.dropout(self.dropout));
            if let Some(local) = local {
                check_shape(local, "the local result", &[topology.target_count(), self.mlp.inputs()])?;
                h += self.local_norm.apply_on(topology, x + local.dropout(self.dropout));
            }
            Ok(self.output_norm.apply_on(topology, h + self.mlp.apply(h).dropout(self.dropout)))
        })
    }

    /// The layer's result, and the attention's weights before dropout, of `[pairs, heads]`. A graph of `n` nodes has
    /// `n²` rows, with the weight that node `i` gives node `j` in row `n i + j`. The graphs of a batch follow one another.
    ///
    /// Python: `attend(topology, x, local=None)`.
    #[track_caller]
    pub fn attend<'g>(
        &self,
        topology: &Topology,
        x: impl Into<Features<'g>>,
        local: Option<Expr<'g>>,
    ) -> (Expr<'g>, Expr<'g>) {
        let x = x.into();
        compose_pair(x.graph(), "gps", || {
            let own = x.targets_of_width(topology, self.mlp.inputs())?;
            let weights = self.attention.weights_along(&all_pairs(topology)?, own)?;
            Ok((self.apply(topology, x.clone(), local), weights))
        })
    }
}

/// An edge from each node to each of the same graph, in order of target.
fn all_pairs(topology: &Topology) -> Result<Topology> {
    let members = topology.node_membership().incoming();
    let graphs =
        || members.offsets().windows(2).map(|ends| &members.neighbors()[ends[0] as usize..ends[1] as usize]);
    check_fits(graphs().map(|nodes| nodes.len().saturating_pow(2)).sum(), size_of::<[u32; 4]>())?;
    let pairs = graphs()
        .flat_map(|nodes| nodes.iter().flat_map(move |&to| nodes.iter().map(move |&from| (from, to))));
    Ok(Topology::from_edges(topology.target_count(), pairs)?)
}
