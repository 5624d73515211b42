//! `train tree`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use dyngrad::{Device, Parameter, Trainer};
use dyngrad_data::{Tree, TreeFormat, Vocabulary, listops};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::corpus::Corpus;
use super::model::Model;
use super::settings::Settings;
use crate::arguments::TreeOptions;
use crate::chart::learning_curve;
use crate::model_dir::ModelDir;
use crate::progress::{self, note};
use crate::report::Report;

const GENERATED_DEV_TREES: usize = 2000;

/// Where the training trees come from.
enum Supply {
    File(Vec<Tree>),
    Generated { per_epoch: usize },
}

struct Training {
    model: Model,
    trainer: Trainer,
    supply: Supply,
    rng: Xoshiro256PlusPlus,
}

pub fn train(device: &Device, options: &TreeOptions, format: Option<TreeFormat>) -> Result<Report> {
    let open = |path: &Option<PathBuf>| {
        path.as_deref().map(|path| Corpus::open(path, format)?.labelled()).transpose()
    };
    let mut training = Training::new(device, options, open(&options.train)?, format)?;
    let held_out =
        |path| open(path)?.map(|corpus| anyhow::Ok(corpus.fit_for(&training.model)?.trees)).transpose();
    let (mut dev, test) = (held_out(&options.dev)?, held_out(&options.test)?);
    if dev.is_none() && options.train.is_none() {
        // A stream of its own, so that a dev file does not change what is trained on.
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(!options.seed);
        dev = Some((0..GENERATED_DEV_TREES).map(|_| listops::generate(&mut rng)).collect());
    }
    let out = options.out.as_deref().map(ModelDir::create).transpose()?;

    let epochs = training.model.settings.epochs;
    note(&format!("training on {} trees an epoch, on {device}", training.trees_per_epoch()));
    let (mut losses, mut accuracies, mut best) = (Vec::new(), Vec::new(), Best::default());
    for epoch in 1..=epochs {
        let start = Instant::now();
        let loss = training.epoch(epoch).with_context(|| format!("epoch {epoch}"))?;
        let rate = training.trees_per_epoch() as f64 / start.elapsed().as_secs_f64();
        let accuracy = dev.as_ref().map(|dev| training.model.accuracy(dev)).transpose()?;
        let on_dev = accuracy.map_or(String::new(), |accuracy| format!(", dev accuracy {accuracy:.4}"));
        note(&format!("epoch {epoch}/{epochs}: loss {loss:.4}{on_dev}, {rate:.0} trees/s"));
        losses.push(loss);
        accuracies.extend(accuracy);
        // Without dev data, or on a tie, the later epoch wins.
        if accuracy >= best.accuracy {
            let weights = training.model.parameters.iter().map(|own| anyhow::Ok((own.to_vec()?, own)));
            best = Best { epoch, accuracy, weights: weights.collect::<Result<_>>()? };
            out.iter().try_for_each(|out| training.model.save(out))?;
        }
        if let Some(out) = &out {
            out.save_curve(&learning_curve(&[("training loss", &losses), ("dev accuracy", &accuracies)])?)?;
        }
    }
    best.weights.iter().try_for_each(|(values, parameter)| parameter.set(values))?;
    Ok(Report::default()
        .with("losses", losses)
        .with("best_epoch", best.epoch)
        .with("dev_accuracy", best.accuracy)
        .with("test_accuracy", test.map(|test| training.model.accuracy(&test)).transpose()?))
}

#[derive(Default)]
struct Best {
    epoch: u32,
    accuracy: Option<f64>,
    weights: Vec<(Vec<f32>, Parameter)>,
}

impl Training {
    fn new(
        device: &Device,
        options: &TreeOptions,
        corpus: Option<Corpus>,
        asked: Option<TreeFormat>,
    ) -> Result<Self> {
        ensure!(
            corpus.is_some() || asked != Some(TreeFormat::Brackets),
            "only ListOps can be generated; give --train FILE"
        );
        let format = corpus.as_ref().map_or(TreeFormat::ListOps, |corpus| corpus.format);
        let supply = corpus.map_or(Supply::Generated { per_epoch: options.examples as usize }, |corpus| {
            Supply::File(corpus.trees)
        });
        let (words, labels): (Vocabulary, Vocabulary) = match &supply {
            Supply::File(trees) if format == TreeFormat::Brackets => {
                let labels: BTreeSet<_> =
                    trees.iter().flat_map(Tree::unwrapped).filter_map(|node| node.label.as_deref()).collect();
                (trees.iter().flat_map(Tree::words).collect(), labels.into_iter().collect())
            }
            _ => (listops::words().collect(), listops::DIGITS.into_iter().collect()),
        };
        let model = Model::new(device, format, Settings::new(format, options), words, labels)?;
        let trainer = model.settings.trainer(&model.parameters, &model.embeddings);
        Ok(Self { model, trainer, supply, rng: Xoshiro256PlusPlus::seed_from_u64(options.seed) })
    }

    fn trees_per_epoch(&self) -> usize {
        match &self.supply {
            Supply::File(trees) => trees.len(),
            Supply::Generated { per_epoch } => *per_epoch,
        }
    }

    /// Trains for one epoch, counted from 1, and returns the mean loss of a labelled node.
    fn epoch(&mut self, epoch: u32) -> Result<f64> {
        let (total, settings) = (self.trees_per_epoch(), &self.model.settings);
        if let Supply::File(trees) = &mut self.supply {
            trees.shuffle(&mut self.rng);
        }
        let bar = progress::bar(format!("epoch {epoch}/{}", settings.epochs), total);
        let (mut loss, mut labels) = (0.0, 0);
        for first in (0..total).step_by(settings.batch_size.into()) {
            let batch = first..total.min(first + usize::from(settings.batch_size));
            let trees = match &self.supply {
                Supply::File(trees) => &trees[batch],
                Supply::Generated { .. } => {
                    &batch.map(|_| listops::generate(&mut self.rng)).collect::<Vec<_>>()
                }
            };
            let done = (f64::from(epoch - 1) + first as f64 / total as f64) / f64::from(settings.epochs);
            self.trainer.set_rate_scale(settings.rate_scale(done));
            let (batch_loss, batch_labels) = step(&self.model, &mut self.trainer, trees)?;
            (loss, labels) = (loss + f64::from(batch_loss), labels + batch_labels);
            bar.inc(trees.len() as u64);
        }
        Ok(loss / labels as f64)
    }
}

/// Trains on a batch, and returns the sum of its losses and their number.
fn step(model: &Model, trainer: &mut Trainer, trees: &[Tree]) -> Result<(f32, usize)> {
    const DIVERGED: &str = "training diverged; try a lower --rate";
    let graph = trainer.graph();
    let mut losses = Vec::new();
    trees.iter().for_each(|tree| model.add_losses(&graph, tree, &mut losses));
    let labels = losses.len();
    let sum = graph.sum(losses);
    (sum / if model.settings.mean_over_labels { labels } else { trees.len() } as f32).backward()?;
    let loss = sum.scalar()?;
    ensure!(loss.is_finite(), "the loss is {loss}: {DIVERGED}");
    trainer.step().map_err(|error| match error.kind() {
        dyngrad::ErrorKind::NotFinite => anyhow::anyhow!("{}: {DIVERGED}", error.message()),
        _ => anyhow::anyhow!("{}", error.message()),
    })?;
    Ok((loss, labels))
}
