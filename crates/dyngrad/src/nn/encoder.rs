use super::{Activation, LayerNorm, Mlp, MultiHeadAttention, check_width};
use crate::{Expr, Parameters, Result};

/// A layer of a transformer's encoder (Vaswani et al., 2017), as in BERT and PyTorch's `TransformerEncoderLayer`.
///
/// ```text
/// h = norm(x + attention(x))
/// y = norm(h + MLP(h))
/// ```
///
/// The MLP has one layer of `hidden` units. Write it for one sentence: those of different lengths batch together,
/// without padding or masks.
///
/// Python: `TransformerEncoderLayer(width, heads, hidden, *, norm_first=False, activation="relu",
/// epsilon: NonNegative = 1e-5, causal=False, dropout: Rate = 0.0, attention_dropout: Rate = 0.0)`.
///
/// ```
/// use dyngrad::nn::TransformerEncoderLayer;
/// use dyngrad::{Device, Graph, Parameters};
///
/// let device = Device::cpu()?;
/// let layer = TransformerEncoderLayer::new(&Parameters::new(&device, 1), "encoder", 8, 2, 32)?.with_norm_first();
/// let graph = Graph::inference(&device);
/// assert_eq!(layer.apply(graph.random_normal(&[5, 8])).shape()?, [5, 8]);
/// # Ok::<(), dyngrad::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TransformerEncoderLayer {
    attention: MultiHeadAttention,
    attention_norm: LayerNorm,
    mlp: Mlp,
    mlp_norm: LayerNorm,
    norm_first: bool,
    dropout: f32,
    attention_dropout: f32,
}

impl TransformerEncoderLayer {
    /// Adds a [`MultiHeadAttention`] as `name/attention/`, an [`Mlp`] as `name/mlp/`, and a [`LayerNorm`] for each as
    /// `name/attention_norm/` and `name/mlp_norm/`.
    pub fn new(
        parameters: &Parameters,
        name: &str,
        width: usize,
        heads: usize,
        hidden: usize,
    ) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            Ok(Self {
                attention: MultiHeadAttention::new(scope, "attention", width, heads)?,
                attention_norm: LayerNorm::new(scope, "attention_norm", width)?,
                mlp: Mlp::new(scope, "mlp", &[width, hidden, width])?,
                mlp_norm: LayerNorm::new(scope, "mlp_norm", width)?,
                norm_first: false,
                dropout: 0.0,
                attention_dropout: 0.0,
            })
        })
    }

    /// Normalises before each part (Xiong et al., 2020): `h = x + attention(norm(x))` and `y = h + MLP(norm(h))`.
    #[must_use]
    pub fn with_norm_first(self) -> Self {
        Self { norm_first: true, ..self }
    }

    /// Sets the MLP's activation, which is otherwise ReLU.
    #[must_use]
    pub fn with_activation(self, activation: Activation) -> Self {
        Self { mlp: self.mlp.with_activation(activation), ..self }
    }

    /// Sets the norms' `ε`, which is otherwise 10⁻⁵.
    #[must_use]
    pub fn with_epsilon(self, epsilon: f32) -> Self {
        Self {
            attention_norm: self.attention_norm.with_epsilon(epsilon),
            mlp_norm: self.mlp_norm.with_epsilon(epsilon),
            ..self
        }
    }

    /// Lets no position see a later one.
    #[must_use]
    pub fn with_causal_mask(self) -> Self {
        Self { attention: self.attention.with_causal_mask(), ..self }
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

    /// Maps `[length, width]` to `[length, width]`.
    #[track_caller]
    pub fn apply<'g>(&self, x: Expr<'g>) -> Expr<'g> {
        x.graph().compose("transformer_encoder_layer", || {
            let x = check_width(x, "the input", self.mlp.inputs());
            let h =
                self.residual(x, &self.attention_norm, |x| self.attention.among(x, self.attention_dropout));
            Ok(self.residual(h, &self.mlp_norm, |h| self.mlp.apply(h)))
        })
    }

    fn residual<'g>(&self, x: Expr<'g>, norm: &LayerNorm, part: impl Fn(Expr<'g>) -> Expr<'g>) -> Expr<'g> {
        match self.norm_first {
            true => x + part(norm.apply(x)).dropout(self.dropout),
            false => norm.apply(x + part(x).dropout(self.dropout)),
        }
    }
}
