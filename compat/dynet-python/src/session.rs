//! Each thread's graph, with what DyNet keeps in its parameters and builders for the current one.
//!
//! No Python code runs while a session is locked, so waiting for one cannot deadlock with the interpreter's lock.

use std::cell::OnceCell;
use std::sync::Arc;

use dynet_compat::{Expression as Node, Graph, Parameter, Result, Value, fail};
use parking_lot::Mutex;
use pyo3::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::errors::{OrRaise, contained};
use super::expression::{Expression, Source, placeholder};
use super::rnn::Sequences;

pub(super) type Shared = Arc<Mutex<Session>>;

pub(super) struct Session {
    pub graph: Graph,
    /// Counts the renewals.
    pub version: u64,
    /// By the address of its name, which the clone keeps alive.
    parameters: FxHashMap<usize, (Parameter, Node)>,
    /// By a builder's address, and whether it is updated.
    pub sequences: FxHashMap<(usize, bool), Sequences>,
    is_immediate: bool,
    checks_validity: bool,
}

/// A node, and the version of the session that it was made in.
#[derive(Clone, Copy)]
pub(super) struct Recorded {
    pub node: Node,
    pub version: u64,
}

thread_local! {
    static CURRENT: OnceCell<Shared> = const { OnceCell::new() };
}

/// This thread's session.
#[inline]
pub(super) fn current() -> PyResult<Shared> {
    CURRENT.with(|own| match own.get() {
        Some(session) => Ok(Arc::clone(session)),
        None => {
            let session = Session {
                graph: Graph::new().or_raise("cg")?,
                version: 0,
                parameters: FxHashMap::default(),
                sequences: FxHashMap::default(),
                is_immediate: false,
                checks_validity: false,
            };
            Ok(Arc::clone(own.get_or_init(|| Arc::new(Mutex::new(session)))))
        }
    })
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

    pub(super) fn renew(&mut self, is_immediate: bool, checks_validity: bool) {
        self.graph.clear();
        self.parameters.clear();
        self.sequences.clear();
        (self.version, self.is_immediate, self.checks_validity) =
            (self.version + 1, is_immediate, checks_validity);
    }

    #[inline]
    pub(super) fn node(&mut self, operand: &Expression) -> Result<Node> {
        match &operand.0 {
            Source::Node(_, recorded) => Ok(recorded.node),
            Source::Parameter(parameter) => self.parameter(parameter),
            Source::Placeholder => placeholder("Expression"),
        }
    }

    /// A parameter has one node in each graph.
    fn parameter(&mut self, parameter: &Parameter) -> Result<Node> {
        let (graph, key) = (&self.graph, parameter.name().as_ptr().addr());
        if let Some(&(_, node)) = self.parameters.get(&key).filter(|(_, node)| graph.dim(*node).is_ok()) {
            return Ok(node);
        }
        let node = graph.record("parameter", || Ok(dynet_compat::ops::parameter(graph, parameter, true)))?;
        self.parameters.insert(key, (parameter.clone(), node));
        Ok(node)
    }

    #[inline]
    pub(super) fn nodes(&mut self, operands: &[&Expression]) -> Result<SmallVec<[Node; 4]>> {
        let mut nodes = SmallVec::with_capacity(operands.len());
        for operand in operands {
            nodes.push(self.node(operand)?);
        }
        Ok(nodes)
    }

    /// Computes a new node at once if the graph was renewed for that. A restricted `log_softmax` means its `-inf`.
    #[inline]
    pub(super) fn check(&self, name: &str, node: Node) -> Result<()> {
        if self.is_immediate {
            let is_bad =
                |value: &f32| !value.is_finite() && (name, *value) != ("log_softmax", f32::NEG_INFINITY);
            if contained(|| self.graph.value(node))?.values.iter().any(is_bad) && self.checks_validity {
                fail!(NotFinite, "the value of node {} has a NaN or an infinity", node.index());
            }
        }
        Ok(())
    }
}
