//! Numbers for words and labels.
//!
//! A pickle calls `Vocabulary._restore(version, state)`. In version 1 the state is the list of entries.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::PathBuf;

use dyngrad::host::checks::check_growth;
use dyngrad_data::normal_form;
use numpy::PyArray1;
use pyo3::exceptions::{PyIndexError, PyKeyError};
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PyTuple};

use super::strings::{each_word, word_at};
use crate::allocator;
use crate::errors::OrRaise;
use crate::hints::IdArray;
use crate::ids::Ids;
use crate::versions::{check_version, damaged, reduced};

const VERSION: u32 = 1;
pub(super) const BYTES_PER_ENTRY: usize = 160;

/// Distinct strings, numbered from 0 in the order they first appear in `entries`, where `None` is skipped.
///
/// `vocabulary[word]` is a word's id, and `list(vocabulary)` has the words by id. No entry is special: to have
/// one for unknown words, put it first and encode with `default=0`. A word that is no entry finds one that differs
/// only in its Unicode form.
// Methods that run Python code or let other threads run borrow it only briefly, so that `add` never finds it in use.
#[pyclass(eq, mapping, module = "dyngrad.data")]
#[derive(Default, PartialEq)]
pub(super) struct Vocabulary {
    entries: dyngrad::Vocabulary,
    /// The ids of the entries that are not in composed form, by that form.
    other_forms: HashMap<String, usize>,
}

impl Vocabulary {
    pub(super) fn of<'a>(entries: impl IntoIterator<Item = &'a str>) -> Self {
        let mut this = Self::default();
        entries.into_iter().for_each(|entry| _ = this.insert(entry));
        this
    }

    fn insert(&mut self, entry: &str) -> usize {
        let id = self.entries.add(entry);
        if let Cow::Owned(composed) = normal_form(entry) {
            self.other_forms.entry(composed).or_insert(id);
        }
        id
    }

    pub(super) fn find(&self, word: &str) -> Option<usize> {
        self.entries.get(word).or_else(|| {
            let composed = normal_form(word);
            self.entries.get(&composed).or_else(|| self.other_forms.get(&*composed).copied())
        })
    }
}

#[pymethods]
impl Vocabulary {
    #[new]
    #[pyo3(signature = (entries: "Iterable[str | None] | None" = None))]
    pub(super) fn new(entries: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let mut vocabulary = Self::default();
        for (position, entry) in entries.map(each_word).transpose()?.into_iter().flatten().enumerate() {
            if let Some(word) = word_or_none(&entry?, position)? {
                vocabulary.add(word)?;
            }
        }
        Ok(vocabulary)
    }

    /// The id of `entry`, which is added if it is new.
    fn add(&mut self, entry: &str) -> PyResult<usize> {
        if let Some(known) = self.entries.get(entry) {
            return Ok(known);
        }
        allocator::check()?;
        check_growth(self.entries.entries().len(), BYTES_PER_ENTRY).or_raise()?;
        Ok(self.insert(entry))
    }

    /// The id of `entry`, or `default` if it is unknown.
    #[pyo3(signature = (entry, default=None))]
    fn get(&self, entry: Option<&str>, default: Option<i64>) -> Option<i64> {
        entry.and_then(|entry| self.find(entry)).map(|id| id as i64).or(default)
    }

    /// The id of each of the `entries`, as an array.
    ///
    /// One that is unknown or `None` gives `default`, or raises `KeyError` if there is no default.
    #[pyo3(signature = (entries: "Iterable[str | None]", default=None))]
    fn encode<'py>(
        this: &Bound<'py, Self>,
        entries: &Bound<'_, PyAny>,
        default: Option<i64>,
    ) -> PyResult<IdArray<'py>> {
        let encode = |(position, entry): (usize, PyResult<Bound<'_, PyAny>>)| {
            let entry = entry?;
            let word = word_or_none(&entry, position)?;
            let id = this.try_borrow()?.get(word, default);
            id.ok_or_else(|| PyKeyError::new_err((entry.clone().unbind(),)))
        };
        let ids = each_word(entries)?.enumerate().map(encode).collect::<PyResult<Vec<_>>>()?;
        Ok(PyArray1::from_vec(this.py(), ids).into())
    }

    /// The entry that has each of the `ids`.
    #[pyo3(signature = (ids) -> "list[str]")]
    fn decode<'py>(this: &Bound<'py, Self>, ids: Ids) -> PyResult<Bound<'py, PyList>> {
        let own = this.try_borrow()?;
        let entries = own.entries.entries();
        let entry = |&id: &u32| {
            entries.get(id as usize).ok_or_else(|| {
                PyIndexError::new_err(format!(
                    "decode: id {id} is out of range; there are {} entries",
                    entries.len()
                ))
            })
        };
        PyList::new(this.py(), ids.iter().map(entry).collect::<PyResult<Vec<_>>>()?)
    }

    /// Writes a JSON file, which Rust's `dyngrad::Vocabulary` loads too. An old file is replaced whole or not at all.
    fn save(this: &Bound<'_, Self>, path: PathBuf) -> PyResult<()> {
        let copy = this.try_borrow()?.entries.clone();
        this.py().detach(|| copy.save(path)).or_raise()
    }

    /// Reads a file that `save` wrote, here or in Rust.
    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let loaded = py.detach(|| dyngrad::Vocabulary::load(path)).or_raise()?;
        Ok(Self::of(loaded.entries().iter().map(String::as_str)))
    }

    fn __getitem__(&self, entry: &str) -> PyResult<usize> {
        self.find(entry).ok_or_else(|| PyKeyError::new_err(entry.to_owned()))
    }

    fn __contains__(&self, entry: &Bound<'_, PyAny>) -> bool {
        entry.extract().is_ok_and(|entry| self.find(entry).is_some())
    }

    fn __len__(&self) -> usize {
        self.entries.entries().len()
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        PyList::new(py, self.entries.entries())?.try_iter()
    }

    fn __repr__(&self) -> String {
        format!("<Vocabulary of {} entries>", self.__len__())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        reduced::<Self>(py, VERSION, self.entries.entries())
    }

    #[staticmethod]
    fn _restore(version: u32, state: &Bound<'_, PyAny>) -> PyResult<Self> {
        check_version("Vocabulary", version, VERSION)?;
        let vocabulary = Self::new(Some(state))?;
        if vocabulary.__len__() == state.len()? { Ok(vocabulary) } else { Err(damaged("Vocabulary")) }
    }
}

/// The readers give `None` for a word or label that is missing.
fn word_or_none<'a>(entry: &'a Bound<'_, PyAny>, position: usize) -> PyResult<Option<&'a str>> {
    (!entry.is_none()).then(|| word_at(entry, position)).transpose()
}
