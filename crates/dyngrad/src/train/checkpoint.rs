//! A trainer's weights and progress in one file. `docs/files.md` describes the layout.

use std::fmt::Display;
use std::path::Path;
use std::sync::atomic::Ordering;

use super::Trainer;
use super::trainer::Progress;
use crate::base::error::{Error, Result, check_not_negative};
use crate::base::file::{Attempt, with_file};
use crate::io::{Format, Staged, TRAINER_PREFIX, TensorReader, TensorWriter, Values};
use crate::store::Moments;
use crate::store::Parameter;

const NOTE: &str = "note/";
const PINNED: &str = "pinned/";

/// Decides whether a trainer's settings will do for a file.
type Check = fn(&Trainer, &TensorReader<'_>) -> Attempt;

impl Trainer {
    /// Names something that must not change when training is resumed, such as the batch size or a checksum of the
    /// data. Checkpoints hold the value, and [`load`](Self::load) refuses one that has another, by this name.
    #[must_use]
    pub fn with_pinned(mut self, name: &str, value: impl Display) -> Self {
        self.pinned.retain(|(known, _)| known != name);
        self.pinned.push((name.into(), value.to_string()));
        self
    }

    /// Keeps a note of your own, such as the place in the data, which is saved and loaded with the checkpoint.
    pub fn set_note(&mut self, name: &str, value: impl Display) {
        self.progress.notes.insert(name.into(), value.to_string());
    }

    /// The note of this name.
    pub fn note(&self, name: &str) -> Option<&str> {
        self.progress.notes.get(name).map(String::as_str)
    }

    /// Writes a checkpoint: the weights, the optimisers' running values, the counts of steps, the rate, the
    /// rate scale, the state of the random draws, the settings, the notes, the pinned values, the reports with
    /// the best weights, and any gradients since the last step.
    ///
    /// An existing file is replaced whole or not at all.
    ///
    /// [`Parameters::load`](crate::Parameters::load) reads the weights alone.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        with_file("save", path.as_ref(), |path| self.write(path))
    }

    /// Resumes from a checkpoint. If the file is damaged, or if the parameters, the settings of the trainer and
    /// its optimisers, or the pinned values differ from it, the error says which, and nothing changes.
    ///
    /// With the same data, training goes on bit for bit as if it had never stopped. The main optimiser's rate
    /// comes from the file; to go on at another, call [`set_rate`](Self::set_rate) afterwards.
    ///
    /// ```
    /// # use dyngrad::{Device, Init, Optimizer, Parameters, Trainer};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("checkpoint.safetensors");
    /// let build = || -> dyngrad::Result<_> {
    ///     let parameters = Parameters::new(&Device::cpu()?, 1);
    ///     let weight = parameters.add("weight", &[4], Init::Glorot)?;
    ///     Ok((weight, Trainer::new(&parameters, Optimizer::adam(0.01))))
    /// };
    /// let (weight, mut trainer) = build()?;
    /// trainer.graph().parameter(&weight).square().sum().backward()?;
    /// trainer.step()?;
    /// trainer.save(&path)?;
    ///
    /// let (same_weight, mut resumed) = build()?;
    /// resumed.load(&path)?;
    /// assert_eq!((same_weight.to_vec()?, resumed.steps()), (weight.to_vec()?, 1));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn load(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.resume(path.as_ref(), Self::check_settings)
    }

    /// [`load`](Self::load), but goes on with this trainer's optimisers, schedules, early stopping, clipping and
    /// decay where they differ from the file's.
    ///
    /// A parameter whose rule has changed starts its running values afresh. The main
    /// optimiser's rate still comes from the file, unless its rule has changed.
    pub fn load_with_new_settings(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.resume(path.as_ref(), |_, _| Ok(()))
    }

    fn resume(&mut self, path: &Path, check: Check) -> Result<()> {
        with_file("load", path, |path| self.read(&TensorReader::new(&std::fs::read(path)?)?, check))
    }

    /// The name of one part of a parameter's state.
    pub(super) fn key_for(&self, part: &str, parameter: &Parameter) -> String {
        key(&format!("{part}/{}", self.parameters.local_name(parameter)))
    }

    fn write(&self, path: &Path) -> Attempt {
        let (mut file, progress) = (self.parameters.tensors()?, &self.progress);
        file.add_integer(&key("seed"), progress.seed);
        file.add_integer(&key("steps"), progress.steps);
        file.add_integer(&key("clipped_steps"), self.clipped_steps());
        file.add_integer(&key("graphs_since_step"), progress.graphs_since_step.load(Ordering::Relaxed));
        file.add_floats(&key("rate"), &[], &[self.optimizer.rate])?;
        file.add_floats(&key("rate_scale"), &[], &[progress.rate_scale])?;
        progress.notes.iter().for_each(|(name, note)| file.add_text(&key(&format!("{NOTE}{name}")), note));
        self.pinned.iter().for_each(|(name, value)| file.add_text(&key(&format!("{PINNED}{name}")), value));
        file.add_text(&key("rule"), self.optimizer.name());
        self.write_settings(&mut file)?;
        self.write_validation(&mut file)?;
        self.parameters.iter().try_for_each(|parameter| self.write_state(&parameter, &mut file))?;
        file.save(path, Format::Checkpoint)
    }

    fn write_state(&self, parameter: &Parameter, file: &mut TensorWriter) -> Attempt {
        let (name, shape) = (self.parameters.local_name(parameter), parameter.shape());
        if name.starts_with(TRAINER_PREFIX) {
            return Err(format!("parameter {name:?}: a checkpoint keeps such names for itself").into());
        }
        let moments = self.progress.moments.get(&parameter.id()).map(Moments::to_vec);
        let moments = moments.transpose()?.unwrap_or_default();
        let optimizer = self.optimizer_for(parameter);
        let count = if moments.is_empty() { 0 } else { optimizer.rule.moments() };
        file.add_floats(&self.key_for(optimizer.name(), parameter), &[&[count], shape].concat(), &moments)?;
        let steps = self.progress.steps_of(parameter);
        if steps != self.progress.steps {
            file.add_integer(&self.key_for("steps", parameter), steps);
        }
        self.write_gradient(parameter, file)?;

        // The weights alone would round differently from here on.
        let (unscaled, scale) = parameter.storage().to_unscaled()?;
        if scale != 1.0 {
            file.add_floats(&self.key_for("unscaled", parameter), shape, &unscaled)?;
            file.add_floats(&self.key_for("scale", parameter), &[], &[scale])?;
        }
        Ok(())
    }

    fn read(&mut self, file: &TensorReader<'_>, check: Check) -> Attempt {
        if file.format != Format::Checkpoint {
            return Err(
                "the file holds weights but no trainer's state; load it into the model instead".into()
            );
        }
        self.check_pinned(file)?;
        let mut weights = self.parameters.stage(file)?;
        check(self, file)?;
        let rate = self.read_rate(file)?;
        let mut progress = Progress {
            seed: file.integer(&key("seed"))?,
            rate_scale: check_not_negative("the rate scale", file.float(&key("rate_scale"))?)?,
            steps: file.integer(&key("steps"))?,
            clipped_steps: file.integer(&key("clipped_steps"))?,
            graphs_since_step: file.integer(&key("graphs_since_step"))?.into(),
            validation: self.read_validation(file)?,
            ..Progress::default()
        };
        let prefix = key(NOTE);
        for (tensor, name) in
            file.names().into_iter().filter_map(|own| Some((own, own.strip_prefix(&prefix)?)))
        {
            progress.notes.insert(name.into(), file.text(tensor)?.into());
        }
        let mut gradients = Vec::new();
        for Staged { parameter, values } in &mut weights {
            self.read_running_values(parameter, file, &mut progress)?;
            gradients.extend(self.read_gradient(parameter, file)?);
            let scale_key = self.key_for("scale", parameter);
            if let Values::Floats { floats, scale, .. } = values
                && file.has(&scale_key)
            {
                *floats = file.floats(&self.key_for("unscaled", parameter), parameter.shape())?;
                *scale = file.float(&scale_key)?;
                if !(f32::MIN_POSITIVE..=1.0).contains(scale) {
                    return Err(
                        format!("{scale_key:?} is {scale}; expected a number above 0 and up to 1").into()
                    );
                }
            }
        }
        weights.into_iter().for_each(Staged::commit);
        self.parameters.clear_gradients();
        gradients.into_iter().for_each(|gradient| self.restore_gradient(gradient));
        (self.optimizer.rate, self.progress) = (rate, progress);
        Ok(())
    }

    fn check_pinned(&self, file: &TensorReader<'_>) -> Attempt {
        for (name, value) in &self.pinned {
            let key = key(&format!("{PINNED}{name}"));
            let saved = file.shape(&key).map(|_| file.text(&key)).transpose()?;
            // Python pins a checksum beside a value whose text leaves some of it out. Format 2 has only the text.
            let is_excused = saved.is_none() && file.is_before_checksums && name.ends_with(" (checksum)");
            if saved != Some(value) && !is_excused {
                let saved = saved.unwrap_or("not set");
                return Err(format!("{name} has changed: it was {saved}, and is now {value}").into());
            }
        }
        Ok(())
    }

    /// Another rule's rate would mean nothing to this one.
    fn read_rate(&self, file: &TensorReader<'_>) -> Attempt<f32> {
        let rule = self.optimizer.name();
        let is_same_rule = match file.has(&key("rule")) {
            true => file.text(&key("rule"))? == rule,
            // Format 2 names only the parameters' rules.
            false => self.parameters.iter().all(|parameter| {
                self.exception_for(&parameter).is_some() || file.has(&self.key_for(rule, &parameter))
            }),
        };
        let saved = check_not_negative("the rate", file.float(&key("rate"))?)?;
        Ok(if is_same_rule { saved } else { self.optimizer.rate })
    }

    /// Reads a parameter's moments and its count of steps, unless they are another rule's.
    fn read_running_values(
        &self,
        parameter: &Parameter,
        file: &TensorReader<'_>,
        progress: &mut Progress,
    ) -> Attempt {
        let optimizer = self.optimizer_for(parameter);
        let [key, steps_key] = [optimizer.name(), "steps"].map(|part| self.key_for(part, parameter));
        let Some(found) = file.shape(&key) else { return Ok(()) };
        let count = if found.first() == Some(&0) { 0 } else { optimizer.rule.moments() };
        let shape = [&[count], parameter.shape()].concat();
        let floats = file.floats(&key, &shape)?;
        let moments = Moments::new(shape.iter().product(), |values| floats.copy_to(values));
        progress.moments.insert(parameter.id(), moments.map_err(Error::out_of_memory)?);
        let steps = if file.has(&steps_key) { file.integer(&steps_key)? } else { progress.steps };
        progress.own_steps.insert(parameter.id(), steps);
        Ok(())
    }
}

pub(super) fn key(name: &str) -> String {
    format!("{TRAINER_PREFIX}{name}")
}
