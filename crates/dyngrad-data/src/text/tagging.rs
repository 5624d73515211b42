//! Writes tags into the text that they are for.

use std::collections::BTreeMap;

use super::Text;
use crate::source::Source;
use crate::table::{Dialect, Separator, Table, as_text, quote};

/// How a file writes its tags.
#[derive(Clone, Debug)]
pub(super) struct Style {
    separator: Separator,
    has_quotes: bool,
    /// Whether each tag needs a field of its own, and does not take the place of one.
    adds_field: bool,
    /// Where the heading of a new column goes.
    pub header_end: Option<usize>,
}

impl Style {
    pub fn inline(adds_field: bool) -> Self {
        Self { separator: Separator::Bar, has_quotes: false, adds_field, header_end: None }
    }

    pub fn of(table: &Table, adds_field: bool) -> Self {
        let is_list = table.width == 1 && table.separator == Separator::Space;
        let separator = if is_list { Separator::Tab } else { table.separator };
        Self { separator, has_quotes: table.has_quotes, adds_field, header_end: None }
    }

    fn field(&self, text: &str) -> String {
        let text = if self.separator.is_csv() { as_text(text) } else { text.into() };
        if self.has_quotes { quote(&text, self.separator) } else { text.into() }
    }
}

impl Text {
    /// The text of the `source` that this was read from, with one of `tags` for each word. Nothing else changes,
    /// but that a new column gets a heading, and that no cell of CSV starts a formula.
    pub fn with_tags<'t>(&self, source: &Source, tags: impl IntoIterator<Item = &'t str>) -> String {
        let (style, mut edits) = (&self.style, BTreeMap::new());
        if style.separator.is_csv() {
            for field in Table::of(source, Dialect::Words).lines().flat_map(|row| row.fields) {
                if as_text(&field.text) != field.text {
                    let place = source.range_of(field.written);
                    edits.insert(place.start, (place.end, style.field(&field.text)));
                }
            }
        }
        let heading = style.header_end.filter(|_| style.adds_field).map(|end| (end..end, "tag"));
        let sign = if style.adds_field { style.separator.sign().to_string() } else { String::new() };
        for (place, tag) in self.tokens().map(|token| token.slot.clone()).zip(tags).chain(heading) {
            edits.insert(place.start, (place.end, sign.clone() + &style.field(tag)));
        }
        let (text, mut filled, mut copied) = (source.text(), String::new(), 0);
        for (start, (end, replacement)) in edits {
            filled.extend([text.get(copied..start).unwrap_or_default(), &replacement]);
            copied = end;
        }
        filled + &text[copied..]
    }
}
