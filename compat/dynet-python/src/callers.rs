//! Which line of the user's Python is running, for the profiler of either package.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dyngrad::host::devices::SourceLine;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyString;

const OWN_PACKAGES: [&str; 3] = ["dyngrad", "dynet", "_dynet"];

/// Whether a profiler has ever asked for a line.
static IS_WANTED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// During work without the interpreter's lock: the line that started it, if that was wanted.
    static DETACHED_AT: RefCell<Option<Option<SourceLine>>> = const { RefCell::new(None) };
}

/// The innermost line that is not in our own packages.
pub fn locate() -> Option<SourceLine> {
    IS_WANTED.store(true, Relaxed);
    DETACHED_AT.with_borrow(Clone::clone).unwrap_or_else(running_line)
}

/// The same, for a caller that may wait for the interpreter.
pub fn running_line() -> Option<SourceLine> {
    Python::try_attach(|py| users_line(py).ok())?
}

fn users_line(py: Python<'_>) -> PyResult<SourceLine> {
    static INNERMOST: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let mut frame = INNERMOST.import(py, "sys", "_getframe")?.call0()?;
    loop {
        let module = frame.getattr(intern!(py, "f_globals"))?.get_item(intern!(py, "__name__")).ok();
        let module = module.as_ref().and_then(|name| name.cast::<PyString>().ok()?.to_str().ok());
        if !module.and_then(|name| name.split('.').next()).is_some_and(|root| OWN_PACKAGES.contains(&root)) {
            let file = frame.getattr(intern!(py, "f_code"))?.getattr(intern!(py, "co_filename"))?;
            let line = frame.getattr(intern!(py, "f_lineno"))?.extract()?;
            return Ok((file.cast::<PyString>()?.to_string_lossy().into(), line));
        }
        frame = frame.getattr(intern!(py, "f_back"))?;
    }
}

/// [`Python::detach`], for work that holds a graph's lock and so must not wait for the interpreter's.
pub(super) fn detach<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> T {
    DETACHED_AT.set(Some(IS_WANTED.load(Relaxed).then(|| users_line(py).ok()).flatten()));
    let outcome = py.detach(work);
    DETACHED_AT.set(None);
    outcome
}
