//! Progress, on standard error.

use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Writes a line. Training goes on even if nobody is listening.
pub fn note(line: &str) {
    _ = writeln!(io::stderr(), "{line}");
}

/// A bar with the rate and the time left. It shows only on a terminal, and clears itself.
pub fn bar(title: String, total: usize) -> ProgressBar {
    let template = "{prefix} {wide_bar} {human_pos}/{human_len}, {per_sec:0}, {eta} left";
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(total as u64).with_style(style).with_prefix(title).with_finish(ProgressFinish::AndClear)
}
