//! DyNet's graph: a node for each call, over however many native nodes the call needs.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use dyngrad::Result;
use dyngrad::host::dynet::HostedGraph;
use dyngrad::host::graphs::Handle;
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::{Dim, Tensor, Value, fail, filled, runtime};

/// A node of a graph, as it was when the node was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expression {
    graph: u64,
    index: u32,
    generation: u32,
}

impl Expression {
    /// The node's number. Nodes count from 0 in order of creation.
    pub fn index(self) -> u32 {
        self.index
    }
}

/// DyNet's `ComputationGraph`. Evaluating a node evaluates all nodes up to it, and no later one.
#[derive(Debug)]
pub struct Graph {
    pub(crate) native: HostedGraph,
    pub(crate) list: RefCell<NodeList>,
    /// No other graph has it, and this one gets another when it is cleared.
    id: u64,
    /// The number of nodes at each checkpoint.
    checkpoints: Vec<usize>,
    /// The loss of the last backward pass.
    pub(crate) loss: Option<u32>,
    /// Whether that pass gave every node a gradient.
    is_full: bool,
    /// At least so many nodes have their values.
    evaluated: Cell<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct NodeList {
    pub nodes: Vec<Node>,
    pub operands: Vec<u32>,
    /// Tells a node from one that had its number before a revert.
    generation: u32,
    call: Call,
}

/// The call that is being recorded.
#[derive(Debug, Default)]
struct Call {
    name: &'static str,
    first_operand: usize,
    is_trainable: bool,
    weights: u32,
}

#[derive(Debug)]
pub(crate) struct Node {
    handle: Handle,
    pub dim: Dim,
    generation: u32,
    /// Whether it depends on a parameter that is not constant. Only then does it have a gradient.
    is_trainable: bool,
    /// How many weights of a builder it reads. They are not among its operands.
    weights: u32,
    pub name: &'static str,
    pub operands: Range<usize>,
}

/// The memory of dropped graphs' lists of nodes, for the next ones.
static SPARE_LISTS: Mutex<Vec<NodeList>> = Mutex::new(Vec::new());
const MOST_SPARE_LISTS: usize = 16;
const LARGEST_SPARE_LIST: usize = 1 << 20;

/// Work is counted in multiply-adds. These are what planning a node and writing an element are worth.
const NODE_WORK: usize = 2048;
const ELEMENT_WORK: usize = 16;
const MOST_QUICK_WORK: usize = 1 << 24;

impl Drop for Graph {
    fn drop(&mut self) {
        let (mut list, spares) = (self.list.take(), &mut *SPARE_LISTS.lock());
        if spares.len() < MOST_SPARE_LISTS
            && list.nodes.capacity().max(list.operands.capacity()) <= LARGEST_SPARE_LIST
        {
            list.truncate(0);
            spares.push(list);
        }
    }
}

fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Graph {
    /// An empty graph. Any number may be alive, on any threads.
    pub fn new() -> Result<Self> {
        let native = HostedGraph::new(&runtime::device()?, runtime::next_seed);
        Ok(Self {
            native,
            list: SPARE_LISTS.lock().pop().unwrap_or_default().into(),
            id: new_id(),
            checkpoints: Vec::new(),
            loss: None,
            is_full: false,
            evaluated: Cell::new(0),
        })
    }

    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.list.borrow().nodes.len()
    }

    /// Adds the node that `build` makes from [`operand`](Self::operand)s and [`ops`](crate::ops).
    #[inline]
    pub fn record<'g>(
        &'g self,
        name: &'static str,
        build: impl FnOnce() -> Result<Value<'g>>,
    ) -> Result<Expression> {
        self.record_all(name, || self.keep(build()?))
    }

    /// Adds the nodes that `build` [`keep`](Self::keep)s, or none if it fails.
    #[inline]
    pub(crate) fn record_all<T>(&self, name: &'static str, build: impl FnOnce() -> Result<T>) -> Result<T> {
        let count = {
            let list = &mut *self.list.borrow_mut();
            list.call = Call { name, first_operand: list.operands.len(), is_trainable: false, weights: 0 };
            list.nodes.len()
        };
        self.native.atomically(build).inspect_err(|_| self.list.borrow_mut().truncate(count))
    }

    /// An expression as an operand of the call that is being recorded.
    #[inline(always)]
    pub fn operand(&self, expression: Expression) -> Result<Value<'_>> {
        let list = &mut *self.list.borrow_mut();
        let &Node { handle, dim, is_trainable, .. } = self.node(list, expression)?;
        list.operands.push(expression.index);
        list.call.is_trainable |= is_trainable;
        Ok(Value { expr: self.native.expr(handle), dim })
    }

    /// [`operand`](Self::operand) for a list.
    #[inline]
    pub fn operands(&self, expressions: &[Expression]) -> Result<SmallVec<[Value<'_>; 4]>> {
        let mut operands = SmallVec::with_capacity(expressions.len());
        for &expression in expressions {
            operands.push(self.operand(expression)?);
        }
        Ok(operands)
    }

    /// Lets the call that is being recorded use parameters, which get gradients from it only if `update`.
    #[inline]
    pub(crate) fn with_parameters<T>(&self, update: bool, build: impl FnOnce() -> T) -> T {
        self.list.borrow_mut().call.is_trainable |= update;
        self.native.updating(update, build)
    }

    /// Notes that the call that is being recorded reads so many weights of a builder.
    #[inline]
    pub(crate) fn note_weights(&self, count: u32) {
        self.list.borrow_mut().call.weights = count;
    }

    /// Makes a node of a result of the call that is being recorded.
    #[inline(always)]
    pub(crate) fn keep(&self, Value { expr, dim }: Value<'_>) -> Result<Expression> {
        let list = &mut *self.list.borrow_mut();
        let handle = self.native.handle(expr, list.nodes.last().map(|last| last.handle))?;
        let (&Call { name, first_operand, is_trainable, .. }, generation) = (&list.call, list.generation);
        let weights = std::mem::take(&mut list.call.weights);
        let operands = first_operand..list.operands.len();
        list.nodes.push(Node { handle, dim, generation, is_trainable, weights, name, operands });
        Ok(Expression { graph: self.id, index: list.nodes.len() as u32 - 1, generation })
    }

    #[inline]
    fn node<'b>(
        &self,
        list: &'b NodeList,
        Expression { graph, index, generation }: Expression,
    ) -> Result<&'b Node> {
        match list.nodes.get(index as usize) {
            _ if graph != self.id => {
                fail!(Stale, "an expression is stale: its graph was cleared or deleted, or is another one")
            }
            Some(node) if node.generation == generation => Ok(node),
            _ => fail!(Stale, "an expression is stale: its node was removed by a revert"),
        }
    }

    /// An expression's shape. It fails for one that is stale, and computes nothing.
    pub fn dim(&self, expression: Expression) -> Result<Dim> {
        self.node(&self.list.borrow(), expression).map(|node| node.dim)
    }

    /// The value, computing only what is not cached.
    pub fn value(&self, expression: Expression) -> Result<Tensor> {
        self.dim(expression).and_then(|_| self.value_at(expression.index))
    }

    /// Whether [`value`](Self::value) has so little to compute that it takes well under a millisecond.
    pub fn is_quick_to_read(&self, Expression { index, .. }: Expression) -> bool {
        let (list, index) = (self.list.borrow(), index as usize);
        let Some(nodes) = list.nodes.get(..=index) else { return true };
        // About the multiply-adds, were the node a product: its largest operand, for each column of the result.
        let work = |node: &Node| {
            let operands = list.operands[node.operands.clone()].iter();
            let largest = operands.map(|&operand| nodes[operand as usize].dim.len()).max().unwrap_or(0);
            let (len, rows) = (node.dim.len(), node.dim.get(0).max(1) as usize);
            let columns = if len <= rows { 1 } else { len / rows };
            largest
                .max(node.weights as usize)
                .saturating_mul(columns)
                .saturating_add(NODE_WORK + ELEMENT_WORK * len)
        };
        let mut pending = nodes[self.evaluated.get().min(index)..].iter();
        pending.try_fold(MOST_QUICK_WORK, |left, node| left.checked_sub(work(node))).is_some()
    }

    /// The value, after [`invalidate`](Self::invalidate).
    pub fn forward(&mut self, expression: Expression) -> Result<Tensor> {
        self.dim(expression)?;
        self.invalidate();
        self.value_at(expression.index)
    }

    /// Adds the gradient of a single element to the parameters' gradients.
    pub fn backward(&mut self, loss: Expression) -> Result<()> {
        self.backward_with(loss, false)
    }

    /// [`backward`](Self::backward). If `full`, even nodes that depend on no trained parameter get gradients.
    pub fn backward_with(&mut self, loss: Expression, full: bool) -> Result<()> {
        let dim = self.dim(loss)?;
        if dim.len() != 1 {
            fail!(Shape, "the loss is {dim}; expected a single element, so sum it, over its batch too");
        }
        self.native.backward(self.list.get_mut().nodes[loss.index as usize].handle)?;
        (self.loss, self.is_full) = (Some(loss.index), full);
        Ok(())
    }

    /// The gradient from the last backward pass.
    pub fn gradient(&self, expression: Expression) -> Result<Tensor> {
        self.dim(expression).and_then(|_| self.gradient_at(expression.index))
    }

    pub(crate) fn value_at(&self, index: u32) -> Result<Tensor> {
        let Node { handle, dim, .. } = self.list.borrow().nodes[index as usize];
        let values = self.native.expr(handle).to_vec()?;
        self.evaluated.update(|count| count.max(index as usize + 1));
        Ok(Tensor { dim, values })
    }

    pub(crate) fn gradient_at(&self, index: u32) -> Result<Tensor> {
        let Node { handle, dim, is_trainable, .. } = self.list.borrow().nodes[index as usize];
        let values = match self.loss {
            None => fail!(Usage, "the graph has no gradients; run a backward pass first"),
            Some(loss) if index > loss => {
                fail!(Usage, "node {index} was made after the loss, which is node {loss}")
            }
            Some(_) if is_trainable || self.is_full => self.native.expr(handle).gradient()?,
            Some(_) => filled(dim.len(), 0.0)?,
        };
        Ok(Tensor { dim, values })
    }

    /// The node with this number.
    pub fn expression(&self, index: u32) -> Result<Expression> {
        match self.list.borrow().nodes.get(index as usize) {
            Some(node) => Ok(Expression { graph: self.id, index, generation: node.generation }),
            None => fail!(Index, "node {index} is out of range; the node count is {}", self.node_count()),
        }
    }

    /// Gives an input, lookup or pick the data or indices of the like one that `build` makes, and drops all values.
    pub fn overwrite(
        &mut self,
        old: Expression,
        build: impl FnOnce(&Self) -> Result<Value<'_>>,
    ) -> Result<()> {
        let &Node { handle, dim, .. } = self.node(&self.list.borrow(), old)?;
        let outcome = self.native.overwrite(handle, || match build(self)? {
            new if new.dim == dim => Ok(new.expr),
            new => fail!(Shape, "the expression is {dim}, but its new contents are {}", new.dim),
        });
        let count = self.node_count();
        self.list.get_mut().truncate(count);
        outcome.map(|()| self.invalidate())
    }

    /// Drops all cached values and gradients.
    pub fn invalidate(&mut self) {
        self.native.invalidate();
        self.evaluated.set(0);
        self.loss = None;
    }

    /// Evaluates all nodes, and marks this point for [`revert`](Self::revert).
    pub fn checkpoint(&mut self) -> Result<()> {
        self.native.checkpoint().map(|()| self.checkpoints.push(self.node_count()))
    }

    /// Removes the last checkpoint and the nodes made since. Without one, does nothing.
    pub fn revert(&mut self) {
        let Some(count) = self.checkpoints.pop() else { return };
        self.native.revert();
        self.evaluated.set(count.min(self.evaluated.get()));
        self.loss.take_if(|loss| *loss as usize >= count);
        let list = self.list.get_mut();
        list.truncate(count);
        list.generation = list.generation.wrapping_add(1);
    }

    /// Removes all nodes and checkpoints. Builders must be reset afterwards.
    pub fn clear(&mut self) {
        self.native.clear();
        self.evaluated.set(0);
        self.list.get_mut().truncate(0);
        self.checkpoints.clear();
        (self.id, self.loss) = (new_id(), None);
    }
}

impl NodeList {
    fn truncate(&mut self, count: usize) {
        self.nodes.truncate(count);
        self.operands.truncate(self.nodes.last().map_or(0, |last| last.operands.end));
    }
}
