//! Readers for the data sets that dyngrad's command and benchmarks use.
//!
//! **Internal:** this crate has no stable interface.

mod brackets;
pub mod graphs;
pub mod listops;
mod source;
pub mod spans;
mod text;
mod tree;
mod vocabulary;

pub use source::{Error, Source, quoted};
pub use text::{Sentence, TagColumn, Text, TextFormat, Token, plain_sentences};
pub use tree::{MOST_NODES, Node, Tree, TreeFormat};
pub use vocabulary::{Vocabulary, count};
