//! Calls of a cell: traced where that means the same as calling its function, and plain otherwise.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use dyngrad::internal::{self, Body, Compiler, Handle};
use parking_lot::Mutex;
use pyo3::exceptions::PyException;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};
use smallvec::SmallVec;

use crate::errors::OrRaise;
use crate::expr::{Expr, Source};
use crate::graph::{self, Graph};

type Arguments = SmallVec<[Option<Handle>; 8]>;
type Nodes<'g> = SmallVec<[dyngrad::Expr<'g>; 4]>;

/// Counts the changes to attributes of modules, on which any trace may depend.
static CHANGES: AtomicU64 = AtomicU64::new(0);

#[pyfunction]
pub(crate) fn outdate_traces() {
    CHANGES.fetch_add(1, Ordering::Relaxed);
}

/// What holds a function's results.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Single,
    Tuple,
    List,
}

impl Form {
    /// The form and handles of results that are just expressions of `graph`.
    fn of(result: &Bound<'_, PyAny>, graph: &Bound<'_, Graph>) -> Option<(Self, Vec<Handle>)> {
        let handle = |part: Bound<'_, PyAny>| match part.cast_exact::<Expr>().ok()?.get().0 {
            Source::Node(ref own, handle) if own.is(graph) => Some(handle),
            _ => None,
        };
        let (form, parts): (_, Vec<_>) = match (result.cast_exact::<PyTuple>(), result.cast_exact::<PyList>())
        {
            (Ok(tuple), _) => (Self::Tuple, tuple.iter().collect()),
            (_, Ok(list)) => (Self::List, list.iter().collect()),
            _ => (Self::Single, vec![result.clone()]),
        };
        Some((
            form,
            parts.into_iter().map(handle).collect::<Option<_>>().filter(|all: &Vec<_>| !all.is_empty())?,
        ))
    }

    fn holding<'py>(
        self,
        graph: &Bound<'py, Graph>,
        results: &[dyngrad::Expr<'_>],
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = graph.py();
        let mut parts = SmallVec::<[_; 4]>::new();
        for &result in results {
            parts.push(Bound::new(py, Expr::node(graph, Handle::of(result).or_raise()?))?);
        }
        Ok(match self {
            Self::Single => parts.swap_remove(0).into_any(),
            Self::Tuple => PyTuple::new(py, parts)?.into_any(),
            Self::List => PyList::new(py, parts)?.into_any(),
        })
    }
}

/// A graph's traces, by the serial of their cell, each with `CHANGES` as it was when they were begun.
///
/// Tracing takes microseconds, so every graph does it afresh. That way a cell follows whatever its function reads.
pub(crate) type Compilers = HashMap<u64, (u64, Compiler)>;

/// What a cell has learnt of its function, which each call passes in so that no cycle of references can form.
#[pyclass(frozen, module = "dyngrad._native.core")]
pub(crate) struct Traces {
    serial: u64,
    state: Vec<bool>,
    learnt: Mutex<Learnt>,
}

#[derive(Default)]
struct Learnt {
    /// That of all traces.
    form: Option<Form>,
    /// Whether the function has been seen to keep an expression, as by adding a loss to a list.
    has_effects: bool,
}

impl Traces {
    /// `None` if the function is to be called plainly.
    fn compiler(&self, graph: &Graph) -> Option<Compiler> {
        let (compilers, changes) = (&mut *graph.compilers.lock(), CHANGES.load(Ordering::Relaxed));
        let (begun, compiler) =
            compilers.entry(self.serial).or_insert_with(|| (changes, Compiler::new(&self.state)));
        // A model that keeps changing its attributes would otherwise spend its time on tracing.
        (*begun == changes && !self.learnt.lock().has_effects).then(|| compiler.clone())
    }
}

/// The graph and handles of arguments that are all `None` or nodes of one graph.
fn nodes<'py>(args: &Bound<'py, PyTuple>) -> Option<(Bound<'py, Graph>, Arguments)> {
    let (mut graph, mut handles) = (None, SmallVec::new());
    for arg in args.iter_borrowed() {
        if arg.is_none() {
            handles.push(None);
            continue;
        }
        let arg = arg.cast_exact::<Expr>().ok()?;
        let Source::Node(own, handle) = &arg.get().0 else { return None };
        if !graph.get_or_insert_with(|| own.bind(args.py()).clone()).is(own) {
            return None;
        }
        handles.push(Some(*handle));
    }
    Some((graph?, handles))
}

#[pymethods]
impl Traces {
    #[new]
    fn new(state: Vec<bool>) -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        Self { serial: SERIALS.fetch_add(1, Ordering::Relaxed), state, learnt: Mutex::default() }
    }

    #[pyo3(signature = (function, args, keywords))]
    fn call<'py>(
        &self,
        function: &Bound<'py, PyAny>,
        args: &Bound<'py, PyTuple>,
        keywords: &Bound<'py, PyDict>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let traceable = nodes(args).filter(|_| keywords.is_empty());
        let compiled =
            traceable.and_then(|(graph, handles)| Some((self.compiler(graph.get())?, graph, handles)));
        let Some((compiler, graph, handles)) = compiled else { return function.call(args, Some(keywords)) };
        let held = graph.get().lock(function.py())?;
        let args: SmallVec<[_; 8]> =
            handles.iter().map(|arg| arg.map(|handle| handle.within(&held))).collect();
        let mut call = Call { traces: self, function, graph: &graph, outcome: None };
        let results = compiler.call(&held, &args, &mut call);
        call.outcome.unwrap_or_else(|| {
            let form = self.learnt.lock().form;
            form.expect("a result that is not kept has a form").holding(&graph, &results)
        })
    }
}

struct Call<'a, 'py> {
    traces: &'a Traces,
    function: &'a Bound<'py, PyAny>,
    graph: &'a Bound<'py, Graph>,
    /// What the function raised, or returned in a form of its own.
    outcome: Option<PyResult<Bound<'py, PyAny>>>,
}

enum Returned<'py> {
    Usual { handles: Vec<Handle>, kept_some: bool },
    Other(Bound<'py, PyAny>),
}

impl<'py> Call<'_, 'py> {
    /// Every expression refers to its graph, so the references to that show whether the function kept any.
    fn run(
        &self,
        graph: &Bound<'py, Graph>,
        args: impl Iterator<Item = Option<Handle>>,
    ) -> PyResult<Returned<'py>> {
        let py = graph.py();
        let count = py.import(intern!(py, "sys"))?.getattr(intern!(py, "getrefcount"))?;
        let references = || count.call1((graph,))?.extract::<usize>();
        let before = references()?;
        let args = PyTuple::new(
            py,
            args.map(|arg| arg.map(|handle| Expr::node(graph, handle))).collect::<Vec<_>>(),
        )?;
        let result = graph::within(graph, || self.function.call1(args))?;
        match Form::of(&result, graph) {
            Some((form, handles)) if *self.traces.learnt.lock().form.get_or_insert(form) == form => {
                drop(result);
                let kept_some = references()? > before;
                self.traces.learnt.lock().has_effects |= kept_some;
                Ok(Returned::Usual { handles, kept_some })
            }
            _ => Ok(Returned::Other(result)),
        }
    }
}

impl Body for Call<'_, '_> {
    fn call<'g>(&mut self, graph: &'g dyngrad::Graph, args: &[Option<dyngrad::Expr<'g>>]) -> Nodes<'g> {
        let handles: dyngrad::Result<Vec<_>> =
            args.iter().map(|arg| arg.map(Handle::of).transpose()).collect();
        match handles.or_raise().and_then(|handles| self.run(self.graph, handles.into_iter())) {
            Ok(Returned::Usual { handles, kept_some }) => {
                if kept_some {
                    internal::forbid_tracing(graph);
                }
                return handles.into_iter().map(|handle| handle.within(graph)).collect();
            }
            Ok(Returned::Other(result)) => {
                internal::forbid_tracing(graph);
                self.outcome = Some(Ok(result));
            }
            Err(raised) => {
                internal::count_failure(graph);
                self.outcome = Some(Err(raised));
            }
        }
        Nodes::new()
    }

    fn trace<T>(
        &mut self,
        tracer: dyngrad::Graph,
        args: &[Option<Handle>],
        finish: impl FnOnce(&dyngrad::Graph, &[dyngrad::Expr<'_>]) -> Option<T>,
    ) -> Option<T> {
        let py = self.function.py();
        let tracer = Bound::new(py, Graph::holding(tracer, true)).ok()?;
        match self.run(&tracer, args.iter().copied()) {
            Ok(Returned::Usual { handles, kept_some: false }) => {
                let held = tracer.get().lock(py).ok()?;
                finish(&held, &handles.into_iter().map(|handle| handle.within(&held)).collect::<Nodes>())
            }
            // Stand-ins can make a sound function fail, but Ctrl-C must get through.
            Err(raised) if !raised.is_instance_of::<PyException>(py) => {
                self.outcome = Some(Err(raised));
                None
            }
            _ => None,
        }
    }
}
