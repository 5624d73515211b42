//! The commands on tagged sentences.

mod corpus;
mod marginals;
mod model;
mod settings;
mod training;

use std::path::Path;

use anyhow::Result;
use dyngrad::Parameters;
use dyngrad_data::Token;
pub use model::{Description, Model};
pub use training::train;

use crate::arguments::{ExtraOutputs, Sampling};
use crate::input::ReadOptions;
use crate::predictions::Vectors;
use crate::report::Report;
use crate::saved::{HasParameters, SavedModel};
use crate::training::Learner;

impl HasParameters for Model {
    fn parameters(&self) -> &Parameters {
        &self.parameters
    }
}

impl SavedModel for Model {
    fn eval(&self, path: &Path, reading: ReadOptions) -> Result<Report> {
        let sentences = self.origin.read_to_score(&reading.open(path)?, reading, &self.tags)?;
        let report = self.score(&sentences)?.add_to(Report::default(), "");
        Ok(report
            .with("sentences", sentences.len())
            .with("words", sentences.iter().map(Vec::len).sum::<usize>()))
    }

    fn predict(
        &self,
        path: &Path,
        reading: ReadOptions,
        extras: ExtraOutputs,
        _: &Sampling,
    ) -> Result<Report> {
        let source = reading.open(path)?;
        let text = self.origin.read_to_tag(&source, reading, &self.tags)?;
        let mut vectors = Vectors::new(extras, self.tags.entries());
        let tags = self.tag(&text.sentences, &mut vectors)?;
        if vectors.are_wanted() {
            let rows = (1..)
                .zip(&text.sentences)
                .flat_map(|(number, own)| own.iter().map(move |token| (number, token)));
            let cells = |((number, token), tag): ((usize, &Token), &&str)| {
                vec![number.to_string(), token.word.to_string(), tag.to_string()]
            };
            let table =
                vectors.table(&["sentence", "word", "tag"], rows.zip(tags.iter().flatten()).map(cells))?;
            let lengths: Vec<_> = tags.iter().map(Vec::len).collect();
            return Ok(vectors.add_to(table.with("predictions", tags), Some(&lengths)));
        }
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
