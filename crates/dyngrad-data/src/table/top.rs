//! What stands above the data of a table: titles, and a header.

use super::fields::Splitter;
use super::{MOST_TITLES, Row, Separator, Table};
use crate::error::{Error, Setting, quoted};

pub(crate) struct Top<'s> {
    pub header: Option<Row<'s>>,
    /// Whether the header is written as a comment.
    pub is_commented: bool,
    /// The number of fields in each row.
    pub width: usize,
    /// No row of data is above this line.
    pub first_line: usize,
}

impl Top<'_> {
    /// For a format whose rows differ in length.
    pub const ANY_WIDTH: usize = usize::MAX;

    /// For rows of a format that has no header, which start at `first_line`.
    pub fn at(first_line: usize, width: usize) -> Self {
        Self { header: None, is_commented: false, width, first_line }
    }
}

impl<'s> Table<'s> {
    /// Finds the first row of data, given what a format knows of a row:
    ///
    /// - `is_named`: it has the format's usual headings;
    /// - `is_data`: it has cells like those of the other rows, so it is no title;
    /// - `is_header`: for a first row without the usual headings. `None` leaves that to the user.
    pub fn top(
        &self,
        is_named: impl Fn(&Row) -> bool,
        is_data: impl Fn(&Row) -> bool,
        is_header: impl Fn(&Row) -> Option<bool>,
    ) -> Result<Top<'s>, Error> {
        let (mut rows, mut comments) = (Vec::new(), Vec::new());
        for row in self.lines() {
            if self.is_comment(&row, self.width, true)? { &mut comments } else { &mut rows }.push(row);
            if rows.len() > MOST_TITLES || (rows.iter().filter(|own| self.is_full(own)).count() > 2) {
                break;
            }
        }
        let (place, is_named_there) = match self.named_header(&rows, &is_named, &is_data) {
            Some(place) => (place, true),
            None => (rows.iter().position(|row| self.is_full(row) || is_data(row)).unwrap_or(0), false),
        };
        let Some(first) = rows.get(place) else { return Ok(Top::at(usize::MAX, self.width)) };
        for title in &rows[..place] {
            self.source.skip_title(title.line, &title.filled().collect::<Vec<_>>().join(" "));
        }
        let below = |header: Row<'s>, is_commented| {
            let first_line = header.line + header.text.matches('\n').count() + 1;
            let width = header.reach().max(self.width.min(header.fields.len()));
            Top { width, header: Some(header), is_commented, first_line }
        };
        if is_named_there {
            return Ok(below(first.clone(), false));
        }
        // NumPy and SNAP write the header as the last comment.
        let comment =
            comments.iter().rfind(|own| own.line < first.line).and_then(|own| self.uncommented(own));
        if let Some(header) = comment.filter(|own| own.reach() == self.width && is_named(own)) {
            return Ok(Top { first_line: first.line, ..below(header, true) });
        }
        let doubt = || self.header_in_doubt(first);
        match first.fits(self.width) && is_header(first).or(self.source.layout.header).ok_or_else(doubt)? {
            true => Ok(below(first.clone(), false)),
            false => Ok(Top::at(first.line, self.width)),
        }
    }

    pub fn header_in_doubt(&self, row: &Row) -> Error {
        let cause = format!("{} is either a header or a row of data; choose with", quoted(row.text));
        self.error_at(row, cause).naming(Setting::Header)
    }

    /// A title may be padded with empty cells.
    fn is_full(&self, row: &Row) -> bool {
        row.fits(self.width) && row.filled().count() >= self.width.min(2)
    }

    /// The place of a row with the usual headings, below nothing but titles.
    fn named_header(
        &self,
        rows: &[Row],
        is_named: impl Fn(&Row) -> bool,
        is_data: impl Fn(&Row) -> bool,
    ) -> Option<usize> {
        // A header that is one short, as R writes it, must be an error and not a title.
        let is_wide = |row: &Row| {
            row.filled().count() >= self.width.min(2)
                && (row.fits(self.width) || row.reach().abs_diff(self.width) == 1)
        };
        let found = |is_fit| {
            rows.iter().position(|row| row.fits(self.width) == is_fit && is_wide(row) && is_named(row))
        };
        let place = found(true).or_else(|| found(false))?;
        let mut full = rows[..place].iter().filter(|row| self.is_full(row));
        ((full.clone().count() < 2 || rows[place].follows_gap) && !full.any(is_data)).then_some(place)
    }

    fn uncommented(&self, comment: &Row<'s>) -> Option<Row<'s>> {
        let text = comment.text.strip_prefix('#')?.trim_ascii_start();
        // `np.savetxt` takes the header as it is given, which may be with other separators than the rows have.
        let split = |separator| Splitter::new(text, comment.line, separator, self.has_quotes).next();
        [self.separator, Separator::Space].into_iter().filter_map(split).find(|row| row.reach() == self.width)
    }
}
