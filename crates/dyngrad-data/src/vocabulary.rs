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

    /// The number of an entry, which is added if it is new.
    pub fn add(&mut self, entry: &str) -> usize {
        self.get(entry).unwrap_or_else(|| {
            self.numbers.insert(entry.into(), self.entries.len());
            self.entries.push(entry.into());
            self.entries.len() - 1
        })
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
            vocabulary.add(entry.as_ref());
        }
        vocabulary
    }
}

/// The distinct entries in the order they first appear, and how often each does.
pub fn count<S: AsRef<str>>(entries: impl IntoIterator<Item = S>) -> (Vocabulary, Vec<usize>) {
    let (mut vocabulary, mut counts) = (Vocabulary::default(), Vec::new());
    for entry in entries {
        let number = vocabulary.add(entry.as_ref());
        counts.resize(vocabulary.entries.len(), 0);
        counts[number] += 1;
    }
    (vocabulary, counts)
}
