use super::Linear;
use crate::{AttentionOptions, Expr, Parameters, Result, Topology, fail};

/// Multi-head attention (Vaswani et al., 2017), with [`Expr::attention`] between four [`Linear`] layers.
///
/// ```text
/// y = attention(x Wq + bq, m Wk + bk, m Wv + bv) Wo + bo
/// ```
///
/// Write it for one sentence. Sentences of different lengths batch together, without padding or masks.
///
/// Python: `MultiHeadAttention(width, heads, *, causal=False)`, named `attention`.
///
/// ```
/// use dyngrad::nn::MultiHeadAttention;
/// use dyngrad::{Device, Graph, Parameters};
///
/// let device = Device::cpu()?;
/// let attention = MultiHeadAttention::new(&Parameters::new(&device, 1), "attention", 8, 2)?;
/// let graph = Graph::inference(&device);
/// let sentence = graph.random_normal(&[5, 8]);
/// assert_eq!(attention.apply(sentence, sentence).shape()?, [5, 8]);
///
/// // A decoder projects its source once, and asks one query at a time.
/// let (keys, values) = attention.project(sentence);
/// assert_eq!(attention.attend(graph.ones(&[8]), keys, values).shape()?, [8]);
/// # Ok::<(), dyngrad::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MultiHeadAttention {
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    heads: usize,
    causal: bool,
}

impl MultiHeadAttention {
    /// Adds `name/query/`, `name/key/`, `name/value/` and `name/output/`, each from `width` to `width`.
    pub fn new(parameters: &Parameters, name: &str, width: usize, heads: usize) -> Result<Self> {
        if width == 0 || width.checked_rem(heads) != Some(0) {
            fail!(Shape, "layer {name:?}: a width of {width} does not split into {heads} heads");
        }
        parameters.add_layer(name, |scope| {
            let layer = |part| Linear::new(scope, part, width, width);
            let (query, key, value, output) =
                (layer("query")?, layer("key")?, layer("value")?, layer("output")?);
            Ok(Self { query, key, value, output, heads, causal: false })
        })
    }

    /// Lets no position see a later one.
    #[must_use]
    pub fn with_causal_mask(self) -> Self {
        Self { causal: true, ..self }
    }

    /// Lets each row of `x` attend to the rows of `memory`. For self-attention, `memory` is `x`.
    ///
    /// Python: `self(x, memory=x)`.
    #[track_caller]
    pub fn apply<'g>(&self, x: Expr<'g>, memory: Expr<'g>) -> Expr<'g> {
        let (keys, values) = self.project(memory);
        self.attend(x, keys, values)
    }

    /// The keys and values of `memory`, for any number of calls of [`attend`](Self::attend).
    #[track_caller]
    pub fn project<'g>(&self, memory: Expr<'g>) -> (Expr<'g>, Expr<'g>) {
        (self.key.apply(memory), self.value.apply(memory))
    }

    /// Lets each row of `x` attend to a memory that has been projected.
    #[track_caller]
    pub fn attend<'g>(&self, x: Expr<'g>, keys: Expr<'g>, values: Expr<'g>) -> Expr<'g> {
        let queries = self.query.apply(x);
        self.output.apply(match self.causal {
            true => queries.causal_attention(keys, values, self.heads),
            false => queries.attention(keys, values, self.heads),
        })
    }

    /// The weights with which the rows of `x`, of `[m, width]`, attend to those of `memory`, of `[n, width]`. They are
    /// `[heads, m, n]`, which the layer itself never stores.
    ///
    /// Python: `weights(x, memory=x)`.
    #[track_caller]
    pub fn weights<'g>(&self, x: Expr<'g>, memory: Expr<'g>) -> Expr<'g> {
        let graph = x.graph();
        graph.compose("attention", || {
            let (&[m, _], &[n, _]) = (&x.shape()?[..], &memory.shape()?[..]) else {
                fail!(
                    Shape,
                    "the inputs are {:?} and {:?}; expected two matrices",
                    x.shape()?,
                    memory.shape()?
                );
            };
            let [queries, keys] = self.split(x, memory)?;
            let scores = queries.transpose(&[1, 0, 2]).matmul(keys.transpose(&[1, 2, 0]));
            if !self.causal {
                return Ok(scores.softmax());
            }
            let visible = graph.ones(&[m, n]).tril(n as isize - m as isize);
            Ok(visible.if_else(scores, f32::MIN).softmax() * visible)
        })
    }

    /// Self-attention among the rows of `x`, which drops a share of its weights in training.
    pub(super) fn among<'g>(&self, x: Expr<'g>, dropout: f32) -> Expr<'g> {
        let (keys, values) = self.project(x);
        let options = AttentionOptions::new(self.heads).with_dropout(dropout);
        let options = if self.causal { options.with_causal_mask() } else { options };
        self.output.apply(self.query.apply(x).attention_with(keys, values, options))
    }

    /// Self-attention among the nodes of each graph of a batch.
    pub(super) fn within<'g>(&self, graphs: &Topology, x: Expr<'g>, dropout: f32) -> Expr<'g> {
        let (keys, values) = self.project(x);
        let options = AttentionOptions::new(self.heads).within(graphs).with_dropout(dropout);
        self.output.apply(self.query.apply(x).attention_with(keys, values, options))
    }

    /// The weights of self-attention in which a node sees its predecessors in `pairs`, as `[edges, heads]`.
    pub(super) fn weights_along<'g>(&self, pairs: &Topology, x: Expr<'g>) -> Result<Expr<'g>> {
        let [queries, keys] = self.split(x, x)?;
        Ok(queries.at_targets(pairs).dot(keys.at_sources(pairs)).to_edges().edge_softmax(pairs))
    }

    /// The scaled queries and the keys of two matrices, as `[rows, heads, width / heads]`.
    fn split<'g>(&self, x: Expr<'g>, memory: Expr<'g>) -> Result<[Expr<'g>; 2]> {
        let width = self.query.weight().shape()[1] / self.heads;
        let split =
            |rows: Expr<'g>| rows.symbolic_shape().map(|shape| rows.reshape(&[shape[0], self.heads, width]));
        Ok([split(self.query.apply(x) / (width as f32).sqrt())?, split(self.key.apply(memory))?])
    }
}
