//! One call of a cell whose guards hold: the function as the library's compiler sees it.

use dyngrad::host;
use dyngrad::host::cells::{Body, Compiler};
use dyngrad::host::graphs::Handle;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use smallvec::SmallVec;

use super::variant::{Container, HAS_EFFECTS, Variant};
use crate::errors::OrRaise;
use crate::expr::{Expr, Referent};
use crate::graph::{self, Graph};
use crate::weights;

type Arguments = SmallVec<[Option<Handle>; 8]>;

impl Container {
    /// The form and handles of results that are just expressions of `graph`.
    fn of(result: &Bound<'_, PyAny>, graph: &Bound<'_, Graph>) -> Option<(Self, Vec<Handle>)> {
        let handle = |part: Bound<'_, PyAny>| match part.cast_exact::<Expr>().ok()?.get().0 {
            Referent::Node(ref own, handle) if own.is(graph) => Some(handle),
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

/// The graph and handles of the arguments from `first` on, if they are all `None` or nodes of one graph.
pub(super) fn nodes<'py>(args: &Bound<'py, PyTuple>, first: usize) -> Option<(Bound<'py, Graph>, Arguments)> {
    let (mut graph, mut handles) = (None, SmallVec::new());
    for arg in args.iter_borrowed().skip(first) {
        if arg.is_none() {
            handles.push(None);
            continue;
        }
        let arg = arg.cast_exact::<Expr>().ok()?;
        let Referent::Node(own, handle) = &arg.get().0 else { return None };
        if !graph.get_or_insert_with(|| own.bind(args.py()).clone()).is(own) {
            return None;
        }
        handles.push(Some(*handle));
    }
    Some((graph?, handles))
}

pub(super) struct Call<'a, 'py> {
    function: &'a Bound<'py, PyAny>,
    variant: &'a Variant,
    owner: Option<&'a Bound<'py, PyAny>>,
    /// With any owner.
    args: &'a Bound<'py, PyTuple>,
    graph: &'a Bound<'py, Graph>,
    /// What the function has returned or raised, if that stands.
    outcome: Option<PyResult<Bound<'py, PyAny>>>,
    /// Whether the library has said why the call is plain.
    is_plain: bool,
    /// Why the function's nodes cannot stand for it, where the library cannot see that.
    fault: Option<&'static str>,
    /// Whether the function has changed something that it reads.
    pub has_effects: bool,
}

impl<'a, 'py> Call<'a, 'py> {
    #[inline]
    pub(super) fn new(
        function: &'a Bound<'py, PyAny>,
        variant: &'a Variant,
        owner: Option<&'a Bound<'py, PyAny>>,
        args: &'a Bound<'py, PyTuple>,
        graph: &'a Bound<'py, Graph>,
    ) -> Self {
        Self {
            function,
            variant,
            owner,
            args,
            graph,
            outcome: None,
            is_plain: false,
            fault: None,
            has_effects: false,
        }
    }

    #[inline]
    pub(super) fn through(
        &mut self,
        compiler: &Compiler,
        handles: &Arguments,
    ) -> PyResult<Bound<'py, PyAny>> {
        let held = self.graph.get().lock(self.graph.py())?;
        let args: SmallVec<[_; 8]> =
            handles.iter().map(|arg| arg.map(|handle| handle.within(&held))).collect();
        let results = compiler.call(&held, &args, self);
        self.outcome.take().unwrap_or_else(|| {
            let form = *self.variant.form.lock();
            form.expect("a result that is not kept has a form").holding(self.graph, &results)
        })
    }

    /// The handles in a result, if it has the form of the others.
    fn handles(&self, result: &Bound<'py, PyAny>, graph: &Bound<'py, Graph>) -> Option<Vec<Handle>> {
        let (form, handles) = Container::of(result, graph)?;
        (*self.variant.form.lock().get_or_insert(form) == form).then_some(handles)
    }
}

impl Body for Call<'_, '_> {
    fn call<'g>(&mut self, graph: &'g dyngrad::Graph, _: &[Option<dyngrad::Expr<'g>>]) -> dyngrad::Exprs<'g> {
        let accesses = weights::access_count();
        let outcome = graph::within(self.graph, || self.function.call1(self.args));
        self.has_effects = !self.is_plain && !self.variant.guards.hold(self.function, self.owner);
        let handles = outcome.as_ref().ok().and_then(|result| self.handles(result, self.graph));
        self.fault = match handles {
            _ if self.has_effects => Some(HAS_EFFECTS),
            _ if weights::access_count() != accesses => {
                Some("it draws a seed, or reads or sets a parameter outside the graph")
            }
            None => Some("it returns something other than an expression, or a tuple or list of them"),
            Some(_) => None,
        };
        match handles {
            Some(handles) if self.fault.is_none() => {
                return handles.into_iter().map(|handle| handle.within(graph)).collect();
            }
            _ if outcome.is_err() => host::cells::count_failure(graph),
            _ => graph.forbid_tracing(),
        }
        self.outcome = Some(outcome);
        dyngrad::Exprs::new()
    }

    fn runs_plainly(&mut self, graph: &dyngrad::Graph, reason: &'static str) {
        // The library remembers only that it was told not to trace.
        let reason = self
            .fault
            .map_or(self.variant.fault.get(), |fault| Some(self.variant.fault.get_or_init(|| fault)))
            .unwrap_or(&reason);
        note_plain_call(self.function, graph, reason);
        self.is_plain = true;
    }

    fn trace<T>(
        &mut self,
        tracer: dyngrad::Graph,
        args: &[Option<Handle>],
        finish: impl FnOnce(&dyngrad::Graph, &[dyngrad::Expr<'_>]) -> Option<T>,
    ) -> Option<T> {
        let py = self.graph.py();
        let tracer = Bound::new(py, Graph::holding(tracer, true)).ok()?;
        let stand_ins =
            args.iter().map(|arg| arg.map(|handle| Expr::node(&tracer, handle)).into_pyobject(py));
        let args: Vec<_> =
            self.owner.cloned().map(Ok).into_iter().chain(stand_ins).collect::<PyResult<_>>().ok()?;
        match graph::within(&tracer, || self.function.call1(PyTuple::new(py, args)?)) {
            Ok(result) => {
                let (handles, held) = (self.handles(&result, &tracer)?, tracer.get().lock(py).ok()?);
                finish(
                    &held,
                    &handles.into_iter().map(|handle| handle.within(&held)).collect::<dyngrad::Exprs>(),
                )
            }
            // Stand-ins can make a sound function fail, but Ctrl-C must get through.
            Err(raised) => {
                self.outcome = (!raised.is_instance_of::<PyException>(py)).then_some(Err(raised));
                None
            }
        }
    }
}

pub(super) fn note_plain_call(function: &Bound<'_, PyAny>, graph: &dyngrad::Graph, reason: &str) {
    host::cells::note_plain_cell(graph, || {
        let name = function
            .py()
            .import("dyngrad._cell")
            .and_then(|cells| cells.call_method1("describe", (function,)));
        format!("{}: {reason}", name.map_or_else(|_| "cell".into(), |name| name.to_string()))
    });
}
