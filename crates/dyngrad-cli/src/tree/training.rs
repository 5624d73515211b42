//! `train tree`.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, bail, ensure};
use dyngrad::{Device, Graph, Parameter, Ranks};
use dyngrad_data::{Tree, TreeFormat, Vocabulary, listops};
use rand::SeedableRng;

use super::corpus::Corpus;
use super::model::Model;
use super::settings::Settings;
use crate::arguments::TreeOptions;
use crate::input::{ReadOptions, note_rows};
use crate::metrics::Metrics;
use crate::pretrained::{Case, Pretrained};
use crate::report::Report;
use crate::saved::{BuildContext, Tagged};
use crate::training::{self, Checksum, HeldOut, Hyperparameters, Learner, Loss, Rng, Run, TrainingData};

const GENERATED_DEV_TREES: usize = 2000;

pub fn train(device: &Device, ranks: &Ranks, options: &TreeOptions, reading: ReadOptions) -> Result<Report> {
    let read = |source| Corpus::read(source, reading)?.labelled();
    let corpus = options.train.as_deref().map(|path| read(reading.open(path)?)).transpose()?;
    ensure!(
        corpus.is_some() || reading.tree_format()? != Some(TreeFormat::Brackets),
        "only ListOps can be generated; give --train FILE"
    );
    if let Some(Corpus { trees, .. }) = &corpus {
        note_rows("trees", trees.len(), trees.len(), 0);
    }
    let (model, embeddings) = new_model(device, options, reading, corpus.as_ref())?;
    let mut held_out =
        HeldOut::read(&options.text, reading, |source| Ok(read(source)?.fit_for(&model)?.trees))?;
    let supply = match corpus {
        Some(corpus) => TrainingData::Stored(corpus.trees),
        None => {
            // A stream of its own, so that a dev file does not change what is trained on.
            let mut rng = Rng::seed_from_u64(!options.common.seed);
            let generated = || (0..GENERATED_DEV_TREES).map(|_| listops::generate(&mut rng)).collect();
            held_out.dev.get_or_insert_with(generated);
            TrainingData::Generated { per_epoch: options.examples as usize, generate: listops::generate }
        }
    };
    Ok(training::run(&model, supply, held_out, &Run { embeddings, ..Run::new(ranks, &options.common) })?
        .report())
}

/// Also gives the checksum of any pretrained vectors.
fn new_model(
    device: &Device,
    options: &TreeOptions,
    reading: ReadOptions,
    corpus: Option<&Corpus>,
) -> Result<(Model, Option<Checksum>)> {
    let format = corpus.map_or(TreeFormat::ListOps, |corpus| corpus.format);
    let (mut words, labels): (Vocabulary, Vocabulary) = match corpus {
        Some(Corpus { trees, format: TreeFormat::Brackets, .. }) => {
            let labels: BTreeSet<_> =
                trees.iter().flat_map(Tree::unwrapped).filter_map(|node| node.label.as_deref()).collect();
            (trees.iter().flat_map(Tree::words).collect(), labels.into_iter().collect())
        }
        _ => (listops::words().collect(), listops::DIGITS.into_iter().collect()),
    };
    if let (Some(path), [only]) = (&options.train, labels.entries()) {
        bail!("{}: every node has the label {only:?}, so there is nothing to learn", path.display());
    }
    let (mut settings, extra) = (Settings::new(format, options), options.pretrained.extra_words);
    let pretrained = Pretrained::read(
        &options.text,
        reading,
        &mut words,
        Case::AsWritten,
        extra,
        &mut settings.embedding_size,
    )?;
    let model = Model::new(BuildContext::new(device), format, settings, words, labels)?;
    let embeddings = pretrained.map(|vectors| vectors.fill(&model.embeddings, &model.words)).transpose()?;
    Ok((model, embeddings))
}

impl Learner for Model {
    type Example = Tree;
    type Noise = ();

    fn unit(&self) -> &'static str {
        "trees"
    }

    fn hyperparameters(&self) -> Hyperparameters {
        self.settings.hyperparameters
    }

    fn unpenalised(&self) -> Vec<Parameter> {
        vec![self.embeddings.clone()]
    }

    fn size(&self, tree: &Tree) -> usize {
        tree.nodes.len()
    }

    fn add_to_checksum(&self, tree: &Tree, checksum: &mut Checksum) {
        checksum.number(tree.nodes.len());
        for node in &tree.nodes {
            checksum.number(node.children);
            checksum.text(node.label.as_deref());
            checksum.text(node.word.as_deref());
        }
    }

    fn draw(&self, trees: &[Tree], _: &mut Rng) -> Vec<()> {
        vec![(); trees.len()]
    }

    fn loss<'g>(&self, graph: &'g Graph, trees: &[Tree], _: &[()]) -> Result<Loss<'g>> {
        let terms = AtomicUsize::new(0);
        let losses = graph.par_map(trees, |graph, tree| {
            let mut losses = Vec::new();
            self.add_losses(graph, tree, &mut losses);
            terms.fetch_add(losses.len(), Relaxed);
            Ok(if losses.is_empty() { graph.scalar(0.0) } else { graph.sum(losses) })
        })?;
        let terms = terms.into_inner();
        let divisor = if self.settings.mean_over_labels { terms } else { trees.len() };
        Ok(Loss { sum: graph.sum(losses), terms, divisor })
    }

    fn score(&self, trees: &[Tree]) -> Result<Metrics> {
        self.accuracy(trees).map(Metrics::Accuracy)
    }

    fn description(&self) -> Tagged<impl serde::Serialize> {
        Tagged { task: "tree", description: self.to_description() }
    }
}
