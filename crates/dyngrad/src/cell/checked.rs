//! Cells whose function may depend on anything: it runs at every call, and an optimised form replaces what it recorded.

use std::panic::Location;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::fragment::{Description, Fragment};
use super::replay::{self, Compiled, Instance, Template};
use super::trace::{MOST_NODES, TOO_LARGE};
use super::variadic::{LOOKS, MOST_TEMPLATES, UNEVEN_ROWS, note_plain_call};
use crate::base::shape::Shape;
use crate::graph::{Expr, Mark, NodeId, Tape};
use crate::ops::{address_words, reshape};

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
    /// By a cell's address: its place in `uses`.
    places: FxHashMap<usize, usize>,
    uses: Vec<Use>,
    description: Description,
}

/// How one graph has used one cell.
#[derive(Default)]
struct Use {
    forms: usize,
    /// The last fragment's key, and its instance.
    last: (Vec<u32>, usize),
    /// For the rest of the graph, so that inner cells are compiled instead.
    given_up: Option<&'static str>,
}

/// The graph before a call.
#[derive(Clone, Copy)]
struct Start {
    place: usize,
    mark: Mark,
    /// The function's first node.
    first: NodeId,
    ordinal: u64,
    rows: Option<usize>,
}

impl Checks {
    pub(super) fn clear(&mut self) {
        self.is_recording = false;
        self.places.clear();
        self.uses.clear();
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
                reason.into_iter().for_each(|reason| note_plain_call(graph, self.made_at, reason));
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
                // The function may have cleared the graph.
                if let Some(used) = graph.workspace().tape.cells.checks.uses.get_mut(start.place) {
                    used.given_up = Some(reason);
                }
                note_plain_call(graph, self.made_at, reason);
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
        let known = tape.cells.checks.places.get(&Arc::as_ptr(self).addr()).copied();
        let place = known.unwrap_or_else(|| self.add_use(tape));
        if let Some(reason) = tape.cells.checks.uses[place].given_up {
            return Err(Some(reason));
        }
        let mut counts =
            args.iter().map(|&arg| tape.shape(arg)).filter(|shape| shape.len() > 1).map(|shape| shape[0]);
        let rows = counts.next();
        if counts.any(|count| Some(count) != rows) {
            return Err(Some(UNEVEN_ROWS));
        }
        tape.cells.checks.is_recording = true;
        Ok(Start { place, mark: tape.mark(), first: tape.len(), ordinal: tape.random.next_ordinal, rows })
    }

    /// Takes the fragment off the tape, if there is an instance to put in its place.
    fn replace(
        self: &Arc<Self>,
        tape: &mut Tape,
        Start { place, mark, first, ordinal, rows }: Start,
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
        let instance = match &tape.cells.checks.uses[place].last {
            (key, instance) if *key == description.key => Ok(*instance),
            _ => {
                let found = tape.cells.find(&description.key).ok_or_else(|| self.template(&fragment));
                self.switch(tape, place, &description.key, found)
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

    /// Goes over to another form, which the graph has met before or else has a template for.
    #[inline(never)]
    fn switch(
        self: &Arc<Self>,
        tape: &mut Tape,
        place: usize,
        key: &[u32],
        found: Result<Compiled<usize>, Compiled<Arc<Template>>>,
    ) -> Compiled<usize> {
        let instance = found.unwrap_or_else(|template| {
            let forms = &mut tape.cells.checks.uses[place].forms;
            *forms += 1;
            if *forms > MOST_FORMS {
                return Err("it keeps recording something else");
            }
            Instance::add(tape, key, template, self.clone())
        })?;
        let last = &mut tape.cells.checks.uses[place].last;
        key.clone_into(&mut last.0);
        last.1 = instance;
        Ok(instance)
    }

    #[cold]
    fn add_use(self: &Arc<Self>, tape: &mut Tape) -> usize {
        tape.cells.keep(self.clone());
        let Checks { places, uses, .. } = &mut tape.cells.checks;
        places.insert(Arc::as_ptr(self).addr(), uses.len());
        uses.push(Use::default());
        uses.len() - 1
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
