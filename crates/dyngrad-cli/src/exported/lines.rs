//! Splits a stream into lines, and those into batches of what has already arrived.

use std::io::{self, BufRead, BufReader, Read};

pub const LONGEST_MIB: usize = 64;
const LONGEST: usize = LONGEST_MIB << 20;
const MOST_LINES: usize = 256;
/// All lines of a batch but the first come from one read, so this bounds them.
const READ_BYTES: usize = 1 << 20;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub enum Line {
    Whole(Vec<u8>),
    TooLong,
}

pub struct Lines<R> {
    reader: BufReader<R>,
    /// A terminal would wait again if it were read after its end.
    has_ended: bool,
}

impl<R: Read> Lines<R> {
    pub fn new(stream: R) -> Self {
        Self { reader: BufReader::with_capacity(READ_BYTES, stream), has_ended: false }
    }

    /// Waits for one line that is not blank, and adds those that need no waiting. It is empty at the end.
    pub fn next_batch(&mut self) -> io::Result<Vec<Line>> {
        let mut batch = Vec::new();
        while !self.has_ended
            && batch.len() < MOST_LINES
            && (batch.is_empty() || self.reader.buffer().contains(&b'\n'))
        {
            batch.extend(self.next_line()?);
        }
        Ok(batch)
    }

    /// `None` for a blank one.
    fn next_line(&mut self) -> io::Result<Option<Line>> {
        let mut line = Vec::new();
        self.reader.by_ref().take(LONGEST as u64 + 1).read_until(b'\n', &mut line)?;
        if line.pop_if(|last| *last == b'\n').is_none() {
            if line.len() > LONGEST {
                drop(line);
                self.reader.skip_until(b'\n')?;
                return Ok(Some(Line::TooLong));
            }
            self.has_ended = true;
        }
        // Files that were joined have one on later lines too.
        if line.starts_with(BYTE_ORDER_MARK) {
            line.drain(..BYTE_ORDER_MARK.len());
        }
        Ok((!line.trim_ascii().is_empty()).then_some(Line::Whole(line)))
    }
}
