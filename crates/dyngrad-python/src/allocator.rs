//! Keeps some memory in reserve, so that running out is a `MemoryError`.
//!
//! Large allocations are checked where they are made. Rust would abort on any of the many small ones, so those get
//! the reserve, and the next call raises.

#![allow(unsafe_code, reason = "it wraps the system's allocator")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

/// It is never touched, so it takes address space and no memory. An allocator maps this much apart from its heap.
const RESERVE: Layout = Layout::new::<[u64; 4 << 20]>();

static HELD: AtomicPtr<u8> = AtomicPtr::new(null_mut());

struct WithReserve;

#[global_allocator]
static ALLOCATOR: WithReserve = WithReserve;

#[inline]
fn retried(size: usize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let memory = allocate();
    if memory.is_null() && size <= RESERVE.size() / 2 && release() { allocate() } else { memory }
}

#[cold]
fn release() -> bool {
    let held = HELD.swap(null_mut(), Relaxed);
    if !held.is_null() {
        // SAFETY: `check` allocated it so, and the swap has made this its only owner.
        unsafe { System.dealloc(held, RESERVE) };
    }
    !held.is_null()
}

// SAFETY: each call goes to `System` as it came. One that fails has changed nothing, and so may be repeated.
unsafe impl GlobalAlloc for WithReserve {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as for the caller.
        retried(layout.size(), || unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as for the caller.
        retried(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as for the caller.
        retried(size, || unsafe { System.realloc(memory, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as for the caller.
        unsafe { System.dealloc(memory, layout) }
    }
}

/// Raises unless there is a reserve, or room for a new one.
#[inline]
pub(crate) fn check() -> PyResult<()> {
    if HELD.load(Relaxed).is_null() { renew() } else { Ok(()) }
}

#[cold]
fn renew() -> PyResult<()> {
    // SAFETY: the layout is not empty.
    let memory = unsafe { System.alloc(RESERVE) };
    if memory.is_null() {
        return Err(PyMemoryError::new_err("memory has run out"));
    }
    if HELD.compare_exchange(null_mut(), memory, Relaxed, Relaxed).is_err() {
        // SAFETY: it was just allocated so, and nothing else has seen it.
        unsafe { System.dealloc(memory, RESERVE) };
    }
    Ok(())
}
