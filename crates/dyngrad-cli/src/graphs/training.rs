//! `train node` and `train graph`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use dyngrad::{Device, Graph, Parameter, Parameters, Ranks};
use dyngrad_data::graphs::{GraphSet, Hints, Types, Typing};
use rand::RngExt;

use super::data;
use super::edge_weights;
use super::features::moments;
use super::ground_truth::GroundTruth;
use super::inputs::Inputs;
use super::level::Level;
use super::model::{Description, Model};
use super::schema::Schema;
use super::settings::Settings;
use super::split::{RandomSplit, Split};
use super::target_columns::TargetColumns;
use crate::arguments::{Architecture, DataOptions, GraphOptions, NodeOptions, TrainOptions};
use crate::input::{ReadOptions, note_rows};
use crate::metrics::Metrics;
use crate::model_dir;
use crate::progress::note;
use crate::report::Report;
use crate::saved::{BuildContext, HasParameters, Tagged};
use crate::training::{
    self, Checksum, Fold, HeldOut, Hyperparameters, Learner, Loss, Outcome, Rng, Run, TrainingData,
};

pub fn train_nodes(
    device: &Device,
    ranks: &Ranks,
    options: &NodeOptions,
    reading: ReadOptions,
) -> Result<Report> {
    let reading = ReadOptions { tables: &options.data.tables, ..reading };
    let typing = if resumes_without_types(&options.common) { Typing::Never } else { Typing::Evident };
    let hints = Hints { typing, ordinary_columns: options.data.named_columns(), ..data::hints(reading)? };
    let mut set = data::open(&options.data.data, reading, &hints)?;
    // One type and one relation make a plain graph, if the files can be read as one.
    if set.types.as_ref().is_some_and(Types::is_plain) {
        let plain = GraphSet::open(&options.data.data, &Hints { typing: Typing::Never, ..hints }).ok();
        set = plain
            .filter(|own| (own.nodes.count, own.ends.len()) == (set.nodes.count, set.ends.len()))
            .unwrap_or(set);
    }
    let is_typed = set.types.is_some();
    let model = options.model.unwrap_or(if is_typed { Architecture::Rgcn } else { Architecture::Gcn });
    let types = (is_typed || model == Architecture::Rgcn).then(|| Types::of(&set));
    ensure!(
        types.is_none() || options.edge_weight.is_none(),
        "--edge-weight is for a graph without types, and not for rgcn; to read it so, name the columns of types and relations in --ignore"
    );
    let chosen = TargetColumns::for_training(&set, Level::Node, &options.data)?;
    let settings = Settings::for_nodes(options, model, chosen.kind)?;
    let edge_weight = if types.is_none() { edge_weights::choose(&set, options)? } else { None };
    let run = Run::new(ranks, &options.common);
    Task { device, chosen, settings, edge_weight, types, options: &options.data, run }.train_once()
}

/// A run that began without types goes on without them, whatever its columns are called.
fn resumes_without_types(options: &TrainOptions) -> bool {
    let saved = options.out.as_deref().filter(|_| options.resume).map(model_dir::open::<Description>);
    saved.is_some_and(|own| own.is_ok_and(|(description, _)| description.schema.types.is_none()))
}

pub fn train_graphs(
    device: &Device,
    ranks: &Ranks,
    options: &GraphOptions,
    reading: ReadOptions,
) -> Result<Report> {
    let reading = ReadOptions { tables: &options.data.tables, ..reading };
    let set = data::open(&options.data.data, reading, &data::hints(reading)?)?;
    let chosen = TargetColumns::for_training(&set, Level::Graph, &options.data)?;
    let (settings, run) = (Settings::for_graphs(options, chosen.kind), Run::new(ranks, &options.common));
    let task = Task { device, settings, chosen, edge_weight: None, types: None, options: &options.data, run };
    match options.folds {
        Some(folds) => task.cross_validate(folds),
        None => task.train_once(),
    }
}

struct Task<'a> {
    device: &'a Device,
    chosen: TargetColumns<'a>,
    settings: Settings,
    edge_weight: Option<String>,
    types: Option<Types>,
    options: &'a DataOptions,
    run: Run<'a>,
}

impl Task<'_> {
    fn train_once(&self) -> Result<Report> {
        let chosen = &self.chosen;
        let draw = chosen
            .records()
            .split
            .is_none()
            .then(|| RandomSplit::new(chosen, self.settings.hyperparameters.seed, None));
        let split = draw.map_or_else(|| Split::given(chosen), |draw| draw.split(chosen, 0));
        let origin = if draw.is_some() { "drawn with --seed" } else { "as the data gives it" };
        let [train, dev, test] = [&split.train, &split.dev, &split.test].map(Vec::len);
        self.note_rows(train + dev + test, split.all.len());
        note(&format!("split {origin}: {train} train, {dev} dev and {test} test {}", chosen.level.plural()));
        Ok(self.train(split, draw, None)?.report())
    }

    /// Each model trains for all its epochs, since only test graphs are held out. The first one is saved.
    fn cross_validate(&self, folds: u16) -> Result<Report> {
        let (chosen, path) = (&self.chosen, self.options.data.display());
        let graphs = chosen.texts().iter().flatten().count();
        ensure!(graphs >= folds.into(), "{path}: --folds is {folds}, but only {graphs} graphs have targets");
        self.note_rows(graphs, graphs);
        if chosen.records().split.is_some() {
            note("warning: --folds takes the place of the data's own split");
        }
        let draw = RandomSplit::new(chosen, self.settings.hyperparameters.seed, Some(folds));
        let (mut report, mut figures) = (Report::default(), BTreeMap::<_, Vec<_>>::new());
        for fold in 0..folds {
            let (title, is_first) = (format!("fold {}/{folds}", fold + 1), fold == 0);
            note(&title);
            let outcome = self.train(
                draw.split(chosen, fold.into()),
                Some(draw),
                Some(Fold { index: fold, count: folds }),
            );
            let outcome = outcome.context(title)?;
            for (name, figure) in outcome.on_test.iter().flat_map(|metrics| metrics.figures()) {
                figures.entry(name).or_default().push(figure);
            }
            if is_first {
                report = outcome.report();
            }
        }
        Ok(figures.into_iter().fold(report, |report, (name, figures)| {
            let (mean, deviation) = moments(&figures);
            report
                .with(&format!("test_{name}"), mean)
                .with(&format!("test_{name}_std"), deviation)
                .with(&format!("fold_{name}"), figures)
        }))
    }

    fn note_rows(&self, used: usize, with_targets: usize) {
        let read = self.chosen.records().count;
        note_rows(self.chosen.level.plural(), read, used, read - with_targets);
    }

    fn train(&self, split: Split, drawn_split: Option<RandomSplit>, fold: Option<Fold>) -> Result<Outcome> {
        let (chosen, path, uses_edges) =
            (&self.chosen, &self.options.data, self.settings.uses_edge_features());
        ensure!(
            !split.train.is_empty(),
            "{}: no training {} has a target",
            path.display(),
            chosen.level.name()
        );
        let edge_weight = self.edge_weight.clone();
        let schema = Schema {
            drawn_split,
            edge_weight,
            ..Schema::fit(chosen, &split.train, uses_edges, self.types.as_ref(), self.options)?
        };
        if fold.is_none_or(|fold| fold.index == 0) {
            schema.announce(chosen.set, uses_edges);
        }
        let model = Model::new(
            BuildContext::new(self.device),
            Description { settings: self.settings.clone(), schema },
        )?;
        let truth = GroundTruth::new(
            &model.schema.targets,
            chosen,
            &[&split.train[..], &split.dev, &split.test].concat(),
        )?;
        let learner = ModelWithData { model: &model, inputs: model.inputs(chosen.set, path)?, truth };
        let [dev, test] = [split.dev, split.test].map(|rows| Some(rows).filter(|rows| !rows.is_empty()));
        let run = Run { fold, graphs: Some(learner.inputs.checksum()), ..self.run.clone() };
        training::run(&learner, TrainingData::Stored(split.train), HeldOut { dev, test }, &run)
    }
}

/// A model with its data, in which an example is the number of a node or graph.
struct ModelWithData<'m> {
    model: &'m Model,
    inputs: Inputs,
    truth: GroundTruth<'m>,
}

impl HasParameters for ModelWithData<'_> {
    fn parameters(&self) -> &Parameters {
        &self.model.parameters
    }
}

impl Learner for ModelWithData<'_> {
    type Example = usize;
    /// The batch's seed, for a network that samples.
    type Noise = u64;

    fn unit(&self) -> &'static str {
        self.model.level().plural()
    }

    fn hyperparameters(&self) -> Hyperparameters {
        self.model.settings.hyperparameters
    }

    fn batch_size(&self) -> usize {
        let takes_all = self.model.level() == Level::Node && self.model.settings.fanout.is_empty();
        if takes_all { self.truth.known.len() } else { self.hyperparameters().batch_size.into() }
    }

    /// As in its paper, a GCN has a penalty on its first layer only.
    fn unpenalised(&self) -> Vec<Parameter> {
        let is_gcn = self.model.settings.model == Architecture::Gcn && self.model.schema.types.is_none();
        self.parameters().iter().filter(|own| is_gcn && !own.name().starts_with("layer1/")).collect()
    }

    fn size(&self, &row: &usize) -> usize {
        if self.model.level() == Level::Node { 1 } else { self.inputs.members[row].nodes.len() }
    }

    fn add_to_checksum(&self, &row: &usize, checksum: &mut Checksum) {
        checksum.number(row);
        for &(output, value) in &self.truth.known[row] {
            checksum.number(output);
            checksum.float(value);
        }
    }

    fn draw(&self, rows: &[usize], rng: &mut Rng) -> Vec<u64> {
        vec![rng.random(); rows.len()]
    }

    fn loss<'g>(&self, graph: &'g Graph, rows: &[usize], seeds: &[u64]) -> Result<Loss<'g>> {
        self.truth.loss(self.model.network.outputs(graph, &self.inputs, rows, seeds.first().copied())?, rows)
    }

    fn score(&self, rows: &[usize]) -> Result<Metrics> {
        self.truth.score(&self.model.infer(&self.inputs, rows)?, rows)
    }

    fn description(&self) -> Tagged<impl serde::Serialize> {
        self.model.to_description()
    }
}
