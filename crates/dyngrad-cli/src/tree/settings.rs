//! Sizes and rates: a recipe for each format, and the flags that override it.

use dyngrad_data::TreeFormat;
use serde::{Deserialize, Serialize};

use crate::arguments::{OptimizerName, TreeOptions};
use crate::training::Hyperparameters;

#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub embedding_size: u16,
    pub hidden_size: u16,
    /// Whether the classifier has a ReLU layer of its own.
    pub deep_classifier: bool,
    pub embedding_deviation: f32,
    pub forget_bias: f32,
    pub dropout: f32,
    /// Whether a step's loss is the mean over its labels, and not over its trees.
    pub mean_over_labels: bool,
    #[serde(flatten)]
    pub hyperparameters: Hyperparameters,
}

/// After Tai, Socher and Manning (2015), for embeddings that start from nothing.
const BRACKETS: Settings = Settings {
    embedding_size: 300,
    hidden_size: 150,
    deep_classifier: false,
    embedding_deviation: 0.05,
    forget_bias: 0.0,
    dropout: 0.5,
    mean_over_labels: false,
    hyperparameters: Hyperparameters {
        optimizer: OptimizerName::Adagrad,
        rate: 0.05,
        embedding_rate_factor: Some(2.0),
        cooldown: 0.0,
        l2: 1e-4,
        max_norm: None,
        batch_size: 25,
        epochs: 6,
        patience: None,
        seed: 0,
    },
};

const LISTOPS: Settings = Settings {
    embedding_size: 128,
    hidden_size: 128,
    deep_classifier: true,
    embedding_deviation: 1.0,
    forget_bias: 1.0,
    dropout: 0.0,
    mean_over_labels: true,
    hyperparameters: Hyperparameters {
        optimizer: OptimizerName::Adam,
        rate: 0.002,
        embedding_rate_factor: Some(1.0),
        cooldown: 0.3,
        l2: 0.0,
        max_norm: Some(1.0),
        batch_size: 64,
        epochs: 10,
        patience: None,
        seed: 0,
    },
};

impl Settings {
    pub fn new(format: TreeFormat, options: &TreeOptions) -> Self {
        let recipe = if format == TreeFormat::ListOps { LISTOPS } else { BRACKETS };
        Self {
            embedding_size: options.text.embedding_size.unwrap_or(recipe.embedding_size),
            hidden_size: options.common.hidden_size.unwrap_or(recipe.hidden_size),
            dropout: options.common.dropout.unwrap_or(recipe.dropout),
            hyperparameters: recipe.hyperparameters.overridden_by(&options.common),
            ..recipe
        }
    }
}
