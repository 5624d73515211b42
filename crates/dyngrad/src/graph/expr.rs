//! Expressions, and reading what they stand for.

use std::fmt;
use std::panic::Location;

use dyngrad_kernels::integer_in;
use smallvec::SmallVec;

use super::{Graph, Workspace};
use crate::base::error::{Result, fail};
use crate::base::shape::{Shape, as_index, resolve_axis};
use crate::tape::{Dtype, Handle, NodeId, Tape};

/// A row-major array in a [`Graph`], with NumPy's shapes and broadcasting. It holds `f32`, or else [integers](Self::dtype).
///
/// `+`, `-`, `*`, `/` and `%` work element by element, on any [`Operand`](crate::Operand).
///
/// An operation never panics and needs no `?`. A bad call gives a *failed* expression, which passes its
/// error on to whatever is made from it, and reports it when read. The rest of the graph is unharmed.
///
/// ```
/// # let graph = dyngrad::Graph::inference(&dyngrad::Device::cpu()?);
/// let x = graph.vector(&[1.0, 2.0]);
/// let wrong = (x + graph.zeros(&[3])).tanh();
/// assert_eq!(wrong.to_vec().unwrap_err().message(), "add: shapes [2] and [3] do not broadcast");
/// assert_eq!((x * 2.0 + 1.0).to_vec()?, [3.0, 5.0]);
/// # Ok::<(), dyngrad::Error>(())
/// ```
#[derive(Clone, Copy)]
#[must_use = "an expression does nothing, and reports no error, until it is read"]
pub struct Expr<'g> {
    graph: &'g Graph,
    handle: Handle,
}

/// A few expressions, without an allocation.
pub type Exprs<'g> = SmallVec<[Expr<'g>; 4]>;

impl<'g> Expr<'g> {
    #[inline]
    pub(super) fn handle(self) -> Handle {
        self.handle
    }

    /// Records an operation on this expression alone.
    #[inline]
    #[track_caller]
    pub(crate) fn record(
        self,
        operation: &'static str,
        build: impl FnOnce(&mut Tape, NodeId) -> Result<NodeId>,
    ) -> Self {
        self.graph.record(operation, |recorder| {
            let node = recorder.resolve(self)?;
            build(recorder.tape(), node)
        })
    }

    /// The graph that the expression belongs to.
    #[inline]
    pub fn graph(self) -> &'g Graph {
        self.graph
    }

    /// The length of each axis. Computes nothing, so it is also a cheap check for a failed expression.
    #[track_caller]
    pub fn shape(self) -> Result<Vec<usize>> {
        let caller = Location::caller();
        self.graph.with_recorder(|recorder| {
            let (operation, location) = recorder.workspace.composing.unwrap_or(("shape", caller));
            let looked = recorder.node(self).and_then(|node| recorder.look_at_shape(node).map(|()| node));
            looked
                .map(|node| recorder.tape().shape(node).to_vec())
                .map_err(|error| error.during(operation, location))
        })
    }

    /// The shape, for an operation that passes the number of rows on without using it.
    ///
    /// A cell that calls [`shape`](Self::shape) is not compiled for arguments with rows. With this it is, but while it
    /// is traced the first extent is a symbol, which is larger than any array. Put it first in another shape, or ignore
    /// it; never count with it.
    pub fn symbolic_shape(self) -> Result<Shape> {
        let workspace = self.graph.workspace();
        Ok(Shape::from_slice(workspace.tape.shape(workspace.resolve(self.handle)?)))
    }

    /// The type of the elements. Indices, such as those of [`argmax`](Self::argmax), are integers.
    ///
    /// Integers stay so through `+`, `-`, `*`, `%`, [`floor_divide`](Self::floor_divide), sums, extremes, choices and all that
    /// only moves elements. Beside a float, and in any other operation, they become floats.
    pub fn dtype(self) -> Result<Dtype> {
        let workspace = self.graph.workspace();
        Ok(workspace.tape[workspace.resolve(self.handle)?].dtype())
    }

    #[inline]
    pub(crate) fn is_integer(self) -> bool {
        self.graph.with_recorder(|recorder| recorder.is_integer(self))
    }

    /// Whether it is a parameter or a view of one, and so has the same shape in every example.
    pub(crate) fn is_weights(self) -> bool {
        let workspace = self.graph.workspace();
        workspace.resolve(self.handle).is_ok_and(|node| workspace.tape.parameter_under(node).is_some())
    }

    /// The number of axes.
    #[inline]
    pub(crate) fn rank(self) -> Result<usize> {
        let workspace = self.graph.workspace();
        Ok(workspace.tape[workspace.resolve(self.handle)?].rank() as usize)
    }

    /// The length of the last axis, which must exist.
    pub(crate) fn width(self) -> Result<usize> {
        let shape = self.symbolic_shape()?;
        Ok(shape[resolve_axis(-1, shape.len(), &shape)?])
    }

    /// The elements as floats, in row-major order.
    #[track_caller]
    pub fn to_vec(self) -> Result<Vec<f32>> {
        self.to_vec_as("to_vec")
    }

    /// [`to_vec`](Self::to_vec), as a part of another call.
    #[track_caller]
    pub(crate) fn to_vec_as(self, operation: &'static str) -> Result<Vec<f32>> {
        self.run(operation, |workspace| self.read(workspace, workspace.resolve(self.handle)?))
    }

    /// The elements of an expression of integers.
    #[track_caller]
    pub fn to_integers(self) -> Result<Vec<i32>> {
        self.run("to_integers", |workspace| {
            let node = workspace.resolve(self.handle)?;
            if !workspace.tape[node].is_integer() {
                fail!(Usage, "the expression holds floats; convert it with astype");
            }
            Ok(self.read_words(workspace, node)?.into_iter().map(integer_in).collect())
        })
    }

    /// The elements as indices, such as those from [`argmax`](Self::argmax). None may be negative, and a float must be a
    /// whole number below 2²⁴.
    #[track_caller]
    pub fn to_indices(self) -> Result<Vec<usize>> {
        self.run("to_indices", |workspace| {
            let node = workspace.resolve(self.handle)?;
            let dtype = workspace.tape[node].dtype();
            self.read_words(workspace, node)?.into_iter().map(|word| index_in(word, dtype)).collect()
        })
    }

    /// The value of an expression that has exactly one element.
    #[track_caller]
    pub fn to_scalar(self) -> Result<f32> {
        self.run("to_scalar", |workspace| Ok(self.read(workspace, self.single_element(workspace)?)?[0]))
    }

    /// Adds the gradient of this expression, which must have exactly one element, to every parameter
    /// that it depends on. A [`Trainer`](crate::Trainer)'s step uses the gradients and clears them.
    #[track_caller]
    pub fn backward(self) -> Result<()> {
        // In a map it does not wait for the others, whose gradients would mix with this one's.
        self.graph.run("backward", |workspace| {
            let loss = self.single_element(workspace)?;
            if !workspace.tape.differentiable {
                fail!(Usage, "the graph was made for inference, so it has no gradients");
            }
            workspace.evaluate(self.graph.device(), Some(loss))?;
            workspace.evaluation.backward(self.graph.device(), &mut workspace.tape, loss)
        })
    }

    /// [`backward`](Self::backward), for the sake of [`gradient`](Self::gradient) alone.
    #[track_caller]
    pub(crate) fn choose_as_loss(self) -> Result<()> {
        self.graph.run("backward", |workspace| {
            let loss = self.single_element(workspace)?;
            workspace.evaluate(self.graph.device(), Some(loss))?;
            workspace.evaluation.choose_loss(loss);
            Ok(())
        })
    }

    /// The gradient at this expression of the last [`backward`](Self::backward) pass's loss, in
    /// row-major order.
    ///
    /// The gradient at a parameter's expression covers every use of that parameter.
    ///
    /// A backward pass keeps only the parameters' gradients, so the first call after it repeats the
    /// pass, without adding to them.
    #[track_caller]
    pub fn gradient(self) -> Result<Vec<f32>> {
        self.graph.run("gradient", |workspace| {
            let node = workspace.resolve(self.handle)?;
            workspace.gradient(self.graph.device(), node)
        })
    }

    /// [`gradient`](Self::gradient), or `None` if the loss does not depend on the expression.
    #[track_caller]
    pub(crate) fn gradient_if_any(self) -> Result<Option<Vec<f32>>> {
        self.graph.run("gradient", |workspace| {
            workspace.gradient_if_any(self.graph.device(), workspace.resolve(self.handle)?)
        })
    }

    /// Whether taking its value out of the graph would cut a gradient.
    pub(crate) fn is_trained(self) -> Result<bool> {
        let workspace = &mut *self.graph.workspace();
        let node = workspace.resolve(self.handle)?;
        Ok(workspace.tape.differentiable && workspace.is_trained(node))
    }

    /// Says of an input, which has just been made, that its gradient will be asked for.
    pub(crate) fn count_as_trained(self) -> Result<()> {
        let workspace = &mut *self.graph.workspace();
        workspace.resolve(self.handle).map(|node| workspace.count_as_trained(node))
    }

    /// Reads the graph for the sake of this expression's value.
    #[track_caller]
    fn run<T>(self, operation: &'static str, action: impl FnOnce(&mut Workspace) -> Result<T>) -> Result<T> {
        self.graph.wait(Some(self), true)?;
        self.graph.run(operation, action)
    }

    fn read(self, workspace: &mut Workspace, node: NodeId) -> Result<Vec<f32>> {
        Ok(as_floats(self.read_words(workspace, node)?, workspace.tape[node].dtype()))
    }

    fn read_words(self, workspace: &mut Workspace, node: NodeId) -> Result<Vec<f32>> {
        workspace.evaluate(self.graph.device(), Some(workspace.source_of(node)))?;
        workspace.evaluation.value(self.graph().device(), &workspace.tape, node)
    }

    fn single_element(self, workspace: &Workspace) -> Result<NodeId> {
        let node = workspace.resolve(self.handle)?;
        if workspace.tape[node].len() != 1 {
            fail!(Shape, "the expression is {:?}; expected a single element", workspace.tape.shape(node));
        }
        Ok(node)
    }
}

pub(super) fn as_floats(mut words: Vec<f32>, dtype: Dtype) -> Vec<f32> {
    if dtype == Dtype::Int32 {
        words.iter_mut().for_each(|word| *word = integer_in(*word) as f32);
    }
    words
}

pub(crate) fn index_in(word: f32, dtype: Dtype) -> Result<usize> {
    match (dtype, integer_in(word)) {
        (Dtype::Float32, _) => as_index(word),
        (Dtype::Int32, index) => {
            index.try_into().or_else(|_| fail!(Index, "{index} is negative; expected a number from 0"))
        }
    }
}

impl Handle {
    /// The handle of `expr`, or the error that it carries.
    #[inline]
    pub fn of(expr: Expr<'_>) -> Result<Self> {
        expr.graph.check(expr).map(Expr::handle)
    }

    /// The expression again, given the graph that it came from.
    #[inline]
    pub fn within(self, graph: &Graph) -> Expr<'_> {
        Expr { graph, handle: self }
    }
}

impl fmt::Debug for Expr<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let workspace = self.graph.workspace();
        match workspace.resolve(self.handle) {
            Ok(node) => write!(f, "Expr(v{node}: {:?})", workspace.tape.shape(node)),
            Err(error) => write!(f, "Expr(failed: {})", error.message()),
        }
    }
}
