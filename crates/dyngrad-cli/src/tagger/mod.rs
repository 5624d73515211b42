//! The commands on tagged sentences.

mod corpus;
mod model;
mod settings;
mod training;

use std::path::Path;

use anyhow::Result;
use dyngrad::Parameters;
pub use model::{Description, Model};
pub use training::train;

use crate::arguments::Sampling;
use crate::input::{self, Reading};
use crate::report::Report;
use crate::saved::{HasParameters, SavedModel};
use crate::training::Learner;

impl HasParameters for Model {
    fn parameters(&self) -> &Parameters {
        &self.parameters
    }
}

impl SavedModel for Model {
    fn eval(&self, path: &Path, reading: Reading) -> Result<Report> {
        let sentences = self.origin.read_to_score(&input::open(path)?, reading, &self.tags)?;
        let report = self.score(&sentences)?.add_to(Report::default(), "");
        Ok(report
            .with("sentences", sentences.len())
            .with("words", sentences.iter().map(Vec::len).sum::<usize>()))
    }

    fn predict(&self, path: &Path, reading: Reading, _: &Sampling) -> Result<Report> {
        let source = input::open(path)?;
        let text = self.origin.read_to_tag(&source, reading, &self.tags)?;
        let tags = self.tag(&text.sentences)?;
        let mut filled = text.with_tags(&source, tags.iter().flatten().copied());
        if !filled.ends_with('\n') {
            filled.push('\n');
        }
        Ok(Report::shown_as(filled).with("predictions", tags))
    }

    fn describe(&self) -> Report {
        Report::default()
            .with("task", "tagger")
            .with("format", &self.origin.data_format)
            .with("tag_column", &self.origin.tag_column)
            .with("vocabulary", self.words.entries().len())
            .with("labels", self.tags.entries())
            .with("weights", self.weights())
            .with("settings", &self.settings)
    }
}
