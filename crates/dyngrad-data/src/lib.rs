//! Readers for the data sets that dyngrad's command, benchmarks and Python package use.
//!
//! **Internal:** this crate has no stable interface.

mod brackets;
mod counting;
pub mod graphs;
pub mod listops;
mod source;
pub mod spans;
mod text;
mod tree;

pub use counting::count;
pub use dyngrad::Vocabulary;
pub use source::{Error, Source, quoted};
pub use text::{Sentence, TagColumn, Text, TextFormat, Token, plain_sentences};
pub use tree::{MOST_NODES, Node, Tree, TreeFormat};
