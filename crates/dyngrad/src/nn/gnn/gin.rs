use super::Features;
use super::edges::weighted;
use crate::nn::any_norm::AnyNorm;
use crate::nn::{Activation, Linear, Mlp, Norm};
use crate::{Expr, Init, Messages, Parameter, Parameters, Reduce, Result, Topology};

/// The graph isomorphism network (Xu et al., 2019): `yᵢ = MLP((1 + ε) xᵢ + Σⱼ xⱼ)`, over the edges from `j` to `i`.
///
/// Unless `hidden` is given, the MLP is [`Linear`] without a bias, [`BatchNorm`](crate::nn::BatchNorm), ReLU and `Linear`
/// again, so train it on a [`Topology::batch`]. For the paper's model, follow the layer with another batch norm and ReLU.
///
/// Python: `Gin(inputs, outputs, *, epsilon=0.0, trainable_epsilon=False, hidden: Sizes = None, activation="relu",
/// norm=None)`.
#[derive(Clone, Debug)]
pub struct Gin {
    scope: Parameters,
    mlp: Mlp,
    epsilon: f32,
    learned_epsilon: Option<Parameter>,
}

impl Gin {
    /// Adds `name/hidden/`, `name/norm/` and `name/output/`. The hidden layer is as wide as the output.
    pub fn new(parameters: &Parameters, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            let hidden = Linear::without_bias(scope, "hidden", inputs, outputs)?;
            let norm = AnyNorm::new(scope, "norm", outputs, Some(Norm::Batch))?;
            let output = Linear::new(scope, "output", outputs, outputs)?;
            Ok(Self::around(scope, Mlp::of(scope, inputs, vec![(hidden, norm)], Some(output))))
        })
    }

    /// Makes the MLP an [`Mlp`] with hidden layers of these sizes, which has no norm until it is given one.
    ///
    /// Adds it as `name/mlp/`.
    pub fn from_hidden(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        outputs: usize,
        hidden: &[usize],
    ) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            Ok(Self::around(scope, Mlp::between(scope, "mlp", inputs, hidden, outputs)?))
        })
    }

    fn around(scope: &Parameters, mlp: Mlp) -> Self {
        Self { scope: scope.clone(), mlp, epsilon: 0.0, learned_epsilon: None }
    }

    /// Sets `ε`, which is otherwise 0.
    #[must_use]
    pub fn with_epsilon(self, epsilon: f32) -> Self {
        Self { epsilon, ..self }
    }

    /// Adds to `ε` the parameter `learned_epsilon`, which starts at 0.
    pub fn with_trainable_epsilon(self) -> Result<Self> {
        Ok(Self { learned_epsilon: Some(self.scope.add("learned_epsilon", &[], Init::Zeros)?), ..self })
    }

    /// Sets the MLP's activation, which is otherwise ReLU.
    #[must_use]
    pub fn with_activation(self, activation: Activation) -> Self {
        Self { mlp: self.mlp.with_activation(activation), ..self }
    }

    /// Normalises the `hidden` layers, by `"batch"`, `"layer"` or `"graph_layer"` norm.
    pub fn with_norm(self, norm: Norm) -> Result<Self> {
        Ok(Self { mlp: self.mlp.with_norm(norm)?, ..self })
    }

    /// Maps `[sources, inputs]` to `[targets, outputs]`.
    #[track_caller]
    pub fn apply<'g>(&self, topology: &Topology, x: impl Into<Features<'g>>) -> Expr<'g> {
        self.convolve("gin", topology, &x.into(), None, Ok)
    }

    /// With `weights` of `[edges]`, each term of the sum is multiplied by its edge's.
    ///
    /// Python: `self(topology, x, *, weights=None)`.
    #[track_caller]
    pub fn apply_weighted<'g>(
        &self,
        topology: &Topology,
        x: impl Into<Features<'g>>,
        weights: Expr<'g>,
    ) -> Expr<'g> {
        self.convolve("gin", topology, &x.into(), Some(weights), Ok)
    }

    /// `message` makes the terms of the sum from the `xⱼ`.
    #[track_caller]
    pub(super) fn convolve<'g, 't>(
        &self,
        name: &'static str,
        topology: &'t Topology,
        x: &Features<'g>,
        weights: Option<Expr<'g>>,
        message: impl FnOnce(Messages<'g, 't>) -> Result<Messages<'g, 't>>,
    ) -> Expr<'g> {
        x.graph().compose(name, || {
            let [sources, own] = x.both_of_width(topology, self.mlp.inputs())?;
            let messages = weighted(message(sources.at_sources(topology))?, topology, weights)?;
            let total = own * (1.0 + self.epsilon) + messages.reduce(Reduce::Sum);
            Ok(self.mlp.apply(self.learned_epsilon.as_ref().map_or(total, |epsilon| total + own * epsilon)))
        })
    }
}
