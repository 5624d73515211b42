//! The values that flags take.

use clap::builder::RangedI64ValueParser;
use clap::{ValueEnum, value_parser};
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
    /// The ten columns of Universal Dependencies
    Conllu,
    /// A word and its tags on each line, as in CoNLL-2000 to 2003
    Columns,
    /// A sentence of word|tag on each line
    WordTag,
    /// A sentence or paragraph of plain words on each line
    Text,
}

impl Format {
    /// The format, if it is one of trees, or else the format of text that it is.
    pub fn of_trees(self) -> Result<TreeFormat, TextFormat> {
        match self {
            Self::Brackets => Ok(TreeFormat::Brackets),
            Self::Listops => Ok(TreeFormat::ListOps),
            Self::Conllu => Err(TextFormat::Conllu),
            Self::Columns => Err(TextFormat::Columns),
            Self::WordTag => Err(TextFormat::WordTag),
            Self::Text => Err(TextFormat::Plain),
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
