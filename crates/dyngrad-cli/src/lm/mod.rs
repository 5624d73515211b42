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

use crate::arguments::{Format, Sampling};
use crate::input::{self, Reading};
use crate::report::Report;
use crate::saved::{HasParameters, SavedModel};
use crate::training::Rng;

impl HasParameters for Model {
    fn parameters(&self) -> &Parameters {
        &self.parameters
    }
}

impl SavedModel for Model {
    fn eval(&self, path: &Path, reading: Reading) -> Result<Report> {
        let lines = Corpus::read(input::open(path)?, reading)?.not_empty()?.passages(&self.words);
        let words = || lines.iter().flat_map(|line| &line[1..line.len() - 1]);
        Ok(Report::default()
            .with("perplexity", self.perplexity(&lines)?)
            .with("sentences", lines.len())
            .with("words", words().count())
            .with("unknown_words", words().filter(|&&word| word == UNKNOWN).count()))
    }

    fn predict(&self, path: &Path, reading: Reading, sampling: &Sampling) -> Result<Report> {
        // A prompt is too short to recognise a format by.
        let corpus = Corpus::read(
            input::open(path)?,
            Reading { format: reading.format.or(Some(Format::Text)), ..reading },
        )?;
        let mut prompts: Vec<Vec<_>> = corpus.lines().map(Iterator::collect).collect();
        if prompts.is_empty() {
            prompts.push(Vec::new());
        }
        let mut rng = Rng::seed_from_u64(sampling.seed);
        let lines = prompts.into_iter().map(|prompt| self.continued(prompt, sampling, &mut rng));
        Ok(Report::list("predictions", lines.collect::<Result<_>>()?))
    }

    fn describe(&self) -> Report {
        Report::default()
            .with("task", "lm")
            .with("vocabulary", self.words.entries().len())
            .with("weights", self.weights())
            .with("settings", &self.settings)
    }
}
