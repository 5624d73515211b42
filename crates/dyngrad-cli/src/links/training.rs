//! `train link`.

use anyhow::{Result, ensure};
use dyngrad::{Device, Ranks};
use dyngrad_data::graphs::{Column, GraphFormat, GraphSet, Hints, Part, Types, Typing};
use dyngrad_data::{cell, listed, quoted};

use super::data::Data;
use super::description::{Description, LinkSettings};
use super::learner::LinkLearner;
use super::model::Model;
use super::split::Pairs;
use crate::arguments::{Architecture, FeatureOptions, LinkOptions, OptimizerName};
use crate::graphs::data;
use crate::graphs::features::{ColumnChoices, Features, content_features};
use crate::graphs::settings::{Settings, layers_and_fanout};
use crate::graphs::split::marked;
use crate::graphs::types::{TypeSchema, have_features};
use crate::input::ReadOptions;
use crate::progress::note;
use crate::report::{Report, abridged};
use crate::saved::BuildContext;
use crate::training::{self, HeldOut, Hyperparameters, Run, TrainingData};

const LINKS: Hyperparameters = Hyperparameters {
    optimizer: OptimizerName::Adam,
    rate: 0.01,
    embedding_rate_factor: None,
    cooldown: 0.0,
    l2: 0.0,
    max_norm: None,
    batch_size: 1024,
    epochs: 100,
    patience: None,
    seed: 0,
};
/// A step on the whole graph hides its own links, so it must leave most of the others.
const STEPS: u16 = 4;
/// Above this many edges, a step samples its neighbours.
const MOST_EDGES_AT_ONCE: usize = 1_000_000;
const USUAL_FANOUT: [u32; 2] = [10, 5];
/// Nodes with this many edges on average give enough to learn a vector from, beside their features.
const EDGES_FOR_IDS: usize = 8;
/// Columns that `train node` would predict. New data often lacks them.
const ANSWERS: [&str; 3] = ["label", "class", "target"];

pub fn train(device: &Device, ranks: &Ranks, options: &LinkOptions, reading: ReadOptions) -> Result<Report> {
    let (path, reading) = (&options.data, ReadOptions { tables: &options.tables, ..reading });
    let ordinary_columns = [&options.features.ignore[..], &options.features.categorical].concat();
    let hints = Hints { typing: Typing::ForLinks, ordinary_columns, ..data::hints(reading)? };
    let set = data::open(path, reading, &hints)?;
    let description = data::blaming(path, describe(&set, options, hints.ordinary_columns))?;
    let model = Model::new(BuildContext::new(device), description)?;
    let data = model.data(&set, path, false)?;
    announce(&set, &model.description, &data);

    let [train, dev, test] = Part::ALL.map(|part| data.part(part));
    ensure!(!train.is_empty(), "{}: there are no edges between two nodes to train on", path.display());
    let [dev, test] = [dev, test].map(|links| Some(links).filter(|links| !links.is_empty()));
    let run = Run { graphs: Some(data.checksum()), ..Run::new(ranks, &options.common) };
    let learner = LinkLearner::new(&model, &data)?;
    Ok(training::run(&learner, TrainingData::Stored(train), HeldOut { dev, test }, &run)?.report())
}

/// Those of `relations` that have one of the `names` of `--relation`, or all if there are none.
pub fn relations_named(types: &Types, relations: &[usize], names: &[String]) -> Result<Vec<usize>> {
    let own_name = |&own: &usize| types.relations[own].name.as_str();
    let mut chosen = if names.is_empty() { relations.to_vec() } else { Vec::new() };
    for name in names {
        let alike = relations.iter().filter(|own| cell::heading(own_name(own)) == cell::heading(name));
        let is_exact = alike.clone().any(|own| own_name(own) == name);
        let before = chosen.len();
        chosen.extend(alike.filter(|own| !is_exact || own_name(own) == name));
        let mut known: Vec<_> = relations.iter().map(own_name).collect();
        known.dedup();
        ensure!(
            chosen.len() > before,
            "--relation: there is no relation {} to predict; the relations are {}",
            quoted(name),
            listed(known.into_iter())
        );
    }
    chosen.sort_unstable();
    chosen.dedup();
    Ok(chosen)
}

fn describe(set: &GraphSet, options: &LinkOptions, ordinary_columns: Vec<String>) -> Result<Description> {
    let types = Types::of(set);
    let predicted =
        relations_named(&types, &(0..types.relations.len()).collect::<Vec<_>>(), &options.relation)?;
    let node_features = fit_features(set, &options.features)?;
    let (mut nodes, mut ends) = (vec![0; types.node_types.len()], vec![0; types.node_types.len()]);
    types.of_node.iter().for_each(|&own| nodes[own as usize] += 1);
    set.ends.iter().flatten().for_each(|&node| ends[types.of_node[node as usize] as usize] += 1);
    let have_features = have_features(&types, &node_features.encode(&set.nodes, "nodes")?);
    let learns_ids = |own: usize| {
        options.learn_ids.unwrap_or(!have_features[own] || ends[own] >= EDGES_FOR_IDS * nodes[own])
    };
    let learns_ids: Vec<_> = (0..nodes.len()).map(learns_ids).collect();
    let are_named = types.relations.iter().any(|own| own.name != types.relations[0].name);
    let pairs = Pairs::new(set, &types, &marked(&predicted, types.relations.len()));
    let draw = pairs.draw(options.common.seed);
    Ok(Description {
        settings: settings(options, types.relations.len(), set.ends.len())?,
        key_columns: options.tables.keys.clone(),
        blanks: options.tables.blanks.clone(),
        content_features: content_features(set),
        directed: options.directed
            || (!options.undirected && (are_named || set.format == GraphFormat::Triples)),
        drawn_split: draw,
        learnt_pairs: pairs.learnt(draw),
        predicted,
        node_features,
        types: TypeSchema::new(set, &types, &learns_ids, ordinary_columns),
    })
}

fn settings(options: &LinkOptions, relations: usize, edges: usize) -> Result<LinkSettings> {
    let (layers, mut fanout) = layers_and_fanout(options.layers, &options.fanout)?;
    if fanout.is_empty() && edges > MOST_EDGES_AT_ONCE {
        fanout = (0..layers).map(|hop| USUAL_FANOUT[usize::from(hop > 0)]).collect();
    }
    let (common, is_whole) = (&options.common, fanout.is_empty());
    Ok(LinkSettings {
        negatives: options.negatives.unwrap_or(if is_whole { 8 } else { 2 }),
        steps: (is_whole && common.batch_size.is_none()).then_some(STEPS),
        learn_ids: options.learn_ids,
        common: Settings {
            model: options.model.unwrap_or(if relations > 1 {
                Architecture::Rgcn
            } else {
                Architecture::Gcn
            }),
            layers,
            hidden_size: common.hidden_size.unwrap_or(64),
            heads: 1,
            dropout: common.dropout.unwrap_or(0.4),
            fanout,
            hyperparameters: Hyperparameters {
                patience: Some(options.patience),
                ..LINKS.overridden_by(common)
            },
        },
    })
}

fn fit_features(set: &GraphSet, options: &FeatureOptions) -> Result<Features> {
    let choices = ColumnChoices::new(set, options)?;
    let is_answer =
        |own: &Column| ANSWERS.iter().any(|name| own.is_called(name)) && !choices.spellings().are_apart(*own);
    for column in set.edges.columns().filter(|own| !choices.ignores(*own)) {
        let is_label = column.is_called("label");
        let are_truths = || column.filled().all(|(_, text)| cell::truth(text).is_some());
        let denied = column.filled().find(|(_, text)| is_label && cell::truth(text) == Some(false));
        if let Some((edge, _)) = denied.filter(|_| are_truths()) {
            let cause = "this row may mark a pair without an edge; remove such rows, or name the column in --ignore if all are edges";
            return Err(column.error_at(edge, cause).into());
        }
    }
    let (answers, columns): (Vec<_>, Vec<_>) =
        set.nodes.columns().filter(|own| !choices.ignores(*own)).partition(is_answer);
    for answer in answers {
        note(&format!(
            "column {} of the nodes is no feature; --categorical makes it one",
            quoted(answer.name())
        ));
    }
    choices.fitter(&vec![true; set.nodes.count], options.scaling).features(&columns)
}

/// Tells the user how the data was understood.
fn announce(set: &GraphSet, description: &Description, data: &Data) {
    let loops = set.ends.iter().filter(|[source, target]| source == target).count();
    let (read, links, withheld) = (set.ends.len(), data.links.len(), data.withheld);
    let kind = if description.directed { "directed" } else { "undirected" };
    note(&format!(
        "read {read} edges: {links} distinct {kind} links to predict, {loops} self-loops left out"
    ));
    description.types.announce(&data.types);
    description.node_features.announce("node");
    let unused: Vec<_> = set.edges.columns().map(Column::name).collect();
    if !unused.is_empty() {
        note(&format!("unused columns of the edges: {}; every row counts as a link", abridged(&unused)));
    }
    if data.types.is_plain()
        && set.edges.columns().any(|own| !own.is_headed())
        && description.key_columns.end_types.is_none()
    {
        note("both ends of an edge are one type of node; for users and items, give --end-types user,item");
    }
    let origin =
        Pairs::new(set, &data.types, &marked(&description.predicted, data.types.relations.len())).origin();
    let [train, dev, test] = Part::ALL.map(|part| data.part(part).len());
    note(&format!("split {origin}: {train} train, {dev} dev and {test} test edges"));
    let mut is_reached = vec![false; set.nodes.count];
    let messages = data.messages.topology.sources().iter().zip(data.messages.topology.targets());
    messages.filter(|(from, to)| from != to).for_each(|(_, &to)| is_reached[to as usize] = true);
    let cold =
        data.links.iter().filter(|(link, _)| link.ends.iter().any(|&own| !is_reached[own as usize])).count();
    if cold > 0 {
        note(&format!("{cold} held-out edges have a node without any training edge"));
    }
    if withheld > 0 {
        note(&format!("{withheld} other edges are left out, since a held-out edge joins the same two nodes"));
    }
}
