//! The choice of the column that holds the tags.

use std::fmt;
use std::str::FromStr;

use super::conllu::COLUMNS;

/// Which column holds the tags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TagColumn {
    /// UPOS in CoNLL-U, and the last column otherwise.
    #[default]
    Usual,
    /// A column's place, counted from 1.
    Number(usize),
    /// A column of CoNLL-U, by its name in lower case.
    Named(&'static str),
    /// None yet: tags are to be added after the last column.
    New,
}

impl FromStr for TagColumn {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let names = &COLUMNS[2..];
        let named = names.iter().find(|name| name.eq_ignore_ascii_case(text)).map(|name| Self::Named(name));
        named
            .or_else(|| text.parse().ok().filter(|&number| number > 1).map(Self::Number))
            .ok_or_else(|| format!("expected a column's number, from 2, or one of {}", names.join(", ")))
    }
}

impl fmt::Display for TagColumn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Usual => f.write_str("usual"),
            Self::Number(number) => write!(f, "{number}"),
            Self::Named(name) => f.write_str(name),
            Self::New => f.write_str("new"),
        }
    }
}
