//! `dyngrad._native.data`: readers and vocabularies. `data.py` gives the readers their public form.

mod graphs;
mod sources;
mod strings;
mod table;
mod text;
mod trees;
mod vocabulary;
mod word_vectors;

use pyo3::prelude::*;

#[pymodule(name = "data", submodule)]
pub(crate) mod data_module {
    #[pymodule_export]
    use crate::data::{
        graphs::{read_graphs, read_typed_graph},
        table::Table,
        text::{read_tagged, read_text, spans},
        trees::{generate_listops, read_trees},
        vocabulary::Vocabulary,
        word_vectors::read_word_vectors,
    };
}
