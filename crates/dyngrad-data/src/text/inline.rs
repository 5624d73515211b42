//! Reads a sentence from each line: plain words, or `word|tag`. Only ASCII white space separates words.

use std::str::SplitAsciiWhitespace;

use super::separator::Separator;
use super::{Sentence, Text, Token};
use crate::source::{Error, Source, quoted};

/// The number and the words of each line that is not blank, without a copy.
pub fn plain_sentences(source: &Source) -> impl Iterator<Item = (usize, SplitAsciiWhitespace<'_>)> + Clone {
    source.lines().map(|(number, line)| (number, line.split_ascii_whitespace()))
}

pub(super) fn parse_plain(source: &Source) -> Text {
    let sentences = plain_sentences(source)
        .map(|(line, words)| words.map(|word| Token::untagged(source, line, word, word)).collect());
    Text { sentences: sentences.collect(), separator: Separator::Bar }
}

pub(super) fn word_and_tag(token: &str) -> Option<(&str, &str)> {
    token.rsplit_once('|').filter(|(word, tag)| !word.is_empty() && !tag.is_empty())
}

pub(super) fn parse_tagged(source: &Source) -> Result<Text, Error> {
    let mut sentences = Vec::new();
    for (line, tokens) in plain_sentences(source) {
        let starts_comment = |first: &str| first.starts_with('#') && word_and_tag(first).is_none();
        let is_title = || sentences.is_empty() && tokens.clone().all(|token| word_and_tag(token).is_none());
        if tokens.clone().next().is_some_and(starts_comment) || is_title() {
            continue;
        }
        let token = |token| match word_and_tag(token) {
            Some((word, tag)) => Ok(Token::in_field(source, line, word, Some(tag), tag)),
            None => Err(source.error_at(line, format!("{} is not of the form word|tag", quoted(token)))),
        };
        let mut sentence = tokens.map(token).collect::<Result<Sentence, _>>()?;
        sentence.retain(|token| &*token.word != super::columns::DOCUMENT_MARKER);
        if !sentence.is_empty() {
            sentences.push(sentence);
        }
    }
    Ok(Text { sentences, separator: Separator::Bar })
}
