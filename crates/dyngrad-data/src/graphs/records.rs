//! What the files say about each node, each edge or each graph.

use super::sheet::{Cells, Column, Sheet, listed};
use super::{Part, cell};
use crate::source::{Error, quoted};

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

    /// Adds a file's columns. Those without a name, like the index that pandas writes, are left out.
    pub(super) fn add(&mut self, mut sheet: Sheet) -> Result<(), Error> {
        sheet.columns.retain(|column| !column.name.is_empty() && column.name != "Unnamed: 0");
        let known: rustc_hash::FxHashSet<_> = self.columns().map(|own| cell::heading(own.name())).collect();
        if let Some(twin) = sheet.columns.iter().find(|new| known.contains(&cell::heading(&new.name))) {
            return Err(sheet.error(format!("another file also has a column {}", quoted(&twin.name))));
        }
        self.sheets.push(sheet);
        Ok(())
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
        self.sheets.iter().flat_map(|sheet| sheet.columns.iter().map(move |cells| Column { sheet, cells }))
    }

    /// The column of this name, in any letter case and spacing.
    pub fn column(&self, name: &str) -> Option<Column<'_>> {
        let heading = cell::heading(name);
        self.columns().find(|column| cell::heading(column.name()) == heading)
    }

    /// The first few names of columns, for a message.
    pub fn column_names(&self) -> String {
        listed(self.columns().map(Column::name))
    }
}
