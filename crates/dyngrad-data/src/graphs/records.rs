//! What the files say about each node, each edge or each graph.

use rustc_hash::FxHashMap;

use super::sheet::{Cells, Sheet};
use super::{Column, Part};
use crate::cell;
use crate::error::{Error, listed, quoted};

/// The nodes, the edges or the graphs of a data set.
#[derive(Default)]
pub struct Records {
    /// How many there are.
    pub count: usize,
    /// The id of each node or graph.
    pub ids: Vec<String>,
    /// The part that each belongs to, if the files give a split.
    pub split: Option<Vec<Option<Part>>>,
    /// Whether a file lists only the features that are not zero, so that a column may be absent.
    pub omits_zeros: bool,
    pub(super) sheets: Vec<Sheet>,
}

impl Records {
    pub(super) fn with_ids(ids: Vec<String>) -> Self {
        Self { count: ids.len(), ids, ..Self::default() }
    }

    /// Ids that are numbers, in order.
    pub(super) fn numbered(ids: std::ops::Range<usize>) -> Self {
        Self::with_ids(ids.map(|id| id.to_string()).collect())
    }

    /// Adds the columns of files whose rows are these records in order. The file `counted_in` gave their number.
    pub(super) fn add_in_order(&mut self, sheets: Vec<Sheet>, counted_in: &str) -> Result<(), Error> {
        sheets.into_iter().try_for_each(|sheet| match sheet.lines.len() {
            rows if rows == self.count => self.add(sheet),
            rows => Err(sheet.error(format!("there are {rows} rows, but {counted_in} has {}", self.count))),
        })
    }

    /// Adds a file's columns.
    pub(super) fn add(&mut self, mut sheet: Sheet) -> Result<(), Error> {
        sheet.settle_unnamed();
        let known: rustc_hash::FxHashSet<_> = self.columns().map(|own| cell::heading(own.name())).collect();
        if let Some(repeated) = sheet.columns.iter().find(|new| known.contains(&cell::heading(&new.name))) {
            return Err(sheet.error(format!("another file also has a column {}", quoted(&repeated.name))));
        }
        self.sheets.push(sheet);
        Ok(())
    }

    /// Adds the columns of named files. Where several have one heading, each gets its file's name, as in `user.age`.
    pub(super) fn add_named(&mut self, mut sheets: Vec<(String, Sheet)>) {
        let mut counts = FxHashMap::<_, usize>::default();
        for (_, sheet) in &mut sheets {
            sheet.settle_unnamed();
            sheet.columns.iter().for_each(|own| *counts.entry(cell::heading(&own.name)).or_default() += 1);
        }
        for (name, mut sheet) in sheets {
            for column in sheet.columns.iter_mut().filter(|own| counts[&cell::heading(&own.name)] > 1) {
                let qualified = format!("{name}.{}", column.name);
                column.alias = Some(std::mem::replace(&mut column.name, qualified));
            }
            self.sheets.push(sheet);
        }
    }

    /// Records with one column that no file holds.
    pub fn of_column(name: &str, texts: impl ExactSizeIterator<Item = impl AsRef<str>>) -> Self {
        let (mut cells, count) = (Cells::named(name), texts.len());
        texts.enumerate().for_each(|(row, text)| cells.push(row, text.as_ref()));
        let sheet = Sheet { lines: vec![0; count], columns: vec![cells], ..Sheet::default() };
        Self { count, sheets: vec![sheet], ..Self::default() }
    }

    /// All columns but those of ids and of the split.
    pub fn columns(&self) -> impl Iterator<Item = Column<'_>> + Clone {
        self.sheets.iter().flat_map(|sheet| sheet.columns.iter().map(move |cells| Column::new(sheet, cells)))
    }

    /// The column of this name, in any letter case and spacing.
    pub fn column(&self, name: &str) -> Option<Column<'_>> {
        self.finder()(name)
    }

    /// A function that does what [`column`](Self::column) does, for many names.
    pub fn finder<'a>(&'a self) -> impl Fn(&str) -> Option<Column<'a>> {
        let aliases = self.columns().filter_map(|own| Some((own.alias()?, own)));
        let named = aliases.chain(self.columns().map(|own| (own.name(), own)));
        let columns: FxHashMap<_, _> = named.map(|(name, own)| (cell::heading(name), own)).collect();
        move |name| columns.get(&cell::heading(name)).copied()
    }

    /// The first few names of columns, for a message.
    pub fn column_names(&self) -> String {
        listed(self.columns().map(Column::name))
    }
}
