//! Features without a header: each node's id, and then all its values or just the columns that are set.

use super::header::Keys;
use super::sheet::{Cells, Sheet};
use super::{FeatureRows, Reader};
use crate::counting::most;
use crate::error::{Error, Setting, quoted};
use crate::table::{MOST_COLUMNS, Row, Table};
use crate::{Vocabulary, cell};

/// A column's number and its value, from `7` or `7:0.5`.
fn entry(field: &str) -> Option<(u64, &str)> {
    let (column, value) = field.split_once(':').unwrap_or((field, "1"));
    Some((cell::name(column).parse().ok()?, value))
}

fn is_list(row: &Row) -> bool {
    row.filled().skip(1).all(|field| entry(&cell::tidy(field)).is_some())
}

fn is_title(row: &&Row) -> bool {
    !is_list(row) && !cell::looks_numeric(row.field(0))
}

impl Reader<'_> {
    /// Whether the rows list columns. Rows of values are equally long, or come under a header.
    pub(super) fn are_lists(&self, table: &Table, keys: &Keys) -> Result<bool, Error> {
        let (titles, data) = table.sample.split_at(table.sample.iter().take_while(is_title).count());
        let has_width = |row: &Row| row.fields.len() >= table.width;
        let cells = || data.iter().flat_map(|row| row.filled().skip(1));
        let repeats = |row: &Row| row.filled().skip(1).collect::<Vocabulary>().len() + 1 < row.reach();
        let are_values = data.iter().any(|row| repeats(row) || !is_list(row))
            || cells().all(|own| cell::truth(own).is_some());
        let is_even = data.iter().all(has_width) && most(data, |row| row.reach() == table.width);
        if let Some(asked) = self.hints.feature_rows {
            Ok(asked == FeatureRows::Lists)
        } else if (is_even && are_values)
            || titles.iter().chain(data.first()).any(|row| has_width(row) && (keys.is_named)(row))
        {
            Ok(false)
        } else if !data.iter().all(|row| row.fits(table.width)) || cells().any(|own| own.contains(':')) {
            Ok(true)
        } else if keys.top(table)?.header.is_some() || data.is_empty() {
            Ok(false)
        } else if let Some(known) = &self.hints.model_features {
            // Values are numbered from 1 to the length of a row.
            let mut numbers = known.iter().filter_map(|name| name.strip_prefix("feature_")?.parse().ok());
            Ok(numbers.any(|number| !(1..table.width).contains(&number)))
        } else {
            let cause = format!(
                "{} either holds values or lists the columns that are set; choose with",
                quoted(data[0].text)
            );
            Err(table.error_at(&data[0], cause).naming(Setting::FeatureRows))
        }
    }

    /// The columns, called `feature_` and their number, and the ids of the rows.
    pub(super) fn feature_lists(&self, table: &Table) -> Result<(Sheet, Cells), Error> {
        let mut first_line = 0;
        for title in table.sample.iter().take_while(is_title) {
            table.source.skip_title(title.line, title.text);
            first_line = title.line + 1;
        }
        self.note(table.source.notes());
        let (mut sheet, mut ids) = (self.sheet_of_width(table.source, 0)?, Cells::named("id"));
        let mut columns = std::collections::BTreeMap::new();
        for (number, row) in table.ragged_rows(is_list).filter(|row| row.line >= first_line).enumerate() {
            let fail = |cause: String| table.error_at(&row, cause);
            for field in row.cells().skip(1).map(cell::tidy).filter(|field| !field.is_empty()) {
                let (column, value) = entry(&field).ok_or_else(|| {
                    fail(format!(
                        "expected a column's number, as in 7 or 7:0.5, but found {}",
                        quoted(&field)
                    ))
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
            ids.push(number, &cell::tidy(row.field(0)));
            sheet.lines.push(row.line as u32);
        }
        sheet.columns = columns.into_values().collect();
        Ok((sheet, ids))
    }
}
