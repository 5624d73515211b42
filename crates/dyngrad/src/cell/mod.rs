//! Cells: functions over expressions that are traced and optimised once, then replayed as a few nodes.

mod fusion;
mod products;
mod replay;
mod trace;

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
pub(crate) use replay::Instances;
use replay::{Instance, Template};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use trace::{ROWS, Trace};

use crate::graph::{Expr, Graph, Kind, NodeId, Tape};
use crate::ops::address_words;
use crate::shape::Shape;

/// A cell that meets more combinations of shapes than this calls its function for the rest.
const MOST_TEMPLATES: usize = 256;

type Function<const I: usize, const O: usize> = dyn for<'t> Fn([Expr<'t>; I]) -> [Expr<'t>; O] + Send + Sync;
type Key = SmallVec<[u32; 24]>;
/// By mode and shapes. `None` stands for a function that has to be called each time.
type Templates = Mutex<FxHashMap<Key, Option<Arc<Template>>>>;

/// A function from `I` expressions to `O`, optimised once and then recorded as a few nodes a call.
///
/// Calling a cell means exactly calling its function: the same values, gradients, random draws and
/// errors, up to rounding. But products that share an input are merged, concatenations before a product
/// vanish, and elementwise work is fused into one pass, forward and backward.
///
/// ```
/// use dyngrad::nn::Linear;
/// use dyngrad::{Cell, Device, Graph, Parameters, concat};
///
/// let device = Device::cpu()?;
/// let gates = Linear::new(&Parameters::new(&device, 1), "gates", 3 + 4, 4 * 4)?;
/// let lstm = Cell::new(move |[x, h, c]| {
///     let [i, f, o, u] = gates.apply(concat([x, h])).chunks();
///     let c = i.sigmoid() * u.tanh() + f.sigmoid() * c;
///     [o.sigmoid() * c.tanh(), c]
/// })
/// .with_state([false, true, true]);
///
/// let graph = Graph::inference(&device);
/// let [mut h, mut c] = [graph.zeros(&[4]); 2];
/// for word in [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]] {
///     [h, c] = lstm.call([graph.vector(&word), h, c]);
/// }
/// assert_eq!(h.to_vec()?.len(), 4);
/// # Ok::<(), dyngrad::Error>(())
/// ```
///
/// The function must depend only on its arguments and on parameters used as operands, because it runs
/// only on the first call with each combination of shapes. The first axis of arguments with several
/// counts as rows, and its length is no part of that combination.
///
/// A function that reads values, mixes rows, takes indices as arguments, or asks for shapes when its
/// arguments have rows, works too. It is simply called each time, and batched like any other code.
#[derive(Clone)]
pub struct Cell<const I: usize, const O: usize> {
    function: Arc<Function<I, O>>,
    state: [bool; I],
    templates: Arc<Templates>,
}

impl<const I: usize, const O: usize> Cell<I, O> {
    /// Wraps a function. Nothing is traced until the first call.
    pub fn new(function: impl for<'t> Fn([Expr<'t>; I]) -> [Expr<'t>; O] + Send + Sync + 'static) -> Self {
        const { assert!(I > 0, "a cell needs at least one argument") };
        Self { function: Arc::new(function), state: [true; I], templates: Arc::default() }
    }

    /// Says which arguments are state, that is, results of earlier calls. By default all are.
    ///
    /// Products of the other arguments are split off, and run for all steps of a sequence at once.
    #[must_use]
    pub fn with_state(self, state: [bool; I]) -> Self {
        Self { state, templates: Arc::default(), ..self }
    }

    /// Applies the cell.
    #[track_caller]
    pub fn call<'g>(&self, args: [Expr<'g>; I]) -> [Expr<'g>; O] {
        let graph = args[0].graph();
        let Some(call) = self.describe(graph, args) else { return (self.function)(args) };
        let known = graph.workspace().tape.cells.find(&call.key);
        let instance = match known {
            Some(instance) => instance,
            None => match self.template(graph, args, &call) {
                Ok(template) => {
                    Instance::add(&mut graph.workspace().tape, &call.key, template, self.templates.clone())
                }
                Err(results) => return results,
            },
        };
        match instance {
            Some(instance) => graph.record_all("cell", |recorder| {
                replay::call(recorder.tape(), instance, &call.args, call.rows)
            }),
            None => (self.function)(args),
        }
    }

    /// Returns `None` for a call that no template can serve.
    #[inline]
    fn describe(&self, graph: &Graph, args: [Expr<'_>; I]) -> Option<Call<I>> {
        let nodes = graph.nodes_of(args).filter(|_| graph.device().tuning().compile_cells)?;
        let tape = &graph.workspace().tape;
        // An inner cell is traced as part of the outer one.
        if tape[0].kind == Kind::Argument {
            return None;
        }
        let mut key = Key::from_slice(&address_words(Arc::as_ptr(&self.templates).addr()));
        key.push(u32::from(tape.training));
        let mut rows = None;
        for node in nodes {
            let shape = tape.shape(node);
            let has_rows = shape.len() > 1;
            if has_rows && *rows.get_or_insert(shape[0]) != shape[0] {
                return None;
            }
            key.push(shape.len() as u32);
            shape[usize::from(has_rows)..].iter().for_each(|&extent| key.push(extent as u32));
        }
        Some(Call { key, args: nodes, rows })
    }

    /// Finds or makes the template for a call, or else makes the call and returns its results.
    #[cold]
    fn template<'g>(
        &self,
        graph: &'g Graph,
        args: [Expr<'g>; I],
        call: &Call<I>,
    ) -> Result<Option<Arc<Template>>, [Expr<'g>; O]> {
        {
            let templates = self.templates.lock();
            match templates.get(&call.key) {
                Some(template) => return Ok(template.clone()),
                None if templates.len() >= MOST_TEMPLATES => return Ok(None),
                None => {}
            }
        }
        // A real call comes first, so that only functions that prove not to look meet placeholders.
        let (before, mark, ordinal) = {
            let workspace = graph.workspace();
            (workspace.observed, workspace.tape.mark(), workspace.tape.random.next_ordinal)
        };
        let results = (self.function)(args);
        let after = graph.workspace().observed;
        if after.failures != before.failures {
            return Err(results);
        }
        let looked = after.values != before.values || (call.rows.is_some() && after.shapes != before.shapes);
        let template = if looked { None } else { self.compile(graph, call).map(Arc::new) };
        self.templates.lock().insert(call.key.clone(), template.clone());
        if template.is_none() {
            return Err(results);
        }
        let tape = &mut graph.workspace().tape;
        tape.truncate(mark);
        tape.random.next_ordinal = ordinal;
        Ok(template)
    }

    fn compile(&self, graph: &Graph, call: &Call<I>) -> Option<Template> {
        let tracer = graph.blank_like();
        let placeholders = call.args.map(|node| {
            let mut shape = Shape::from_slice(graph.workspace().tape.shape(node));
            if shape.len() > 1 {
                shape[0] = ROWS;
            }
            tracer.record("cell", |recorder| placeholder(recorder.tape(), &shape))
        });
        tracer.nodes_of(placeholders)?;
        let results = (self.function)(placeholders);
        let results = tracer.nodes_of(results).filter(|_| tracer.workspace().observed.failures == 0)?;
        let mut trace = Trace::new(&tracer.into_tape(), &results, &self.state, call.rows.is_some())?;
        products::merge(&mut trace);
        fusion::fuse(&mut trace);
        Some(Template::new(trace))
    }
}

fn placeholder(tape: &mut Tape, shape: &[usize]) -> crate::Result<NodeId> {
    let size = tape.size(shape)?;
    tape.push(Kind::Argument, size, &[], &[])
}

struct Call<const I: usize> {
    /// The cell, the mode, and the arguments' shapes without their number of rows.
    key: Key,
    args: [NodeId; I],
    rows: Option<usize>,
}

impl<const I: usize, const O: usize> fmt::Debug for Cell<I, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cell<{I}, {O}>")
    }
}
