//! The columns of one file. Zeros take no room, so sparse features stay sparse.

use rustc_hash::FxHashSet;

use super::rows::{Header, Row, Rows};
use super::{Reader, cell};
use crate::source::{Error, quoted};

/// The most columns in a file.
pub const MOST_COLUMNS: usize = 1_000_000;

#[derive(Default)]
pub(super) struct Cells {
    pub name: String,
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

    pub fn last_row(&self) -> Option<usize> {
        self.ends.last().map(|&(row, _)| row as usize)
    }

    fn written(&self) -> impl Iterator<Item = (usize, &str)> + Clone {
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
    pub decimal_comma: bool,
}

impl Reader<'_> {
    /// Reads rows of equal length. Without a header, the columns are `column_1` and so on.
    pub(super) fn sheet(
        &mut self,
        rows: &Rows,
        header: Header,
        is_known_header: impl Fn(&Row) -> bool,
    ) -> Result<Sheet, Error> {
        let (source, (above, header)) = (rows.source, rows.top(header, is_known_header));
        rows.note_titles(above - usize::from(header.is_some()), &mut self.notes);
        let width = header.map_or(rows.width(), Row::reach);
        if width > MOST_COLUMNS {
            return Err(source.error(format!("there are {width} columns; the limit is {MOST_COLUMNS}")));
        }
        let name =
            |place| header.map_or_else(|| format!("column_{}", place + 1), |row| row.field(place).into());
        let mut sheet = self.empty_sheet(source.name());
        (sheet.columns, sheet.has_header) =
            ((0..width).map(name).map(Cells::named).collect(), header.is_some());
        let mut seen = FxHashSet::default();
        if let Some(row) = header
            && let Some(name) = row.filled().find(|name| !seen.insert(cell::heading(name)))
        {
            return Err(source.error_at(row.line, format!("two columns are called {}", quoted(name))));
        }

        let mut last = None;
        for row in rows.after(above) {
            let row = row?;
            if row.fields.len() < width || row.reach() > width {
                if row.field(0).starts_with('#') {
                    continue;
                }
                let (count, others) =
                    (row.fields.len(), if header.is_some() { "the header has" } else { "most have" });
                return Err(
                    source.error_at(row.line, format!("this row has {count} fields, but {others} {width}"))
                );
            }
            let number = sheet.lines.len();
            sheet.columns.iter_mut().zip(&row.fields).for_each(|(column, text)| column.push(number, text));
            sheet.lines.push(row.line as u32);
            last = Some(row);
        }
        match last.filter(|row| ["Total", "Totals", "TOTAL", "Grand Total"].contains(&row.field(0))) {
            Some(row) => Err(source.error_at(row.line, "the last row holds totals; remove it")),
            None => Ok(sheet),
        }
    }

    pub(super) fn empty_sheet(&self, file: &str) -> Sheet {
        Sheet { file: file.into(), decimal_comma: self.hints.decimal_comma, ..Sheet::default() }
    }

    /// Takes out the column that `flag` named, or else the first with one of the `usual` headings.
    pub(super) fn key_column(
        &self,
        sheet: &mut Sheet,
        (flag, asked): (&str, Option<&String>),
        usual: &[&str],
    ) -> Result<Option<Cells>, Error> {
        match asked.map(|name| (name, sheet.take(&[&cell::heading(name)]))) {
            Some((_, Some(column))) => Ok(Some(column)),
            Some((name, None)) if !self.hints.are_remembered => Err(sheet.error(format!(
                "there is no column {} for {flag}; the columns are {}",
                quoted(name),
                listed(sheet.columns.iter().map(|column| column.name.as_str()))
            ))),
            _ => Ok(sheet.take(usual)),
        }
    }
}

impl Sheet {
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

    pub fn take_first(&mut self) -> Option<Cells> {
        (!self.columns.is_empty()).then(|| self.columns.remove(0))
    }

    /// Calls the columns `stem_1` and so on.
    pub fn number_columns(&mut self, stem: &str) {
        (1..).zip(&mut self.columns).for_each(|(number, column)| column.name = format!("{stem}_{number}"));
    }

    /// As [`number_columns`](Self::number_columns), but a lone column is just `label`.
    pub fn name_labels(&mut self) {
        match &mut self.columns[..] {
            [only] => only.name = "label".into(),
            _ => self.number_columns("label"),
        }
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

    fn owner(&self, row: usize) -> usize {
        self.owners.as_ref().map_or(row, |owners| owners[row] as usize)
    }
}

/// The first few names, for a message.
pub(super) fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut names: Vec<_> = names.take(13).map(quoted).collect();
    names.iter_mut().skip(12).for_each(|name| *name = "...".into());
    if names.is_empty() { "none".into() } else { names.join(", ") }
}

/// A column of a file. Its cells come with the numbers of the nodes, edges or graphs that own them.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    pub(super) sheet: &'a Sheet,
    pub(super) cells: &'a Cells,
}

impl<'a> Column<'a> {
    /// As the header spells it.
    pub fn name(self) -> &'a str {
        &self.cells.name
    }

    /// The name of the column's file.
    pub fn file(self) -> &'a str {
        &self.sheet.file
    }

    /// The cells that are not blank, in the order of the file.
    pub fn filled(self) -> impl Iterator<Item = (usize, &'a str)> + Clone {
        let cells = (0..self.sheet.lines.len()).map(|row| self.sheet.owner(row)).zip(self.cells.texts());
        cells.filter(|(_, text)| !cell::is_blank(text))
    }

    /// Those of the [`filled`](Self::filled) cells that are not `0`, at no cost for the others.
    pub fn not_zero(self) -> impl Iterator<Item = (usize, &'a str)> + Clone {
        let cells = self.cells.written().filter(|(_, text)| !cell::is_blank(text));
        cells.map(|(row, text)| (self.sheet.owner(row), text))
    }

    /// Whether zeros fill more than half of the column.
    pub fn is_mostly_zero(self) -> bool {
        let others = self.cells.written().filter(|(_, text)| cell::number(text) != Some(0.0));
        2 * others.count() < self.sheet.lines.len()
    }

    /// The value of the cell `text` that belongs to `owner`.
    pub fn number(self, owner: usize, text: &str) -> Result<f64, Error> {
        let (value, advice) = match self.sheet.decimal_comma {
            true if text.contains('.') => (None, "with --decimal-comma, a number has no points"),
            true => (cell::number(&text.replace(',', ".")), "write it like -1234,5"),
            false if text.contains(',') => (None, "write it like -1234.5, or give --decimal-comma for 12,5"),
            false => (
                cell::number(text),
                "write it like -1234.5, leave it blank, or name the column in --categorical or --ignore",
            ),
        };
        value.ok_or_else(|| self.error_at(owner, &format!("{} is not a number; {advice}", quoted(text))))
    }

    /// An error that names the file, the line of `owner` and the column.
    pub fn error_at(self, owner: usize, cause: &str) -> Error {
        let row = (0..self.sheet.lines.len()).find(|&row| self.sheet.owner(row) == owner);
        self.sheet.error_at(row.unwrap_or(usize::MAX), format!("column {}: {cause}", quoted(self.name())))
    }
}
