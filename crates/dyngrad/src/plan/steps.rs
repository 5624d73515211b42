//! Plans as plain data: what a back end has to run.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use dyngrad_kernels::{Adjustments, AxisFunction, Draw, Message, Pass, Pattern, Program, Softmax, Write};
use dyngrad_topology::Topology;
use smallvec::SmallVec;

use super::{Address, Fork, LoweredTape, RowSet, RowTable};
use crate::base::memory::catch_up;
use crate::tape::{Callbacks, NodeId};

/// The batched steps of a forward or backward pass, from [`Graph::last_plan`](crate::Graph::last_plan).
///
/// Printing it gives a line for each step. The text is for people, and may change between releases.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub(crate) steps: Vec<Step>,
    /// So many of them ran while it was being made.
    pub(crate) done: usize,
    /// Steps that change a parameter. They are put last, so that a plan that fails has made no change.
    pub(crate) effects: Vec<Step>,
    pub(crate) forks: Vec<Fork>,
    pub(crate) addresses: RowTable,
    pub(crate) blocks: Vec<SumOfProducts>,
    pub(crate) terms: Vec<Term>,
    pub(crate) outer_products: Vec<OuterProduct>,
    pub(crate) parameter_rows: Vec<ParameterRows>,
    pub(crate) inputs: Vec<Option<RowSet>>,
    pub(crate) outputs: Vec<Option<Target>>,
    pub(crate) indices: Vec<u32>,
    pub(crate) draws: Vec<Draw>,
    pub(crate) topologies: Vec<Topology>,
    /// Only while the graph is profiled.
    pub(crate) origins: Option<Vec<Origin>>,
}

/// The batch behind some steps.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub steps: Range<usize>,
    /// Its recorded nodes, each with its rows.
    pub nodes: Vec<(NodeId, u64)>,
}

impl Plan {
    /// The number of steps. The better a graph batches, the fewer it needs.
    pub fn step_count(&self) -> usize {
        self.steps.len()
    }

    /// The steps that have yet to run.
    pub(crate) fn pending(&self) -> &[Step] {
        &self.steps[self.done..]
    }

    pub(crate) fn clear(&mut self) {
        self.steps.clear();
        self.done = 0;
        self.forks.clear();
        self.addresses.clear();
        self.blocks.clear();
        self.terms.clear();
        self.outer_products.clear();
        self.parameter_rows.clear();
        self.inputs.clear();
        self.outputs.clear();
        self.indices.clear();
        self.draws.clear();
        self.topologies.clear();
        self.origins.iter_mut().for_each(Vec::clear);
    }

    /// Makes this copy of the start of `plan` reach to step `end`. Only within [`fallibly`](crate::base::memory::fallibly).
    pub(crate) fn catch_up(&mut self, plan: &Self, end: usize) {
        catch_up(&mut self.steps, &plan.steps[..end]);
        catch_up(&mut self.forks, &plan.forks);
        self.addresses.catch_up(&plan.addresses);
        catch_up(&mut self.blocks, &plan.blocks);
        catch_up(&mut self.terms, &plan.terms);
        catch_up(&mut self.outer_products, &plan.outer_products);
        catch_up(&mut self.parameter_rows, &plan.parameter_rows);
        catch_up(&mut self.inputs, &plan.inputs);
        catch_up(&mut self.outputs, &plan.outputs);
        catch_up(&mut self.indices, &plan.indices);
        catch_up(&mut self.draws, &plan.draws);
        catch_up(&mut self.topologies, &plan.topologies);
        self.done = plan.done;
    }

    /// The parameters whose gradients a step adds to.
    pub(crate) fn differentiated(&self, step: &Step) -> SmallVec<[u32; 4]> {
        let parameter_of = |product: &OuterProduct| match product.to {
            WeightTarget::Parameter { parameter, .. } => Some(parameter),
            WeightTarget::Rows(_) => None,
        };
        match *step {
            Step::OuterProducts { outer_products } => {
                self.outer_products[outer_products.range()].iter().filter_map(parameter_of).collect()
            }
            Step::AddToParameters { parameter_rows } => {
                self.parameter_rows[parameter_rows.range()].iter().map(|own| own.parameter).collect()
            }
            Step::AddToEntries { parameter, .. } => SmallVec::from_slice(&[parameter]),
            _ => SmallVec::new(),
        }
    }

    /// The `ends` of a [`Step::AlongAxis`] for each operand, unless it works along the last axis.
    pub(crate) fn segments(&self, ends: Span) -> Option<[&[u32]; 3]> {
        let (ends, count) = (&self.indices[ends.range()], ends.range().len() / 3);
        (count > 0).then(|| [0, 1, 2].map(|at| &ends[at * count..][..count]))
    }

    /// The steps from `first` on are those of `batch`.
    #[inline]
    pub(crate) fn note_origin(&mut self, first: usize, tape: &LoweredTape, batch: &[NodeId]) {
        if let Some(origins) = &mut self.origins {
            // A reduction works on as many rows as its operand has.
            let rows_of = |&node: &NodeId| {
                let operand = tape.args(node).first().filter(|&&arg| tape.parameter_under(arg).is_none());
                u64::from(operand.map_or(0, |&arg| tape[arg].rows).max(tape[node].rows))
            };
            let nodes = batch.iter().map(|node| (tape.origin(*node), rows_of(node))).collect();
            origins.push(Origin { steps: first..self.steps.len(), nodes });
        }
    }
}

/// A range in one of the plan's lists.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    start: usize,
    end: usize,
}

impl Span {
    /// Appends `items` to `list`, and returns where they went.
    pub(crate) fn of<T>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = list.len();
        crate::base::memory::extend(list, items);
        Self { start, end: list.len() }
    }

    /// What `list` has gained since it had `start` items.
    pub(crate) fn since<T>(start: usize, list: &[T]) -> Self {
        Self { start, end: list.len() }
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// Rows that do not overlap, and what happens to their old contents.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    pub rows: RowSet,
    pub write: Write,
}

impl Target {
    pub(crate) fn set(rows: RowSet) -> Self {
        Self { rows, write: Write::Set }
    }
}

/// One call of a kernel. It writes only what [`Plan::operands`] says.
///
/// `parameter` is a number in the tape's list of parameters. `labels`, `ends` and `entries` are in
/// `Plan::indices`; other spans are in the list of the same name.
#[derive(Clone, Debug)]
pub(crate) enum Step {
    Products {
        blocks: Span,
    },
    /// They are added in order, so their targets may overlap.
    OuterProducts {
        outer_products: Span,
    },
    Map {
        program: Arc<Program>,
        width: u32,
        inputs: Span,
        outputs: Span,
    },
    /// A width of 1 is repeated or summed into. If the rows of `to` may overlap, they are written in order.
    Copy {
        from: RowSet,
        to: RowSet,
        write: Write,
        overlapping: bool,
    },
    /// Writes only the rows of `to` that the pattern names. Both operands are evenly spaced.
    Rearrange {
        pattern: Box<Pattern>,
        from: RowSet,
        to: Target,
    },
    Fill {
        to: RowSet,
        value: f32,
    },
    /// Writes integers from `Plan::indices`, one to a row.
    Indices {
        values: Span,
        to: RowSet,
    },
    SumSegments {
        from: RowSet,
        ends: Span,
        to: RowSet,
    },
    Transpose {
        from: RowSet,
        to: Target,
    },
    Softmax {
        kind: Softmax,
        scores: RowSet,
        labels: Span,
        to: RowSet,
    },
    SoftmaxGradient {
        kind: Softmax,
        scores: RowSet,
        labels: Span,
        gradient: RowSet,
        to: Target,
    },
    /// Along the last axis `ends` is empty. Otherwise it has the segments' ends for `first`, `second` and `to`.
    AlongAxis {
        function: AxisFunction,
        first: RowSet,
        second: Option<RowSet>,
        ends: Span,
        to: Target,
    },
    Attention {
        inputs: Box<AttentionInputs>,
        to: RowSet,
    },
    /// The outputs are the gradients of the queries, keys and values, and then of any biases.
    AttentionGradient {
        inputs: Box<AttentionInputs>,
        gradient: RowSet,
        outputs: Span,
    },
    Messages {
        message: Arc<Message>,
        pass: Pass,
        topologies: Span,
        inputs: Box<MessageInputs>,
        to: Target,
    },
    /// Both operands' gradients, where one walk along the edges makes them.
    MessageGradients {
        message: Arc<Message>,
        topologies: Span,
        inputs: Box<MessageInputs>,
        to: [Target; 2],
    },
    EdgeSoftmax {
        topologies: Span,
        scores: RowSet,
        to: RowSet,
    },
    EdgeSoftmaxGradient {
        topologies: Span,
        result: RowSet,
        gradient: RowSet,
        to: Target,
    },
    Custom {
        calls: Box<CustomCalls>,
        to: RowSet,
    },
    /// The outputs are the arguments' gradients.
    CustomGradient {
        calls: Box<CustomCalls>,
        result: RowSet,
        gradient: RowSet,
        outputs: Span,
    },
    Draw {
        draws: Span,
        to: RowSet,
    },
    Lookup {
        parameter: u32,
        /// Its place among the tape's.
        snapshot: u32,
        entries: Span,
        to: RowSet,
    },
    AddToEntries {
        from: RowSet,
        parameter: u32,
        entries: Span,
    },
    /// Adds one row to the gradient of each parameter.
    AddToParameters {
        parameter_rows: Span,
    },
    /// Moves each parameter a `share` of the way to each of its rows in turn.
    Track {
        parameter_rows: Span,
        share: f32,
    },
}

/// What a step is called, and the rows that it touches in a graph's memory.
pub(crate) struct Operands {
    pub kind: &'static str,
    pub reads: SmallVec<[RowSet; 8]>,
    pub writes: SmallVec<[Target; 4]>,
}

impl Plan {
    /// Printing, profiling, the check for overlap and a GPU's round trip to the host all follow from this.
    pub(crate) fn operands(&self, step: &Step) -> Operands {
        fn of(
            kind: &'static str,
            reads: impl IntoIterator<Item = RowSet>,
            writes: impl IntoIterator<Item = Target>,
        ) -> Operands {
            Operands { kind, reads: reads.into_iter().collect(), writes: writes.into_iter().collect() }
        }
        let listed = |outputs: Span| self.outputs[outputs.range()].iter().flatten().copied();
        let sources = |span: Span| self.parameter_rows[span.range()].iter().map(|own| own.from);
        let set = |rows| [Target::set(rows)];
        match *step {
            Step::Products { blocks } => {
                let mut operands = of("product", [], []);
                for &SumOfProducts { terms, start, output } in &self.blocks[blocks.range()] {
                    let terms = &self.terms[terms.range()];
                    operands.reads.extend(terms.iter().flat_map(|term| [term.input, term.weights.rows()]));
                    operands.reads.extend(if let Start::Rows(start) = start { Some(start) } else { None });
                    let write = if let Start::Output = start { Write::Add } else { Write::Set };
                    operands.writes.push(Target { rows: output, write });
                }
                operands
            }
            Step::OuterProducts { outer_products } => {
                let products = self.outer_products[outer_products.range()].iter();
                let written = |product: &OuterProduct| match product.to {
                    WeightTarget::Rows(rows) => Some(Target { rows, write: Write::Add }),
                    WeightTarget::Parameter { .. } => None,
                };
                let factors = products.clone().flat_map(|product| [product.left, product.right]);
                of("weight gradient", factors, products.filter_map(written))
            }
            Step::Map { inputs, outputs, .. } => {
                of("elementwise", self.inputs[inputs.range()].iter().flatten().copied(), listed(outputs))
            }
            Step::Copy { from, to, write, .. } => of("copy", [from], [Target { rows: to, write }]),
            Step::Rearrange { from, to, .. } => of("copy", [from], [to]),
            Step::Fill { to, .. } => of("fill", [], set(to)),
            Step::Indices { to, .. } => of("indices", [], set(to)),
            Step::SumSegments { from, to, .. } => of("sum", [from], set(to)),
            Step::Transpose { from, to } => of("transpose", [from], [to]),
            Step::Softmax { scores, to, .. } => of("softmax", [scores], set(to)),
            Step::SoftmaxGradient { scores, gradient, to, .. } => of("softmax", [scores, gradient], [to]),
            Step::AlongAxis { first, second, to, .. } => {
                of("function of an axis", [first].into_iter().chain(second), [to])
            }
            Step::Attention { ref inputs, to } => of("attention", inputs.reads(), set(to)),
            Step::AttentionGradient { ref inputs, gradient, outputs } => {
                of("attention", inputs.reads().chain([gradient]), listed(outputs))
            }
            Step::Messages { ref inputs, to, .. } => {
                of("messages", inputs.rows().into_iter().flatten(), [to])
            }
            Step::MessageGradients { ref inputs, to, .. } => {
                of("messages", inputs.rows().into_iter().flatten(), to)
            }
            Step::EdgeSoftmax { scores, to, .. } => of("edge softmax", [scores], set(to)),
            Step::EdgeSoftmaxGradient { result, gradient, to, .. } => {
                of("edge softmax", [result, gradient], [to])
            }
            Step::Custom { ref calls, to } => of("custom operation", calls.args.iter().copied(), set(to)),
            Step::CustomGradient { ref calls, result, gradient, outputs } => {
                of("custom operation", calls.args.iter().copied().chain([result, gradient]), listed(outputs))
            }
            Step::Draw { to, .. } => of("random draw", [], set(to)),
            Step::Lookup { to, .. } => of("lookup", [], set(to)),
            Step::AddToEntries { from, .. } => of("lookup", [from], []),
            Step::AddToParameters { parameter_rows } => of("sum", sources(parameter_rows), []),
            Step::Track { parameter_rows, .. } => of("running average", sources(parameter_rows), []),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct AttentionInputs {
    pub heads: u32,
    pub key_heads: u32,
    pub causal: bool,
    pub dropout: f32,
    pub queries: RowSet,
    pub keys: RowSet,
    pub values: RowSet,
    /// Where each sequence ends among the queries, and among the keys.
    pub query_ends: Span,
    pub key_ends: Span,
    /// The masks, biases and seeds, and what each sequence takes from them. Plain attention has neither.
    pub arrays: Vec<RowSet>,
    pub adjustments: Vec<Adjustments>,
}

impl AttentionInputs {
    pub(crate) fn rows(&self) -> [RowSet; 3] {
        [self.queries, self.keys, self.values]
    }

    fn reads(&self) -> impl Iterator<Item = RowSet> {
        self.rows().into_iter().chain(self.arrays.iter().copied())
    }
}

/// Those that a pass does not read are absent.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MessageInputs {
    pub first: Option<RowSet>,
    pub second: Option<RowSet>,
    pub gradient: Option<RowSet>,
    pub survey: Option<RowSet>,
}

impl MessageInputs {
    /// In the kernels' order.
    pub(crate) fn rows(&self) -> [Option<RowSet>; 4] {
        [self.first, self.second, self.gradient, self.survey]
    }
}

/// The calls of a user's operation in one step.
#[derive(Clone)]
pub(crate) struct CustomCalls {
    pub operation: Arc<dyn Callbacks>,
    /// By argument: its rows in all the calls.
    pub args: Vec<RowSet>,
    /// For each call, the shapes of its arguments and then of its result.
    pub shapes: Vec<Vec<Vec<usize>>>,
}

impl fmt::Debug for CustomCalls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.operation.name())
    }
}

/// `output = start + Σ terms`
#[derive(Clone, Copy, Debug)]
pub(crate) struct SumOfProducts {
    pub terms: Span,
    pub start: Start,
    pub output: RowSet,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Start {
    Zero,
    Output,
    Rows(RowSet),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Term {
    pub input: RowSet,
    pub weights: Weights,
}

/// The right factor of a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Weights {
    /// The node that owns the matrix. Addresses are reused, so they alone do not identify it.
    pub owner: NodeId,
    pub first: Address,
    pub stride: u32,
    pub count: u32,
    pub width: u32,
    pub transposed: bool,
}

impl Weights {
    pub(crate) fn rows(&self) -> RowSet {
        RowSet::strided(self.first, self.stride, self.count, self.width)
    }
}

/// `to += leftᵀ · right`
#[derive(Clone, Copy, Debug)]
pub(crate) struct OuterProduct {
    pub left: RowSet,
    pub right: RowSet,
    pub to: WeightTarget,
}

/// Rows that go to a parameter, or to its gradient.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ParameterRows {
    pub from: RowSet,
    pub parameter: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum WeightTarget {
    /// Rows within a parameter's gradient.
    Parameter {
        parameter: u32,
        offset: u32,
        stride: u32,
    },
    Rows(RowSet),
}
