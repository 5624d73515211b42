//! `Graph`, the lock around it, and which one is current.

use std::cell::Cell;
use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;

use dyngrad::host::graphs::Handle;
use dyngrad::{Error, ErrorKind, Result, host};
use parking_lot::{Mutex, ReentrantMutex, ReentrantMutexGuard};
use pyo3::exceptions::PyRuntimeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::{MutexExt, PyOnceLock};
use pyo3::types::{IntoPyDict, PyTuple};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::allocator;
use crate::callbacks;
use crate::process::{self, Seed};
use crate::resources::released;

/// Records operations, and computes them in batches when a value is read.
///
/// Inside `with Graph():` it is the current graph of that thread or task, which parameters and arrays enter when
/// they are used. Its expressions stay usable afterwards. Make one for each batch.
///
/// `training=False` turns dropout off, uses running statistics and keeps nothing for gradients, unless `gradients`
/// asks for those. `seed` decides the random draws. `device`, such as `"gpu"`, overrides `set_device`.
#[pyclass(frozen, module = "dyngrad")]
pub(crate) struct Graph {
    /// Re-entrant, because a cell's function records while its call is being recorded.
    held: ReentrantMutex<LockedGraph>,
    pub(crate) operations: Mutex<Operations>,
    pub(crate) cells: Mutex<CellUsages>,
    /// Whether it has stand-ins for a cell's arguments, and so no values.
    is_tracer: bool,
}

/// A graph's operations, by the address of their object. Calls of one batch together.
type Operations = HashMap<usize, Arc<dyn dyngrad::CustomOperation>>;

/// How one graph has used each cell, by the cell's serial and its owner's address.
///
/// The limits are for each graph, so that what is compiled never depends on earlier ones, and a resumed run rounds alike.
type CellUsages = FxHashMap<(u64, usize), CellUsage>;

#[derive(Default)]
pub(crate) struct CellUsage {
    pub variants: SmallVec<[u64; 2]>,
    pub given_up: Option<&'static str>,
}

pub(crate) struct LockedGraph {
    graph: dyngrad::Graph,
    /// While the library works on the graph, a user's operation that it calls may not.
    is_busy: Cell<bool>,
}

impl Deref for LockedGraph {
    type Target = dyngrad::Graph;

    fn deref(&self) -> &dyngrad::Graph {
        &self.graph
    }
}

impl LockedGraph {
    #[inline(always)]
    fn check_idle(&self) -> PyResult<()> {
        match self.is_busy.get() {
            true => {
                Err(PyRuntimeError::new_err("an Operation's methods cannot use the graph that runs them"))
            }
            false => Ok(()),
        }
    }

    #[inline(always)]
    fn work<T>(&self, work: impl FnOnce(&dyngrad::Graph) -> T) -> T {
        struct Release<'a>(&'a Cell<bool>);
        impl Drop for Release<'_> {
            fn drop(&mut self) {
                self.0.set(false);
            }
        }
        self.is_busy.set(true);
        let _release = Release(&self.is_busy);
        work(&self.graph)
    }
}

impl Graph {
    pub(crate) fn holding(graph: dyngrad::Graph, is_tracer: bool) -> Self {
        host::graphs::set_interrupt(&graph, callbacks::is_interrupted);
        host::graphs::set_locate(&graph, dynet_python::running_line);
        Self {
            held: ReentrantMutex::new(LockedGraph { graph, is_busy: Cell::new(false) }),
            operations: Mutex::default(),
            cells: Mutex::default(),
            is_tracer,
        }
    }

    #[inline(always)]
    pub(crate) fn lock(&self, py: Python<'_>) -> PyResult<ReentrantMutexGuard<'_, LockedGraph>> {
        let held = self.held.try_lock().unwrap_or_else(|| self.reenter(py));
        held.check_idle()?;
        Ok(held)
    }

    /// [`lock`](Self::lock), for a part of a call that is being recorded.
    pub(crate) fn reenter(&self, py: Python<'_>) -> ReentrantMutexGuard<'_, LockedGraph> {
        self.held.lock_py_attached(py)
    }

    /// Records what `build` does as one call, whole or not at all.
    #[inline(always)]
    pub(crate) fn record<T>(
        &self,
        py: Python<'_>,
        name: &'static str,
        build: impl FnOnce(&dyngrad::Graph) -> Result<T>,
    ) -> PyResult<T> {
        allocator::check()?;
        // Apart from the outcome, it stays in registers. Within that it would be copied at each level.
        let mut recorded = None;
        let outcome = self.lock(py)?.work(|graph| {
            host::graphs::compose(graph, name, || build(graph).map(|built| recorded = Some(built)))
                .map(|()| host::graphs::has_effects(graph))
        });
        match outcome {
            Ok(false) => {}
            Ok(true) => self.forward(py)?,
            Err(error) => return Err(callbacks::exception(&error)),
        }
        Ok(recorded.expect("it has succeeded"))
    }

    /// [`record`](Self::record) for Python code, which makes calls of its own on the graph.
    pub(crate) fn compose<T>(
        &self,
        py: Python<'_>,
        name: &'static str,
        call: impl FnOnce() -> PyResult<T>,
    ) -> PyResult<T> {
        let (mut raised, graph) = (None, self.lock(py)?);
        let outcome = host::graphs::compose(&graph, name, || {
            call().map_err(|error| {
                raised = Some(error);
                Error::new(ErrorKind::Usage, "it raised an exception".into())
            })
        });
        let has_effects = host::graphs::has_effects(&graph);
        drop(graph);
        let result = outcome.map_err(|error| raised.unwrap_or_else(|| callbacks::exception(&error)))?;
        if has_effects {
            self.forward(py)?;
        }
        Ok(result)
    }

    /// Lets other tasks use the graph while `work` switches to them, even from within a call.
    pub(crate) fn idly<T>(&self, py: Python<'_>, work: impl FnOnce() -> T) -> T {
        let held = self.held.lock_py_attached(py);
        let was_busy = held.is_busy.replace(false);
        let outcome = work();
        held.is_busy.set(was_busy);
        outcome
    }

    /// [`compute`](Self::compute), for work that needs the value of `wanted`, or all values. In `map`, it waits its turn.
    pub(crate) fn read<T: Send>(
        &self,
        py: Python<'_>,
        call: &'static str,
        wanted: Option<Handle>,
        work: impl FnOnce(&dyngrad::Graph) -> Result<T> + Send,
    ) -> PyResult<T> {
        let held = self.lock(py)?;
        let waited = host::tasks::wait(&held, wanted.map(|handle| handle.within(&held)));
        drop(held);
        waited.map_err(|error| callbacks::exception(&error))?;
        self.compute(py, |graph| host::graphs::read_as(graph, call, || work(graph)))
    }

    /// Does work that may compute values, while other threads run.
    pub(crate) fn compute<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&dyngrad::Graph) -> Result<T> + Send,
    ) -> PyResult<T> {
        if self.is_tracer {
            return Err(PyRuntimeError::new_err("a cell that is being traced has no values"));
        }
        allocator::check()?;
        // The lock is not held from before, so that a child which is forked meanwhile finds it free.
        let outcome = released(py, || {
            let held = self.held.lock();
            held.check_idle().map(|()| held.work(work))
        });
        outcome?.map_err(|error| callbacks::exception(&error))
    }
}

/// A context variable that holds `None`, or the current graph and the value before it.
fn stack(py: Python<'_>) -> PyResult<&Bound<'_, PyAny>> {
    static STACK: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let make = || {
        let default = [("default", py.None())].into_py_dict(py)?;
        PyResult::Ok(
            py.import("contextvars")?.call_method("ContextVar", ("dyngrad.graph",), Some(&default))?.unbind(),
        )
    };
    Ok(STACK.get_or_try_init(py, make)?.bind(py))
}

fn top(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    static GET: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    GET.get_or_try_init(py, || stack(py)?.getattr("get").map(Bound::unbind))?.bind(py).call0()
}

pub(crate) fn current(py: Python<'_>) -> PyResult<Bound<'_, Graph>> {
    match top(py)?.cast_exact::<PyTuple>() {
        Ok(pair) => Ok(pair.get_item(0)?.cast_into()?),
        Err(_) => Err(PyRuntimeError::new_err(
            "no graph is current in this thread; put the code inside `with dyngrad.Graph():`",
        )),
    }
}

/// Makes `graph` current, and gives what was before.
fn push<'py>(graph: &Bound<'py, Graph>) -> PyResult<Bound<'py, PyAny>> {
    let (py, before) = (graph.py(), top(graph.py())?);
    stack(py)?.call_method1(intern!(py, "set"), ((graph, &before),))?;
    Ok(before)
}

fn restore(before: &Bound<'_, PyAny>) -> PyResult<()> {
    stack(before.py())?.call_method1(intern!(before.py(), "set"), (before,)).map(drop)
}

/// Calls `work` with `graph` as the current one.
pub(crate) fn within<T>(graph: &Bound<'_, Graph>, work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    let before = push(graph)?;
    let outcome = work();
    restore(&before).and(outcome)
}

#[pymethods]
impl Graph {
    #[new]
    #[pyo3(signature = (*, training=true, gradients=None, seed=None, device=None))]
    fn new(
        training: bool,
        gradients: Option<bool>,
        seed: Option<Seed>,
        device: Option<&str>,
    ) -> PyResult<Self> {
        let graph = host::graphs::graph(
            &process::named(device)?,
            training,
            gradients.unwrap_or(training),
            Seed::or_next(seed),
        );
        Ok(Self::holding(graph, false))
    }

    /// The graph of the innermost `with` in this thread or task.
    #[staticmethod]
    fn current(py: Python<'_>) -> PyResult<Bound<'_, Self>> {
        current(py)
    }

    fn __enter__(slf: Bound<'_, Self>) -> PyResult<Bound<'_, Self>> {
        push(&slf).map(|_| slf)
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(slf: &Bound<'_, Self>, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        match top(slf.py())?.cast_exact::<PyTuple>() {
            Ok(pair) if pair.get_item(0)?.is(slf) => restore(&pair.get_item(1)?),
            _ => Err(PyRuntimeError::new_err("the graph is not the current one, so it cannot be left")),
        }
    }

    /// Whether dropout is on.
    #[getter]
    fn training(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(self.lock(py)?.is_training())
    }

    /// The number of nodes recorded.
    #[getter]
    fn node_count(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(self.lock(py)?.node_count())
    }

    /// Computes every node recorded so far. Reading a new value does this too.
    pub(crate) fn forward(&self, py: Python<'_>) -> PyResult<()> {
        self.read(py, "forward", None, dyngrad::Graph::forward)
    }

    /// Computes the nodes so far, and marks this point for `revert`. Checkpoints nest.
    fn checkpoint(&self, py: Python<'_>) -> PyResult<()> {
        self.compute(py, dyngrad::Graph::checkpoint)
    }

    /// Drops the nodes made since the last checkpoint, and that checkpoint. Without one, does nothing.
    fn revert(&self, py: Python<'_>) -> PyResult<()> {
        self.change(py, dyngrad::Graph::revert)
    }

    /// Drops all nodes and checkpoints.
    fn clear(&self, py: Python<'_>) -> PyResult<()> {
        self.change(py, dyngrad::Graph::clear)?;
        self.cells.lock().clear();
        // Dropping an operation may run Python code, so the lock is released first.
        let operations = std::mem::take(&mut *self.operations.lock());
        drop(operations);
        Ok(())
    }

    /// Forgets all values. The next read computes them again, with the current weights and new random draws.
    fn invalidate(&self, py: Python<'_>) -> PyResult<()> {
        self.change(py, dyngrad::Graph::invalidate)
    }

    /// A line of text for each batched step of the last forward or backward pass. The fewer, the better it batched.
    fn last_plan(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        Ok(self.lock(py)?.last_plan().to_string().lines().map(String::from).collect())
    }

    /// The graph in Graphviz's DOT language.
    fn to_dot(&self, py: Python<'_>) -> PyResult<String> {
        Ok(self.lock(py)?.to_dot())
    }

    /// Every node with the start of its value and gradient. The first that is `invalid` is where a NaN began.
    fn dump(&self, py: Python<'_>) -> PyResult<String> {
        self.compute(py, dyngrad::Graph::dump)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let graph = self.lock(py)?;
        let mode = if graph.is_training() { "training" } else { "inference" };
        Ok(format!("<Graph of {} nodes, for {mode}>", graph.node_count()))
    }

    #[pyo3(signature = () -> "str")]
    fn _repr_svg_<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (labels, args): (Vec<_>, Vec<_>) = host::graphs::outline(&*self.lock(py)?).into_iter().unzip();
        let edges =
            (0..).zip(&args).flat_map(|(node, args): (u32, _)| args.iter().map(move |&arg| (arg, node)));
        let (sources, targets): (Vec<_>, Vec<_>) = edges.unzip();
        py.import("dyngrad._drawing")?.call_method1("svg", (labels.len(), sources, targets, labels))
    }
}

impl Graph {
    fn change(&self, py: Python<'_>, change: fn(&dyngrad::Graph)) -> PyResult<()> {
        self.compute(py, |graph| {
            change(graph);
            Ok(())
        })
    }
}
