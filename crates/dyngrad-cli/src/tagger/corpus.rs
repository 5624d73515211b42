//! Reads sentences for a tagger, with their tags in the right column.

use anyhow::{Result, anyhow, ensure};
use dyngrad_data::{ColumnName, Sentence, Source, TagColumn, Text, TextColumns, TextFormat, Vocabulary};
use serde::{Deserialize, Serialize};

use crate::input::{ReadOptions, noted, warn_of_unseen};
use crate::progress::note;

/// Where a model's tags came from. Files of the same format are read the same way.
#[derive(Clone, Serialize, Deserialize)]
pub struct TagSource {
    pub data_format: String,
    pub tag_column: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    word_column: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sentence_column: Option<String>,
}

impl TagSource {
    /// Reads the training data.
    pub fn read_first(source: &Source, reading: ReadOptions) -> Result<(Self, Text)> {
        let format = tagged_format(source, reading)?;
        let flags = reading.flags;
        let [tag_column, word_column, sentence_column] =
            [&flags.tag_column, &flags.word_column, &flags.sentence_column]
                .map(|column| column.as_ref().map(ColumnName::to_string));
        let this = Self { data_format: format.name().into(), tag_column, word_column, sentence_column };
        let text = this.read_tagged(source, reading, format)?;
        ensure!(
            text.has_columns || this.tag_column.is_none(),
            "{}: --tag-column does not apply to word|tag text",
            source.name()
        );
        Ok((this, text))
    }

    /// Reads sentences to score a model on, and says if it is bound to miss some words.
    pub fn read_to_score(
        &self,
        source: &Source,
        reading: ReadOptions,
        tags: &Vocabulary,
    ) -> Result<Vec<Sentence>> {
        let text = self.read_tagged(source, reading, tagged_format(source, reading)?)?;
        let labels = text.tokens().filter_map(|token| Some((token.line, token.tag.as_deref()?)));
        warn_of_unseen(source, labels, tags, "words");
        Ok(text.sentences)
    }

    /// Reads sentences to tag. A column of other things than `tags` is kept, unless the flags name it.
    pub fn read_to_tag(&self, source: &Source, reading: ReadOptions, tags: &Vocabulary) -> Result<Text> {
        let format =
            reading.text_format()?.unwrap_or_else(|| match TextFormat::detect_with_tags(source, tags) {
                TextFormat::Plain if reading.flags.word_column.is_some() => TextFormat::Columns,
                format => format,
            });
        let columns = self.columns(reading, format)?;
        let text = format.parse(source, columns.clone());
        let holds_tags = |text: &Text| {
            let is_tag = |tag: &str| tag == "_" || tags.get(tag).is_some();
            2 * text.tokens().filter(|token| token.tag.as_deref().is_none_or(is_tag)).count()
                > text.tokens().count()
        };
        match format == TextFormat::Columns
            && reading.flags.tag_column.is_none()
            && !text.as_ref().is_ok_and(holds_tags)
        {
            true => noted(source, format.parse(source, TextColumns { tag: TagColumn::New, ..columns })),
            false => noted(source, text),
        }
    }

    /// The columns that the flags name, or else those that the model remembers.
    fn columns(&self, reading: ReadOptions, format: TextFormat) -> Result<TextColumns> {
        let column = |asked: &Option<ColumnName>, own: &Option<String>| match (asked, own) {
            (None, Some(own)) if self.data_format == format.name() => {
                own.parse().map(Some).map_err(|cause| anyhow!("the model names a column {own:?}: {cause}"))
            }
            _ => Ok(asked.clone()),
        };
        Ok(TextColumns {
            tag: column(&reading.flags.tag_column, &self.tag_column)?
                .map_or(TagColumn::Usual, TagColumn::Given),
            word: column(&reading.flags.word_column, &self.word_column)?,
            sentence: column(&reading.flags.sentence_column, &self.sentence_column)?,
            ..reading.columns()
        })
    }

    fn read_tagged(&self, source: &Source, reading: ReadOptions, format: TextFormat) -> Result<Text> {
        let (text, name) =
            (noted(source, format.parse(source, self.columns(reading, format)?))?, source.name());
        let untagged = || text.tokens().filter(|token| token.tag.is_none());
        if let Some(line) = untagged().next().map(|token| token.line) {
            let count = untagged().count();
            ensure!(count < text.tokens().count(), "{name}: no word has a tag, read as {}", format.name());
            note(&format!(
                "warning: {name}:{line}: the word has no tag; such words are neither learnt nor scored ({count} in all)"
            ));
        }
        Ok(text)
    }
}

fn tagged_format(source: &Source, reading: ReadOptions) -> Result<TextFormat> {
    Ok(reading.text_format()?.map_or_else(|| TextFormat::detect_tagged(source), Ok)?)
}
