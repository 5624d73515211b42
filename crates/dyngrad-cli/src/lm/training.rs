//! `train lm`.

use anyhow::{Result, ensure};
use dyngrad::nn::State;
use dyngrad::{Device, Graph, Parameter, Ranks};
use rand::RngExt;

use super::corpus::{BOUNDARY, Corpus, Passage, RESERVED, UNKNOWN, windows};
use super::model::Model;
use super::settings::Settings;
use crate::arguments::LmOptions;
use crate::input::{ReadOptions, note_rows};
use crate::metrics::Metrics;
use crate::pretrained::{Case, Pretrained};
use crate::report::Report;
use crate::saved::{BuildContext, Tagged};
use crate::training::{self, Checksum, HeldOut, Hyperparameters, Learner, Loss, Rng, Run, TrainingData};

pub fn train(device: &Device, ranks: &Ranks, options: &LmOptions, reading: ReadOptions) -> Result<Report> {
    let read = |source| Corpus::read(source, reading)?.not_empty();
    let corpus = read(reading.open(&options.train)?)?;
    let count = corpus.lines().count();
    note_rows("sentences", count, count, 0);
    let (mut settings, mut words) =
        (Settings::new(options), corpus.vocabulary(options.vocabulary_size as usize));
    ensure!(
        words.entries().len() > RESERVED.len(),
        "{}: there is no word but <unk>",
        options.train.display()
    );
    // A word that training never saw could never be predicted, so none is added.
    let pretrained = Pretrained::read(
        &options.text,
        reading,
        &mut words,
        Case::AsWritten,
        0,
        &mut settings.embedding_size,
    )?;
    let mut model = Model::new(BuildContext::new(device), settings, words)?;
    let embeddings = pretrained.map(|vectors| vectors.fill(&model.embeddings, &model.words)).transpose()?;

    let lines = corpus.passages(&model.words);
    model.start_from_frequencies(&lines)?;
    let examples =
        lines.iter().flat_map(|line| windows(line, options.window.into())).map(<[_]>::to_vec).collect();
    drop((corpus, lines));
    let held_out = HeldOut::read(&options.text, reading, |source| Ok(read(source)?.passages(&model.words)))?;
    Ok(training::run(
        &model,
        TrainingData::Stored(examples),
        held_out,
        &Run { embeddings, ..Run::new(ranks, &options.common) },
    )?
    .report())
}

impl Model {
    /// Counts the words, and sets the bias so that the untrained model predicts each about as often as it occurs.
    fn start_from_frequencies(&mut self, lines: &[Passage]) -> Result<()> {
        self.counts = vec![0; self.words.entries().len()];
        lines.iter().flat_map(|line| &line[1..]).for_each(|&word| self.counts[word as usize] += 1);
        let mut shares: Vec<_> = self.counts.iter().map(|&count| count as f32).collect();
        shares[UNKNOWN as usize] +=
            1.0 + HIDDEN_SHARE * self.counts.iter().filter(|&&count| count == 1).count() as f32;
        Ok(self.bias.set(&shares.into_iter().map(f32::ln).collect::<Vec<_>>())?)
    }
}

/// How often a word that occurs once is shown as `<unk>`, so that the model learns where new words come.
const HIDDEN_SHARE: f32 = 0.5;

impl Learner for Model {
    type Example = Passage;
    /// The passage as it is shown.
    type Noise = Passage;

    fn unit(&self) -> &'static str {
        "passages"
    }

    fn hyperparameters(&self) -> Hyperparameters {
        self.settings.hyperparameters
    }

    fn unpenalised(&self) -> Vec<Parameter> {
        vec![self.embeddings.clone()]
    }

    fn size(&self, passage: &Passage) -> usize {
        passage.len()
    }

    fn add_to_checksum(&self, passage: &Passage, checksum: &mut Checksum) {
        checksum.numbers(passage);
    }

    fn draw(&self, passages: &[Passage], rng: &mut Rng) -> Vec<Passage> {
        let mut shown = passages.to_vec();
        for word in shown.iter_mut().flatten().filter(|word| **word != BOUNDARY) {
            if self.counts[*word as usize] == 1 && rng.random::<f32>() < HIDDEN_SHARE {
                *word = UNKNOWN;
            }
        }
        shown
    }

    fn loss<'g>(&self, graph: &'g Graph, _: &[Passage], shown: &[Passage]) -> Result<Loss<'g>> {
        let mut states = vec![State::new(graph); shown.len()];
        let terms = shown.iter().map(|passage| passage.len() - 1).sum();
        Ok(Loss {
            sum: self.losses(graph, &mut states, shown.iter().map(Vec::as_slice)).sum(),
            terms,
            divisor: terms,
        })
    }

    fn score(&self, lines: &[Passage]) -> Result<Metrics> {
        self.perplexity(lines).map(Metrics::Perplexity)
    }

    fn description(&self) -> Tagged<impl serde::Serialize> {
        Tagged { task: "lm", description: self.to_description() }
    }
}
