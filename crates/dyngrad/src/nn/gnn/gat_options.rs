//! What [`Gat`](super::Gat) and [`GatV2`](super::GatV2) are made with.

use super::heads::Heads;
use super::root::Root;
use crate::{Parameters, Result, fail};

/// The settings of a [`Gat`](super::Gat) or a [`GatV2`](super::GatV2) that shape its parameters.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct GatOptions {
    pub(super) concat: bool,
    pub(super) bias: bool,
    pub(super) residual: bool,
    pub(super) share_weights: bool,
    pub(super) target_inputs: Option<usize>,
}

impl Default for GatOptions {
    fn default() -> Self {
        Self { concat: true, bias: true, residual: false, share_weights: false, target_inputs: None }
    }
}

impl GatOptions {
    /// Takes the mean of the heads' results, so that the layer's width is `outputs`.
    pub fn without_concat(self) -> Self {
        Self { concat: false, ..self }
    }

    /// Leaves out all the biases.
    pub fn without_bias(self) -> Self {
        Self { bias: false, ..self }
    }

    /// Adds `xᵢ U` to the result, where `U` is `residual/weight`.
    pub fn with_residual(self) -> Self {
        Self { residual: true, ..self }
    }

    /// Uses the sources' weights for the targets too, as a `Gat` does anyway.
    pub fn with_share_weights(self) -> Self {
        Self { share_weights: true, ..self }
    }

    /// For a bipartite graph whose targets have `target_inputs` features, and weights of their own.
    pub fn with_target_inputs(self, target_inputs: usize) -> Self {
        Self { target_inputs: Some(target_inputs), ..self }
    }

    pub(super) fn heads(self, layer: &str, count: usize, width: usize) -> Result<Heads> {
        if self.share_weights && self.target_inputs.is_some() {
            fail!(
                Usage,
                "layer {layer:?} cannot share its weights, since `target_inputs` gives the targets their own"
            );
        }
        Heads::new(layer, count, width, self.concat)
    }

    pub(super) fn add_root(self, scope: &Parameters, inputs: usize, heads: Heads) -> Result<Root> {
        let (weight, bias) = (self.residual.then_some("residual/weight"), self.bias.then_some("bias"));
        Root::new(scope, weight, bias, self.target_inputs.unwrap_or(inputs), heads.output_width())
    }
}
