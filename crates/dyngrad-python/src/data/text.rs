//! Sentences, with and without tags.

use dyngrad_data::{TagColumn, TextFormat, plain_sentences};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyList;

use super::sources::{File, format_named, reading};
use super::strings::Strings;

/// The words, the tags and the line.
type Fields<'py> = (Bound<'py, PyList>, Bound<'py, PyList>, usize);

#[pyfunction]
pub(super) fn read_tagged<'py>(
    file: &Bound<'py, PyAny>,
    format: Option<&str>,
    tag_column: Option<&str>,
) -> PyResult<Vec<Fields<'py>>> {
    let formats = [TextFormat::Conllu, TextFormat::Columns, TextFormat::WordTag];
    let format = format_named(format, &formats, TextFormat::name)?;
    let parse = |column: &str| {
        column.parse().map_err(|cause| PyValueError::new_err(format!("the tag column is {column}; {cause}")))
    };
    let column: TagColumn = tag_column.map(parse).transpose()?.unwrap_or_default();
    let (py, file) = (file.py(), File::of(file)?);
    let (format, text) = reading(py, || {
        let source = file.source()?;
        let format = format.map_or_else(|| TextFormat::detect_tagged(&source), Ok)?;
        Ok((format, format.parse(&source, column)?))
    })?;
    if format == TextFormat::WordTag && tag_column.is_some() {
        return Err(PyValueError::new_err(format!(
            "the tag column is {column}, but word|tag text has no columns"
        )));
    }
    let (mut strings, mut all) = (Strings::new(py), Vec::with_capacity(text.sentences.len()));
    for sentence in &text.sentences {
        let words = strings.list(sentence.iter().map(|token| Some(&*token.word)))?;
        let tags = strings.list(sentence.iter().map(|token| token.tag.as_deref()))?;
        all.push((words, tags, sentence.first().map_or(0, |token| token.line)));
    }
    Ok(all)
}

#[pyfunction]
pub(super) fn read_text<'py>(file: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyList>>> {
    let (py, file) = (file.py(), File::of(file)?);
    let (source, mut strings) = (reading(py, || file.source())?, Strings::new(py));
    plain_sentences(&source).map(|(_, words)| strings.list(words.map(Some))).collect()
}

#[pyfunction]
pub(super) fn spans(tags: Vec<Option<PyBackedStr>>) -> Vec<(usize, usize, String)> {
    let spans = dyngrad_data::spans::extract(tags.iter().map(|tag| tag.as_deref().unwrap_or("O")));
    spans.into_iter().map(|span| (span.words.start, span.words.end, span.kind.to_owned())).collect()
}
