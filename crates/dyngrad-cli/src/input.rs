//! Opening data, and what the flags say about reading it.

use std::path::Path;

use anyhow::{Context, Result};
use dyngrad_data::graphs::GraphFormat;
use dyngrad_data::{Source, TagColumn, TextFormat, TreeFormat, Vocabulary};

use crate::arguments::{Family, Format, PartName, TableFlags};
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
pub struct Reading<'a> {
    pub format: Option<Format>,
    pub tag_column: Option<TagColumn>,
    pub tables: &'a TableFlags,
    pub part: Option<PartName>,
}

impl Reading<'_> {
    pub fn tree_format(self) -> Result<Option<TreeFormat>> {
        self.format_of("trees", |family| if let Family::Trees(own) = family { Some(own) } else { None })
    }

    pub fn text_format(self) -> Result<Option<TextFormat>> {
        self.format_of(
            "sentences",
            |family| if let Family::Sentences(own) = family { Some(own) } else { None },
        )
    }

    pub fn graph_format(self) -> Result<Option<GraphFormat>> {
        self.format_of("graphs", |family| if let Family::Graphs(own) = family { Some(own) } else { None })
    }

    fn format_of<F>(self, wanted: &str, pick: fn(Family) -> Option<F>) -> Result<Option<F>> {
        let Some(family) = self.format.map(Format::family) else { return Ok(None) };
        let (name, holds) = match family {
            Family::Trees(own) => (own.name(), "trees"),
            Family::Sentences(own) => (own.name(), "sentences"),
            Family::Graphs(own) => (own.name(), "graphs"),
        };
        pick(family)
            .map(Some)
            .with_context(|| format!("--format {name} is for {holds}, but this model reads {wanted}"))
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
