use super::of_width;
use crate::{Expr, Init, Parameter, Parameters, Result};

/// `y = g (x - mean) / √(variance + ε) + b`, over the last axis (Ba et al., 2016).
#[derive(Clone, Debug)]
pub struct LayerNorm {
    gain: Parameter,
    bias: Parameter,
    epsilon: f32,
}

impl LayerNorm {
    /// Adds `name/gain` of ones and `name/bias` of zeros. `ε` is 10⁻⁵.
    pub fn new(parameters: &Parameters, name: &str, width: usize) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            let gain = scope.add("gain", &[width], Init::Constant(1.0))?;
            Ok(Self { gain, bias: scope.add("bias", &[width], Init::Zeros)?, epsilon: 1e-5 })
        })
    }

    /// Sets `ε`.
    #[must_use]
    pub fn with_epsilon(self, epsilon: f32) -> Self {
        Self { epsilon, ..self }
    }

    /// Normalises each row of `[..., width]`.
    #[track_caller]
    pub fn apply<'g>(&self, input: Expr<'g>) -> Expr<'g> {
        input.graph().compose("layer_norm", || {
            let input = of_width(input, "the input", self.gain.shape()[0]);
            Ok(input.layer_norm(self.epsilon) * &self.gain + &self.bias)
        })
    }
}
