//! What stands above the data of a table: titles, and a header.

use super::fields::Splitter;
use super::{MOST_TITLES, Row, Separator, Table};
use crate::error::{Error, Setting, quoted};

pub(crate) struct Preamble<'s> {
    pub header: Option<Row<'s>>,
    /// Whether the header is written as a comment.
    pub is_commented: bool,
    /// The number of fields in each row.
    pub width: usize,
    /// No row of data is above this line.
    pub first_line: usize,
}

impl Preamble<'_> {
    /// For rows without a header, which start at `first_line`.
    pub fn at(first_line: usize, width: usize) -> Self {
        Self { header: None, is_commented: false, width, first_line }
    }
}

impl<'s> Table<'s> {
    /// Finds the first row of data, given what a format knows of a row:
    ///
    /// - `is_named`: it has the format's usual headings;
    /// - `is_data`: it has cells like those of the other rows, so it is no title;
    /// - `is_header`: for a first row with any other cells. `None` leaves that to the user.
    pub fn top(
        &self,
        is_named: impl Fn(&Row) -> bool,
        is_data: impl Fn(&Row) -> bool,
        is_header: impl Fn(&Row) -> Option<bool>,
    ) -> Result<Preamble<'s>, Error> {
        // A title may be padded with empty cells.
        let is_full = |row: &Row| row.fits(self.width) && row.filled().count() >= self.width.min(2);
        let (mut rows, mut comments) = (Vec::new(), Vec::new());
        for row in self.lines() {
            if self.is_comment(&row, row.reach() == self.width, true)? { &mut comments } else { &mut rows }
                .push(row);
            if rows.len() > MOST_TITLES || rows.iter().filter(|own| is_full(own)).count() > 1 {
                break;
            }
        }
        // A header that is one short, as R writes it, must be an error and not a title.
        let may_head = |row: &Row| is_full(row) || (row.reach() > 1 && row.reach() + 1 == self.width);
        let named = (0..rows.len()).filter(|&place| may_head(&rows[place]) && is_named(&rows[place]));
        let named = named.min_by_key(|&place| !is_full(&rows[place]) && !rows[place].text.starts_with('"'));
        let named = named.filter(|&place| !rows[..place].iter().any(|row| is_full(row) && is_data(row)));
        // A title is one cell, or has spaces.
        let is_row =
            |row: &Row| is_full(row) || (row.filled().count() > 1 && !row.text.contains(' ')) || is_data(row);
        let place = named.or_else(|| rows.iter().position(is_row)).unwrap_or(0);
        let Some(first) = rows.get(place) else { return Ok(Preamble::at(usize::MAX, self.width)) };
        for title in &rows[..place] {
            self.source.skip_title(title.line, &title.filled().collect::<Vec<_>>().join(" "));
        }

        let under = |header: Row<'s>, first_line| {
            let width = header.reach().max(self.width.min(header.fields.len()));
            Preamble { width, is_commented: header.line != first.line, header: Some(header), first_line }
        };
        // NumPy and SNAP write the header as the last comment.
        let may_be_header = named.is_none() && self.source.layout.comments != Some(true);
        let comment =
            comments.iter().rfind(|own| own.line < first.line).and_then(|own| self.uncommented(own));
        if let Some(header) = comment.filter(|own| may_be_header && is_named(own)) {
            return Ok(under(header, first.line));
        }
        let doubt = || {
            let cause = format!("{} is either a header or a row of data; choose with", quoted(first.text));
            self.error_at(first, cause).naming(Setting::Header)
        };
        let is_header = || is_header(first).or(self.source.layout.header).ok_or_else(doubt);
        match named.is_some() || (first.fits(self.width) && is_header()?) {
            true => Ok(under(first.clone(), first.line + 1)),
            false => Ok(Preamble::at(first.line, self.width)),
        }
    }

    fn uncommented(&self, comment: &Row<'s>) -> Option<Row<'s>> {
        let text = comment.text.strip_prefix('#')?.trim_ascii_start();
        // `np.savetxt` takes the header as it is given, which may be with other separators than the rows have.
        let split = |separator| Splitter::new(text, comment.line, separator, self.has_quotes).next();
        [self.separator, Separator::Space].into_iter().filter_map(split).find(|row| row.reach() == self.width)
    }
}
