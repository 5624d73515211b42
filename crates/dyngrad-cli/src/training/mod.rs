//! The training loop of every task: epochs, the choice of the best one, saving and the report.

mod chart;
mod checkpointer;
mod checksum;
mod epoch;
mod history;
mod hyperparameters;
mod interruption;
mod learner;
mod pins;
mod run;

use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
pub use chart::is_learning_curve;
use checkpointer::Checkpointer;
pub use checksum::Checksum;
use dyngrad::Trainer;
use epoch::Epochs;
use history::History;
pub use hyperparameters::Hyperparameters;
use interruption::Interruption;
pub use learner::{HeldOut, Learner, Loss, Rng, TrainingData};
pub use run::{Fold, Run};

use crate::metrics::Metrics;
use crate::progress::note;
use crate::report::Report;

/// How a run went. Only rank 0 has the figures.
pub struct Outcome {
    history: History,
    pub on_test: Option<Metrics>,
}

impl Outcome {
    pub fn report(&self) -> Report {
        let History { losses, best_epoch, best_figures, .. } = &self.history;
        let mut report =
            Report::default().with("losses", history::plain(losses)).with("best_epoch", best_epoch);
        for (name, figure) in best_figures {
            report = report.with(&format!("dev_{name}"), figure.0);
        }
        self.on_test.into_iter().fold(report, |report, metrics| metrics.add_to(report, "test_"))
    }
}

/// One rank's state between epochs.
struct Training<'a, L: Learner> {
    model: &'a L,
    run: &'a Run<'a>,
    trainer: Trainer,
    history: History,
    checkpointer: Option<Checkpointer<'a>>,
    /// There are none if the best epoch was before the run was resumed.
    best_weights: Option<Vec<Vec<f32>>>,
}

pub fn run<L: Learner>(
    model: &L,
    data: TrainingData<L::Example>,
    HeldOut { dev, test }: HeldOut<L::Example>,
    run: &Run,
) -> Result<Outcome> {
    let mut training = Training::begin(model, &data, dev.as_deref(), run)?;
    let interruption = training.checkpointer.as_ref().map(|_| Interruption::defer()).transpose()?;
    let epochs = Epochs::new(model, data, &training.history.cursor, run.ranks, interruption);
    training.train(epochs, dev.as_deref().filter(|_| run.leads()))?;
    let mut on_test = None;
    if run.leads() {
        training.go_back_to_best()?;
        on_test = test.map(|test| model.score(&test)).transpose()?;
    }
    Ok(Outcome { history: training.history, on_test })
}

impl<'a, L: Learner> Training<'a, L> {
    fn begin(
        model: &'a L,
        data: &TrainingData<L::Example>,
        dev: Option<&[L::Example]>,
        run: &'a Run,
    ) -> Result<Self> {
        let (hyperparameters, ranks) = (model.hyperparameters(), run.ranks);
        let mut trainer = hyperparameters.trainer(model.parameters(), &model.unpenalised());
        let checkpointer = run.options.out.as_deref().map(|folder| Checkpointer::new(folder, run));
        if checkpointer.is_some() || ranks.count() > 1 {
            for (name, value) in pins::list(model, data, dev, run)? {
                trainer = trainer.with_pinned(&name, value);
            }
        }
        let mut trainer = trainer.with_ranks(ranks)?;
        let resumed = match &checkpointer {
            Some(checkpointer) if run.options.resume => {
                checkpointer.resume(&mut trainer, hyperparameters.epochs)?
            }
            _ => None,
        };
        let mut resuming = [f64::from(resumed.is_some())];
        ranks.sum(&mut resuming)?;
        ensure!(
            (resuming[0] as usize).is_multiple_of(ranks.count()),
            "cannot resume: not every rank finds the checkpoint in --out"
        );
        match (&checkpointer, &resumed) {
            (Some(checkpointer), Some(history)) => checkpointer.publish(model, history)?,
            (Some(checkpointer), None) => checkpointer.forget_later_folds()?,
            (None, _) => {}
        }
        let history = resumed.unwrap_or_else(|| History::new(hyperparameters.seed));
        Ok(Self { model, run, trainer, history, checkpointer, best_weights: None })
    }

    fn train(&mut self, mut epochs: Epochs<L>, dev: Option<&[L::Example]>) -> Result<()> {
        let (hyperparameters, unit) = (self.model.hyperparameters(), self.model.unit());
        self.announce(epochs.examples());
        while self.history.finished_epochs() < hyperparameters.epochs
            && !self.history.is_out_of_patience(&hyperparameters)
        {
            let epoch = self.history.finished_epochs() + 1;
            if self.history.started_epochs() < epoch {
                self.keep_if_best()?;
                epochs.start(&mut self.history.cursor);
            }
            let (start, left) =
                (Instant::now(), epochs.examples().saturating_sub(self.history.cursor.examples));
            let flow = epochs.finish(&mut self.trainer, &mut self.history.cursor);
            if flow.with_context(|| format!("epoch {epoch}"))?.is_break() {
                self.checkpointer.iter().try_for_each(|checkpointer| {
                    checkpointer.save_checkpoint(&mut self.trainer, &self.history)
                })?;
                bail!(
                    "interrupted in epoch {epoch}; the checkpoint is saved, and --resume goes on from there"
                );
            }
            let rate = left as f64 / start.elapsed().as_secs_f64();
            let on_dev = dev.map(|dev| self.model.score(dev)).transpose()?;
            self.finish_epoch(on_dev)?;
            let shown = on_dev.iter().flat_map(|metrics| metrics.headline());
            let remark: String = shown.map(|(name, figure)| format!(", dev {name} {figure:.4}")).collect();
            let loss = self.history.losses[epoch as usize - 1].0;
            note(&format!(
                "epoch {epoch}/{}: loss {loss:.4}{remark}, {rate:.0} {unit}/s",
                hyperparameters.epochs
            ));
        }
        if self.history.is_out_of_patience(&hyperparameters) {
            note(&format!("stopping, since no epoch after {} did better", self.history.best_epoch));
        }
        Ok(())
    }

    fn announce(&self, examples: usize) {
        let (unit, device) = (self.model.unit(), self.model.parameters().device());
        let ranks = if self.run.ranks.count() > 1 {
            format!("{} ranks of ", self.run.ranks.count())
        } else {
            String::new()
        };
        note(&format!("training on {examples} {unit} an epoch, on {ranks}{device}"));
        match (self.history.finished_epochs(), self.history.started_epochs()) {
            (_, 0) => {}
            (finished, started) if finished == started => note(&format!("resuming after epoch {finished}")),
            (_, started) => {
                note(&format!("resuming in epoch {started}, after {} {unit}", self.history.cursor.examples))
            }
        }
    }

    fn finish_epoch(&mut self, on_dev: Option<Metrics>) -> Result<()> {
        self.history.finish_epoch(on_dev);
        if let Some(checkpointer) = &self.checkpointer {
            checkpointer.save_checkpoint(&mut self.trainer, &self.history)?;
            checkpointer.publish(self.model, &self.history)?;
        }
        // The other ranks have no figures, but must stop at the same epoch.
        let mut best = [if self.run.leads() { self.history.best_epoch.into() } else { 0.0 }];
        self.run.ranks.sum(&mut best)?;
        self.history.best_epoch = best[0] as u32;
        Ok(())
    }

    fn keep_if_best(&mut self) -> Result<()> {
        if self.run.leads() && self.history.is_at_best() {
            self.best_weights =
                Some(self.model.parameters().iter().map(|own| own.to_vec()).collect::<Result<_, _>>()?);
        }
        Ok(())
    }

    fn go_back_to_best(&self) -> Result<()> {
        match (&self.best_weights, &self.checkpointer) {
            _ if self.history.is_at_best() => Ok(()),
            (Some(weights), _) => Ok(self
                .model
                .parameters()
                .iter()
                .zip(weights)
                .try_for_each(|(own, values)| own.set(values))?),
            // Saved again, as the description has the number of epochs, which may have been raised.
            (None, Some(checkpointer)) => checkpointer
                .load_best(self.model.parameters())
                .and_then(|()| checkpointer.save_model(self.model)),
            (None, None) => bail!("no epoch was finished"),
        }
    }
}
