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
        recognise(source, |field| looks_like_tag(field) || tags.get(field).is_some())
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

fn looks_like_tag(field: &str) -> bool {
    let field = field.trim_matches('"');
    let stem = field.split(['-', '_']).next().unwrap_or(field);
    field == "_" || (stem.contains(char::is_uppercase) && !stem.contains(char::is_lowercase))
}

fn most<T>(items: impl IntoIterator<Item = T>, holds: impl Fn(T) -> bool) -> bool {
    items.into_iter().map(|item| if holds(item) { 1 } else { -1 }).sum::<isize>() > 0
}

fn recognise(source: &Source, is_tag: impl Fn(&str) -> bool) -> TextFormat {
    let is_data = |line: &str| !line.trim_start_matches('"').starts_with('#') && !is_empty_row(line);
    let sample: Vec<_> = source.lines().filter(|(_, line)| is_data(line)).take(SAMPLE_LINES).collect();
    let lines = || sample.iter().map(|&(_, line)| line);
    let (separator, width) = Separator::find(lines());
    let rows: Vec<_> = lines().map(|line| separator.split_row(line, width)).collect();
    let regular = || rows.iter().filter(|fields| fields.len() == width);

    let is_conllu = |fields: &Vec<&str>| {
        Id::parse(&separator.unescape(fields[0])).is_some()
            && (separator == Separator::Tab || fields.iter().any(|field| separator.unescape(field) == "_"))
    };
    if width >= TELLING_WIDTH && most(regular(), is_conllu) {
        return TextFormat::Conllu;
    }

    let follows = |pair: &[(usize, &str)]| pair[1].0 == pair[0].0 + 1;
    let has_blocks = sample.windows(2).any(follows) && !sample.windows(2).all(follows);
    let is_word_list = has_blocks && lines().skip(1).all(|line| !line.contains([' ', '\t']));
    let tokens = lines().flat_map(|line| line.split_ascii_whitespace().take(SAMPLE_LINES));
    let has_bars = |token| word_and_tag(token).is_some();
    let is_tagged_line = |line: &str| {
        line.split_ascii_whitespace().take(SAMPLE_LINES).all(|token| word_and_tag(token).is_some())
    };
    if !is_word_list && (most(tokens, has_bars) || most(lines(), is_tagged_line)) {
        return TextFormat::WordTag;
    }

    // Titles aside, columns are as wide on every line.
    let first_regular = rows.iter().position(|fields| fields.len() == width).unwrap_or(0);
    let odd = rows.len() - first_regular.min(3) - regular().count();
    let is_table = width > 1 && odd <= 1 + rows.len() / 10;
    let has_tags = || {
        (rows.len() > 1 || width == 2)
            && (1..width).any(|column| most(regular(), |fields| is_tag(fields[column])))
            && (has_blocks || most(regular(), |fields| is_tag(fields[width - 1])))
    };
    let has_words = || most(regular(), |fields| fields[0].split_ascii_whitespace().nth(2).is_none());
    let is_marked = lines().any(|line| line.starts_with(DOCUMENT_MARKER));
    match is_word_list
        || is_marked
        || (is_table && has_words() && (separator == Separator::Tab || has_tags()))
    {
        true => TextFormat::Columns,
        false => TextFormat::Plain,
    }
}
