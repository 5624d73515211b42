//! The text of a file or a stream, which every format reads.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use dyngrad::host::checks::check_fits;
use dyngrad::host::files::decoded;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::error::{Error, quoted};
use crate::table::Separator;

const MOST_BYTES: u64 = 1 << 30;

/// What a user or a model says about a file that could be read in two ways.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    /// What separates the fields of a table.
    pub separator: Option<Separator>,
    /// Whether a first row that could be data is a header.
    pub header: Option<bool>,
    /// Whether a line that could be a row is a comment.
    pub comments: Option<bool>,
    /// Whether words keep their Unicode form, for a model that knows words in other forms than NFC.
    pub keeps_form: bool,
}

/// The text of a file, and the name to call it by.
pub struct Source {
    name: String,
    text: String,
    pub(crate) layout: Layout,
    /// The titles that a reader has skipped, by line.
    titles: RefCell<BTreeMap<usize, String>>,
}

impl Source {
    /// Reads a file of at most 1 GiB, in UTF-8 or the encoding that its byte-order mark names. It may be
    /// compressed with gzip.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        match File::open(path).and_then(|file| Ok((file.metadata()?.len(), file))) {
            Ok((len, _)) if len > MOST_BYTES => Err(too_large(&name)),
            Ok((_, file)) => Self::read(&name, file),
            Err(cause) => Err(Error::of_io(name, &cause)),
        }
    }

    /// Reads a stream as [`open`](Self::open) reads a file.
    pub fn read(name: &str, reader: impl Read) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        match decoded(reader).and_then(|text| text.take(MOST_BYTES + 1).read_to_end(&mut bytes)) {
            Ok(len) if len as u64 > MOST_BYTES => return Err(too_large(name)),
            Ok(_) => {}
            Err(cause) => return Err(Error::of_io(name, &cause)),
        }
        check_fits(bytes.len(), 3).map_err(|_| Error::of_memory(name))?;
        let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let valid = &valid[..valid.find('\0').unwrap_or(valid.len())];
        let text = valid.replace("\r\n", "\n").replace('\r', "\n");
        if valid.len() < bytes.len() {
            let line = 1 + text.matches('\n').count();
            return Err(Error::new(
                name,
                Some(line),
                "this is not UTF-8 text; unpack it, or save it as UTF-8",
            ));
        }
        Ok(Self { name: name.into(), text, layout: Layout::default(), titles: RefCell::default() })
    }

    /// The same text, to be read as `layout` says.
    pub fn with_layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// Another text under the same name and layout.
    pub(crate) fn with_text(&self, text: String) -> Self {
        Self { name: self.name.clone(), text, layout: self.layout, titles: RefCell::default() }
    }

    /// What messages call the source.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole text, with `\n` for every line end.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Takes a note for each title that was skipped.
    pub fn notes(&self) -> Vec<String> {
        let note = |(line, title)| format!("{}:{line}: skipped {title} as a title", self.name);
        self.titles.take().into_iter().map(note).collect()
    }

    pub(crate) fn skip_title(&self, line: usize, title: &str) {
        self.titles.borrow_mut().insert(line, quoted(title));
    }

    /// The lines that are not blank, trimmed, with their numbers.
    pub(crate) fn lines(&self) -> impl Iterator<Item = (usize, &str)> + Clone {
        (1..).zip(self.text.lines().map(trim)).filter(|(_, line)| !line.trim().is_empty())
    }

    /// For a format with an example on each line: those lines, without comments and the titles above the first.
    pub(crate) fn examples(&self, is_example: impl Fn(&str) -> bool) -> impl Iterator<Item = (usize, &str)> {
        let mut is_at_top = true;
        self.lines().filter(move |&(number, line)| {
            if (is_at_top || line.starts_with('#')) && !is_example(line) {
                if !line.starts_with('#') {
                    self.skip_title(number, line);
                }
                return false;
            }
            is_at_top = false;
            true
        })
    }

    /// A word or a label, in the form that it is compared in.
    pub(crate) fn word<'a>(&self, written: &'a str) -> Cow<'a, str> {
        if self.layout.keeps_form { written.into() } else { normal_form(written) }
    }

    /// Where a slice of the text lies in it.
    pub(crate) fn range_of(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        start..start + part.len()
    }

    pub(crate) fn error(&self, cause: impl Into<String>) -> Error {
        Error::new(&self.name, None, cause)
    }

    /// An error that names a line of the source.
    pub fn error_at(&self, line: usize, cause: impl Into<String>) -> Error {
        Error::new(&self.name, Some(line), cause)
    }
}

/// Unicode's composed form, NFC, in which an accented letter has one spelling.
pub fn normal_form(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) { text.into() } else { text.nfc().collect() }
}

/// Files that were joined end to end have byte-order marks in the middle.
pub(crate) fn trim(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim_ascii()
}

fn too_large(name: &str) -> Error {
    Error::new(name, None, "larger than the limit of 1 GiB")
}
