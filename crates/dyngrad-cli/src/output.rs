//! Results, on standard output.

use std::io::{self, ErrorKind, Write};

use anyhow::{Result, bail};

/// Writes and flushes `text`, and says whether anyone still reads.
pub fn print(text: &str) -> Result<bool> {
    match io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
        Ok(()) => Ok(true),
        // A reader such as `head` has seen all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        Err(error) => bail!("standard output: {error}"),
    }
}
