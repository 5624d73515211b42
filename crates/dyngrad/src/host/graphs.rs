//! Recording for a front end that keeps handles instead of borrows, and makes its own calls of ours.

use smallvec::SmallVec;

use crate::Parameter;
pub use crate::backend::Interrupt;
use crate::base::source::Locate;
pub use crate::fold::hosted::HostedFold;
pub use crate::graph::substitution::Substitution;
use crate::nn::State;
use crate::nn::state::Detached;
pub use crate::ops::IndexList;
pub use crate::tape::Handle;
use crate::{Device, Expr, Graph, Result, SparseExpr, SparseMatrix};

/// A [`State`] without its graph.
#[derive(Clone)]
pub struct StateHandle(Detached<Handle>);

impl StateHandle {
    /// The state's handles, or the error that it carries.
    pub fn of(state: &State<'_>) -> Result<Self> {
        Detached::of(state, Handle::of).map(Self)
    }

    /// The state again, given the graph that it came from.
    pub fn within<'g>(&self, graph: &'g Graph) -> State<'g> {
        self.0.attach(graph, |handle| handle.within(graph))
    }
}

/// [`Expr::shape`] without an allocation.
#[inline]
pub fn shape(expr: Expr<'_>) -> Result<SmallVec<[usize; 8]>> {
    expr.symbolic_shape()
}

/// The length of an axis. That of the first of several keeps a cell from being compiled.
#[inline]
pub fn length(expr: Expr<'_>, axis: isize) -> Result<usize> {
    expr.length(axis)
}

/// [`Expr::reshape`], without a node if the shape is already right.
#[inline]
pub fn view<'g>(expr: Expr<'g>, shape: &[usize]) -> Expr<'g> {
    let fits = expr.graph().with_recorder(|recorder| {
        recorder.node(expr).is_ok_and(|node| recorder.tape().shape(node).iter().eq(shape))
    });
    if fits { expr } else { expr.reshape(shape) }
}

/// A graph whose dropout and whose gradients are chosen apart.
pub fn graph(device: &Device, training: bool, differentiable: bool, seed: u64) -> Graph {
    let graph = Graph::new(device, training, seed, 0);
    graph.workspace().tape.differentiable = differentiable;
    graph
}

/// Records what `build` does as one call, which an error names and which leaves no node if it fails. If it then
/// [`has_effects`], the graph must be computed.
#[inline]
pub fn compose<T>(graph: &Graph, operation: &'static str, build: impl FnOnce() -> Result<T>) -> Result<T> {
    graph
        .record_composed(operation, build)
        .map_err(|failed| graph.check(failed).expect_err("it carries an error"))
}

/// Gives a front end's name for a call to the reads in `work`, for errors and the profiler. They must not suspend.
#[inline]
pub fn read_as<T>(graph: &Graph, operation: &'static str, work: impl FnOnce() -> T) -> T {
    graph.read_as(operation, work)
}

/// Whether the last call changes a parameter when it is computed.
#[inline]
pub fn has_effects(graph: &Graph) -> bool {
    graph.has_effects()
}

/// Has the graph ask, between the steps of a long plan, whether to stop.
pub fn set_interrupt(graph: &Graph, interrupt: Interrupt) {
    graph.set_interrupt(interrupt);
}

/// Has the graph ask for the caller's line, for errors that show only when a value is computed.
pub fn set_locate(graph: &Graph, locate: Locate) {
    graph.workspace().locate = Some(locate);
}

/// Gives the graph other random draws, unless `salt` is 0.
pub fn salt_draws(graph: &Graph, salt: u64) {
    graph.workspace().tape.random.seed ^= salt;
}

/// Whether the graph keeps what gradients need.
pub fn is_differentiable(graph: &Graph) -> bool {
    graph.workspace().tape.differentiable
}

/// Whether the elements are the results of comparisons.
pub fn is_comparison(expr: Expr<'_>) -> Result<bool> {
    expr.graph().with_recorder(|recorder| recorder.node(expr).map(|node| recorder.tape().is_comparison(node)))
}

/// Whether taking a value out of its graph would cut a gradient.
pub fn is_trained(expr: Expr<'_>) -> Result<bool> {
    expr.is_trained()
}

/// [`Expr::gradient`], or `None` if the loss does not depend on the expression.
pub fn gradient_if_any(expr: Expr<'_>) -> Result<Option<Vec<f32>>> {
    expr.gradient_if_any()
}

/// Says of an input, which has just been made, that its gradient will be asked for.
pub fn count_as_trained(expr: Expr<'_>) -> Result<()> {
    expr.count_as_trained()
}

/// Whether what `build` records is sound. Nothing of it is kept.
pub fn rehearse<'g>(
    graph: &'g Graph,
    operation: &'static str,
    build: impl FnOnce() -> Expr<'g>,
) -> Result<()> {
    graph.rehearse(operation, build)
}

/// Each node's equation, and its arguments.
pub fn outline(graph: &Graph) -> Vec<(String, Vec<u32>)> {
    graph.outline()
}

/// The column of a sparse matrix's stored values.
pub fn sparse_values<'g>(sparse: &SparseExpr<'g>) -> Expr<'g> {
    sparse.values
}

/// The reverse of [`sparse_values`].
pub fn sparse_with<'g>(matrix: &SparseMatrix, values: Expr<'g>) -> SparseExpr<'g> {
    matrix.holding(values)
}

/// Lets the gradients of `loss` be read at expressions, and adds to no parameter's.
#[track_caller]
pub fn choose_as_loss(loss: Expr<'_>) -> Result<()> {
    loss.choose_as_loss()
}

/// Says that another library takes this value to compute with, so that no gradient silently goes without it.
#[track_caller]
pub fn note_conversion(expr: Expr<'_>) -> Result<()> {
    let call = ("conversion", std::panic::Location::caller());
    expr.graph()
        .with_recorder(|recorder| recorder.node(expr).map(|node| recorder.note_conversion(node, call)))
}

/// The start of [`Graph::substitute`]. It gives what [`end_substitution`] goes back to.
#[track_caller]
pub fn begin_substitution<'a, 'g>(
    graph: &'g Graph,
    weights: impl IntoIterator<Item = (&'a Parameter, Expr<'g>)>,
) -> Result<Substitution> {
    graph.begin_substitution(weights)
}

/// The end of [`Graph::substitute`].
pub fn end_substitution(graph: &Graph, earlier: Substitution) {
    graph.end_substitution(earlier);
}

/// `result`, or another node for the same values if it is `source` itself.
pub fn apart_from<'g>(result: Expr<'g>, source: Expr<'g>) -> Expr<'g> {
    let graph = result.graph();
    match graph.nodes_of([result, source]) {
        Some([node, other]) if node == other => graph.record("alias", |recorder| recorder.tape().alias(node)),
        _ => result,
    }
}
