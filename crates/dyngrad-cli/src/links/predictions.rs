//! What `predict` prints for links: the scores of given pairs, each node's best new edges, or the nodes' vectors.

use std::path::Path;

use anyhow::{Result, ensure};
use dyngrad_data::graphs::{GraphSet, Pair, Types};
use dyngrad_data::{cell, listed, normal_form, quoted};
use rustc_hash::FxHashSet;

use super::known::Query;
use super::model::Model;
use super::scoring::Scorer;
use super::training::relations_named;
use crate::arguments::{ExtraOutputs, LinkQuery};
use crate::input::{self, ReadOptions};
use crate::predictions::Vectors;
use crate::report::Report;

const USUAL_TOP: u32 = 10;

pub fn report(
    model: &Model,
    path: &Path,
    reading: ReadOptions,
    extras: ExtraOutputs,
    query: &LinkQuery,
) -> Result<Report> {
    ensure!(
        path != "-" || query.pairs.as_ref().is_none_or(|own| own != "-"),
        "give the graph's folder or file after the model's, since the pairs come from standard input"
    );
    let set = model.read(path, reading)?;
    let data = model.data(&set, path, query.all_edges)?;
    let relations = relations_named(&data.types, &model.description.predicted, &query.relation)?;
    let scorer = Scorer::new(model, &data)?;
    if extras.embeddings {
        ensure!(
            !extras.probabilities,
            "--embeddings gives a row for each node, and --probabilities for each pair; choose one"
        );
        return embeddings(&set, &scorer, extras);
    }
    let links = match &query.pairs {
        Some(file) => {
            let source = reading.open(file)?;
            let pairs =
                input::noted(&source, set.pairs(&data.types, &relations, &source, &model.hints(reading)?))?;
            let scores = scorer.scores(&pairs.iter().map(|&pair| Query::of(pair, 0)).collect::<Vec<_>>())?;
            pairs.into_iter().zip(scores).collect()
        }
        None => {
            let sources = sources(&set, &data.types, &relations, &query.sources)?;
            scorer.best_links(&sources, &relations, query.top.unwrap_or(USUAL_TOP) as usize)?
        }
    };
    table(&set, &data.types, &links, extras.probabilities)
}

/// The nodes that `relations` start at, or those of them that have one of `ids`, which may be like `user:1`.
fn sources(set: &GraphSet, types: &Types, relations: &[usize], ids: &[String]) -> Result<Vec<u32>> {
    let starts: FxHashSet<_> = relations.iter().map(|&own| types.relations[own].ends[0]).collect();
    let all = (0..set.nodes.count as u32).filter(|&node| starts.contains(&types.of_node[node as usize]));
    let id = |node: u32| set.nodes.ids[node as usize].as_str();
    let names = (0..).zip(&types.node_types).filter(|own| starts.contains(&own.0)).map(|own| own.1.as_str());
    let of_types =
        if types.node_types.len() > 1 { format!(", of the types {}", listed(names)) } else { String::new() };
    let mut chosen = if ids.is_empty() { all.clone().collect() } else { Vec::new() };
    for wanted in ids.iter().map(|own| normal_form(own.trim())) {
        let before = chosen.len();
        chosen.extend(all.clone().filter(|&node| id(node) == cell::name(&wanted)));
        // An id may have a colon of its own, so that reading comes first.
        if let Some(at) = wanted.find(':').filter(|_| chosen.len() == before) {
            let (name, own_id) = (cell::folded(&wanted[..at]), cell::name(&wanted[at + 1..]));
            let has_type =
                |node: u32| cell::folded(&types.node_types[types.of_node[node as usize] as usize]) == name;
            chosen.extend(all.clone().filter(|&node| id(node) == own_id && has_type(node)));
        }
        ensure!(
            chosen.len() > before,
            "--sources: no link starts at a node {}; the sources are {}{}",
            quoted(&wanted),
            listed(all.map(id)),
            of_types
        );
    }
    Ok(chosen)
}

fn table(set: &GraphSet, types: &Types, links: &[(Pair, f32)], with_probabilities: bool) -> Result<Report> {
    let (has_types, has_relations) = (types.node_types.len() > 1, types.relations.len() > 1);
    let ids =
        |end: usize| links.iter().map(|(own, _)| set.nodes.ids[own.ends[end] as usize].as_str()).collect();
    let names = |at: usize| links.iter().map(|(own, _)| types.names(own.relation as usize)[at]).collect();
    let texts: [Option<(_, _, Vec<_>)>; 5] = [
        has_types.then(|| ("source_type", "source_types", names(0))),
        Some(("source", "sources", ids(0))),
        has_relations.then(|| ("relation", "relations", names(1))),
        has_types.then(|| ("target_type", "target_types", names(2))),
        Some(("target", "targets", ids(1))),
    ];
    let scores = || links.iter().map(|own| own.1);
    let numbers: [Option<(_, _, Vec<_>)>; 2] = [
        Some(("score", "scores", scores().collect())),
        with_probabilities.then(|| {
            ("probability", "probabilities", scores().map(|own| (1.0 + (-own).exp()).recip()).collect())
        }),
    ];
    let (texts, numbers) = (texts.iter().flatten(), numbers.iter().flatten());
    let headings: Vec<_> = texts.clone().map(|own| own.0).chain(numbers.clone().map(|own| own.0)).collect();
    let row = |at: usize| {
        texts
            .clone()
            .map(|own| own.2[at].to_owned())
            .chain(numbers.clone().map(|own| own.2[at].to_string()))
            .collect()
    };
    let report = Vectors::new(ExtraOutputs::default(), &[]).table(&headings, (0..links.len()).map(row))?;
    let report = texts.fold(report, |report, (_, key, column)| report.with(key, column));
    Ok(numbers.fold(report, |report, (_, key, column)| report.with(key, column)))
}

fn embeddings(set: &GraphSet, scorer: &Scorer, extras: ExtraOutputs) -> Result<Report> {
    let (types, mut vectors) = (&scorer.data.types, Vectors::new(extras, &[]));
    vectors.add(set.nodes.count, || Ok(Vec::new()), || Ok(scorer.vectors.clone()))?;
    let names = types.of_node.iter().map(|&own| &types.node_types[own as usize]);
    let names: Option<Vec<_>> = (types.node_types.len() > 1).then(|| names.collect());
    let headings: Vec<_> = names.iter().map(|_| "type").chain(["id"]).collect();
    let row =
        |node: usize| names.iter().map(|own| own[node]).chain([&set.nodes.ids[node]]).cloned().collect();
    let report = vectors.table(&headings, (0..set.nodes.count).map(row))?;
    Ok(vectors.add_to(report.with("types", &names).with("ids", &set.nodes.ids), None))
}
