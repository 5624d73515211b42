use dyngrad_kernels::{Rule, Update};

use crate::error::{Result, fail};

/// A rule that turns a gradient `g` into a step for a weight `w`, with its settings.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Optimizer {
    rule: Rule,
    rate: f32,
    l2: f32,
}

impl Optimizer {
    fn new(rule: Rule, rate: f32) -> Self {
        Self { rule, rate, l2: 0.0 }
    }

    /// `w -= rate · g`
    pub fn sgd(rate: f32) -> Self {
        Self::new(Rule::Sgd, rate)
    }

    /// `a += g²`, then `w -= rate · g / √(a + ε)`, with `ε = 10⁻²⁰`.
    pub fn adagrad(rate: f32) -> Self {
        Self::new(Rule::Adagrad { epsilon: 1e-20 }, rate)
    }

    /// Adam, with `β₁ = 0.9`, `β₂ = 0.999` and `ε = 10⁻⁸`. At the trainer's step `t`:
    ///
    /// ```text
    /// m = β₁ m + (1 - β₁) g
    /// v = β₂ v + (1 - β₂) g²
    /// w -= rate · √(1 - β₂ᵗ) / (1 - β₁ᵗ) · m / (√v + ε)
    /// ```
    pub fn adam(rate: f32) -> Self {
        Self::new(Rule::Adam { beta1: 0.9, beta2: 0.999, epsilon: 1e-8 }, rate)
    }

    /// Sets `β₁` and `β₂`, each from 0 to just below 1, in a rule that has them.
    pub fn with_betas(mut self, first: f32, second: f32) -> Self {
        if let Rule::Adam { beta1, beta2, .. } = &mut self.rule {
            (*beta1, *beta2) = (first, second);
        }
        self
    }

    /// Sets `ε`, which must be positive, in a rule that has one.
    pub fn with_epsilon(mut self, value: f32) -> Self {
        if let Rule::Adagrad { epsilon } | Rule::Adam { epsilon, .. } = &mut self.rule {
            *epsilon = value;
        }
        self
    }

    /// Adds `strength · w` to the gradient, after clipping: an L2 penalty.
    pub fn with_l2(self, strength: f32) -> Self {
        Self { l2: strength, ..self }
    }

    /// The update for step number `step`, counted from 1, before clipping.
    pub(super) fn update(&self, step: u64, rate_scale: f32) -> Result<Update> {
        let Self { rule, l2, .. } = *self;
        let mut rate = self.rate * rate_scale;
        for (name, value) in [("learning rate", rate), ("L2 strength", l2)] {
            if !(0.0..f32::INFINITY).contains(&value) {
                fail!(Usage, "the {name} is {value}; expected a finite number that is not negative");
            }
        }
        if let Rule::Adagrad { epsilon } | Rule::Adam { epsilon, .. } = rule
            && !(f32::MIN_POSITIVE..f32::INFINITY).contains(&epsilon)
        {
            fail!(Usage, "epsilon is {epsilon:e}; expected a finite number from {:e}", f32::MIN_POSITIVE);
        }
        if let Rule::Adam { beta1, beta2, .. } = rule {
            if ![beta1, beta2].iter().all(|beta| (0.0..1.0).contains(beta)) {
                fail!(Usage, "the betas are {beta1} and {beta2}; expected numbers from 0 to just below 1");
            }
            let unbiased = |beta: f32| 1.0 - f64::from(beta).powf(step as f64);
            rate = (f64::from(rate) * unbiased(beta2).sqrt() / unbiased(beta1)) as f32;
        }
        Ok(Update { rule, rate, gradient_scale: 1.0, l2 })
    }
}
