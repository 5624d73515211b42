use super::edges::project_edges;
use super::heads::Heads;
use super::{Features, compose_pair, in_fastest_order};
use crate::nn::Linear;
use crate::{Expr, Parameters, Result, Topology, concat, fail};

/// The graph transformer (Shi et al., 2021), in which a node attends to its neighbours. For each head, over the edges
/// from `j` to `i`:
///
/// ```text
/// qᵢ = xᵢ Wq + bq    kⱼᵢ = xⱼ Wk + bk + eⱼᵢ We    vⱼᵢ = xⱼ Wv + bv + eⱼᵢ We
/// αᵢⱼ = softmaxⱼ(qᵢ · kⱼᵢ / √outputs)
/// mᵢ = Σⱼ αᵢⱼ vⱼᵢ
/// ```
///
/// The heads' results lie side by side, and then `yᵢ = mᵢ + rᵢ`, where `rᵢ = xᵢ U + b`. Edge features `e` are optional.
///
/// Python: `GraphTransformer(inputs, outputs, heads=1, *, concat=True, bias=True, root_weight=True,
/// target_inputs=None, edge_inputs=None, gated=False, dropout: Rate = 0.0)`.
#[derive(Clone, Debug)]
pub struct GraphTransformer {
    scope: Parameters,
    query: Linear,
    key: Linear,
    value: Linear,
    own: Option<Linear>,
    edges: Option<Linear>,
    gate: Option<Linear>,
    heads: Heads,
    dropout: f32,
}

/// The settings of a [`GraphTransformer`] that shape its parameters.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct GraphTransformerOptions {
    concat: bool,
    bias: bool,
    root_weight: bool,
    target_inputs: Option<usize>,
}

impl Default for GraphTransformerOptions {
    fn default() -> Self {
        Self { concat: true, bias: true, root_weight: true, target_inputs: None }
    }
}

impl GraphTransformerOptions {
    /// Takes the mean of the heads' results, so that the layer's width is `outputs`.
    pub fn without_concat(self) -> Self {
        Self { concat: false, ..self }
    }

    /// Leaves out all the biases.
    pub fn without_bias(self) -> Self {
        Self { bias: false, ..self }
    }

    /// Leaves out `rᵢ`.
    pub fn without_root_weight(self) -> Self {
        Self { root_weight: false, ..self }
    }

    /// For a bipartite graph whose targets have `target_inputs` features, and its sources `inputs`.
    pub fn with_target_inputs(self, target_inputs: usize) -> Self {
        Self { target_inputs: Some(target_inputs), ..self }
    }
}

impl GraphTransformer {
    /// Adds `name/query/`, `name/key/`, `name/value/`, and `U` and `b` as `name/own/`. `outputs` is the width of one head.
    pub fn new(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        outputs: usize,
        heads: usize,
    ) -> Result<Self> {
        Self::from_options(parameters, name, inputs, outputs, heads, GraphTransformerOptions::default())
    }

    /// The layer with any of the options.
    pub fn from_options(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        outputs: usize,
        heads: usize,
        options: GraphTransformerOptions,
    ) -> Result<Self> {
        let heads = Heads::new(name, heads, outputs, options.concat)?;
        let target_inputs = options.target_inputs.unwrap_or(inputs);
        parameters.add_layer(name, |scope| {
            let layer =
                |part, inputs, outputs| Linear::with_bias_if(options.bias, scope, part, inputs, outputs);
            Ok(Self {
                scope: scope.clone(),
                query: layer("query", target_inputs, heads.total_width())?,
                key: layer("key", inputs, heads.total_width())?,
                value: layer("value", inputs, heads.total_width())?,
                own: options
                    .root_weight
                    .then(|| layer("own", target_inputs, heads.output_width()))
                    .transpose()?,
                edges: None,
                gate: None,
                heads,
                dropout: 0.0,
            })
        })
    }

    /// Makes the layer take so many features for each edge.
    ///
    /// Adds `We` as `name/edges/`.
    pub fn with_edge_inputs(self, edge_inputs: usize) -> Result<Self> {
        let edges = Linear::without_bias(&self.scope, "edges", edge_inputs, self.heads.total_width())?;
        Ok(Self { edges: Some(edges), ..self })
    }

    /// Makes it `yᵢ = (1 - βᵢ) mᵢ + βᵢ rᵢ`, with the gate `βᵢ = σ([mᵢ, rᵢ, mᵢ - rᵢ] · g)`.
    ///
    /// Adds `g` as `name/gate/`.
    pub fn with_gated_residual(self) -> Result<Self> {
        if self.own.is_none() {
            fail!(Usage, "the layer has no root weight, so there is no residual to gate");
        }
        let gate = Linear::without_bias(&self.scope, "gate", self.heads.output_width().saturating_mul(3), 1)?;
        Ok(Self { gate: Some(gate), ..self })
    }

    /// In training, drops this share of the weights `α`.
    #[must_use]
    pub fn with_dropout(self, dropout: f32) -> Self {
        Self { dropout, ..self }
    }

    /// Maps `[sources, inputs]` to `[targets, heads · outputs]`, or without `concat` to `[targets, outputs]`.
    #[track_caller]
    pub fn apply<'g>(&self, topology: &Topology, x: impl Into<Features<'g>>) -> Expr<'g> {
        self.convolve(topology, in_fastest_order(topology), &x.into(), None).0
    }

    /// A layer with `edge_inputs` also takes `edges` of `[edges, edge_inputs]`.
    ///
    /// Python: `self(topology, x, edges=None)`.
    #[track_caller]
    pub fn apply_with_edges<'g>(
        &self,
        topology: &Topology,
        x: impl Into<Features<'g>>,
        edges: Expr<'g>,
    ) -> Expr<'g> {
        self.attend(topology, x, Some(edges)).0
    }

    /// The layer's result, and the weights `α` that it used, of `[edges, heads]`.
    ///
    /// Python: `attend(topology, x, edges=None)`.
    #[track_caller]
    pub fn attend<'g>(
        &self,
        topology: &Topology,
        x: impl Into<Features<'g>>,
        edges: Option<Expr<'g>>,
    ) -> (Expr<'g>, Expr<'g>) {
        self.convolve(topology, topology, &x.into(), edges)
    }

    /// `along` has the same edges, in the order of the `edges` and the weights.
    #[track_caller]
    fn convolve<'g>(
        &self,
        topology: &Topology,
        along: &Topology,
        x: &Features<'g>,
        edges: Option<Expr<'g>>,
    ) -> (Expr<'g>, Expr<'g>) {
        let heads = self.heads;
        compose_pair(x.graph(), "graph_transformer", || {
            x.check(topology)?;
            let edges = project_edges(x.graph(), topology, self.edges.as_ref(), edges)?;
            let edges = edges.map(|edges| heads.split(edges)).transpose()?;
            let sent = |layer| -> Result<_> {
                let from_node = heads.split(x.project(layer)?)?.at_sources(along);
                Ok(edges.map_or(from_node, |edges| from_node + edges.at_edges(along)))
            };
            let queries = heads.split(x.project_targets(topology, &self.query)?)?;
            let scores = queries.at_targets(along).dot(sent(&self.key)?).to_edges();
            let weights =
                (scores / (heads.width.max(1) as f32).sqrt()).edge_softmax(along).dropout(self.dropout);
            let m = heads.mix(along, sent(&self.value)?, weights);
            let Some(own) = &self.own else { return Ok((m, weights)) };
            let r = x.project_targets(topology, own)?;
            let y = match &self.gate {
                Some(gate) => m + gate.apply(concat([m, r, m - r])).sigmoid() * (r - m),
                None => m + r,
            };
            Ok((y, weights))
        })
    }
}
