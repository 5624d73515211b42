//! What a model predicts, as it was fixed by the training data.

use std::path::Path;

use anyhow::{Result, ensure};
use dyngrad_data::cell;
use dyngrad_data::graphs::{Column, GraphSet};
use dyngrad_data::quoted;
use serde::{Deserialize, Serialize};

use super::categories::{Categories, Spellings};
use super::features::moments;
use super::level::Level;
use super::split::marked;
use super::target_columns::{LIST_SIGNS, TargetColumns};
use crate::arguments::TargetKind;
use crate::report::Report;

pub const MOST_OUTPUTS: usize = 10_000;

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Targets {
    Classes {
        column: String,
        classes: Categories,
    },
    Numbers {
        columns: Vec<Standardised>,
    },
    /// A column of yes and no for each label.
    Labels {
        columns: Vec<String>,
    },
    LabelLists {
        column: String,
        labels: Categories,
    },
}

/// The network predicts `(number - centre) / scale`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Standardised {
    column: String,
    pub centre: f64,
    pub scale: f64,
}

pub fn listed(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split(LIST_SIGNS)
        .map(|label| label.trim_matches([' ', '[', ']', '\'', '"']))
        .filter(|label| !label.is_empty())
}

impl Targets {
    pub fn fit(chosen: &TargetColumns, rows: &[usize], spellings: Spellings) -> Result<Self> {
        let is_seen = marked(rows, chosen.records().count);
        let seen = |&(row, _): &(usize, &str)| is_seen[row];
        let (first, name) = (chosen.columns[0], |column: &Column| column.name().to_owned());
        let texts = || first.filled().filter(seen).map(|(_, text)| text);
        let keep_case = spellings.are_apart(first);
        let standardised = |column: &Column| {
            let values = column.filled().filter(seen).map(|(row, text)| column.number(row, text));
            let (centre, deviation) = moments(&values.collect::<Result<Vec<_>, _>>()?);
            Ok(Standardised {
                column: name(column),
                centre,
                scale: if deviation > 0.0 { deviation } else { 1.0 },
            })
        };
        let this = match chosen.kind {
            TargetKind::Classes => {
                spellings.check(first, first.filled().filter(seen))?;
                Self::Classes { column: name(&first), classes: Categories::of(texts(), keep_case) }
            }
            TargetKind::Numbers => {
                Self::Numbers { columns: chosen.columns.iter().map(standardised).collect::<Result<_>>()? }
            }
            TargetKind::Labels
                if chosen.columns.len() > 1 || texts().all(|text| cell::truth(text).is_some()) =>
            {
                Self::Labels { columns: chosen.columns.iter().map(name).collect() }
            }
            TargetKind::Labels => {
                let cells = first
                    .filled()
                    .filter(seen)
                    .flat_map(|(row, text)| listed(text).map(move |own| (row, own)));
                spellings.check(first, cells)?;
                Self::LabelLists {
                    column: name(&first),
                    labels: Categories::of(texts().flat_map(listed), keep_case),
                }
            }
        };
        let (count, file, name) = (this.outputs().len(), first.file(), quoted(first.name()));
        ensure!(
            count <= MOST_OUTPUTS,
            "{file}: column {name}: there are {count} values to predict; the limit is {MOST_OUTPUTS}"
        );
        let varies = |column: &Column| {
            let mut values = column
                .filled()
                .filter(seen)
                .map(|(row, text)| column.number(row, text).map_err(|_| cell::folded(text)));
            values.next().is_some_and(|first| values.any(|other| other != first))
        };
        ensure!(
            if chosen.kind == TargetKind::Classes { count > 1 } else { chosen.columns.iter().any(varies) },
            "{file}: column {name}: every training row has the same value, so there is nothing to learn; choose another column with --target"
        );
        Ok(this)
    }

    /// The name of each of the network's outputs.
    pub fn outputs(&self) -> Vec<String> {
        match self {
            Self::Classes { classes: names, .. } | Self::LabelLists { labels: names, .. } => names.0.clone(),
            Self::Numbers { .. } | Self::Labels { .. } => self.columns(),
        }
    }

    pub fn columns(&self) -> Vec<String> {
        match self {
            Self::Classes { column, .. } | Self::LabelLists { column, .. } => vec![column.clone()],
            Self::Numbers { columns } => columns.iter().map(|own| own.column.clone()).collect(),
            Self::Labels { columns } => columns.clone(),
        }
    }

    pub fn kind(&self) -> (TargetKind, &'static str) {
        match self {
            Self::Classes { .. } => (TargetKind::Classes, "classes"),
            Self::Numbers { .. } => (TargetKind::Numbers, "numbers"),
            Self::Labels { .. } | Self::LabelLists { .. } => (TargetKind::Labels, "labels"),
        }
    }

    pub fn add_to(&self, report: Report) -> Report {
        let (kind, name) = self.kind();
        let labels = (kind != TargetKind::Numbers).then(|| self.outputs());
        report.with("target", self.columns()).with("target_kind", name).with("labels", labels)
    }

    /// The model's targets in other data.
    pub fn find<'a>(&self, set: &'a GraphSet, level: Level, path: &Path) -> Result<TargetColumns<'a>> {
        TargetColumns::named(set, level, &self.columns(), self.kind().0, path)
    }
}
