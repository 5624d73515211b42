//! The term that a layer adds to what a node receives.

use super::Features;
use crate::nn::Linear;
use crate::{Expr, Init, Parameter, Parameters, Result, Topology};

/// `xᵢ U + b`, either part of which may be absent.
#[derive(Clone, Debug)]
pub(super) struct Root {
    weight: Option<Parameter>,
    bias: Option<Parameter>,
}

impl Root {
    /// Adds the parts that are named.
    pub(super) fn new(
        scope: &Parameters,
        weight: Option<&str>,
        bias: Option<&str>,
        inputs: usize,
        outputs: usize,
    ) -> Result<Self> {
        Ok(Self {
            weight: weight.map(|name| scope.add(name, &[inputs, outputs], Init::Glorot)).transpose()?,
            bias: bias.map(|name| scope.add(name, &[outputs], Init::Zeros)).transpose()?,
        })
    }

    /// The parts as those of a [`Linear`] named `own`.
    pub(super) fn own(
        scope: &Parameters,
        has_weight: bool,
        has_bias: bool,
        inputs: usize,
        outputs: usize,
    ) -> Result<Self> {
        Self::new(scope, has_weight.then_some("own/weight"), has_bias.then_some("own/bias"), inputs, outputs)
    }

    /// The term, plus the rows that `received` makes for the targets.
    pub(super) fn plus<'g>(
        &self,
        topology: &Topology,
        x: &Features<'g>,
        received: impl FnOnce() -> Result<Expr<'g>>,
    ) -> Result<Expr<'g>> {
        x.check(topology)?;
        Ok(match (&self.weight, &self.bias) {
            (Some(weight), bias) => {
                x.project_targets(topology, &Linear::from_parameters(weight.clone(), bias.clone()))?
                    + received()?
            }
            (None, Some(bias)) => received()? + bias,
            (None, None) => received()?,
        })
    }
}
