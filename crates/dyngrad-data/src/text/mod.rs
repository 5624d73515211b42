//! Sentences of words, with or without tags, and the formats they come in.

mod columns;
mod conllu;
mod detection;
mod inline;
mod separator;
mod tag_column;

use std::ops::Range;

pub(crate) use detection::{looks_like_tag, most};
pub use inline::plain_sentences;
use separator::Separator;
pub use tag_column::TagColumn;

use crate::source::{Error, Source};

/// A word and its tag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    /// The word as written.
    pub word: Box<str>,
    /// The class to predict here, if the file gives one.
    pub tag: Option<Box<str>>,
    /// The line that the word is on.
    pub line: usize,
    /// Where the tag is in the source's text, or would be.
    slot: Range<usize>,
}

/// One or more words.
pub type Sentence = Vec<Token>;

/// The sentences of a file.
#[derive(Clone, Debug)]
pub struct Text {
    /// In the order of the file.
    pub sentences: Vec<Sentence>,
    separator: Separator,
}

/// How a file writes its sentences.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextFormat {
    /// The ten columns of Universal Dependencies.
    Conllu,
    /// A word and its tags on each line, and a blank line after each sentence, as in CoNLL-2000 to 2003.
    Columns,
    /// A sentence of `word|tag` on each line.
    WordTag,
    /// A sentence on each line, without tags.
    Plain,
}

impl TextFormat {
    /// Reads one or more sentences. `column` matters only to formats that have columns.
    pub fn parse(self, source: &Source, column: TagColumn) -> Result<Text, Error> {
        let text = match self {
            Self::Conllu => conllu::parse(source, column)?,
            Self::Columns => columns::parse(source, column)?,
            Self::WordTag => inline::parse_tagged(source)?,
            Self::Plain => inline::parse_plain(source),
        };
        if text.sentences.is_empty() {
            return Err(source.error(format!("there are no sentences in the {} format", self.name())));
        }
        Ok(text)
    }

    /// The format's name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Conllu => "conllu",
            Self::Columns => "columns",
            Self::WordTag => "word-tag",
            Self::Plain => "text",
        }
    }
}

impl Text {
    /// The words of all sentences.
    pub fn tokens(&self) -> impl Iterator<Item = &Token> + Clone {
        self.sentences.iter().flatten()
    }

    /// The text of the `source` that this was read from, with one of `tags` for each word and no other change.
    pub fn with_tags<'t>(&self, source: &Source, tags: impl IntoIterator<Item = &'t str>) -> String {
        let (text, mut filled, mut copied) = (source.text(), String::new(), 0);
        for (Token { slot, .. }, tag) in self.tokens().zip(tags) {
            filled += &text[copied..slot.start];
            if slot.is_empty() {
                filled.push(self.separator.sign());
            }
            filled += &self.separator.escape(tag);
            copied = slot.end;
        }
        filled + &text[copied..]
    }
}

impl Token {
    /// `field` is the part of `source` that the tag is written in.
    fn in_field(source: &Source, line: usize, word: &str, tag: Option<&str>, field: &str) -> Self {
        Self { word: word.into(), tag: tag.map(Box::from), line, slot: source.range_of(field) }
    }

    /// A word whose tag would follow the part `before` of `source`.
    fn untagged(source: &Source, line: usize, word: &str, before: &str) -> Self {
        Self::in_field(source, line, word, None, &before[before.len()..])
    }
}
