//! Cells whose function may depend on anything: it runs at every call, and an optimised form replaces what it recorded.

use std::panic::Location;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::fragment::{Description, Fragment};
use super::replay::{self, Compiled, Instance, Template};
use super::trace::{MOST_NODES, TOO_LARGE};
use super::variadic::{LOOKS, MOST_TEMPLATES, UNEVEN_ROWS};
use crate::graph::{Expr, Graph, Mark, NodeId, Tape};
use crate::ops::{address_words, reshape};
use crate::shape::Shape;

/// The different fragments that one graph compiles for a cell, before it gives up.
const MOST_FORMS: usize = 32;
/// Comparing more constants than this at each call would cost more than compiling gains.
const MOST_CONSTANTS: usize = 1 << 14;

/// What has been compiled for one function.
pub(super) struct Checker {
    state: Vec<bool>,
    /// By a fragment's portable key.
    templates: Mutex<FxHashMap<Vec<u32>, Compiled<Arc<Template>>>>,
    made_at: &'static Location<'static>,
}

/// What one graph knows of such cells.
#[derive(Default)]
pub(super) struct Checks {
    /// Whether a function is running, whose inner cells become part of its fragment.
    pub is_recording: bool,
    /// By a cell's address: the forms that it has had, or why it now runs plainly.
    forms: FxHashMap<usize, Compiled<usize>>,
    description: Description,
}

/// The graph before a call.
#[derive(Clone, Copy)]
struct Start {
    mark: Mark,
    /// The function's first node.
    first: NodeId,
    ordinal: u64,
    rows: Option<usize>,
}

impl Checks {
    pub(super) fn clear(&mut self) {
        self.is_recording = false;
        self.forms.clear();
    }
}

impl Checker {
    pub(super) fn new(state: &[bool], made_at: &'static Location<'static>) -> Arc<Self> {
        Arc::new(Self { state: state.into(), templates: Mutex::default(), made_at })
    }

    pub(super) fn with_state(&self, state: &[bool]) -> Arc<Self> {
        Self::new(state, self.made_at)
    }

    #[inline]
    #[track_caller]
    pub(super) fn call<'g, const I: usize, const O: usize>(
        self: &Arc<Self>,
        args: [Expr<'g>; I],
        function: impl FnOnce([Expr<'g>; I]) -> [Expr<'g>; O],
    ) -> [Expr<'g>; O] {
        let graph = args[0].graph();
        let Some(nodes) = graph.nodes_of(args).filter(|_| graph.device().tuning().compile_cells) else {
            return function(args);
        };
        let started = self.begin(&mut graph.workspace().tape, &nodes);
        let start = match started {
            Ok(start) => start,
            Err(reason) => {
                reason.into_iter().for_each(|reason| self.runs_plainly(graph, reason));
                return function(args);
            }
        };
        let before = graph.workspace().observed;
        let (args, distinct) = told_apart(args, nodes);
        let start = Start { first: graph.workspace().tape.len(), ..start };
        let results = function(args);
        let after = graph.workspace().observed;
        graph.workspace().tape.cells.checks.is_recording = false;
        let Some(outputs) = graph.nodes_of(results).filter(|_| after.failures == before.failures) else {
            return results;
        };
        let instance = match after.values == before.values {
            true => self.replace(&mut graph.workspace().tape, start, &distinct, &outputs),
            false => Err(LOOKS),
        };
        match instance {
            Ok(instance) => graph.record_all("cell", |recorder| {
                let results = replay::call_again(recorder.tape(), instance, &nodes, start.rows)?;
                Ok(std::array::from_fn(|at| results[at]))
            }),
            Err(reason) => {
                self.give_up(&mut graph.workspace().tape, reason);
                self.runs_plainly(graph, reason);
                results
            }
        }
    }

    /// An inner cell has no reason of its own to run plainly.
    #[inline]
    fn begin(self: &Arc<Self>, tape: &mut Tape, args: &[NodeId]) -> Result<Start, Option<&'static str>> {
        if tape.is_tracing() {
            return Err(None);
        }
        if let Some(&Err(reason)) = tape.cells.checks.forms.get(&Arc::as_ptr(self).addr()) {
            return Err(Some(reason));
        }
        let mut counts =
            args.iter().map(|&arg| tape.shape(arg)).filter(|shape| shape.len() > 1).map(|shape| shape[0]);
        let rows = counts.next();
        if counts.any(|count| Some(count) != rows) {
            return Err(Some(UNEVEN_ROWS));
        }
        tape.cells.checks.is_recording = true;
        Ok(Start { mark: tape.mark(), first: tape.len(), ordinal: tape.random.next_ordinal, rows })
    }

    /// Takes the fragment off the tape, if there is an instance to put in its place.
    fn replace(
        self: &Arc<Self>,
        tape: &mut Tape,
        Start { mark, first, ordinal, rows }: Start,
        args: &[NodeId],
        results: &[NodeId],
    ) -> Compiled<usize> {
        if tape.len() - mark.nodes > MOST_NODES || tape.inputs.len() - mark.inputs > MOST_CONSTANTS {
            return Err(TOO_LARGE);
        }
        let mut description = std::mem::take(&mut tape.cells.checks.description);
        let fragment = Fragment { tape, first, args, results, rows, ordinal };
        description.key.clear();
        description.key.extend(address_words(Arc::as_ptr(self).addr()));
        fragment.describe::<false>(&mut description);
        let instance = match tape.cells.find(&description.key) {
            Some(known) => known,
            None => {
                let template = self.template(&fragment);
                self.add(tape, &description.key, template)
            }
        };
        if instance.is_ok() {
            tape.retract(mark, description.has_parameters);
            tape.random.next_ordinal = ordinal;
        }
        tape.cells.checks.description = description;
        instance
    }

    #[cold]
    fn template(&self, fragment: &Fragment<'_>) -> Compiled<Arc<Template>> {
        let mut description = Description::default();
        fragment.describe::<true>(&mut description);
        let templates = &mut *self.templates.lock();
        if let Some(known) = templates.get(&description.key) {
            return known.clone();
        }
        if templates.len() == MOST_TEMPLATES {
            templates.clear();
        }
        let template = fragment.trace(&description, &self.state).map(Template::optimize);
        templates.entry(description.key).or_insert(template).clone()
    }

    #[cold]
    fn add(
        self: &Arc<Self>,
        tape: &mut Tape,
        key: &[u32],
        template: Compiled<Arc<Template>>,
    ) -> Compiled<usize> {
        let count = tape
            .cells
            .checks
            .forms
            .entry(Arc::as_ptr(self).addr())
            .or_insert(Ok(0))
            .as_mut()
            .map_err(|reason| *reason)?;
        *count += 1;
        if *count > MOST_FORMS {
            return Err("it keeps recording something else");
        }
        Instance::add(tape, key, template, self.clone())
    }

    /// For the rest of this graph, so that inner cells are compiled instead.
    #[cold]
    fn give_up(self: &Arc<Self>, tape: &mut Tape, reason: &'static str) {
        tape.cells.checks.forms.insert(Arc::as_ptr(self).addr(), Err(reason));
        tape.cells.keep(self.clone());
    }

    #[cold]
    fn runs_plainly(&self, graph: &Graph, reason: &str) {
        graph
            .note_plain_cell(|| format!("cell at {}:{}: {reason}", self.made_at.file(), self.made_at.line()));
    }
}

/// Gives a view to each argument that repeats an earlier one, so that the call has the form of all others.
#[inline]
fn told_apart<const I: usize>(
    mut args: [Expr<'_>; I],
    mut nodes: [NodeId; I],
) -> ([Expr<'_>; I], [NodeId; I]) {
    for position in 1..I {
        let (graph, node) = (args[position].graph(), nodes[position]);
        if nodes[..position].contains(&node) {
            args[position] = graph.record("cell", |recorder| {
                let shape = Shape::from_slice(recorder.tape().shape(node));
                reshape(recorder.tape(), node, &shape).inspect(|&view| nodes[position] = view)
            });
        }
    }
    (args, nodes)
}
