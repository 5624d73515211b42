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

/// The ends of some edges, below the `counts` of sources and targets.
pub(crate) fn checked_ends(
    operation: &str,
    counts: [usize; 2],
    nouns: [&str; 2],
    sources: &[impl Id],
    targets: &[impl Id],
) -> Result<(Vec<u32>, Vec<u32>)> {
    if sources.len() != targets.len() {
        fail!(Size, "{operation}: there are {} sources but {} targets", sources.len(), targets.len());
    }
    within_limit(operation, "node", counts[0].max(counts[1]))?;
    within_limit(operation, "edge", sources.len())?;
    let sources = all_checked(operation, nouns[0], sources, counts[0])?;
    Ok((sources, all_checked(operation, nouns[1], targets, counts[1])?))
}

pub(crate) fn within_limit(operation: &str, noun: &str, count: usize) -> Result<usize> {
    if count > MOST {
        fail!(Size, "{operation}: {count} {noun}s are more than the limit of {MOST}");
    }
    Ok(count)
}

/// An empty list with room for `count` entries, for a result that may be far larger than its input.
pub(crate) fn room_for<T>(operation: &str, noun: &str, count: usize) -> Result<Vec<T>> {
    let mut list = Vec::new();
    if list.try_reserve_exact(within_limit(operation, noun, count)?).is_err() {
        fail!(Memory, "{operation}: {count} {noun}s do not fit in memory");
    }
    Ok(list)
}

/// Grows such a result when its size is not known in advance.
#[inline]
pub(crate) fn push_within_limit<T>(operation: &str, noun: &str, list: &mut Vec<T>, entry: T) -> Result<()> {
    let count = within_limit(operation, noun, list.len() + 1)?;
    if list.try_reserve(1).is_err() {
        fail!(Memory, "{operation}: {count} {noun}s do not fit in memory");
    }
    list.push(entry);
    Ok(())
}
