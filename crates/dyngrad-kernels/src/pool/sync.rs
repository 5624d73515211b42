//! What the workers synchronise with. The model checker has its own forms of all these.

pub(super) use std::sync::Arc;
pub(super) use std::sync::atomic::{AtomicBool, AtomicUsize};
pub(super) use std::thread;
use std::time::Duration;

/// How long an idle worker spins before it sleeps: enough to bridge the lowering of a batch.
pub(super) const SPIN_TIME: Duration = Duration::from_millis(3);
/// The workers that each thread wakes. The model checker can follow only a few threads, so it has fewer.
pub(super) const WOKEN_BY_EACH: usize = 4;
/// The most jobs at one time. Idle workers look at the slot of each.
pub(super) const MOST_JOBS: usize = 8;
/// As much as a main thread has, since workers also run users' recursive models.
pub(super) const STACK_BYTES: usize = 8 << 20;
const SPINS_BETWEEN_YIELDS: u32 = 128;

/// The standard cell with loom's interface, which marks where each access ends.
pub(super) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub(super) fn new(value: T) -> Self {
        Self(value.into())
    }

    pub(super) fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    pub(super) fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}

/// Polls `done` for a moment. If that fails, offers the core to others, in case threads outnumber cores.
pub(super) fn spin_briefly(done: impl Fn() -> bool) -> bool {
    for _ in 0..SPINS_BETWEEN_YIELDS {
        if done() {
            return true;
        }
        std::hint::spin_loop();
    }
    thread::yield_now();
    false
}

pub(super) fn spin_until(done: impl Fn() -> bool) {
    while !spin_briefly(&done) {}
}
