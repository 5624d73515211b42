//! Opening graph data, and describing it.

use std::path::Path;

use anyhow::Result;
use dyngrad_data::Source;
use dyngrad_data::graphs::{CellRules, GraphSet, Hints, Part};

use super::schema::Schema;
use crate::arguments::{Blanks, KeyColumns};
use crate::input::ReadOptions;
use crate::progress::note;
use crate::report::Report;

fn hints(reading: ReadOptions) -> Result<Hints> {
    let KeyColumns { id_column, edge_columns, graph_column, split_column } = reading.tables.keys.clone();
    let Blanks { blank, not_blank } = reading.tables.blanks.clone();
    Ok(Hints {
        format: reading.graph_format()?,
        id_column,
        edge_columns,
        graph_column,
        split_column,
        layout: reading.layout(),
        cells: CellRules { decimal_comma: reading.tables.decimal_comma, blank, not_blank },
        feature_rows: reading.tables.feature_rows,
        ..Hints::default()
    })
}

/// Reads a folder, or a file of edges.
pub fn read(path: &Path, reading: ReadOptions) -> Result<GraphSet> {
    open(path, reading, &hints(reading)?)
}

pub fn read_edge_list(source: &Source, reading: ReadOptions) -> Result<GraphSet> {
    edge_list(source, &hints(reading)?)
}

/// As [`read`]. The columns that a model remembers fill in for flags that are not given.
pub fn read_for(schema: &Schema, path: &Path, reading: ReadOptions) -> Result<GraphSet> {
    let (mut given, remembered) = (hints(reading)?, schema.key_columns.clone());
    if reading.tables.blanks.is_empty() {
        Blanks { blank: given.cells.blank, not_blank: given.cells.not_blank } = schema.blanks.clone();
    }
    let hints = Hints {
        id_column: given.id_column.or(remembered.id_column),
        edge_columns: given.edge_columns.or(remembered.edge_columns),
        graph_column: given.graph_column.or(remembered.graph_column),
        split_column: given.split_column.or(remembered.split_column),
        content_features: schema.content_features,
        model_features: Some(schema.node_features.names().map(String::from).collect()),
        are_remembered: reading.tables.keys == KeyColumns::default(),
        ..given
    };
    open(path, reading, &hints)
}

fn open(path: &Path, reading: ReadOptions, hints: &Hints) -> Result<GraphSet> {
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
