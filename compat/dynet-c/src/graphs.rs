//! Graphs that their expressions' handles can outlive, and what they lend.

use std::collections::BTreeMap;
use std::sync::Arc;

use dynet_compat::{self as compat, Dim, Expression, Result, fail};
use parking_lot::Mutex;

use crate::handles::{BorrowedHandle, Handle, objects};
use crate::objects::{Tensor, release_device_at_exit};

objects! {
    ComputationGraph => Graph,
    Expression => Expr,
}

/// The slot of a graph, which is empty once that has been deleted, and later holds another. Expressions and
/// builders know which graph was theirs. Slots are never freed, so that no handle has to count references.
#[derive(Clone, Copy)]
pub(crate) struct Graph(&'static Mutex<Option<Live>>);

static VACANT: Mutex<Vec<Graph>> = Mutex::new(Vec::new());

struct Live {
    graph: compat::Graph,
    /// By node. They end with their nodes.
    borrowed: BTreeMap<u32, Borrowed>,
}

#[derive(Default)]
struct Borrowed {
    dim: BorrowedHandle<Dim>,
    /// The value and the gradient.
    tensors: [BorrowedHandle<Tensor>; 2],
}

#[derive(Clone, Copy)]
pub(crate) struct Expr {
    pub graph: Graph,
    pub expression: Expression,
}

/// What a node can lend as a tensor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NodeTensor {
    Value,
    FreshValue,
    Gradient,
}

impl Graph {
    pub(crate) fn new() -> Result<Self> {
        release_device_at_exit();
        let live = Live { graph: compat::Graph::new()?, borrowed: BTreeMap::new() };
        let slot = VACANT.lock().pop().unwrap_or_else(|| Self(Box::leak(Box::default())));
        *slot.0.lock() = Some(live);
        Ok(slot)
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
        self.live(|Live { graph, borrowed }| {
            remove(graph);
            borrowed.split_off(&(graph.node_count() as u32));
            Ok(())
        })
    }

    /// The expression that `make` adds to the graph.
    #[inline]
    pub(crate) fn add(&self, make: impl FnOnce(&compat::Graph) -> Result<Expression>) -> Result<Expr> {
        Ok(Expr { expression: self.with(|graph| make(graph))?, graph: *self })
    }

    pub(crate) fn lend_dim(&self, expression: Expression) -> Result<Handle<Dim>> {
        self.live(|Live { graph, borrowed }| {
            let dim = graph.dim(expression)?;
            borrowed.entry(expression.index()).or_default().dim.lend(dim)
        })
    }

    pub(crate) fn lend(&self, expression: Expression, reading: NodeTensor) -> Result<Handle<Tensor>> {
        self.live(|Live { graph, borrowed }| {
            let tensor = match reading {
                NodeTensor::Value => graph.value(expression),
                NodeTensor::FreshValue => graph.forward(expression),
                NodeTensor::Gradient => graph.gradient(expression),
            }?;
            let borrowed = &mut borrowed.entry(expression.index()).or_default().tensors;
            borrowed[usize::from(reading == NodeTensor::Gradient)].lend(Tensor::Copy(Arc::new(tensor)))
        })
    }
}
