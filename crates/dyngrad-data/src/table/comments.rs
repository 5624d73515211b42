//! Tells a comment from a row whose first cell starts like one.

use super::{Dialect, Row, Table};
use crate::cell;
use crate::error::{Error, Setting, quoted};

/// How a line starts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mark {
    None,
    /// As in `#rust` and `##ing`.
    Attached,
    /// As in `# a remark`.
    Apart,
}

impl Dialect {
    pub(super) fn mark(self, line: &str) -> Mark {
        // In text, `%` and `//` are words, and a spreadsheet quotes a comment that holds its separator.
        let (line, marks): (_, &[_]) =
            if self.is_text() { (line.trim_start_matches('"'), &["#"]) } else { (line, &["#", "%", "//"]) };
        match marks.iter().find(|&mark| line.starts_with(mark)).map(|mark| line.trim_start_matches(mark)) {
            Some(rest) if rest.is_empty() || rest.starts_with(' ') => Mark::Apart,
            Some(_) => Mark::Attached,
            None if line.starts_with("```") => Mark::Apart,
            None => Mark::None,
        }
    }
}

impl Table<'_> {
    /// Whether a line is a comment. It is an error if it `fits` the table and could as well be a row.
    pub(super) fn is_comment(&self, row: &Row, fits: bool, is_at_top: bool) -> Result<bool, Error> {
        let (mark, first, last) = (self.dialect.mark(row.text), row.field(0), row.field(row.reach() - 1));
        let is_word = self.dialect == Dialect::Words && !(is_at_top || row.follows_gap);
        let among_numbers = || self.sample.last().is_some_and(|own| cell::looks_numeric(own.field(0)));
        let is_in_doubt = match (mark, self.dialect) {
            (Mark::None, _) => return Ok(false),
            (_, Dialect::Conllu) => return Ok(true),
            // One that is like the data is a row that has lost or gained a field.
            (Mark::Attached, _) if !fits => return Ok(is_at_top || !(is_word || self.is_like_data(row))),
            (Mark::Apart, _) if !fits || row.text.contains(" = ") => return Ok(true),
            (Mark::Attached, Dialect::Words) => false,
            (Mark::Apart, Dialect::Words) => {
                return Ok(!(is_word
                    || last == "#"
                    || (first == "#" && cell::looks_like_tag(last))
                    || self.recurs(last, 0)));
            }
            (Mark::Attached, _) => !is_at_top && among_numbers(),
            // A row that was commented out has an id after its mark.
            (Mark::Apart, _) => {
                let is_id = || self.recurs(first.trim_start_matches(['#', '%', '/', ' ']), 0);
                row.reach() > 1 && !among_numbers() && (!is_at_top || self.is_like_data(row)) && !is_id()
            }
        };
        let doubt = || {
            let cause = format!(
                "{} is either a comment or a row for {}; choose with",
                quoted(row.text),
                quoted(first)
            );
            self.error_at(row, cause).naming(Setting::Comments)
        };
        if is_in_doubt { self.source.layout.comments.ok_or_else(doubt) } else { Ok(mark == Mark::Apart) }
    }
}
