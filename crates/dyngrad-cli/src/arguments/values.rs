//! The values that flags take.

use clap::builder::RangedI64ValueParser;
use clap::{ValueEnum, value_parser};
use dyngrad_data::graphs::GraphFormat;
use dyngrad_data::{TextFormat, TreeFormat};
use serde::{Deserialize, Serialize};

/// The most units in a layer.
pub const WIDEST: u16 = 4096;
/// The most layers in a stack.
pub const DEEPEST: u16 = 16;

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// (label (label word) ...), as in SST and the Penn Treebank
    Brackets,
    /// An answer and an expression such as [MAX 2 9 ] on each line
    Listops,
    /// The ten columns of Universal Dependencies, or CoNLL-U Plus
    Conllu,
    /// A word and its tags on each line, as in CoNLL-2000 to 2003
    Columns,
    /// A sentence of word|tag or word|POS|tag on each line
    WordTag,
    /// A sentence or paragraph of plain words on each line
    Text,
    /// A file with the ids of an edge's two nodes on each line
    Edges,
    /// A folder with edges.csv, and perhaps nodes.csv, graphs.csv, features.txt and labels.txt
    Tables,
    /// A folder with NAME.content and NAME.cites, as Cora is
    Cites,
    /// A folder of the TU collection
    Tu,
    /// A sparse matrix in Matrix Market's format
    Mtx,
    /// The raw files of a set of the Open Graph Benchmark
    Ogb,
    /// A head, a relation and a tail on each line, in one file or in train.txt, valid.txt and test.txt
    Triples,
}

/// A format, as the reader of its kind of data knows it.
#[derive(Clone, Copy)]
pub enum DataFormat {
    Trees(TreeFormat),
    Sentences(TextFormat),
    Graphs(GraphFormat),
}

impl Format {
    pub fn family(self) -> DataFormat {
        match self {
            Self::Brackets => DataFormat::Trees(TreeFormat::Brackets),
            Self::Listops => DataFormat::Trees(TreeFormat::ListOps),
            Self::Conllu => DataFormat::Sentences(TextFormat::Conllu),
            Self::Columns => DataFormat::Sentences(TextFormat::Columns),
            Self::WordTag => DataFormat::Sentences(TextFormat::WordTag),
            Self::Text => DataFormat::Sentences(TextFormat::Plain),
            Self::Edges => DataFormat::Graphs(GraphFormat::Edges),
            Self::Tables => DataFormat::Graphs(GraphFormat::Tables),
            Self::Cites => DataFormat::Graphs(GraphFormat::Cites),
            Self::Tu => DataFormat::Graphs(GraphFormat::Tu),
            Self::Mtx => DataFormat::Graphs(GraphFormat::MatrixMarket),
            Self::Triples => DataFormat::Graphs(GraphFormat::Triples),
            Self::Ogb => DataFormat::Graphs(GraphFormat::Ogb),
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

pub fn not_negative(text: &str) -> Result<f32, &'static str> {
    text.parse()
        .ok()
        .filter(|value| (0.0..f32::INFINITY).contains(value))
        .ok_or("expected a number that is not negative")
}

pub fn below_one(text: &str) -> Result<f32, &'static str> {
    text.parse()
        .ok()
        .filter(|value| (0.0..1.0).contains(value))
        .ok_or("expected a number from 0 to just below 1")
}

pub fn width() -> RangedI64ValueParser<u16> {
    value_parser!(u16).range(1..=i64::from(WIDEST))
}

pub fn depth() -> RangedI64ValueParser<u16> {
    value_parser!(u16).range(1..=i64::from(DEEPEST))
}
