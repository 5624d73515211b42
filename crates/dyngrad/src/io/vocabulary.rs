//! Numbers for words and labels. `docs/files.md` describes their file.

use std::fmt;
use std::path::Path;

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::lines::{excerpt, open_text};
use crate::base::atomic::write_atomically;
use crate::base::error::Result;
use crate::base::file::{Attempt, with_file};

const VERSION: u64 = 1;

/// Distinct strings, numbered from zero in the order they first appear.
///
/// Saved beside a model's weights, it says which row of a table belongs to which word.
///
/// ```
/// # use dyngrad::Vocabulary;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("words.json");
/// let words: Vocabulary = ["<unknown>", "to", "be", "or", "not", "to", "be"].into_iter().collect();
/// words.save(&path)?;
///
/// let words = Vocabulary::load(&path)?;
/// assert_eq!(words.entries().len(), 5);
/// assert_eq!(["not", "I"].map(|word| words.get(word).unwrap_or(0)), [4, 0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Vocabulary {
    entries: Vec<String>,
    numbers: FxHashMap<String, usize>,
}

impl Vocabulary {
    /// The number of a known entry.
    pub fn get(&self, entry: &str) -> Option<usize> {
        self.numbers.get(entry).copied()
    }

    /// The number of an entry, which is added if it is new.
    pub fn add(&mut self, entry: &str) -> usize {
        self.get(entry).unwrap_or_else(|| {
            self.numbers.insert(entry.into(), self.entries.len());
            self.entries.push(entry.into());
            self.entries.len() - 1
        })
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.entries().len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.entries().is_empty()
    }

    /// The entries, by number.
    pub fn entries(&self) -> &[String] {
        &self.entries
    }

    /// Writes the entries to a JSON file. An existing file is replaced whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        with_file("save", path.as_ref(), |path| {
            let entries = serde_json::to_string_pretty(&self.entries)?;
            let text = format!("{{\"format\": {VERSION}, \"vocabulary\": {entries}}}\n");
            Ok(write_atomically(path, text.as_bytes())?)
        })
    }

    /// Reads a file that [`save`](Self::save) wrote, here or in Python.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        with_file("load", path.as_ref(), |path| match serde_json::from_reader(open_text(path)?) {
            Ok(file) => Self::from_json(&file),
            Err(cause) if cause.is_io() => Err(std::io::Error::from(cause).into()),
            Err(cause) => Err(format!("not a whole JSON file ({cause})").into()),
        })
    }

    fn from_json(file: &Value) -> Attempt<Self> {
        let entries = match (file["format"].as_u64(), file["vocabulary"].as_array()) {
            (Some(VERSION), Some(entries)) => entries,
            (Some(later), _) if later > VERSION => {
                return Err(
                    format!("the file has format {later}, but this release reads up to {VERSION}").into()
                );
            }
            _ => return Err(r#"not a vocabulary; expected {"format": 1, "vocabulary": [...]}"#.into()),
        };
        let mut vocabulary = Self::default();
        for (number, entry) in entries.iter().enumerate() {
            let entry = entry.as_str().ok_or_else(|| format!("entry {number} is not a string"))?;
            let first = vocabulary.add(entry);
            if first != number {
                return Err(format!("entries {first} and {number} are both {}", excerpt(entry)).into());
            }
        }
        Ok(vocabulary)
    }
}

impl<S: AsRef<str>> FromIterator<S> for Vocabulary {
    fn from_iter<I: IntoIterator<Item = S>>(entries: I) -> Self {
        let mut vocabulary = Self::default();
        for entry in entries {
            vocabulary.add(entry.as_ref());
        }
        vocabulary
    }
}

impl fmt::Debug for Vocabulary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Vocabulary({} entries)", self.entries.len())
    }
}
