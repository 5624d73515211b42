//! The weights of the edges in `train node`: which column has them, and what each message gets of them.

use anyhow::{Context, Result};
use dyngrad::Topology;
use dyngrad_data::graphs::{Column, GraphSet};
use dyngrad_data::{cell, quoted};
use rustc_hash::FxHashMap;

use crate::arguments::{Architecture, NodeOptions};

const HEADINGS: [&str; 4] = ["weight", "weights", "edge_weight", "w"];

/// The column that is headed so, or without a header the third, if it holds numbers and is the last.
fn usual_column(set: &GraphSet) -> Option<Column<'_>> {
    let only = set.edges.columns().next().filter(|own| !own.is_headed() && set.edges.columns().count() == 1);
    let named = HEADINGS.iter().find_map(|name| set.edges.column(name));
    named.or(only).filter(|own| super::features::is_numeric(*own, &vec![true; set.edges.count]))
}

fn lacks(set: &GraphSet, name: &str) -> String {
    format!(
        "the edges have no column {} with weights; their columns are {}",
        quoted(name),
        set.edges.column_names()
    )
}

/// The weight of each listed edge. A blank is 1.
fn listed(set: &GraphSet, column: Column) -> Result<Vec<f64>> {
    let mut weights = vec![1.0; set.edges.count];
    for (edge, text) in column.filled() {
        weights[edge] = column.number(edge, text)?;
        if weights[edge] < 0.0 {
            let cause =
                format!("{} is negative, so it is no weight; name the column in --ignore", quoted(text));
            return Err(column.error_at(edge, &cause).into());
        }
    }
    Ok(weights)
}

/// The name of the column that a new model weighs the edges by. Equal weights are as good as none.
pub fn choose(set: &GraphSet, options: &NodeOptions) -> Result<Option<String>> {
    let is_ignored = |own: &Column| {
        options.data.features.ignore.iter().any(|name| cell::heading(name) == cell::heading(own.name()))
    };
    let column = match &options.edge_weight {
        Some(name) => {
            Some(set.edges.column(name).with_context(|| format!("--edge-weight: {}", lacks(set, name)))?)
        }
        None => usual_column(set).filter(|own| !is_ignored(own)),
    };
    let Some(column) = column else { return Ok(None) };
    Ok(listed(set, column)?.windows(2).any(|pair| pair[0] != pair[1]).then(|| column.name().into()))
}

/// The weight of each edge of `topology`, which has the set's edges once each and perhaps reverses and self-loops.
fn merged(set: &GraphSet, listed: &[f64], topology: &Topology) -> Vec<f64> {
    let mut sums = FxHashMap::<_, f64>::default();
    set.ends.iter().zip(listed).for_each(|(&ends, weight)| *sums.entry(ends).or_default() += weight);
    let ends = || topology.sources().iter().zip(topology.targets());
    let given = |(&source, &target): (&u32, &u32)| {
        sums.get(&[source, target]).or(sums.get(&[target, source])).copied()
    };
    let mut entering = vec![(0.0, 0.0); set.nodes.count];
    for (weight, &target) in
        ends().filter_map(|own| Some((given(own).filter(|weight| *weight > 0.0)?, own.1)))
    {
        let (sum, count) = &mut entering[target as usize];
        (*sum, *count) = (*sum + weight, *count + 1.0);
    }
    // An added self-loop weighs as much as the node's average edge, so that the weights' unit does not matter.
    let largest = listed.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let own_loop = |(sum, count): (f64, f64)| if count > 0.0 { sum / count } else { largest };
    ends().map(|own| given(own).unwrap_or_else(|| own_loop(entering[*own.1 as usize]))).collect()
}

/// For each edge of `topology`, its weight over the summed weights at its ends as `model` takes those.
pub fn shares(set: &GraphSet, name: &str, topology: &Topology, model: Architecture) -> Result<Vec<f32>> {
    let is_usual = name == "column_3" || HEADINGS.iter().any(|own| cell::heading(own) == cell::heading(name));
    let column = set.edges.column(name).or(usual_column(set).filter(|_| is_usual));
    let listed = match column {
        None if set.ends.is_empty() => Vec::new(),
        _ => listed(set, column.with_context(|| lacks(set, name))?)?,
    };
    let weights = merged(set, &listed, topology);
    let [leaving, entering] = [topology.sources(), topology.targets()].map(|ends| {
        let mut sums = vec![0.0; set.nodes.count];
        ends.iter().zip(&weights).for_each(|(&node, weight)| sums[node as usize] += weight);
        ends.iter().map(|&node| sums[node as usize]).collect::<Vec<f64>>()
    });
    let share = |(edge, &weight): (usize, &f64)| match model {
        _ if weight == 0.0 => 0.0,
        Architecture::Gcn => (weight / leaving[edge].sqrt() / entering[edge].sqrt()) as f32,
        _ => (weight / entering[edge]) as f32,
    };
    Ok(weights.iter().enumerate().map(share).collect())
}
