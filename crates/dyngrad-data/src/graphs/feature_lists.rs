//! Features without a header: each node's id, and then all its values or just the columns that are set.

use super::rows::{Header, Row, Rows};
use super::sheet::{Cells, MOST_COLUMNS, Sheet};
use super::{Reader, cell};
use crate::Vocabulary;
use crate::source::{Error, quoted};

/// A column's number and its value, from `7` or `7:0.5`.
fn entry(field: &str) -> Option<(u64, &str)> {
    let (column, value) = field.split_once(':').unwrap_or((field, "1"));
    Some((cell::name(column).parse().ok()?, value))
}

fn is_list(row: &Row) -> bool {
    row.filled().skip(1).all(|field| entry(field).is_some())
}

/// Whether the rows list columns. Rows of values are equally long, and show fractions or repeats.
pub(super) fn are_lists(rows: &Rows) -> bool {
    let data = &rows.sample[rows.top(Header::Optional, |_| false).0..];
    let repeats = |row: &Row| row.filled().skip(1).collect::<Vocabulary>().entries().len() + 1 < row.reach();
    let values = || data.iter().flat_map(|row| row.filled().skip(1));
    let are_values = data.iter().any(|row| repeats(row) || !is_list(row))
        || values().all(|own| cell::truth(own).is_some());
    !(are_values
        && crate::text::most(data, |row| row.reach() == rows.width())
        && data.iter().all(|row| row.fields.len() >= rows.width()))
}

impl Reader<'_> {
    /// The columns, called `feature_` and their number, and the ids of the rows.
    pub(super) fn feature_lists(&mut self, rows: &Rows) -> Result<(Sheet, Cells), Error> {
        let is_title = |row: &&Row| !is_list(row) && !cell::looks_numeric(row.field(0));
        let titles = rows.sample.iter().take_while(is_title).count();
        rows.note_titles(titles, &mut self.notes);
        let (mut sheet, mut ids) = (self.empty_sheet(rows.source.name()), Cells::named("id"));
        let mut columns = std::collections::BTreeMap::new();
        for (number, row) in rows.after(titles).enumerate() {
            let row = row?;
            let fail = |cause: String| rows.source.error_at(row.line, cause);
            for field in row.fields.iter().skip(1).filter(|field| !field.is_empty()) {
                let (column, value) = entry(field).ok_or_else(|| {
                    fail(format!("expected a column's number, as in 7 or 7:0.5, but found {}", quoted(field)))
                })?;
                let cells =
                    columns.entry(column).or_insert_with(|| Cells::named(format!("feature_{column}")));
                if cells.last_row() == Some(number) {
                    return Err(fail(format!(
                        "column {column} is listed twice; rows of values must be equally long"
                    )));
                }
                cells.push(number, value);
                if columns.len() > MOST_COLUMNS {
                    return Err(fail(format!("there are more columns than the limit of {MOST_COLUMNS}")));
                }
            }
            ids.push(number, row.field(0));
            sheet.lines.push(row.line as u32);
        }
        sheet.columns = columns.into_values().collect();
        Ok((sheet, ids))
    }
}
