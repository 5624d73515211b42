use super::any_norm::AnyNorm;
use super::{Activation, Linear, Norm, check_width};
use crate::{Expr, Parameters, Result, fail};

/// A multilayer perceptron: a [`Linear`] layer from each of the `sizes` to the next. Each but the last is followed by
/// the norm, if there is one, then the activation, and then dropout.
///
/// Python: `Mlp(sizes: Sizes, *, activation="relu", norm=None, dropout: Rate = 0.0, plain_last=True, bias=True)`.
#[derive(Clone, Debug)]
pub struct Mlp {
    scope: Parameters,
    hidden: Vec<(Linear, AnyNorm)>,
    output: Option<Linear>,
    inputs: usize,
    activation: Activation,
    dropout: f32,
}

/// The settings of an [`Mlp`] that shape its parameters.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct MlpOptions {
    plain_last: bool,
    bias: bool,
}

impl Default for MlpOptions {
    fn default() -> Self {
        Self { plain_last: true, bias: true }
    }
}

impl MlpOptions {
    /// Treats the last layer as a hidden one, with its norm, activation and dropout.
    pub fn without_plain_last(self) -> Self {
        Self { plain_last: false, ..self }
    }

    /// Leaves out the linear layers' biases.
    pub fn without_bias(self) -> Self {
        Self { bias: false, ..self }
    }
}

impl Mlp {
    /// Adds the layers as `name/0/`, `name/1/` and so on. The first size is the input's, and the last the output's.
    pub fn new(parameters: &Parameters, name: &str, sizes: &[usize]) -> Result<Self> {
        Self::from_options(parameters, name, sizes, MlpOptions::default())
    }

    /// The layer with any of the options.
    pub fn from_options(
        parameters: &Parameters,
        name: &str,
        sizes: &[usize],
        options: MlpOptions,
    ) -> Result<Self> {
        if sizes.len() < 2 {
            fail!(
                Shape,
                "layer {name:?} has the sizes {sizes:?}; expected at least the input's and the output's"
            );
        }
        parameters.add_layer(name, |scope| {
            let layer = |at: usize| {
                let linear =
                    Linear::with_bias_if(options.bias, scope, &at.to_string(), sizes[at], sizes[at + 1])?;
                Ok((linear, AnyNorm::None))
            };
            let mut hidden: Vec<_> = (0..sizes.len() - 1).map(layer).collect::<Result<_>>()?;
            let output = hidden.pop_if(|_| options.plain_last).map(|(linear, _)| linear);
            Ok(Self::of(scope, sizes[0], hidden, output))
        })
    }

    pub(super) fn between(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        hidden: &[usize],
        outputs: usize,
    ) -> Result<Self> {
        Self::new(parameters, name, &[&[inputs], hidden, &[outputs]].concat())
    }

    pub(super) fn of(
        scope: &Parameters,
        inputs: usize,
        hidden: Vec<(Linear, AnyNorm)>,
        output: Option<Linear>,
    ) -> Self {
        Self { scope: scope.clone(), hidden, output, inputs, activation: Activation::Relu, dropout: 0.0 }
    }

    /// Sets the activation, which is otherwise ReLU.
    #[must_use]
    pub fn with_activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// Normalises each hidden layer, by `"batch"`, `"layer"` or `"graph_layer"` norm.
    ///
    /// Adds their parameters as `name/norms/0/` and so on.
    pub fn with_norm(mut self, norm: Norm) -> Result<Self> {
        self.scope.add_layer("norms", |scope| {
            for (at, (linear, own)) in self.hidden.iter_mut().enumerate() {
                if !matches!(own, AnyNorm::None) {
                    fail!(
                        Usage,
                        "the MLP has a norm already; to choose one, give the hidden layers' sizes too"
                    );
                }
                *own = AnyNorm::new(scope, &at.to_string(), linear.weight().shape()[1], Some(norm))?;
            }
            Ok(())
        })?;
        Ok(self)
    }

    /// In training, drops this share of each hidden layer's units.
    #[must_use]
    pub fn with_dropout(self, dropout: f32) -> Self {
        Self { dropout, ..self }
    }

    /// Maps `[..., first size]` to `[..., last size]`.
    #[track_caller]
    pub fn apply<'g>(&self, x: Expr<'g>) -> Expr<'g> {
        x.graph().compose("mlp", || {
            let mut h = check_width(x, "the input", self.inputs());
            for (linear, norm) in &self.hidden {
                h = self.activation.apply(norm.apply(linear.apply(h))).dropout(self.dropout);
            }
            Ok(self.output.as_ref().map_or(h, |output| output.apply(h)))
        })
    }

    pub(super) fn inputs(&self) -> usize {
        self.inputs
    }
}
