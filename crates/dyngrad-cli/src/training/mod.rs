//! The training loop of every task: epochs, the choice of the best one, saving and the report.

mod chart;
mod checksum;
mod epoch;
mod interruption;
mod keeper;
mod learner;
mod pins;
mod record;
mod regimen;
mod run;

use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
pub use chart::is_learning_curve;
pub use checksum::Checksum;
use dyngrad::Trainer;
use epoch::Epochs;
use interruption::Interruption;
use keeper::Keeper;
pub use learner::{HeldOut, Learner, Loss, Rng, Supply};
use record::Record;
pub use regimen::Regimen;
pub use run::{Fold, Run};

use crate::metrics::Metrics;
use crate::progress::note;
use crate::report::Report;

/// How a run went. Only rank 0 has the figures.
pub struct Outcome {
    record: Record,
    pub on_test: Option<Metrics>,
}

impl Outcome {
    pub fn report(&self) -> Report {
        let Record { losses, best_epoch, best_figures, .. } = &self.record;
        let mut report =
            Report::default().with("losses", record::plain(losses)).with("best_epoch", best_epoch);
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
    record: Record,
    keeper: Option<Keeper<'a>>,
    /// There are none if the best epoch was before the run was resumed.
    best_weights: Option<Vec<Vec<f32>>>,
}

pub fn run<L: Learner>(
    model: &L,
    supply: Supply<L::Example>,
    HeldOut { dev, test }: HeldOut<L::Example>,
    run: &Run,
) -> Result<Outcome> {
    let mut training = Training::begin(model, &supply, dev.as_deref(), run)?;
    let interruption = training.keeper.as_ref().map(|_| Interruption::defer()).transpose()?;
    let epochs = Epochs::new(model, supply, &training.record.place, run.ranks, interruption);
    training.train(epochs, dev.as_deref().filter(|_| run.leads()))?;
    let mut on_test = None;
    if run.leads() {
        training.go_back_to_best()?;
        on_test = test.map(|test| model.score(&test)).transpose()?;
    }
    Ok(Outcome { record: training.record, on_test })
}

impl<'a, L: Learner> Training<'a, L> {
    fn begin(
        model: &'a L,
        supply: &Supply<L::Example>,
        dev: Option<&[L::Example]>,
        run: &'a Run,
    ) -> Result<Self> {
        let (regimen, ranks) = (model.regimen(), run.ranks);
        let mut trainer = regimen.trainer(model.parameters(), &model.unpenalised());
        let keeper = run.options.out.as_deref().map(|folder| Keeper::new(folder, run));
        if keeper.is_some() || ranks.count() > 1 {
            for (name, value) in pins::list(model, supply, dev, run)? {
                trainer = trainer.with_pinned(&name, value);
            }
        }
        let mut trainer = trainer.with_ranks(ranks)?;
        let resumed = match &keeper {
            Some(keeper) if run.options.resume => keeper.resume(&mut trainer, regimen.epochs)?,
            _ => None,
        };
        let mut resuming = [f64::from(resumed.is_some())];
        ranks.sum(&mut resuming)?;
        ensure!(
            (resuming[0] as usize).is_multiple_of(ranks.count()),
            "cannot resume: not every rank finds the checkpoint in --out"
        );
        match (&keeper, &resumed) {
            (Some(keeper), Some(record)) => keeper.publish(model, record)?,
            (Some(keeper), None) => keeper.forget_later_folds()?,
            (None, _) => {}
        }
        let record = resumed.unwrap_or_else(|| Record::new(regimen.seed));
        Ok(Self { model, run, trainer, record, keeper, best_weights: None })
    }

    fn train(&mut self, mut epochs: Epochs<L>, dev: Option<&[L::Example]>) -> Result<()> {
        let (regimen, unit) = (self.model.regimen(), self.model.unit());
        self.announce(epochs.examples());
        while self.record.finished_epochs() < regimen.epochs && !self.record.is_out_of_patience(&regimen) {
            let epoch = self.record.finished_epochs() + 1;
            if self.record.started_epochs() < epoch {
                self.keep_if_best()?;
                epochs.start(&mut self.record.place);
            }
            let (start, left) =
                (Instant::now(), epochs.examples().saturating_sub(self.record.place.examples));
            let flow = epochs.finish(&mut self.trainer, &mut self.record.place);
            if flow.with_context(|| format!("epoch {epoch}"))?.is_break() {
                self.keeper
                    .iter()
                    .try_for_each(|keeper| keeper.save_checkpoint(&mut self.trainer, &self.record))?;
                bail!(
                    "interrupted in epoch {epoch}; the checkpoint is saved, and --resume goes on from there"
                );
            }
            let rate = left as f64 / start.elapsed().as_secs_f64();
            let on_dev = dev.map(|dev| self.model.score(dev)).transpose()?;
            self.finish_epoch(on_dev)?;
            let shown = on_dev.iter().flat_map(|metrics| metrics.headline());
            let remark: String = shown.map(|(name, figure)| format!(", dev {name} {figure:.4}")).collect();
            let loss = self.record.losses[epoch as usize - 1].0;
            note(&format!("epoch {epoch}/{}: loss {loss:.4}{remark}, {rate:.0} {unit}/s", regimen.epochs));
        }
        if self.record.is_out_of_patience(&regimen) {
            note(&format!("stopping, since no epoch after {} did better", self.record.best_epoch));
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
        match (self.record.finished_epochs(), self.record.started_epochs()) {
            (_, 0) => {}
            (finished, started) if finished == started => note(&format!("resuming after epoch {finished}")),
            (_, started) => {
                note(&format!("resuming in epoch {started}, after {} {unit}", self.record.place.examples))
            }
        }
    }

    fn finish_epoch(&mut self, on_dev: Option<Metrics>) -> Result<()> {
        self.record.finish_epoch(on_dev);
        if let Some(keeper) = &self.keeper {
            keeper.save_checkpoint(&mut self.trainer, &self.record)?;
            keeper.publish(self.model, &self.record)?;
        }
        // The other ranks have no figures, but must stop at the same epoch.
        let mut best = [if self.run.leads() { self.record.best_epoch.into() } else { 0.0 }];
        self.run.ranks.sum(&mut best)?;
        self.record.best_epoch = best[0] as u32;
        Ok(())
    }

    fn keep_if_best(&mut self) -> Result<()> {
        if self.run.leads() && self.record.is_at_best() {
            self.best_weights =
                Some(self.model.parameters().iter().map(|own| own.to_vec()).collect::<Result<_, _>>()?);
        }
        Ok(())
    }

    fn go_back_to_best(&self) -> Result<()> {
        match (&self.best_weights, &self.keeper) {
            _ if self.record.is_at_best() => Ok(()),
            (Some(weights), _) => Ok(self
                .model
                .parameters()
                .iter()
                .zip(weights)
                .try_for_each(|(own, values)| own.set(values))?),
            // Saved again, as the description has the number of epochs, which may have been raised.
            (None, Some(keeper)) => {
                keeper.load_best(self.model.parameters()).and_then(|()| keeper.save_model(self.model))
            }
            (None, None) => bail!("no epoch was finished"),
        }
    }
}
