//! Ids as callers give them, and their checked 32-bit form.

use std::fmt::Display;

use crate::error::{Result, fail};

/// The most nodes or edges in a graph. An array of features has no more rows either.
pub(crate) const MOST: usize = i32::MAX as usize;

/// An integer that names a node, an edge or an entry: `usize`, `u32`, `u64`, `i32` or `i64`.
///
/// Ids are checked against their range, and never truncated.
pub trait Id: Copy + Display + TryInto<usize> + sealed::Integer {}

mod sealed {
    pub trait Integer {}
}

macro_rules! ids {
    ($($integer:ty),*) => {$(
        impl sealed::Integer for $integer {}
        impl Id for $integer {}
    )*};
}

ids!(usize, u32, u64, i32, i64);

/// `id` as one of `count` things that are called `noun`s.
#[inline]
pub(crate) fn checked(operation: &str, noun: &str, id: impl Id, count: usize) -> Result<u32> {
    match id.try_into() {
        Ok(index) if index < count => Ok(index as u32),
        _ => fail!(Id, "{operation}: {noun} {id} is out of range; the {noun} count is {count}"),
    }
}

pub(crate) fn all_checked(operation: &str, noun: &str, ids: &[impl Id], count: usize) -> Result<Vec<u32>> {
    ids.iter().map(|&id| checked(operation, noun, id, count)).collect()
}

pub(crate) fn within_limit(operation: &str, noun: &str, count: usize) -> Result<usize> {
    if count > MOST {
        fail!(Size, "{operation}: {count} {noun}s are more than the limit of {MOST}");
    }
    Ok(count)
}
