//! What the commands ask of a saved model, and the limits within which it is built.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use dyngrad::{Device, Parameters};
use serde::Serialize;

use crate::arguments::{DEEPEST, ExtraOutputs, LinkQuery, Sampling, WIDEST};
use crate::input::ReadOptions;
use crate::report::Report;

/// What is saved beside the weights: the name of the task, and then the keys of its model's description.
#[derive(Serialize)]
pub struct Tagged<D> {
    pub task: &'static str,
    #[serde(flatten)]
    pub description: D,
}

/// A description that only differs from its weights gets as far as loading them, whose error says how.
const SPARE_WEIGHTS: usize = 1 << 20;

/// Where a model is built.
#[derive(Clone, Copy)]
pub struct BuildContext<'a> {
    device: &'a Device,
    /// Keeps a saved description from claiming memory that its weights could never fill.
    most_weights: Option<usize>,
}

impl<'a> BuildContext<'a> {
    pub fn new(device: &'a Device) -> Self {
        Self { device, most_weights: None }
    }

    /// For a model whose weights file has this size.
    pub fn for_weights(device: &'a Device, bytes: usize) -> Self {
        Self { device, most_weights: Some(bytes / size_of::<f32>() + SPARE_WEIGHTS) }
    }

    pub fn parameters(self, seed: u64) -> Parameters {
        dyngrad::host::modules::limited_parameters(self.device, seed, self.most_weights)
    }
}

pub trait HasParameters {
    fn parameters(&self) -> &Parameters;
}

pub trait SavedModel: HasParameters {
    fn eval(&self, path: &Path, reading: ReadOptions) -> Result<Report>;

    fn predict(
        &self,
        path: &Path,
        reading: ReadOptions,
        extras: ExtraOutputs,
        sampling: &Sampling,
    ) -> Result<Report>;

    fn predict_links(&self, _: &Path, _: ReadOptions, _: ExtraOutputs, _: &LinkQuery) -> Result<Report> {
        bail!("--pairs, --top, --sources, --relation and --all-edges are for a model from `train link`")
    }

    fn describe(&self) -> Report;

    fn weights(&self) -> usize {
        self.parameters().iter().map(|parameter| parameter.shape().iter().product::<usize>()).sum()
    }
}

/// Holds a description to the limits of the flags, before it can ask for memory.
pub fn check_sizes(widths: &[u16], layers: u16) -> Result<()> {
    ensure!(widths.iter().all(|&width| width <= WIDEST), "a layer has more than {WIDEST} units");
    ensure!(layers > 0 && !widths.contains(&0), "a size is 0");
    ensure!(layers <= DEEPEST, "there are more than {DEEPEST} layers");
    Ok(())
}
