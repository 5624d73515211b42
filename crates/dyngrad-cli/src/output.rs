//! Results, on standard output.

use std::io::{self, BufWriter, ErrorKind, Write};

use anyhow::{Result, bail};

/// Flushes what `write` writes, and says whether anyone still reads.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<bool> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Ok(()) => Ok(true),
        // A reader such as `head` has seen all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        Err(error) => bail!("standard output: {error}"),
    }
}
