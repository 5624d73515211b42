//! The split that a data set comes with: a column, columns of masks, or files of ids.

use rustc_hash::FxHashMap;

use super::folder::Folder;
use super::header::Keys;
use super::{Column, GraphFormat, GraphSet, Reader, Records, Typing};
use crate::cell;
use crate::error::{Error, Setting, listed, quoted};
use crate::source::Source;
use crate::table::{Dialect, Row, Table};

/// A part of a split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// What a model learns from.
    Train,
    /// What chooses the best epoch.
    Dev,
    /// What measures the chosen model.
    Test,
}

impl Part {
    /// All three, in this order.
    pub const ALL: [Self; 3] = [Self::Train, Self::Dev, Self::Test];

    /// The part's name in lower case.
    pub fn name(self) -> &'static str {
        self.spellings()[0]
    }

    pub(super) fn spellings(self) -> &'static [&'static str] {
        match self {
            Self::Train => &["train", "training"],
            Self::Dev => &["dev", "val", "valid", "validation"],
            Self::Test => &["test", "testing"],
        }
    }

    fn with_endings(self, endings: &[&str]) -> Vec<String> {
        self.spellings()
            .iter()
            .flat_map(|stem| endings.iter().map(move |end| format!("{stem}{end}")))
            .collect()
    }
}

type Split = Vec<Option<Part>>;

fn assign(split: &mut Split, owner: usize, part: Part) -> Result<(), String> {
    match split[owner].replace(part) {
        Some(other) if other != part => {
            Err(format!("in both the {} and the {} part", other.name(), part.name()))
        }
        _ => Ok(()),
    }
}

impl Reader<'_> {
    pub(super) fn split(&self, folder: &Folder, set: &mut GraphSet) -> Result<(), Error> {
        if self.hints.typing == Typing::ForLinks {
            // Without it, the columns of a split of the nodes would be features.
            set.nodes.split = from_columns(&mut set.nodes, "split")?;
            return self.split_edges(set);
        }
        let is_ogb = set.format == GraphFormat::Ogb;
        let own_folder = is_ogb.then(|| self.ogb_split(folder)).transpose()?.flatten();
        let folder = own_folder.as_ref().unwrap_or(folder);
        let asked = self.hints.split_column.as_deref().filter(|_| own_folder.is_none());
        let is_found = asked.is_some_and(|name| set.nodes.column(name).or(set.graphs.column(name)).is_some());
        if let Some(name) = asked.filter(|_| !is_found && !self.hints.are_remembered) {
            let cause = format!("no table of nodes or graphs has a column {} for", quoted(name));
            return Err(folder.error(cause).naming(Setting::SplitColumn));
        }
        let heading = cell::heading(asked.filter(|_| is_found).unwrap_or("split"));
        for records in [&mut set.nodes, &mut set.graphs] {
            records.split = from_columns(records, &heading)?;
        }

        // Files like `train.txt` have then been read as edges.
        if set.edges.split.is_some() {
            return Ok(());
        }
        let (records, noun) =
            if set.graphs.count > 1 { (&mut set.graphs, "graph") } else { (&mut set.nodes, "node") };
        let had_column = records.split.is_some();
        for part in Part::ALL.into_iter().filter(|_| !is_found) {
            let endings = part.with_endings(&["", "_ids", "_idx", "_index", "_split"]);
            let Some(source) = folder.find(&endings.iter().map(String::as_str).collect::<Vec<_>>())? else {
                continue;
            };
            if had_column {
                let error = source.error("a column also gives the split; remove one, or choose it with");
                return Err(error.naming(Setting::SplitColumn));
            }
            self.add_part(records, noun, &source, part)?;
        }
        Ok(())
    }

    /// Adds what columns say to any split that the edges' files have given.
    pub(super) fn split_edges(&self, set: &mut GraphSet) -> Result<(), Error> {
        if self.hints.typing != Typing::ForLinks {
            return Ok(());
        }
        let asked = self.hints.split_column.as_deref();
        let found = asked.filter(|name| set.edges.column(name).is_some());
        if let Some(name) = asked.filter(|_| found.is_none() && !self.hints.are_remembered) {
            let file = set.edges.sheets.first().map_or("", |own| &own.file);
            let cause = format!("the edges have no column {} for", quoted(name));
            return Err(Error::new(file, None, cause).naming(Setting::SplitColumn));
        }
        if let Some(mut split) = from_columns(&mut set.edges, &cell::heading(found.unwrap_or("split")))? {
            split
                .iter_mut()
                .zip(set.edges.split.iter().flatten())
                .for_each(|(own, of_file)| *own = own.or(*of_file));
            set.edges.split = Some(split);
        }
        Ok(())
    }

    /// The folder `split/NAME` beside the raw files.
    fn ogb_split(&self, raw: &Folder) -> Result<Option<Folder>, Error> {
        let parent = raw.path.join("..").join("split");
        let entries =
            std::fs::read_dir(&parent).into_iter().flatten().flatten().filter(|own| own.path().is_dir());
        let mut names: Vec<_> = entries.map(|own| own.file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        let name = match (&names[..], &self.hints.split_column) {
            ([], _) => return Ok(None),
            (_, Some(asked)) if names.contains(asked) => asked,
            ([only], asked) if asked.is_none() || self.hints.are_remembered => only,
            _ => {
                let cause =
                    format!("the splits are {}; name one with", listed(names.iter().map(String::as_str)));
                return Err(Error::new(parent.display(), None, cause).naming(Setting::SplitColumn));
            }
        };
        Folder::list(&parent.join(name), self.hints.layout).map(Some)
    }

    fn add_part(&self, records: &mut Records, noun: &str, source: &Source, part: Part) -> Result<(), Error> {
        // Nodes of several types may share an id, which then stands for them all.
        let mut numbers = FxHashMap::<_, Vec<_>>::default();
        records
            .ids
            .iter()
            .zip(0..)
            .for_each(|(id, owner)| numbers.entry(id.as_str()).or_default().push(owner));
        let has_spaces = records.ids.iter().any(|id| id.contains(' '));
        let table = Table::of(source, if has_spaces { Dialect::Names } else { Dialect::Records });
        let is_node = |id: &str| Some(numbers.contains_key(cell::name(id)));
        let is_named = |row: &Row| self.hints.names_ids(row);
        let mut sheet =
            self.sheet(&table, &Keys { count: 1, is_headed: false, is_named: &is_named, is_node: &is_node })?;
        if part == Part::Train && sheet.lines.is_empty() {
            return Err(source.error(format!("there are no ids of {noun}s to train on")));
        }
        if sheet.columns.len() > 1 {
            return Err(
                sheet.error_at(0, format!("expected only the id of a {noun} in the {} part", part.name()))
            );
        }
        let (ids, count) = (sheet.take_first().unwrap_or_default(), records.count);
        let split = records.split.get_or_insert_with(|| vec![None; count]);
        for (row, id) in sheet.ids(&ids)?.into_iter().enumerate() {
            let owner = numbers.get(id).ok_or_else(|| format!("not among the {count} {noun}s"));
            let outcome =
                owner.and_then(|owners| owners.iter().try_for_each(|&owner| assign(split, owner, part)));
            outcome.map_err(|fault| sheet.error_at(row, format!("{noun} {} is {fault}", quoted(id))))?;
        }
        Ok(())
    }
}

/// Takes out the column with this heading, and any like `train_mask`.
fn from_columns(records: &mut Records, heading: &str) -> Result<Option<Split>, Error> {
    let masks = Part::ALL.map(|part| (Some(part), part.with_endings(&["mask"])));
    let (mut split, count) = (None, records.count);
    for (masked, headings) in masks.into_iter().chain([(None, vec![heading.to_owned()])]) {
        for sheet in records.sheets.iter_mut().filter(|sheet| sheet.has_header) {
            let has_heading = |name: &String| headings.contains(&cell::heading(name));
            let place = sheet
                .columns
                .iter()
                .position(|own| has_heading(&own.name) || own.alias.iter().any(has_heading));
            let Some(cells) = place.map(|place| sheet.columns.remove(place)) else { continue };
            let (column, split) =
                (Column::new(sheet, &cells), split.get_or_insert_with(|| vec![None; count]));
            for (owner, text) in column.filled() {
                let outcome = part_in(text, masked).and_then(|part| {
                    part.map_or(Ok(()), |part| assign(split, owner, part))
                        .map_err(|fault| format!("the row is {fault}"))
                });
                outcome.map_err(|cause| column.error_at(owner, &cause))?;
            }
        }
    }
    Ok(split)
}

/// The part that a cell names, or that it affirms if its column is the mask of one.
fn part_in(text: &str, masked: Option<Part>) -> Result<Option<Part>, String> {
    let word = cell::folded(text);
    let (found, expected) = match masked {
        Some(part) => (cell::truth(text).map(|is_in| is_in.then_some(part)), "1 or 0"),
        None if ["none", "unused"].contains(&word.as_str()) => return Ok(None),
        None => (
            Part::ALL.into_iter().find(|part| part.spellings().contains(&word.as_str())).map(Some),
            "train, dev, test or a blank",
        ),
    };
    found.ok_or_else(|| format!("expected {expected}, but found {}", quoted(text)))
}
