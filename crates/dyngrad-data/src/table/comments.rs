//! Tells a comment from a row whose first cell starts like one.

use super::{Dialect, Row, Table, Top};
use crate::cell;
use crate::error::{Error, Setting, quoted};

/// Whether what follows a comment mark is apart from it. In `#rust` and `##ing` it is not.
pub(super) fn is_remark(after_mark: &str) -> bool {
    after_mark.is_empty() || after_mark.starts_with(' ')
}

impl Dialect {
    /// The rest of a line that starts with a comment mark.
    pub(super) fn after_mark<'s>(self, row: &Row<'s>) -> Option<&'s str> {
        let (text, marks): (_, &[_]) = match self.is_text() {
            _ if row.line == 1 && row.text.starts_with("sep=") => return Some(""),
            // A spreadsheet quotes a comment that holds its separator.
            true => (row.text.trim_start_matches('"'), &["#"]),
            false if row.text.starts_with("```") => return Some(""),
            false => (row.text, &["#", "%", "//"]),
        };
        marks.iter().find(|&mark| text.starts_with(mark)).map(|mark| text.trim_start_matches(mark))
    }
}

impl Table<'_> {
    /// Whether a line is a comment in a table of `width`. It is an error if it could as well be a row.
    pub(super) fn is_comment(&self, row: &Row, width: usize, is_at_top: bool) -> Result<bool, Error> {
        let Some(rest) = self.dialect.after_mark(row) else { return Ok(false) };
        let (is_remark, first) = (is_remark(rest), row.field(0));
        let unmarked = first.trim_start_matches(['#', '%', '/', ' ']);
        // A comment at the top may well give the table's size.
        let is_data = |text| !(is_at_top && cell::looks_numeric(text)) && self.recurs(text, 0);
        let has_data = || row.filled().skip(1).any(is_data);
        let is_in_sentence = self.dialect == Dialect::Words && !is_at_top && !row.follows_gap;
        let is_in_doubt = match self.dialect {
            Dialect::Conllu => return Ok(true),
            _ if width == Top::ANY_WIDTH => {
                return Ok(is_remark || !row.filled().skip(1).all(|own| own.starts_with(char::is_numeric)));
            }
            // One that is like the data is a row that has lost or gained a field.
            _ if !row.fits(width) => return Ok(is_remark || is_at_top || !(is_in_sentence || has_data())),
            Dialect::Words if rest.split_ascii_whitespace().nth(1) == Some("=") => return Ok(true),
            Dialect::Words => {
                let tag = row.field(width - 1);
                let is_tag =
                    || first == "#" && (tag == "#" || cell::looks_like_tag(tag)) || self.recurs(tag, 0);
                return Ok(is_remark && !is_in_sentence && !is_tag());
            }
            // A row that was commented out has an id like the others after its mark.
            _ if is_remark => (has_data() && !self.recurs(unmarked, 0)) || self.recurs(first, 0),
            _ => {
                let are_numbers = self.sample.last().is_some_and(|own| cell::number(own.field(0)).is_some());
                are_numbers && cell::number(unmarked).is_some()
            }
        };
        let doubt = || {
            let (line, id) = (quoted(row.text), quoted(first));
            let cause = format!("{line} is either a comment or a row for {id}; choose with");
            self.error_at(row, cause).naming(Setting::Comments)
        };
        if is_in_doubt { self.source.layout.comments.ok_or_else(doubt) } else { Ok(is_remark) }
    }
}
