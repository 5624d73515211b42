//! Losses that compare element with element. Sum or average the result as the model needs.

use dyngrad_kernels::Binary;

use crate::base::error::{Result, fail};
use crate::base::shape::broadcast;
use crate::graph::{Expr, Operand};

impl Expr<'_> {
    /// Whether broadcasting with `other` would repeat this expression's elements.
    fn is_repeated_by(self, other: Self) -> Result<bool> {
        let own = self.symbolic_shape()?;
        let len = |shape: &[usize]| shape.iter().fold(1, |len, &extent| extent.saturating_mul(len));
        Ok(broadcast(&own, &other.symbolic_shape()?).is_some_and(|joint| len(&joint) > len(&own)))
    }

    /// The targets of these scores. A loss for every pair of score and target is surely a mistake.
    pub(super) fn targets(self, targets: impl Operand) -> Result<Self> {
        let targets = self.graph().operand(targets);
        if self.is_repeated_by(targets)? {
            let (own, theirs) = (self.symbolic_shape()?, targets.symbolic_shape()?);
            fail!(
                Shape,
                "the scores are {own:?} but the targets are {theirs:?}; expected {own:?}, or a shape that broadcasts to it"
            );
        }
        Ok(targets)
    }

    /// `-t ln p - (1 - t) ln(1 - p)` for probabilities `p` and targets `t`. A term whose factor is zero
    /// counts as zero, so a certain and right prediction costs nothing.
    ///
    /// For scores, [`binary_cross_entropy_with_logits`](Self::binary_cross_entropy_with_logits) is safer.
    #[track_caller]
    pub fn binary_cross_entropy(self, targets: impl Operand) -> Self {
        self.graph().compose("binary_cross_entropy", || {
            let yes = self.targets(targets)?;
            let no = 1.0 - yes;
            // Only 0 ln 0 is masked, so that a target of 0 or 1 keeps its gradient.
            Ok(-((yes * self.ln()).masked(yes + self) + (no * (-self).ln_1p()).masked(no + (1.0 - self))))
        })
    }

    /// The binary cross-entropy of `sigmoid(x)` against targets `t`, for any size of `x`:
    /// `t · softplus(-x) + (1 - t) · softplus(x)`.
    #[track_caller]
    pub fn binary_cross_entropy_with_logits(self, targets: impl Operand) -> Self {
        self.graph().compose("binary_cross_entropy_with_logits", || {
            let yes = self.targets(targets)?;
            Ok(yes * (-self).softplus() + (1.0 - yes) * self.softplus())
        })
    }

    /// With `d = |x - t|`: `d² / 2` up to `delta`, and `delta · (d - delta / 2)` beyond it.
    ///
    /// Python: `huber_loss(x, targets, delta=1.0)`.
    #[track_caller]
    pub fn huber_loss(self, targets: impl Operand, delta: f32) -> Self {
        self.graph().compose("huber_loss", || {
            if delta.is_nan() || delta <= 0.0 {
                fail!(Usage, "delta is {delta}; expected a positive number");
            }
            Ok(self.binary("huber_loss", Binary::Huber, self - self.targets(targets)?, delta))
        })
    }

    /// `max(0, margin - x + other)`: the cost of `x` not beating `other` by the margin. One of the two may be
    /// repeated to fit the other, but not both.
    ///
    /// Python: `margin_ranking_loss(x, other, margin=1.0)`.
    #[track_caller]
    pub fn margin_ranking_loss(self, other: impl Operand, margin: f32) -> Self {
        self.graph().compose("margin_ranking_loss", || {
            let other = self.graph().operand(other);
            if self.is_repeated_by(other)? && other.is_repeated_by(self)? {
                let (own, theirs) = (self.symbolic_shape()?, other.symbolic_shape()?);
                fail!(
                    Shape,
                    "the scores are {own:?} and {theirs:?}; expected one to broadcast to the other's shape"
                );
            }
            Ok((margin - self + other).relu())
        })
    }

    /// `eˣ - k x + ln k!`: the negative log-likelihood of counts `k` under a Poisson rate of `eˣ`.
    #[track_caller]
    pub fn poisson_loss(self, counts: impl Operand) -> Self {
        self.graph().compose("poisson_loss", || {
            let counts = self.targets(counts)?;
            Ok(self.exp() - counts * self + (counts + 1.0).ln_gamma())
        })
    }
}
