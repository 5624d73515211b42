//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use dyngrad_data::TreeFormat;
use serde::{Deserialize, Serialize};

/// The most units in a layer.
pub const WIDEST: u16 = 4096;

/// Trains and applies neural networks over trees.
#[derive(Parser)]
#[command(name = "dyngrad", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print the result as one line of JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// The format of the data [default: recognised from its content]
    #[arg(long, global = true, ignore_case = true)]
    pub format: Option<Format>,
    /// Threads to compute with [default: DYNGRAD_THREADS, or the usable cores]
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Train a model
    Train {
        #[command(subcommand)]
        task: Task,
    },
    /// Measure a saved model's accuracy on labelled data
    Eval {
        /// The folder that `train --out` wrote
        #[arg(value_name = "MODEL_DIR")]
        model: PathBuf,
        /// Labelled examples
        path: PathBuf,
    },
    /// Print a saved model's label for each example
    Predict {
        /// The folder that `train --out` wrote
        #[arg(value_name = "MODEL_DIR")]
        model: PathBuf,
        /// The examples to label, or - for standard input
        #[arg(default_value = "-")]
        path: PathBuf,
    },
    /// Describe a data file or a saved model
    Inspect {
        /// A data file, or a model's folder
        path: PathBuf,
    },
}

#[derive(Subcommand)]
pub enum Task {
    /// A Tree-LSTM that labels bracketed trees or evaluates ListOps
    ///
    /// Without --train, it learns ListOps from examples that it generates. Where two defaults are
    /// given, the first is for bracketed trees and the second for ListOps.
    Tree(TreeOptions),
}

#[derive(Args)]
pub struct TreeOptions {
    /// Trees to learn from [default: generated ListOps]
    #[arg(long, value_name = "FILE")]
    pub train: Option<PathBuf>,
    /// Trees that choose the best epoch
    #[arg(long, value_name = "FILE")]
    pub dev: Option<PathBuf>,
    /// Trees that measure the chosen model, and play no other part
    #[arg(long, value_name = "FILE")]
    pub test: Option<PathBuf>,
    /// Where to save the model and its learning curve
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Passes over the training data [default: 6, 10]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub epochs: Option<u32>,
    /// Decides initial weights, shuffling, dropout and generated examples
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// Fresh examples in each epoch of generated ListOps
    #[arg(long, value_name = "N", default_value_t = 20_000, conflicts_with = "train", value_parser = value_parser!(u32).range(1..))]
    pub examples: u32,
    /// The length of a word's vector [default: 300, 128]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=i64::from(WIDEST)))]
    pub embedding_size: Option<u16>,
    /// Units in the Tree-LSTM [default: 150, 128]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=i64::from(WIDEST)))]
    pub hidden_size: Option<u16>,
    /// Trees in each step [default: 25, 64]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    pub batch_size: Option<u16>,
    /// The update rule [default: adagrad, adam]
    #[arg(long, ignore_case = true)]
    pub optimizer: Option<OptimizerName>,
    /// The learning rate [default: 0.05, or 0.002 with adam]
    #[arg(long, value_name = "X", value_parser = not_negative)]
    pub rate: Option<f32>,
    /// The L2 penalty on all weights but the embeddings [default: 0.0001, 0]
    #[arg(long, value_name = "X", value_parser = not_negative)]
    pub l2: Option<f32>,
    /// The dropout rate before the classifier [default: 0.5, 0]
    #[arg(long, value_name = "X", value_parser = below_one)]
    pub dropout: Option<f32>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// (label (label word) ...), as in SST and the Penn Treebank
    Brackets,
    /// An answer and an expression such as [MAX 2 9 ] on each line
    Listops,
}

impl From<Format> for TreeFormat {
    fn from(format: Format) -> Self {
        match format {
            Format::Brackets => Self::Brackets,
            Format::Listops => Self::ListOps,
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OptimizerName {
    Sgd,
    Adagrad,
    Adam,
}

fn not_negative(text: &str) -> Result<f32, &'static str> {
    text.parse()
        .ok()
        .filter(|value| (0.0..f32::INFINITY).contains(value))
        .ok_or("expected a number that is not negative")
}

fn below_one(text: &str) -> Result<f32, &'static str> {
    text.parse()
        .ok()
        .filter(|value| (0.0..1.0).contains(value))
        .ok_or("expected a number from 0 to just below 1")
}
