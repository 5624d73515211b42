//! The folder that holds a saved model. `docs/model-folders.md` describes the layout.
//!
//! `model.json` names its weights file, and models with different vocabularies or settings get different
//! names. So replacing `model.json` switches from one whole model to another, however a save is cut short.

use std::fs;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use dyngrad::Parameters;
use dyngrad::internal::{PARTIAL_PREFIX, write_atomically};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const VERSION: u64 = 1;
const MANIFEST: &str = "model.json";
const CURVE: &str = "learning-curve.svg";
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
    /// Makes the folder, or checks that saving into it would replace nothing but a model. Removes what a
    /// killed run had half written.
    pub fn create(path: &Path) -> Result<Self> {
        fs::create_dir_all(path).with_context(|| format!("{}: cannot make the folder", path.display()))?;
        if holds_model(path) {
            read::<serde::de::IgnoredAny>(path)
                .context("--out holds a model.json that this release will not replace")?;
        }
        let this = Self(path.into());
        this.remove_all(PARTIAL_PREFIX)?;
        Ok(this)
    }

    /// Removes the checkpoints of all folds but the first.
    pub fn remove_later_checkpoints(&self) -> Result<()> {
        self.remove_all(LATER_CHECKPOINT)
    }

    fn remove_all(&self, prefix: &str) -> Result<()> {
        for entry in fs::read_dir(&self.0).with_context(|| self.0.display().to_string())?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(prefix) {
                fs::remove_file(entry.path()).with_context(|| entry.path().display().to_string())?;
            }
        }
        Ok(())
    }

    pub fn save(&self, model: &impl Serialize, parameters: &Parameters) -> Result<()> {
        let replaced = read::<serde::de::IgnoredAny>(&self.0).ok().map(|manifest| manifest.weights);
        let fingerprint = rustc_hash::FxBuildHasher.hash_one(serde_json::to_string(model)?);
        let manifest =
            Manifest { format: VERSION, weights: format!("weights-{fingerprint:016x}.safetensors"), model };
        parameters.save(self.0.join(&manifest.weights))?;
        self.write(MANIFEST, &(serde_json::to_string_pretty(&manifest)? + "\n"))?;
        if let Some(replaced) = replaced.filter(|replaced| *replaced != manifest.weights) {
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
        0 => "checkpoint.safetensors".into(),
        _ => format!("{LATER_CHECKPOINT}{}.safetensors", fold + 1),
    })
}

pub fn holds_model(folder: &Path) -> bool {
    folder.join(MANIFEST).exists()
}

/// The folder that a file is in, if the file is named like a part of a model.
pub fn containing(file: &Path) -> Option<&Path> {
    let name = file.file_name()?.to_str()?;
    let is_part = file.is_file() && (name == MANIFEST || name == CURVE || name.ends_with(".safetensors"));
    file.parent().filter(|_| is_part).map(|parent| if parent == "" { Path::new(".") } else { parent })
}

fn read<M: DeserializeOwned>(folder: &Path) -> Result<Manifest<M>> {
    let path = folder.join(MANIFEST);
    let parse = || {
        let source = dyngrad_data::Source::open(&path)?;
        let Version { format } = serde_json::from_str(source.text())?;
        ensure!(format == VERSION, "the model has format {format}, but this release reads up to {VERSION}");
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
