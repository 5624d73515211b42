use super::edges::project_edges;
use super::heads::Heads;
use super::root::Root;
use super::{Features, GatOptions, compose_pair, in_fastest_order, target_rows};
use crate::nn::Linear;
use crate::{Cell, Expr, Init, Parameter, Parameters, Result, Topology, concat};

/// Graph attention (Veličković et al., 2018). For each head, over the edges from `j` to `i`:
///
/// ```text
/// zⱼ = xⱼ W
/// αᵢⱼ = softmaxⱼ(leaky_relu(s · zⱼ + t · zᵢ + a · eⱼᵢ We))
/// yᵢ = Σⱼ αᵢⱼ zⱼ + b
/// ```
///
/// The heads' results, each of `outputs`, lie side by side. `s` and `t` are the parameters `source` and `target`.
/// Edge features `e` are optional. The layer adds no self-loops, and a node that no edge enters gets `b`.
///
/// Python: `Gat(inputs, outputs, heads=1, *, dropout: Rate = 0.0, slope=0.2, concat=True, bias=True,
/// residual=False, target_inputs=None, edge_inputs=None)`.
#[derive(Clone, Debug)]
pub struct Gat {
    scope: Parameters,
    weight: Parameter,
    /// In place of `weight`, for `zᵢ`.
    targets: Option<Linear>,
    scores: Cell<1, 2>,
    /// `We` and `a`.
    edges: Option<(Linear, Parameter)>,
    heads: Heads,
    root: Root,
    slope: f32,
    dropout: f32,
}

impl Gat {
    /// Adds `name/weight`, `name/source`, `name/target` and `name/bias`. `outputs` is the width of one head.
    pub fn new(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        outputs: usize,
        heads: usize,
    ) -> Result<Self> {
        Self::from_options(parameters, name, inputs, outputs, heads, GatOptions::default())
    }

    /// The layer with any of the options. With `target_inputs`, the matrix for `zᵢ` is `name/targets/`.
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
            let targets = |inputs| Linear::without_bias(scope, "targets", inputs, heads.total_width());
            Ok(Self {
                scope: scope.clone(),
                weight: scope.add("weight", &[inputs, heads.total_width()], Init::Glorot)?,
                scores: scores(
                    [add_vectors(scope, "source", heads)?, add_vectors(scope, "target", heads)?],
                    heads,
                ),
                root: options.add_root(scope, inputs, heads)?,
                targets: options.target_inputs.map(targets).transpose()?,
                edges: None,
                heads,
                slope: 0.2,
                dropout: 0.0,
            })
        })
    }

    /// Makes the layer take so many features for each edge.
    ///
    /// Adds `We` as `name/edges/weight`, and `a` as `name/edges/attention`.
    pub fn with_edge_inputs(self, edge_inputs: usize) -> Result<Self> {
        let edges = self.scope.add_layer("edges", |scope| {
            let linear = Linear::without_bias(&self.scope, "edges", edge_inputs, self.heads.total_width())?;
            Ok((linear, add_vectors(scope, "attention", self.heads)?))
        })?;
        Ok(Self { edges: Some(edges), ..self })
    }

    /// In training, drops this share of the weights `α`, and of the `z` that they weigh.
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
        compose_pair(x.graph(), "gat", || {
            x.check(topology)?;
            let z = x.matmul(&self.weight)?;
            let [as_source, as_target] = self.scores.call([z]);
            let shared = || x.is_pair().then(|| Linear::from_parameters(self.weight.clone(), None));
            let as_target = match self.targets.clone().or_else(shared) {
                Some(layer) => self.scores.call([x.project_targets(topology, &layer)?])[1],
                None => target_rows(topology, as_target)?,
            };
            let mut scores = (as_source.at_sources(along) + as_target.at_targets(along)).to_edges();
            let (layer, attention) = self.edges.as_ref().map(|(layer, attention)| (layer, attention)).unzip();
            if let Some((edges, attention)) = project_edges(x.graph(), topology, layer, edges)?.zip(attention)
            {
                scores += heads.dot(edges, attention)?;
            }
            let weights = scores.leaky_relu(self.slope).edge_softmax(along).dropout(self.dropout);
            let z = heads.split(z.dropout(self.dropout))?;
            Ok((self.root.plus(topology, x, || Ok(heads.mix(along, z.at_sources(along), weights)))?, weights))
        })
    }
}

/// A vector for each head, within Glorot's limit for one.
fn add_vectors(scope: &Parameters, name: &str, heads: Heads) -> Result<Parameter> {
    scope.add(name, &[heads.count, heads.width], Init::Uniform((6.0 / (heads.width + 1) as f32).sqrt()))
}

/// `s · z` and `t · z` for each head, as one product with a matrix that is zero between heads. Being in a cell,
/// that matrix is made once for all calls.
fn scores(attention: [Parameter; 2], heads: Heads) -> Cell<1, 2> {
    Cell::pure(move |[z]| {
        let head_of_row: Vec<usize> = (0..heads.total_width()).map(|row| row / heads.width).collect();
        let blocks = z.graph().one_hot(&head_of_row, heads.count);
        let masked = |vectors| blocks * z.graph().parameter(vectors).reshape(&[heads.total_width(), 1]);
        z.matmul(concat(attention.each_ref().map(masked))).chunks()
    })
}
