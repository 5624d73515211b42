//! An allocator that gives each thread only so much. Code that asks for more without checking ends the process.

#![expect(unsafe_code, reason = "an allocator")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

pub const MOST_BYTES: usize = 256 << 20;

thread_local! {
    static HELD: Cell<usize> = const { Cell::new(0) };
}

struct Capped;

#[global_allocator]
static ALLOCATOR: Capped = Capped;

// SAFETY: It passes each call on to the system's allocator, or refuses it.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if HELD.get() + layout.size() > MOST_BYTES {
            return std::ptr::null_mut();
        }
        HELD.set(HELD.get() + layout.size());
        // SAFETY: The caller's.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // Another thread may have made it.
        HELD.set(HELD.get().saturating_sub(layout.size()));
        // SAFETY: The caller's.
        unsafe { System.dealloc(block, layout) }
    }
}
