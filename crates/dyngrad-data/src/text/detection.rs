//! Recognises the format of text from its first lines.

use super::conllu::{Id, TELLING_WIDTH, declared_columns};
use super::{TextFormat, columns, inline};
use crate::Vocabulary;
use crate::cell::looks_like_tag;
use crate::counting::most;
use crate::error::Error;
use crate::source::Source;
use crate::table::{DOCUMENT_MARKER, Dialect, Row, Separator, Table};

const SAMPLE_WORDS: usize = 1000;

impl TextFormat {
    /// Recognises any format. Lines of equally many words are columns only if they end in what look like tags.
    pub fn detect(source: &Source) -> Self {
        Self::detect_with_tags(source, &Vocabulary::default())
    }

    /// Recognises any format, given some of the tags that the source may hold.
    pub fn detect_with_tags(source: &Source, tags: &Vocabulary) -> Self {
        recognise(source, |field| tags.get(field).is_some())
    }

    /// Recognises the format of a source that must have tags.
    pub fn detect_tagged(source: &Source) -> Result<Self, Error> {
        match (recognise(source, |_| true), source.lines().next()) {
            (_, None) => Err(source.error("there are no sentences: the file is empty")),
            (Self::Plain, Some((line, _))) => Err(source.error_at(
                line,
                "expected tagged text: CoNLL-U, a word and its tag on each line, or sentences of word|tag",
            )),
            (format, _) => Ok(format),
        }
    }
}

fn recognise(source: &Source, is_tag: impl Fn(&str) -> bool) -> TextFormat {
    let table = Table::of(source, Dialect::Words);
    let rows = &table.sample[..];
    let is_word_list = has_blocks(rows) && rows.iter().skip(1).all(|row| !row.text.contains([' ', '\t']));
    let has_marker = || source.lines().take(SAMPLE_WORDS).any(|(_, line)| line.starts_with(DOCUMENT_MARKER));
    let names_words = |row: &Row| table.separator.is_csv() && row.filled().any(columns::names_words);
    let has_header =
        || regular(&table).take(2).any(columns::is_usual_header) || regular(&table).take(1).any(names_words);
    if declared_columns(source).is_some() || is_conllu(&table) {
        TextFormat::Conllu
    } else if is_word_list || (is_even(&table) && has_header()) {
        TextFormat::Columns
    } else if has_inline_tags(rows) {
        TextFormat::WordTag
    } else if has_marker() || (is_even(&table) && has_tags(&table, is_tag)) {
        TextFormat::Columns
    } else {
        TextFormat::Plain
    }
}

fn regular<'t>(table: &'t Table) -> impl Iterator<Item = &'t Row<'t>> {
    table.sample.iter().filter(|row| row.fits(table.width))
}

fn is_conllu(table: &Table) -> bool {
    let is_word = |row: &Row| {
        Id::parse(row.field(0)).is_some() && (row.text.contains('\t') || row.cells().any(|text| text == "_"))
    };
    most(regular(table), |row| row.fields.len() >= TELLING_WIDTH && is_word(row))
}

/// Whether some lines follow one another, and others a gap.
fn has_blocks(rows: &[Row]) -> bool {
    let follows = |pair: &[Row]| pair[1].line == pair[0].line + 1;
    rows.windows(2).any(follows) && !rows.windows(2).all(follows)
}

fn has_inline_tags<'s>(rows: &[Row<'s>]) -> bool {
    let tokens = |row: &Row<'s>| row.text.split_ascii_whitespace().take(SAMPLE_WORDS);
    let has_tag = |token| inline::fields(token, 2).is_some();
    most(rows.iter().flat_map(tokens), has_tag) || most(rows, |row| tokens(row).all(has_tag))
}

/// Whether nearly all lines below any titles have equally many fields.
fn is_even(table: &Table) -> bool {
    let (rows, regular) = (table.sample.len(), regular(table).count());
    let titles = table.sample.iter().take(3).take_while(|row| !row.fits(table.width)).count();
    table.width > 1 && 2 * regular > rows && rows - titles - regular <= 1 + rows / 10
}

fn has_tags(table: &Table, is_tag: impl Fn(&str) -> bool) -> bool {
    let width = table.width;
    let has_words = most(regular(table), |row| row.field(0).split_ascii_whitespace().nth(2).is_none());
    // A few sentences can end in capitals by chance, but a table is taller than it is wide.
    let is_tall = regular(table).count() >= width;
    let is_tag = |text| is_tag(text) || text == "_" || (is_tall && looks_like_tag(text));
    let holds_tags = |place: usize| most(regular(table), |row| is_tag(row.field(place)));
    let some_hold_tags =
        || holds_tags(width - 1) || (has_blocks(&table.sample) && (1..width).any(holds_tags));
    has_words
        && (table.separator == Separator::Tab || ((table.sample.len() > 1 || width == 2) && some_hold_tags()))
}
