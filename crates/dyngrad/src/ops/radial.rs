//! Radial bases and cutoffs, which are functions of distances.

use std::f32::consts::PI;

use crate::base::error::{Result, fail};
use crate::graph::Expr;

/// Each power is a node.
const MOST_EXPONENT: usize = 64;

impl Expr<'_> {
    /// Expands distances into `count` Gaussians, along a new last axis (Schütt et al., 2017): `exp(-(x - μₙ)² / 2σ²)`.
    /// The centres `μₙ` go from 0 to `cutoff`, and are `σ` apart.
    #[track_caller]
    pub fn gaussian_basis(self, count: usize, cutoff: f32) -> Self {
        self.graph().compose("gaussian_basis", || {
            if count < 2 {
                fail!(Usage, "the count is {count}; expected at least 2");
            }
            let centres = self.graph().arange_floats(0.0, count as f64, 1.0);
            let steps = self.expand_dims(-1) * ((count - 1) as f32 / check_cutoff(cutoff)?);
            Ok(((steps - centres).square() * -0.5).exp())
        })
    }

    /// Expands distances into `count` spherical Bessel functions, along a new last axis (Gasteiger et al., 2020):
    /// `√(2 / cutoff) sin(nπx / cutoff) / x` for `n` from 1. They are smooth at 0, and zero from `cutoff` on.
    #[track_caller]
    pub fn bessel_basis(self, count: usize, cutoff: f32) -> Self {
        self.graph().compose("bessel_basis", || {
            if count == 0 {
                fail!(Usage, "the count is 0; expected at least 1");
            }
            let (share, frequencies) =
                (self.share_of(cutoff)?, self.graph().arange_floats(0.0, count as f64, 1.0));
            let frequencies = (frequencies + 1.0) * PI;
            let scale = share.less(1.0) * ((2.0 / cutoff).sqrt() / cutoff);
            Ok((share * frequencies).sinc() * frequencies * scale)
        })
    }

    /// Falls smoothly from 1 at a distance of 0 to zero from `cutoff` on (Behler and Parrinello, 2007):
    /// `(cos(πx / cutoff) + 1) / 2`.
    #[track_caller]
    pub fn cosine_cutoff(self, cutoff: f32) -> Self {
        self.graph().compose("cosine_cutoff", || {
            // The same function, in a form that reaches zero exactly.
            Ok(((1.0 - self.share_of(cutoff)?) * (PI / 2.0)).sin().square().squeeze(-1))
        })
    }

    /// As [`cosine_cutoff`](Self::cosine_cutoff), but its second derivative also reaches zero (Gasteiger et al., 2020).
    /// With `t = x / cutoff` and the `exponent` `p`, it is `1 - (p + 1)(p + 2) tᵖ / 2 + p (p + 2) tᵖ⁺¹ - p (p + 1) tᵖ⁺² / 2`.
    ///
    /// Python: `polynomial_cutoff(x, cutoff, exponent=6)`.
    #[track_caller]
    pub fn polynomial_cutoff(self, cutoff: f32, exponent: usize) -> Self {
        self.graph().compose("polynomial_cutoff", || {
            if !(1..=MOST_EXPONENT).contains(&exponent) {
                fail!(Usage, "the exponent is {exponent}; expected 1 to {MOST_EXPONENT}");
            }
            // With its triple root factored out, no terms cancel.
            let share = self.share_of(cutoff)?;
            let (rest, coefficient) = (1.0 - share, |power: usize| ((power + 1) * (power + 2) / 2) as f32);
            let highest = self.graph().scalar(coefficient(exponent - 1));
            let series = (0..exponent - 1).rev().fold(highest, |sum, power| sum * share + coefficient(power));
            Ok((rest.square() * rest * series).squeeze(-1))
        })
    }

    /// `min(x / cutoff, 1)`. It is a column, so that graphs with any numbers of edges batch.
    fn share_of(self, cutoff: f32) -> Result<Self> {
        Ok((self.expand_dims(-1) / check_cutoff(cutoff)?).minimum(1.0))
    }

    /// `sin(x) / x`. Near zero the quotient's derivatives cancel badly, so there it is a series.
    fn sinc(self) -> Self {
        let square = self.square();
        let is_near = square.less(0.25);
        let series = ((square * (-1.0 / 5040.0) + 1.0 / 120.0) * square - 1.0 / 6.0) * square + 1.0;
        is_near.if_else(series, self.sin() / (self + is_near))
    }
}

fn check_cutoff(cutoff: f32) -> Result<f32> {
    if !(cutoff > 0.0 && cutoff.is_finite()) {
        fail!(Usage, "the cutoff is {cutoff}; expected a finite number above 0");
    }
    Ok(cutoff)
}
