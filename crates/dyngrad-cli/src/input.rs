//! Opening data, and what the flags say about reading it.

use std::path::Path;

use anyhow::{Context, Result};
use dyngrad_data::graphs::GraphFormat;
use dyngrad_data::{Layout, Source, TagColumn, TextColumns, TextFormat, TreeFormat, Vocabulary};

use crate::arguments::{DataFormat, Format, LayoutFlags, PartName, TableFlags};
use crate::progress::note;

#[derive(Clone, Copy)]
pub struct ReadOptions<'a> {
    pub format: Option<Format>,
    pub flags: &'a LayoutFlags,
    pub tables: &'a TableFlags,
    pub part: Option<PartName>,
    pub spelling: WordForms,
}

/// How a saved model spells its words, where that is not as the readers give them.
#[derive(Clone, Copy, Default)]
pub struct WordForms {
    /// Some are not in Unicode's composed form.
    pub keeps_form: bool,
    /// Most are like `word|POS`.
    pub holds_bars: bool,
}

impl ReadOptions<'_> {
    /// A path of `-` stands for standard input.
    pub fn open(self, path: &Path) -> Result<Source> {
        let source = if path == "-" {
            Source::read("standard input", std::io::stdin().lock())
        } else {
            Source::open(path)
        };
        Ok(source?.with_layout(self.layout()))
    }

    pub fn layout(self) -> Layout {
        Layout { keeps_form: self.spelling.keeps_form, ..self.flags.layout() }
    }

    pub fn columns(self) -> TextColumns {
        TextColumns {
            tag: self.flags.tag_column.clone().map_or(TagColumn::Usual, TagColumn::Given),
            word: self.flags.word_column.clone(),
            sentence: self.flags.sentence_column.clone(),
            words_hold_bars: self.spelling.holds_bars,
        }
    }

    pub fn tree_format(self) -> Result<Option<TreeFormat>> {
        self.format_of("trees", |family| if let DataFormat::Trees(own) = family { Some(own) } else { None })
    }

    pub fn text_format(self) -> Result<Option<TextFormat>> {
        self.format_of(
            "sentences",
            |family| if let DataFormat::Sentences(own) = family { Some(own) } else { None },
        )
    }

    pub fn graph_format(self) -> Result<Option<GraphFormat>> {
        self.format_of("graphs", |family| if let DataFormat::Graphs(own) = family { Some(own) } else { None })
    }

    fn format_of<F>(self, wanted: &str, pick: fn(DataFormat) -> Option<F>) -> Result<Option<F>> {
        let Some(family) = self.format.map(Format::family) else { return Ok(None) };
        let (name, holds) = match family {
            DataFormat::Trees(own) => (own.name(), "trees"),
            DataFormat::Sentences(own) => (own.name(), "sentences"),
            DataFormat::Graphs(own) => (own.name(), "graphs"),
        };
        pick(family)
            .map(Some)
            .with_context(|| format!("--format {name} is for {holds}, but this model reads {wanted}"))
    }
}

/// Passes on what was `read` from a source, and says which titles were skipped.
pub fn noted<T>(source: &Source, read: Result<T, dyngrad_data::Error>) -> Result<T> {
    let value = read?;
    source.notes().iter().for_each(|line| note(line));
    Ok(value)
}

/// Says what became of the `rows` of the training data.
pub fn note_rows(rows: &str, read: usize, used: usize, blank: usize) {
    let rest = if read > used + blank {
        format!(", {} in no part of the split", read - used - blank)
    } else {
        String::new()
    };
    note(&format!("read {read} {rows}: {used} used, {blank} left blank{rest}"));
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
