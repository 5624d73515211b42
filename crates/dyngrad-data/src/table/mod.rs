//! The reader of tables, under every format that has columns.
//!
//! Each line is a row, or is skipped by a rule, or is an error. `docs/data-formats.md` states the rules.

mod comments;
mod fields;
mod separator;
mod top;

use std::cell::OnceCell;

use comments::Mark;
use fields::Splitter;
pub use fields::as_text;
pub(crate) use fields::{Row, quote};
use rustc_hash::FxHashMap;
pub use separator::Separator;
use separator::usual_width;
pub(crate) use top::Preamble;

use crate::cell;
use crate::error::Error;
use crate::source::Source;

pub(crate) const DOCUMENT_MARKER: &str = "-DOCSTART-";
/// The most columns in a file.
pub const MOST_COLUMNS: usize = 1_000_000;
const SAMPLE_ROWS: usize = 1000;
const SAMPLE_FIELDS: usize = 100_000;
const MOST_TITLES: usize = 20;

/// What a format adds to the rules of tables.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    /// Ids, and then any cells.
    Records,
    /// The same, where a row may be one name with spaces in it.
    Names,
    /// A word and its tags, in which `#` and `"` are ordinary.
    Words,
    /// The same after a word's number, so that `#` starts no row.
    Conllu,
}

impl Dialect {
    fn is_text(self) -> bool {
        matches!(self, Self::Words | Self::Conllu)
    }
}

pub(crate) struct Table<'s> {
    pub source: &'s Source,
    dialect: Dialect,
    pub separator: Separator,
    pub has_quotes: bool,
    /// The usual number of fields, without those at the end that are always empty.
    pub width: usize,
    /// The first rows that have no comment mark.
    pub sample: Vec<Row<'s>>,
    /// The last line that each [`pattern`] of the data is on.
    patterns: OnceCell<FxHashMap<String, usize>>,
}

/// The first rows without a comment mark, or if all have one, those in which it starts a name.
fn sample<'s>(rows: impl Iterator<Item = Row<'s>>, dialect: Dialect) -> Vec<Row<'s>> {
    let (mut plain, mut marked, mut fields) = (Vec::new(), Vec::new(), 0);
    for row in rows {
        let kept = match dialect.mark(row.text) {
            Mark::None => &mut plain,
            Mark::Attached => &mut marked,
            Mark::Apart => continue,
        };
        fields += row.fields.len();
        kept.push(row);
        if kept.len() == SAMPLE_ROWS || (fields > SAMPLE_FIELDS && kept.len() > MOST_TITLES) {
            break;
        }
    }
    if plain.is_empty() { marked } else { plain }
}

/// What `p7` shares with `p12`, and any number with another.
fn pattern(text: &str) -> String {
    let text = cell::tidy(text);
    let mut chars: Vec<_> = match cell::number(&text) {
        Some(_) => vec!['0'],
        None => text.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).collect(),
    };
    chars.dedup_by(|a, b| (*a, *b) == ('0', '0'));
    chars.into_iter().collect()
}

/// In tagged text, `"` is a word unless a program has quoted every row or doubled a quote.
fn has_quotes(source: &Source, separator: Separator) -> bool {
    let (mut all_start, mut is_doubled) = (true, false);
    for row in Splitter::new(source.text(), 1, separator, false).filter(|row| row.reach() > 0) {
        all_start &= row.text.starts_with(['"', '#']);
        for text in row.cells().filter_map(|text| text.strip_prefix('"')) {
            let Some(inner) = text.strip_suffix('"') else { return false };
            is_doubled |= inner.contains("\"\"");
        }
    }
    all_start || is_doubled
}

impl<'s> Table<'s> {
    pub fn of(source: &'s Source, dialect: Dialect) -> Self {
        let separator = Separator::of(source, dialect);
        let has_quotes = !dialect.is_text()
            || separator.is_csv()
            || (source.text().contains('"') && has_quotes(source, separator));
        let (sample, patterns) = Default::default();
        let mut this = Self { source, dialect, separator, has_quotes, width: 0, sample, patterns };
        this.sample = self::sample(this.lines(), dialect);
        let (usual, _) = usual_width(&this.sample);
        let even = this.sample.iter().filter(|row| row.fields.len() == usual);
        this.width = even.map(Row::reach).max().unwrap_or(0);
        this.sample = std::mem::take(&mut this.sample).into_iter().map(|row| this.respaced(row)).collect();
        this
    }

    /// The rows, even those without a filled cell.
    pub fn lines_and_gaps(&self) -> impl Iterator<Item = Row<'s>> + use<'s> {
        Splitter::new(self.source.text(), 1, self.separator, self.has_quotes)
    }

    /// The rows that are not empty, with comments and titles among them.
    pub fn lines(&self) -> impl Iterator<Item = Row<'s>> {
        let mut is_after_gap = false;
        self.lines_and_gaps().filter_map(move |row| {
            let is_gap = row.filled().all(|text| text.trim().is_empty()) || self.is_divider(&row);
            let follows_gap = std::mem::replace(&mut is_after_gap, is_gap);
            (!is_gap).then_some(Row { follows_gap, ..row })
        })
    }

    /// Excel's `sep=,` and CoNLL's marker of a document count as empty rows.
    fn is_divider(&self, row: &Row) -> bool {
        let first = row.field(0).split_ascii_whitespace().next().unwrap_or_default();
        (row.line == 1 && first.starts_with("sep="))
            || (self.dialect == Dialect::Words && first.eq_ignore_ascii_case(DOCUMENT_MARKER))
    }

    /// Editors turn the tabs of some rows into spaces.
    fn respaced(&self, row: Row<'s>) -> Row<'s> {
        let may_be = self.separator == Separator::Tab
            && row.fields.len() == 1
            && self.dialect.mark(row.text) == Mark::None;
        let spaced =
            may_be.then(|| Splitter::new(row.text, row.line, Separator::Space, self.has_quotes).next());
        spaced.flatten().filter(|own| own.fields.len() == self.width).unwrap_or(row)
    }

    /// The rows of data below the `top`. Their widths are not checked.
    pub fn rows(&self, top: &Preamble<'s>) -> impl Iterator<Item = Result<Row<'s>, Error>> {
        let mut is_after_gap = true;
        self.lines().skip_while(|row| row.line < top.first_line).filter_map(move |row| {
            is_after_gap |= row.follows_gap;
            let row = Row { follows_gap: is_after_gap, ..self.respaced(row) };
            // Files that were joined end to end repeat their header.
            let is_header = top.header.as_ref().is_some_and(|header| header.cells().eq(row.cells()));
            let fits = row.fits(top.width)
                && (row.reach() == top.width || top.header.is_some() || !self.dialect.is_text());
            match self.is_comment(&row, fits, false) {
                Err(doubt) => Some(Err(doubt)),
                Ok(is_comment) if is_comment || is_header => None,
                Ok(_) if row.has_open_quote => {
                    Some(Err(self.error_at(&row, "a quotation mark opens a field but never closes it")))
                }
                Ok(_) => {
                    is_after_gap = false;
                    Some(Ok(row))
                }
            }
        })
    }

    /// For a format whose rows differ in length: the lines without comments. Only what `is_row` has a mark in its id.
    pub fn ragged_rows(&self, is_row: impl Fn(&Row) -> bool) -> impl Iterator<Item = Row<'s>> {
        self.lines().filter(move |row| match self.dialect.mark(row.text) {
            Mark::None => true,
            Mark::Attached => is_row(row),
            Mark::Apart => false,
        })
    }

    /// Whether a cell like `text` is in the data below `line`. In tagged text, only the last column counts.
    pub fn recurs(&self, text: &str, line: usize) -> bool {
        let patterns = self.patterns.get_or_init(|| {
            let skipped = if self.dialect.is_text() { self.width.max(1) - 1 } else { 0 };
            let is_row = |row: &Row| row.fits(self.width) && self.dialect.mark(row.text) != Mark::Apart;
            let (mut lines, mut first) = (FxHashMap::default(), None);
            for row in self.lines().filter(is_row) {
                // The first row may be a header, whose repeats say nothing.
                let (text, line) = *first.get_or_insert((row.text, row.line));
                if row.text != text || row.line == line {
                    lines.extend(row.cells().skip(skipped).map(|own| (pattern(own), row.line)));
                }
            }
            lines
        });
        !text.is_empty() && patterns.get(&pattern(text)).is_some_and(|&last| last > line)
    }

    /// Whether a line that has a comment mark also has a cell of the other rows.
    fn is_like_data(&self, row: &Row) -> bool {
        row.filled().any(|text| !cell::looks_numeric(text) && self.recurs(text, 0))
    }

    pub fn error_at(&self, row: &Row, cause: impl Into<String>) -> Error {
        self.source.error_at(row.line, cause)
    }
}
