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

use crate::arguments::TrainOptions;
use crate::input;
use crate::metrics::Metrics;
use crate::model_dir::ModelDir;
use crate::progress::note;
use crate::report::Report;
use crate::saved::{Description, SavedModel};

pub type Rng = rand::rngs::Xoshiro256PlusPlus;

/// What the loop needs of a model.
pub trait Learner: SavedModel {
    type Example;
    /// What progress calls the training examples.
    const EXAMPLES: &str;

    fn regimen(&self) -> Regimen;

    fn embeddings(&self) -> &Parameter;

    fn loss<'g>(&self, graph: &'g Graph, batch: &[Self::Example], rng: &mut Rng) -> Loss<'g>;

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
    test: Option<Vec<E>>,
}

impl<E> HeldOut<E> {
    pub fn read(
        options: &TrainOptions,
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

pub fn run<L: Learner>(
    model: &L,
    supply: Supply<L::Example>,
    HeldOut { dev, test }: HeldOut<L::Example>,
    out: Option<&Path>,
) -> Result<Report> {
    let out = out.map(ModelDir::create).transpose()?;
    let (mut training, epochs, unit) = (Epochs::new(model, supply), model.regimen().epochs, L::EXAMPLES);
    note(&format!("training on {} {unit} an epoch, on {}", training.examples(), model.parameters().device()));

    let (mut losses, mut figures, mut best) = (Vec::new(), Vec::new(), Best::default());
    for epoch in 1..=epochs {
        let start = Instant::now();
        let loss = training.run(epoch).with_context(|| format!("epoch {epoch}"))?;
        let rate = training.examples() as f64 / start.elapsed().as_secs_f64();
        let on_dev = dev.as_deref().map(|dev| model.score(dev)).transpose()?;
        let (name, figure) = on_dev.map(Metrics::criterion).unzip();
        let name = format!("dev {}", name.unwrap_or_default());
        let remark = figure.map_or(String::new(), |figure| format!(", {name} {figure:.4}"));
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
    }

    best.weights.iter().try_for_each(|(values, parameter)| parameter.set(values))?;
    let on_test = test.map(|test| model.score(&test)).transpose()?;
    let mut report = Report::default().with("losses", losses).with("best_epoch", best.epoch);
    for (prefix, metrics) in [("dev_", best.on_dev), ("test_", on_test)] {
        if let Some(metrics) = metrics {
            report = metrics.add_to(report, prefix);
        }
    }
    Ok(report)
}
