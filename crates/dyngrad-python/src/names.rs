//! Names of operations that come from Python.

use std::collections::BTreeSet;

use parking_lot::Mutex;

/// The library wants names that live for ever, so each is kept once.
pub(crate) fn interned(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock();
    let kept = names.get(name).copied().unwrap_or_else(|| String::leak(name.into()));
    names.insert(kept);
    kept
}
