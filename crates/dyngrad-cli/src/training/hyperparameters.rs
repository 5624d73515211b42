//! The settings of training that every task has.

use dyngrad::{Optimizer, Parameter, Parameters, Trainer};
use serde::{Deserialize, Serialize};

use crate::arguments::{OptimizerName, TrainOptions};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Hyperparameters {
    pub optimizer: OptimizerName,
    pub rate: f32,
    /// The embeddings' rate over the other weights'.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub embedding_rate_factor: Option<f32>,
    /// The last share of training, over which the rate falls linearly to zero.
    pub cooldown: f32,
    pub l2: f32,
    pub max_norm: Option<f32>,
    pub batch_size: u16,
    pub epochs: u32,
    /// Training stops this many epochs after the best one on dev data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patience: Option<u32>,
    pub seed: u64,
}

impl Hyperparameters {
    pub fn overridden_by(self, options: &TrainOptions) -> Self {
        let optimizer = options.optimizer.unwrap_or(self.optimizer);
        let usual_rate = match optimizer {
            own if own == self.optimizer => self.rate,
            OptimizerName::Adam => 0.002,
            OptimizerName::Sgd | OptimizerName::Adagrad => 0.05,
        };
        Self {
            optimizer,
            rate: options.rate.unwrap_or(usual_rate),
            l2: options.l2.unwrap_or(self.l2),
            batch_size: options.batch_size.unwrap_or(self.batch_size),
            epochs: options.epochs.unwrap_or(self.epochs),
            seed: options.seed,
            ..self
        }
    }

    pub fn trainer(&self, parameters: &Parameters, unpenalised: &[Parameter]) -> Trainer {
        let optimizer = match self.optimizer {
            OptimizerName::Sgd => Optimizer::sgd,
            OptimizerName::Adagrad => Optimizer::adagrad,
            OptimizerName::Adam => Optimizer::adam,
        };
        let trainer = Trainer::new(parameters, optimizer(self.rate).with_l2(self.l2))
            .with_clipping(self.max_norm.unwrap_or(f32::INFINITY));
        let rate = self.rate * self.embedding_rate_factor.unwrap_or(1.0);
        unpenalised.iter().fold(trainer, |trainer, own| trainer.with_optimizer_for(own, optimizer(rate)))
    }

    /// The factor on the learning rate when the share `done` of training is over.
    pub fn rate_scale(&self, done: f64) -> f32 {
        if self.cooldown > 0.0 { ((1.0 - done) as f32 / self.cooldown).min(1.0) } else { 1.0 }
    }
}
