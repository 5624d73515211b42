//! Pretrained word vectors.

use std::path::PathBuf;

use dyngrad::WordVectors;
use dyngrad::host::checks::check_fits;
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2};
use pyo3::prelude::*;

use super::vocabulary::{BYTES_PER_ENTRY, Vocabulary};
use crate::errors::OrRaise;

#[pyfunction]
#[pyo3(signature = (path, only: "Iterable[str] | None") -> "tuple[Vocabulary, FloatArray]")]
pub(super) fn read_word_vectors<'py>(
    py: Python<'py>,
    path: PathBuf,
    only: Option<&Bound<'_, PyAny>>,
) -> PyResult<(Vocabulary, Bound<'py, PyArray2<f32>>)> {
    let wanted = only.map(|words| Vocabulary::new(Some(words))).transpose()?;
    let read = || {
        let is_wanted = |word: &str| wanted.as_ref().is_none_or(|wanted| wanted.find(word).is_some());
        let vectors = WordVectors::read_filtered(path, is_wanted)?;
        check_fits(vectors.len(), BYTES_PER_ENTRY + vectors.width() * size_of::<f32>())?;
        let rows: Vec<_> = vectors.words().filter_map(|word| vectors.get(word)).collect();
        Ok::<_, dyngrad::Error>((
            Vocabulary::of(vectors.words()),
            rows.concat(),
            [vectors.len(), vectors.width()],
        ))
    };
    let (words, values, shape) = py.detach(read).or_raise()?;
    Ok((words, PyArray1::from_vec(py, values).reshape(shape)?))
}
