//! Turns columns into a sparse matrix, in a way that is fixed by the training data.

use anyhow::{Result, bail, ensure};
use dyngrad::SparseMatrix;
use dyngrad_data::cell;
use dyngrad_data::graphs::{Column, GraphFormat, GraphSet, Records};
use dyngrad_data::quoted;
use serde::{Deserialize, Serialize};

use super::categories::{Categories, Spellings};
use crate::arguments::{FeatureOptions, Scaling};
use crate::progress::note;
use crate::report::abridged;

const MOST_INPUTS: usize = 1_000_000;
pub const MOST_INPUT_WEIGHTS: usize = 1 << 28;
/// Fewer columns than this are a table of measurements, and no vocabulary.
const FEWEST_WORDS: usize = 100;
/// In columns with these headings, whole numbers that repeat are codes.
const CODES: [&str; 4] = ["label", "class", "type", "category"];

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Feature {
    Number { column: String, centre: f64, scale: f64 },
    Category { column: String, values: Categories },
}

impl Feature {
    fn column(&self) -> &str {
        let (Self::Number { column, .. } | Self::Category { column, .. }) = self;
        column
    }

    fn width(&self) -> usize {
        if let Self::Category { values, .. } = self { values.0.len() } else { 1 }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Features {
    /// Whether each row is divided by its sum.
    pub normalise_rows: bool,
    columns: Vec<Feature>,
}

/// What decides the features of one table.
pub struct FeatureFitter<'a> {
    /// For each row, whether it may be looked at.
    pub is_seen: &'a [bool],
    pub spellings: Spellings<'a>,
    /// `None` picks rows for a bag of words, and columns for anything else.
    pub scaling: Option<Scaling>,
}

/// The headings of the columns that flags name.
pub struct ColumnChoices {
    ignored: Vec<String>,
    apart: Vec<String>,
    together: Vec<String>,
}

impl ColumnChoices {
    pub fn new(set: &GraphSet, options: &FeatureOptions) -> Result<Self> {
        Ok(Self {
            ignored: headings(set, "--ignore", &options.ignore)?,
            apart: headings(set, "--categorical", &options.categorical)?,
            together: headings(set, "--ignore-case", &options.ignore_case)?,
        })
    }

    pub fn ignores(&self, column: Column) -> bool {
        self.ignored.contains(&cell::heading(column.name()))
    }

    pub fn spellings(&self) -> Spellings<'_> {
        Spellings { apart: &self.apart, together: &self.together }
    }

    pub fn fitter<'a>(&'a self, is_seen: &'a [bool], scaling: Option<Scaling>) -> FeatureFitter<'a> {
        FeatureFitter { is_seen, spellings: self.spellings(), scaling }
    }
}

/// The headings of the columns that a flag names. Each name must be in some table, and may be in several.
fn headings(set: &GraphSet, flag: &str, names: &[String]) -> Result<Vec<String>> {
    let mut headings = Vec::new();
    for name in names {
        let before = headings.len();
        let columns = [&set.nodes, &set.edges, &set.graphs].into_iter().flat_map(Records::columns);
        headings.extend(columns.filter(|own| own.is_called(name)).map(|own| cell::heading(own.name())));
        ensure!(
            headings.len() > before,
            "no table has a column {name:?} for {flag}; `dyngrad inspect` lists the columns"
        );
    }
    Ok(headings)
}

/// Whether most of the cells that `is_seen` allows were meant as numbers.
pub fn is_numeric(column: Column, is_seen: &[bool]) -> bool {
    let words = column.not_zero().filter(|&(row, text)| is_seen[row] && !cell::looks_numeric(text)).count();
    words == 0 || 2 * words < column.filled().filter(|&(row, _)| is_seen[row]).count()
}

/// The mean and the standard deviation.
pub fn moments(values: &[f64]) -> (f64, f64) {
    let count = values.len().max(1) as f64;
    let mean = values.iter().sum::<f64>() / count;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt())
}

impl FeatureFitter<'_> {
    pub fn features(&self, columns: &[Column]) -> Result<Features> {
        let scaling =
            self.scaling.unwrap_or(if self.is_bag(columns) { Scaling::LayerInput } else { Scaling::Columns });
        // The order of a file's columns must not change a model. By length, `feature_9` precedes `feature_10`.
        let mut columns = columns.to_vec();
        columns.sort_by_cached_key(|own| {
            let heading = cell::heading(own.name());
            (heading.len(), heading)
        });
        let fitted = columns.iter().filter_map(|&column| self.feature(column, scaling).transpose());
        let features = Features {
            normalise_rows: scaling == Scaling::LayerInput,
            columns: fitted.collect::<Result<_>>()?,
        };
        let width = features.width();
        ensure!(
            width <= MOST_INPUTS,
            "the features and their categories make {width} inputs; the limit is {MOST_INPUTS}"
        );
        Ok(features)
    }

    /// Whether the columns are all of one kind, and nine cells in ten are zero. Dividing a row by its sum would
    /// lose a number that stands beside columns of 0 and 1.
    fn is_bag(&self, columns: &[Column]) -> bool {
        let (mut set, mut counted) = (0, 0);
        for column in columns {
            let values =
                column.not_zero().map(|(row, text)| column.number(row, text).ok().filter(|own| *own >= 0.0));
            let Some(values) = values.collect::<Option<Vec<_>>>() else { return false };
            set += values.iter().filter(|value| **value != 0.0).count();
            counted += usize::from(values.iter().any(|value| ![0.0, 1.0].contains(value)));
        }
        let are_counts = || {
            columns.len() >= FEWEST_WORDS
                && 2 * counted > columns.len()
                && columns.iter().all(|own| own.is_mostly_zero())
        };
        !columns.is_empty()
            && 10 * set <= columns.len() * self.is_seen.len()
            && (counted == 0 || are_counts())
    }

    /// Nothing is learnt from a column with one value, or with a new name in most rows.
    fn feature(&self, column: Column, scaling: Scaling) -> Result<Option<Feature>> {
        let (name, heading) = (column.name().to_owned(), cell::heading(column.name()));
        let (is_forced, is_numeric) = (self.spellings.are_apart(column), is_numeric(column, self.is_seen));
        let is_seen = |&(row, _): &(usize, &str)| self.is_seen[row];
        let are_whole =
            || column.not_zero().all(|(_, text)| cell::number(text).is_none_or(|own| own.fract() == 0.0));
        if is_forced || !is_numeric || (CODES.contains(&heading.as_str()) && are_whole()) {
            let cells = if is_numeric { column } else { column.as_names() }.filled().filter(is_seen);
            let (filled, values) =
                (cells.clone().count(), Categories::of(cells.clone().map(|(_, text)| text), is_forced));
            if is_forced || values.0.len() <= (filled / 2).max(20) {
                self.spellings.check(column, cells)?;
                let is_constant = values.0.len() < 2
                    && (filled == 0 || filled == self.is_seen.iter().filter(|own| **own).count());
                return Ok((is_forced || !is_constant).then_some(Feature::Category { column: name, values }));
            }
            if !is_numeric {
                let (file, name) = (column.file(), quoted(&name));
                note(&format!(
                    "{file}: column {name} is left out, since most values differ; --categorical keeps it"
                ));
                return Ok(None);
            }
        }

        // Centring would fill in the zeros.
        let stays_sparse = scaling != Scaling::Columns || column.is_mostly_zero();
        let cells: Vec<_> =
            if stays_sparse { column.not_zero().collect() } else { column.filled().collect() };
        let values = cells.into_iter().filter(is_seen).map(|(row, text)| column.number(row, text));
        let values = values.collect::<Result<Vec<_>, _>>()?;
        let largest = values.iter().fold(0.0, |largest, value| value.abs().max(largest));
        let (centre, scale) = match scaling {
            Scaling::Columns if stays_sparse => (0.0, largest),
            Scaling::Columns => moments(&values),
            Scaling::LayerInput | Scaling::None => (0.0, 1.0),
        };
        let varies = largest > 0.0 && (stays_sparse || values.iter().any(|value| *value != values[0]));
        Ok((varies && scale > 0.0).then_some(Feature::Number { column: name, centre, scale }))
    }
}

impl Features {
    /// The number of columns that are used.
    pub fn count(&self) -> usize {
        self.columns.len()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(Feature::column)
    }

    /// Tells the user which columns describe each `noun`.
    pub fn announce(&self, noun: &str) {
        if self.count() > 0 {
            let remark = if self.normalise_rows { ", divided by their sum" } else { "" };
            note(&format!("{noun} features: {}{remark}", abridged(&self.names().collect::<Vec<_>>())));
        }
    }

    /// The matrix's number of columns. Without features, it has one of zeros.
    pub fn width(&self) -> usize {
        self.columns.iter().map(Feature::width).sum::<usize>().max(1)
    }

    /// A row for each of the `records`, which are `noun`. Blanks and unseen categories give zeros.
    pub fn encode(&self, records: &Records, noun: &str) -> Result<SparseMatrix> {
        let find_column = records.finder();
        let (mut entries, mut first) = (Vec::new(), 0);
        for feature in &self.columns {
            let mut add = |row: usize, place: usize, value: f64| {
                entries.push((row as u32, (first + place) as u32, value as f32))
            };
            match (find_column(feature.column()), feature) {
                (Some(column), &Feature::Number { centre, scale, .. }) => {
                    let cells: Vec<_> =
                        if centre == 0.0 { column.not_zero().collect() } else { column.filled().collect() };
                    for (row, text) in cells {
                        add(row, 0, (column.number(row, text)? - centre) / scale);
                    }
                }
                (Some(column), Feature::Category { values, .. }) => {
                    let find = values.finder();
                    let mut unseen = None;
                    for (row, text) in column.as_names().filled() {
                        match find(text) {
                            Some(place) => add(row, place, 1.0),
                            None if cell::is_placeholder(text) => {}
                            None => _ = unseen.get_or_insert((row, text)),
                        }
                    }
                    if let Some((row, text)) = unseen.filter(|_| !column.file().is_empty()) {
                        let cause = format!(
                            "{} is not in the training data; such values count as blank",
                            quoted(text)
                        );
                        note(&format!("warning: {}", column.error_at(row, &cause)));
                    }
                }
                (None, Feature::Number { column, .. })
                    if records.omits_zeros && column.starts_with("feature_") => {}
                (None, _) => bail!(
                    "the model needs a column {} for the {noun}, but their columns are {}",
                    quoted(feature.column()),
                    records.column_names()
                ),
            }
            first += feature.width();
        }
        entries.retain(|&(.., value)| value != 0.0);
        entries.sort_by_key(|&(row, ..)| row);
        if self.normalise_rows {
            for row in entries.chunk_by_mut(|a, b| a.0 == b.0) {
                let sum: f32 = row.iter().map(|(.., value)| value.abs()).sum();
                row.iter_mut().for_each(|(.., value)| *value /= sum);
            }
        }
        Ok(SparseMatrix::new(records.count, self.width(), entries)?)
    }
}

/// The number of features in the `.content` file, if the data has one.
pub fn content_features(set: &GraphSet) -> Option<usize> {
    (set.format == GraphFormat::Cites).then(|| set.nodes.columns().count() - 1)
}
