use dyngrad_kernels::{Rule, Update};

use super::settings::shown;
use crate::base::error::{Result, check_not_negative, fail};

/// A rule that turns a gradient `g` into a step for a weight `w`, with its settings.
///
/// A setting that is out of range, or that the rule does not have, makes
/// [`Trainer::step`](crate::Trainer::step) fail.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Optimizer {
    pub(super) rule: Rule,
    pub(super) rate: f32,
    l2: f32,
    decoupled_decay: f32,
    /// A setting that was given although the rule lacks it.
    misplaced: Option<&'static str>,
}

impl Optimizer {
    fn new(rule: Rule, rate: f32) -> Self {
        Self { rule, rate, l2: 0.0, decoupled_decay: 0.0, misplaced: None }
    }

    /// `w -= rate · g`
    pub fn sgd(rate: f32) -> Self {
        Self::new(Rule::Sgd, rate)
    }

    /// `v = momentum · v - rate · g`, then `w += v`. The momentum is from 0 to just below 1.
    pub fn momentum(rate: f32, momentum: f32) -> Self {
        Self::new(Rule::Momentum { decay: momentum }, rate)
    }

    /// `a = ρ a + (1 - ρ) g²`, then `w -= rate · g / √(a + ε)`, with `ρ = 0.95` and `ε = 10⁻²⁰`.
    pub fn rmsprop(rate: f32) -> Self {
        Self::new(Rule::RmsProp { decay: 0.95, epsilon: 1e-20 }, rate)
    }

    /// Adadelta, with `ρ = 0.95` and `ε = 10⁻⁶`. The usual rate is 1.
    ///
    /// ```text
    /// a = ρ a + (1 - ρ) g²
    /// d = g · √(b + ε) / √(a + ε)
    /// b = ρ b + (1 - ρ) d²
    /// w -= rate · d
    /// ```
    pub fn adadelta(rate: f32) -> Self {
        Self::new(Rule::Adadelta { decay: 0.95, epsilon: 1e-6 }, rate)
    }

    /// `a += g²`, then `w -= rate · g / √(a + ε)`, with `ε = 10⁻²⁰`.
    pub fn adagrad(rate: f32) -> Self {
        Self::new(Rule::Adagrad { epsilon: 1e-20 }, rate)
    }

    /// Adam, with `β₁ = 0.9`, `β₂ = 0.999` and `ε = 10⁻⁸`. At a parameter's own step `t`:
    ///
    /// ```text
    /// m = β₁ m + (1 - β₁) g
    /// v = β₂ v + (1 - β₂) g²
    /// w -= rate · √(1 - β₂ᵗ) / (1 - β₁ᵗ) · m / (√v + ε)
    /// ```
    pub fn adam(rate: f32) -> Self {
        Self::new(Rule::Adam { beta1: 0.9, beta2: 0.999, epsilon: 1e-8 }, rate)
    }

    /// AdamW: `w *= 1 - rate · weight_decay`, and then the step of [`adam`](Self::adam).
    ///
    /// If any entry of a table was looked up, all decay, at no cost for the others.
    pub fn adamw(rate: f32, weight_decay: f32) -> Self {
        Self { decoupled_decay: weight_decay, ..Self::adam(rate) }
    }

    /// [`adam`](Self::adam), whose step uses the largest `v` so far.
    pub fn amsgrad(rate: f32) -> Self {
        Self::new(Rule::Amsgrad { beta1: 0.9, beta2: 0.999, epsilon: 1e-8 }, rate)
    }

    /// Sets `β₁` and `β₂` of Adam, AdamW or AMSGrad, each from 0 to just below 1.
    pub fn with_betas(mut self, first: f32, second: f32) -> Self {
        match &mut self.rule {
            Rule::Adam { beta1, beta2, .. } | Rule::Amsgrad { beta1, beta2, .. } => {
                (*beta1, *beta2) = (first, second)
            }
            _ => self.misplaced = Some("betas"),
        }
        self
    }

    /// Sets `ρ` of RMSProp or Adadelta, from 0 to just below 1.
    pub fn with_rho(mut self, rho: f32) -> Self {
        match &mut self.rule {
            Rule::RmsProp { decay, .. } | Rule::Adadelta { decay, .. } => *decay = rho,
            _ => self.misplaced = Some("rho"),
        }
        self
    }

    /// Sets `ε`, which must be positive. SGD and momentum have none.
    pub fn with_epsilon(mut self, value: f32) -> Self {
        match epsilon_of(&mut self.rule) {
            Some(epsilon) => *epsilon = value,
            None => self.misplaced = Some("epsilon"),
        }
        self
    }

    /// Adds `strength · w` to the gradient, after clipping: an L2 penalty.
    pub fn with_l2(self, strength: f32) -> Self {
        Self { l2: strength, ..self }
    }

    /// The rule's name, in messages and in checkpoints.
    pub(super) fn name(&self) -> &'static str {
        match self.rule {
            Rule::Sgd => "sgd",
            Rule::Momentum { .. } => "momentum",
            Rule::Adagrad { .. } => "adagrad",
            Rule::RmsProp { .. } => "rmsprop",
            Rule::Adadelta { .. } => "adadelta",
            Rule::Adam { .. } => "adam",
            Rule::Amsgrad { .. } => "amsgrad",
        }
    }

    /// The settings besides the rule and the rate, by their names in checkpoints.
    pub(super) fn settings(&self) -> Vec<(&'static str, String)> {
        let mut rule = self.rule;
        let mut settings =
            vec![("l2", shown(self.l2)), ("AdamW's weight decay", shown(self.decoupled_decay))];
        settings.extend(epsilon_of(&mut rule).map(|epsilon| ("epsilon", format!("{epsilon:e}"))));
        settings.extend(match rule {
            Rule::Sgd | Rule::Adagrad { .. } => None,
            Rule::Momentum { decay } => Some(("momentum", shown(decay))),
            Rule::RmsProp { decay, .. } | Rule::Adadelta { decay, .. } => Some(("rho", shown(decay))),
            Rule::Adam { beta1, beta2, .. } | Rule::Amsgrad { beta1, beta2, .. } => {
                Some(("betas", format!("({}, {})", shown(beta1), shown(beta2))))
            }
        });
        settings
    }

    /// The update for step number `step`, counted from 1, before the trainer's clipping and weight decay.
    pub(crate) fn update(&self, step: u64, rate_scale: f32) -> Result<Update> {
        let Self { mut rule, l2, .. } = *self;
        if let Some(setting) = self.misplaced {
            fail!(Usage, "with_{setting} does not apply: {} has no {setting}", self.name());
        }
        let mut rate = check_not_negative("the learning rate", self.rate * rate_scale)?;
        check_not_negative("the L2 strength", l2)?;
        let shrinkage = rate * check_not_negative("the weight decay", self.decoupled_decay)?;
        let weight_scale = 1.0 - check_fraction("the learning rate times the weight decay", shrinkage)?;
        if let Some(&mut epsilon) = epsilon_of(&mut rule)
            && !(f32::MIN_POSITIVE..f32::INFINITY).contains(&epsilon)
        {
            fail!(Usage, "epsilon is {epsilon:e}; expected a finite number from {:e}", f32::MIN_POSITIVE);
        }
        if let Rule::Momentum { decay } | Rule::RmsProp { decay, .. } | Rule::Adadelta { decay, .. } = rule {
            check_fraction(
                if matches!(rule, Rule::Momentum { .. }) { "the momentum" } else { "rho" },
                decay,
            )?;
        }
        if let Rule::Adam { beta1, beta2, .. } | Rule::Amsgrad { beta1, beta2, .. } = rule {
            if ![beta1, beta2].iter().all(|beta| (0.0..1.0).contains(beta)) {
                fail!(Usage, "the betas are {beta1} and {beta2}; expected numbers from 0 to just below 1");
            }
            let unbiased = |beta: f32| 1.0 - f64::from(beta).powf(step as f64);
            rate = (f64::from(rate) * unbiased(beta2).sqrt() / unbiased(beta1)) as f32;
        }
        Ok(Update { rule, rate, gradient_scale: 1.0, l2, weight_scale, step_scale: 1.0 })
    }
}

pub(super) fn check_fraction(name: &str, value: f32) -> Result<f32> {
    if !(0.0..1.0).contains(&value) {
        fail!(Usage, "{name} is {value}; expected a number from 0 to just below 1");
    }
    Ok(value)
}

fn epsilon_of(rule: &mut Rule) -> Option<&mut f32> {
    match rule {
        Rule::Sgd | Rule::Momentum { .. } => None,
        Rule::Adagrad { epsilon }
        | Rule::RmsProp { epsilon, .. }
        | Rule::Adadelta { epsilon, .. }
        | Rule::Adam { epsilon, .. }
        | Rule::Amsgrad { epsilon, .. } => Some(epsilon),
    }
}
