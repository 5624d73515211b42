//! Keeps a run in `--out`, and takes it up again.
//!
//! An epoch's checkpoint is written before its model. So the model is that of the checkpoint's best epoch, unless
//! the checkpoint itself has that epoch's weights, and then resuming writes the model again.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use dyngrad::{Parameters, Trainer};
use serde::{Deserialize, Serialize};

use super::chart::{LOSS, learning_curve};
use super::history::{History, plain};
use super::learner::Learner;
use super::run::Run;
use crate::model_dir::{self, ModelDir, RUN_NOTE};
use crate::progress::note;

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Note<R> {
    format: u64,
    run: R,
}

pub struct Checkpointer<'a> {
    folder: &'a Path,
    checkpoint: PathBuf,
    /// Only rank 0 writes.
    writable: Option<ModelDir>,
    /// Of several folds, only the first's model is saved.
    saves_model: bool,
}

impl<'a> Checkpointer<'a> {
    pub fn new(folder: &'a Path, run: &Run) -> Self {
        let fold = run.fold.map_or(0, |fold| fold.index);
        let writable = run.leads().then(|| ModelDir::at(folder));
        Self { folder, checkpoint: model_dir::checkpoint(folder, fold), writable, saves_model: fold == 0 }
    }

    /// Loads the checkpoint, if there is one yet.
    pub fn resume(&self, trainer: &mut Trainer, epochs: u32) -> Result<Option<History>> {
        let name = self.folder.display();
        if !self.checkpoint.exists() {
            if self.saves_model {
                let holds_model = model_dir::holds_model(self.folder);
                ensure!(
                    !holds_model,
                    "{name} has a model but no checkpoint; give --overwrite and not --resume to replace the model"
                );
                note(&format!("{name} has no checkpoint yet, so training starts from the beginning"));
            }
            return Ok(None);
        }
        let read = |trainer: &mut Trainer| {
            trainer
                .load(&self.checkpoint)
                .map_err(|error| anyhow::anyhow!("{}", error.message().trim_start_matches("load: ")))?;
            let history = parse(trainer.note(RUN_NOTE).unwrap_or_default())
                .context(self.checkpoint.display().to_string())?;
            let started = history.started_epochs();
            ensure!(
                started <= epochs,
                "--epochs is {epochs}, but the run in {name} has reached epoch {started}"
            );
            Ok(Some(history))
        };
        read(trainer).context("cannot resume")
    }

    pub fn save_checkpoint(&self, trainer: &mut Trainer, history: &History) -> Result<()> {
        if self.writable.is_some() {
            trainer.set_note(RUN_NOTE, serde_json::to_string(&Note { format: VERSION, run: history })?);
            trainer.save(&self.checkpoint)?;
        }
        Ok(())
    }

    /// For a run that starts anew: another's later folds must not be taken for its own.
    pub fn forget_later_folds(&self) -> Result<()> {
        self.model_dir().map_or(Ok(()), ModelDir::remove_later_checkpoints)
    }

    /// Writes the learning curve, and the model if its weights are the best so far.
    pub fn publish(&self, model: &impl Learner, history: &History) -> Result<()> {
        let Some(folder) = self.model_dir().filter(|_| history.finished_epochs() > 0) else { return Ok(()) };
        if history.is_at_best() {
            self.save_model(model)?;
        }
        let name = format!("dev {}", history.best_figures.last().map_or("", |(name, _)| name));
        folder.save_curve(&learning_curve(&[
            (LOSS, &plain(&history.losses)),
            (&name, &plain(&history.criteria)),
        ])?)
    }

    pub fn save_model(&self, model: &impl Learner) -> Result<()> {
        self.model_dir().map_or(Ok(()), |folder| folder.save(&model.description(), model.parameters()))
    }

    pub fn load_best(&self, parameters: &Parameters) -> Result<()> {
        let (serde::de::IgnoredAny, weights) =
            model_dir::open(self.folder).context("the best epoch's model")?;
        Ok(parameters.load(weights)?)
    }

    fn model_dir(&self) -> Option<&ModelDir> {
        self.writable.as_ref().filter(|_| self.saves_model)
    }
}

fn parse(text: &str) -> Result<History> {
    let Note { format, run: serde::de::IgnoredAny } = serde_json::from_str(text)?;
    ensure!(format == VERSION, "the run has format {format}, but this release reads up to {VERSION}");
    let Note::<History> { run, .. } = serde_json::from_str(text)?;
    ensure!(run.is_consistent(), "its counts of epochs do not agree");
    Ok(run)
}
