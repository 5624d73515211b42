//! Process-wide tables that a forked child can go on using.

use std::cell::{Cell, UnsafeCell};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

/// Guards every table. It is the standard one, which needs no state besides its own after a fork.
static LOCK: Mutex<()> = Mutex::new(());

pub(super) struct Global<T>(UnsafeCell<T>);

// SAFETY: the contents are reached only under `LOCK`.
unsafe impl<T: Send> Sync for Global<T> {}

impl<T> Global<T> {
    pub(super) const fn new(table: T) -> Self {
        Self(UnsafeCell::new(table))
    }

    /// `visit` must not use another table, or drop what may call back into the caller's code.
    pub(super) fn with<R>(&self, visit: impl FnOnce(&mut T) -> R) -> R {
        static WATCH_FORKS: Once = Once::new();
        WATCH_FORKS.call_once(|| at_fork(hold, Some(release), release));
        let _held = lock();
        // SAFETY: the lock is held, and it cannot be taken twice.
        visit(unsafe { &mut *self.0.get() })
    }
}

/// Has every fork call `before`, and then one of the others in each process.
pub(crate) fn at_fork(
    before: extern "C" fn(),
    in_parent: Option<extern "C" fn()>,
    in_child: extern "C" fn(),
) {
    // SAFETY: the handlers are safe functions of this library, which are forgotten if it is unloaded.
    unsafe { libc::pthread_atfork(Some(before), in_parent.map(|handler| handler as _), Some(in_child)) };
}

fn lock() -> MutexGuard<'static, ()> {
    LOCK.lock().unwrap_or_else(PoisonError::into_inner)
}

thread_local! {
    /// The forking thread holds the lock, so that no thread which the child lacks does.
    static HELD: Cell<Option<MutexGuard<'static, ()>>> = const { Cell::new(None) };
}

extern "C" fn hold() {
    _ = HELD.try_with(|held| held.set(Some(lock())));
}

extern "C" fn release() {
    _ = HELD.try_with(Cell::take);
}
