//! `train node` and `train graph`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use dyngrad::{Device, Graph, Parameter, Parameters, Ranks};
use rand::RngExt;

use super::data;
use super::edge_weights;
use super::features::moments;
use super::inputs::Inputs;
use super::level::Level;
use super::model::{Description, Model};
use super::schema::Schema;
use super::settings::Settings;
use super::split::{Draw, Split};
use super::target_choice::Choice;
use super::truth::Truth;
use crate::arguments::{Architecture, DataOptions, GraphOptions, NodeOptions};
use crate::input::{Reading, note_rows};
use crate::metrics::Metrics;
use crate::progress::note;
use crate::report::Report;
use crate::saved::{HasParameters, Site, Tagged};
use crate::training::{self, Checksum, Fold, HeldOut, Learner, Loss, Outcome, Regimen, Rng, Run, Supply};

pub fn train_nodes(
    device: &Device,
    ranks: &Ranks,
    options: &NodeOptions,
    reading: Reading,
) -> Result<Report> {
    let set = data::read(&options.data.data, Reading { tables: &options.data.tables, ..reading })?;
    let choice = Choice::for_training(&set, Level::Node, &options.data)?;
    let settings = Settings::for_nodes(options, choice.kind)?;
    let (edge_weight, run) = (edge_weights::choose(&set, options)?, Run::new(ranks, &options.common));
    Task { device, choice, settings, edge_weight, options: &options.data, run }.train_once()
}

pub fn train_graphs(
    device: &Device,
    ranks: &Ranks,
    options: &GraphOptions,
    reading: Reading,
) -> Result<Report> {
    let set = data::read(&options.data.data, Reading { tables: &options.data.tables, ..reading })?;
    let choice = Choice::for_training(&set, Level::Graph, &options.data)?;
    let (settings, run) = (Settings::for_graphs(options, choice.kind), Run::new(ranks, &options.common));
    let task = Task { device, settings, choice, edge_weight: None, options: &options.data, run };
    match options.folds {
        Some(folds) => task.cross_validate(folds),
        None => task.train_once(),
    }
}

struct Task<'a> {
    device: &'a Device,
    choice: Choice<'a>,
    settings: Settings,
    edge_weight: Option<String>,
    options: &'a DataOptions,
    run: Run<'a>,
}

impl Task<'_> {
    fn train_once(&self) -> Result<Report> {
        let choice = &self.choice;
        let draw =
            choice.records().split.is_none().then(|| Draw::new(choice, self.settings.regimen.seed, None));
        let split = draw.map_or_else(|| Split::given(choice), |draw| draw.split(choice, 0));
        let origin = if draw.is_some() { "drawn with --seed" } else { "as the data gives it" };
        let [train, dev, test] = [&split.train, &split.dev, &split.test].map(Vec::len);
        self.note_rows(train + dev + test, split.all.len());
        note(&format!("split {origin}: {train} train, {dev} dev and {test} test {}", choice.level.plural()));
        Ok(self.train(split, draw, None)?.report())
    }

    /// Each model trains for all its epochs, since only test graphs are held out. The first one is saved.
    fn cross_validate(&self, folds: u16) -> Result<Report> {
        let (choice, path) = (&self.choice, self.options.data.display());
        let graphs = choice.texts().iter().flatten().count();
        ensure!(graphs >= folds.into(), "{path}: --folds is {folds}, but only {graphs} graphs have targets");
        self.note_rows(graphs, graphs);
        if choice.records().split.is_some() {
            note("warning: --folds takes the place of the data's own split");
        }
        let draw = Draw::new(choice, self.settings.regimen.seed, Some(folds));
        let (mut report, mut figures) = (Report::default(), BTreeMap::<_, Vec<_>>::new());
        for fold in 0..folds {
            let (title, is_first) = (format!("fold {}/{folds}", fold + 1), fold == 0);
            note(&title);
            let outcome = self.train(
                draw.split(choice, fold.into()),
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
        let read = self.choice.records().count;
        note_rows(self.choice.level.plural(), read, used, read - with_targets);
    }

    fn train(&self, split: Split, drawn_split: Option<Draw>, fold: Option<Fold>) -> Result<Outcome> {
        let (choice, path, uses_edges) =
            (&self.choice, &self.options.data, self.settings.uses_edge_features());
        ensure!(
            !split.train.is_empty(),
            "{}: no training {} has a target",
            path.display(),
            choice.level.name()
        );
        let edge_weight = self.edge_weight.clone();
        let schema = Schema {
            drawn_split,
            edge_weight,
            ..Schema::fit(choice, &split.train, uses_edges, self.options)?
        };
        if fold.is_none_or(|fold| fold.index == 0) {
            schema.announce(choice.set, uses_edges);
        }
        let model =
            Model::new(Site::new(self.device), Description { settings: self.settings.clone(), schema })?;
        let truth =
            Truth::new(&model.schema.targets, choice, &[&split.train[..], &split.dev, &split.test].concat())?;
        let lesson = Lesson { model: &model, inputs: model.inputs(choice.set, path)?, truth };
        let [dev, test] = [split.dev, split.test].map(|rows| Some(rows).filter(|rows| !rows.is_empty()));
        let run = Run { fold, graphs: Some(lesson.inputs.checksum()), ..self.run.clone() };
        training::run(&lesson, Supply::Stored(split.train), HeldOut { dev, test }, &run)
    }
}

/// A model with its data, in which an example is the number of a node or graph.
struct Lesson<'m> {
    model: &'m Model,
    inputs: Inputs,
    truth: Truth<'m>,
}

impl HasParameters for Lesson<'_> {
    fn parameters(&self) -> &Parameters {
        &self.model.parameters
    }
}

impl Learner for Lesson<'_> {
    type Example = usize;
    /// The batch's seed, for a network that samples.
    type Noise = u64;

    fn unit(&self) -> &'static str {
        self.model.level().plural()
    }

    fn regimen(&self) -> Regimen {
        self.model.settings.regimen
    }

    fn batch_size(&self) -> usize {
        let takes_all = self.model.level() == Level::Node && self.model.settings.fanout.is_empty();
        if takes_all { self.truth.known.len() } else { self.regimen().batch_size.into() }
    }

    /// As in its paper, a GCN has a penalty on its first layer only.
    fn unpenalised(&self) -> Vec<Parameter> {
        let is_gcn = self.model.settings.model == Architecture::Gcn;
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
