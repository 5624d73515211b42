//! The training loop of every task: epochs, the choice of the best one, saving and the report.

mod chart;
mod epoch;
mod regimen;

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use chart::learning_curve;
use dyngrad::{Expr, Graph, Parameter};
use epoch::Epochs;
pub use regimen::Regimen;

use crate::arguments::TextOptions;
use crate::input;
use crate::metrics::Metrics;
use crate::model_dir::ModelDir;
use crate::progress::note;
use crate::report::Report;
use crate::saved::{Description, HasParameters};

pub type Rng = rand::rngs::Xoshiro256PlusPlus;

/// What the loop needs of a model.
pub trait Learner: HasParameters {
    type Example;

    /// What progress calls the training examples.
    fn unit(&self) -> &'static str;

    fn regimen(&self) -> Regimen;

    fn batch_size(&self) -> usize {
        self.regimen().batch_size.into()
    }

    /// The weights that the L2 penalty spares, such as embeddings.
    fn unpenalised(&self) -> Vec<Parameter>;

    fn loss<'g>(&self, graph: &'g Graph, batch: &[Self::Example], rng: &mut Rng) -> Result<Loss<'g>>;

    fn score(&self, examples: &[Self::Example]) -> Result<Metrics>;

    fn description(&self) -> Description;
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
pub enum Supply<E> {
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
        read: impl Fn(dyngrad_data::Source) -> Result<Vec<E>>,
    ) -> Result<Self> {
        let open = |path: Option<&Path>| path.map(|path| read(input::open(path)?)).transpose();
        Ok(Self { dev: open(options.dev.as_deref())?, test: open(options.test.as_deref())? })
    }
}

#[derive(Default)]
struct Best {
    epoch: u32,
    on_dev: Option<Metrics>,
    weights: Vec<(Vec<f32>, Parameter)>,
}

/// How a run went.
pub struct Outcome {
    losses: Vec<f64>,
    best_epoch: u32,
    on_dev: Option<Metrics>,
    pub on_test: Option<Metrics>,
}

impl Outcome {
    pub fn report(&self) -> Report {
        let report = Report::default().with("losses", &self.losses).with("best_epoch", self.best_epoch);
        let scored = [("dev_", self.on_dev), ("test_", self.on_test)];
        scored.iter().fold(report, |report, (prefix, metrics)| match metrics {
            Some(metrics) => metrics.add_to(report, prefix),
            None => report,
        })
    }
}

pub fn run<L: Learner>(
    model: &L,
    supply: Supply<L::Example>,
    HeldOut { dev, test }: HeldOut<L::Example>,
    out: Option<&Path>,
) -> Result<Outcome> {
    let out = out.map(ModelDir::create).transpose()?;
    let (mut training, epochs, unit) = (Epochs::new(model, supply), model.regimen().epochs, model.unit());
    note(&format!("training on {} {unit} an epoch, on {}", training.examples(), model.parameters().device()));

    let (mut losses, mut figures, mut best) = (Vec::new(), Vec::new(), Best::default());
    for epoch in 1..=epochs {
        let start = Instant::now();
        let loss = training.run(epoch).with_context(|| format!("epoch {epoch}"))?;
        let rate = training.examples() as f64 / start.elapsed().as_secs_f64();
        let on_dev = dev.as_deref().map(|dev| model.score(dev)).transpose()?;
        let (name, figure) = on_dev.map(Metrics::criterion).unzip();
        let name = format!("dev {}", name.unwrap_or_default());
        let shown = on_dev.iter().flat_map(|metrics| metrics.headline());
        let remark: String = shown.map(|(name, figure)| format!(", dev {name} {figure:.4}")).collect();
        note(&format!("epoch {epoch}/{epochs}: loss {loss:.4}{remark}, {rate:.0} {unit}/s"));
        losses.push(loss);
        figures.extend(figure);
        // Without dev data, or on a tie, the later epoch wins.
        if !on_dev.zip(best.on_dev).is_some_and(|(now, best)| now.is_worse_than(best)) {
            let weights = model.parameters().iter().map(|own| anyhow::Ok((own.to_vec()?, own)));
            best = Best { epoch, on_dev, weights: weights.collect::<Result<_>>()? };
            out.iter().try_for_each(|out| out.save(&model.description(), model.parameters()))?;
        }
        if let Some(out) = &out {
            out.save_curve(&learning_curve(&[("training loss", &losses), (&name, &figures)])?)?;
        }
        if model.regimen().patience.is_some_and(|patience| epoch - best.epoch >= patience) {
            note(&format!("stopping, since no epoch after {} did better", best.epoch));
            break;
        }
    }

    best.weights.iter().try_for_each(|(values, parameter)| parameter.set(values))?;
    let on_test = test.map(|test| model.score(&test)).transpose()?;
    Ok(Outcome { losses, best_epoch: best.epoch, on_dev: best.on_dev, on_test })
}
