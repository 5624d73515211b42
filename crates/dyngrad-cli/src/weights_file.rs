//! What a safetensors file holds, from its header alone.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use dyngrad::host::files::{SCALES_PREFIX, TRAINER_PREFIX};
use safetensors::tensor::Metadata;

use crate::report::Report;

/// The format's own limit.
const LONGEST_HEADER: u64 = 100_000_000;

pub struct WeightsFile(Metadata);

/// The length of the header, with which the file starts.
fn header_length(file: &mut File) -> Result<u64> {
    let mut bytes = [0; size_of::<u64>()];
    file.read_exact(&mut bytes)?;
    Some(u64::from_le_bytes(bytes))
        .filter(|length| (1..=LONGEST_HEADER).contains(length))
        .context("it has no header")
}

impl WeightsFile {
    /// Whether a file is named so, or starts with zeros in a length as no text does.
    pub fn suits(path: &Path) -> bool {
        let has_header = || File::open(path).is_ok_and(|mut file| header_length(&mut file).is_ok());
        path.is_file() && (path.extension().is_some_and(|suffix| suffix == "safetensors") || has_header())
    }

    pub fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path).with_context(|| path.display().to_string())?;
        let mut read = || {
            let (length, mut header) = (header_length(&mut file)?, Vec::new());
            file.by_ref().take(length).read_to_end(&mut header)?;
            let metadata: Metadata = serde_json::from_slice(&header)?;
            let data = file.metadata()?.len().checked_sub(size_of::<u64>() as u64 + length);
            ensure!(data == Some(metadata.data_len() as u64), "its length is not that of its tensors");
            Ok(Self(metadata))
        };
        read().with_context(|| format!("{}: not a whole safetensors file", path.display()))
    }

    /// Whether it is a checkpoint with a note under `key`.
    pub fn has_note(&self, key: &str) -> bool {
        self.0.info(&format!("{TRAINER_PREFIX}note/{key}")).is_some()
    }

    pub fn describe(&self) -> Report {
        let mut tensors = self.0.tensors();
        tensors.retain(|name, _| !name.starts_with(SCALES_PREFIX));
        let weights = tensors.iter().filter(|(name, _)| !name.starts_with(TRAINER_PREFIX));
        let mut stored_as = BTreeMap::<_, usize>::new();
        for (_, tensor) in weights.clone() {
            *stored_as.entry(format!("{:?}", tensor.dtype)).or_default() +=
                tensor.shape.iter().product::<usize>();
        }
        let shapes: BTreeMap<_, _> = weights.map(|(name, tensor)| (name, &tensor.shape)).collect();
        Report::default()
            .with("format", if shapes.len() < tensors.len() { "checkpoint" } else { "weights" })
            .with("weights", shapes.values().map(|shape| shape.iter().product::<usize>()).sum::<usize>())
            .with("stored_as", stored_as.keys().any(|own| own != "F32").then_some(&stored_as))
            .with("parameters", shapes)
    }
}
