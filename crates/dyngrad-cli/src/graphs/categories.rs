//! The values that a categorical column takes.

use dyngrad_data::cell;
use dyngrad_data::graphs::Column;
use dyngrad_data::{Vocabulary, count, quoted};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::progress::note;

#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Categories(pub Vec<String>);

/// What the spellings of a category share. `NA` is no spelling of `Na`.
fn key(text: &str) -> String {
    if cell::is_placeholder(text) { format!("{}\n{text}", cell::folded(text)) } else { cell::folded(text) }
}

impl Categories {
    /// The distinct `texts` of a column, numbers first and in order. Unless `keep_case`, the commonest
    /// spelling stands for those that differ from it only in letter case or a final full stop.
    pub fn of<'a>(column: Column, texts: impl Iterator<Item = &'a str>, keep_case: bool) -> Self {
        let (spellings, counts) = count(texts.map(cell::name));
        let mut values: Vec<_> = (spellings.entries().iter().zip(counts))
            .map(|(text, count)| (cell::number(text).unwrap_or(f64::MAX), key(text), count, text))
            .collect();
        values.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| (&a.1, b.2, a.3).cmp(&(&b.1, a.2, b.3))));
        if !keep_case {
            let twins =
                values.windows(2).find(|pair| pair[0].1 == pair[1].1 && cell::truth(pair[0].3).is_none());
            if let Some([kept, other]) = twins {
                let (file, [name, kept, other]) =
                    (column.file(), [column.name(), kept.3, other.3].map(quoted));
                note(&format!(
                    "warning: {file}: column {name}: {other} counts as {kept}; name the column in --categorical to keep them apart"
                ));
            }
            values.dedup_by(|other, kept| other.1 == kept.1);
        }
        Self(values.into_iter().map(|(.., text)| text.clone()).collect())
    }

    /// A function from a cell to its category, as written or else in any letter case.
    pub fn finder(&self) -> impl Fn(&str) -> Option<usize> {
        let exact: Vocabulary = self.0.iter().collect();
        let folded: FxHashMap<_, _> =
            self.0.iter().enumerate().rev().map(|(at, text)| (key(text), at)).collect();
        move |text| exact.get(text).or_else(|| folded.get(&key(text)).copied())
    }
}
