//! The one place where handles are made and checked.
//!
//! An array's handle is its address, because clients read through it. Any other is a number that is never
//! used again. Both are looked up before use, so a freed, mistyped or made-up one is an error.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, anyhow, bail, ensure};

use super::global::Global;

/// The top 16 bits of a numbered handle, which no address has.
const TAG: usize = 0x0d61;
const TAG_SHIFT: u32 = 48;

static NEXT_NUMBER: AtomicUsize = AtomicUsize::new(TAG << TAG_SHIFT);
static TABLE: Global<BTreeMap<usize, Entry>> = Global::new(BTreeMap::new());

/// What a handle can stand for.
pub(crate) trait Object: Any + Send + Sync {
    /// With its article.
    const NOUN: &'static str;
    const IS_KNOWN_BY_ADDRESS: bool = false;
}

struct Entry {
    object: Arc<dyn Any + Send + Sync>,
    noun: &'static str,
    /// How often the handle was given out and not freed.
    references: usize,
}

/// A handle that the caller must free.
pub(crate) fn give<T: Object>(object: impl Into<Arc<T>>) -> usize {
    let object: Arc<T> = object.into();
    let handle = match T::IS_KNOWN_BY_ADDRESS {
        true => Arc::as_ptr(&object).expose_provenance(),
        false => NEXT_NUMBER.fetch_add(1, Ordering::Relaxed),
    };
    let entry = || Entry { object: object.clone(), noun: T::NOUN, references: 0 };
    TABLE.with(|table| table.entry(handle).or_insert_with(entry).references += 1);
    handle
}

pub(crate) fn get<T: Object>(handle: usize) -> Result<Arc<T>> {
    TABLE.with(|table| find(table, handle))
}

/// Drops one of the caller's references, and returns the object. A null handle has none, and is harmless.
pub(crate) fn free<T: Object>(handle: usize) -> Result<Option<Arc<T>>> {
    if handle == 0 {
        return Ok(None);
    }
    TABLE.with(|table| {
        let object = find(table, handle)?;
        match table.get_mut(&handle) {
            Some(entry) if entry.references > 1 => entry.references -= 1,
            _ => drop(table.remove(&handle)),
        }
        Ok(Some(object))
    })
}

fn find<T: Object>(table: &BTreeMap<usize, Entry>, handle: usize) -> Result<Arc<T>> {
    match table.get(&handle) {
        Some(entry) => (entry.object.clone().downcast())
            .map_err(|_| anyhow!("the handle is {}; expected {}", entry.noun, T::NOUN)),
        None if handle == 0 => bail!("the handle is null; expected {}", T::NOUN),
        None => bail!("the handle was freed, or is not this library's; expected {}", T::NOUN),
    }
}

/// Refuses what cannot be the address of the caller's `what`.
pub(super) fn check_address<T>(pointer: *const T, what: &str) -> Result<()> {
    ensure!(!pointer.is_null(), "the pointer to {what} is null");
    ensure!(pointer.addr() >> TAG_SHIFT != TAG, "got a handle; expected a pointer to {what}");
    ensure!(pointer.is_aligned(), "the pointer to {what} is misaligned");
    Ok(())
}

/// The caller's list of `count` things, which may be null if it is empty.
///
/// # Safety
/// An address that passes [`check_address`] must be that of such a list, which lasts for `'a`.
pub(super) unsafe fn list<'a, T>(first: *const T, count: impl Into<i64>, what: &str) -> Result<&'a [T]> {
    match count.into() {
        0 => Ok(&[]),
        count if !(0..=i32::MAX.into()).contains(&count) => bail!("the length of {what} is {count}"),
        count => {
            // SAFETY: the caller's contract.
            check_address(first, what).map(|()| unsafe { std::slice::from_raw_parts(first, count as usize) })
        }
    }
}

/// Where the caller wants a result.
///
/// # Safety
/// An address that passes [`check_address`] must be writable for `'a`.
pub(super) unsafe fn output<'a, T>(to: *mut T) -> Result<&'a mut std::mem::MaybeUninit<T>> {
    // SAFETY: the caller's contract.
    check_address(to, "the result").map(|()| unsafe { &mut *to.cast() })
}
