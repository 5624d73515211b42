//! A file of trees, and the checks that a command needs it to pass.

use anyhow::{Result, ensure};
use dyngrad_data::{Source, Tree, TreeFormat};

use super::model::Model;
use crate::input::{ReadOptions, noted, warn_of_unseen};

pub struct Corpus {
    pub trees: Vec<Tree>,
    pub format: TreeFormat,
    source: Source,
}

fn format_of(source: &Source, reading: ReadOptions) -> Result<TreeFormat> {
    Ok(reading.tree_format()?.map_or_else(|| TreeFormat::detect(source), Ok)?)
}

impl Corpus {
    pub fn read(source: Source, reading: ReadOptions) -> Result<Self> {
        let format = format_of(&source, reading)?;
        Ok(Self { trees: noted(&source, format.parse(&source))?, format, source })
    }

    /// Reads trees for `model` to label, which need no labels of their own.
    pub fn read_to_label(source: Source, reading: ReadOptions, model: &Model) -> Result<Self> {
        let format = format_of(&source, reading)?;
        let trees = noted(&source, format.parse_for_model(&source, &model.words, &model.labels))?;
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
        let labels = this.trees.iter().filter_map(|tree| Some((tree.line, tree.label()?)));
        warn_of_unseen(&this.source, labels, &model.labels, "trees");
        Ok(this)
    }
}
