//! `train tagger`.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use dyngrad::{Device, Graph, Parameter, Ranks};
use dyngrad_data::spans::{self, Tally};
use dyngrad_data::{Sentence, Token};
use rand::RngExt;

use super::corpus::TagSource;
use super::model::{Model, pieces};
use super::settings::Settings;
use crate::arguments::{ExtraOutputs, TaggerOptions};
use crate::input::{ReadOptions, note_rows};
use crate::metrics::Metrics;
use crate::predictions::Vectors;
use crate::pretrained::{Case, Pretrained};
use crate::report::Report;
use crate::saved::{BuildContext, Tagged};
use crate::training::{self, Checksum, HeldOut, Hyperparameters, Learner, Loss, Rng, Run, TrainingData};

pub fn train(
    device: &Device,
    ranks: &Ranks,
    options: &TaggerOptions,
    reading: ReadOptions,
) -> Result<Report> {
    let source = reading.open(&options.train)?;
    let (origin, text) = TagSource::read_first(&source, reading)?;
    if let Some(token) = text.tokens().find(|token| options.crf && token.tag.is_none()) {
        return Err(source.error_at(token.line, "--crf needs a tag on every word").into());
    }
    let tags: BTreeSet<_> = text.tokens().filter_map(|token| token.tag.as_deref()).collect();
    if let (1, Some(only)) = (tags.len(), tags.first()) {
        bail!(
            "{}: every word has the tag {only:?}, so there is nothing to learn; choose another column with --tag-column",
            source.name()
        );
    }
    let (read, blank) = (text.tokens().count(), text.tokens().filter(|token| token.tag.is_none()).count());
    note_rows(&format!("words in {} sentences", text.sentences.len()), read, read - blank, blank);
    let (mut words, counts) = dyngrad_data::count(text.tokens().map(|token| token.word.to_lowercase()));
    let (mut settings, extra) = (Settings::new(options), options.pretrained.extra_words);
    let pretrained = Pretrained::read(
        &options.text,
        reading,
        &mut words,
        Case::Lower,
        extra,
        &mut settings.embedding_size,
    )?;
    let mut model =
        Model::new(BuildContext::new(device), origin, settings, words, tags.into_iter().collect())
            .with_context(|| source.name().to_owned())?;
    model.counts = counts;
    let embeddings = pretrained.map(|vectors| vectors.fill(&model.embeddings, &model.words)).transpose()?;

    let held_out = HeldOut::read(&options.text, reading, |source| {
        model.origin.read_to_score(&source, reading, &model.tags)
    })?;
    let has_tags = |piece: &&[Token]| piece.iter().any(|token| token.tag.is_some());
    let mut examples = Vec::new();
    for sentence in text.sentences {
        examples.extend(pieces(&sentence).filter(has_tags).map(<[_]>::to_vec));
    }
    Ok(training::run(
        &model,
        TrainingData::Stored(examples),
        held_out,
        &Run { embeddings, ..Run::new(ranks, &options.common) },
    )?
    .report())
}

impl Learner for Model {
    type Example = Sentence;
    /// Whether to hide each word that the model knows.
    type Noise = Vec<bool>;

    fn unit(&self) -> &'static str {
        "sentences"
    }

    fn hyperparameters(&self) -> Hyperparameters {
        self.settings.hyperparameters
    }

    fn unpenalised(&self) -> Vec<Parameter> {
        vec![self.embeddings.clone()]
    }

    fn size(&self, sentence: &Sentence) -> usize {
        sentence.len()
    }

    fn add_to_checksum(&self, sentence: &Sentence, checksum: &mut Checksum) {
        checksum.number(sentence.len());
        for token in sentence {
            checksum.text(Some(&token.word));
            checksum.text(token.tag.as_deref());
        }
    }

    fn draw(&self, sentences: &[Sentence], rng: &mut Rng) -> Vec<Vec<bool>> {
        // Hiding rare words teaches the model to tag unknown ones from their spelling and context.
        let weight = self.settings.word_dropout;
        let mut hide = |word: usize| rng.random::<f32>() * (weight + self.counts[word] as f32) < weight;
        let known = |token: &Token| self.words.get(&token.word.to_lowercase());
        sentences.iter().map(|sentence| sentence.iter().filter_map(known).map(&mut hide).collect()).collect()
    }

    fn loss<'g>(&self, graph: &'g Graph, sentences: &[Sentence], hidden: &[Vec<bool>]) -> Result<Loss<'g>> {
        let losses = graph.par_map(sentences.iter().zip(hidden), |graph, (sentence, hidden)| {
            let mut hidden = hidden.iter();
            let [_, scores] = self.scores(graph, sentence, |_| hidden.next() == Some(&true));
            let tagged = |(row, token): (usize, &Token)| Some((row, self.tags.get(token.tag.as_deref()?)?));
            let (rows, tags): (Vec<_>, Vec<_>) = sentence.iter().enumerate().filter_map(tagged).unzip();
            Ok(match &self.crf {
                Some(crf) => crf.loss(scores, &tags),
                None if rows.len() == sentence.len() => scores.cross_entropy(&tags).sum(),
                None => scores.take(0, &rows).cross_entropy(&tags).sum(),
            })
        })?;
        let terms =
            sentences.iter().flatten().filter_map(|token| self.tags.get(token.tag.as_deref()?)).count();
        Ok(Loss { sum: graph.sum(losses), terms, divisor: sentences.len() })
    }

    fn score(&self, sentences: &[Sentence]) -> Result<Metrics> {
        let (mut right, mut words, mut tally) = (0, 0, Tally::default());
        for (sentence, predicted) in
            sentences.iter().zip(self.tag(sentences, &mut Vectors::new(ExtraOutputs::default(), &[]))?)
        {
            let pairs =
                sentence.iter().zip(predicted).filter_map(|(token, own)| Some((token.tag.as_deref()?, own)));
            let (expected, predicted): (Vec<_>, Vec<_>) = pairs.unzip();
            right += expected.iter().zip(&predicted).filter(|(tag, own)| tag == own).count();
            words += expected.len();
            tally.add(&spans::extract(expected), &spans::extract(predicted));
        }
        let accuracy = right as f64 / words as f64;
        Ok(match spans::are_marked_by(self.tags.entries().iter().map(String::as_str)) {
            true => Metrics::Spans { accuracy, spans: tally },
            false => Metrics::Accuracy(accuracy),
        })
    }

    fn description(&self) -> Tagged<impl serde::Serialize> {
        Tagged { task: "tagger", description: self.to_description() }
    }
}
