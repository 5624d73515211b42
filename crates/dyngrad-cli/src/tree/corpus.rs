//! A file of trees, and the checks that a command needs it to pass.

use std::path::Path;

use anyhow::{Result, ensure};
use dyngrad_data::{Source, Tree, TreeFormat};

use super::model::Model;
use crate::progress::note;

pub struct Corpus {
    pub trees: Vec<Tree>,
    pub format: TreeFormat,
    source: Source,
}

fn read(path: &Path, format: Option<TreeFormat>) -> Result<(Source, TreeFormat)> {
    let source = if path == "-" {
        Source::read("standard input", std::io::stdin().lock())?
    } else {
        Source::open(path)?
    };
    let format = format.map_or_else(|| TreeFormat::detect(&source), Ok)?;
    Ok((source, format))
}

impl Corpus {
    /// A path of `-` stands for standard input.
    pub fn open(path: &Path, format: Option<TreeFormat>) -> Result<Self> {
        let (source, format) = read(path, format)?;
        Ok(Self { trees: format.parse(&source)?, format, source })
    }

    /// Opens trees for `model` to label, which need no labels of their own.
    pub fn open_to_label(path: &Path, format: Option<TreeFormat>, model: &Model) -> Result<Self> {
        let (source, format) = read(path, format)?;
        let trees = format.parse_for_model(&source, &model.words, &model.labels)?;
        Self { trees, format, source }.in_format_of(model)
    }

    /// Requires a label on every root.
    pub fn labelled(self) -> Result<Self> {
        match self.trees.iter().find(|tree| tree.label().is_none()) {
            Some(tree) => Err(self.source.error_at(tree.line, "the tree has no label at its root").into()),
            None => Ok(self),
        }
    }

    fn in_format_of(self, model: &Model) -> Result<Self> {
        let (name, own, wanted) = (self.source.name(), self.format.name(), model.format.name());
        ensure!(self.format == model.format, "{name}: the format is {own}, but the model is for {wanted}");
        Ok(self)
    }

    /// Checks that the model can be scored on these trees, and says if it is bound to miss some.
    pub fn fit_for(self, model: &Model) -> Result<Self> {
        let this = self.in_format_of(model)?;
        let mut unseen = this
            .trees
            .iter()
            .filter_map(|tree| Some((tree.line, tree.label()?)))
            .filter(|(_, label)| model.labels.get(label).is_none());
        if let Some((line, label)) = unseen.next() {
            let (name, count) = (this.source.name(), 1 + unseen.count());
            note(&format!(
                "warning: {name}:{line}: label {label:?} is not in the training data; trees with such labels count as wrong ({count} in all)"
            ));
        }
        Ok(this)
    }
}
