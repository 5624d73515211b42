//! The columns of one file. Zeros take no room, so sparse features stay sparse.

use dyngrad::host::checks::check_fits;
use rustc_hash::FxHashSet;

use super::header::Keys;
use super::{CellRules, Reader};
use crate::cell;
use crate::error::{Error, Setting, listed, quoted};
use crate::source::Source;
use crate::table::{MOST_COLUMNS, Row, Table};

#[derive(Default)]
pub(super) struct Cells {
    pub name: String,
    /// The name that it would have if its header, which is written as a comment, were one; or if no other file had it.
    pub alias: Option<String>,
    /// The cells that are not `0`, end to end.
    text: String,
    /// The row of each of those, and where it ends.
    ends: Vec<(u32, u32)>,
}

impl Cells {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Rows must come in order.
    pub fn push(&mut self, row: usize, text: &str) {
        if text != "0" {
            self.text += text;
            self.ends.push((row as u32, self.text.len() as u32));
        }
    }

    /// Whether no two of its `rows` are the same.
    pub fn is_distinct(&self, rows: usize) -> bool {
        let mut seen = FxHashSet::default();
        self.texts().take(rows).all(|text| seen.insert(text))
    }

    pub fn last_row(&self) -> Option<usize> {
        self.ends.last().map(|&(row, _)| row as usize)
    }

    /// The cells that are not `0`, with their rows.
    pub fn written(&self) -> impl Iterator<Item = (usize, &str)> + Clone {
        self.ends.iter().scan(0, |start, &(row, end)| {
            Some((row as usize, &self.text[std::mem::replace(start, end as usize)..end as usize]))
        })
    }

    /// The text of every row, and then zeros for ever.
    pub fn texts(&self) -> impl Iterator<Item = &str> + Clone {
        let mut written = self.written().peekable();
        (0..).map(move |row| written.next_if(|&(own, _)| own == row).map_or("0", |(_, text)| text))
    }
}

#[derive(Default)]
pub(super) struct Sheet {
    pub file: String,
    /// The line of each row.
    pub lines: Vec<u32>,
    /// The node or graph that each row describes, unless that is the row's own number.
    pub owners: Option<Vec<u32>>,
    pub columns: Vec<Cells>,
    pub has_header: bool,
    pub is_header_commented: bool,
    /// Whether `-1` may stand for a missing label, as in the Planetoid sets.
    pub has_planetoid_labels: bool,
    pub rules: CellRules,
}

impl Reader<'_> {
    /// Reads rows of equal length. Without a header, the columns are `column_1` and so on.
    pub(super) fn sheet(&self, table: &Table, keys: &Keys) -> Result<Sheet, Error> {
        let top = keys.top(table)?;
        let mut sheet = self.sheet_of_width(table.source, top.width)?;
        (sheet.has_header, sheet.is_header_commented) = (top.header.is_some(), top.is_commented);
        if let Some(header) = &top.header {
            let mut seen = FxHashSet::default();
            for (place, (column, name)) in sheet.columns.iter_mut().zip(header.cells()).enumerate() {
                // Both ends of an edge may have one heading.
                if !name.is_empty() && !seen.insert(cell::heading(name)) && place >= keys.count {
                    return Err(table.error_at(header, format!("two columns are called {}", quoted(name))));
                }
                let numbered = std::mem::replace(&mut column.name, cell::tidy(name).into());
                column.alias = top.is_commented.then_some(numbered);
            }
        }
        let mut last = None;
        for row in table.rows(&top) {
            sheet.push(last.insert(row?))?;
        }
        self.note(table.source.notes());
        match last.filter(|row| ["Total", "Totals", "TOTAL", "Grand Total"].contains(&row.field(0))) {
            Some(row) if (keys.is_node)(row.field(0)) != Some(true) => {
                Err(table.error_at(&row, "the last row holds totals; remove it"))
            }
            _ => Ok(sheet),
        }
    }

    /// A sheet without rows, whose columns are `column_1` and so on.
    pub(super) fn sheet_of_width(&self, source: &Source, width: usize) -> Result<Sheet, Error> {
        if width > MOST_COLUMNS {
            return Err(source.error(format!("there are more columns than the limit of {MOST_COLUMNS}")));
        }
        // The cells, and then the ids of each row as they are joined.
        let bytes = 2 * source.text().len() + 64 * source.text().lines().count();
        check_fits(bytes, 1).map_err(|_| Error::of_memory(source.name()))?;
        let columns = (1..=width).map(|number| Cells::named(format!("column_{number}"))).collect();
        Ok(Sheet { file: source.name().into(), columns, rules: self.hints.cells.clone(), ..Sheet::default() })
    }

    /// Takes out the column that a `setting` named, or else the first with one of the `usual` headings.
    pub(super) fn key_column(
        &self,
        sheet: &mut Sheet,
        (setting, asked): (Setting, Option<&String>),
        usual: &[&str],
    ) -> Result<Option<Cells>, Error> {
        match asked.map(|name| (name, sheet.take(&[&cell::heading(name)]))) {
            Some((_, Some(column))) => Ok(Some(column)),
            Some((name, None)) if !self.hints.are_remembered => {
                let names = listed(sheet.columns.iter().map(|column| column.name.as_str()));
                let error = sheet.error(format!("there is no column {} for", quoted(name)));
                Err(error.naming_before(setting, format!("; the columns are {names}")))
            }
            _ => Ok(sheet.take(usual)),
        }
    }
}

impl Sheet {
    pub fn push(&mut self, row: &Row) -> Result<(), Error> {
        let (number, width) = (self.lines.len(), self.columns.len());
        self.lines.push(row.line as u32);
        if !row.fits(width) {
            let (count, others) =
                (row.fields.len(), if self.has_header { "the header has" } else { "most have" });
            let may_be_named = self.has_header && number == 0 && count == width + 1;
            let advice = if may_be_named {
                "; if the rows start with their names, as R writes them, add a heading for those"
            } else if number == 0 && count == 1 && row.field(0).parse::<u64>().is_ok() {
                "; if it only counts the rows, remove it"
            } else {
                ""
            };
            let fields = if count == 1 { "field" } else { "fields" };
            return Err(
                self.error_at(number, format!("this row has {count} {fields}, but {others} {width}{advice}"))
            );
        }
        self.columns
            .iter_mut()
            .zip(row.cells())
            .for_each(|(column, text)| column.push(number, &cell::tidy(text)));
        Ok(())
    }

    pub fn error(&self, cause: impl Into<String>) -> Error {
        Error::new(&self.file, None, cause)
    }

    pub fn error_at(&self, row: usize, cause: impl Into<String>) -> Error {
        Error::new(&self.file, self.lines.get(row).map(|&line| line as usize), cause)
    }

    /// Removes the column with the earliest of `headings`.
    pub fn take(&mut self, headings: &[&str]) -> Option<Cells> {
        let own: Vec<_> = self.columns.iter().map(|column| cell::heading(&column.name)).collect();
        let place = headings.iter().find_map(|heading| own.iter().position(|own| own == heading))?;
        Some(self.columns.remove(place))
    }

    /// Moves two columns to the front.
    pub fn put_first(&mut self, [first, second]: [usize; 2]) {
        self.columns[..=second].rotate_right(1);
        self.columns[..=first + usize::from(first < second)].rotate_right(1);
    }

    /// The different ids in a column.
    pub fn distinct<'c>(&self, column: &'c Cells) -> FxHashSet<&'c str> {
        column.texts().take(self.lines.len()).map(cell::name).collect()
    }

    pub fn take_first(&mut self) -> Option<Cells> {
        (!self.columns.is_empty()).then(|| self.columns.remove(0))
    }

    /// Calls the columns `stem_1` and so on.
    pub fn number_columns(&mut self, stem: &str) {
        self.name_columns(|number| format!("{stem}_{number}"));
    }

    /// As [`number_columns`](Self::number_columns), but a lone column is just `label`.
    pub fn name_labels(&mut self) {
        if self.columns.len() == 1 {
            self.name_columns(|_| "label".into())
        } else {
            self.number_columns("label")
        }
    }

    fn name_columns(&mut self, name: impl Fn(usize) -> String) {
        for (number, column) in (1..).zip(&mut self.columns) {
            *column.alias.as_mut().unwrap_or(&mut column.name) = name(number);
        }
    }

    /// Leaves out the index that pandas and R write first, and empty columns. Others without a name get one.
    pub fn settle_unnamed(&mut self) {
        let (rows, mut number) = (self.lines.len(), 0);
        self.columns.retain_mut(|column| {
            number += 1;
            if !column.name.is_empty() && column.name != "Unnamed: 0" {
                return true;
            }
            column.name = format!("unnamed_{number}");
            let is_index = number == 1 && column.is_distinct(rows);
            !is_index && column.texts().take(rows).any(|text| !text.is_empty())
        });
    }

    /// The ids in a column that was taken from this sheet, none of which may be empty.
    pub fn ids<'c>(&self, column: &'c Cells) -> Result<Vec<&'c str>, Error> {
        let ids: Vec<_> = column.texts().take(self.lines.len()).map(cell::name).collect();
        match ids.iter().position(|id| id.is_empty()) {
            Some(row) => {
                Err(self.error_at(row, format!("the id in column {} is empty", quoted(&column.name))))
            }
            None => Ok(ids),
        }
    }

    pub fn owner(&self, row: usize) -> usize {
        self.owners.as_ref().map_or(row, |owners| owners[row] as usize)
    }
}
