use super::edges::project_edges;
use super::heads::Heads;
use super::{Features, compose_pair, in_fastest_order};
use crate::nn::Linear;
use crate::{Expr, Parameters, Result, Topology, concat};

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
/// Python: `GraphTransformer(inputs, outputs, heads=1, *, target_inputs=None, edge_inputs=None, gated=False,
/// dropout: Rate = 0.0)`.
#[derive(Clone, Debug)]
pub struct GraphTransformer {
    scope: Parameters,
    query: Linear,
    key: Linear,
    value: Linear,
    own: Linear,
    edges: Option<Linear>,
    gate: Option<Linear>,
    heads: Heads,
    dropout: f32,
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
        Self::from_target_inputs(parameters, name, inputs, outputs, heads, inputs)
    }

    /// For a bipartite graph whose targets have `target_inputs` features, and its sources `inputs`.
    pub fn from_target_inputs(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        outputs: usize,
        heads: usize,
        target_inputs: usize,
    ) -> Result<Self> {
        let heads = Heads::new(name, heads, outputs)?;
        parameters.add_layer(name, |scope| {
            let layer = |part, inputs| Linear::new(scope, part, inputs, heads.total_width());
            Ok(Self {
                scope: scope.clone(),
                query: layer("query", target_inputs)?,
                key: layer("key", inputs)?,
                value: layer("value", inputs)?,
                own: layer("own", target_inputs)?,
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
        let gate = Linear::without_bias(&self.scope, "gate", self.heads.total_width().saturating_mul(3), 1)?;
        Ok(Self { gate: Some(gate), ..self })
    }

    /// In training, drops this share of the weights `α`.
    #[must_use]
    pub fn with_dropout(self, dropout: f32) -> Self {
        Self { dropout, ..self }
    }

    /// Maps `[sources, inputs]` to `[targets, heads · outputs]`.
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
            let (m, r) =
                (heads.mix(along, sent(&self.value)?, weights), x.project_targets(topology, &self.own)?);
            let y = match &self.gate {
                Some(gate) => m + gate.apply(concat([m, r, m - r])).sigmoid() * (r - m),
                None => m + r,
            };
            Ok((y, weights))
        })
    }
}
