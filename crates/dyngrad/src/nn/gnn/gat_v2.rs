use super::edges::project_edges;
use super::heads::Heads;
use super::root::Root;
use super::{Features, GatOptions, compose_pair, in_fastest_order};
use crate::nn::Linear;
use crate::{Expr, Init, Parameter, Parameters, Result, Topology};

/// Dynamic graph attention, or GATv2 (Brody, Alon and Yahav, 2022). Unlike in a [`Gat`](super::Gat), each node can
/// rank its neighbours in its own way. For each head, over the edges from `j` to `i`:
///
/// ```text
/// zⱼ = xⱼ Ws + bs
/// αᵢⱼ = softmaxⱼ(a · leaky_relu(zⱼ + xᵢ Wt + bt + eⱼᵢ We))
/// yᵢ = Σⱼ αᵢⱼ zⱼ + b
/// ```
///
/// The heads' results, each of `outputs`, lie side by side. Edge features `e` are optional. The layer adds no self-loops,
/// and a node that no edge enters gets `b`. It stores a row of `heads · outputs` for each edge, which a `Gat` does not.
///
/// Python: `GatV2(inputs, outputs, heads=1, *, dropout: Rate = 0.0, slope=0.2, concat=True, bias=True,
/// residual=False, share_weights=False, target_inputs=None, edge_inputs=None)`.
#[derive(Clone, Debug)]
pub struct GatV2 {
    scope: Parameters,
    source: Linear,
    target: Linear,
    edges: Option<Linear>,
    attention: Parameter,
    root: Root,
    heads: Heads,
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
        Self::from_options(parameters, name, inputs, outputs, heads, GatOptions::default())
    }

    /// The layer with any of the options.
    pub fn from_options(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        outputs: usize,
        heads: usize,
        options: GatOptions,
    ) -> Result<Self> {
        let heads = options.heads(name, heads, outputs)?;
        parameters.add_layer(name, |scope| {
            let layer =
                |part, inputs| Linear::with_bias_if(options.bias, scope, part, inputs, heads.total_width());
            let source = layer("source", inputs)?;
            let target = match options.share_weights {
                true => source.clone(),
                false => layer("target", options.target_inputs.unwrap_or(inputs))?,
            };
            Ok(Self {
                scope: scope.clone(),
                source,
                target,
                edges: None,
                attention: scope.add("attention", &[heads.count, outputs], Init::Glorot)?,
                root: options.add_root(scope, inputs, heads)?,
                heads,
                slope: 0.2,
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
        compose_pair(x.graph(), "gat_v2", || {
            x.check(topology)?;
            let (z, as_target) = (x.project(&self.source)?, x.project_targets(topology, &self.target)?);
            let mut hidden = (z.at_sources(along) + as_target.at_targets(along)).to_edges();
            if let Some(edges) = project_edges(x.graph(), topology, self.edges.as_ref(), edges)? {
                hidden += edges;
            }
            let scores = heads.dot(hidden.leaky_relu(self.slope), &self.attention)?;
            let weights = scores.edge_softmax(along).dropout(self.dropout);
            let received = || Ok(heads.mix(along, heads.split(z)?.at_sources(along), weights));
            Ok((self.root.plus(topology, x, received)?, weights))
        })
    }
}
