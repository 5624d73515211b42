//! Tells the header of a table of graph data from its first row.

use crate::cell;
use crate::error::Error;
use crate::table::{Row, Table, Top};

/// Headings that show a comment to be a header, whatever it calls the ids.
const VALUE_HEADINGS: [&str; 3] = ["weight", "label", "split"];

/// What a kind of file starts its rows with.
pub(super) struct Keys<'a> {
    /// The number of ids. There are none where a row is known by its place.
    pub count: usize,
    /// Whether the kind has a header unless its first row is plainly data.
    pub is_headed: bool,
    /// Whether a row has the usual headings of those ids.
    pub is_named: &'a dyn Fn(&Row) -> bool,
    /// Whether an id is a node's, if the other files can say.
    pub is_node: &'a dyn Fn(&str) -> Option<bool>,
}

impl Keys<'static> {
    pub const NONE: Self = Self { count: 0, is_headed: false, is_named: &|_| false, is_node: &|_| None };
}

fn is_blank(text: &str) -> bool {
    cell::is_missing(text) || cell::is_placeholder(text)
}

fn is_word(text: &str) -> bool {
    !is_blank(text) && !cell::looks_numeric(text)
}

/// The first cells below one of `row`, without blanks.
fn below<'t>(table: &'t Table, row: &Row, place: usize) -> impl Iterator<Item = &'t str> + use<'t> {
    let rows = &table.sample[table.sample.partition_point(|own| own.line <= row.line)..];
    rows.iter().map(move |own| own.field(place)).filter(|text| !is_blank(text))
}

fn has_word_over_numbers(table: &Table, row: &Row) -> bool {
    (row.cells().enumerate().filter(|(_, text)| is_word(text))).any(|(place, _)| {
        below(table, row, place).next().is_some() && below(table, row, place).all(cell::looks_numeric)
    })
}

impl Keys<'_> {
    pub fn top<'s>(&self, table: &Table<'s>) -> Result<Top<'s>, Error> {
        let is_named = |row: &Row| {
            let is_in_sample = table.sample.iter().any(|own| own.line == row.line);
            let next = || table.sample.iter().find(|own| own.line > row.line);
            (self.is_named)(row)
                || row.filled().all(is_word)
                    && match is_in_sample {
                        true => has_word_over_numbers(table, row) && !self.has_known_word(table, row),
                        false if self.count == 0 => false,
                        false if self.is_headed => next().is_some_and(|own| !own.filled().all(is_word)),
                        false => row
                            .filled()
                            .skip(self.count)
                            .any(|name| VALUE_HEADINGS.contains(&&*cell::heading(name))),
                    }
        };
        let is_data = |row: &Row| {
            let is_id = |id| cell::looks_numeric(id) || self.is_known(table, row, id);
            row.filled().take(self.count.max(1)).any(is_id)
        };
        table.top(is_named, is_data, |row| self.is_header(table, row))
    }

    fn is_known(&self, table: &Table, row: &Row, id: &str) -> bool {
        (self.is_node)(&cell::tidy(id)) == Some(true) || table.recurs(id, row.line)
    }

    /// No heading is an id, or comes again as a value.
    fn has_known_word(&self, table: &Table, row: &Row) -> bool {
        row.cells().enumerate().filter(|(_, text)| is_word(text)).any(|(place, text)| {
            match place < self.count {
                true => self.is_known(table, row, text),
                false => !self.is_headed && table.recurs(text, row.line),
            }
        })
    }

    fn is_header(&self, table: &Table, row: &Row) -> Option<bool> {
        let ids = || row.cells().take(self.count);
        let is_last = table.sample.last().is_none_or(|last| last.line <= row.line);
        let is_over_words =
            |place| below(table, row, place).next().is_some() && below(table, row, place).all(is_word);
        if self.count == 0 || self.has_known_word(table, row) {
            Some(false)
        } else if row.field(0).is_empty()
            && [["0", "1"], ["1", "2"]].iter().any(|own| below(table, row, 0).take(2).eq(*own))
        {
            // pandas and R leave the heading of their index empty.
            Some(true)
        } else if row.filled().any(cell::looks_numeric) {
            // Years and the numbers that pandas gives to columns are headings too.
            let is_odd = ids().enumerate().any(|(place, id)| {
                if is_word(id) {
                    self.is_headed
                } else {
                    is_over_words(place) && (self.is_node)(id) != Some(true)
                }
            });
            (!is_odd && !has_word_over_numbers(table, row)).then_some(false)
        } else if self.is_headed || (self.count > 1 && ids().all(|id| (self.is_node)(id) == Some(false))) {
            Some(true)
        } else {
            is_last.then_some(false)
        }
    }
}
