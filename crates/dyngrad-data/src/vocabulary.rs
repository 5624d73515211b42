//! Numbers for words and labels.

use rustc_hash::FxHashMap;

/// Distinct strings, numbered from zero in the order they first appear.
#[derive(Clone, Debug, Default)]
pub struct Vocabulary {
    entries: Vec<String>,
    numbers: FxHashMap<String, usize>,
}

impl Vocabulary {
    /// The number of a known entry.
    pub fn get(&self, entry: &str) -> Option<usize> {
        self.numbers.get(entry).copied()
    }

    /// The entries, by number.
    pub fn entries(&self) -> &[String] {
        &self.entries
    }
}

impl<S: AsRef<str>> FromIterator<S> for Vocabulary {
    fn from_iter<I: IntoIterator<Item = S>>(entries: I) -> Self {
        let mut vocabulary = Self::default();
        for entry in entries {
            if vocabulary.get(entry.as_ref()).is_none() {
                vocabulary.numbers.insert(entry.as_ref().into(), vocabulary.entries.len());
                vocabulary.entries.push(entry.as_ref().into());
            }
        }
        vocabulary
    }
}
