//! `map` for a language that has coroutines of its own.

pub use crate::graph::tasks::{Suspend, Task};
use crate::{Expr, Graph, Result};

/// Takes the tasks in turn until all have ended. If the graph then [has effects](super::graphs::has_effects), it must
/// be computed.
pub fn run<T: Task>(
    graph: &Graph,
    tasks: impl IntoIterator<Item = Result<T, T::Error>>,
    suspend: impl Suspend + 'static,
) -> Result<(), T::Error> {
    graph.run_tasks(tasks, suspend)
}

/// To be called before `wanted` is read, or before all nodes are computed. In a task, the others get their turn first.
#[inline]
pub fn wait(graph: &Graph, wanted: Option<Expr<'_>>) -> Result<()> {
    graph.wait(wanted, false)
}
