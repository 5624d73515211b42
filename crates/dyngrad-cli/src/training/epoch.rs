//! One pass over the training examples.

use anyhow::{Result, anyhow, ensure};
use dyngrad::{ErrorKind, Trainer};
use rand::SeedableRng;
use rand::seq::SliceRandom;

use super::{Learner, Loss, Rng, Supply};
use crate::progress;

const DIVERGED: &str = "training diverged; try a lower --rate";

/// All that one epoch hands to the next, besides the weights.
pub struct Epochs<'m, L: Learner> {
    model: &'m L,
    trainer: Trainer,
    supply: Supply<L::Example>,
    rng: Rng,
}

impl<'m, L: Learner> Epochs<'m, L> {
    pub fn new(model: &'m L, supply: Supply<L::Example>) -> Self {
        let regimen = model.regimen();
        let trainer = regimen.trainer(model.parameters(), &model.unpenalised());
        Self { model, trainer, supply, rng: Rng::seed_from_u64(regimen.seed) }
    }

    /// The number of examples in each epoch.
    pub fn examples(&self) -> usize {
        match &self.supply {
            Supply::Stored(examples) => examples.len(),
            Supply::Generated { per_epoch, .. } => *per_epoch,
        }
    }

    /// Trains for one epoch, counted from 1, and returns the mean loss of a prediction.
    pub fn run(&mut self, epoch: u32) -> Result<f64> {
        let (total, regimen) = (self.examples(), self.model.regimen());
        if let Supply::Stored(examples) = &mut self.supply {
            examples.shuffle(&mut self.rng);
        }
        let bar = progress::bar(format!("epoch {epoch}/{}", regimen.epochs), total);
        let (mut sum, mut terms) = (0.0, 0);
        for first in (0..total).step_by(self.model.batch_size()) {
            let places = first..total.min(first + self.model.batch_size());
            let batch = match &self.supply {
                Supply::Stored(examples) => &examples[places],
                Supply::Generated { generate, .. } => {
                    &places.map(|_| generate(&mut self.rng)).collect::<Vec<_>>()
                }
            };
            let done = (f64::from(epoch - 1) + first as f64 / total as f64) / f64::from(regimen.epochs);
            self.trainer.set_rate_scale(regimen.rate_scale(done));
            let graph = self.trainer.graph();
            let loss = self.model.loss(&graph, batch, &mut self.rng)?;
            sum += f64::from(descend(&mut self.trainer, &loss)?);
            terms += loss.terms;
            bar.inc(batch.len() as u64);
        }
        Ok(sum / terms as f64)
    }
}

/// Takes one step, and returns the sum of the losses before it.
fn descend(trainer: &mut Trainer, loss: &Loss) -> Result<f32> {
    (loss.sum / loss.divisor as f32).backward()?;
    let sum = loss.sum.to_scalar()?;
    ensure!(sum.is_finite(), "the loss is {sum}: {DIVERGED}");
    trainer.step().map_err(|error| match error.kind() {
        ErrorKind::NotFinite => anyhow!("{}: {DIVERGED}", error.message()),
        _ => anyhow!("{}", error.message()),
    })?;
    Ok(sum)
}
