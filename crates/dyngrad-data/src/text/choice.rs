//! The choice of the columns that hold words, tags and sentence ids.

use std::fmt;
use std::str::FromStr;

use crate::cell::heading;
use crate::error::{listed, quoted};

/// How a user names a column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ColumnName {
    /// Its place, counted from 1.
    Number(usize),
    /// Its name in a header or in CoNLL-U, in lower case.
    Heading(String),
}

/// Which column holds the tags.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum TagColumn {
    /// UPOS in CoNLL-U, the one that a header names, or else the last.
    #[default]
    Usual,
    /// The one that a user or a model names.
    Given(ColumnName),
    /// None yet: tags are to be added after the last column.
    New,
}

/// Where tagged text has what. A header or the format decides those that are not given.
#[derive(Clone, Debug, Default)]
pub struct TextColumns {
    /// The tags.
    pub tag: TagColumn,
    /// The words.
    pub word: Option<ColumnName>,
    /// A column whose value changes where a sentence starts.
    pub sentence: Option<ColumnName>,
    /// Whether all before the last bar of `word|POS|tag` is the word.
    pub words_hold_bars: bool,
}

impl From<TagColumn> for TextColumns {
    fn from(tag: TagColumn) -> Self {
        Self { tag, ..Self::default() }
    }
}

impl ColumnName {
    /// Parses the name of a column of tags.
    pub fn of_tags(text: &str) -> Result<Self, String> {
        text.parse().ok().filter(|name| *name != Self::Heading("form".into())).ok_or_else(|| {
            let names = super::conllu::COLUMNS[2..].join(", ");
            format!("expected a column's number, from 1, its heading, or in CoNLL-U one of {names}")
        })
    }

    /// Its place among `width` columns, which have `headings` or none.
    pub(super) fn find(&self, headings: &[&str], width: usize) -> Result<usize, String> {
        match self {
            Self::Number(number) if (1..=width).contains(number) => Ok(number - 1),
            Self::Number(number) => Err(format!("there is no column {number}, but only {width}")),
            Self::Heading(name) if headings.is_empty() => {
                Err(format!("no header names a column {}; give its number, up to {width}", quoted(name)))
            }
            Self::Heading(name) => {
                headings.iter().position(|own| heading(own) == heading(name)).ok_or_else(|| {
                    format!(
                        "there is no column {}; the columns are {}",
                        quoted(name),
                        listed(headings.iter().copied())
                    )
                })
            }
        }
    }

    /// As [`find`](Self::find), for tags beside the words in the column `word`.
    pub(super) fn find_tags(&self, headings: &[&str], width: usize, word: usize) -> Result<usize, String> {
        let place = self.find(headings, width)?;
        if place == word {
            Err(format!("column {self} cannot hold the tags: it holds the words"))
        } else {
            Ok(place)
        }
    }
}

impl FromStr for ColumnName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse::<isize>() {
            Ok(number @ 1..) => Ok(Self::Number(number.unsigned_abs())),
            Err(_) if !heading(text).is_empty() => Ok(Self::Heading(text.to_lowercase())),
            _ => Err("expected a column's number, from 1, or its heading"),
        }
    }
}

impl fmt::Display for ColumnName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Heading(name) => f.write_str(name),
        }
    }
}
