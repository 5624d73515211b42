use crate::{Expr, Init, Parameter, Parameters, Result};

/// `y = x W + b`, over the last axis.
#[derive(Clone, Debug)]
pub struct Linear {
    weight: Parameter,
    bias: Parameter,
}

impl Linear {
    /// Adds `name/weight` of `[inputs, outputs]`, from [`Init::Glorot`], and `name/bias` of zeros.
    pub fn new(parameters: &Parameters, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        let scope = parameters.scope(name);
        let weight = scope.add("weight", &[inputs, outputs], Init::Glorot)?;
        Ok(Self { weight, bias: scope.add("bias", &[outputs], Init::Zeros)? })
    }

    /// Maps `[..., inputs]` to `[..., outputs]`.
    #[track_caller]
    pub fn apply<'g>(&self, input: Expr<'g>) -> Expr<'g> {
        input.affine(&self.weight, &self.bias)
    }

    /// `W`
    pub fn weight(&self) -> &Parameter {
        &self.weight
    }

    /// `b`
    pub fn bias(&self) -> &Parameter {
        &self.bias
    }
}
