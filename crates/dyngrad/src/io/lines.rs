//! The lines of a text file that may be larger than memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::unpacked;
use crate::base::file::{Attempt, is_short_memory, with_file};

const LONGEST_PLAIN_LINE: usize = 1 << 20;

/// The text of `reader`, less any gzip and byte-order mark. UTF-16 becomes UTF-8, and other bytes pass unchecked.
pub fn decoded<'a>(reader: impl Read + 'a) -> io::Result<impl BufRead + 'a> {
    let decoder =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(unpacked(reader)?);
    Ok(BufReader::with_capacity(1 << 16, decoder))
}

pub(super) fn open_text(path: &Path) -> Attempt<impl BufRead + use<>> {
    Ok(decoded(File::open(path)?)?)
}

/// Reads text with any kind of line end.
pub(super) struct Lines {
    reader: Box<dyn BufRead>,
    /// The current line, with its end.
    bytes: Vec<u8>,
    number: u64,
    /// Ends the message for a file that is not text.
    advice: &'static str,
}

pub(super) struct Line<'a> {
    pub number: u64,
    /// Trimmed.
    pub text: &'a str,
    /// Whether the file ends right after the text, which may then have been cut.
    pub is_open: bool,
}

impl Lines {
    pub(super) fn open(path: &Path, advice: &'static str) -> Attempt<Self> {
        Ok(Self::new(open_text(path)?, advice))
    }

    pub(super) fn new(text: impl BufRead + 'static, advice: &'static str) -> Self {
        Self { reader: Box::new(text), bytes: Vec::new(), number: 0, advice }
    }

    /// The next line that is not blank. It may take up to `longest` bytes.
    pub(super) fn next(&mut self, longest: usize) -> Attempt<Option<Line<'_>>> {
        if self.next_bytes(longest)?.is_none() { Ok(None) } else { self.current().map(Some) }
    }

    /// As [`next`](Self::next), before the line is checked to be text.
    pub(super) fn next_bytes(&mut self, longest: usize) -> Attempt<Option<&[u8]>> {
        while self.advance(longest)? {
            if !self.bytes.trim_ascii().is_empty() {
                return Ok(Some(&self.bytes));
            }
        }
        Ok(None)
    }

    /// The line that was read last.
    pub(super) fn current(&self) -> Attempt<Line<'_>> {
        let number = self.number;
        let Some(text) = str::from_utf8(&self.bytes).ok().filter(|text| !text.contains('\0')) else {
            return Err(format!("line {number}: this is not UTF-8 text; {}", self.advice).into());
        };
        let is_open = !text.ends_with(|last: char| last.is_ascii_whitespace());
        // Files that were joined end to end have byte-order marks in the middle.
        Ok(Line { number, text: text.trim_start_matches('\u{feff}').trim_ascii(), is_open })
    }

    /// Reads a line, unless the file has ended.
    fn advance(&mut self, longest: usize) -> Attempt<bool> {
        if self.bytes.last() == Some(&b'\r') && self.reader.fill_buf()?.first() == Some(&b'\n') {
            self.reader.consume(1);
        }
        self.bytes.clear();
        self.number += 1;
        loop {
            let available = self.reader.fill_buf()?;
            let end = memchr::memchr2(b'\n', b'\r', available);
            let len = end.map_or(available.len(), |end| end + 1);
            self.bytes.try_reserve(len)?;
            self.bytes.extend_from_slice(&available[..len]);
            self.reader.consume(len);
            if self.bytes.len() > longest {
                return Err(
                    format!("line {} is longer than the limit of {longest} bytes", self.number).into()
                );
            }
            if end.is_some() || len == 0 {
                return Ok(!self.bytes.is_empty());
            }
        }
    }
}

/// Calls `visit` with each line that is not blank. An error names the file and the line.
pub fn for_each_line(path: &Path, mut visit: impl FnMut(&str) -> Result<(), String>) -> crate::Result<()> {
    with_file("read", path, |path| {
        let mut lines = Lines::open(path, "save it as UTF-8")?;
        while let Some(line) = lines.next(LONGEST_PLAIN_LINE)? {
            line.parse(|text| Ok(visit(text)?))?;
        }
        Ok(())
    })
}

impl Line<'_> {
    /// Interprets the text, and names the line in an error.
    pub(super) fn parse<T>(&self, parse: impl FnOnce(&str) -> Attempt<T>) -> Attempt<T> {
        parse(self.text).map_err(|cause| match is_short_memory(&*cause) {
            true => cause,
            false => format!("line {}: {cause}", self.number).into(),
        })
    }
}

/// Quotes the start of a user's text for a message.
pub(super) fn excerpt(text: &str) -> String {
    let start: String = text.chars().take(40).collect();
    format!("{start:?}{}", if start.len() < text.len() { "..." } else { "" })
}

/// A number in a file.
pub(super) fn parse_number(text: &str) -> Attempt<f32> {
    match text.parse::<f32>() {
        Ok(value) if value.is_infinite() && text.ends_with(|last: char| last.is_ascii_digit()) => {
            Err(format!("{} is too large for a 32-bit float", excerpt(text)).into())
        }
        Ok(value) => Ok(value),
        Err(_) => Err(format!("{} is not a number", excerpt(text)).into()),
    }
}
