//! Reads sentences for a tagger, with their tags in the right column.

use anyhow::{Result, anyhow, ensure};
use dyngrad_data::{Sentence, Source, TagColumn, Text, TextFormat, Vocabulary};
use serde::{Deserialize, Serialize};

use crate::input::{Reading, warn_of_unseen};
use crate::progress::note;

/// Where a model's tags came from. Files of the same format are read the same way.
#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    pub data_format: String,
    pub tag_column: Option<String>,
}

impl Origin {
    /// Reads the training data.
    pub fn read_first(source: &Source, reading: Reading) -> Result<(Self, Text)> {
        let format = tagged_format(source, reading)?;
        ensure!(
            format != TextFormat::WordTag || reading.tag_column.is_none(),
            "{}: --tag-column does not apply to word|tag text",
            source.name()
        );
        let tag_column = reading.tag_column.map(|column| column.to_string());
        let this = Self { data_format: format.name().into(), tag_column };
        let text = this.read_tagged(source, reading, format)?;
        Ok((this, text))
    }

    /// Reads sentences to score a model on, and says if it is bound to miss some words.
    pub fn read_to_score(
        &self,
        source: &Source,
        reading: Reading,
        tags: &Vocabulary,
    ) -> Result<Vec<Sentence>> {
        let text = self.read_tagged(source, reading, tagged_format(source, reading)?)?;
        let labels = text.tokens().filter_map(|token| Some((token.line, token.tag.as_deref()?)));
        warn_of_unseen(source, labels, tags, "words");
        Ok(text.sentences)
    }

    /// Reads sentences to tag. A column of other things than `tags` is kept, unless the flags name it.
    pub fn read_to_tag(&self, source: &Source, reading: Reading, tags: &Vocabulary) -> Result<Text> {
        let format = reading.text_format()?.unwrap_or_else(|| TextFormat::detect_with_tags(source, tags));
        let text = format.parse(source, self.column(reading, format)?);
        let holds_tags = |text: &Text| {
            let is_tag = |tag: &str| tag == "_" || tags.get(tag).is_some();
            2 * text.tokens().filter(|token| token.tag.as_deref().is_some_and(is_tag)).count()
                > text.tokens().count()
        };
        match format == TextFormat::Columns
            && reading.tag_column.is_none()
            && !text.as_ref().is_ok_and(holds_tags)
        {
            true => Ok(format.parse(source, TagColumn::New)?),
            false => Ok(text?),
        }
    }

    fn column(&self, reading: Reading, format: TextFormat) -> Result<TagColumn> {
        match (reading.tag_column, &self.tag_column) {
            (None, Some(own)) if self.data_format == format.name() => {
                own.parse().map_err(|cause| anyhow!("the model's tag column is {own:?}: {cause}"))
            }
            (asked, _) => Ok(asked.unwrap_or_default()),
        }
    }

    fn read_tagged(&self, source: &Source, reading: Reading, format: TextFormat) -> Result<Text> {
        let (text, name) = (format.parse(source, self.column(reading, format)?)?, source.name());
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

fn tagged_format(source: &Source, reading: Reading) -> Result<TextFormat> {
    Ok(reading.text_format()?.map_or_else(|| TextFormat::detect_tagged(source), Ok)?)
}
