//! The subcommands of `train`, and the defaults that their help shows.

use clap::{Arg, Subcommand};

use super::graphs::{GraphOptions, NodeOptions};
use super::links::LinkOptions;
use super::train::{LmOptions, TaggerOptions, TrainOptions, TreeOptions};

/// Each task's defaults, for the help: trees, the tagger, the language model, nodes, graphs, links.
const DEFAULTS: [(&str, [&str; 6]); 8] = [
    ("epochs", ["6, 10", "10", "5", "200, or 600 with gat", "100", "100"]),
    ("embedding_size", ["300, 128", "64", "96", "", "", ""]),
    ("hidden_size", ["150, 128", "100", "200", "16, or 8 with gat", "32", "64"]),
    (
        "batch_size",
        [
            "25, 64",
            "32",
            "16",
            "512, and only with --fanout",
            "32",
            "a quarter of the edges, or 1024 with --fanout",
        ],
    ),
    ("optimizer", ["adagrad, adam", "adam", "adam", "adam", "adam", "adam"]),
    (
        "rate",
        [
            "0.05, or 0.002 with adam",
            "0.003, or 0.05 without adam",
            "0.004, or 0.05 without adam",
            "0.01, or 0.005 with gat, or 0.05 without adam",
            "0.01, or 0.05 without adam",
            "0.01, or 0.05 without adam",
        ],
    ),
    ("l2", ["0.0001, 0", "0", "0", "0.0005", "0", "0"]),
    ("dropout", ["0.5, 0", "0.4", "0.4", "0.5, or 0.6 with gat; 0 for numbers", "0.5; 0 for numbers", "0.4"]),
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
    /// A graph network that predicts classes, numbers or labels for each node
    #[command(mut_args(with_default(3)))]
    Node(NodeOptions),
    /// A graph network that predicts classes, numbers or labels for whole graphs
    #[command(mut_args(with_default(4)))]
    Graph(GraphOptions),
    /// A graph network that predicts edges, in a plain graph, between types of node or in a knowledge graph
    #[command(mut_args(with_default(5)))]
    Link(LinkOptions),
}

impl Task {
    pub fn common(&self) -> &TrainOptions {
        match self {
            Self::Tree(options) => &options.common,
            Self::Tagger(options) => &options.common,
            Self::Lm(options) => &options.common,
            Self::Node(options) => &options.common,
            Self::Graph(options) => &options.common,
            Self::Link(options) => &options.common,
        }
    }

    /// The number of models that it trains.
    pub fn folds(&self) -> u16 {
        if let Self::Graph(options) = self { options.folds.unwrap_or(1) } else { 1 }
    }
}
