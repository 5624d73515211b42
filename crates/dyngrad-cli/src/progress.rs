//! Progress, on standard error.

use std::io::{self, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

static IS_SILENT: AtomicBool = AtomicBool::new(false);

/// For every rank but the first.
pub fn silence() {
    IS_SILENT.store(true, Relaxed);
}

/// Writes a line. Training goes on even if nobody is listening.
pub fn note(line: &str) {
    if !IS_SILENT.load(Relaxed) {
        _ = writeln!(io::stderr(), "{line}");
    }
}

/// A bar with the rate and the time left. It shows only on a terminal, and clears itself.
pub fn bar(title: String, total: usize) -> ProgressBar {
    let template = "{prefix} {wide_bar} {human_pos}/{human_len}, {per_sec:0}, {eta} left";
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = if IS_SILENT.load(Relaxed) { ProgressBar::hidden() } else { ProgressBar::new(total as u64) };
    bar.with_style(style).with_prefix(title).with_finish(ProgressFinish::AndClear)
}
