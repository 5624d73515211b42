//! Normalisation over the last axis.

use dyngrad_kernels::{AxisFunction, Norm};

use crate::base::error::{Result, check_not_negative};
use crate::graph::Expr;

impl Expr<'_> {
    /// `(x - mean) / √(variance + epsilon)` over the last axis, with the population's variance.
    ///
    /// [`LayerNorm`](crate::nn::LayerNorm) follows it with a gain and a bias.
    ///
    /// Python: `layer_norm(x, epsilon=1e-5)`.
    #[track_caller]
    pub fn layer_norm(self, epsilon: f32) -> Self {
        self.graph().compose("layer_norm", || self.normalized(true, true, epsilon))
    }

    /// `x / √(mean(x²) + epsilon)` over the last axis.
    ///
    /// Python: `rms_norm(x, epsilon=1e-5)`.
    #[track_caller]
    pub fn rms_norm(self, epsilon: f32) -> Self {
        self.graph().compose("rms_norm", || self.normalized(false, true, epsilon))
    }

    /// `√(Σ x²)` over the last axis, without that axis. Its gradient at zero is zero.
    #[track_caller]
    pub fn l2_norm(self) -> Self {
        self.graph()
            .compose("l2_norm", || Ok(self.along_axis(AxisFunction::Length, None, -1, |_| Ok(1)).squeeze(-1)))
    }

    /// `x / √(Σ x² + epsilon)` over the last axis: rows of length 1.
    ///
    /// Python: `l2_normalize(x, epsilon=1e-12)`.
    #[track_caller]
    pub fn l2_normalize(self, epsilon: f32) -> Self {
        self.graph().compose("l2_normalize", || self.normalized(false, false, epsilon))
    }

    fn normalized(self, is_centred: bool, is_mean: bool, epsilon: f32) -> Result<Self> {
        let norm = Norm { is_centred, is_mean, epsilon: check_not_negative("epsilon", epsilon)?.to_bits() };
        Ok(self.along_axis(AxisFunction::Normalize(norm), None, -1, Ok))
    }
}
