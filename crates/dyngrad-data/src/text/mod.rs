//! Sentences of words, with or without tags, and the formats they come in.

mod choice;
mod columns;
mod conllu;
mod detection;
mod inline;
mod tagging;

use std::ops::Range;

pub use choice::{ColumnName, TagColumn, TextColumns};
pub(crate) use columns::is_usual_header;
pub use inline::plain_sentences;
use tagging::Style;

use crate::error::Error;
use crate::source::Source;

/// A word and its tag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    /// The word, in Unicode's composed form.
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
    /// Whether there were columns to choose the tags from.
    pub has_columns: bool,
    style: Style,
}

/// How a file writes its sentences.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextFormat {
    /// The ten columns of Universal Dependencies, or those that CoNLL-U Plus declares.
    Conllu,
    /// A word and its tags on each line, and a blank line after each sentence, as in CoNLL-2000 to 2003.
    Columns,
    /// A sentence of `word|tag` or `word|POS|tag` on each line.
    WordTag,
    /// A sentence on each line, without tags.
    Plain,
}

impl TextFormat {
    /// Reads one or more sentences. `columns` matter only to formats that have columns.
    pub fn parse(self, source: &Source, columns: impl Into<TextColumns>) -> Result<Text, Error> {
        let columns = &columns.into();
        let text = match self {
            Self::Conllu => conllu::parse(source, columns)?,
            Self::Columns => columns::parse(source, columns)?,
            Self::WordTag => inline::parse_tagged(source, columns)?,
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
}

impl Token {
    /// `field` is the part of `source` that the tag is written in.
    fn in_field(source: &Source, line: usize, word: &str, tag: Option<&str>, field: &str) -> Self {
        let (word, tag) = (source.word(word).into(), tag.map(|tag| source.word(tag).into()));
        Self { word, tag, line, slot: source.range_of(field) }
    }

    /// A word whose tag would follow the part `before` of `source`.
    fn untagged(source: &Source, line: usize, word: &str, before: &str) -> Self {
        Self::in_field(source, line, word, None, &before[before.len()..])
    }
}
