//! A byte BiLSTM under a two-layer word BiLSTM, written for one sentence: trained in batches, or served one by one.

use std::path::Path;

use anyhow::Result;
use dyngrad::nn::{BiRnn, Linear, Lstm};
use dyngrad::{Device, Expr, Graph, Init, Optimizer, Parameter, Parameters, Trainer, WeightType, concat};
use dyngrad_data::{Source, TagColumn, TextFormat, Vocabulary};

use crate::Sizes;
use crate::measure::{Report, measure};

const TRAINED_SENTENCES: usize = 640;
const SERVED_SENTENCES: usize = 320;
const EMBEDDING: usize = 128;
const BYTE_EMBEDDING: usize = 32;
const BYTE_HIDDEN: usize = 64;
const HIDDEN: usize = 200;

struct Token {
    word: usize,
    bytes: Vec<u8>,
    tag: usize,
}

struct Model {
    parameters: Parameters,
    words: Parameter,
    bytes: Parameter,
    speller: BiRnn,
    encoder: BiRnn,
    output: Linear,
}

impl Model {
    fn new(device: &Device, words: usize, tags: usize, hidden: usize) -> Result<Self> {
        let parameters = Parameters::new(device, 1);
        let width = EMBEDDING + 2 * BYTE_HIDDEN;
        Ok(Self {
            words: parameters.add_table("words", &[words, EMBEDDING], Init::Glorot)?,
            bytes: parameters.add_table("bytes", &[256, BYTE_EMBEDDING], Init::Glorot)?,
            speller: BiRnn::new(&parameters, "speller", Lstm::new(), &[BYTE_EMBEDDING, BYTE_HIDDEN])?,
            encoder: BiRnn::new(&parameters, "encoder", Lstm::new(), &[width, hidden, hidden])?,
            output: Linear::new(&parameters, "output", 2 * hidden, tags)?,
            parameters,
        })
    }

    /// `[words, tags]`
    fn scores<'g>(&self, graph: &'g Graph, sentence: &[Token]) -> Expr<'g> {
        let embed = |token: &Token| {
            let bytes: Vec<_> =
                token.bytes.iter().map(|&byte| graph.lookup(&self.bytes, usize::from(byte))).collect();
            concat([graph.lookup(&self.words, token.word), self.speller.summarize(graph, &bytes)])
        };
        let inputs: Vec<_> = sentence.iter().map(embed).collect();
        self.output.apply(graph.stack(self.encoder.run(&inputs), 0))
    }
}

pub fn train(device: &Device, data: &Path, sizes: Sizes) -> Result<Report> {
    let (sentences, model) = prepare(device, data, TRAINED_SENTENCES, sizes)?;
    let mut trainer = Trainer::new(&model.parameters, Optimizer::adagrad(0.05));
    measure("tagger", sentences.chunks(sizes.batch.get()), sentences.len(), |batch| {
        let graph = trainer.graph();
        let loss = graph.sum(graph.par_map(batch, |graph, sentence| {
            let tags: Vec<_> = sentence.iter().map(|token| token.tag).collect();
            Ok(model.scores(graph, sentence).cross_entropy(&tags).sum())
        })?);
        loss.backward()?;
        trainer.step()?;
        Ok(loss.to_scalar()?)
    })
}

/// In place of a loss it reports the sum of the predicted tags, as the peers do.
pub fn serve(device: &Device, data: &Path, sizes: Sizes, weights: WeightType) -> Result<Report> {
    let (sentences, model) = prepare(device, data, SERVED_SENTENCES, sizes)?;
    model.parameters.quantize(weights)?;
    measure("serve", sentences.iter(), sentences.len(), |sentence| {
        let graph = Graph::inference(device);
        Ok(model.scores(&graph, sentence).argmax(-1).to_indices()?.iter().sum::<usize>() as f32)
    })
}

/// The first sentences of the file, and a model for all its words and tags.
fn prepare(device: &Device, data: &Path, count: usize, sizes: Sizes) -> Result<(Vec<Vec<Token>>, Model)> {
    let source = Source::open(&data.join("wikiner").join("dev.txt"))?;
    let text = TextFormat::WordTag.parse(&source, TagColumn::default())?;
    let words: Vocabulary = text.tokens().map(|token| &token.word).collect();
    let tags: Vocabulary = text.tokens().filter_map(|token| token.tag.as_ref()).collect();
    let token = |dyngrad_data::Token { word, tag, .. }: &_| {
        Some(Token { word: words.get(word)?, bytes: word.as_bytes().into(), tag: tags.get(tag.as_ref()?)? })
    };
    let count = sizes.count.map_or(count, usize::from);
    let numbered =
        text.sentences.iter().take(count).map(|sentence| sentence.iter().filter_map(token).collect());
    Ok((
        numbered.collect(),
        Model::new(
            device,
            words.entries().len(),
            tags.entries().len(),
            sizes.hidden.map_or(HIDDEN, usize::from),
        )?,
    ))
}
