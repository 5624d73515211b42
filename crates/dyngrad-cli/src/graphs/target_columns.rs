//! Which columns a model predicts, and what kind of target they hold.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use dyngrad_data::cell;
use dyngrad_data::graphs::{Column, GraphSet, Part, Records};
use dyngrad_data::{Vocabulary, quoted};

use super::features::is_numeric;
use super::level::Level;
use crate::arguments::{DataOptions, TargetKind};

/// What stands between the labels of a list.
pub const LIST_SIGNS: [char; 3] = ['|', ';', ','];
const STEMS: [&str; 3] = ["label", "class", "target"];
/// Whole numbers are classes if there are no more different ones than this.
const FEW: usize = 20;

pub struct TargetColumns<'a> {
    pub set: &'a GraphSet,
    pub level: Level,
    pub columns: Vec<Column<'a>>,
    pub kind: TargetKind,
}

/// The columns that are named like targets: `label` or `label_1`, and so for `class` and `target`; or else `y`.
fn usual_columns(records: &Records) -> Vec<Vec<Column<'_>>> {
    let named = |stem: &str| {
        let has_stem = |column: &Column| {
            let name = cell::folded(column.name());
            name.strip_prefix(stem).is_some_and(|rest| {
                ["", "s"].contains(&rest) || rest.starts_with(|c: char| !c.is_alphabetic())
            })
        };
        records.columns().filter(has_stem).collect()
    };
    let mut groups: Vec<Vec<_>> = STEMS.map(named).into();
    groups.retain(|group| !group.is_empty());
    // Beside an `x`, a `y` is a coordinate.
    if groups.is_empty() && records.column("x").is_none() {
        groups.extend(records.column("y").map(|only| vec![only]));
    }
    groups
}

impl<'a> TargetColumns<'a> {
    pub fn named(
        set: &'a GraphSet,
        level: Level,
        names: &[String],
        kind: TargetKind,
        path: &Path,
    ) -> Result<Self> {
        let records = level.records(set);
        let find = |name: &String| {
            let column = records.column(name).with_context(|| {
                let (path, plural, own) = (path.display(), level.plural(), records.column_names());
                format!(
                    "{path}: the {plural} have no column {} with targets; their columns are {own}",
                    quoted(name)
                )
            })?;
            Ok(records.as_target(column)?)
        };
        Ok(Self { set, level, columns: names.iter().map(find).collect::<Result<_>>()?, kind })
    }

    pub fn for_training(set: &'a GraphSet, level: Level, options: &DataOptions) -> Result<Self> {
        let (records, path) = (level.records(set), options.data.display());
        let mut this = Self::named(set, level, &options.target, TargetKind::Classes, &options.data)?;
        if this.columns.is_empty() {
            let mut groups = usual_columns(records);
            let plain: Vec<_> = STEMS.iter().filter_map(|stem| Some(vec![records.column(stem)?])).collect();
            if !plain.is_empty() {
                groups = plain;
            }
            if level == Level::Graph && records.columns().count() == 1 {
                groups = vec![records.columns().collect()];
            }
            let (name, plural, own) = (level.name(), level.plural(), records.column_names());
            let other = if level == Level::Node { "graph" } else { "node" };
            ensure!(
                records.columns().next().is_some(),
                "{path}: the {plural} have nothing to predict; give a folder whose {plural}.csv has a column of targets, or try `train {other}`"
            );
            ensure!(
                groups.len() == 1,
                "{path}: say with --target what to predict of each {name}; the columns are {own}"
            );
            this.columns = groups[0].iter().map(|&own| records.as_target(own)).collect::<Result<_, _>>()?;
        }
        this.kind = match options.target_kind {
            Some(kind) => kind,
            None if this.columns.iter().all(|own| {
                options
                    .features
                    .categorical
                    .iter()
                    .any(|name| cell::heading(name) == cell::heading(own.name()))
            }) =>
            {
                TargetKind::Classes
            }
            None => this.recognise_kind()?,
        };
        ensure!(
            this.kind != TargetKind::Classes || this.columns.len() == 1,
            "{path}: a model predicts one column of classes; choose it with --target"
        );
        Ok(this)
    }

    pub fn records(&self) -> &'a Records {
        self.level.records(self.set)
    }

    fn recognise_kind(&self) -> Result<TargetKind> {
        let is_test =
            |row| self.records().split.as_ref().is_some_and(|split: &Vec<_>| split[row] == Some(Part::Test));
        let is_seen: Vec<_> = (0..self.records().count).map(|row| !is_test(row)).collect();
        let cells = || self.columns.iter().flat_map(|own| own.filled()).filter(|&(row, _)| is_seen[row]);
        let are_numeric = self.columns.iter().all(|&column| is_numeric(column, &is_seen));
        let [column] = self.columns[..] else {
            let are_labels = cells().all(|(_, text)| cell::truth(text).is_some());
            return Ok(match (are_labels, are_numeric) {
                (true, _) => TargetKind::Labels,
                (_, true) => TargetKind::Numbers,
                _ => TargetKind::Classes,
            });
        };
        // A comma may belong to a name or a number.
        if cells().any(|(_, text)| text.contains(&LIST_SIGNS[..2])) {
            return Ok(TargetKind::Labels);
        }
        // One that is still here was said to be a class.
        if !are_numeric || cells().any(|(_, text)| cell::is_placeholder(text)) {
            return Ok(TargetKind::Classes);
        }
        if let Some((row, text)) = cells().find(|(_, text)| !cell::looks_numeric(text)) {
            let cause =
                format!("{} stands among numbers; correct it, or give --target-kind classes", quoted(text));
            return Err(column.error_at(row, &cause).into());
        }
        let values = cells().map(|(row, text)| column.number(row, text)).collect::<Result<Vec<_>, _>>()?;
        let distinct = cells().map(|(_, text)| cell::name(text)).collect::<Vocabulary>().entries().len();
        let is_named_so =
            ["label", "class"].iter().any(|stem| cell::heading(column.name()).starts_with(stem));
        let (are_few, repeat) = (distinct <= FEW, distinct <= 2.max(values.len() / 2));
        let are_codes = if is_named_so { are_few || repeat } else { are_few && repeat };
        let are_whole = values.iter().all(|value| value.fract() == 0.0);
        Ok(if are_whole && are_codes { TargetKind::Classes } else { TargetKind::Numbers })
    }

    /// For each row, the cells of its targets end to end, or `None` if all are blank.
    pub fn texts(&self) -> Vec<Option<String>> {
        let mut texts = vec![None::<String>; self.records().count];
        for (row, text) in self.columns.iter().flat_map(|column| column.filled()) {
            let text = cell::number(text).map_or_else(|| cell::folded(text), |value| value.to_string());
            texts[row].get_or_insert_default().extend([&text, "\n"]);
        }
        texts
    }
}
