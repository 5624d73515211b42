//! Graphs for a front end that keeps handles instead of borrows, and that follows DyNet's rules.

use std::ops::Deref;

use super::{Expr, Graph};
use crate::device::Device;
use crate::error::Result;
use crate::ops::reshape;
use crate::params::Parameter;
use crate::shape::Shape;

/// An expression without its graph.
#[derive(Clone, Copy, Debug)]
pub struct Handle {
    index: u32,
    generation: u32,
}

/// A training graph in which a read computes no node that was made after the one read.
#[derive(Debug)]
pub struct HostedGraph(Graph);

impl Deref for HostedGraph {
    type Target = Graph;

    fn deref(&self) -> &Graph {
        &self.0
    }
}

impl HostedGraph {
    /// Each evaluation that makes random draws calls `seeds` once, and they depend on nothing else.
    pub fn new(device: &Device, seeds: fn() -> u64) -> Self {
        let graph = Graph::training(device, 0);
        graph.workspace().seeds = Some(seeds);
        Self(graph)
    }

    /// The expression for a handle of this graph.
    #[inline]
    pub fn expr(&self, Handle { index, generation }: Handle) -> Expr<'_> {
        Expr::new(&self.0, index, generation)
    }

    /// A handle for `expr`, or the error that it carries. If it is no later than `previous`, it first gets a
    /// view, which has a gradient of its own.
    #[inline]
    pub fn handle(&self, expr: Expr<'_>, previous: Option<Handle>) -> Result<Handle> {
        self.with_recorder(|recorder| {
            let mut index = recorder.resolve(expr)?;
            let tape = recorder.tape();
            if previous.is_some_and(|previous| index <= previous.index) {
                index = reshape(tape, index, &Shape::from_slice(tape.shape(index)))?;
            }
            Ok(Handle { index, generation: tape[index].generation })
        })
    }

    /// Keeps what `build` records only if it succeeds.
    #[inline]
    pub fn atomically<T>(&self, build: impl FnOnce() -> Result<T>) -> Result<T> {
        let (mark, failures, ordinal) = {
            let workspace = self.workspace();
            (workspace.tape.mark(), workspace.failures.len(), workspace.tape.random.next_ordinal)
        };
        build().inspect_err(|_| {
            let workspace = &mut *self.workspace();
            workspace.tape.truncate(mark);
            workspace.failures.truncate(failures);
            workspace.tape.random.next_ordinal = ordinal;
        })
    }

    /// Unless `update`, the parameters that `build` uses get no gradient from those uses.
    #[inline]
    pub fn updating<T>(&self, update: bool, build: impl FnOnce() -> T) -> T {
        self.workspace().tape.holds_constant = !update;
        let built = build();
        self.workspace().tape.holds_constant = false;
        built
    }

    /// A parameter as it is when this very node is computed, with a gradient for just this node's uses.
    pub fn parameter_use(&self, parameter: &Parameter, shape: &[usize]) -> Expr<'_> {
        let node = self.record("parameter", |recorder| recorder.tape().parameter_anew(parameter, false));
        node.reshape(shape)
    }
}
