//! Recognises the format of text from its first lines.

use super::TextFormat;
use super::columns::DOCUMENT_MARKER;
use super::conllu::{Id, TELLING_WIDTH};
use super::inline::word_and_tag;
use super::separator::{Separator, is_empty_row};
use crate::Vocabulary;
use crate::source::{Error, Source};

pub(super) const SAMPLE_LINES: usize = 1000;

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

pub(crate) fn looks_like_tag(field: &str) -> bool {
    let field = field.trim_matches('"');
    let stem = field.split(['-', '_']).next().unwrap_or(field);
    stem.contains(char::is_uppercase) && !stem.contains(char::is_lowercase)
}

pub(crate) fn most<T>(items: impl IntoIterator<Item = T>, holds: impl Fn(T) -> bool) -> bool {
    items.into_iter().map(|item| if holds(item) { 1 } else { -1 }).sum::<isize>() > 0
}

fn recognise(source: &Source, is_tag: impl Fn(&str) -> bool) -> TextFormat {
    let sample = Sample::of(source);
    if sample.is_conllu() {
        TextFormat::Conllu
    } else if sample.is_word_list() {
        TextFormat::Columns
    } else if sample.has_inline_tags() {
        TextFormat::WordTag
    } else if sample.lines().any(|line| line.starts_with(DOCUMENT_MARKER)) || sample.is_table(is_tag) {
        TextFormat::Columns
    } else {
        TextFormat::Plain
    }
}

/// The first lines that are not comments, and their fields if they were a table.
struct Sample<'a> {
    numbered: Vec<(usize, &'a str)>,
    separator: Separator,
    width: usize,
    rows: Vec<Vec<&'a str>>,
}

impl<'a> Sample<'a> {
    fn of(source: &'a Source) -> Self {
        let is_data = |line: &str| !line.trim_start_matches('"').starts_with('#') && !is_empty_row(line);
        let numbered: Vec<_> = source.lines().filter(|(_, line)| is_data(line)).take(SAMPLE_LINES).collect();
        let (separator, width) = Separator::find(numbered.iter().map(|&(_, line)| line));
        let rows = numbered.iter().map(|(_, line)| separator.split_row(line, width)).collect();
        Self { numbered, separator, width, rows }
    }

    fn lines(&self) -> impl Iterator<Item = &'a str> {
        self.numbered.iter().map(|&(_, line)| line)
    }

    fn regular_rows(&self) -> impl Iterator<Item = &Vec<&'a str>> {
        self.rows.iter().filter(|fields| fields.len() == self.width)
    }

    fn is_conllu(&self) -> bool {
        let unescape = |field| self.separator.unescape(field);
        let has_blank = |fields: &Vec<&'a str>| {
            self.width >= TELLING_WIDTH && fields.iter().any(|field| unescape(field) == "_")
        };
        let regular = self.lines().zip(&self.rows).filter(|(_, fields)| fields.len() == self.width);
        most(regular, |(line, fields)| {
            Id::parse(&unescape(fields[0])).is_some()
                && (line.split('\t').count() >= TELLING_WIDTH || has_blank(fields))
        })
    }

    /// Whether some lines follow one another, and others a gap.
    fn has_blocks(&self) -> bool {
        let follows = |pair: &[(usize, &str)]| pair[1].0 == pair[0].0 + 1;
        self.numbered.windows(2).any(follows) && !self.numbered.windows(2).all(follows)
    }

    fn is_word_list(&self) -> bool {
        self.has_blocks() && self.lines().skip(1).all(|line| !line.contains([' ', '\t']))
    }

    fn has_inline_tags(&self) -> bool {
        let tokens = |line: &'a str| line.split_ascii_whitespace().take(SAMPLE_LINES);
        let has_tag = |token| word_and_tag(token).is_some();
        most(self.lines().flat_map(tokens), has_tag) || most(self.lines(), |line| tokens(line).all(has_tag))
    }

    fn is_table(&self, is_tag: impl Fn(&str) -> bool) -> bool {
        let (width, rows, regular) = (self.width, self.rows.len(), self.regular_rows().count());
        let title = self.rows.iter().take(3).take_while(|fields| fields.len() != width).count();
        let is_even = width > 1 && 2 * regular > rows && rows - title - regular <= 1 + rows / 10;
        let has_words =
            || most(self.regular_rows(), |fields| fields[0].split_ascii_whitespace().nth(2).is_none());
        // A few sentences can end in capitals by chance, but a table is taller than it is wide.
        let is_tag = |field| is_tag(field) || field == "_" || (regular >= width && looks_like_tag(field));
        let holds_tags = |column: usize| most(self.regular_rows(), |fields| is_tag(fields[column]));
        let has_tags = || {
            (rows > 1 || width == 2)
                && (holds_tags(width - 1) || (self.has_blocks() && (1..width).any(holds_tags)))
        };
        is_even && has_words() && (self.separator == Separator::Tab || has_tags())
    }
}
