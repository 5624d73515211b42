//! Expressions, and reading what they stand for.

use std::fmt;
use std::panic::Location;

use smallvec::SmallVec;

use super::{Graph, NodeId, Recorder, Workspace};
use crate::base::error::{Result, fail};
use crate::base::shape::{Shape, resolve_axis};
use crate::ops::as_index;
use crate::params::Parameter;

/// A row-major array of `f32` in a [`Graph`], with NumPy's shapes and broadcasting.
///
/// `+`, `-`, `*` and `/` work element by element, on any [`Operand`].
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
    index: u32,
    generation: u32,
}

/// A few expressions, without an allocation.
pub type Exprs<'g> = SmallVec<[Expr<'g>; 4]>;

impl<'g> Expr<'g> {
    #[inline]
    pub(super) fn new(graph: &'g Graph, index: u32, generation: u32) -> Self {
        Self { graph, index, generation }
    }

    #[inline]
    pub(super) fn handle(self) -> (u32, u32) {
        (self.index, self.generation)
    }

    /// The graph that the expression belongs to.
    #[inline]
    pub fn graph(self) -> &'g Graph {
        self.graph
    }

    /// The length of each axis. Computes nothing, so it is also a cheap check for a failed expression.
    #[track_caller]
    pub fn shape(self) -> Result<Vec<usize>> {
        let location = Location::caller();
        let mut workspace = self.graph.workspace();
        workspace.observed.shapes += 1;
        let node = workspace.resolve(self).map_err(|error| error.during("shape", location))?;
        Ok(workspace.tape.shape(node).to_vec())
    }

    /// The shape, for an operation that works for any number of rows. A cell's trace checks that it does.
    pub fn dimensions(self) -> Result<Shape> {
        let workspace = self.graph.workspace();
        Ok(workspace.tape.shape(workspace.resolve(self)?).into())
    }

    /// The shape, for an operation whose nodes depend on the number of rows. A cell that has rows is not traced.
    pub(crate) fn exact_dimensions(self) -> Result<Shape> {
        self.graph.workspace().observed.shapes += 1;
        self.dimensions()
    }

    /// The length of the last axis, which must exist.
    pub(crate) fn width(self) -> Result<usize> {
        let shape = self.dimensions()?;
        Ok(shape[resolve_axis(-1, shape.len(), &shape)?])
    }

    /// The elements, in row-major order.
    #[track_caller]
    pub fn to_vec(self) -> Result<Vec<f32>> {
        self.graph.run("to_vec", |workspace| self.read(workspace, workspace.resolve(self)?))
    }

    /// The elements as indices, such as those from [`argmax`](Self::argmax). Each must be a whole number
    /// from 0 to 2²⁴ − 1.
    #[track_caller]
    pub fn to_indices(self) -> Result<Vec<usize>> {
        self.graph.run("to_indices", |workspace| {
            self.read(workspace, workspace.resolve(self)?)?.into_iter().map(as_index).collect()
        })
    }

    /// The value of an expression that has exactly one element.
    #[track_caller]
    pub fn to_scalar(self) -> Result<f32> {
        self.graph.run("to_scalar", |workspace| Ok(self.read(workspace, self.single_element(workspace)?)?[0]))
    }

    /// Adds the gradient of this expression, which must have exactly one element, to every parameter
    /// that it depends on. A [`Trainer`](crate::Trainer)'s step uses the gradients and clears them.
    #[track_caller]
    pub fn backward(self) -> Result<()> {
        self.graph.run("backward", |workspace| {
            let loss = self.single_element(workspace)?;
            if !workspace.tape.differentiable {
                fail!(Usage, "the graph was made for inference, so it has no gradients");
            }
            workspace.evaluate(self.graph.device(), Some(loss))?;
            workspace.evaluation.backward(self.graph.device(), &workspace.tape, loss)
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
            let node = workspace.resolve(self)?;
            workspace.gradient(self.graph.device(), node)
        })
    }

    /// [`gradient`](Self::gradient), or `None` if the loss does not depend on the expression.
    #[track_caller]
    pub(crate) fn gradient_if_any(self) -> Result<Option<Vec<f32>>> {
        self.graph.run("gradient", |workspace| {
            workspace.gradient_if_any(self.graph.device(), workspace.resolve(self)?)
        })
    }

    /// Whether taking its value out of the graph would cut a gradient.
    pub(crate) fn is_trained(self) -> Result<bool> {
        let workspace = &mut *self.graph.workspace();
        let node = workspace.resolve(self)?;
        Ok(workspace.tape.differentiable && workspace.tape.is_trained(node))
    }

    /// Says of an input, which has just been made, that its gradient will be asked for.
    pub(crate) fn count_as_trained(self) -> Result<()> {
        let workspace = &mut *self.graph.workspace();
        workspace.resolve(self).map(|node| workspace.tape.count_as_trained(node))
    }

    fn read(self, workspace: &mut Workspace, node: NodeId) -> Result<Vec<f32>> {
        workspace.evaluate(self.graph.device(), Some(node))?;
        workspace.evaluation.value(self.graph().device(), &workspace.tape, node)
    }

    fn single_element(self, workspace: &Workspace) -> Result<NodeId> {
        let node = workspace.resolve(self)?;
        if workspace.tape[node].len() != 1 {
            fail!(Shape, "the expression is {:?}; expected a single element", workspace.tape.shape(node));
        }
        Ok(node)
    }
}

impl fmt::Debug for Expr<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let workspace = self.graph.workspace();
        match workspace.resolve(*self) {
            Ok(node) => write!(f, "Expr(v{node}: {:?})", workspace.tape.shape(node)),
            Err(error) => write!(f, "Expr(failed: {})", error.message()),
        }
    }
}

/// What can stand beside an expression in an operation: an [`Expr`], a `&`[`Parameter`] or an `f32`.
pub trait Operand: sealed::ToNode {}

impl Operand for Expr<'_> {}
impl Operand for &Parameter {}
impl Operand for f32 {}

pub(super) mod sealed {
    use super::{Expr, NodeId, Parameter, Recorder, Result};

    pub trait ToNode {
        fn to_node(self, recorder: &mut Recorder<'_, '_>) -> Result<NodeId>;
    }

    impl ToNode for Expr<'_> {
        #[inline]
        fn to_node(self, recorder: &mut Recorder<'_, '_>) -> Result<NodeId> {
            recorder.resolve(self)
        }
    }

    impl ToNode for &Parameter {
        fn to_node(self, recorder: &mut Recorder<'_, '_>) -> Result<NodeId> {
            recorder.tape().parameter(self, false)
        }
    }

    // A node rather than part of a signature, so that different constants still batch together.
    impl ToNode for f32 {
        fn to_node(self, recorder: &mut Recorder<'_, '_>) -> Result<NodeId> {
            recorder.tape().push_input(&[], |inputs, _| inputs.push(self))
        }
    }
}
