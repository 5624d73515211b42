//! Cells whose function may depend on anything: it runs at every call, and an optimised form replaces what it recorded.

use std::panic::Location;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::fragment::{Description, Fragment, address_words};
use super::instances::{Checks, Instances, Use};
use super::template::{
    Compiled, LOOKS, MIXES_ROWS, MOST_NODES, MOST_TEMPLATES, TOO_LARGE, Template, UNEVEN_ROWS,
};
use crate::graph::{Expr, Mark, Workspace};
use crate::tape::{NodeId, Operation};

/// The different fragments that one graph compiles for a cell, before it gives up.
const MOST_FORMS: usize = 32;
/// Comparing more constants than this at each call would cost more than compiling gains.
const MOST_CONSTANTS: usize = 1 << 14;

type PortableKey = (Vec<u32>, Vec<Operation>);

/// What has been compiled for one function.
pub(super) struct Checker {
    state: Vec<bool>,
    /// By a fragment's portable key.
    templates: Mutex<FxHashMap<PortableKey, Compiled<Arc<Template>>>>,
    made_at: &'static Location<'static>,
}

/// The graph before a call.
#[derive(Clone, Copy)]
struct Start {
    place: usize,
    mark: Mark,
    /// The function's first node.
    first: NodeId,
    rows: Option<usize>,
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
        let started = self.begin(&mut graph.workspace(), &nodes);
        let start = match started {
            Ok(start) => start,
            Err(reason) => {
                reason.into_iter().for_each(|reason| graph.note_plain_call(self.made_at, reason));
                return function(args);
            }
        };
        let before = graph.workspace().observed;
        let (args, distinct) = told_apart(args, nodes);
        let start = Start { first: graph.workspace().tape.len(), ..start };
        let results = function(args);
        let after = graph.workspace().observed;
        graph.workspace().cells.checks.is_recording = false;
        let Some(outputs) = graph.nodes_of(results).filter(|_| after.failures == before.failures) else {
            return results;
        };
        let instance = match after.values == before.values {
            true => self.replace(&mut graph.workspace(), start, &distinct, &outputs),
            false => Err(LOOKS),
        };
        match instance {
            Ok(instance) => graph.record_all("cell", |recorder| {
                let (tape, instance) = recorder.instance(instance);
                let results = match instance.can_repeat(tape, &nodes) {
                    true => instance.repeat(tape, &nodes)?,
                    false => instance.call(tape, &nodes, start.rows)?,
                };
                Ok(std::array::from_fn(|at| results[at]))
            }),
            Err(reason) => {
                // The function may have cleared the graph.
                if let Some(used) = graph.workspace().cells.checks.uses.get_mut(start.place) {
                    used.given_up = Some(reason);
                }
                graph.note_plain_call(self.made_at, reason);
                results
            }
        }
    }

    /// An inner cell has no reason of its own to run plainly.
    #[inline]
    fn begin(
        self: &Arc<Self>,
        workspace: &mut Workspace,
        args: &[NodeId],
    ) -> Result<Start, Option<&'static str>> {
        let Workspace { tape, cells, .. } = workspace;
        if cells.is_tracing(tape) {
            return Err(None);
        }
        let known = cells.checks.places.get(&Arc::as_ptr(self).addr()).copied();
        let place = known.unwrap_or_else(|| self.add_use(cells));
        if let Some(reason) = cells.checks.uses[place].given_up {
            return Err(Some(reason));
        }
        let mut counts =
            args.iter().map(|&arg| tape.shape(arg)).filter(|shape| shape.len() > 1).map(|shape| shape[0]);
        let rows = counts.next();
        if counts.any(|count| Some(count) != rows) {
            return Err(Some(UNEVEN_ROWS));
        }
        cells.checks.is_recording = true;
        Ok(Start { place, first: tape.len(), mark: workspace.mark(), rows })
    }

    /// Takes the fragment off the tape, if there is an instance to put in its place.
    fn replace(
        self: &Arc<Self>,
        workspace: &mut Workspace,
        Start { place, mark, first, rows }: Start,
        args: &[NodeId],
        results: &[NodeId],
    ) -> Compiled<usize> {
        let Workspace { tape, cells, .. } = workspace;
        if tape.len() - mark.tape.nodes > MOST_NODES || tape.inputs.len() - mark.tape.inputs > MOST_CONSTANTS
        {
            return Err(TOO_LARGE);
        }
        let mut description = std::mem::take(&mut cells.checks.description);
        let fragment = Fragment { tape, first, args, results, rows, ordinal: mark.tape.ordinal };
        description.key.clear();
        description.key.extend(address_words(Arc::as_ptr(self).addr()));
        fragment.describe::<false>(&mut description);
        let instance = match &cells.checks.uses[place].last {
            (key, instance) if *key == description.key => Ok(*instance),
            _ => {
                let found = cells.find(&description.key).ok_or_else(|| self.template(&fragment));
                self.switch(cells, place, &description.key, found)
            }
        };
        cells.checks.description = description;
        if instance.is_ok() {
            workspace.take_back(mark);
        }
        instance
    }

    #[cold]
    fn template(&self, fragment: &Fragment<'_>) -> Compiled<Arc<Template>> {
        let mut description = Description::default();
        fragment.describe::<true>(&mut description);
        let key = (std::mem::take(&mut description.key), std::mem::take(&mut description.operations));
        let templates = &mut *self.templates.lock();
        if let Some(known) = templates.get(&key) {
            return known.clone();
        }
        if templates.len() == MOST_TEMPLATES {
            templates.clear();
        }
        let trace = fragment.trace(&description, &self.state).map_err(|_| MIXES_ROWS);
        templates.entry(key).or_insert(trace.and_then(|trace| Template::compile(&trace))).clone()
    }

    /// Goes over to another form, which the graph has met before or else has a template for.
    #[inline(never)]
    fn switch(
        self: &Arc<Self>,
        cells: &mut Instances,
        place: usize,
        key: &[u32],
        found: Result<Compiled<usize>, Compiled<Arc<Template>>>,
    ) -> Compiled<usize> {
        let instance = found.unwrap_or_else(|template| {
            let forms = &mut cells.checks.uses[place].forms;
            *forms += 1;
            if *forms > MOST_FORMS {
                return Err("it keeps recording something else");
            }
            cells.add(key, template, self.clone())
        })?;
        let last = &mut cells.checks.uses[place].last;
        key.clone_into(&mut last.0);
        last.1 = instance;
        Ok(instance)
    }

    #[cold]
    fn add_use(self: &Arc<Self>, cells: &mut Instances) -> usize {
        cells.keep(self.clone());
        let Checks { places, uses, .. } = &mut cells.checks;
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
                recorder.tape().alias(node).inspect(|&view| nodes[position] = view)
            });
        }
    }
    (args, nodes)
}
