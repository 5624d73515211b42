//! The tagger's sizes and rates.

use serde::{Deserialize, Serialize};

use crate::arguments::{OptimizerName, TaggerOptions};
use crate::training::Hyperparameters;

#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub embedding_size: u16,
    pub hidden_size: u16,
    pub layers: u16,
    pub char_embedding_size: u16,
    pub char_hidden_size: u16,
    pub crf: bool,
    pub dropout: f32,
    /// Training hides a word with probability `word_dropout / (word_dropout + its count)`.
    pub word_dropout: f32,
    #[serde(flatten)]
    pub hyperparameters: Hyperparameters,
}

const REGIMEN: Hyperparameters = Hyperparameters {
    optimizer: OptimizerName::Adam,
    rate: 0.003,
    embedding_rate_factor: Some(1.0),
    cooldown: 0.7,
    l2: 0.0,
    max_norm: Some(5.0),
    batch_size: 32,
    epochs: 10,
    patience: None,
    seed: 0,
};

impl Settings {
    pub fn new(options: &TaggerOptions) -> Self {
        Self {
            embedding_size: options.text.embedding_size.unwrap_or(64),
            hidden_size: options.common.hidden_size.unwrap_or(100),
            layers: options.layers,
            char_embedding_size: options.char_embedding_size,
            char_hidden_size: options.char_hidden_size,
            crf: options.crf,
            dropout: options.common.dropout.unwrap_or(0.4),
            word_dropout: 1.0,
            hyperparameters: REGIMEN.overridden_by(&options.common),
        }
    }
}
