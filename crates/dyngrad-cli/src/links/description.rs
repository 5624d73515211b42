//! The settings of a link model, and what it knows about its data.

use serde::{Deserialize, Serialize};

use super::learnt::LearntPairs;
use super::split::Draw;
use crate::arguments::{Blanks, KeyColumns};
use crate::graphs::features::Features;
use crate::graphs::settings::Settings;
use crate::graphs::types::TypeSchema;

#[derive(Clone, Serialize, Deserialize)]
pub struct LinkSettings {
    #[serde(flatten)]
    pub common: Settings,
    pub negatives: u16,
    /// The steps of an epoch, which then take the place of the batch size.
    pub steps: Option<u16>,
    pub learn_ids: Option<bool>,
}

/// What is saved beside the weights.
#[derive(Clone, Serialize, Deserialize)]
pub struct Description {
    pub settings: LinkSettings,
    pub key_columns: KeyColumns,
    pub blanks: Blanks,
    pub content_features: Option<usize>,
    pub directed: bool,
    pub drawn_split: Draw,
    /// The places of the relations that it has learnt to predict.
    pub predicted: Vec<usize>,
    pub node_features: Features,
    pub types: TypeSchema,
    pub learnt_pairs: LearntPairs,
}
