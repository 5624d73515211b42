//! One pass over the training examples.

use std::ops::{ControlFlow, Range};

use anyhow::{Result, anyhow, ensure};
use dyngrad::{ErrorKind, Ranks, Trainer};
use rand::seq::SliceRandom;

use super::interruption::Interruption;
use super::learner::{Learner, Supply};
use super::record::{Figure, Place};
use crate::progress;

const DIVERGED: &str = "training diverged; try a lower --rate";

pub struct Epochs<'m, L: Learner> {
    model: &'m L,
    supply: Supply<L::Example>,
    ranks: &'m Ranks,
    interruption: Option<Interruption>,
}

impl<'m, L: Learner> Epochs<'m, L> {
    /// Puts the examples in the order that they had at `place`.
    pub fn new(
        model: &'m L,
        mut supply: Supply<L::Example>,
        place: &Place,
        ranks: &'m Ranks,
        interruption: Option<Interruption>,
    ) -> Self {
        if let Supply::Stored(examples) = &mut supply {
            place.shuffles.iter().for_each(|rng| examples.shuffle(&mut rng.clone()));
        }
        Self { model, supply, ranks, interruption }
    }

    /// The number of examples in each epoch.
    pub fn examples(&self) -> usize {
        match &self.supply {
            Supply::Stored(examples) => examples.len(),
            Supply::Generated { per_epoch, .. } => *per_epoch,
        }
    }

    pub fn start(&mut self, place: &mut Place) {
        place.shuffles.push(place.rng.clone());
        (place.examples, place.loss, place.terms) = (0, Figure(0.0), 0);
        if let Supply::Stored(examples) = &mut self.supply {
            examples.shuffle(&mut place.rng);
        }
    }

    /// Trains to the end of the epoch that has been started, or breaks off after a step if a rank is interrupted.
    pub fn finish(&self, trainer: &mut Trainer, place: &mut Place) -> Result<ControlFlow<()>> {
        let (total, regimen, epoch) = (self.examples(), self.model.regimen(), place.shuffles.len());
        let bar = progress::bar(format!("epoch {epoch}/{}", regimen.epochs), total)
            .with_position(place.examples as u64);
        while place.examples < total {
            let places = place.examples..total.min(place.examples + self.model.batch_size());
            let batch = match &self.supply {
                Supply::Stored(examples) => &examples[places],
                Supply::Generated { generate, .. } => {
                    &places.map(|_| generate(&mut place.rng)).collect::<Vec<_>>()
                }
            };
            let done =
                ((epoch - 1) as f64 + place.examples as f64 / total as f64) / f64::from(regimen.epochs);
            trainer.set_rate_scale(regimen.rate_scale(done));
            let flow = self.descend(trainer, batch, place)?;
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
        place: &mut Place,
    ) -> Result<ControlFlow<()>> {
        let (noise, own) = (self.model.draw(batch, &mut place.rng), self.share(batch));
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
        place.examples += batch.len();
        place.loss.0 += sum;
        place.terms += terms as usize;
        Ok(if interruptions > 0.0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    /// The ranks get about equal work: an example goes to the one in whose stretch its middle lies.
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
