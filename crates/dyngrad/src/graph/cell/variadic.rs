//! Cells whose function is known to record the same nodes each time, so that it need not run again: those of the
//! layers, pure ones, and those that a front end has checked. They take any number of arguments, some of them absent.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::fragment::address_words;
use super::instances::Caller;
use super::template::{Compiled, LOOKS, MIXES_ROWS, MOST_TEMPLATES, Template, UNEVEN_ROWS};
use crate::base::shape::{ROWS, Shape};
use crate::graph::{Expr, Exprs, Graph, Recorder, Workspace};
use crate::primitives::scan::scan_again;
use crate::rewrite::Trace;
use crate::tape::{Handle, Nodes, Tape};

/// A [`Caller`] has a bit for this many arguments.
const MOST_REPEATED_ARGS: usize = 56;
/// Stands in a key for the rank of an absent argument.
const ABSENT: u32 = u32::MAX;

type Function = dyn for<'t> Fn(&'t Graph, &[Option<Expr<'t>>]) -> Exprs<'t> + Send + Sync;
type Key = SmallVec<[u32; 24]>;
/// By mode and shapes.
type Templates = Mutex<FxHashMap<Key, Compiled<Arc<Template>>>>;

/// A [pure](crate::Cell::pure) cell with any number of arguments, some of which may be absent. It is compiled for each
/// combination that it meets, so a first step or a leaf has none of the terms that vanish.
#[derive(Clone)]
pub struct VariadicCell {
    function: Arc<Function>,
    compiler: Compiler,
    made_at: &'static Location<'static>,
}

/// A cell without its function: what has been compiled so far.
#[derive(Clone, Default)]
pub struct Compiler {
    /// By position. Arguments past its end are state.
    state: SmallVec<[bool; 8]>,
    templates: Arc<Templates>,
}

/// A cell's function.
pub trait Body {
    /// Calls it.
    fn call<'g>(&mut self, graph: &'g Graph, args: &[Option<Expr<'g>>]) -> Exprs<'g>;

    /// Learns why this call is not compiled.
    fn runs_plainly(&mut self, graph: &Graph, reason: &'static str);

    /// Calls it in a graph that it may keep, and passes that and the results to `finish`.
    fn trace<T>(
        &mut self,
        tracer: Graph,
        args: &[Option<Handle>],
        finish: impl FnOnce(&Graph, &[Expr<'_>]) -> Option<T>,
    ) -> Option<T> {
        let args: Vec<_> = args.iter().map(|arg| arg.map(|handle| handle.within(&tracer))).collect();
        finish(&tracer, &self.call(&tracer, &args))
    }
}

impl Body for &VariadicCell {
    fn call<'g>(&mut self, graph: &'g Graph, args: &[Option<Expr<'g>>]) -> Exprs<'g> {
        (self.function)(graph, args)
    }

    fn runs_plainly(&mut self, graph: &Graph, reason: &'static str) {
        graph.note_plain_call(self.made_at, reason);
    }
}

struct Call {
    /// The cell, the mode, and the arguments' shapes without their number of rows.
    key: Key,
    /// Those that are present.
    args: Nodes,
    rows: Option<usize>,
}

impl fmt::Debug for VariadicCell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Cell")
    }
}

impl VariadicCell {
    /// Wraps a function that has no effects, and depends only on its arguments and on parameters used as operands.
    #[track_caller]
    pub fn new(
        function: impl for<'t> Fn(&'t Graph, &[Option<Expr<'t>>]) -> Exprs<'t> + Send + Sync + 'static,
    ) -> Self {
        Self { function: Arc::new(function), compiler: Compiler::default(), made_at: Location::caller() }
    }

    /// As [`Cell::with_state`](crate::Cell::with_state). Arguments past the end of `state` are state.
    #[must_use]
    pub fn with_state(self, state: &[bool]) -> Self {
        Self { compiler: Compiler::new(state), ..self }
    }

    /// Applies the cell.
    #[track_caller]
    pub fn call<'g>(&self, graph: &'g Graph, args: &[Option<Expr<'g>>]) -> Exprs<'g> {
        self.compiler.call(graph, args, &mut &*self)
    }

    /// Takes note of a scan of this `kind` that has just been recorded.
    pub(crate) fn note_scan(&self, result: Expr<'_>, kind: u64) {
        result.graph().with_recorder(|recorder| {
            if let Ok(node) = recorder.node(result) {
                let Workspace { tape, cells, .. } = &mut *recorder.workspace;
                cells.note_scan(tape, self.scanner(tape, kind), node);
            }
        });
    }

    /// Records the last scan of this `kind` for another sequence, if that can be done.
    #[track_caller]
    pub(crate) fn repeat_scan<'g>(
        &self,
        sequence: Expr<'g>,
        widths: &[Option<usize>],
        kind: u64,
    ) -> Option<Expr<'g>> {
        let (graph, mut is_done) = (sequence.graph(), false);
        let like = graph.with_recorder(|Recorder { workspace, .. }| {
            let Workspace { tape, cells, substitutions, .. } = &**workspace;
            cells.last_scan(tape, self.scanner(tape, kind)).filter(|_| substitutions.in_force().is_none())
        })?;
        let result = graph.record("scan", |recorder| {
            let sequence = recorder.node(sequence)?;
            let again = scan_again(recorder.tape(), like, sequence, widths)?;
            is_done = again.is_some();
            Ok(again.unwrap_or(like))
        });
        is_done.then_some(result)
    }

    fn scanner(&self, tape: &Tape, kind: u64) -> Caller {
        (Arc::as_ptr(&self.compiler.templates).addr(), kind << 2 | u64::from(mode(tape)))
    }
}

impl Compiler {
    /// `state` says which arguments are results of earlier calls.
    pub fn new(state: &[bool]) -> Self {
        Self { state: state.into(), templates: Arc::default() }
    }

    /// Records what `body` would, which must be the same function each time.
    #[track_caller]
    pub fn call<'g>(&self, graph: &'g Graph, args: &[Option<Expr<'g>>], body: &mut impl Body) -> Exprs<'g> {
        let (mut nodes, mut caller) = (Nodes::new(), None);
        let repeatable = graph.with_recorder(|recorder| {
            let mut kind = 0;
            for arg in args {
                kind = kind << 1 | u64::from(arg.is_some());
                if let Some(arg) = *arg {
                    nodes.push(recorder.node(arg).ok()?);
                }
            }
            let (tape, cells) = (&recorder.workspace.tape, &recorder.workspace.cells);
            // An inner cell is traced as part of the outer one. A trace would use the parameters themselves.
            if nodes.is_empty()
                || cells.is_tracing(tape)
                || recorder.workspace.substitutions.in_force().is_some()
            {
                return None;
            }
            let kind = (kind << 6 | args.len() as u64) << 2 | u64::from(mode(tape));
            caller =
                (args.len() <= MOST_REPEATED_ARGS).then_some((Arc::as_ptr(&self.templates).addr(), kind));
            Some(caller.and_then(|caller| cells.repeatable(tape, caller, &nodes)))
        });
        match repeatable {
            Some(Some(instance)) => results(
                graph,
                instance,
                graph.record_list("cell", |recorder| {
                    let (tape, instance) = recorder.instance(instance);
                    instance.repeat(tape, &nodes)
                }),
            ),
            Some(None) => {
                self.call_anew(graph, args, Call { key: Key::new(), args: nodes, rows: None }, caller, body)
            }
            None => body.call(graph, args),
        }
    }

    #[track_caller]
    #[inline(never)]
    fn call_anew<'g>(
        &self,
        graph: &'g Graph,
        args: &[Option<Expr<'g>>],
        mut call: Call,
        caller: Option<Caller>,
        body: &mut impl Body,
    ) -> Exprs<'g> {
        if !graph.device().tuning().compile_cells {
            return body.call(graph, args);
        }
        let known = match self.describe(graph, args, &mut call) {
            Ok(()) => graph.workspace().cells.find(&call.key),
            Err(reason) => Some(Err(reason)),
        };
        let instance = match known {
            Some(instance) => instance,
            None => match self.template(graph, args, &call, body) {
                Ok(template) => graph.workspace().cells.add(&call.key, template, self.templates.clone()),
                Err(results) => return results,
            },
        };
        let Ok(instance) = instance.inspect_err(|reason| body.runs_plainly(graph, reason)) else {
            return body.call(graph, args);
        };
        let recorded = graph.record_list("cell", |recorder| {
            let (tape, own) = recorder.instance(instance);
            let results = own.call(tape, &call.args, call.rows)?;
            caller.into_iter().for_each(|caller| recorder.workspace.cells.note(caller, instance));
            Ok(results)
        });
        results(graph, instance, recorded)
    }

    #[inline]
    fn describe(&self, graph: &Graph, args: &[Option<Expr<'_>>], call: &mut Call) -> Compiled<()> {
        let tape = &graph.workspace().tape;
        call.key.extend_from_slice(&address_words(Arc::as_ptr(&self.templates).addr()));
        call.key.push(mode(tape));
        let mut nodes = call.args.iter();
        for arg in args {
            let Some(&node) = arg.and_then(|_| nodes.next()) else {
                call.key.push(ABSENT);
                continue;
            };
            let shape = tape.shape(node);
            let has_rows = shape.len() > 1;
            if has_rows && *call.rows.get_or_insert(shape[0]) != shape[0] {
                return Err(UNEVEN_ROWS);
            }
            call.key.push(shape.len() as u32 | (tape[node].dtype() as u32) << 8);
            shape[usize::from(has_rows)..].iter().for_each(|&extent| call.key.push(extent as u32));
        }
        Ok(())
    }

    /// Finds or makes the template for a call, or else makes the call and returns its results.
    #[cold]
    fn template<'g>(
        &self,
        graph: &'g Graph,
        args: &[Option<Expr<'g>>],
        call: &Call,
        body: &mut impl Body,
    ) -> Result<Compiled<Arc<Template>>, Exprs<'g>> {
        {
            let templates = self.templates.lock();
            match templates.get(&call.key) {
                Some(template) => return Ok(template.clone()),
                None if templates.len() >= MOST_TEMPLATES => return Ok(Err("it has met too many shapes")),
                None => {}
            }
        }
        // A real call comes first, so that only functions that prove not to look meet placeholders.
        let (before, mark) = {
            let workspace = graph.workspace();
            (workspace.observed, workspace.mark())
        };
        let results = body.call(graph, args);
        let after = graph.workspace().observed;
        if after.failures != before.failures {
            return Err(results);
        }
        let template = match call.rows {
            _ if after.values != before.values => Err(LOOKS),
            Some(_) if after.shapes != before.shapes => Err(MIXES_ROWS),
            _ => {
                self.trace(graph, args, call, body).map_or(Err(MIXES_ROWS), |trace| Template::compile(&trace))
            }
        };
        // Another thread may have been quicker, and calls batch only if they have one template.
        let template = self.templates.lock().entry(call.key.clone()).or_insert(template).clone();
        if let Err(reason) = template {
            body.runs_plainly(graph, reason);
            return Err(results);
        }
        graph.workspace().take_back(mark);
        Ok(template)
    }

    /// `None` if the function fails on placeholders.
    fn trace(
        &self,
        graph: &Graph,
        args: &[Option<Expr<'_>>],
        call: &Call,
        body: &mut impl Body,
    ) -> Option<Trace> {
        let tracer = graph.tracer();
        let (mut placeholders, mut is_state) = (vec![None; args.len()], Vec::new());
        for (position, &node) in (0..args.len()).filter(|&position| args[position].is_some()).zip(&call.args)
        {
            let mut shape = Shape::from_slice(graph.workspace().tape.shape(node));
            if shape.len() > 1 {
                shape[0] = ROWS;
            }
            let dtype = graph.workspace().tape[node].dtype();
            let stand_in = tracer.record("cell", |recorder| recorder.tape().push_argument(&shape, dtype));
            placeholders[position] = Some(Handle::of(stand_in).ok()?);
            is_state.push(self.state.get(position) != Some(&false));
        }
        body.trace(tracer, &placeholders, |tracer, results| {
            let results: Option<Vec<_>> = results.iter().map(|&result| tracer.node_of(result)).collect();
            let results = results.filter(|_| tracer.workspace().observed.failures == 0)?;
            Some(Trace { tape: tracer.take_trace(), results, is_state })
        })
    }
}

fn mode(tape: &Tape) -> u32 {
    u32::from(tape.training) + 2 * u32::from(tape.freezes_parameters)
}

#[inline(always)]
fn results<'g>(graph: &'g Graph, instance: usize, recorded: Result<Exprs<'g>, Expr<'g>>) -> Exprs<'g> {
    graph.workspace().cells.last_called = Some(instance);
    recorded.unwrap_or_else(|failed| {
        Exprs::from_elem(failed, graph.workspace().cells.list[instance].result_count())
    })
}
