//! The flags of `train`.

use std::path::PathBuf;

use clap::{Arg, Args, Subcommand, value_parser};

use super::values::{OptimizerName, below_one, depth, not_negative, width};

/// Each task's defaults, for the help: trees, the tagger, the language model.
const DEFAULTS: [(&str, [&str; 3]); 8] = [
    ("epochs", ["6, 10", "10", "5"]),
    ("embedding_size", ["300, 128", "64", "96"]),
    ("hidden_size", ["150, 128", "100", "200"]),
    ("batch_size", ["25, 64", "32", "16"]),
    ("optimizer", ["adagrad, adam", "adam", "adam"]),
    ("rate", ["0.05, or 0.002 with adam", "0.003, or 0.05 without adam", "0.004, or 0.05 without adam"]),
    ("l2", ["0.0001, 0", "0", "0"]),
    ("dropout", ["0.5, 0", "0.4", "0.4"]),
];

fn with_default(task: usize) -> impl FnMut(Arg) -> Arg {
    move |flag| match (DEFAULTS.iter().find(|(name, _)| flag.get_id() == name), flag.get_help().cloned()) {
        (Some((_, defaults)), Some(help)) => flag.help(format!("{help} [default: {}]", defaults[task])),
        _ => flag,
    }
}

#[derive(Subcommand)]
pub enum Task {
    /// A Tree-LSTM that labels bracketed trees or evaluates ListOps
    ///
    /// Without --train, it learns ListOps from examples that it generates. Where two defaults are
    /// given, the first is for bracketed trees and the second for ListOps.
    #[command(mut_args(with_default(0)))]
    Tree(TreeOptions),
    /// A BiLSTM over words and their spelling that tags each word
    #[command(mut_args(with_default(1)))]
    Tagger(TaggerOptions),
    /// An LSTM language model that predicts the next word
    #[command(mut_args(with_default(2)))]
    Lm(LmOptions),
}

/// What every task takes.
#[derive(Args)]
pub struct TrainOptions {
    /// Data that chooses the best epoch
    #[arg(long, value_name = "FILE")]
    pub dev: Option<PathBuf>,
    /// Data that measures the chosen model, and plays no other part
    #[arg(long, value_name = "FILE")]
    pub test: Option<PathBuf>,
    /// Where to save the model and its learning curve
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Word vectors to start from, as GloVe or word2vec text. They set the embedding size
    #[arg(long, value_name = "FILE")]
    pub embeddings: Option<PathBuf>,
    /// Passes over the training data
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub epochs: Option<u32>,
    /// Decides initial weights, shuffling, dropout and generated examples
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// The length of a word's vector
    #[arg(long, value_name = "N", value_parser = width())]
    pub embedding_size: Option<u16>,
    /// Units in the LSTM, for each layer and direction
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
    /// The L2 penalty on all weights but the embeddings
    #[arg(long, value_name = "X", value_parser = not_negative)]
    pub l2: Option<f32>,
    /// The share of units to drop in training
    #[arg(long, value_name = "X", value_parser = below_one)]
    pub dropout: Option<f32>,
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
