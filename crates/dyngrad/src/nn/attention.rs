use super::Linear;
use crate::{Expr, Parameters, Result, fail};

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
}
