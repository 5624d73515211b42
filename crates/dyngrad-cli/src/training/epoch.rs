//! One pass over the training examples.

use std::ops::{ControlFlow, Range};

use anyhow::{Result, anyhow, ensure};
use dyngrad::{ErrorKind, Ranks, Trainer};
use rand::seq::SliceRandom;

use super::history::{Cursor, TextFloat};
use super::interruption::Interruption;
use super::learner::{Learner, TrainingData};
use crate::progress;

const DIVERGED: &str = "training diverged; try a lower --rate";

pub struct Epochs<'m, L: Learner> {
    model: &'m L,
    data: TrainingData<L::Example>,
    ranks: &'m Ranks,
    interruption: Option<Interruption>,
}

impl<'m, L: Learner> Epochs<'m, L> {
    /// Puts the examples in the order that they had at `cursor`.
    pub fn new(
        model: &'m L,
        mut data: TrainingData<L::Example>,
        cursor: &Cursor,
        ranks: &'m Ranks,
        interruption: Option<Interruption>,
    ) -> Self {
        if let TrainingData::Stored(examples) = &mut data {
            cursor.shuffles.iter().for_each(|rng| examples.shuffle(&mut rng.clone()));
        }
        Self { model, data, ranks, interruption }
    }

    /// The number of examples in each epoch.
    pub fn examples(&self) -> usize {
        match &self.data {
            TrainingData::Stored(examples) => examples.len(),
            TrainingData::Generated { per_epoch, .. } => *per_epoch,
        }
    }

    pub fn start(&mut self, cursor: &mut Cursor) {
        cursor.shuffles.push(cursor.rng.clone());
        (cursor.examples, cursor.loss, cursor.terms) = (0, TextFloat(0.0), 0);
        if let TrainingData::Stored(examples) = &mut self.data {
            examples.shuffle(&mut cursor.rng);
        }
    }

    /// Trains to the end of the epoch that has been started, or breaks off after a step if a rank is interrupted.
    pub fn finish(&self, trainer: &mut Trainer, cursor: &mut Cursor) -> Result<ControlFlow<()>> {
        let (total, hyperparameters, epoch) =
            (self.examples(), self.model.hyperparameters(), cursor.shuffles.len());
        let bar = progress::bar(format!("epoch {epoch}/{}", hyperparameters.epochs), total)
            .with_position(cursor.examples as u64);
        while cursor.examples < total {
            let places = cursor.examples..total.min(cursor.examples + self.model.batch_size());
            let batch = match &self.data {
                TrainingData::Stored(examples) => &examples[places],
                TrainingData::Generated { generate, .. } => {
                    &places.map(|_| generate(&mut cursor.rng)).collect::<Vec<_>>()
                }
            };
            let done = ((epoch - 1) as f64 + cursor.examples as f64 / total as f64)
                / f64::from(hyperparameters.epochs);
            trainer.set_rate_scale(hyperparameters.rate_scale(done));
            let flow = self.descend(trainer, batch, cursor)?;
            bar.inc(batch.len() as u64);
            if flow.is_break() {
                return Ok(flow);
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Takes one step, on this rank's share of `batch`.
    fn descend(
        &self,
        trainer: &mut Trainer,
        batch: &[L::Example],
        cursor: &mut Cursor,
    ) -> Result<ControlFlow<()>> {
        let (noise, own) = (self.model.draw(batch, &mut cursor.rng), self.share(batch));
        let graph = trainer.graph();
        let loss = (!own.is_empty())
            .then(|| self.model.loss(&graph, &batch[own.clone()], &noise[own]))
            .transpose()?;
        // The whole batch's divisor is guessed and then put right, since asking first would be one more wait for the slowest rank.
        let guess =
            loss.as_ref().filter(|_| self.ranks.count() == 1).map_or(batch.len(), |loss| loss.divisor) as f64;
        let mut results = [0.0; 4];
        if let Some(loss) = loss {
            (loss.sum / guess as f32).backward()?;
            results = [loss.sum.to_scalar()?.into(), loss.terms as f64, loss.divisor as f64, 0.0];
        }
        results[3] = self.interruption.as_ref().is_some_and(Interruption::has_arrived).into();
        self.ranks.sum(&mut results)?;
        let [sum, terms, divisor, interruptions] = results;
        if guess != divisor {
            self.model.parameters().iter().for_each(|own| own.scale_gradient((guess / divisor) as f32));
        }
        ensure!(sum.is_finite(), "the loss is {sum}: {DIVERGED}");
        trainer.step().map_err(|error| match error.kind() {
            ErrorKind::NotFinite => anyhow!("{}: {DIVERGED}", error.message()),
            _ => anyhow!("{}", error.message()),
        })?;
        cursor.examples += batch.len();
        cursor.loss.0 += sum;
        cursor.terms += terms as usize;
        Ok(if interruptions > 0.0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    /// The ranks get about equal work: an example goes to the one in whose range its middle lies.
    fn share(&self, batch: &[L::Example]) -> Range<usize> {
        let sizes = || batch.iter().map(|example| self.model.size(example).max(1));
        let total: usize = sizes().sum();
        let middles =
            sizes().scan(0, |before, size| Some(2 * std::mem::replace(before, *before + size) + size));
        let owners: Vec<_> = middles.map(|twice| twice * self.ranks.count() / (2 * total)).collect();
        let start = |rank| owners.partition_point(|&owner| owner < rank);
        start(self.ranks.rank())..start(self.ranks.rank() + 1)
    }
}
