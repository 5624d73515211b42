//! Opening graph data, and describing it.

use std::path::Path;

use anyhow::{Context, Result};
use dyngrad_data::graphs::{CellRules, GraphSet, Hints, Part, Typing};
use dyngrad_data::{Source, cell};

use super::features::Features;
use super::schema::Schema;
use super::types::{self, TypeSchema};
use crate::arguments::{Blanks, KeyColumns};
use crate::input::ReadOptions;
use crate::progress::note;
use crate::report::Report;

pub fn hints(reading: ReadOptions) -> Result<Hints> {
    let KeyColumns {
        id_column,
        edge_columns,
        graph_column,
        split_column,
        type_column,
        relation_column,
        end_types,
    } = reading.tables.keys.clone();
    let Blanks { blank, not_blank } = reading.tables.blanks.clone();
    Ok(Hints {
        format: reading.graph_format()?,
        id_column,
        edge_columns,
        graph_column,
        split_column,
        type_column,
        relation_column,
        end_types,
        layout: reading.layout(),
        cells: CellRules { decimal_comma: reading.tables.decimal_comma, blank, not_blank },
        feature_rows: reading.tables.feature_rows,
        ..Hints::default()
    })
}

/// For `inspect`, which reads as `train node` does, unless the data is only for `train link`.
pub fn read_any(path: &Path, reading: ReadOptions) -> Result<GraphSet> {
    let hints = hints(reading)?;
    let with = |typing| GraphSet::open(path, &Hints { typing, ..hints.clone() });
    Ok(noted(match with(Typing::Evident) {
        Ok(set) if set.edges.split.is_none() => set,
        Ok(set) => with(Typing::ForLinks).unwrap_or(set),
        // Reading for links skips the nodes' split, and so would hide a fault in it.
        Err(error) => match with(Typing::ForLinks) {
            Ok(set) if set.types.is_some() => set,
            Err(other) if !GraphSet::is_in(path) => return Err(other.into()),
            _ => return Err(error.into()),
        },
    }))
}

pub fn read_edge_list(source: &Source, reading: ReadOptions) -> Result<GraphSet> {
    edge_list(source, &Hints { typing: Typing::Evident, ..hints(reading)? })
}

/// What a model knows about how its data was read.
pub struct Remembered<'a> {
    pub key_columns: &'a KeyColumns,
    pub blanks: &'a Blanks,
    pub content_features: Option<usize>,
    pub node_features: &'a Features,
    pub types: Option<&'a TypeSchema>,
}

impl Remembered<'_> {
    /// It fills in for flags that are not given.
    pub fn hints(&self, reading: ReadOptions) -> Result<Hints> {
        let (mut given, remembered) = (hints(reading)?, self.key_columns.clone());
        if reading.tables.blanks.is_empty() {
            Blanks { blank: given.cells.blank, not_blank: given.cells.not_blank } = self.blanks.clone();
        }
        let are_remembered = reading.tables.keys == KeyColumns::default();
        // The model settles what a lone column `type` is.
        let has_types = are_remembered && self.types.is_some_and(|own| own.nodes.len() > 1);
        let ordinary_columns = self.types.map(|own| own.ordinary_columns.clone()).unwrap_or_default();
        let usual = (has_types && ordinary_columns.iter().all(|own| cell::heading(own) != "type"))
            .then(|| "node_type".into());
        Ok(Hints {
            id_column: given.id_column.or(remembered.id_column),
            edge_columns: given.edge_columns.or(remembered.edge_columns),
            graph_column: given.graph_column.or(remembered.graph_column),
            split_column: given.split_column.or(remembered.split_column),
            type_column: given.type_column.or(remembered.type_column).or(usual),
            relation_column: given.relation_column.or(remembered.relation_column),
            end_types: given.end_types.or(remembered.end_types),
            typing: if self.types.is_some() { Typing::Evident } else { Typing::Never },
            ordinary_columns,
            content_features: self.content_features,
            model_features: Some(self.node_features.names().map(String::from).collect()),
            are_remembered,
            ..given
        })
    }
}

/// Reads data for a model of nodes or graphs.
pub fn read_for(schema: &Schema, path: &Path, reading: ReadOptions) -> Result<GraphSet> {
    let Schema { key_columns, blanks, content_features, node_features, types, .. } = schema;
    let remembered = Remembered {
        key_columns,
        blanks,
        content_features: *content_features,
        node_features,
        types: types.as_ref(),
    };
    open(path, reading, &remembered.hints(reading)?)
}

/// Names the data in an error, unless a reader has named the file.
pub fn blaming<T>(path: &Path, outcome: Result<T>) -> Result<T> {
    match outcome {
        Err(error) if error.is::<dyngrad_data::Error>() => Err(error),
        other => other.with_context(|| path.display().to_string()),
    }
}

/// Reads a folder, or a file of edges.
pub fn open(path: &Path, reading: ReadOptions, hints: &Hints) -> Result<GraphSet> {
    if path == "-" { edge_list(&reading.open(path)?, hints) } else { Ok(noted(GraphSet::open(path, hints)?)) }
}

fn edge_list(source: &Source, hints: &Hints) -> Result<GraphSet> {
    Ok(noted(GraphSet::from_edge_list(source, hints)?))
}

fn noted(set: GraphSet) -> GraphSet {
    set.notes.iter().for_each(|line| note(line));
    set
}

pub fn describe_data(set: &GraphSet) -> Report {
    let mut report = Report::default()
        .with("format", set.format.name())
        .with("graphs", set.graphs.count)
        .with("nodes", set.nodes.count)
        .with("edges", set.edges.count)
        .with("self_loops", set.ends.iter().filter(|[source, target]| source == target).count());
    for (name, counts) in
        ["node_types", "relations"].into_iter().zip(set.types.iter().flat_map(types::counts))
    {
        report = report.with(
            name,
            counts.into_iter().map(|(own, count)| (own, count.into())).collect::<serde_json::Map<_, _>>(),
        );
    }
    for (noun, records) in [("node", &set.nodes), ("edge", &set.edges), ("graph", &set.graphs)] {
        let names: Vec<_> = records.columns().map(|column| column.name()).collect();
        if !names.is_empty() {
            report = report.with_abridged(&format!("{noun}_columns"), &names);
        }
        for (part, split) in Part::ALL.into_iter().zip(records.split.iter().cycle()) {
            let count = split.iter().filter(|own| **own == Some(part)).count();
            report = report.with(&format!("{}_{noun}s", part.name()), count);
        }
    }
    report
}
