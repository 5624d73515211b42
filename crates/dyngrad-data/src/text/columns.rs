//! Reads CoNLL columns: a word and its tags on each line, and a blank line after each sentence.

use rustc_hash::FxHashSet;

use super::separator::Separator;
use super::{Sentence, TagColumn, Text, Token};
use crate::source::{Error, Source, quoted};

pub(super) const DOCUMENT_MARKER: &str = "-DOCSTART-";
const WORD_HEADINGS: [&str; 6] = ["word", "words", "token", "tokens", "form", "text"];
const TAG_HEADINGS: [&str; 10] =
    ["tag", "tags", "label", "labels", "pos", "upos", "xpos", "ner", "ne", "chunk"];

struct Row<'a> {
    line: usize,
    text: &'a str,
    fields: Vec<&'a str>,
}

/// What the rows of a file have in common, by which titles and comments are told from words.
struct Layout<'a> {
    separator: Separator,
    width: usize,
    /// What ends the rows that are surely words.
    last_fields: FxHashSet<&'a str>,
}

pub(super) fn parse(source: &Source, column: TagColumn) -> Result<Text, Error> {
    let (separator, width) = Separator::find(source.lines().map(|(_, line)| line));
    let rows = || {
        let row = |(line, text)| Row { line, text, fields: separator.split_row(text, width) };
        source.lines().map(row).filter(|row| !row.fields.is_empty())
    };
    let sure = rows().skip(1).filter(|row| row.fields.len() == width && !row.text.starts_with('#'));
    let layout = Layout { separator, width, last_fields: sure.map(|row| row.fields[width - 1]).collect() };

    let (mut blocks, mut previous_line) = (Vec::<Vec<Row>>::new(), None);
    let mut rows = rows().peekable();
    while let Some(row) = rows.next() {
        let continues = previous_line.take() == Some(row.line - 1);
        let stands_alone = rows.peek().is_none_or(|next| next.line > row.line + 1);
        if separator.unescape(row.fields[0]).eq_ignore_ascii_case(DOCUMENT_MARKER) {
            continue;
        }
        if layout.is_comment(&row, continues) || (blocks.is_empty() && layout.is_title(&row, stands_alone)) {
            previous_line = continues.then_some(row.line);
            continue;
        }
        if row.fields.len() != width {
            let (text, found) = (quoted(row.text), row.fields.len());
            return Err(
                source.error_at(row.line, format!("{text} has {found} columns, but most lines have {width}"))
            );
        }
        previous_line = Some(row.line);
        match blocks.last_mut() {
            Some(block) if continues => block.push(row),
            _ => blocks.push(vec![row]),
        }
    }

    let counts_up =
        |block: &Vec<Row>| (1..).zip(block).all(|(id, row): (usize, _)| row.fields[0].parse() == Ok(id));
    let word = usize::from(width > 2 && blocks.iter().all(counts_up));
    let tag = tag_index(column, word, width).map_err(|cause| source.error(cause))?;
    let token = |Row { line, fields, .. }: Row| {
        let word = separator.unescape(fields[word]);
        match tag {
            Some(tag) => {
                Token::in_field(source, line, &word, Some(&separator.unescape(fields[tag])), fields[tag])
            }
            None => Token::untagged(source, line, &word, fields[width - 1]),
        }
    };
    let sentences = blocks.into_iter().map(|block| block.into_iter().map(token).collect::<Sentence>());
    Ok(Text {
        sentences: sentences.collect(),
        separator: if width == 1 { Separator::Tab } else { separator },
    })
}

/// The place of the tags among `width` fields, or nothing if they are yet to be added.
fn tag_index(column: TagColumn, word: usize, width: usize) -> Result<Option<usize>, String> {
    match column {
        TagColumn::New => Ok(None),
        TagColumn::Usual => Ok((width > 1).then(|| width - 1)),
        TagColumn::Number(number) if (word + 2..=width).contains(&number) => Ok(Some(number - 1)),
        TagColumn::Number(number) => Err(format!(
            "column {number} cannot hold the tags: the words are in column {} of {width}",
            word + 1
        )),
        TagColumn::Named(name) => Err(format!(
            "only CoNLL-U has a column named {name}; give the tag column's number, up to {width}"
        )),
    }
}

impl Layout<'_> {
    fn ends_in_tag(&self, row: &Row) -> bool {
        row.fields.len() > 1 && self.last_fields.contains(row.fields[row.fields.len() - 1])
    }

    /// `#` is also a word, and a tag of the Penn Treebank, and it starts hashtags.
    fn is_comment(&self, row: &Row, in_sentence: bool) -> bool {
        let is_remark = row.text.trim_start_matches('#').starts_with(' ') && !self.ends_in_tag(row);
        match Separator::Space.split(row.text)[..] {
            _ if !row.text.starts_with('#') => false,
            ["#", _, "=", _, ..] => true,
            ["#", "#", ..] if row.fields.len() == self.width => false,
            _ if in_sentence => is_remark && row.fields.len() != self.width,
            [_] => row.fields.len() != self.width,
            _ => is_remark || (row.fields.len() != self.width && !self.ends_in_tag(row)),
        }
    }

    /// A single word just above the data is not taken for a title: it may have lost its tag.
    fn is_title(&self, row: &Row, stands_alone: bool) -> bool {
        let is_among = |headings: &[&str], field| {
            headings.iter().any(|heading| heading.eq_ignore_ascii_case(&self.separator.unescape(field)))
        };
        let has_any = |headings| row.fields.iter().any(|field| is_among(headings, field));
        let is_header = has_any(&WORD_HEADINGS) && has_any(&TAG_HEADINGS);
        let is_odd =
            row.fields.len() != self.width || (self.separator == Separator::Tab && !row.text.contains('\t'));
        !self.ends_in_tag(row) && (is_header || (is_odd && (stands_alone || row.text.contains(' '))))
    }
}
