//! An encoder and a decoder, with what they know about their data.

use std::path::Path;

use anyhow::{Result, ensure};
use dyngrad::Parameters;
use dyngrad_data::graphs::{GraphSet, Hints, Typing};

use super::data::Data;
use super::decoder::Decoder;
use super::description::Description;
use crate::graphs::data::{self, Remembered};
use crate::graphs::encoder::Encoder;
use crate::input::ReadOptions;
use crate::saved::{BuildContext, check_sizes};

pub struct Model {
    pub description: Description,
    pub parameters: Parameters,
    pub encoder: Encoder,
    pub decoder: Decoder,
}

impl Model {
    pub fn new(context: BuildContext, description: Description) -> Result<Self> {
        let Description { settings, types, predicted, node_features, .. } = &description;
        let settings = &settings.common;
        check_sizes(&[settings.hidden_size.saturating_mul(settings.heads)], settings.layers.max(1))?;
        ensure!(predicted.iter().all(|&own| own < types.relations.len()), "a predicted relation is unknown");
        let parameters = context.parameters(settings.hyperparameters.seed);
        let encoder = Encoder::new(&parameters, settings, types, node_features)?;
        let decoder = Decoder::new(&parameters, &description)?;
        Ok(Self { description, parameters, encoder, decoder })
    }

    pub fn hints(&self, reading: ReadOptions) -> Result<Hints> {
        let Description { key_columns, blanks, content_features, node_features, types, .. } =
            &self.description;
        let remembered = Remembered {
            key_columns,
            blanks,
            content_features: *content_features,
            node_features,
            types: Some(types),
        };
        Ok(Hints { typing: Typing::ForLinks, ..remembered.hints(reading)? })
    }

    pub fn read(&self, path: &Path, reading: ReadOptions) -> Result<GraphSet> {
        data::open(path, reading, &self.hints(reading)?)
    }

    pub fn data(&self, set: &GraphSet, path: &Path, all_edges: bool) -> Result<Data> {
        data::blaming(path, Data::new(set, &self.description, all_edges))
    }
}
