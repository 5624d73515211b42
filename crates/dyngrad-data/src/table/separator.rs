//! What stands between the fields of a row.

use std::str::FromStr;

use super::fields::{Row, Splitter};
use super::{Dialect, sample};
use crate::source::Source;

/// What stands between the fields of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    /// One tab.
    Tab,
    /// `;`
    Semicolon,
    /// `,`
    Comma,
    /// `|`
    Bar,
    /// Any run of spaces and tabs.
    Space,
}

/// In the order of their precedence.
const SEPARATORS: [(Separator, &str, u8); 5] = [
    (Separator::Tab, "tab", b'\t'),
    (Separator::Semicolon, "semicolon", b';'),
    (Separator::Comma, "comma", b','),
    (Separator::Bar, "bar", b'|'),
    (Separator::Space, "space", b' '),
];

impl FromStr for Separator {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = SEPARATORS
            .iter()
            .find(|(_, name, byte)| name.eq_ignore_ascii_case(text) || [*byte] == text.as_bytes());
        found
            .map(|own| own.0)
            .ok_or_else(|| format!("expected one of {}", SEPARATORS.map(|own| own.1).join(", ")))
    }
}

impl Separator {
    pub(super) fn byte(self) -> u8 {
        SEPARATORS[self as usize].2
    }

    pub(crate) fn sign(self) -> char {
        self.byte().into()
    }

    /// Whether it makes a file CSV, which spreadsheets open and in which quotes are always theirs.
    pub(crate) fn is_csv(self) -> bool {
        matches!(self, Self::Comma | Self::Semicolon)
    }

    /// The one that is declared, or else the one that splits the most rows into equally many fields.
    pub(super) fn of(source: &Source, dialect: Dialect) -> Self {
        let for_excel = || source.lines().next()?.1.strip_prefix("sep=")?.parse().ok();
        if let Some(declared) = source.layout.separator.or_else(for_excel) {
            return declared;
        }
        let [signs @ .., spaces] = SEPARATORS.map(|(separator, ..)| {
            let rows = Splitter::new(source.text(), 1, separator, separator.is_csv() || !dialect.is_text());
            (separator, sample(rows.filter(|row| row.reach() > 0), dialect))
        });
        let evenness = |rows: &[Row]| Some(usual_width(rows)).filter(|own| own.0 > 1).map_or(0, |own| own.1);
        // An empty last field may be all that a sign splits off.
        let splits = |rows: &[Row]| 2 * evenness(rows) > rows.len() && rows.iter().any(|row| row.reach() > 1);
        let spaces_split = dialect != Dialect::Names && splits(&spaces.1);
        match signs.iter().rev().filter(|own| splits(&own.1)).max_by_key(|own| evenness(&own.1)) {
            Some((sign, rows)) => {
                // Runs of tabs line columns up, and tags may hold signs. Titles have spaces too, and do not count.
                let first = rows.iter().find(|row| row.fields.len() > 1).map_or(0, |row| row.line);
                let counts = |row: &Row| match sign {
                    Self::Tab => row.text.contains('\t'),
                    _ => dialect.is_text() && row.line >= first,
                };
                let spaced: Vec<_> = spaces.1.into_iter().filter(counts).collect();
                if spaces_split && evenness(&spaced) > evenness(rows) { Self::Space } else { *sign }
            }
            None if spaces_split => Self::Space,
            // There is one column, or there are more titles than rows.
            None => match signs.iter().find(|own| own.1.last().is_some_and(|row| row.fields.len() > 1)) {
                Some((sign, _)) => *sign,
                None if dialect == Dialect::Names => Self::Comma,
                None => Self::Space,
            },
        }
    }
}

/// The commonest number of fields, or on a tie the later one, and how many rows have it.
pub(super) fn usual_width(rows: &[Row]) -> (usize, usize) {
    let mut counts = rustc_hash::FxHashMap::<_, usize>::default();
    rows.iter().for_each(|row| *counts.entry(row.fields.len()).or_default() += 1);
    let counted = rows.iter().map(|row| (row.fields.len(), counts[&row.fields.len()]));
    counted.max_by_key(|&(_, count)| count).unwrap_or_default()
}
