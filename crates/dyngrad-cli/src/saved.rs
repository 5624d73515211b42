//! The kinds of saved model, and what the commands ask of each.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use dyngrad::{Device, Parameters};
use dyngrad_data::normal_form;
use serde::{Deserialize, Serialize};

use crate::arguments::{DEEPEST, Extras, Sampling, WIDEST};
use crate::input::{Reading, Spelling};
use crate::report::Report;
use crate::{graphs, lm, model_dir, tagger, tree};

/// What is saved beside the weights.
#[derive(Serialize, Deserialize)]
#[serde(tag = "task", rename_all = "lowercase")]
pub enum Description {
    Tree(tree::Description),
    Tagger(tagger::Description),
    Lm(lm::Description),
    Node(graphs::Description),
    Graph(graphs::Description),
}

/// A description that only differs from its weights gets as far as loading them, whose error says how.
const SPARE_WEIGHTS: usize = 1 << 20;

/// Where a model is built.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    device: &'a Device,
    /// Keeps a saved description from claiming memory that its weights could never fill.
    most_weights: Option<usize>,
}

impl<'a> Site<'a> {
    pub fn new(device: &'a Device) -> Self {
        Self { device, most_weights: None }
    }

    pub fn parameters(self, seed: u64) -> Parameters {
        dyngrad::host::modules::limited_parameters(self.device, seed, self.most_weights)
    }
}

pub trait HasParameters {
    fn parameters(&self) -> &Parameters;
}

pub trait SavedModel: HasParameters {
    fn eval(&self, path: &Path, reading: Reading) -> Result<Report>;

    fn predict(&self, path: &Path, reading: Reading, extras: Extras, sampling: &Sampling) -> Result<Report>;

    fn describe(&self) -> Report;

    fn weights(&self) -> usize {
        self.parameters().iter().map(|parameter| parameter.shape().iter().product::<usize>()).sum()
    }
}

pub fn load(device: &Device, folder: &Path) -> Result<Box<dyn SavedModel>> {
    let (description, weights) = model_dir::open(folder)?;
    let bytes = weights.metadata().with_context(|| weights.display().to_string())?.len() as usize;
    let site = Site { device, most_weights: Some(bytes / size_of::<f32>() + SPARE_WEIGHTS) };
    let model = build(site, description).with_context(|| folder.display().to_string())?;
    model.parameters().load(weights)?;
    Ok(model)
}

/// How the model in a folder spells its words, so that it is given them as it learnt them.
pub fn spelling(folder: &Path) -> Spelling {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Names {
        words: Vec<String>,
        labels: Vec<String>,
    }
    // Loading the model reports any fault.
    let (Names { words, labels }, _) = model_dir::open(folder).unwrap_or_default();
    Spelling {
        keeps_form: words.iter().chain(&labels).any(|name| normal_form(name) != **name),
        holds_bars: 2 * words.iter().filter(|word| word.contains('|')).count() > words.len(),
    }
}

fn build(site: Site, description: Description) -> Result<Box<dyn SavedModel>> {
    Ok(match description {
        Description::Tree(own) => Box::new(tree::Model::from_description(site, own)?),
        Description::Tagger(own) => Box::new(tagger::Model::from_description(site, own)?),
        Description::Lm(own) => Box::new(lm::Model::from_description(site, own)?),
        Description::Node(own) | Description::Graph(own) => Box::new(graphs::Model::new(site, own)?),
    })
}

/// Holds a description to the limits of the flags, before it can ask for memory.
pub fn check_sizes(widths: &[u16], layers: u16) -> Result<()> {
    ensure!(widths.iter().all(|&width| width <= WIDEST), "a layer has more than {WIDEST} units");
    ensure!(layers > 0 && !widths.contains(&0), "a size is 0");
    ensure!(layers <= DEEPEST, "there are more than {DEEPEST} layers");
    Ok(())
}
