//! The commands on trees.

mod corpus;
mod model;
mod settings;
mod training;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use corpus::Corpus;
use dyngrad::Device;
use dyngrad_data::{Tree, TreeFormat};
use model::Model;
pub use training::train;

use crate::report::Report;

pub fn eval(device: &Device, model: &Path, path: &Path, format: Option<TreeFormat>) -> Result<Report> {
    let model = Model::load(device, model)?;
    let corpus = Corpus::open(path, format)?.labelled()?.fit_for(&model)?;
    Ok(Report::default().with("accuracy", model.accuracy(&corpus.trees)?).with("trees", corpus.trees.len()))
}

pub fn predict(device: &Device, model: &Path, path: &Path, format: Option<TreeFormat>) -> Result<Report> {
    let model = Model::load(device, model)?;
    let predictions = model.predict(&Corpus::open_to_label(path, format, &model)?.trees)?;
    Ok(Report::list("predictions", predictions.into_iter().map(String::from).collect()))
}

pub fn inspect_model(device: &Device, path: &Path) -> Result<Report> {
    let model = Model::load(device, path)?;
    let weights: usize =
        model.parameters.iter().map(|parameter| parameter.shape().iter().product::<usize>()).sum();
    Ok(Report::default()
        .with("task", "tree")
        .with("format", model.format.name())
        .with("vocabulary", model.words.entries().len())
        .with("labels", model.labels.entries())
        .with("weights", weights)
        .with("settings", &model.settings))
}

pub fn inspect_data(path: &Path, format: Option<TreeFormat>) -> Result<Report> {
    let Corpus { trees, format, .. } = Corpus::open(path, format)?;
    let (nodes, words) =
        (|| trees.iter().flat_map(|tree| &tree.nodes), || trees.iter().flat_map(Tree::words));
    Ok(Report::default()
        .with("format", format.name())
        .with("trees", trees.len())
        .with("words", words().count())
        .with("nodes", nodes().filter(|node| node.bracketed).count())
        .with("vocabulary", words().collect::<BTreeSet<_>>().len())
        .with("labels", nodes().filter_map(|node| node.label.as_deref()).collect::<BTreeSet<_>>()))
}
