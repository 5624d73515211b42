//! Graphs that their expressions' handles can outlive, and what they lend.

use std::collections::BTreeMap;
use std::sync::Arc;

use dynet_compat::{self as compat, Dim, Expression, Result, fail};
use parking_lot::Mutex;

use crate::handles::{Handle, Loan, objects};
use crate::objects::{Tensor, release_device_at_exit};

objects! {
    ComputationGraph => Graph,
    Expression => Expr,
}

/// The place of a graph, which is empty once that has been deleted, and later holds another. Expressions and
/// builders know which graph was theirs. Places are never freed, so that no handle has to count references.
#[derive(Clone, Copy)]
pub(crate) struct Graph(&'static Mutex<Option<Live>>);

static VACANT: Mutex<Vec<Graph>> = Mutex::new(Vec::new());

struct Live {
    graph: compat::Graph,
    /// By node. They end with their nodes.
    loans: BTreeMap<u32, Loans>,
}

#[derive(Default)]
struct Loans {
    dim: Loan<Dim>,
    /// The value and the gradient.
    tensors: [Loan<Tensor>; 2],
}

#[derive(Clone, Copy)]
pub(crate) struct Expr {
    pub graph: Graph,
    pub expression: Expression,
}

/// What a node can lend as a tensor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    Value,
    FreshValue,
    Gradient,
}

impl Graph {
    pub(crate) fn new() -> Result<Self> {
        release_device_at_exit();
        let live = Live { graph: compat::Graph::new()?, loans: BTreeMap::new() };
        let place = VACANT.lock().pop().unwrap_or_else(|| Self(Box::leak(Box::default())));
        *place.0.lock() = Some(live);
        Ok(place)
    }

    pub(crate) fn delete(&self) {
        drop(self.0.lock().take());
        VACANT.lock().push(*self);
    }

    #[inline]
    fn live<T>(&self, action: impl FnOnce(&mut Live) -> Result<T>) -> Result<T> {
        match &mut *self.0.lock() {
            Some(live) => action(live),
            None => fail!(Stale, "an expression or a builder is stale: its graph was deleted"),
        }
    }

    /// For anything that removes no node.
    #[inline]
    pub(crate) fn with<T>(&self, action: impl FnOnce(&mut compat::Graph) -> Result<T>) -> Result<T> {
        self.live(|live| action(&mut live.graph))
    }

    pub(crate) fn remove_nodes(&self, remove: fn(&mut compat::Graph)) -> Result<()> {
        self.live(|Live { graph, loans }| {
            remove(graph);
            loans.split_off(&(graph.node_count() as u32));
            Ok(())
        })
    }

    /// The expression that `make` adds to the graph.
    #[inline]
    pub(crate) fn add(&self, make: impl FnOnce(&compat::Graph) -> Result<Expression>) -> Result<Expr> {
        Ok(Expr { expression: self.with(|graph| make(graph))?, graph: *self })
    }

    pub(crate) fn lend_dim(&self, expression: Expression) -> Result<Handle<Dim>> {
        self.live(|Live { graph, loans }| {
            let dim = graph.dim(expression)?;
            loans.entry(expression.index()).or_default().dim.lend(dim)
        })
    }

    pub(crate) fn lend(&self, expression: Expression, reading: Reading) -> Result<Handle<Tensor>> {
        self.live(|Live { graph, loans }| {
            let tensor = match reading {
                Reading::Value => graph.value(expression),
                Reading::FreshValue => graph.forward(expression),
                Reading::Gradient => graph.gradient(expression),
            }?;
            let loans = &mut loans.entry(expression.index()).or_default().tensors;
            loans[usize::from(reading == Reading::Gradient)].lend(Tensor::Copy(Arc::new(tensor)))
        })
    }
}
