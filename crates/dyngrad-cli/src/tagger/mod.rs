//! The commands on tagged sentences.

mod corpus;
mod model;
mod settings;
mod training;

use anyhow::Result;
use dyngrad::Parameters;
use dyngrad_data::Source;
pub use model::{Description, Model};
pub use training::train;

use crate::arguments::Sampling;
use crate::input::Reading;
use crate::report::Report;
use crate::saved::SavedModel;
use crate::training::Learner;

impl SavedModel for Model {
    fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    fn eval(&self, source: Source, reading: Reading) -> Result<Report> {
        let sentences = self.origin.read_to_score(&source, reading, &self.tags)?;
        let report = self.score(&sentences)?.add_to(Report::default(), "");
        Ok(report
            .with("sentences", sentences.len())
            .with("words", sentences.iter().map(Vec::len).sum::<usize>()))
    }

    fn predict(&self, source: Source, reading: Reading, _: &Sampling) -> Result<Report> {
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
