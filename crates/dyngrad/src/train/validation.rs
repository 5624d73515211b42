//! The results of validation that a trainer is told, and the weights that gave the best.

use std::panic::Location;

use rustc_hash::FxHashMap;

use super::checkpoint::key;
use super::patience::{PlateauState, Stall};
use super::{EarlyStopping, Plateau, Trainer};
use crate::base::error::{Error, Result, fail};
use crate::base::file::Attempt;
use crate::io::{TensorReader, TensorWriter};

/// One result of validation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// The loss or score.
    pub value: f64,
    /// The number of reports before it. With one after each epoch, this is the epoch, from 0.
    pub index: u64,
    /// The number of steps that had been taken.
    pub steps: u64,
}

#[derive(Default)]
pub(super) struct Validation {
    reports: u64,
    is_score: bool,
    best: Option<Report>,
    /// By parameter id. Only early stopping keeps them.
    best_weights: FxHashMap<usize, Vec<f32>>,
    stopping: Stall,
    pub plateau: PlateauState,
}

impl Trainer {
    /// Makes [`should_stop`](Self::should_stop) follow the reports, and keeps a copy of the best weights for
    /// [`restore_best`](Self::restore_best). Checkpoints hold both.
    ///
    /// ```
    /// # use dyngrad::{Device, EarlyStopping, Init, Optimizer, Parameters, Trainer};
    /// # let parameters = Parameters::new(&Device::cpu()?, 1);
    /// let weight = parameters.add("weight", &[], Init::Zeros)?;
    /// let mut trainer = Trainer::new(&parameters, Optimizer::sgd(1.0)).with_early_stopping(EarlyStopping::new(3));
    /// while !trainer.should_stop() {
    ///     (-trainer.graph().parameter(&weight)).backward()?;
    ///     trainer.step()?;
    ///     trainer.report_loss((weight.to_vec()?[0] - 5.0).abs())?;
    /// }
    /// trainer.restore_best()?;
    /// assert_eq!((trainer.steps(), weight.to_vec()?), (8, vec![5.0]));
    /// # Ok::<(), dyngrad::Error>(())
    /// ```
    #[must_use]
    pub fn with_early_stopping(mut self, early_stopping: EarlyStopping) -> Self {
        self.progress.validation.forget_best_without_weights();
        self.early_stopping = Some(early_stopping);
        self
    }

    /// Lowers every optimiser's rate when the reports stop improving. Any schedule multiplies it too.
    #[must_use]
    pub fn with_plateau(mut self, plateau: Plateau) -> Self {
        self.plateau = Some(plateau);
        self
    }

    /// Tells the trainer a result of validation for which lower is better, and returns whether it is the best so far.
    /// Of equal results, the first is the best.
    ///
    /// Several [ranks](Self::with_ranks) must all call it, and all act on the mean of their values. One that is not finite
    /// is an error, and nothing changes.
    #[track_caller]
    pub fn report_loss(&mut self, loss: impl Into<f64>) -> Result<bool> {
        let location = Location::caller();
        self.report(loss.into(), false).map_err(|error| error.during("report", location))
    }

    /// [`report_loss`](Self::report_loss) for a result such as accuracy, for which higher is better.
    #[track_caller]
    pub fn report_score(&mut self, score: impl Into<f64>) -> Result<bool> {
        let location = Location::caller();
        self.report(score.into(), true).map_err(|error| error.during("report", location))
    }

    /// The number of reports so far.
    pub fn reports(&self) -> u64 {
        self.progress.validation.reports
    }

    /// The best report so far.
    pub fn best(&self) -> Option<Report> {
        self.progress.validation.best
    }

    /// Whether [early stopping](Self::with_early_stopping) has run out of patience.
    pub fn should_stop(&self) -> bool {
        self.early_stopping.is_some_and(|rule| rule.is_over(self.progress.validation.stopping))
    }

    /// Gives the parameters, running statistics included, the values that they had at the [best](Self::best) report.
    /// It needs [early stopping](Self::with_early_stopping). The optimisers' running values stay as they are.
    pub fn restore_best(&self) -> Result<()> {
        if self.early_stopping.is_none() {
            fail!(Usage, "restore_best: the trainer keeps the best weights only with early stopping");
        }
        if self.best().is_none() {
            fail!(Usage, "restore_best: no loss or score has been reported");
        }
        let mut staged = Vec::new();
        for parameter in self.parameters.iter() {
            if let Some(values) = self.progress.validation.best_weights.get(&parameter.id()) {
                staged.push((
                    parameter.storage().reserve().map_err(Error::out_of_memory)?,
                    parameter,
                    values,
                ));
            }
        }
        for (memory, parameter, values) in staged {
            parameter.storage().replace(memory, |new| new.copy_from_slice(values));
        }
        Ok(())
    }

    pub(super) fn check_patience(&self) -> Result<()> {
        self.early_stopping.iter().try_for_each(EarlyStopping::check)?;
        self.plateau.iter().try_for_each(Plateau::check)
    }

    fn report(&mut self, value: f64, is_score: bool) -> Result<bool> {
        self.check_patience()?;
        let [noun, other] = if is_score { ["score", "loss"] } else { ["loss", "score"] };
        if self.reports() > 0 && self.progress.validation.is_score != is_score {
            fail!(Usage, "this is a {noun}, but each report so far was a {other}");
        }
        // Ranks that decided apart would stop, or lower their rates, at different steps.
        let mut total = [value];
        self.ranks.sum(&mut total)?;
        let value = total[0] / self.ranks.count() as f64;
        if !value.is_finite() {
            fail!(NotFinite, "the {noun} is {value}; expected a finite number");
        }
        let as_loss = |value: f64| if is_score { -value } else { value };
        let is_best = self.best().is_none_or(|best| as_loss(value) < as_loss(best.value));
        let own = &mut self.progress.validation;
        if is_best {
            let kept = self.parameters.iter().filter(|_| self.early_stopping.is_some());
            own.best_weights = kept.map(|it| Ok((it.id(), it.to_vec()?))).collect::<Result<_>>()?;
            own.best = Some(Report { value, index: own.reports, steps: self.progress.steps });
        }
        (own.reports, own.is_score) = (own.reports.saturating_add(1), is_score);
        self.early_stopping.inspect(|rule| rule.record(&mut own.stopping, as_loss(value)));
        self.plateau.inspect(|rule| rule.record(&mut own.plateau, as_loss(value)));
        Ok(is_best)
    }

    pub(super) fn write_validation(&self, file: &mut TensorWriter) -> Attempt {
        let own = &self.progress.validation;
        if own.reports == 0 {
            return Ok(());
        }
        file.add_integer(&key("reports"), own.reports);
        file.add_text(&key("reported"), if own.is_score { "score" } else { "loss" });
        if let Some(best) = own.best {
            file.add_double(&key("best_value"), best.value);
            file.add_integer(&key("best_index"), best.index);
            file.add_integer(&key("best_steps"), best.steps);
        }
        for parameter in self.parameters.iter() {
            if let Some(values) = own.best_weights.get(&parameter.id()) {
                file.add_floats(&self.key_for("best", &parameter), parameter.shape(), values)?;
            }
        }
        for (rule, stall) in [("early_stopping", own.stopping), ("plateau", own.plateau.stall)] {
            if let Some(reference) = stall.reference {
                file.add_double(&key(&format!("{rule}/reference")), reference);
                file.add_integer(&key(&format!("{rule}/stalled")), stall.reports);
            }
        }
        file.add_integer(&key("plateau/cooldown"), own.plateau.cooldown);
        file.add_floats(&key("plateau/scale"), &[], &[own.plateau.scale])
    }

    pub(super) fn read_validation(&self, file: &TensorReader<'_>) -> Attempt<Validation> {
        if !file.has(&key("reports")) {
            return Ok(Validation::default());
        }
        let (integer, finite) = (|name: &str| file.integer(&key(name)), |name: &str| read_finite(file, name));
        let stall = |rule: &str| -> Attempt<Stall> {
            let [reference, stalled] = ["reference", "stalled"].map(|part| format!("{rule}/{part}"));
            Ok(match finite(&reference)? {
                None => Stall::default(),
                reference => Stall { reference, reports: integer(&stalled)? },
            })
        };
        let scale = file.float(&key("plateau/scale"))?;
        if !(0.0..=1.0).contains(&scale) {
            return Err(format!("the plateau's scale is {scale}; expected a share from 0 to 1").into());
        }
        let mut own = Validation {
            reports: integer("reports")?,
            is_score: file.text(&key("reported"))? == "score",
            stopping: stall("early_stopping")?,
            plateau: PlateauState { stall: stall("plateau")?, cooldown: integer("plateau/cooldown")?, scale },
            ..Validation::default()
        };
        if let Some(value) = finite("best_value")? {
            own.best = Some(Report { value, index: integer("best_index")?, steps: integer("best_steps")? });
        }
        if self.early_stopping.is_some() {
            for parameter in self.parameters.iter() {
                if let Some(key) = Some(self.key_for("best", &parameter)).filter(|key| file.has(key)) {
                    own.best_weights.insert(parameter.id(), file.floats(&key, parameter.shape())?.to_vec()?);
                }
            }
            own.forget_best_without_weights();
        } else {
            own.stopping = Stall::default();
        }
        Ok(own)
    }
}

impl Validation {
    /// A report from before early stopping was turned on cannot be restored.
    fn forget_best_without_weights(&mut self) {
        self.best = self.best.filter(|_| !self.best_weights.is_empty());
    }
}

fn read_finite(file: &TensorReader<'_>, name: &str) -> Attempt<Option<f64>> {
    let key = key(name);
    match file.has(&key).then(|| file.double(&key)).transpose()? {
        Some(value) if !value.is_finite() => {
            Err(format!("{key:?} is {value}; expected a finite number").into())
        }
        value => Ok(value),
    }
}
