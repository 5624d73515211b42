//! `map`, whose tasks are greenlets.

use std::cell::RefCell;
use std::rc::Rc;

use dyngrad::host::tasks::{self, Suspend, Task};
use dyngrad::{Error, ErrorKind, host};
use pyo3::exceptions::{PyException, PyRuntimeError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

use crate::callbacks;
use crate::graph::Graph;

/// What a task raised, or else what the library said.
struct Raised(PyErr);

impl From<Error> for Raised {
    fn from(error: Error) -> Self {
        Self(callbacks::exception(&error))
    }
}

impl From<PyErr> for Raised {
    fn from(raised: PyErr) -> Self {
        Self(raised)
    }
}

/// While a greenlet is suspended its stack is moved away, so all that tasks share is on the heap.
struct Shared {
    graph: Py<Graph>,
    running: RefCell<Option<Py<PyAny>>>,
    results: RefCell<Vec<Option<Py<PyAny>>>>,
}

struct Greenlets(Rc<Shared>);

impl Greenlets {
    fn switch_to_parent(&self, py: Python<'_>) -> PyResult<()> {
        static CURRENT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let current = CURRENT.import(py, "greenlet", "getcurrent")?.call0()?;
        if !self.0.running.borrow().as_ref().is_some_and(|task| current.is(task)) {
            return Err(PyRuntimeError::new_err("map: an example's graph is in use by another greenlet"));
        }
        let parent = current.getattr(intern!(py, "parent"))?;
        self.0.graph.get().idly(py, || parent.call_method0(intern!(py, "switch")).map(drop))
    }
}

impl Suspend for Greenlets {
    fn suspend(&self) -> dyngrad::Result<()> {
        Python::attach(|py| self.switch_to_parent(py)).map_err(|raised| {
            callbacks::keep(raised);
            Error::new(ErrorKind::Usage, "the example was cancelled".into())
        })
    }

    /// A read gives up the interpreter's lock, without which no greenlet can switch.
    fn within_reads(&self) -> bool {
        false
    }
}

struct Call<'py> {
    greenlet: Bound<'py, PyAny>,
    /// Until its first turn.
    args: Option<Bound<'py, PyTuple>>,
    index: usize,
    shared: Rc<Shared>,
}

impl Task for Call<'_> {
    type Error = Raised;

    fn resume(&mut self) -> Result<bool, Raised> {
        let py = self.greenlet.py();
        self.shared.running.replace(Some(self.greenlet.clone().unbind()));
        let args = self.args.take().unwrap_or_else(|| PyTuple::empty(py));
        let result = self.greenlet.call_method1(intern!(py, "switch"), args)?;
        let has_ended = !self.greenlet.is_truthy()?;
        if has_ended {
            self.shared.results.borrow_mut()[self.index] = Some(result.unbind());
        }
        Ok(has_ended)
    }
}

impl Drop for Call<'_> {
    /// Raises `GreenletExit` where the call waits, so that its `finally` and `with` blocks run.
    fn drop(&mut self) {
        let py = self.greenlet.py();
        if self.greenlet.is_truthy().unwrap_or(false)
            && let Err(raised) = self.greenlet.call_method0(intern!(py, "throw"))
            && raised.is_instance_of::<PyException>(py)
        {
            raised.write_unraisable(py, Some(&self.greenlet));
        }
    }
}

/// The results of `function` for each tuple of arguments, with the reads of `graph` batched.
#[pyfunction]
#[pyo3(signature = (graph, function, calls: "list[tuple[Any, ...]]") -> "list[Any]")]
pub(crate) fn map_together<'py>(
    graph: &Bound<'py, Graph>,
    function: &Bound<'py, PyAny>,
    calls: Vec<Bound<'py, PyTuple>>,
) -> PyResult<Vec<Py<PyAny>>> {
    let py = graph.py();
    let (greenlet, copy_context) =
        (py.import("greenlet")?.getattr("greenlet")?, py.import("contextvars")?.getattr("copy_context")?);
    let results = RefCell::new(calls.iter().map(|_| None).collect());
    let shared = Rc::new(Shared { graph: graph.clone().unbind(), running: RefCell::default(), results });
    let calls = calls.into_iter().enumerate().map(|(index, args)| {
        let greenlet = greenlet.call1((function,))?;
        // The current graph is in there, and what one example sets must not show in the others.
        greenlet.setattr(intern!(py, "gr_context"), copy_context.call0()?)?;
        Ok(Call { greenlet, args: Some(args), index, shared: Rc::clone(&shared) })
    });
    let held = graph.get().lock(py)?;
    let outcome = tasks::run(&held, calls, Greenlets(Rc::clone(&shared)));
    let has_effects = host::graphs::has_effects(&held);
    drop(held);
    let effects = if has_effects { graph.get().forward(py) } else { Ok(()) };
    outcome.map_err(|Raised(raised)| raised).and(effects)?;
    Ok(shared.results.take().into_iter().flatten().collect())
}
