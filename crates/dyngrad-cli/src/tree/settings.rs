//! Sizes and rates: a recipe for each format, and the flags that override it.

use dyngrad::{Optimizer, Parameter, Parameters, Trainer};
use dyngrad_data::TreeFormat;
use serde::{Deserialize, Serialize};

use crate::arguments::{OptimizerName, TreeOptions};

#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub embedding_size: u16,
    pub hidden_size: u16,
    /// Whether the classifier has a ReLU layer of its own.
    pub deep_classifier: bool,
    pub embedding_deviation: f32,
    pub forget_bias: f32,
    pub dropout: f32,
    pub optimizer: OptimizerName,
    pub rate: f32,
    /// The embeddings' rate over the other weights'.
    pub embedding_rate_factor: f32,
    /// The last share of training, over which the rate falls linearly to zero.
    pub cooldown: f32,
    pub l2: f32,
    pub max_norm: Option<f32>,
    /// Whether a step's loss is the mean over its labels, and not over its trees.
    pub mean_over_labels: bool,
    pub batch_size: u16,
    pub epochs: u32,
    pub seed: u64,
}

/// After Tai, Socher and Manning (2015), for embeddings that start from nothing.
const BRACKETS: Settings = Settings {
    embedding_size: 300,
    hidden_size: 150,
    deep_classifier: false,
    embedding_deviation: 0.05,
    forget_bias: 0.0,
    dropout: 0.5,
    optimizer: OptimizerName::Adagrad,
    rate: 0.05,
    embedding_rate_factor: 2.0,
    cooldown: 0.0,
    l2: 1e-4,
    max_norm: None,
    mean_over_labels: false,
    batch_size: 25,
    epochs: 6,
    seed: 0,
};

const LISTOPS: Settings = Settings {
    embedding_size: 128,
    hidden_size: 128,
    deep_classifier: true,
    embedding_deviation: 1.0,
    forget_bias: 1.0,
    dropout: 0.0,
    optimizer: OptimizerName::Adam,
    rate: 0.002,
    embedding_rate_factor: 1.0,
    cooldown: 0.3,
    l2: 0.0,
    max_norm: Some(1.0),
    mean_over_labels: true,
    batch_size: 64,
    epochs: 10,
    seed: 0,
};

impl Settings {
    pub fn new(format: TreeFormat, options: &TreeOptions) -> Self {
        let recipe = if format == TreeFormat::ListOps { LISTOPS } else { BRACKETS };
        let optimizer = options.optimizer.unwrap_or(recipe.optimizer);
        Self {
            embedding_size: options.embedding_size.unwrap_or(recipe.embedding_size),
            hidden_size: options.hidden_size.unwrap_or(recipe.hidden_size),
            dropout: options.dropout.unwrap_or(recipe.dropout),
            optimizer,
            rate: options.rate.unwrap_or(if optimizer == OptimizerName::Adam {
                LISTOPS.rate
            } else {
                BRACKETS.rate
            }),
            l2: options.l2.unwrap_or(recipe.l2),
            batch_size: options.batch_size.unwrap_or(recipe.batch_size),
            epochs: options.epochs.unwrap_or(recipe.epochs),
            seed: options.seed,
            ..recipe
        }
    }

    pub fn trainer(&self, parameters: &Parameters, embeddings: &Parameter) -> Trainer {
        let optimizer = match self.optimizer {
            OptimizerName::Sgd => Optimizer::sgd,
            OptimizerName::Adagrad => Optimizer::adagrad,
            OptimizerName::Adam => Optimizer::adam,
        };
        Trainer::new(parameters, optimizer(self.rate).with_l2(self.l2))
            .with_optimizer_for(embeddings, optimizer(self.rate * self.embedding_rate_factor))
            .with_clipping(self.max_norm.unwrap_or(f32::INFINITY))
    }

    /// The factor on the learning rate when the share `done` of training is over.
    pub fn rate_scale(&self, done: f64) -> f32 {
        if self.cooldown > 0.0 { ((1.0 - done) as f32 / self.cooldown).min(1.0) } else { 1.0 }
    }
}
