//! The folder that holds a saved model. `docs/model-folders.md` describes the layout.
//!
//! `model.json` names its weights file, and models with different vocabularies or settings get different
//! names. So replacing `model.json` switches from one whole model to another, however a save is cut short.

use std::fs;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use dyngrad::Parameters;
use dyngrad::host::files::write_atomically;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::weights_file::WeightsFile;

const VERSION: u64 = 3;
/// The keys of a description that each format added. A model has the first format that holds it, for earlier releases.
const ADDED_KEYS: [(u64, &[&str]); 2] =
    [(2, &["edge_weight", "blanks", "word_column", "sentence_column"]), (3, &["types"])];
const MANIFEST: &str = "model.json";
pub const CURVE: &str = "learning-curve.svg";
/// The note in which a checkpoint holds the progress of its run.
pub const RUN_NOTE: &str = "dyngrad train";
const FIRST_CHECKPOINT: &str = "checkpoint.safetensors";
const LATER_CHECKPOINT: &str = "checkpoint-fold-";

#[derive(Serialize, Deserialize)]
struct Manifest<M> {
    format: u64,
    weights: String,
    model: M,
}

#[derive(Deserialize)]
struct Version {
    format: u64,
}

pub struct ModelDir(PathBuf);

impl ModelDir {
    /// For a folder that this run has [locked](crate::out_folder::FolderLock).
    pub fn at(path: &Path) -> Self {
        Self(path.into())
    }

    /// Removes the checkpoints of all folds but the first.
    pub fn remove_later_checkpoints(&self) -> Result<()> {
        remove_files(&self.0, |path, name| name != FIRST_CHECKPOINT && is_checkpoint(path, name))
    }

    pub fn save(&self, model: &impl Serialize, parameters: &Parameters) -> Result<()> {
        let replaced = read::<serde::de::IgnoredAny>(&self.0).ok().map(|manifest| manifest.weights);
        let fingerprint = rustc_hash::FxBuildHasher.hash_one(serde_json::to_string(model)?);
        let keys = serde_json::to_value(model)?;
        let format = ADDED_KEYS
            .iter()
            .rfind(|own| own.1.iter().any(|key| keys.get(key).is_some()))
            .map_or(1, |own| own.0);
        let manifest = Manifest { format, weights: format!("weights-{fingerprint:016x}.safetensors"), model };
        parameters.save(self.0.join(&manifest.weights))?;
        self.write(MANIFEST, &(serde_json::to_string_pretty(&manifest)? + "\n"))?;
        if let Some(replaced) =
            replaced.filter(|replaced| *replaced != manifest.weights && is_weights_name(replaced))
        {
            // The new model is whole either way.
            _ = fs::remove_file(self.0.join(replaced));
        }
        Ok(())
    }

    pub fn save_curve(&self, svg: &str) -> Result<()> {
        self.write(CURVE, svg)
    }

    fn write(&self, name: &str, contents: &str) -> Result<()> {
        let path = self.0.join(name);
        write_atomically(&path, contents.as_bytes()).with_context(|| path.display().to_string())
    }
}

/// A saved model's description, and the path of its weights.
pub fn open<M: DeserializeOwned>(folder: &Path) -> Result<(M, PathBuf)> {
    let name = folder.display();
    if let Some(parent) = containing(folder) {
        bail!("{name}: not a model folder, but a part of one; give {}", parent.display());
    }
    ensure!(holds_model(folder), "{name}: not a model folder: it has no {MANIFEST}");
    let Manifest { weights, model, .. } = read(folder)?;
    Ok((model, folder.join(weights)))
}

/// Folds count from 0, which is also a run without folds.
pub fn checkpoint(folder: &Path, fold: u16) -> PathBuf {
    folder.join(match fold {
        0 => FIRST_CHECKPOINT.into(),
        _ => format!("{LATER_CHECKPOINT}{}.safetensors", fold + 1),
    })
}

/// Checks that a run wrote the file.
pub fn check_checkpoint(path: &Path) -> Result<()> {
    ensure!(
        WeightsFile::open(path)?.has_note(RUN_NOTE),
        "{}: not a checkpoint of `{RUN_NOTE}`",
        path.display()
    );
    Ok(())
}

/// Whether a run wrote the file as a checkpoint. A copy under another name is the user's.
pub fn is_checkpoint(path: &Path, name: &str) -> bool {
    let fold = name.strip_prefix(LATER_CHECKPOINT).and_then(|rest| rest.strip_suffix(".safetensors"));
    let is_later = fold.is_some_and(|fold| fold.parse::<u16>().is_ok_and(|fold| fold > 1));
    (name == FIRST_CHECKPOINT || is_later) && check_checkpoint(path).is_ok()
}

fn is_weights_name(name: &str) -> bool {
    let digits = name.strip_prefix("weights-").and_then(|rest| rest.strip_suffix(".safetensors"));
    digits.is_some_and(|digits| digits.len() == 16 && u64::from_str_radix(digits, 16).is_ok())
}

/// The path and the name of each entry of a folder.
pub fn files(folder: &Path) -> Result<Vec<(PathBuf, String)>> {
    let entries = fs::read_dir(folder).with_context(|| folder.display().to_string())?.flatten();
    Ok(entries.map(|entry| (entry.path(), entry.file_name().to_string_lossy().into_owned())).collect())
}

pub fn remove_files(folder: &Path, is_doomed: impl Fn(&Path, &str) -> bool) -> Result<()> {
    let mut doomed = files(folder)?.into_iter().filter(|(path, name)| is_doomed(path, name));
    doomed.try_for_each(|(path, _)| fs::remove_file(&path).with_context(|| path.display().to_string()))
}

pub fn holds_model(folder: &Path) -> bool {
    folder.join(MANIFEST).exists()
}

/// The folder that a file is in, if the file is a part of the model there.
pub fn containing(file: &Path) -> Option<&Path> {
    let name = file.file_name()?.to_str()?;
    let is_part =
        file.is_file() && ([MANIFEST, CURVE, FIRST_CHECKPOINT].contains(&name) || is_weights_name(name));
    let folder = file.parent().map(|parent| if parent == "" { Path::new(".") } else { parent });
    folder.filter(|folder| is_part && holds_model(folder))
}

fn read<M: DeserializeOwned>(folder: &Path) -> Result<Manifest<M>> {
    let path = folder.join(MANIFEST);
    let parse = || {
        let source = dyngrad_data::Source::open(&path)?;
        let Version { format } = serde_json::from_str(source.text())?;
        ensure!(
            (1..=VERSION).contains(&format),
            "the model has format {format}, but this release reads up to {VERSION}"
        );
        let manifest: Manifest<M> = serde_json::from_str(source.text())?;
        if !manifest.weights.ends_with(".safetensors") || manifest.weights.contains(['/', '\\']) {
            bail!("{:?} is not the name of a safetensors file in the model's folder", manifest.weights);
        }
        Ok(manifest)
    };
    parse().map_err(|error| {
        if error.is::<dyngrad_data::Error>() { error } else { error.context(path.display().to_string()) }
    })
}
