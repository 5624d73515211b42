//! Splits text into rows of fields. The `csv` crates read and write all quotes.

use std::borrow::Cow;

use csv_core::ReadFieldResult;

use super::{MOST_COLUMNS, Separator};
use crate::cell;
use crate::source::trim;

#[derive(Clone)]
pub(crate) struct Field<'s> {
    /// Without quotes and padding.
    pub text: Cow<'s, str>,
    /// The part of the source that it is written in.
    pub written: &'s str,
}

#[derive(Clone)]
pub(crate) struct Row<'s> {
    pub line: usize,
    /// As written, without padding.
    pub text: &'s str,
    pub fields: Vec<Field<'s>>,
    /// Whether an empty row comes before it.
    pub follows_gap: bool,
    pub(super) has_open_quote: bool,
}

impl Row<'_> {
    pub fn field(&self, place: usize) -> &str {
        self.fields.get(place).map_or("", |field| &field.text)
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> + Clone {
        self.fields.iter().map(|field| &*field.text)
    }

    pub fn filled(&self) -> impl Iterator<Item = &str> + Clone {
        self.cells().filter(|text| !text.is_empty())
    }

    /// The number of fields up to the last that is filled.
    pub fn reach(&self) -> usize {
        self.fields.iter().rposition(|field| !field.text.is_empty()).map_or(0, |last| last + 1)
    }

    /// Whether it has `width` fields, not counting empty ones after those.
    pub fn fits(&self, width: usize) -> bool {
        (self.reach()..=self.fields.len()).contains(&width)
    }
}

/// Gives a row for each line, or for several lines that quotes join.
pub(super) struct Splitter<'s> {
    rest: &'s str,
    line: usize,
    separator: Separator,
    /// There is none where a quotation mark is an ordinary character.
    quotes: Option<csv_core::Reader>,
}

impl<'s> Splitter<'s> {
    pub fn new(text: &'s str, line: usize, separator: Separator, has_quotes: bool) -> Self {
        let quotes = has_quotes.then(|| csv_core::ReaderBuilder::new().delimiter(separator.byte()).build());
        Self { rest: text, line, separator, quotes }
    }

    fn separates(&self, byte: u8) -> bool {
        byte == self.separator.byte() || (byte == b'\t' && self.separator == Separator::Space)
    }

    /// The quoted field at the start of `text`, unless its closing quote is missing or misplaced.
    fn quoted(&mut self, text: &'s str) -> Option<Field<'s>> {
        let reader = self.quotes.as_mut()?;
        reader.reset();
        let (mut read, mut content, mut buffer) = (0, Vec::new(), [0; 128]);
        loop {
            let (state, taken, given) = reader.read_field(&text.as_bytes()[read..], &mut buffer);
            read += taken;
            content.extend_from_slice(&buffer[..given]);
            if matches!(state, ReadFieldResult::Field { .. } | ReadFieldResult::End) {
                break;
            }
        }
        let written = text[..read].trim_end_matches(self.separator.sign()).trim_ascii_end();
        let content = str::from_utf8(&content).ok()?.trim_ascii();
        // The reader forgives a stray quote, which would swallow the rows up to the next one.
        let is_closed =
            written.ends_with('"') && written.matches('"').count() == 2 + 2 * content.matches('"').count();
        is_closed.then(|| Field { text: content.to_owned().into(), written })
    }

    /// Adds the fields of the row at the start of `text`, and returns what follows them.
    fn split(&mut self, mut text: &'s str, row: &mut Row<'s>) -> &'s str {
        let padding: &[char] = if self.separator == Separator::Tab { &[' '] } else { &[' ', '\t'] };
        loop {
            text = text.trim_start_matches(padding);
            let quoted = text.starts_with('"').then(|| self.quoted(text)).flatten();
            let skipped = quoted.as_ref().map_or(0, |field| field.written.len());
            let end = text.bytes().skip(skipped).position(|byte| byte == b'\n' || self.separates(byte));
            let (written, rest) = text.split_at(end.map_or(text.len(), |end| skipped + end));
            let written = written.trim_ascii_end();
            if quoted.is_none() && self.quotes.is_some() && written.starts_with('"') {
                row.has_open_quote |= written.matches('"').count() % 2 == 1;
            }
            // A row that is surely too long takes no more memory.
            if row.fields.len() <= MOST_COLUMNS + 1
                && (self.separator != Separator::Space || !written.is_empty())
            {
                row.fields.push(quoted.unwrap_or(Field { text: written.into(), written }));
            }
            if rest.is_empty() || rest.starts_with('\n') {
                return rest;
            }
            text = &rest[1..];
        }
    }
}

impl<'s> Iterator for Splitter<'s> {
    type Item = Row<'s>;

    fn next(&mut self) -> Option<Row<'s>> {
        let start = Some(self.rest.trim_start_matches('\u{feff}')).filter(|rest| !rest.is_empty())?;
        // A quote in a comment must not take in the lines below.
        let is_remark = ["# ", "% ", "// "].iter().any(|mark| start.starts_with(mark));
        let open = if is_remark { start.lines().next()? } else { start };
        let mut row =
            Row { line: self.line, text: "", fields: Vec::new(), follows_gap: false, has_open_quote: false };
        let (written, rest) = start.split_at(open.len() - self.split(open, &mut row).len());
        self.line += 1 + written.matches('\n').count();
        (row.text, self.rest) = (trim(written), rest.get(1..).unwrap_or_default());
        Some(row)
    }
}

/// `text` as a field, in quotes if it needs them.
pub(crate) fn quote(text: &str, separator: Separator) -> String {
    let mut writer = csv::WriterBuilder::new().delimiter(separator.byte()).from_writer(Vec::new());
    // Writing to memory does not fail.
    _ = writer.write_record([text]);
    String::from_utf8_lossy(writer.into_inner().unwrap_or_default().trim_ascii_end()).into()
}

/// `text` for a cell of CSV: after an apostrophe, if a spreadsheet would run it as a formula.
pub fn as_text(text: &str) -> Cow<'_, str> {
    match text.trim_start().starts_with(['=', '+', '-', '@']) && cell::number(text).is_none() {
        true => format!("'{text}").into(),
        false => text.into(),
    }
}
