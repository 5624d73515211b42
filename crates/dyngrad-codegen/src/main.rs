//! Reads the library's operations and layers, and writes their Python bindings, their calls in exported models, and the
//! manual's tables of them.
//!
//! `tools/generate.py` runs it, and `CONTRIBUTING.md` says how a definition shapes its binding.

mod doc;
mod layers;
mod operations;
mod signature;
mod source;
mod types;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use source::Source;

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Each generated file's path and text.
fn files() -> Result<Vec<(&'static str, String)>> {
    let nn = Source::read(&in_repository("crates/dyngrad/src/nn"))?;
    let layers = layers::find(&nn)?;
    let classes_by_hand = source::exports(&in_repository("crates/dyngrad-python/src/layers/by_hand.rs"))?;
    let ops = Source::read(&in_repository("crates/dyngrad/src/ops"))?;
    let functions_by_hand = source::exports(&in_repository("crates/dyngrad-python/src/ops/by_hand.rs"))?;
    Ok(vec![
        ("crates/dyngrad-python/src/ops/generated.rs", operations::extension(&ops, &functions_by_hand)?),
        with_table("docs/operations.md", &operations::table(&ops))?,
        ("crates/dyngrad-python/src/layers/generated.rs", layers::extension(&layers, &classes_by_hand)),
        ("crates/dyngrad-python/src/layers/generated_units.rs", layers::units(&layers)),
        ("python/dyngrad/nn/_generated.py", layers::classes(&layers)),
        ("crates/dyngrad-runtime/src/calls/generated_operations.rs", operations::runtime(&ops)?),
        ("crates/dyngrad-runtime/src/calls/generated_layers.rs", layers::runtime(&layers)),
        ("crates/dyngrad-runtime/src/calls/generated_units.rs", layers::runtime_units(&layers)),
        with_table("docs/graphs.md", &layers::table(&layers))?,
    ])
}

/// A page of the manual with another table between its two markers.
fn with_table(page: &'static str, table: &str) -> Result<(&'static str, String)> {
    const START: &str = "<!-- This table is written by tools/generate.py. -->\n";
    const END: &str = "<!-- End of the table. -->\n";
    let text = fs::read_to_string(in_repository(page))?;
    let parts = text.split_once(START).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    let (before, after) = parts.with_context(|| format!("{page} lacks the markers around its table"))?;
    Ok((page, format!("{before}{START}\n{table}\n{END}{after}")))
}

fn is_current(path: &str, text: &str) -> bool {
    fs::read_to_string(in_repository(path)).is_ok_and(|old| old == text)
}

fn main() -> Result<()> {
    // Touching a file that has not changed would have the extension built again.
    for (path, text) in files()?.iter().filter(|(path, text)| !is_current(path, text)) {
        fs::write(in_repository(path), text).with_context(|| format!("cannot write {path}"))?;
    }
    Ok(())
}

#[test]
fn the_generated_files_are_up_to_date() {
    for (path, text) in files().unwrap() {
        assert!(is_current(path, &text), "{path} is out of date; run python tools/generate.py");
    }
}
