//! Graphs for a front end that keeps handles instead of borrows, and that follows DyNet's rules.

use std::ops::{Deref, Range};

use super::{Expr, Graph, Kind, NodeId, Tape};
use crate::base::error::Result;
use crate::base::shape::Shape;
use crate::device::Device;
use crate::ops::{Role, reshape};
use crate::params::Parameter;

/// An expression without its graph.
#[derive(Clone, Copy, Debug)]
pub struct Handle {
    index: u32,
    generation: u32,
}

impl Handle {
    /// The handle of `expr`, or the error that it carries.
    #[inline]
    pub fn of(expr: Expr<'_>) -> Result<Self> {
        let (index, generation) = expr.graph().sound(expr)?.handle();
        Ok(Self { index, generation })
    }

    /// The expression again, given the graph that it came from.
    #[inline]
    pub fn within(self, graph: &Graph) -> Expr<'_> {
        Expr::new(graph, self.index, self.generation)
    }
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
    /// When random nodes are computed, each in turn calls `seeds`, and its draws depend on nothing else.
    pub fn new(device: &Device, seeds: fn() -> u64) -> Self {
        let graph = Graph::training(device, 0);
        graph.workspace().seeds = Some(seeds);
        graph.workspace().tape.binds_late = true;
        Self(graph)
    }

    /// The expression for a handle of this graph.
    #[inline]
    pub fn expr(&self, handle: Handle) -> Expr<'_> {
        handle.within(&self.0)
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

    /// Gives an input, lookup or selection the data or indices of the like one that `build` records.
    /// [`Graph::invalidate`] must follow.
    pub fn overwrite<'g>(&'g self, node: Handle, build: impl FnOnce() -> Result<Expr<'g>>) -> Result<()> {
        let mark = self.workspace().tape.mark();
        let new = self.atomically(|| self.sound(build()?))?;
        self.with_recorder(|recorder| {
            let nodes = recorder.resolve(self.expr(node)).and_then(|old| Ok([old, recorder.resolve(new)?]));
            let tape = recorder.tape();
            let outcome =
                nodes.and_then(|[old, new]| tape.overwrite(tape[old].home.base, tape[new].home.base));
            tape.truncate(mark);
            outcome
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

    /// A parameter as it is when this very node is computed.
    pub fn parameter_now(&self, parameter: &Parameter) -> Expr<'_> {
        self.record("parameter", |recorder| recorder.tape().parameter_anew(parameter))
    }

    /// Makes nodes for these parameters, which [`use_pins`](Self::use_pins) can bring back after reads.
    pub fn pin(&self, parameters: &[Parameter]) -> Result<Vec<Handle>> {
        // Cells remember their parameters' nodes for a stretch.
        self.workspace().tape.stretch += 1;
        parameters.iter().map(|parameter| self.handle(self.parameter_now(parameter), None)).collect()
    }

    /// Until the next read, these nodes stand for their parameters, unless a revert has dropped them.
    pub fn use_pins(&self, parameters: &[Parameter], pins: &[Handle]) {
        let tape = &mut self.workspace().tape;
        for (parameter, &Handle { index, generation }) in parameters.iter().zip(pins) {
            if index < tape.len() && tape[index].generation == generation {
                tape.share(parameter, index);
            }
        }
    }

    /// [`Expr::backward`]. Every parameter and entry that a node up to the loss reads then counts as reached,
    /// even if the loss does not depend on it.
    pub fn backward(&self, loss: Handle) -> Result<()> {
        self.expr(loss).backward()?;
        let tape = &self.workspace().tape;
        let gradient = |slot: u32| {
            (!tape.is_constant[slot as usize]).then(|| tape.parameters[slot as usize].storage().gradient())
        };
        for node in 0..=loss.index {
            match (tape[node].kind, tape.details(node), tape.args(node)) {
                (Kind::Parameter(slot), ..) => {
                    gradient(slot).into_iter().for_each(|mut own| own.make_dense())
                }
                (Kind::Computed(_), entries @ [_, ..], &[source]) => {
                    let Kind::Table(slot) = tape[source].kind else { continue };
                    gradient(slot).into_iter().for_each(|mut own| own.reach(entries));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Gives seeds to the random ones among `nodes`, which are the next to be computed.
pub(super) fn seed(tape: &mut Tape, nodes: Range<NodeId>, seeds: fn() -> u64) {
    if tape.random.next_ordinal == 0 {
        return;
    }
    let mut own_seeds = std::mem::take(&mut tape.own_seeds);
    own_seeds.truncate(own_seeds.partition_point(|&(node, _)| node < nodes.start));
    let random = tape
        .computed(nodes)
        .filter(|&(_, signature)| matches!(tape.signatures[signature].role(), Role::Random));
    own_seeds.extend(random.map(|(node, _)| (node, seeds())));
    tape.own_seeds = own_seeds;
}
