//! The pairs of nodes that a model was trained on, so that no other split of its data can have them scored.

use std::fmt::Write;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// The gaps between the pairs' sorted hashes, in hexadecimal. One text is far smaller in JSON than a list.
#[derive(Clone, Serialize, Deserialize)]
pub struct LearntPairs(String);

impl LearntPairs {
    pub fn new(mut hashes: Vec<u64>) -> Self {
        hashes.sort_unstable();
        hashes.dedup();
        let (mut text, mut last) = (String::new(), 0);
        for hash in hashes {
            // Writing to memory does not fail.
            _ = write!(text, "{:x} ", hash - last);
            last = hash;
        }
        text.pop();
        Self(text)
    }

    /// In rising order.
    pub fn hashes(&self) -> Result<Vec<u64>> {
        let mut last = 0u64;
        let next = |gap| {
            last = last.checked_add(u64::from_str_radix(gap, 16).ok()?)?;
            Some(last)
        };
        let hashes: Option<_> = self.0.split_ascii_whitespace().map(next).collect();
        hashes.context("the model's learnt_pairs are damaged")
    }
}
