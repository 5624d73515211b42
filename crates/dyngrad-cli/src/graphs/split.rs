//! Which nodes or graphs are learnt from, which choose the best epoch, and which measure the model.

use std::path::Path;

use anyhow::{Result, ensure};
use dyngrad_data::graphs::Part;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::target_columns::TargetColumns;
use crate::arguments::{PartName, TargetKind};
use crate::training::Rng;

/// Rows that have a target, in order.
pub struct Split {
    pub train: Vec<usize>,
    pub dev: Vec<usize>,
    pub test: Vec<usize>,
    pub all: Vec<usize>,
}

/// What it takes to draw a split again.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct RandomSplit {
    seed: u64,
    folds: Option<u16>,
    /// Of the ids and targets, in any order. It tells the data that was split from new data.
    checksum: u32,
}

/// For each of `count` rows, whether it is among `rows`.
pub fn marked(rows: &[usize], count: usize) -> Vec<bool> {
    let mut marks = vec![false; count];
    rows.iter().for_each(|&row| marks[row] = true);
    marks
}

/// The rows that have targets, sorted by id, with the text of those targets; and their checksum.
fn labelled(chosen: &TargetColumns) -> (Vec<(usize, String)>, u32) {
    let id =
        |row: usize| (chosen.level.graph_of(chosen.set, row).unwrap_or_default(), &chosen.records().ids[row]);
    let mut rows: Vec<_> =
        chosen.texts().into_iter().enumerate().filter_map(|(row, text)| Some((row, text?))).collect();
    rows.sort_by_key(|&(row, _)| id(row));
    let mut checksum = crc32fast::Hasher::new();
    rows.iter().for_each(|(row, text)| {
        checksum.update(format!("{}\n{}\n{text}", id(*row).0, id(*row).1).as_bytes())
    });
    (rows, checksum.finalize())
}

impl RandomSplit {
    pub fn new(chosen: &TargetColumns, seed: u64, folds: Option<u16>) -> Self {
        Self { seed, folds, checksum: labelled(chosen).1 }
    }

    /// Deals the rows out like cards, class by class, so that all parts have the same mix.
    pub fn split(self, chosen: &TargetColumns, fold: usize) -> Split {
        let (mut rows, _) = labelled(chosen);
        rows.shuffle(&mut Rng::seed_from_u64(!self.seed));
        if chosen.kind == TargetKind::Classes {
            rows.sort_by(|a, b| a.1.cmp(&b.1));
        }
        let part = |place: usize| match (self.folds.map(usize::from), place % 10) {
            (Some(folds), _) if place % folds.max(1) == fold => Part::Test,
            (None, 3) => Part::Test,
            (None, 8) => Part::Dev,
            _ => Part::Train,
        };
        Split::new(rows.iter().enumerate().map(|(place, &(row, _))| (row, Some(part(place)))).collect())
    }
}

impl Split {
    fn new(mut parts: Vec<(usize, Option<Part>)>) -> Self {
        parts.sort_by_key(|&(row, _)| row);
        let [train, dev, test] =
            Part::ALL.map(|part| parts.iter().filter(|own| own.1 == Some(part)).map(|own| own.0).collect());
        Self { train, dev, test, all: parts.iter().map(|own| own.0).collect() }
    }

    /// The split that the files give. If it names no training rows, they are all the others.
    pub fn given(chosen: &TargetColumns) -> Self {
        let parts = chosen.records().split.as_deref().unwrap_or_default();
        let rest = (!parts.is_empty() && !parts.contains(&Some(Part::Train))).then_some(Part::Train);
        let rows = chosen.texts().into_iter().enumerate().filter(|(_, text)| text.is_some());
        Self::new(rows.map(|(row, _)| (row, parts.get(row).copied().flatten().or(rest))).collect())
    }

    /// The split that a saved model was trained with if this is the same data, and otherwise the data's own.
    pub fn of_saved(chosen: &TargetColumns, drawn: Option<RandomSplit>) -> Self {
        let applies = |draw: &RandomSplit| draw.folds.is_some() || chosen.records().split.is_none();
        match drawn.filter(|draw| applies(draw) && draw.checksum == labelled(chosen).1) {
            Some(draw) => draw.split(chosen, 0),
            None => Self::given(chosen),
        }
    }

    /// The name and the rows of the part that is `asked` for, or else of the first held-out one with any.
    pub fn select(self, asked: Option<PartName>, path: &Path) -> Result<(&'static str, Vec<usize>)> {
        ensure!(!self.all.is_empty(), "{}: all targets are blank", path.display());
        let (name, rows) = match asked {
            None if !self.test.is_empty() => ("test", self.test),
            None if !self.dev.is_empty() => ("dev", self.dev),
            None | Some(PartName::All) => ("all", self.all),
            Some(PartName::Train) => ("train", self.train),
            Some(PartName::Dev) => ("dev", self.dev),
            Some(PartName::Test) => ("test", self.test),
        };
        ensure!(!rows.is_empty(), "{}: the data has no {name} part with targets", path.display());
        Ok((name, rows))
    }
}
