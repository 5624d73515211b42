//! Opens a model folder of any task.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use dyngrad::Device;
use dyngrad_data::normal_form;
use serde::Deserialize;

use crate::input::WordForms;
use crate::saved::{BuildContext, SavedModel};
use crate::{exported, graphs, links, lm, model_dir, tagger, tree};

/// A [`Tagged`](crate::saved::Tagged) description of any task.
#[derive(Deserialize)]
#[serde(tag = "task", rename_all = "lowercase")]
enum Description {
    Tree(tree::Description),
    Tagger(tagger::Description),
    Lm(lm::Description),
    Node(graphs::Description),
    Graph(graphs::Description),
    Link(links::Description),
}

pub fn load(device: &Device, folder: &Path) -> Result<Box<dyn SavedModel>> {
    ensure!(
        !exported::suits(folder),
        "{0}: not a model folder, but an exported model; use `dyngrad run {0}`",
        folder.display()
    );
    let (description, weights) = model_dir::open(folder)?;
    let bytes = weights.metadata().with_context(|| weights.display().to_string())?.len() as usize;
    let context = BuildContext::for_weights(device, bytes);
    let model = build(context, description).with_context(|| folder.display().to_string())?;
    model.parameters().load(weights)?;
    Ok(model)
}

/// How the model in a folder spells its words, so that it is given them as it learnt them.
pub fn spelling(folder: &Path) -> WordForms {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Names {
        words: Vec<String>,
        labels: Vec<String>,
    }
    // Loading the model reports any fault.
    let (Names { words, labels }, _) = model_dir::open(folder).unwrap_or_default();
    WordForms {
        keeps_form: words.iter().chain(&labels).any(|name| normal_form(name) != **name),
        holds_bars: 2 * words.iter().filter(|word| word.contains('|')).count() > words.len(),
    }
}

fn build(context: BuildContext, description: Description) -> Result<Box<dyn SavedModel>> {
    Ok(match description {
        Description::Tree(own) => Box::new(tree::Model::from_description(context, own)?),
        Description::Tagger(own) => Box::new(tagger::Model::from_description(context, own)?),
        Description::Lm(own) => Box::new(lm::Model::from_description(context, own)?),
        Description::Link(own) => Box::new(links::Model::new(context, own)?),
        Description::Node(own) | Description::Graph(own) => Box::new(graphs::Model::new(context, own)?),
    })
}
