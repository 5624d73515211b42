//! The two rules that act when validation stops improving. Both see losses, so a score comes negated.

use super::settings::shown;
use crate::base::error::{Result, check_not_negative, fail};

/// Ends training when `patience` [reports](crate::Trainer::report_loss) in a row bring no improvement, and keeps the
/// weights of the best one.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct EarlyStopping {
    patience: u64,
    min_delta: f32,
}

/// Multiplies the rate by `factor` when more than `patience` [reports](crate::Trainer::report_loss) in a row bring no
/// improvement, as PyTorch's `ReduceLROnPlateau` does.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Plateau {
    patience: u64,
    factor: f32,
    threshold: f32,
    cooldown: u64,
    min_scale: f32,
}

/// How long a rule has waited for an improvement.
#[derive(Clone, Copy, Default)]
pub(super) struct Stall {
    /// The last loss that counted as one.
    pub reference: Option<f64>,
    pub reports: u64,
}

impl Stall {
    fn record(&mut self, loss: f64, margin: impl FnOnce(f64) -> f64) {
        if self.reference.is_none_or(|reference| loss < reference - margin(reference)) {
            *self = Self { reference: Some(loss), reports: 0 };
        } else {
            self.reports = self.reports.saturating_add(1);
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct PlateauState {
    pub stall: Stall,
    /// The reports that are still to be ignored.
    pub cooldown: u64,
    /// The product of the factors so far.
    pub scale: f32,
}

impl Default for PlateauState {
    fn default() -> Self {
        Self { stall: Stall::default(), cooldown: 0, scale: 1.0 }
    }
}

impl EarlyStopping {
    /// Any gain counts as an improvement.
    pub fn new(patience: u64) -> Self {
        Self { patience, min_delta: 0.0 }
    }

    /// Only a gain of more than `min_delta` renews the patience. The weights that are kept are still the very best.
    pub fn with_min_delta(self, min_delta: f32) -> Self {
        Self { min_delta, ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.patience == 0 {
            fail!(Usage, "early stopping has a patience of 0; expected at least 1 report");
        }
        check_not_negative("min_delta", self.min_delta).map(drop)
    }

    pub(super) fn record(&self, stall: &mut Stall, loss: f64) {
        stall.record(loss, |_| self.min_delta.into());
    }

    pub(super) fn is_over(&self, stall: Stall) -> bool {
        stall.reports >= self.patience.max(1)
    }

    pub(super) fn description(&self) -> String {
        format!("patience {}, min_delta {}", self.patience, shown(self.min_delta))
    }
}

impl Plateau {
    /// With a threshold of 10⁻⁴, no cooldown and no least scale.
    pub fn new(patience: u64, factor: f32) -> Self {
        Self { patience, factor, threshold: 1e-4, cooldown: 0, min_scale: 0.0 }
    }

    /// Only a gain of more than this share of the last improvement's value counts as another.
    pub fn with_threshold(self, threshold: f32) -> Self {
        Self { threshold, ..self }
    }

    /// After each drop, so many reports do not count against the patience.
    pub fn with_cooldown(self, cooldown: u64) -> Self {
        Self { cooldown, ..self }
    }

    /// The drops together never take the rate below this share of what it would be without them.
    pub fn with_min_scale(self, min_scale: f32) -> Self {
        Self { min_scale, ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if !(self.factor > 0.0 && self.factor < 1.0) {
            fail!(Usage, "the plateau's factor is {}; expected a number above 0 and below 1", self.factor);
        }
        if !(0.0..=1.0).contains(&self.min_scale) {
            fail!(Usage, "min_scale is {}; expected a share from 0 to 1", self.min_scale);
        }
        check_not_negative("the plateau's threshold", self.threshold).map(drop)
    }

    pub(super) fn record(&self, state: &mut PlateauState, loss: f64) {
        state.stall.record(loss, |reference| reference.abs() * f64::from(self.threshold));
        if state.cooldown > 0 {
            (state.cooldown, state.stall.reports) = (state.cooldown - 1, 0);
        }
        if state.stall.reports > self.patience {
            // A scale that a checkpoint has left below the least one does not rise.
            state.scale = (state.scale * self.factor).max(self.min_scale.min(state.scale));
            (state.cooldown, state.stall.reports) = (self.cooldown, 0);
        }
    }

    pub(super) fn description(&self) -> String {
        let [factor, threshold, min_scale] = [self.factor, self.threshold, self.min_scale].map(shown);
        let Self { patience, cooldown, .. } = self;
        format!(
            "patience {patience}, factor {factor}, threshold {threshold}, cooldown {cooldown}, min_scale {min_scale}"
        )
    }
}
