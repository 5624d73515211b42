//! Each thread's graph, with what DyNet keeps in its parameters and builders for the current one.
//!
//! No Python code runs while a session is locked, so waiting for one cannot deadlock with the interpreter's lock.

use std::cell::OnceCell;
use std::sync::Arc;

use dynet_compat::{Expression as Node, Graph, Parameter, Result, SequenceBuilder, fail};
use parking_lot::Mutex;
use pyo3::prelude::*;
use rustc_hash::FxHashMap;

use super::errors::{OrRaise, contained};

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

/// A builder's copy for one graph. All its sequences there branch from one state, and share the dropout masks
/// that fit their batch.
pub(super) struct Sequences {
    /// Keeps the address that this is filed under from being used again.
    pub original: Arc<Mutex<SequenceBuilder>>,
    pub copy: SequenceBuilder,
    /// Whether the last `initial_state` chose this copy, of the updated and the constant one.
    pub is_latest: bool,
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

impl Session {
    pub(super) fn renew(&mut self, is_immediate: bool, checks_validity: bool) {
        self.graph.clear();
        self.parameters.clear();
        self.sequences.clear();
        (self.version, self.is_immediate, self.checks_validity) =
            (self.version + 1, is_immediate, checks_validity);
    }

    /// A parameter has one node in each graph.
    pub(super) fn parameter(&mut self, parameter: &Parameter) -> Result<Node> {
        let (graph, key) = (&self.graph, parameter.name().as_ptr().addr());
        if let Some(&(_, node)) = self.parameters.get(&key).filter(|(_, node)| graph.dim(*node).is_ok()) {
            return Ok(node);
        }
        let node = graph.record("parameter", || Ok(dynet_compat::ops::parameter(graph, parameter, true)))?;
        self.parameters.insert(key, (parameter.clone(), node));
        Ok(node)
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
