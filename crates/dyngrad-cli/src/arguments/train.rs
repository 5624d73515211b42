//! The flags of `train`.

use std::path::PathBuf;

use clap::{Args, value_parser};

use super::values::{OptimizerName, below_one, depth, not_negative, width};

/// What every task takes.
#[derive(Args)]
pub struct TrainOptions {
    /// Where to save the model, its learning curve, and a checkpoint after each epoch
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Go on from the checkpoint in --out, if there is one. Settings and data must be the same
    #[arg(long, requires = "out")]
    pub resume: bool,
    /// Start anew, and replace the model and checkpoint in --out
    #[arg(long, requires = "out", conflicts_with = "resume")]
    pub overwrite: bool,
    /// Passes over the training data
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub epochs: Option<u32>,
    /// Decides initial weights, shuffling, dropout, and any examples or split that are drawn
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// Units in each layer, direction or attention head
    #[arg(long, value_name = "N", value_parser = width())]
    pub hidden_size: Option<u16>,
    /// Examples in each step
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    pub batch_size: Option<u16>,
    /// The update rule
    #[arg(long, ignore_case = true)]
    pub optimizer: Option<OptimizerName>,
    /// The learning rate
    #[arg(long, value_name = "X", value_parser = not_negative)]
    pub rate: Option<f32>,
    /// The L2 penalty on weights other than word embeddings
    #[arg(long, value_name = "X", value_parser = not_negative)]
    pub l2: Option<f32>,
    /// The share of units to drop in training
    #[arg(long, value_name = "X", value_parser = below_one)]
    pub dropout: Option<f32>,
}

/// What the tasks over words take.
#[derive(Args)]
pub struct TextOptions {
    /// Data that chooses the best epoch
    #[arg(long, value_name = "FILE")]
    pub dev: Option<PathBuf>,
    /// Data that measures the chosen model, and plays no other part
    #[arg(long, value_name = "FILE")]
    pub test: Option<PathBuf>,
    /// Word vectors to start from, as GloVe, fastText or word2vec text, or binary word2vec. They set the embedding size
    #[arg(long, value_name = "FILE")]
    pub embeddings: Option<PathBuf>,
    /// The length of a word's vector
    #[arg(long, value_name = "N", value_parser = width())]
    pub embedding_size: Option<u16>,
}

#[derive(Args)]
pub struct ExtraWords {
    /// How many words that are not in the training data to keep from the top of --embeddings
    #[arg(long, value_name = "N", default_value_t = 100_000, requires = "embeddings")]
    pub extra_words: usize,
}

#[derive(Args)]
pub struct TreeOptions {
    /// Trees to learn from [default: generated ListOps]
    #[arg(long, value_name = "FILE")]
    pub train: Option<PathBuf>,
    #[command(flatten)]
    pub text: TextOptions,
    #[command(flatten)]
    pub common: TrainOptions,
    #[command(flatten)]
    pub pretrained: ExtraWords,
    /// Fresh examples in each epoch of generated ListOps
    #[arg(long, value_name = "N", default_value_t = 20_000, conflicts_with = "train", value_parser = value_parser!(u32).range(1..))]
    pub examples: u32,
}

#[derive(Args)]
pub struct TaggerOptions {
    /// Tagged sentences to learn from: CoNLL-U, CoNLL columns or word|tag text
    #[arg(long, value_name = "FILE")]
    pub train: PathBuf,
    #[command(flatten)]
    pub text: TextOptions,
    #[command(flatten)]
    pub common: TrainOptions,
    #[command(flatten)]
    pub pretrained: ExtraWords,
    /// Layers in the BiLSTM over words
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = depth())]
    pub layers: u16,
    /// The length of the vector for each byte of a word's spelling
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = width())]
    pub char_embedding_size: u16,
    /// Units in each direction of the BiLSTM over a word's spelling
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = width())]
    pub char_hidden_size: u16,
    /// Choose a sentence's tags together, with a conditional random field
    #[arg(long)]
    pub crf: bool,
}

#[derive(Args)]
pub struct LmOptions {
    /// Text to learn from, with a sentence or paragraph on each line
    #[arg(long, value_name = "FILE")]
    pub train: PathBuf,
    #[command(flatten)]
    pub text: TextOptions,
    #[command(flatten)]
    pub common: TrainOptions,
    /// Layers in the LSTM
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = depth())]
    pub layers: u16,
    /// How many of the most frequent words to know. The others are <unk>
    #[arg(long, value_name = "N", default_value_t = 20_000, value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub vocabulary_size: u32,
    /// The most words in a training example. Longer lines are cut
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = value_parser!(u16).range(1..=1000))]
    pub window: u16,
}
