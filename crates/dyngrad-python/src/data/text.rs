//! Sentences, with and without tags.

use dyngrad_data::{ColumnName, Layout, TagColumn, TextColumns, TextFormat, plain_sentences};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyList;

use super::sources::{File, LayoutKeywords, check_room, format_named, layout_of, parsed, reading};
use super::strings::Strings;

/// The words, the tags and the line.
type Fields<'py> = (Bound<'py, PyList>, Bound<'py, PyList>, usize);

#[pyfunction]
#[pyo3(signature = (file: "_File", format, tag_column, word_column, sentence_column, layout) -> "list[tuple[list[str], list[str | None], int]]")]
pub(super) fn read_tagged<'py>(
    file: &Bound<'py, PyAny>,
    format: Option<&str>,
    tag_column: Option<&str>,
    word_column: Option<&str>,
    sentence_column: Option<&str>,
    layout: LayoutKeywords,
) -> PyResult<Vec<Fields<'py>>> {
    let formats = [TextFormat::Conllu, TextFormat::Columns, TextFormat::WordTag];
    let format = format_named(format, &formats, TextFormat::name)?;
    let columns = TextColumns {
        tag: parsed("tag column", tag_column, ColumnName::of_tags)?
            .map_or(TagColumn::Usual, TagColumn::Given),
        word: parsed("word column", word_column, str::parse)?,
        sentence: parsed("sentence column", sentence_column, str::parse)?,
        ..TextColumns::default()
    };
    let (py, layout, file) = (file.py(), layout_of(layout)?, File::of(file)?);
    let text = reading(py, || {
        let source = file.source(layout)?;
        check_room(&source, [250, 0])?;
        let format = format.map_or_else(|| TextFormat::detect_tagged(&source), Ok)?;
        if format == TextFormat::WordTag {
            check_room(&source, [400, 160])?;
        }
        format.parse(&source, columns)
    })?;
    if let Some(column) = tag_column.filter(|_| !text.has_columns) {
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
#[pyo3(signature = (file: "_File") -> "list[list[str]]")]
pub(super) fn read_text<'py>(file: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyList>>> {
    let (py, file) = (file.py(), File::of(file)?);
    let source = reading(py, || {
        file.source(Layout::default()).and_then(|source| check_room(&source, [200, 60]).map(|()| source))
    })?;
    let sentences: Vec<Vec<_>> = plain_sentences(&source).map(Iterator::collect).collect();
    let mut strings = Strings::new(py);
    sentences.iter().map(|words| strings.list(words.iter().map(|word| Some(&**word)))).collect()
}

#[pyfunction]
pub(super) fn spans(tags: Vec<Option<PyBackedStr>>) -> Vec<(usize, usize, String)> {
    let spans = dyngrad_data::spans::extract(tags.iter().map(|tag| tag.as_deref().unwrap_or("O")));
    spans.into_iter().map(|span| (span.words.start, span.words.end, span.kind.to_owned())).collect()
}
