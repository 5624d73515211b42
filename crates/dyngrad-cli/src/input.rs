//! Opening data, and what the flags say about reading it.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use dyngrad_data::{Source, TagColumn, TextFormat, TreeFormat, Vocabulary};

use crate::arguments::Format;
use crate::progress::note;

/// A path of `-` stands for standard input.
pub fn open(path: &Path) -> Result<Source> {
    Ok(if path == "-" {
        Source::read("standard input", std::io::stdin().lock())?
    } else {
        Source::open(path)?
    })
}

#[derive(Clone, Copy)]
pub struct Reading {
    pub format: Option<Format>,
    pub tag_column: Option<TagColumn>,
}

impl Reading {
    pub fn tree_format(self) -> Result<Option<TreeFormat>> {
        let format = self.format.map(Format::of_trees).transpose();
        format
            .map_err(|text| anyhow!("--format {} is for sentences, but this model reads trees", text.name()))
    }

    pub fn text_format(self) -> Result<Option<TextFormat>> {
        match self.format.map(Format::of_trees) {
            Some(Ok(trees)) => {
                bail!("--format {} is for trees, but this model reads sentences", trees.name())
            }
            other => Ok(other.and_then(Result::err)),
        }
    }
}

/// Says if a model is bound to miss some `examples`, given the line and the label of each.
pub fn warn_of_unseen<'a>(
    source: &Source,
    labels: impl Iterator<Item = (usize, &'a str)>,
    known: &Vocabulary,
    examples: &str,
) {
    let mut unseen = labels.filter(|(_, label)| known.get(label).is_none());
    if let Some((line, label)) = unseen.next() {
        let (name, count) = (source.name(), 1 + unseen.count());
        note(&format!(
            "warning: {name}:{line}: label {label:?} is not in the training data; {examples} with such labels count as wrong ({count} in all)"
        ));
    }
}
