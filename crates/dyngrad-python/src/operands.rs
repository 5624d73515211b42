//! What can stand in an operation, and recording one.

use std::ops::Deref;

use dyngrad::host;
use dyngrad::host::graphs::Handle;
use dyngrad::{Dtype, ErrorKind, Result};
use numpy::PyUntypedArray;
use pyo3::exceptions::PyValueError;
use pyo3::inspect::PyStaticExpr;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyInt, PyIterator, PyList, PyMemoryView, PyRange, PySequence, PyString, PyType};
use smallvec::SmallVec;

use crate::arrays::{DEEPEST, Floats};
use crate::errors::OrRaise;
use crate::expr::{Expr, Referent};
use crate::graph::{self, Graph};
use crate::hints::hint;

/// For an operand, and for its place in the lists of handles that an operation makes.
const OPERAND_BYTES: usize = size_of::<Operand>() + host::checks::NODE_BYTES / 4;

pub(crate) enum Operand<'py> {
    Expr(Bound<'py, Expr>),
    Number(f32),
    /// Like an array of integers, it counts as floats unless it stands beside an expression of integers.
    Integer(i32),
    Array(Floats<'py>),
    /// A list with expressions in it. NumPy would read their values, and the gradient would be lost.
    Stack(Vec<Operand<'py>>),
}

impl<'py> FromPyObject<'_, 'py> for Operand<'py> {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Operand");

    #[inline]
    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match object.cast::<Expr>() {
            Ok(expr) => Ok(Self::Expr(expr.to_owned())),
            Err(_) => Self::other(&object),
        }
    }
}

impl<'py> From<&Bound<'py, Expr>> for Operand<'py> {
    #[inline]
    fn from(expr: &Bound<'py, Expr>) -> Self {
        Self::Expr(expr.clone())
    }
}

impl<'py> Operand<'py> {
    fn other(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        if let Ok(number) = object.cast_exact::<PyFloat>() {
            return Ok(Self::Number(number.value() as f32));
        }
        if let Some(parts) = expressions(object)?.filter(|parts| !parts.is_empty()) {
            return Ok(Self::Stack(parts));
        }
        if let Some(integer) = object.cast::<PyInt>().ok().and_then(|integer| integer.extract().ok()) {
            return Ok(Self::Integer(integer));
        }
        if object.is_instance_of::<PyFloat>() || object.is_instance_of::<PyInt>() {
            return object.extract().map(Self::Number);
        }
        if is_stream(object)? {
            return Self::other(&object.py().get_type::<PyList>().call1((object,))?);
        }
        if has_expression(object, 0)? {
            return Ok(Self::Stack(object.extract::<Operands>()?.0));
        }
        let array: Floats = object.extract()?;
        if !array.shape().is_empty() {
            return Ok(Self::Array(array));
        }
        Ok(array.integers().map_or(Self::Number(array.values()[0]), |only| Self::Integer(only[0])))
    }

    #[inline(never)]
    fn graph_among(parts: &[Self]) -> Option<&Py<Graph>> {
        parts.iter().find_map(Self::graph)
    }

    #[inline(always)]
    pub(crate) fn graph(&self) -> Option<&Py<Graph>> {
        match self {
            Self::Expr(expr) => expr.get().graph(),
            Self::Stack(parts) => Self::graph_among(parts),
            Self::Number(_) | Self::Integer(_) | Self::Array(_) => None,
        }
    }
}

/// The items of a list that holds nothing but expressions, as most do.
#[inline]
fn expressions<'py>(object: &Bound<'py, PyAny>) -> PyResult<Option<Vec<Operand<'py>>>> {
    let Ok(list) = object.cast_exact::<PyList>() else { return Ok(None) };
    let mut parts = Vec::new();
    for item in list {
        let Ok(expr) = item.cast_into::<Expr>() else { return Ok(None) };
        if parts.is_empty() {
            host::checks::check_fits(list.len(), OPERAND_BYTES).or_raise()?;
            parts.reserve_exact(list.len());
        }
        parts.push(Operand::Expr(expr));
    }
    Ok(Some(parts))
}

/// Whether it has items in an order, although NumPy would not read them.
fn is_stream(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    static VALUES_VIEW: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let is_usual = object.is_instance_of::<PyUntypedArray>() || object.is_instance_of::<PyList>();
    Ok(!is_usual
        && (object.cast::<PyIterator>().is_ok()
            || object.is_instance(VALUES_VIEW.import(object.py(), "collections.abc", "ValuesView")?)?))
}

pub(crate) fn has_expression(object: &Bound<'_, PyAny>, depth: usize) -> PyResult<bool> {
    let is_flat = object.is_instance_of::<PyFloat>()
        || object.is_instance_of::<PyInt>()
        || object.is_instance_of::<PyUntypedArray>()
        || object.is_instance_of::<PyString>()
        || object.is_instance_of::<PyRange>()
        || object.is_instance_of::<PyMemoryView>();
    if object.is_instance_of::<Expr>() || is_flat || object.cast::<PySequence>().is_err() {
        return Ok(object.is_instance_of::<Expr>());
    }
    if depth == DEEPEST {
        return Err(PyValueError::new_err(format!("the lists nest deeper than the limit of {DEEPEST} axes")));
    }
    // To the end, so that the depth of every part is known to be safe.
    object.try_iter()?.try_fold(false, |found, item| Ok(has_expression(&item?, depth + 1)? || found))
}

/// The items of any iterable.
#[derive(Default)]
pub(crate) struct Operands<'py>(pub(crate) Vec<Operand<'py>>);

impl Operands<'_> {
    pub(crate) fn graph(&self) -> Option<&Py<Graph>> {
        self.0.iter().find_map(Operand::graph)
    }
}

impl<'py> FromPyObject<'_, 'py> for Operands<'py> {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Iterable[Operand]");

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Some(parts) = expressions(&object)? {
            return Ok(Self(parts));
        }
        let mut operands = Vec::new();
        for item in object.try_iter()? {
            host::checks::check_growth(operands.len(), OPERAND_BYTES).or_raise()?;
            operands.push(item?.extract()?);
        }
        Ok(Self(operands))
    }
}

/// A graph while an operation is recorded on it.
#[derive(Clone, Copy)]
pub(crate) struct Context<'g> {
    host: &'g Graph,
    pub(crate) graph: &'g dyngrad::Graph,
}

impl Deref for Context<'_> {
    type Target = dyngrad::Graph;

    fn deref(&self) -> &dyngrad::Graph {
        self.graph
    }
}

impl<'g> Context<'g> {
    #[inline(always)]
    pub(crate) fn expr(self, operand: &Operand<'_>) -> Result<dyngrad::Expr<'g>> {
        match operand {
            Operand::Expr(expr) => self.held(expr.get()),
            _ => self.data(operand),
        }
    }

    #[inline(never)]
    fn data(self, operand: &Operand<'_>) -> Result<dyngrad::Expr<'g>> {
        Ok(match operand {
            Operand::Expr(expr) => self.held(expr.get())?,
            &Operand::Number(number) => self.graph.scalar(number),
            &Operand::Integer(integer) => self.graph.scalar(integer as f32),
            Operand::Array(array) => self.graph.input(array.values(), array.shape()),
            Operand::Stack(parts) => self.graph.stack(self.exprs(parts)?, 0),
        })
    }

    pub(crate) fn exprs(self, operands: &[Operand<'_>]) -> Result<SmallVec<[dyngrad::Expr<'g>; 8]>> {
        let has_data = operands.iter().any(|operand| !matches!(operand, Operand::Expr(_)));
        let is_exact = has_data && operands.iter().any(|operand| self.holds_integers(operand));
        let mut exprs = SmallVec::with_capacity(operands.len());
        for operand in operands {
            exprs.push(if is_exact { self.exactly(operand)? } else { self.expr(operand)? });
        }
        Ok(exprs)
    }

    #[inline(always)]
    pub(crate) fn pair(self, [left, right]: [&Operand<'_>; 2]) -> Result<[dyngrad::Expr<'g>; 2]> {
        let left = match left {
            Operand::Integer(_) | Operand::Array(_) if self.holds_integers(right) => self.exactly(left)?,
            _ => self.expr(left)?,
        };
        Ok([left, self.beside(left, right)?])
    }

    /// The second operand of an operation.
    #[inline(always)]
    pub(crate) fn beside(self, first: dyngrad::Expr<'g>, operand: &Operand<'_>) -> Result<dyngrad::Expr<'g>> {
        match operand {
            Operand::Integer(_) | Operand::Array(_) if first.dtype()? == Dtype::Int32 => {
                self.exactly(operand)
            }
            _ => self.expr(operand),
        }
    }

    /// [`expr`](Self::expr), in which integers stay so.
    pub(crate) fn exactly(self, operand: &Operand<'_>) -> Result<dyngrad::Expr<'g>> {
        match operand {
            &Operand::Integer(integer) => Ok(self.graph.integers(&[integer], &[])),
            Operand::Array(array) => array
                .integers()
                .map_or_else(|| self.expr(operand), |all| Ok(self.graph.integers(&all, array.shape()))),
            _ => self.expr(operand),
        }
    }

    fn holds_integers(self, operand: &Operand<'_>) -> bool {
        match operand {
            Operand::Expr(expr) if operand.graph().is_some() => {
                self.held(expr.get()).and_then(dyngrad::Expr::dtype).is_ok_and(|dtype| dtype == Dtype::Int32)
            }
            Operand::Stack(parts) => parts.iter().any(|part| self.holds_integers(part)),
            _ => false,
        }
    }

    pub(crate) fn optional(self, operand: Option<&Operand<'_>>) -> Result<Option<dyngrad::Expr<'g>>> {
        operand.map(|operand| self.expr(operand)).transpose()
    }

    #[inline(always)]
    pub(crate) fn held(self, expr: &Expr) -> Result<dyngrad::Expr<'g>> {
        match &expr.0 {
            Referent::Node(graph, handle) => self.check_owns(graph).map(|()| handle.within(self.graph)),
            Referent::Parameter(parameter) => Ok(self.graph.parameter(parameter)),
        }
    }

    #[inline(always)]
    pub(crate) fn check_owns(self, graph: &Py<Graph>) -> Result<()> {
        match std::ptr::eq(graph.get(), self.host) {
            true => Ok(()),
            false => Err(different_graphs()),
        }
    }
}

#[cold]
fn different_graphs() -> dyngrad::Error {
    dyngrad::Error::new(ErrorKind::Stale, "the operands belong to different graphs".into())
}

/// The graph that an operation goes into.
pub(crate) struct Destination<'py>(pub(crate) Bound<'py, Graph>);

impl<'py> Destination<'py> {
    /// That of the first operand that has one, or else the current graph.
    #[inline(always)]
    pub(crate) fn of<'a>(
        py: Python<'py>,
        operands: impl IntoIterator<Item = &'a Operand<'py>>,
    ) -> PyResult<Self>
    where
        'py: 'a,
    {
        Self::or_current(py, operands.into_iter().find_map(Operand::graph))
    }

    #[inline(always)]
    pub(crate) fn or_current(py: Python<'py>, graph: Option<&Py<Graph>>) -> PyResult<Self> {
        graph.map_or_else(|| graph::current(py), |graph| Ok(graph.bind(py).clone())).map(Self)
    }

    #[inline(always)]
    pub(crate) fn with<T>(
        &self,
        name: &'static str,
        build: impl FnOnce(Context<'_>) -> Result<T>,
    ) -> PyResult<T> {
        let host = self.0.get();
        host.record(self.0.py(), name, |graph| build(Context { host, graph }))
    }

    /// Not generic, so that the many operations share one copy of it.
    pub(crate) fn record(
        self,
        name: &'static str,
        build: &dyn for<'g> Fn(Context<'g>) -> Result<dyngrad::Expr<'g>>,
    ) -> PyResult<Expr> {
        let handle = self.with(name, |cx| Handle::of(build(cx)?))?;
        Ok(Expr(Referent::Node(self.0.unbind(), handle)))
    }

    pub(crate) fn record_pair(
        &self,
        name: &'static str,
        build: &dyn for<'g> Fn(Context<'g>) -> Result<(dyngrad::Expr<'g>, dyngrad::Expr<'g>)>,
    ) -> PyResult<(Expr, Expr)> {
        let (first, second) = self.with(name, |cx| {
            let (first, second) = build(cx)?;
            Ok((Handle::of(first)?, Handle::of(second)?))
        })?;
        Ok((Expr::node(&self.0, first), Expr::node(&self.0, second)))
    }

    pub(crate) fn record_all(
        &self,
        name: &'static str,
        build: &dyn for<'g> Fn(Context<'g>) -> Result<Vec<dyngrad::Expr<'g>>>,
    ) -> PyResult<Vec<Expr>> {
        self.with(name, |cx| {
            let exprs = build(cx)?;
            let mut results = Vec::with_capacity(exprs.len());
            for expr in exprs {
                results.push(Expr::node(&self.0, Handle::of(expr)?));
            }
            Ok(results)
        })
    }

    /// For a call that reads the values of `x`, while other threads run.
    pub(crate) fn read<T: Send>(
        &self,
        name: &'static str,
        x: &Operand<'_>,
        read: impl FnOnce(dyngrad::Expr<'_>) -> Result<T> + Send,
    ) -> PyResult<T> {
        let x = self.with(name, |cx| Handle::of(cx.expr(x)?))?;
        self.0.get().read(self.0.py(), name, Some(x), |graph| read(x.within(graph)))
    }
}

/// An error for a bad call, from within [`Destination::record`].
pub(crate) fn refuse<T>(kind: ErrorKind, message: String) -> Result<T> {
    Err(dyngrad::Error::new(kind, message))
}
