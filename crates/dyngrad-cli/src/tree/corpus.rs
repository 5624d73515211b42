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

impl Corpus {
    pub fn open(path: &Path, format: Option<TreeFormat>) -> Result<Self> {
        Self::parse(Source::open(path)?, format)
    }

    pub fn from_standard_input(format: Option<TreeFormat>) -> Result<Self> {
        Self::parse(Source::read("standard input", std::io::stdin().lock())?, format)
    }

    fn parse(source: Source, format: Option<TreeFormat>) -> Result<Self> {
        let format = format.map_or_else(|| TreeFormat::detect(&source), Ok)?;
        Ok(Self { trees: format.parse(&source)?, format, source })
    }

    /// Requires a label on every root.
    pub fn labelled(self) -> Result<Self> {
        match self.trees.iter().find(|tree| tree.label().is_none()) {
            Some(tree) => Err(self.source.error_at(tree.line, "the tree has no label at its root").into()),
            None => Ok(self),
        }
    }

    pub fn in_format_of(self, model: &Model) -> Result<Self> {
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
