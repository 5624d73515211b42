//! Reads a sentence from each line: plain words, or `word|tag`. Only ASCII white space separates words.

use std::borrow::Cow;

use super::{Sentence, Style, TagColumn, Text, TextColumns, Token};
use crate::counting::most;
use crate::error::{Error, quoted};
use crate::source::Source;
use crate::table::DOCUMENT_MARKER;

const MOST_FIELDS: usize = 16;

/// The words of each line that is not blank.
pub fn plain_sentences(source: &Source) -> impl Iterator<Item = impl Iterator<Item = Cow<'_, str>>> + Clone {
    source.lines().map(|(_, line)| line.split_ascii_whitespace().map(|word| source.word(word)))
}

pub(super) fn parse_plain(source: &Source) -> Text {
    let sentence = |(line, text): (usize, &str)| {
        text.split_ascii_whitespace().map(|word| Token::untagged(source, line, word, word)).collect()
    };
    Text { sentences: source.lines().map(sentence).collect(), has_columns: false, style: Style::inline(true) }
}

/// The `width` fields of a token, none of them empty. Any further bars belong to the word.
pub(super) fn fields(token: &str, width: usize) -> Option<Vec<&str>> {
    let mut fields: Vec<_> = token.rsplitn(width, '|').collect();
    fields.reverse();
    (fields.len() == width && !fields.contains(&"")).then_some(fields)
}

pub(super) fn parse_tagged(source: &Source, columns: &TextColumns) -> Result<Text, Error> {
    let has_tag = |token: &str| fields(token, 2).is_some();
    // A comment may quote a tagged word, but does not start with one.
    let is_sentence = |line: &str| {
        line.split_ascii_whitespace().take(if line.starts_with('#') { 1 } else { usize::MAX }).any(has_tag)
    };
    let tokens = || source.examples(is_sentence).flat_map(|(_, line)| line.split_ascii_whitespace());
    let is_usual =
        |&width: &usize| !columns.words_hold_bars && most(tokens(), |own| fields(own, width).is_some());
    let width = (3..=MOST_FIELDS).take_while(is_usual).last().unwrap_or(2);
    let tag = match &columns.tag {
        TagColumn::Given(name) if width > 2 => {
            name.find_tags(&[], width, 0).map_err(|cause| source.error(cause))?
        }
        _ => width - 1,
    };

    let mut sentences = Vec::new();
    for (line, text) in source.examples(is_sentence) {
        let token = |token| match fields(token, width) {
            Some(own) => Ok(Token::in_field(source, line, own[0], Some(own[tag]), own[tag])),
            None => {
                let cause = format!("{} is not of the form word{}", quoted(token), "|tag".repeat(width - 1));
                Err(source.error_at(line, cause))
            }
        };
        let mut sentence = text.split_ascii_whitespace().map(token).collect::<Result<Sentence, _>>()?;
        sentence.retain(|token| &*token.word != DOCUMENT_MARKER);
        if !sentence.is_empty() {
            sentences.push(sentence);
        }
    }
    Ok(Text { sentences, has_columns: width > 2, style: Style::inline(false) })
}
