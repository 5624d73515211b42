//! Work without the interpreter's lock, which a fork waits for.
//!
//! Such work holds locks on graphs and parameters. A child that inherited one would wait for ever, because the
//! thread that holds it is not there.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use dynet_compat::Result;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

use super::errors::contained;

/// Both counts grow only under the interpreter's lock.
static WORKING: AtomicUsize = AtomicUsize::new(0);
static FORKING: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// This thread's part of `WORKING`. Work may call Python, which may fork.
    static OWN_WORK: Cell<usize> = const { Cell::new(0) };
}

struct Working;

impl Working {
    fn begin() -> Self {
        WORKING.fetch_add(1, SeqCst);
        OWN_WORK.set(OWN_WORK.get() + 1);
        Self
    }
}

impl Drop for Working {
    fn drop(&mut self) {
        OWN_WORK.set(OWN_WORK.get() - 1);
        WORKING.fetch_sub(1, SeqCst);
    }
}

/// Lets other threads run during `work`, unless one of them is about to fork.
pub fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> T {
    if FORKING.load(SeqCst) > 0 && OWN_WORK.get() == 0 {
        // It cannot wait for the fork itself, whose other hooks may want a lock that this thread holds.
        wait_for_others(py);
        let _working = Working::begin();
        return work();
    }
    let working = Working::begin();
    super::callers::detach(py, || {
        let _working = working;
        work()
    })
}

/// [`detached`], with a panic as an error.
pub(super) fn released<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    detached(py, || contained(work))
}

/// Their work may need the interpreter's lock, for a user's operation or to look for signals.
fn wait_for_others(py: Python<'_>) {
    while WORKING.load(SeqCst) > OWN_WORK.get() {
        py.detach(|| std::thread::sleep(Duration::from_micros(100)));
    }
}

#[pyfunction]
fn before_fork(py: Python<'_>) {
    FORKING.fetch_add(1, SeqCst);
    wait_for_others(py);
}

#[pyfunction]
fn after_fork_in_parent() {
    // The hooks may have been registered after this fork began.
    _ = FORKING.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1));
}

#[pyfunction]
fn after_fork_in_child() {
    FORKING.store(0, SeqCst);
    WORKING.store(OWN_WORK.get(), SeqCst);
}

pub(super) fn watch_forks(py: Python<'_>) -> PyResult<()> {
    let Some(register) = py.import("os")?.getattr_opt("register_at_fork")? else { return Ok(()) };
    let hooks = [
        ("before", wrap_pyfunction!(before_fork, py)?),
        ("after_in_parent", wrap_pyfunction!(after_fork_in_parent, py)?),
        ("after_in_child", wrap_pyfunction!(after_fork_in_child, py)?),
    ];
    register.call((), Some(&hooks.into_py_dict(py)?)).map(drop)
}
