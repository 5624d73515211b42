//! The commands on language models.

mod corpus;
mod generation;
mod model;
mod settings;
mod training;

use std::path::Path;

use anyhow::Result;
use corpus::{Corpus, UNKNOWN};
use dyngrad::Parameters;
pub use model::{Description, Model};
use rand::SeedableRng;
pub use training::train;

use crate::arguments::{ExtraOutputs, Format, Sampling};
use crate::input::ReadOptions;
use crate::predictions::Vectors;
use crate::report::Report;
use crate::saved::{HasParameters, SavedModel};
use crate::training::Rng;

impl HasParameters for Model {
    fn parameters(&self) -> &Parameters {
        &self.parameters
    }
}

impl SavedModel for Model {
    fn eval(&self, path: &Path, reading: ReadOptions) -> Result<Report> {
        let lines = Corpus::read(reading.open(path)?, reading)?.not_empty()?.passages(&self.words);
        let words = || lines.iter().flat_map(|line| &line[1..line.len() - 1]);
        Ok(Report::default()
            .with("perplexity", self.perplexity(&lines)?)
            .with("sentences", lines.len())
            .with("words", words().count())
            .with("unknown_words", words().filter(|&&word| word == UNKNOWN).count()))
    }

    fn predict(
        &self,
        path: &Path,
        reading: ReadOptions,
        extras: ExtraOutputs,
        sampling: &Sampling,
    ) -> Result<Report> {
        // A prompt is too short to recognise a format by.
        let corpus = Corpus::read(
            reading.open(path)?,
            ReadOptions { format: reading.format.or(Some(Format::Text)), ..reading },
        )?;
        let mut prompts: Vec<Vec<_>> = corpus.lines().map(Iterator::collect).collect();
        if prompts.is_empty() {
            prompts.push(Vec::new());
        }
        let mut rng = Rng::seed_from_u64(sampling.seed);
        let (mut vectors, mut lines) = (Vectors::new(extras, self.words.entries()), Vec::new());
        for prompt in &prompts {
            let words: Vec<_> = prompt.iter().map(AsRef::as_ref).collect();
            if vectors.are_wanted() {
                let [scores, output] = self.after_prompt(&words)?;
                vectors.add(1, || Ok(scores), || Ok(output))?;
            }
            lines.push(self.continued(words, sampling, &mut rng)?);
        }
        if !vectors.are_wanted() {
            return Ok(Report::list("predictions", lines));
        }
        let table = vectors.table(&["text"], lines.iter().map(|line| vec![line.clone()]))?;
        Ok(vectors.add_to(table.with("predictions", lines), None))
    }

    fn describe(&self) -> Report {
        Report::default()
            .with("task", "lm")
            .with("vocabulary", self.words.entries().len())
            .with("weights", self.weights())
            .with("settings", &self.settings)
    }
}
