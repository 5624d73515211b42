//! `inspect`: finds out what a path holds.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use dyngrad::Device;
use dyngrad_data::graphs::{GraphFormat, GraphSet};
use dyngrad_data::{Source, TextFormat, TreeFormat, plain_sentences};
use rustc_hash::FxHashSet;

use crate::arguments::DataFormat;
use crate::input::{self, ReadOptions};
use crate::progress::note;
use crate::report::Report;
use crate::weights_file::WeightsFile;
use crate::{exported, graphs, loading, model_dir, tree};

pub fn describe(device: &Device, path: &Path, reading: ReadOptions) -> Result<Report> {
    if let Some(folder) = model_dir::containing(path) {
        note(&format!("{} is a part of a model; describing the folder {}", path.display(), folder.display()));
        return Ok(loading::load(device, folder)?.describe());
    }
    if exported::suits(path) {
        return exported::describe(device, path);
    }
    if WeightsFile::suits(path) {
        return Ok(WeightsFile::open(path)?.describe());
    }
    if model_dir::holds_model(path) && !(reading.format.is_some() && GraphSet::is_in(path)) {
        return Ok(loading::load(device, path)?.describe());
    }
    if path.is_dir() {
        let set = graphs::read_any(path, reading);
        let remark =
            |error| if GraphSet::is_in(path) { error } else { anyhow!("{error}; nor is there a model.json") };
        return Ok(graphs::describe_data(&set.map_err(remark)?));
    }
    if let Some(folder) = GraphSet::folder_of_part(path).filter(|_| reading.format.is_none()) {
        note(&format!("{} is a part of a data set; describing its folder", path.display()));
        return Ok(graphs::describe_data(&graphs::read_any(folder, reading)?));
    }
    let source = reading.open(path)?;
    match reading.format.map_or_else(|| recognise(&source, reading), |asked| Some(asked.family())) {
        None | Some(DataFormat::Trees(_)) => tree::describe_data(source, reading),
        Some(DataFormat::Graphs(_)) => Ok(graphs::describe_data(&graphs::read_edge_list(&source, reading)?)),
        Some(DataFormat::Sentences(TextFormat::Plain)) => {
            counts(&source, TextFormat::Plain, plain_sentences(&source))
        }
        Some(DataFormat::Sentences(format)) => {
            let text = input::noted(&source, format.parse(&source, reading.columns()))?;
            let tags: BTreeSet<_> = text.tokens().filter_map(|token| token.tag.as_deref()).collect();
            let words =
                text.sentences.iter().map(|sentence| sentence.iter().map(|token| Cow::from(&*token.word)));
            Ok(counts(&source, format, words)?.with("labels", tags))
        }
    }
}

/// `None` stands for trees, whose reader tells their formats apart.
fn recognise(source: &Source, reading: ReadOptions) -> Option<DataFormat> {
    let has_brackets =
        || source.text().lines().any(|line| !line.starts_with(['#', '%']) && line.contains(['(', '[']));
    let names_columns = reading.flags.tag_column.is_some() || reading.flags.word_column.is_some();
    match TextFormat::detect(source) {
        format @ (TextFormat::Conllu | TextFormat::WordTag) => Some(DataFormat::Sentences(format)),
        // Lines of digits could be ListOps without an operator.
        _ if TreeFormat::suits(source) && has_brackets() => None,
        _ if reading.tables.keys.edge_columns.is_some()
            || (!names_columns && GraphSet::is_edge_list(source)) =>
        {
            Some(DataFormat::Graphs(GraphFormat::Edges))
        }
        _ if TreeFormat::suits(source) => None,
        format => Some(DataFormat::Sentences(format)),
    }
}

fn counts<'a>(
    source: &Source,
    format: TextFormat,
    sentences: impl Iterator<Item = impl Iterator<Item = Cow<'a, str>>> + Clone,
) -> Result<Report> {
    let count = sentences.clone().count();
    ensure!(count > 0, "{}: the file is empty", source.name());
    Ok(Report::default()
        .with("format", format.name())
        .with("sentences", count)
        .with("words", sentences.clone().flatten().count())
        .with("vocabulary", sentences.flatten().collect::<FxHashSet<_>>().len()))
}
