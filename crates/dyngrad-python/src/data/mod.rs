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

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<table::Table>()?;
    module.add_class::<vocabulary::Vocabulary>()?;
    module.add_function(wrap_pyfunction!(graphs::read_graphs, module)?)?;
    module.add_function(wrap_pyfunction!(text::read_tagged, module)?)?;
    module.add_function(wrap_pyfunction!(text::read_text, module)?)?;
    module.add_function(wrap_pyfunction!(text::spans, module)?)?;
    module.add_function(wrap_pyfunction!(trees::generate_listops, module)?)?;
    module.add_function(wrap_pyfunction!(trees::read_trees, module)?)?;
    module.add_function(wrap_pyfunction!(word_vectors::read_word_vectors, module)?)
}
