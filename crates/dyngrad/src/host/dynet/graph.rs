//! A graph that follows DyNet's rules.

use std::ops::Deref;

use crate::base::error::Result;
use crate::graph::{Device, Expr, Graph, Policy, Reads};
use crate::store::Parameter;
use crate::tape::{Handle, Kind, WeightsAsOf};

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
        let policy = Policy {
            weights_as_of: WeightsAsOf::Computing,
            reads: Reads::UpToTheValue,
            node_seeds: Some(seeds),
        };
        graph.workspace().follow(policy);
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
            let mut index = recorder.node(expr)?;
            let tape = recorder.tape();
            if previous.is_some_and(|previous| index <= previous.index) {
                index = tape.alias(index)?;
            }
            Ok(tape.handle(index))
        })
    }

    /// Keeps what `build` records only if it succeeds.
    #[inline]
    pub fn atomically<T>(&self, build: impl FnOnce() -> Result<T>) -> Result<T> {
        let mark = self.workspace().mark();
        build().inspect_err(|_| self.workspace().take_back(mark))
    }

    /// Gives an input, lookup or selection the data or indices of the like one that `build` records.
    /// [`Graph::invalidate`] must follow.
    pub fn overwrite<'g>(&'g self, node: Handle, build: impl FnOnce() -> Result<Expr<'g>>) -> Result<()> {
        let mark = self.workspace().mark();
        let outcome = build().and_then(|new| {
            self.with_recorder(|recorder| {
                let (new, old) = (recorder.node(new)?, recorder.node(self.expr(node))?);
                let tape = recorder.tape();
                tape.overwrite(tape[old].view.base, tape[new].view.base)
            })
        });
        self.workspace().take_back(mark);
        outcome
    }

    /// Unless `update`, the parameters that `build` uses get no gradient from those uses.
    #[inline]
    pub fn updating<T>(&self, update: bool, build: impl FnOnce() -> T) -> T {
        self.workspace().tape.freezes_parameters = !update;
        let built = build();
        self.workspace().tape.freezes_parameters = false;
        built
    }

    /// A parameter as it is when this very node is computed.
    pub fn parameter_now(&self, parameter: &Parameter) -> Expr<'_> {
        self.record("parameter", |recorder| recorder.tape().parameter_anew(parameter))
    }

    /// Makes nodes for these parameters, which [`use_pins`](Self::use_pins) can bring back after reads.
    pub fn pin(&self, parameters: &[Parameter]) -> Result<Vec<Handle>> {
        // Cells would go on with the parameters' old nodes.
        self.workspace().tape.seal();
        parameters.iter().map(|parameter| self.handle(self.parameter_now(parameter), None)).collect()
    }

    /// Until the next read, these nodes stand for their parameters, unless a revert has dropped them.
    pub fn use_pins(&self, parameters: &[Parameter], pins: &[Handle]) {
        let tape = &mut self.workspace().tape;
        for (parameter, &pin) in parameters.iter().zip(pins) {
            if tape.holds(pin) {
                tape.share(parameter, pin.index);
            }
        }
    }

    /// [`Expr::backward`]. Every parameter and entry that a node up to the loss reads then counts as reached,
    /// even if the loss does not depend on it.
    pub fn backward(&self, loss: Handle) -> Result<()> {
        self.expr(loss).backward()?;
        let tape = &self.workspace().tape;
        let gradient = |number: u32| {
            (!tape.is_frozen[number as usize]).then(|| tape.parameters[number as usize].storage().gradient())
        };
        for node in 0..=loss.index {
            match (tape[node].kind, tape.attributes(node), tape.args(node)) {
                (Kind::Parameter(number), ..) => {
                    gradient(number).into_iter().for_each(|mut own| own.make_dense())
                }
                (Kind::Computed(_), entries @ [_, ..], &[source]) => {
                    let Kind::Table(number) = tape[source].kind else { continue };
                    gradient(number).into_iter().for_each(|mut own| own.reach(entries));
                }
                _ => {}
            }
        }
        Ok(())
    }
}
