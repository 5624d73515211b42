//! The lines of a text file that may be larger than memory.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Attempt;

/// Calls `visit` with each line that is not blank, trimmed, and names the line in an error. The text is
/// UTF-8, or what its byte-order mark says; `advice` ends the message for anything else.
pub(super) fn for_each_line(
    path: &Path,
    longest: u64,
    advice: &str,
    mut visit: impl FnMut(&str) -> Attempt,
) -> Attempt {
    let decoder =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(File::open(path)?);
    let (mut reader, mut bytes, mut number) = (BufReader::with_capacity(1 << 16, decoder), Vec::new(), 0u64);
    loop {
        bytes.clear();
        let len = reader.by_ref().take(longest).read_until(b'\n', &mut bytes)? as u64;
        if len == 0 {
            return Ok(());
        }
        let Some(text) = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0')) else {
            return Err(format!("line {}: this is not UTF-8 text; {advice}", number + 1).into());
        };
        if len == longest {
            return Err(format!("line {} is longer than the limit of {longest} bytes", number + 1).into());
        }
        for line in text.trim_ascii_end().split('\r') {
            number += 1;
            // Files that were joined end to end have byte-order marks in the middle.
            let line = line.trim_start_matches('\u{feff}').trim_ascii();
            if !line.is_empty() {
                visit(line).map_err(|cause| format!("line {number}: {cause}"))?;
            }
        }
    }
}

/// Quotes the start of a user's text for a message.
pub(super) fn excerpt(text: &str) -> String {
    let start: String = text.chars().take(40).collect();
    format!("{start:?}{}", if start.len() < text.len() { "..." } else { "" })
}

/// A number in a file.
pub(super) fn parse_number(text: &str) -> Attempt<f32> {
    text.parse().map_err(|_| format!("{} is not a number", excerpt(text)).into())
}
