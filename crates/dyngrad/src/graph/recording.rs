//! Records one call at a time, whole or not at all.

use std::panic::Location;

use super::workspace::stale;
use super::{Expr, Exprs, Graph, Mark, Workspace};
use crate::base::error::{Error, Result};
use crate::base::source::CallSite;
use crate::primitives::elementwise::convert;
use crate::tape::{Dtype, NodeId, Nodes, Tape};

/// A graph's tape, while one operation is recorded on it.
pub struct Recorder<'g, 'w> {
    graph: &'g Graph,
    pub(super) workspace: &'w mut Workspace,
}

impl<'g> Recorder<'g, '_> {
    pub(crate) fn graph(&self) -> &'g Graph {
        self.graph
    }

    #[inline]
    pub(crate) fn tape(&mut self) -> &mut Tape {
        &mut self.workspace.tape
    }

    /// The node behind an expression, as floats. So an operation that knows nothing of integers takes them all the same.
    #[inline(always)]
    pub(crate) fn resolve(&mut self, expr: Expr<'_>) -> Result<NodeId> {
        let node = self.node(expr)?;
        convert(self.tape(), node, Dtype::Float32)
    }

    /// The node behind an expression, whatever its type.
    #[inline(always)]
    pub(crate) fn node(&self, expr: Expr<'_>) -> Result<NodeId> {
        if !std::ptr::eq(expr.graph(), self.graph) {
            return Err(stale("the operands belong to different graphs"));
        }
        self.workspace.resolve(expr.handle())
    }

    #[inline]
    pub(crate) fn resolve_all(&mut self, exprs: &[Expr<'_>]) -> Result<Nodes> {
        let mut nodes = self.nodes(exprs)?;
        for node in &mut nodes {
            *node = convert(self.tape(), *node, Dtype::Float32)?;
        }
        Ok(nodes)
    }

    #[inline]
    pub(crate) fn nodes(&self, exprs: &[Expr<'_>]) -> Result<Nodes> {
        let mut nodes = Nodes::from_elem(0, exprs.len());
        for (node, &expr) in nodes.iter_mut().zip(exprs) {
            *node = self.node(expr)?;
        }
        Ok(nodes)
    }

    #[inline(always)]
    pub(crate) fn is_integer(&self, expr: Expr<'_>) -> bool {
        let (tape, handle) = (&self.workspace.tape, expr.handle());
        tape.holds(handle) && tape[handle.index].is_integer()
    }

    /// Whether the nodes may come to stand for other calls of a cell.
    pub(crate) fn is_tracing(&self) -> bool {
        self.workspace.cells.is_tracing(&self.workspace.tape)
    }

    /// The user's call, of which `own` may be a part.
    pub(crate) fn call_site(&self, own: (&'static str, &'static Location<'static>)) -> CallSite {
        let (operation, location) = self.workspace.composing.unwrap_or(own);
        CallSite { operation, location, foreign: self.workspace.locate.and_then(|locate| locate()) }
    }

    /// For a shape that is about to be shown to the user's code, which may do anything with the number of rows.
    pub(crate) fn look_at_shape(&mut self, node: NodeId) -> Result<()> {
        self.workspace.observed.shapes += 1;
        self.workspace.tape.check_rows_known(node).inspect_err(|_| self.workspace.observed.failures += 1)
    }

    pub(crate) fn drop_from(&mut self, first: NodeId) {
        self.workspace.drop_from(first);
    }

    /// For a node that refers to more than its arguments. A cell that records one is called each time.
    pub(crate) fn forbid_tracing(&mut self) {
        self.workspace.observed.values += 1;
    }

    #[inline(always)]
    pub(crate) fn expr(&self, node: NodeId) -> Expr<'g> {
        self.workspace.tape.handle(node).within(self.graph)
    }
}

impl Graph {
    /// The node behind an expression, if it is sound and belongs here.
    #[inline]
    pub(crate) fn node_of(&self, expr: Expr<'_>) -> Option<NodeId> {
        self.with_recorder(|recorder| recorder.node(expr)).ok()
    }

    #[inline]
    pub(crate) fn nodes_of<const N: usize>(&self, exprs: [Expr<'_>; N]) -> Option<[NodeId; N]> {
        self.with_recorder(|recorder| {
            let mut nodes = [0; N];
            for (node, expr) in nodes.iter_mut().zip(exprs) {
                *node = recorder.node(expr).ok()?;
            }
            Some(nodes)
        })
    }

    /// For what looks at the tape and records nothing.
    #[inline]
    pub(crate) fn with_recorder<'g, T>(&'g self, look: impl FnOnce(&mut Recorder<'g, '_>) -> T) -> T {
        look(&mut Recorder { graph: self, workspace: &mut self.workspace() })
    }

    /// Records an operation. If it fails, it leaves no node behind and gives a failed expression.
    #[inline]
    #[track_caller]
    pub(crate) fn record<'g>(
        &'g self,
        operation: &'static str,
        build: impl FnOnce(&mut Recorder<'g, '_>) -> Result<NodeId>,
    ) -> Expr<'g> {
        let (Ok(expr) | Err(expr)) =
            self.attempt(operation, |recorder| build(recorder).map(|node| recorder.expr(node)));
        expr
    }

    #[inline]
    #[track_caller]
    pub(crate) fn record_all<'g, const N: usize>(
        &'g self,
        operation: &'static str,
        build: impl FnOnce(&mut Recorder<'g, '_>) -> Result<[NodeId; N]>,
    ) -> [Expr<'g>; N] {
        self.attempt(operation, |recorder| Ok(build(recorder)?.map(|node| recorder.expr(node))))
            .unwrap_or_else(|failed| [failed; N])
    }

    /// Gives all the results, or else one failed expression.
    #[inline]
    #[track_caller]
    pub(crate) fn record_list<'g>(
        &'g self,
        operation: &'static str,
        build: impl FnOnce(&mut Recorder<'g, '_>) -> Result<Nodes>,
    ) -> Result<Exprs<'g>, Expr<'g>> {
        self.attempt(operation, |recorder| {
            let mut exprs = Exprs::new();
            build(recorder)?.iter().for_each(|&node| exprs.push(recorder.expr(node)));
            Ok(exprs)
        })
    }

    #[inline(always)]
    #[track_caller]
    fn attempt<'g, T>(
        &'g self,
        operation: &'static str,
        build: impl FnOnce(&mut Recorder<'g, '_>) -> Result<T>,
    ) -> Result<T, Expr<'g>> {
        let workspace = &mut *self.workspace();
        workspace.note_call(operation, Location::caller());
        let mark = workspace.mark();
        match build(&mut Recorder { graph: self, workspace }) {
            Ok(results) => Ok(results),
            Err(error) => Err(self.failed(workspace, mark, error, (operation, Location::caller()))),
        }
    }

    /// Records an operation that is made of others. To the user it is one call: an error inside names
    /// it and its caller's line, and leaves no node behind. Mark the function that calls this `#[track_caller]`.
    #[track_caller]
    pub fn compose<'g>(
        &'g self,
        operation: &'static str,
        build: impl FnOnce() -> Result<Expr<'g>>,
    ) -> Expr<'g> {
        let (Ok(expr) | Err(expr)) = self.try_compose(operation, || self.check(build()?));
        expr
    }

    /// [`compose`](Self::compose) for any result. `build` must [`check`](Self::check) the expressions in it.
    /// A failure gives a failed expression, which carries the error.
    #[track_caller]
    pub fn try_compose<T>(
        &self,
        operation: &'static str,
        build: impl FnOnce() -> Result<T>,
    ) -> Result<T, Expr<'_>> {
        let built = self.record_composed(operation, build)?;
        if self.has_effects() { self.take_effect(operation).map(|()| built) } else { Ok(built) }
    }

    /// Whether the call that has just ended changes a parameter, so that the graph must be computed now. In a
    /// [`map`](Self::map), that waits for its end.
    #[inline]
    pub(crate) fn has_effects(&self) -> bool {
        let workspace = self.workspace();
        workspace.tape.has_effects && workspace.composing.is_none() && !self.is_in_task()
    }

    #[cold]
    #[track_caller]
    fn take_effect(&self, operation: &'static str) -> Result<(), Expr<'_>> {
        let call = (operation, Location::caller());
        self.run(operation, |workspace| workspace.evaluate(self.device(), None)).map_err(|error| {
            let workspace = &mut *self.workspace();
            workspace.tape.has_effects = false;
            self.failed(workspace, workspace.mark(), error, call)
        })
    }

    /// [`try_compose`](Self::try_compose), for a caller that sees to any [effects](Self::has_effects).
    #[inline]
    #[track_caller]
    pub(crate) fn record_composed<T>(
        &self,
        operation: &'static str,
        build: impl FnOnce() -> Result<T>,
    ) -> Result<T, Expr<'_>> {
        let call = (operation, Location::caller());
        let (mark, outer) = {
            let workspace = &mut *self.workspace();
            workspace.note_call(operation, call.1);
            let outer = workspace.composing;
            workspace.composing = outer.or(Some(call));
            (workspace.mark(), outer)
        };
        let built = build();
        let workspace = &mut *self.workspace();
        workspace.composing = outer;
        built.map_err(|error| {
            workspace.tape.has_effects &= outer.is_some();
            self.failed(workspace, mark, error, call)
        })
    }

    /// Lets the nodes that `build` records share steps with those of other layers of the same shapes. Otherwise each
    /// parameter's products get steps of their own, which suits layers that feed one another. Only the speed changes.
    pub fn side_by_side<T>(&self, build: impl FnOnce() -> T) -> T {
        self.workspace().tape.side_by_side += 1;
        let built = build();
        let tape = &mut self.workspace().tape;
        // `build` may have cleared the graph.
        tape.side_by_side = tape.side_by_side.saturating_sub(1);
        built
    }

    /// Whether what `build` records is sound. Nothing of it is kept.
    pub(crate) fn rehearse<'g>(
        &'g self,
        operation: &'static str,
        build: impl FnOnce() -> Expr<'g>,
    ) -> Result<()> {
        let mark = self.workspace().mark();
        _ = self.check(self.compose(operation, || Ok(build())))?;
        self.workspace().take_back(mark);
        Ok(())
    }

    /// Keeps a cell from compiling the function that is running, because what it records may differ next time.
    pub fn forbid_tracing(&self) {
        self.with_recorder(|recorder| recorder.forbid_tracing());
    }

    /// The expression if it is usable in this graph, and else why not.
    #[inline]
    pub fn check<'g>(&self, expr: Expr<'g>) -> Result<Expr<'g>> {
        self.with_recorder(|recorder| recorder.node(expr)).map(|_| expr)
    }

    #[cold]
    fn failed(
        &self,
        workspace: &mut Workspace,
        mark: Mark,
        error: Error,
        call: (&str, &'static Location<'static>),
    ) -> Expr<'_> {
        let (operation, location) = workspace.composing.unwrap_or(call);
        let error = error.during(operation, location);
        workspace.take_back(mark);
        workspace.fail(error).within(self)
    }
}
