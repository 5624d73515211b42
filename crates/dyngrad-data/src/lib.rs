//! Readers for the data sets that dyngrad's command, benchmarks and Python package use.
//!
//! **Internal:** this crate has no stable interface.

mod brackets;
pub mod cell;
mod counting;
mod error;
pub mod graphs;
pub mod listops;
mod source;
pub mod spans;
mod table;
mod text;
mod tree;

pub use counting::count;
pub use dyngrad::Vocabulary;
pub use error::{Error, Setting, listed, quoted};
pub use source::{Layout, Source, normal_form};
pub use table::{Separator, as_text};
pub use text::{ColumnName, Sentence, TagColumn, Text, TextColumns, TextFormat, Token, plain_sentences};
pub use tree::{MOST_NODES, Node, Tree, TreeFormat};
