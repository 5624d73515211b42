//! A column as its users see it: which cells are blank, and what the others are worth.

use super::sheet::{Cells, Sheet};
use super::{Part, Records};
use crate::cell;
use crate::counting::most;
use crate::error::{Error, Setting, quoted};

/// What a user says about the cells of all tables.
#[derive(Clone, Debug, Default)]
pub struct CellRules {
    /// Whether numbers are written like `12,5`.
    pub decimal_comma: bool,
    /// Cells that hold no value. A number counts only in a target.
    pub blank: Vec<String>,
    /// Placeholders, such as `NA` or `-1`, that are classes.
    pub not_blank: Vec<String>,
}

/// Which cells are blank, besides those that always are.
#[derive(Clone, Copy, PartialEq)]
enum View {
    /// Placeholders are.
    Numbers,
    /// Placeholders are not.
    Names,
    /// Placeholders are, unless they are said to be names. So is `-1` in a column that `has_minus_one`.
    Target { is_numeric: bool, has_minus_one: bool },
}

/// A column of a file. Its cells come with the numbers of the nodes, edges or graphs that own them.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    sheet: &'a Sheet,
    cells: &'a Cells,
    view: View,
}

fn has(texts: &[String], text: &str) -> bool {
    texts.iter().any(|own| cell::name(own) == cell::name(text))
}

impl<'a> Column<'a> {
    pub(super) fn new(sheet: &'a Sheet, cells: &'a Cells) -> Self {
        Self { sheet, cells, view: View::Numbers }
    }

    /// As the header spells it.
    pub fn name(self) -> &'a str {
        &self.cells.name
    }

    /// The name of the column's file.
    pub fn file(self) -> &'a str {
        &self.sheet.file
    }

    /// The nodes, edges or graphs that its file has a row for.
    pub fn owners(self) -> impl Iterator<Item = usize> + Clone {
        (0..self.sheet.lines.len()).map(|row| self.sheet.owner(row))
    }

    /// Whether its file has a header.
    pub fn is_headed(self) -> bool {
        self.sheet.has_header
    }

    /// Whether a user's `name` refers to it, in any letter case and spacing.
    pub fn is_called(self, name: &str) -> bool {
        self.alias().into_iter().chain([self.name()]).any(|own| cell::heading(own) == cell::heading(name))
    }

    /// Its other name, such as `age` for `user.age`.
    pub fn alias(self) -> Option<&'a str> {
        self.cells.alias.as_deref()
    }

    /// The same column, with `NA` and the like for names as any other.
    pub fn as_names(self) -> Self {
        Self { view: View::Names, ..self }
    }

    fn is_blank(self, text: &str) -> bool {
        let CellRules { blank, not_blank, .. } = &self.sheet.rules;
        let is_declared =
            || has(blank, text) && (matches!(self.view, View::Target { .. }) || cell::number(text).is_none());
        let is_placeholder = match self.view {
            View::Numbers => cell::is_placeholder(text),
            View::Names => false,
            View::Target { .. } if !text.is_empty() && has(not_blank, text) => return false,
            View::Target { .. } => cell::is_placeholder(text) || self.is_in_doubt(text),
        };
        cell::is_missing(text) || is_placeholder || is_declared()
    }

    /// Whether a cell of a target could be a class or a blank.
    fn is_in_doubt(self, text: &str) -> bool {
        match self.view {
            View::Target { is_numeric: false, .. } => cell::is_placeholder(text),
            View::Target { has_minus_one, .. } => has_minus_one && cell::name(text) == "-1",
            View::Numbers | View::Names => false,
        }
    }

    /// The cells that are not blank, in the order of the file.
    pub fn filled(self) -> impl Iterator<Item = (usize, &'a str)> + Clone {
        let cells = self.owners().zip(self.cells.texts());
        cells.filter(move |(_, text)| !self.is_blank(text))
    }

    /// Those of the [`filled`](Self::filled) cells that are not `0`, at no cost for the others.
    pub fn not_zero(self) -> impl Iterator<Item = (usize, &'a str)> + Clone {
        let cells = self.cells.written().filter(move |(_, text)| !self.is_blank(text));
        cells.map(|(row, text)| (self.sheet.owner(row), text))
    }

    /// Whether zeros fill more than half of the column.
    pub fn is_mostly_zero(self) -> bool {
        let others = self.cells.written().filter(|(_, text)| cell::number(text) != Some(0.0));
        2 * others.count() < self.sheet.lines.len()
    }

    /// The value of the cell `text` that belongs to `owner`.
    pub fn number(self, owner: usize, text: &str) -> Result<f64, Error> {
        let (value, advice, setting) = match self.sheet.rules.decimal_comma {
            true if text.contains('.') => (None, "a number has no points with", Setting::DecimalComma),
            true => (
                cell::number(&text.replace(',', ".")),
                "write it like -1234,5, leave it blank, or",
                Setting::Names,
            ),
            false if text.contains(',') => {
                (None, "write it like -1234.5, or for 12,5 give", Setting::DecimalComma)
            }
            false => (cell::number(text), "write it like -1234.5, leave it blank, or", Setting::Names),
        };
        value.ok_or_else(|| {
            self.error_at(owner, &format!("{} is not a number; {advice}", quoted(text))).naming(setting)
        })
    }

    /// An error that names the file, the line of `owner` and the column.
    pub fn error_at(self, owner: usize, cause: &str) -> Error {
        let row = (0..self.sheet.lines.len()).find(|&row| self.sheet.owner(row) == owner);
        self.sheet.error_at(row.unwrap_or(usize::MAX), format!("column {}: {cause}", quoted(self.name())))
    }
}

impl Records {
    /// One of these records' columns as a target, in which a blank costs its row.
    ///
    /// So a cell that could be a class or a blank is an error, unless the rules say which it is or the split
    /// leaves its row out.
    pub fn as_target<'a>(&self, column: Column<'a>) -> Result<Column<'a>, Error> {
        let (Column { sheet, cells, .. }, texts) =
            (column, || column.filled().map(|(_, text)| cell::name(text)));
        let has_placeholder = cells.written().any(|(_, text)| cell::is_placeholder(text));
        let is_numeric = !has_placeholder || most(texts(), cell::looks_numeric);
        let has_minus_one = sheet.has_planetoid_labels
            && texts().any(|text| text == "0")
            && texts().all(|text| text == "-1" || text.parse::<u32>().is_ok());
        let is_numeric = is_numeric || (texts().next().is_none() && sheet.rules.not_blank.is_empty());
        let target = Column { view: View::Target { is_numeric, has_minus_one }, ..column };

        let split = self.split.as_ref().filter(|split| split.contains(&Some(Part::Train)));
        let is_open = |&(row, text): &(usize, &str)| {
            target.is_in_doubt(text)
                && !has(&sheet.rules.blank, text)
                && !has(&sheet.rules.not_blank, text)
                && split.is_none_or(|split| split[sheet.owner(row)].is_some())
        };
        match cells.written().find(is_open) {
            Some((row, text)) => {
                let cause = format!("{} is either a class or a blank; choose with", quoted(text));
                Err(target.error_at(sheet.owner(row), &cause).naming(Setting::Blank))
            }
            None => Ok(target),
        }
    }
}
