//! Text as rows of fields: the separator, and the comments, titles and header above the data.

use csv::{ReaderBuilder, StringRecord, Trim};

use super::cell;
use crate::source::{Error, Source, quoted};
use crate::text::most;

const SAMPLE_ROWS: usize = 200;
const MOST_TITLE_ROWS: usize = 20;
const SIGNS: [u8; 4] = *b"\t;,|";
const SPACE: u8 = b' ';

/// A row that is not empty.
#[derive(Clone)]
pub(super) struct Row {
    pub line: usize,
    pub fields: StringRecord,
    has_open_quote: bool,
}

impl Row {
    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().filter(|field| !field.is_empty())
    }

    /// The number of fields up to the last that is filled.
    pub fn reach(&self) -> usize {
        self.fields.len() - self.fields.iter().rev().take_while(|field| field.is_empty()).count()
    }

    pub fn field(&self, place: usize) -> &str {
        self.fields.get(place).unwrap_or_default()
    }

    fn has_words(&self) -> bool {
        self.filled().any(|field| !cell::looks_numeric(field))
    }
}

/// Whether a table starts with the names of its columns.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Header {
    Required,
    Optional,
}

pub(super) struct Rows<'s> {
    pub source: &'s Source,
    /// The text, with empty lines in place of comments.
    text: String,
    separator: u8,
    /// The first rows.
    pub sample: Vec<Row>,
}

impl<'s> Rows<'s> {
    pub fn of(source: &'s Source) -> Self {
        Self::separated(source, true)
    }

    /// For a file whose rows may be one name with spaces in it.
    pub fn of_names(source: &'s Source) -> Self {
        Self::separated(source, false)
    }

    fn separated(source: &'s Source, spaces_separate: bool) -> Self {
        let lines = source.text().lines().map(|line| line.trim_start_matches('\u{feff}'));
        let mut text: String =
            lines.flat_map(|line| [if is_comment(line) { "" } else { line }, "\n"]).collect();
        let separator = separator(&text, spaces_separate);
        if separator == SPACE {
            text = text.replace('\t', " ");
        }
        let sample = split(&text, separator).take(SAMPLE_ROWS).collect();
        Self { source, text, separator, sample }
    }

    /// The rows after the first `skipped`.
    pub fn after(&self, skipped: usize) -> impl Iterator<Item = Result<Row, Error>> {
        split(&self.text, self.separator).skip(skipped).map(|row| match row.has_open_quote {
            true => Err(self.source.error_at(row.line, "a quotation mark opens a field but never closes it")),
            false => Ok(row),
        })
    }

    /// The usual number of fields, without those at the end that are always empty.
    pub fn width(&self) -> usize {
        let (width, _) = usual_width(lower_half(&self.sample));
        self.sample.iter().filter(|row| row.fields.len() == width).map(Row::reach).max().unwrap_or(0)
    }

    /// The number of rows above the data, and the header if the last of them is one.
    pub fn top(&self, header: Header, is_known_header: impl Fn(&Row) -> bool) -> (usize, Option<&Row>) {
        let (rows, width) = (&self.sample[..self.sample.len().min(MOST_TITLE_ROWS)], self.width());
        let fits = |row: &Row| row.fields.len() >= width && row.reach() <= width;
        let is_full = |row: &Row| fits(row) && row.filled().count() >= width.min(2).max(width / 2 + 1);
        let first_full = rows.iter().position(is_full).unwrap_or(0);
        // Lower down, a row is data even if it reads like a header, unless a gap ends the titles there.
        let may_head = |place: usize| place <= first_full + 1 || rows[place].line > rows[place - 1].line + 1;
        let is_wide = |row: &Row| row.filled().count() >= width.min(2) && row.fields.len() >= width;
        let known =
            (0..rows.len()).find(|&at| may_head(at) && is_wide(&rows[at]) && is_known_header(&rows[at]));
        let header = known.or((header == Header::Required && !rows.is_empty()).then_some(first_full));
        if let Some(place) = header {
            return (place + 1, Some(&rows[place]));
        }
        let is_title = |row: &&Row| row.has_words() && !(fits(row) && is_wide(row));
        let titles = rows.iter().take_while(is_title).count();
        let above = titles + words_over_numbers(&self.sample[titles..]);
        (above, (above > titles).then(|| &self.sample[above - 1]).filter(|row| is_full(row)))
    }

    /// Tells the user that the first `count` rows are not read.
    pub fn note_titles(&self, count: usize, notes: &mut Vec<String>) {
        notes.extend(self.sample.iter().take(count).map(|row| {
            let text = quoted(&row.filled().collect::<Vec<_>>().join(" "));
            format!("{}:{}: skipped {text} as a title", self.source.name(), row.line)
        }));
    }
}

/// A name may start with `#`, so a comment needs a space or a second sign as well.
fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    let remark = line.strip_prefix(['#', '%']).or(line.strip_prefix("//"));
    line.starts_with("```") || remark.is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '#', '%']))
}

fn split(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).trim(Trim::None).delimiter(separator);
    let (mut reader, mut record, mut line) = (builder.from_reader(text.as_bytes()), StringRecord::new(), 1);
    let rows = std::iter::from_fn(move || {
        let start = reader.position().byte() as usize;
        // Text in memory, in rows of any length, leaves the reader no way to fail.
        reader.read_record(&mut record).ok().filter(|is_read| *is_read)?;
        let written = &text[start..reader.position().byte() as usize];
        let first = line + written.len() - written.trim_start_matches('\n').len();
        line += written.matches('\n').count();
        let has_open_quote = record.as_slice().contains('\n') && written.matches('"').count() % 2 == 1;
        let mut fields = StringRecord::with_capacity(record.as_slice().len(), record.len());
        for field in record.iter().map(bare).filter(|field| separator != SPACE || !field.is_empty()) {
            fields.push_field(&cell::tidy(field));
        }
        Some(Row { line: first, fields, has_open_quote })
    });
    rows.filter(|row| row.reach() > 0)
}

/// Quotes are still on a field if a space came before them.
fn bare(field: &str) -> &str {
    let trimmed = field.trim();
    let inner = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.filter(|_| field.starts_with(' ')).unwrap_or(trimmed)
}

/// The sign that splits the first rows most evenly.
fn separator(text: &str, spaces_separate: bool) -> u8 {
    let head: String = text.split_inclusive('\n').filter(|line| *line != "\n").take(SAMPLE_ROWS).collect();
    let signs = SIGNS.map(|sign| (sign, split(&head, sign).collect::<Vec<_>>()));
    let spaced: Vec<_> = split(&head.replace('\t', " "), SPACE).collect();
    let splits = |rows: &[Row]| most(lower_half(rows), |row| row.fields.len() > 1);
    let separates = |rows: &[Row]| splits(rows) && rows.iter().any(|row| row.filled().count() > 1);
    let evenness = |rows: &[Row]| usual_width(lower_half(rows)).1;
    let spaces_do = spaces_separate && separates(&spaced);
    let best =
        signs.iter().rev().filter(|(_, rows)| separates(rows)).max_by_key(|(_, rows)| usual_width(rows).1);
    match best {
        // Editors line columns up with runs of tabs, and turn some into spaces.
        Some((b'\t', rows)) if spaces_do && evenness(&spaced) > evenness(rows) => SPACE,
        Some((sign, _)) => *sign,
        None if spaces_do => SPACE,
        // Most rows have one field, or one that is filled.
        None => {
            match signs.iter().find(|(_, rows)| lower_half(rows).iter().any(|row| row.fields.len() > 1)) {
                Some((sign, _)) => *sign,
                None if spaces_separate => SPACE,
                None => b',',
            }
        }
    }
}

/// Rows that are clear of any titles.
fn lower_half(rows: &[Row]) -> &[Row] {
    &rows[if rows.len() > 3 { rows.len() / 2 } else { rows.len().min(2) / 2 }..]
}

/// The commonest number of fields, and the number of rows that have it.
fn usual_width(rows: &[Row]) -> (usize, usize) {
    let count = |width| rows.iter().filter(|row| row.fields.len() == width).count();
    rows.iter()
        .rev()
        .map(|row| (row.fields.len(), count(row.fields.len())))
        .max_by_key(|own| own.1)
        .unwrap_or((0, 0))
}

/// How many rows at the top hold only words that never come again, above a column of numbers.
fn words_over_numbers(rows: &[Row]) -> usize {
    let is_wordy = |row: &&Row| !row.filled().any(cell::looks_numeric);
    let (top, rest) = rows.split_at(rows.iter().take_while(is_wordy).count());
    let Some(last) = top.last().filter(|_| top.len() <= MOST_TITLE_ROWS) else { return 0 };
    let holds_numbers = |place| {
        let mut cells =
            rest.iter().map(|row| row.field(place)).filter(|text| !cell::is_blank(text)).peekable();
        !cell::is_blank(last.field(place)) && cells.peek().is_some() && cells.all(cell::looks_numeric)
    };
    let comes_again = |word| rest.iter().flat_map(Row::filled).any(|other| other == word);
    let is_header = (0..last.fields.len()).any(holds_numbers) && !last.filled().take(2).any(comes_again);
    if is_header { top.len() } else { 0 }
}
