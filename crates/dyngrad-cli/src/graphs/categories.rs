//! The values that a categorical column takes.

use anyhow::Result;
use dyngrad_data::graphs::Column;
use dyngrad_data::{Vocabulary, cell, count, quoted};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::progress::note;

/// The headings of the columns in `--categorical` and in `--ignore-case`.
#[derive(Clone, Copy)]
pub struct Spellings<'a> {
    pub apart: &'a [String],
    pub together: &'a [String],
}

impl Spellings<'_> {
    /// Whether a column is said to hold names, each as it is written.
    pub fn are_apart(self, column: Column) -> bool {
        self.apart.contains(&cell::heading(column.name()))
    }

    /// A spelling that occurs once is a slip. Two that both recur may be two categories, like `C` and `c`.
    pub fn check<'a>(
        self,
        column: Column,
        cells: impl Iterator<Item = (usize, &'a str)> + Clone,
    ) -> Result<()> {
        if self.are_apart(column) || self.together.contains(&cell::heading(column.name())) {
            return Ok(());
        }
        let sorted = sorted(cells.clone().map(|(_, text)| text));
        let alike = sorted
            .windows(2)
            .filter(|pair| pair[0].key == pair[1].key && cell::truth(&pair[0].text).is_none());
        let Some([kept, other]) = alike.max_by_key(|pair| pair[1].count) else { return Ok(()) };
        let row = cells.clone().find(|(_, text)| cell::name(text) == other.text).map_or(0, |(row, _)| row);
        let (is_slip, [kept, other]) = (other.count == 1, [kept, other].map(|own| quoted(&own.text)));
        if is_slip {
            let cause =
                format!("{other} counts as {kept}; name the column in --categorical to keep them apart");
            note(&format!("warning: {}", column.error_at(row, &cause)));
            return Ok(());
        }
        let cause = format!(
            "{other} and {kept} are either two categories or one; name the column in --categorical or --ignore-case"
        );
        Err(column.error_at(row, &cause).into())
    }
}

struct Spelling {
    text: String,
    key: String,
    count: usize,
}

/// The distinct `texts`, numbers first and in order, and the commonest spelling of a category first.
fn sorted<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<Spelling> {
    let (spellings, counts) = count(texts.map(cell::name));
    let spelling = |(text, count): (&String, _)| Spelling { text: text.clone(), key: key(text), count };
    let mut values: Vec<_> = spellings.entries().iter().zip(counts).map(spelling).collect();
    let value = |own: &Spelling| cell::number(&own.text).unwrap_or(f64::MAX);
    values.sort_by(|a, b| {
        value(a)
            .total_cmp(&value(b))
            .then_with(|| (&a.key, b.count, &a.text).cmp(&(&b.key, a.count, &b.text)))
    });
    values
}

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
    pub fn of<'a>(texts: impl Iterator<Item = &'a str>, keep_case: bool) -> Self {
        let mut values = sorted(texts);
        values.dedup_by(|other, kept| !keep_case && other.key == kept.key);
        Self(values.into_iter().map(|own| own.text).collect())
    }

    /// A function from a cell to its category, as written or else in any letter case.
    pub fn finder(&self) -> impl Fn(&str) -> Option<usize> {
        let exact: Vocabulary = self.0.iter().collect();
        let folded: FxHashMap<_, _> =
            self.0.iter().enumerate().rev().map(|(at, text)| (key(text), at)).collect();
        move |text| exact.get(text).or_else(|| folded.get(&key(text)).copied())
    }
}
