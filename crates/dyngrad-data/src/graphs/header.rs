//! Tells the header of a table of graph data from its first row.

use super::edge_list::names_an_end;
use super::tables::names_an_id;
use crate::cell;
use crate::error::{Error, Setting, quoted};
use crate::table::{Preamble, Row, Separator, Table};

/// Headings that show a comment to be a header, whatever it calls the ids.
const VALUE_HEADINGS: [&str; 3] = ["weight", "label", "split"];
/// Words that show a comment to be a remark, if they stand before the heading of an id.
const SMALL_WORDS: [&str; 9] = ["to", "per", "of", "by", "for", "each", "the", "and", "one"];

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

fn is_word(text: &str) -> bool {
    !cell::is_missing(text) && !cell::is_placeholder(text) && !cell::looks_numeric(text)
}

fn has_word_over_numbers(table: &Table, row: &Row) -> bool {
    let rows = &table.sample[table.sample.partition_point(|own| own.line <= row.line)..];
    let below = |place| rows.iter().map(move |own| own.field(place));
    let holds_numbers = |place| below(place).any(cell::looks_numeric) && !below(place).any(is_word);
    row.cells().enumerate().any(|(place, text)| is_word(text) && holds_numbers(place))
}

impl Keys<'_> {
    pub fn top<'s>(&self, table: &Table<'s>) -> Result<Preamble<'s>, Error> {
        let is_data = |row: &Row| {
            let is_id = |id: &str| {
                id.split(' ').all(|own| cell::looks_numeric(own) || self.is_known(table, row, own))
            };
            row.filled().take(self.count.max(1)).any(|id| is_id(id) || self.is_known(table, row, id))
        };
        let top =
            table.top(|row| self.is_surely_header(table, row), is_data, |row| self.is_header(table, row))?;
        let is_unusual = |word: &str| !self.is_key(word) && !VALUE_HEADINGS.contains(&&*cell::heading(word));
        match top.header.as_ref().filter(|_| top.is_commented && table.source.layout.comments.is_none()) {
            Some(row) if self.words_before_keys(row).any(is_unusual) => {
                let cause = format!("{} is either a comment or a header; choose with", quoted(row.text));
                Err(table.error_at(row, cause).naming(Setting::Comments))
            }
            _ => Ok(top),
        }
    }

    fn is_key(&self, word: &str) -> bool {
        let heading = cell::heading(word);
        names_an_id(&heading) || (self.count == 2 && names_an_end(&heading))
    }

    /// Of a row that only spaces divide, as they do prose, the words before the last heading of an id.
    fn words_before_keys<'r>(&self, row: &'r Row) -> impl Iterator<Item = &'r str> {
        let is_prose = row.text.split(' ').filter(|word| !word.is_empty()).eq(row.cells());
        let keys = row.cells().enumerate().filter(|(_, word)| is_prose && self.is_key(word));
        row.cells().take(keys.last().map_or(0, |(place, _)| place))
    }

    fn is_known(&self, table: &Table, row: &Row, id: &str) -> bool {
        (self.is_node)(&cell::tidy(id)) == Some(true) || table.recurs(id, row.line)
    }

    fn has_known_name(&self, table: &Table, row: &Row) -> bool {
        row.cells().take(self.count).any(|id| !cell::looks_numeric(id) && self.is_known(table, row, id))
    }

    fn is_surely_header(&self, table: &Table, row: &Row) -> bool {
        let heads_numbers = row.filled().all(is_word) && has_word_over_numbers(table, row);
        // Between spaces, any remark of as many words would pass.
        let may_be_remark = !self.is_headed && table.separator == Separator::Space;
        let is_commented = table.sample.iter().all(|own| own.line != row.line);
        let is_no_heading = |word: &str| {
            !word.contains(char::is_alphabetic)
                || word.ends_with(':')
                || SMALL_WORDS.contains(&&*word.to_lowercase())
        };
        match (self.is_named)(row) {
            _ if is_commented && self.words_before_keys(row).any(is_no_heading) => false,
            true => heads_numbers || !self.has_known_name(table, row),
            false if is_commented => {
                let names_values = row.filled().any(|name| VALUE_HEADINGS.contains(&&*cell::heading(name)));
                let next = table.sample.iter().find(|own| own.line > row.line);
                let heads_data = heads_numbers
                    || (self.is_headed && next.is_some_and(|own| self.has_known_name(table, own)));
                heads_data && !may_be_remark && (self.is_headed || names_values)
            }
            false => heads_numbers && !self.has_known_name(table, row),
        }
    }

    fn is_header(&self, table: &Table, row: &Row) -> Option<bool> {
        let (first, mut below) =
            (row.field(0), table.sample.iter().filter(|own| own.line > row.line).peekable());
        let is_last = below.peek().is_none();
        if first.is_empty() && below.peek().is_some_and(|next| next.field(0) == "0") {
            // pandas leaves the heading of its index empty.
            return Some(true);
        }
        // `0,1` and `user1,user2` are headings as well as ids, so the setting counts if nothing else has them.
        let is_unused = |id| {
            (self.is_node)(id) != Some(true) && below.clone().all(|own| own.cells().all(|text| text != id))
        };
        let counts_from = |start| {
            row.cells().zip(start..).take(2).all(|(id, place): (_, u8)| {
                id.trim_start_matches(|c: char| !c.is_ascii_digit()) == place.to_string()
            })
        };
        if table.source.layout.header.is_some()
            && self.count > 1
            && !is_last
            && (0..2).any(counts_from)
            && row.cells().take(2).all(is_unused)
        {
            return None;
        }
        let has_known_value =
            || !self.is_headed && row.cells().any(|own| is_word(own) && table.recurs(own, row.line));
        let are_strangers = self.count > 1 && row.cells().take(2).all(|id| (self.is_node)(id) == Some(false));
        // Years and the numbers that pandas gives to columns are headings too.
        let is_plain = if is_word(first) {
            !self.is_headed
        } else {
            below.any(|own| !is_word(own.field(0))) || (self.is_node)(first) == Some(true)
        };
        match (row.filled().any(cell::looks_numeric), has_word_over_numbers(table, row)) {
            _ if self.count == 0 || table.width < self.count => Some(false),
            (true, false) if is_last || is_plain => Some(false),
            (false, is_over) if is_over || (self.is_named)(row) => None,
            _ if self.has_known_name(table, row) || has_known_value() => Some(false),
            (false, _) if self.is_headed || are_strangers => Some(true),
            _ => is_last.then_some(false),
        }
    }
}
