//! Turns text into the numbers of a language model's words.

use std::borrow::Cow;
use std::cmp::Reverse;

use anyhow::{Result, ensure};
use dyngrad_data::{Source, TagColumn, Text, TextColumns, TextFormat, Vocabulary, plain_sentences};

use crate::input::{ReadOptions, noted};

/// The first entries of every vocabulary. No word can hold a line end.
pub const RESERVED: [&str; 2] = ["\n", "<unk>"];
/// What comes before a line's first word, and after its last.
pub const BOUNDARY: u32 = 0;
pub const UNKNOWN: u32 = 1;

/// Words in a row. Each but the first is predicted from those before it.
pub type Passage = Vec<u32>;

/// Plain text, or the words of tagged text.
pub struct Corpus {
    source: Source,
    tagged: Option<Text>,
}

type Words<'a> = Box<dyn Iterator<Item = Cow<'a, str>> + 'a>;

impl Corpus {
    pub fn read(source: Source, reading: ReadOptions) -> Result<Self> {
        let format = reading.text_format()?.unwrap_or_else(|| TextFormat::detect(&source));
        let columns = TextColumns { tag: TagColumn::New, ..reading.columns() };
        let tagged = (format != TextFormat::Plain)
            .then(|| noted(&source, format.parse(&source, columns)))
            .transpose()?;
        Ok(Self { source, tagged })
    }

    pub fn not_empty(self) -> Result<Self> {
        ensure!(self.lines().next().is_some(), "{}: there is no text: the file is empty", self.source.name());
        Ok(self)
    }

    pub fn lines(&self) -> Box<dyn Iterator<Item = Words<'_>> + '_> {
        match &self.tagged {
            Some(text) => Box::new(
                text.sentences
                    .iter()
                    .map(|own| Box::new(own.iter().map(|token| Cow::from(&*token.word))) as Words),
            ),
            None => Box::new(plain_sentences(&self.source).map(|words| Box::new(words) as Words)),
        }
    }

    /// The reserved entries, and the `size` most frequent words.
    pub fn vocabulary(&self, size: usize) -> Vocabulary {
        let (words, counts) =
            dyngrad_data::count(self.lines().flatten().filter(|word| !RESERVED.contains(&&**word)));
        let mut counted: Vec<_> = words.entries().iter().zip(counts).collect();
        counted.sort_by_key(|&(_, count)| Reverse(count));
        RESERVED.into_iter().chain(counted.into_iter().take(size).map(|(word, _)| word.as_str())).collect()
    }

    /// Each line, between two boundaries.
    pub fn passages(&self, vocabulary: &Vocabulary) -> Vec<Passage> {
        self.lines().map(|words| opening(words, vocabulary).chain([BOUNDARY]).collect()).collect()
    }
}

/// A boundary, and then the numbers of `words`.
pub fn opening(
    words: impl Iterator<Item = impl AsRef<str>>,
    vocabulary: &Vocabulary,
) -> impl Iterator<Item = u32> {
    [BOUNDARY]
        .into_iter()
        .chain(words.map(|word| vocabulary.get(word.as_ref()).map_or(UNKNOWN, |number| number as u32)))
}

/// Cuts a passage into parts that each predict at most `length` words, and together predict them all.
pub fn windows(passage: &[u32], length: usize) -> impl Iterator<Item = &[u32]> {
    (0..passage.len() - 1)
        .step_by(length)
        .map(move |start| &passage[start..passage.len().min(start + length + 1)])
}
