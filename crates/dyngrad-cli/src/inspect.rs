//! `inspect`: finds out what a path holds.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use dyngrad::Device;
use dyngrad_data::{Source, TextFormat, TreeFormat, plain_sentences};
use rustc_hash::FxHashSet;

use crate::arguments::Format;
use crate::input::{self, Reading};
use crate::progress::note;
use crate::report::Report;
use crate::{model_dir, saved, tree};

pub fn describe(device: &Device, path: &Path, reading: Reading) -> Result<Report> {
    if let Some(folder) = model_dir::containing(path) {
        note(&format!("{} is a part of a model; describing the folder {}", path.display(), folder.display()));
        return Ok(saved::load(device, folder)?.describe());
    }
    if path.is_dir() {
        return Ok(saved::load(device, path)?.describe());
    }
    let source = input::open(path)?;
    let format = match reading.format.map(Format::of_trees) {
        Some(asked) => asked.err(),
        None => Some(TextFormat::detect(&source)).filter(|format| {
            matches!(format, TextFormat::Conllu | TextFormat::WordTag) || !TreeFormat::suits(&source)
        }),
    };
    match format {
        None => tree::describe_data(source, reading),
        Some(TextFormat::Plain) => {
            counts(&source, TextFormat::Plain, plain_sentences(&source).map(|(_, words)| words))
        }
        Some(format) => {
            let text = format.parse(&source, reading.tag_column.unwrap_or_default())?;
            let tags: BTreeSet<_> = text.tokens().filter_map(|token| token.tag.as_deref()).collect();
            let words = text.sentences.iter().map(|sentence| sentence.iter().map(|token| &*token.word));
            Ok(counts(&source, format, words)?.with("labels", tags))
        }
    }
}

fn counts<'a>(
    source: &Source,
    format: TextFormat,
    sentences: impl Iterator<Item = impl Iterator<Item = &'a str>> + Clone,
) -> Result<Report> {
    let count = sentences.clone().count();
    ensure!(count > 0, "{}: the file is empty", source.name());
    Ok(Report::default()
        .with("format", format.name())
        .with("sentences", count)
        .with("words", sentences.clone().flatten().count())
        .with("vocabulary", sentences.flatten().collect::<FxHashSet<_>>().len()))
}
