use std::f64::consts::PI;

use super::settings::shown;
use crate::base::error::{Result, check_not_negative, fail};

/// How the learning rate changes: a factor for each number of steps taken, `k = 0, 1, 2, …`
///
/// A setting that is out of range makes [`Trainer::step`](crate::Trainer::step) fail.
///
/// ```
/// # use dyngrad::{Device, Optimizer, Parameters, Schedule, Trainer};
/// # let parameters = Parameters::new(&Device::cpu()?, 1);
/// let schedule = Schedule::cosine(900, 0.0).with_warmup(100);
/// assert_eq!([0, 99, 550, 1000].map(|steps| schedule.factor(steps)), [0.01, 1.0, 0.5, 0.0]);
/// let trainer = Trainer::new(&parameters, Optimizer::adamw(1e-3, 0.01)).with_schedule(schedule);
/// # Ok::<(), dyngrad::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Schedule {
    curve: Curve,
    /// The steps that make one unit of the curve's time.
    span: f64,
    floor: f32,
    gamma: f32,
    warmup: u64,
    hold: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Curve {
    Linear,
    Cosine,
    Exponential,
    InverseSqrt,
    Cyclical,
}

impl Schedule {
    fn new(curve: Curve, span: f64, floor: f32, gamma: f32) -> Self {
        Self { curve, span, floor, gamma, warmup: 0, hold: 0 }
    }

    /// Always 1.
    pub fn constant() -> Self {
        Self::linear(1, 1.0)
    }

    /// `end + (1 - end) · (1 - k / steps)`, and `end` from `steps` on.
    pub fn linear(steps: u64, end: f32) -> Self {
        Self::new(Curve::Linear, steps as f64, end, 1.0)
    }

    /// `end + (1 - end) · (1 + cos(π k / steps)) / 2`, and `end` from `steps` on.
    pub fn cosine(steps: u64, end: f32) -> Self {
        Self::new(Curve::Cosine, steps as f64, end, 1.0)
    }

    /// `γ^⌊k / steps⌋`: a drop after every `steps` steps, and a smooth decay if that is 1.
    pub fn exponential(steps: u64, gamma: f32) -> Self {
        Self::new(Curve::Exponential, steps as f64, 0.0, gamma)
    }

    /// `1 / √(1 + k / steps)`. With a warm-up of as many steps, this is the Transformer's schedule.
    pub fn inverse_sqrt(steps: u64) -> Self {
        Self::new(Curve::InverseSqrt, steps as f64, 0.0, 1.0)
    }

    /// Smith's triangles, which rise from `low` to 1 over `steps` steps and fall over as many, and shrink
    /// if `γ < 1`: `low + (1 - low) · (1 - |k / steps mod 2 - 1|) · γᵏ`.
    ///
    /// DyNet's cyclical trainer is `Optimizer::sgd(max)` with `cyclical(steps, min / max, γ).with_hold(1)`.
    pub fn cyclical(steps: f64, low: f32, gamma: f32) -> Self {
        Self::new(Curve::Cyclical, steps, low, gamma)
    }

    /// Puts `steps` steps first, which rise evenly to the first factor: `1 / steps` of it, `2 / steps`, and
    /// so on. `k` counts from their end.
    pub fn with_warmup(self, steps: u64) -> Self {
        Self { warmup: steps, ..self }
    }

    /// Stays at the first factor for `steps` more steps, after any warm-up. `k` counts from their end.
    pub fn with_hold(self, steps: u64) -> Self {
        Self { hold: steps, ..self }
    }

    /// The factor for the step that follows `steps` steps.
    pub fn factor(&self, steps: u64) -> f32 {
        let k = steps.saturating_sub(self.warmup).saturating_sub(self.hold) as f64;
        let (time, floor, gamma) = (k / self.span, f64::from(self.floor), f64::from(self.gamma));
        let height = match self.curve {
            Curve::Linear => 1.0 - time.min(1.0),
            Curve::Cosine => (1.0 + (PI * time.min(1.0)).cos()) / 2.0,
            Curve::Exponential => gamma.powf(time.floor()),
            Curve::InverseSqrt => (1.0 + time).sqrt().recip(),
            Curve::Cyclical => (1.0 - (time % 2.0 - 1.0).abs()) * gamma.powf(k),
        };
        let warmth = if steps < self.warmup { (steps + 1) as f64 / self.warmup as f64 } else { 1.0 };
        (warmth * (floor + (1.0 - floor) * height)) as f32
    }

    /// All that decides the factors. Checkpoints hold this text and compare it, so it is part of their format.
    pub(super) fn description(&self) -> String {
        let (steps, floor, gamma) = (self.span, shown(self.floor), shown(self.gamma));
        let mut text = match self.curve {
            Curve::Linear if self.floor == 1.0 => "constant".into(),
            Curve::Linear => format!("linear({steps}, {floor})"),
            Curve::Cosine => format!("cosine({steps}, {floor})"),
            Curve::Exponential => format!("exponential({steps}, {gamma})"),
            Curve::InverseSqrt => format!("inverse_sqrt({steps})"),
            Curve::Cyclical => format!("cyclical({steps}, {floor}, {gamma})"),
        };
        for (name, steps) in [("warmup", self.warmup), ("hold", self.hold)] {
            if steps > 0 {
                text += &format!(" with {name} {steps}");
            }
        }
        text
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.span.is_nan() || self.span <= 0.0 {
            fail!(Usage, "the schedule has {} steps; expected a positive number", self.span);
        }
        check_not_negative("the schedule's limiting factor", self.floor)?;
        check_not_negative("the schedule's gamma", self.gamma).map(drop)
    }
}
