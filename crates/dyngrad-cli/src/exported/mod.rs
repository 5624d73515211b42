//! `run` and `inspect`, for a model that Python has exported.

mod answers;
mod lines;

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use dyngrad::host::files::Exported;
use dyngrad::{Device, Parameter};
use dyngrad_runtime::{Model, Port};
use lines::Lines;
use serde_json::{Map, Value};

use crate::progress::note;
use crate::report::Report;
use crate::{model_dir, output};

/// Whether a file starts as an exported model does, or is named so and may be a damaged one.
pub fn suits(path: &Path) -> bool {
    Exported::is_at(path) || (path.is_file() && path.extension().is_some_and(|suffix| suffix == "dyngrad"))
}

/// Answers the lines of standard input, until they end or nobody reads.
pub fn run(device: &Device, path: &Path) -> Result<()> {
    if let Some(folder) = model_dir::containing(path).or(model_dir::holds_model(path).then_some(path)) {
        bail!(
            "{}: not an exported model, but one from `dyngrad train`; use `dyngrad predict {}`",
            path.display(),
            folder.display()
        );
    }
    ensure!(!path.is_dir(), "{}: a folder; expected a file that dyngrad.export wrote", path.display());
    let model = Model::load(device, path)?;
    if io::stdin().is_terminal() {
        let arguments = Vec::from_iter(model.arguments().iter().map(Port::to_string));
        note(&format!("give a JSON object on each line, with {}", arguments.join(", ")));
    }
    let mut lines = Lines::new(io::stdin().lock());
    loop {
        let waiting = lines.next_batch().context("standard input")?;
        if waiting.is_empty() || !output::print(|out| answers::answer(&model, waiting, out))? {
            return Ok(());
        }
    }
}

pub fn describe(device: &Device, path: &Path) -> Result<Report> {
    let model = Model::load(device, path)?;
    let ports = |ports: &[Port]| -> Map<String, Value> {
        ports.iter().map(|port| (port.name().into(), port.describe().into())).collect()
    };
    let size = |own: &Parameter| own.shape().iter().product::<usize>();
    let mut stored_as = BTreeMap::<_, usize>::new();
    for own in model.weights() {
        *stored_as.entry(own.weight_type().to_string()).or_default() += size(own);
    }
    Ok(Report::default()
        .with("format", "exported")
        .with("arguments", ports(model.arguments()))
        .with("outputs", ports(model.outputs()))
        .with("weights", stored_as.values().sum::<usize>())
        .with("stored_as", stored_as))
}
