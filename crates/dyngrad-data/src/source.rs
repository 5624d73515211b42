//! Text from a file or a stream, and errors that point into it.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use dyngrad::internal::unpacked;

const MOST_BYTES: u64 = 1 << 30;

/// A file that cannot be read or understood.
#[derive(Debug, thiserror::Error)]
#[error("{name}{}: {cause}", line.map_or(String::new(), |line| format!(":{line}")))]
pub struct Error {
    name: String,
    line: Option<usize>,
    cause: String,
    os_code: Option<i32>,
}

impl Error {
    pub(crate) fn new(name: impl ToString, line: Option<usize>, cause: impl Into<String>) -> Self {
        Self { name: name.to_string(), line, cause: cause.into(), os_code: None }
    }

    pub(crate) fn of_io(name: impl ToString, cause: &io::Error) -> Self {
        Self { os_code: cause.raw_os_error(), ..Self::new(name, None, cause.to_string()) }
    }

    /// The file or folder at fault.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The operating system's number for the error, if it refused to read the file.
    pub fn os_code(&self) -> Option<i32> {
        self.os_code
    }

    /// For a front end whose options have other names than the command's flags.
    pub fn reworded(self, reword: impl FnOnce(String) -> String) -> Self {
        Self { cause: reword(self.cause), ..self }
    }
}

/// The text of a file, and the name to call it by.
pub struct Source {
    name: String,
    text: String,
}

impl Source {
    /// Reads a file of at most 1 GiB, in UTF-8 or the encoding that its byte-order mark names. It may be
    /// packed with gzip.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        match File::open(path).and_then(|file| Ok((file.metadata()?.len(), file))) {
            Ok((len, _)) if len > MOST_BYTES => Err(too_large(name)),
            Ok((_, file)) => Self::read(&name, file),
            Err(cause) => Err(Error::of_io(name, &cause)),
        }
    }

    /// Reads a stream as [`open`](Self::open) reads a file.
    pub fn read(name: &str, reader: impl Read) -> Result<Self, Error> {
        let (name, mut bytes) = (name.to_owned(), Vec::new());
        match unpacked(reader).and_then(|reader| reader.take(MOST_BYTES + 1).read_to_end(&mut bytes)) {
            Ok(len) if len as u64 > MOST_BYTES => return Err(too_large(name)),
            Ok(_) => {}
            Err(cause) => return Err(Error::of_io(name, &cause)),
        }
        let (text, encoding, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let source = Self { name, text: text.replace("\r\n", "\n").replace('\r', "\n") };
        let is_fault = |c: char| c == '\0' || (malformed && c == char::REPLACEMENT_CHARACTER);
        let fault = source.lines().find(|(_, line)| line.contains(is_fault));
        match fault {
            Some((line, _)) => Err(source.error_at(
                line,
                format!("this is not {} text; unpack it, or save it as UTF-8", encoding.name()),
            )),
            None => Ok(source),
        }
    }

    /// What messages call the source.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole text, with `\n` for every line end.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The lines that are not blank, trimmed, with their numbers.
    pub(crate) fn lines(&self) -> impl Iterator<Item = (usize, &str)> + Clone {
        (1..).zip(self.text.lines().map(trim)).filter(|(_, line)| !line.trim().is_empty())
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
        Error { line: Some(line), ..self.error(cause) }
    }
}

/// Files that were joined end to end have byte-order marks in the middle.
fn trim(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim_ascii()
}

fn too_large(name: String) -> Error {
    Error::new(name, None, "larger than the limit of 1 GiB")
}

/// Quotes the start of a user's text for a message.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
