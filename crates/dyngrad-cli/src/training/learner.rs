//! What the training loop needs of a task: its model, and its examples.

use std::path::Path;

use anyhow::Result;
use dyngrad::{Expr, Graph, Parameter};
use serde::Serialize;

use super::checksum::Checksum;
use super::hyperparameters::Hyperparameters;
use crate::arguments::TextOptions;
use crate::input::ReadOptions;
use crate::metrics::Metrics;
use crate::saved::{HasParameters, Tagged};

pub type Rng = rand::rngs::Xoshiro256PlusPlus;

pub trait Learner: HasParameters {
    type Example;
    /// The task's own random choices for an example, such as the words to hide.
    type Noise;

    /// What progress calls the training examples.
    fn unit(&self) -> &'static str;

    fn hyperparameters(&self) -> Hyperparameters;

    fn batch_size(&self) -> usize {
        self.hyperparameters().batch_size.into()
    }

    /// The weights that the L2 penalty spares, such as embeddings.
    fn unpenalised(&self) -> Vec<Parameter>;

    /// An example's work, in any unit.
    fn size(&self, example: &Self::Example) -> usize;

    /// Adds all that training reads of an example.
    fn add_to_checksum(&self, example: &Self::Example, checksum: &mut Checksum);

    /// Every rank draws for the whole batch, so the draws do not depend on how it is shared.
    fn draw(&self, batch: &[Self::Example], rng: &mut Rng) -> Vec<Self::Noise>;

    /// For at least one example.
    fn loss<'g>(
        &self,
        graph: &'g Graph,
        examples: &[Self::Example],
        noise: &[Self::Noise],
    ) -> Result<Loss<'g>>;

    fn score(&self, examples: &[Self::Example]) -> Result<Metrics>;

    fn description(&self) -> Tagged<impl Serialize>;
}

/// The loss of a batch.
pub struct Loss<'g> {
    pub sum: Expr<'g>,
    /// The number of predictions in the sum. An epoch reports the mean over them.
    pub terms: usize,
    /// What the sum is divided by for the gradient.
    pub divisor: usize,
}

/// Where the training examples come from.
pub enum TrainingData<E> {
    Stored(Vec<E>),
    Generated { per_epoch: usize, generate: fn(&mut Rng) -> E },
}

/// The examples that are scored but not learnt from.
pub struct HeldOut<E> {
    pub dev: Option<Vec<E>>,
    pub test: Option<Vec<E>>,
}

impl<E> HeldOut<E> {
    pub fn read(
        options: &TextOptions,
        reading: ReadOptions,
        read: impl Fn(dyngrad_data::Source) -> Result<Vec<E>>,
    ) -> Result<Self> {
        let open = |path: Option<&Path>| path.map(|path| read(reading.open(path)?)).transpose();
        Ok(Self { dev: open(options.dev.as_deref())?, test: open(options.test.as_deref())? })
    }
}
