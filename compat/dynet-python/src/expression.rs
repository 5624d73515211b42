//! `Expression`, and recording an operation in the session of its operands.

use std::sync::Arc;

use dynet_compat::{Dim, Expression as Node, Graph, Parameter, Result, Value};
use pyo3::prelude::*;
use pyo3::types::PyList;
use smallvec::SmallVec;

use super::errors::{OrRaise, contained, placeholder};
use super::session::{Recorded, Session, Shared, current};
use super::threads::released;

/// A node of a graph, or a parameter that stands for its node in the current one.
#[pyclass(frozen, subclass, module = "_dynet")]
#[derive(Clone)]
pub(super) struct Expression(pub Source);

#[derive(Clone)]
pub(super) enum Source {
    Node(Shared, Recorded),
    Parameter(Parameter),
    /// What `Expression()` gives a program to hold until it has a node.
    Placeholder,
}

impl Expression {
    #[inline]
    pub(super) fn of(session: Shared, recorded: Recorded) -> Self {
        Self(Source::Node(session, recorded))
    }

    /// Works on the node without the interpreter's lock.
    pub(super) fn compute<T: Send>(
        &self,
        py: Python<'_>,
        call: &str,
        action: impl FnOnce(&mut Graph, Node) -> Result<T> + Send,
    ) -> PyResult<T> {
        let shared = session_of(&[self])?;
        released(py, || {
            let session = &mut *shared.lock();
            session.node(self).and_then(|node| action(&mut session.graph, node))
        })
        .or_raise(call)
    }

    pub(super) fn shape(&self) -> PyResult<Dim> {
        match &self.0 {
            Source::Node(session, recorded) => session.lock().graph.dim(recorded.node).or_raise("dim"),
            Source::Parameter(parameter) => Ok(parameter.dim()),
            Source::Placeholder => placeholder("Expression").or_raise("dim"),
        }
    }
}

/// Any iterable of expressions.
#[derive(Default)]
pub(super) struct Expressions<'py>(SmallVec<[Bound<'py, Expression>; 8]>);

impl<'py> FromPyObject<'_, 'py> for Expressions<'py> {
    type Error = PyErr;

    #[inline]
    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let mut list = SmallVec::new();
        if let Ok(items) = object.cast_exact::<PyList>() {
            for item in items.iter() {
                list.push(item.cast_into()?);
            }
        } else {
            for item in object.try_iter()? {
                list.push(item?.cast_into()?);
            }
        }
        Ok(Self(list))
    }
}

impl Expressions<'_> {
    #[inline]
    pub(super) fn list(&self) -> SmallVec<[&Expression; 8]> {
        self.0.iter().map(Bound::get).collect()
    }
}

/// The session of the first operand that is a node, or else this thread's.
#[inline]
pub(super) fn session_of(operands: &[&Expression]) -> PyResult<Shared> {
    let own = operands.iter().find_map(|operand| match &operand.0 {
        Source::Node(session, _) => Some(Arc::clone(session)),
        Source::Parameter(_) | Source::Placeholder => None,
    });
    own.map_or_else(current, Ok)
}

/// Adds the node that `build` makes of the operands.
#[inline]
pub(super) fn record(
    name: &'static str,
    operands: &[&Expression],
    build: impl for<'g> FnOnce(&'g Graph, &[Value<'g>]) -> Result<Value<'g>>,
) -> PyResult<Expression> {
    let shared = session_of(operands)?;
    let recorded = shared.lock().record(name, operands, build);
    Ok(Expression::of(shared, recorded.or_raise(name)?))
}

/// A parameter's node in this thread's graph.
pub(super) fn parameter(parameter: &Parameter) -> PyResult<Expression> {
    let shared = current()?;
    let recorded = {
        let session = &mut *shared.lock();
        session.parameter(parameter).map(|node| Recorded { node, version: session.version })
    };
    Ok(Expression::of(shared, recorded.or_raise("expr")?))
}

impl Session {
    #[inline]
    pub(super) fn record(
        &mut self,
        name: &'static str,
        operands: &[&Expression],
        build: impl for<'g> FnOnce(&'g Graph, &[Value<'g>]) -> Result<Value<'g>>,
    ) -> Result<Recorded> {
        let mut nodes = SmallVec::<[Node; 8]>::new();
        for operand in operands {
            nodes.push(self.node(operand)?);
        }
        let graph = &self.graph;
        let node = graph.record(name, || {
            // Filled in place, since moving so large a list takes as long as the rest of a small operation.
            let mut values = SmallVec::<[Value<'_>; 8]>::new();
            for &node in &nodes {
                values.push(graph.operand(node)?);
            }
            contained(|| build(graph, &values))
        })?;
        self.check(name, node).map(|()| Recorded { node, version: self.version })
    }

    #[inline]
    pub(super) fn node(&mut self, operand: &Expression) -> Result<Node> {
        match &operand.0 {
            Source::Node(_, recorded) => Ok(recorded.node),
            Source::Parameter(parameter) => self.parameter(parameter),
            Source::Placeholder => placeholder("Expression"),
        }
    }

    #[inline]
    pub(super) fn nodes(&mut self, operands: &[&Expression]) -> Result<SmallVec<[Node; 4]>> {
        let mut nodes = SmallVec::with_capacity(operands.len());
        for operand in operands {
            nodes.push(self.node(operand)?);
        }
        Ok(nodes)
    }
}
