use crate::{Expr, Init, Parameter, Parameters, Result};

/// `y = x W + b`, over the last axis.
#[derive(Clone, Debug)]
pub struct Linear {
    weight: Parameter,
    bias: Option<Parameter>,
}

impl Linear {
    /// Adds `name/weight` of `[inputs, outputs]`, from [`Init::Glorot`], and `name/bias` of zeros.
    pub fn new(parameters: &Parameters, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            let layer = Self::without_bias(parameters, name, inputs, outputs)?;
            Ok(Self { bias: Some(scope.add("bias", &[outputs], Init::Zeros)?), ..layer })
        })
    }

    /// `y = x W`. Adds only `name/weight`.
    pub fn without_bias(parameters: &Parameters, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        Ok(Self {
            weight: parameters.scope(name).add("weight", &[inputs, outputs], Init::Glorot)?,
            bias: None,
        })
    }

    pub(super) fn with_bias_if(
        has_bias: bool,
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        outputs: usize,
    ) -> Result<Self> {
        (if has_bias { Self::new } else { Self::without_bias })(parameters, name, inputs, outputs)
    }

    /// A layer over parameters that exist, such as another layer's.
    pub fn from_parameters(weight: Parameter, bias: Option<Parameter>) -> Self {
        Self { weight, bias }
    }

    /// Maps `[..., inputs]` to `[..., outputs]`.
    #[track_caller]
    pub fn apply<'g>(&self, input: Expr<'g>) -> Expr<'g> {
        match &self.bias {
            Some(bias) => input.affine(&self.weight, bias),
            None => input.matmul(&self.weight),
        }
    }

    /// `W`
    pub fn weight(&self) -> &Parameter {
        &self.weight
    }

    /// `b`, if the layer has one.
    pub fn bias(&self) -> Option<&Parameter> {
        self.bias.as_ref()
    }
}
