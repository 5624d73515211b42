//! Words on their way to and from Python.

use std::collections::HashMap;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PyString};

/// Makes one Python string for each distinct word, since a corpus repeats most of its words.
pub(super) struct Strings<'a, 'py> {
    py: Python<'py>,
    made: HashMap<&'a str, Bound<'py, PyString>>,
}

impl<'a, 'py> Strings<'a, 'py> {
    pub(super) fn new(py: Python<'py>) -> Self {
        Self { py, made: HashMap::new() }
    }

    pub(super) fn list(
        &mut self,
        texts: impl Iterator<Item = Option<&'a str>>,
    ) -> PyResult<Bound<'py, PyList>> {
        let py = self.py;
        let mut string = |text| self.made.entry(text).or_insert_with(|| PyString::new(py, text)).clone();
        PyList::new(py, texts.map(|text| text.map(&mut string)).collect::<Vec<_>>())
    }
}

/// Iterates over words. A lone string would give its letters, which is rarely what was meant.
pub(super) fn each_word<'py>(words: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyIterator>> {
    if words.is_instance_of::<PyString>() {
        return Err(PyTypeError::new_err(
            "expected several strings, but found one; for its letters, give list(text)",
        ));
    }
    words.try_iter()
}

pub(super) fn word_at<'a>(word: &'a Bound<'_, PyAny>, position: usize) -> PyResult<&'a str> {
    match word.cast::<PyString>() {
        Ok(word) => word.to_str(),
        Err(_) => {
            let found = word.get_type().name()?;
            Err(PyTypeError::new_err(format!("expected strings, but found {found} at position {position}")))
        }
    }
}
