//! DyNet's conventions, and the numbers that DyNet produced. `../golden/README.md` describes the cases.
//! `DYNGRAD_DEVICE=gpu` runs them on a GPU.

mod builders;
mod collections;
mod trainers;

use std::fs;
use std::path::{Path, PathBuf};

use dynet_compat::{Collection, Saver};
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

const TOLERANCE: f32 = 1e-4;

fn root() -> Collection {
    Collection::new().unwrap()
}

fn golden(name: &str) -> PathBuf {
    // `benches/gpu.py` runs these tests on another machine.
    let folder = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    Path::new(&folder).join("tests/golden").join(name)
}

fn read_golden<T: DeserializeOwned>(name: &str) -> T {
    serde_json::from_str(&text(golden(&format!("{name}.json")))).unwrap()
}

fn text(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

fn saved(collection: &Collection) -> String {
    let file = NamedTempFile::new().unwrap();
    Saver::open(file.path(), false).unwrap().save_collection(collection, "").unwrap();
    text(&file)
}

#[track_caller]
fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32, what: &str) {
    let is_close = |(a, e): (&f32, &f32)| (a - e).abs() <= tolerance * (1.0 + e.abs());
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(is_close),
        "{what}: got {actual:?}, expected {expected:?}"
    );
}

/// A test for each golden file.
macro_rules! golden_tests {
    ($check:ident: $($name:ident)+) => {
        $(#[test]
        fn $name() {
            $check(&stringify!($name).replace('_', "-"));
        })+
    };
}
use golden_tests;
