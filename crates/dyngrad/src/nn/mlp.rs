use super::any_norm::AnyNorm;
use super::{Activation, Linear, Norm, check_width};
use crate::{Expr, Parameters, Result, fail};

/// A multilayer perceptron: a [`Linear`] layer from each of the `sizes` to the next. Each but the last is followed by
/// the norm, if there is one, then the activation, and then dropout.
///
/// Python: `Mlp(sizes: Sizes, *, activation="relu", norm=None, dropout: Rate = 0.0)`.
#[derive(Clone, Debug)]
pub struct Mlp {
    scope: Parameters,
    hidden: Vec<(Linear, AnyNorm)>,
    output: Linear,
    activation: Activation,
    dropout: f32,
}

impl Mlp {
    /// Adds the layers as `name/0/`, `name/1/` and so on. The first size is the input's, and the last the output's.
    pub fn new(parameters: &Parameters, name: &str, sizes: &[usize]) -> Result<Self> {
        let [.., last_hidden, outputs] = *sizes else {
            fail!(
                Shape,
                "layer {name:?} has the sizes {sizes:?}; expected at least the input's and the output's"
            );
        };
        parameters.add_layer(name, |scope| {
            let count = sizes.len() - 2;
            let layer = |at: usize| {
                Ok((Linear::new(scope, &at.to_string(), sizes[at], sizes[at + 1])?, AnyNorm::None))
            };
            let hidden = (0..count).map(layer).collect::<Result<_>>()?;
            Ok(Self::of(scope, hidden, Linear::new(scope, &count.to_string(), last_hidden, outputs)?))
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

    pub(super) fn of(scope: &Parameters, hidden: Vec<(Linear, AnyNorm)>, output: Linear) -> Self {
        Self { scope: scope.clone(), hidden, output, activation: Activation::Relu, dropout: 0.0 }
    }

    /// Sets the activation, which is otherwise ReLU.
    #[must_use]
    pub fn with_activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// Normalises each hidden layer, by `"batch"` or `"layer"` norm.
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
            Ok(self.output.apply(h))
        })
    }

    pub(super) fn inputs(&self) -> usize {
        self.hidden.first().map_or(&self.output, |(linear, _)| linear).weight().shape()[0]
    }
}
