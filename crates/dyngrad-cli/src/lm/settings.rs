//! The language model's sizes and rates.

use serde::{Deserialize, Serialize};

use crate::arguments::{LmOptions, OptimizerName};
use crate::training::Hyperparameters;

#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub embedding_size: u16,
    pub hidden_size: u16,
    pub layers: u16,
    pub vocabulary_size: u32,
    pub window: u16,
    pub dropout: f32,
    #[serde(flatten)]
    pub hyperparameters: Hyperparameters,
}

const REGIMEN: Hyperparameters = Hyperparameters {
    optimizer: OptimizerName::Adam,
    rate: 0.004,
    embedding_rate_factor: Some(1.0),
    cooldown: 0.5,
    l2: 0.0,
    max_norm: Some(1.0),
    batch_size: 16,
    epochs: 5,
    patience: None,
    seed: 0,
};

impl Settings {
    pub fn new(options: &LmOptions) -> Self {
        Self {
            embedding_size: options.text.embedding_size.unwrap_or(96),
            hidden_size: options.common.hidden_size.unwrap_or(200),
            layers: options.layers,
            vocabulary_size: options.vocabulary_size,
            window: options.window,
            dropout: options.common.dropout.unwrap_or(0.4),
            hyperparameters: REGIMEN.overridden_by(&options.common),
        }
    }
}
