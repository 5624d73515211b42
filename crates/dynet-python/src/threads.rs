//! Work without the interpreter's lock, which a fork waits for.
//!
//! Such work holds locks on graphs and parameters. A child that inherited one would wait for ever, because the
//! thread that holds it is not there.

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

struct Working;

impl Drop for Working {
    fn drop(&mut self) {
        WORKING.fetch_sub(1, SeqCst);
    }
}

/// Lets other threads run during `work`, unless one of them is about to fork.
pub(super) fn released<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    if FORKING.load(SeqCst) > 0 {
        return contained(work);
    }
    WORKING.fetch_add(1, SeqCst);
    super::callers::detach(py, || {
        let _working = Working;
        contained(work)
    })
}

#[pyfunction]
fn before_fork() {
    FORKING.fetch_add(1, SeqCst);
    while WORKING.load(SeqCst) > 0 {
        std::thread::sleep(Duration::from_micros(100));
    }
}

#[pyfunction]
fn after_fork_in_parent() {
    // The hooks may have been registered after this fork began.
    _ = FORKING.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1));
}

#[pyfunction]
fn after_fork_in_child() {
    FORKING.store(0, SeqCst);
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
