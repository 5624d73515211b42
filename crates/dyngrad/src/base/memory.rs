//! Lists whose length follows the user's data. A refused allocation is an error, where `Vec` would abort.

use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use dyngrad_kernels::OutOfMemory;
use smallvec::SmallVec;

use crate::base::error::{Error, Result};

/// Asking for less would cost more than the work, and the system would fail elsewhere first.
const SURELY_FREE_BYTES: usize = 1 << 20;

/// About what an operation takes while it is recorded, with its handles.
pub const NODE_BYTES: usize = 256;

/// Fails unless the system would grant `bytes_each` for `count` things. None of the memory is touched.
#[inline]
pub fn check_fits(count: usize, bytes_each: usize) -> Result<()> {
    let bytes = count.saturating_mul(bytes_each);
    if bytes <= SURELY_FREE_BYTES {
        return Ok(());
    }
    let mut trial = Vec::<u8>::new();
    reserve(&mut trial, bytes)?;
    // The compiler may otherwise remove the allocation, and assume that it succeeds.
    let mut trial = std::hint::black_box(trial);
    // Freeing it whole would make glibc keep all later blocks up to this size on its heap, where they leave gaps.
    trial.shrink_to(1);
    std::hint::black_box(trial);
    Ok(())
}

/// For a collection of `len` things that grows by one. Now and then, checks that it could double.
#[inline]
pub fn check_growth(len: usize, bytes_each: usize) -> Result<()> {
    check_fits(if len.is_power_of_two() { 2 * len } else { 0 }, bytes_each)
}

#[inline]
pub(crate) fn reserve<T>(list: &mut Vec<T>, more: usize) -> Result<()> {
    list.try_reserve(more).map_err(|_| Error::out_of_memory(refusal::<T>(list.len(), more)))
}

/// An empty vector with room for a copy of `len` floats.
pub(crate) fn host_vector(len: usize) -> Result<Vec<f32>, OutOfMemory> {
    let mut vector = Vec::new();
    vector.try_reserve_exact(len).map_err(|_| OutOfMemory { bytes: len.saturating_mul(size_of::<f32>()) })?;
    Ok(vector)
}

pub(crate) fn host_zeros(len: usize) -> Result<Vec<f32>> {
    let mut zeros = host_vector(len).map_err(Error::out_of_memory)?;
    zeros.resize(len, 0.0);
    Ok(zeros)
}

pub(crate) fn host_copy(values: &[f32]) -> Result<Vec<f32>, OutOfMemory> {
    let mut copy = host_vector(values.len())?;
    copy.extend_from_slice(values);
    Ok(copy)
}

pub(crate) fn refusal<T>(len: usize, more: usize) -> OutOfMemory {
    OutOfMemory { bytes: len.saturating_add(more).saturating_mul(size_of::<T>()) }
}

/// Does `work`, in which [`make_room`] and [`List`] may be used.
///
/// They unwind to here, which spares the planner's inner loops and every primitive a `Result`.
pub(crate) fn fallibly<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| match payload.downcast::<OutOfMemory>() {
        Ok(refusal) => Err(Error::out_of_memory(*refusal)),
        Err(panic) => resume_unwind(panic),
    })
}

/// Only within [`fallibly`].
#[cold]
pub(crate) fn give_up(refusal: OutOfMemory) -> ! {
    resume_unwind(Box::new(refusal))
}

/// Gives `copy` what `list` has gained since it was made. Only within [`fallibly`].
pub(crate) fn catch_up<T: Clone>(copy: &mut Vec<T>, list: &[T]) {
    let new = &list[copy.len()..];
    make_room(copy, new.len());
    copy.extend_from_slice(new);
}

/// Only within [`fallibly`].
#[inline]
pub(crate) fn make_room<T>(list: &mut Vec<T>, more: usize) {
    if list.try_reserve(more).is_err() {
        give_up(refusal::<T>(list.len(), more));
    }
}

/// Only within [`fallibly`].
#[inline]
pub(crate) fn extend<T>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    let items = items.into_iter();
    make_room(list, items.size_hint().0);
    items.for_each(|item| {
        make_room(list, 1);
        list.push(item);
    });
}

/// A list that is usually short. Only within [`fallibly`].
pub(crate) struct List<T>(SmallVec<[T; 8]>);

impl<T> List<T> {
    #[inline]
    pub(crate) fn new() -> Self {
        Self(SmallVec::new())
    }

    #[inline]
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        let mut list = Self::new();
        list.make_room(capacity);
        list
    }

    #[inline]
    fn make_room(&mut self, more: usize) {
        if self.0.capacity() - self.0.len() < more {
            self.grow(more);
        }
    }

    #[inline(never)]
    fn grow(&mut self, more: usize) {
        if self.0.try_reserve(more).is_err() {
            give_up(refusal::<T>(self.0.len(), more));
        }
    }

    #[inline]
    pub(crate) fn last_mut(&mut self) -> Option<&mut T> {
        self.0.last_mut()
    }

    #[inline]
    pub(crate) fn push(&mut self, item: T) {
        self.make_room(1);
        self.0.push(item);
    }

    #[inline]
    pub(crate) fn extend(&mut self, items: impl IntoIterator<Item = T>) {
        let items = items.into_iter();
        match items.size_hint() {
            (least, Some(most)) if least == most => {
                self.make_room(most);
                self.0.extend(items);
            }
            _ => items.for_each(|item| self.push(item)),
        }
    }
}

impl<T> FromIterator<T> for List<T> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut list = Self::new();
        list.extend(items);
        list
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.0
    }
}
