//! Arrays of integers as parameters.

use std::ops::Deref;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};

use super::{Array, check_cpu, type_name};
use crate::abi::{Argument, Arguments};

/// A list of `int64` or `int32`. The usual kind is not copied, as a sampler gets all its seeds at each call.
pub(crate) struct Ids(Arc<Array>);

impl Ids {
    pub(crate) fn new(array: Arc<Array>) -> Result<Self> {
        check_cpu(array.device)?;
        ensure!(array.shape.len() == 1, "the ids have rank {}; expected rank 1", array.shape.len());
        let copy = match (array.is_of::<i64>(), array.is_of::<i32>()) {
            (true, _) if array.as_slice::<i64>().is_some() => return Ok(Self(array)),
            (true, _) => Array::of(array.elements::<i64>()?.iter().copied()),
            (_, true) => Array::of(array.elements::<i32>()?.iter().copied()),
            _ => bail!("the ids' dtype is {}; expected int64 or int32", type_name(array.data_type)),
        };
        Ok(Self(Arc::new(copy?)))
    }

    /// Pairs the ids by position. A single one is paired with each of the others.
    pub(crate) fn paired<'a>(
        &'a self,
        other: &'a Self,
    ) -> Result<impl ExactSizeIterator<Item = (i64, i64)> + 'a> {
        let count = match (self.len(), other.len()) {
            (1, count) | (count, 1) => count,
            (count, others) if count == others => count,
            (count, others) => bail!("{count} sources cannot be paired with {others} destinations"),
        };
        let (own, other): (&[i64], &[i64]) = (self, other);
        Ok((0..count).map(move |pair| (own[pair.min(own.len() - 1)], other[pair.min(other.len() - 1)])))
    }
}

impl Deref for Ids {
    type Target = [i64];

    fn deref(&self) -> &[i64] {
        // SAFETY: `new` made sure that they are `int64` on the CPU, and the array keeps them alive.
        unsafe { &*self.0.as_slice().expect("ids are dense") }
    }
}

impl Argument for Ids {
    fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        Self::new(arguments.take()?)
    }
}

/// An id array that holds sizes.
pub(crate) struct Counts(pub Vec<usize>);

impl Argument for Counts {
    fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        let count = |&size: &i64| size.try_into().map_err(|_| anyhow!("the size {size} is negative"));
        arguments.take::<Ids>()?.iter().map(count).collect::<Result<_>>().map(Self)
    }
}
