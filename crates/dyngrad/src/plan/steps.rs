//! Plans as plain data: what a back end has to run.

use std::ops::Range;
use std::sync::Arc;

use dyngrad_kernels::{Draw, LaneFunction, Message, Pass, Program, Softmax, Write};
use dyngrad_topology::Topology;

use super::{Address, Rows};
use crate::graph::{NodeId, Tape};
use crate::ops::CustomCalls;

/// The batched steps of a forward or backward pass, from [`Graph::last_plan`](crate::Graph::last_plan).
///
/// Printing it gives a line for each step. The text is for people, and may change between releases.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub(crate) steps: Vec<Step>,
    /// Steps that change a parameter. They are put last, so that a plan that fails has made no change.
    pub(crate) effects: Vec<Step>,
    pub(crate) addresses: Vec<Address>,
    pub(crate) blocks: Vec<Block>,
    pub(crate) terms: Vec<Term>,
    pub(crate) inputs: Vec<Option<Rows>>,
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
    /// One of its nodes.
    pub node: NodeId,
    pub rows: u64,
}

impl Plan {
    /// The number of steps. The better a graph batches, the fewer it needs.
    pub fn step_count(&self) -> usize {
        self.steps.len()
    }

    pub(crate) fn clear(&mut self) {
        self.steps.clear();
        self.addresses.clear();
        self.blocks.clear();
        self.terms.clear();
        self.inputs.clear();
        self.outputs.clear();
        self.indices.clear();
        self.draws.clear();
        self.topologies.clear();
        self.origins.iter_mut().for_each(Vec::clear);
    }

    /// The steps from `first` on are those of `batch`.
    #[inline]
    pub(crate) fn note_origin(&mut self, first: usize, tape: &Tape, batch: &[NodeId]) {
        if let Some(origins) = &mut self.origins {
            // A reduction works on as many rows as its operand has.
            let rows_of = |&node: &NodeId| {
                let operand = tape.args(node).first().filter(|&&arg| tape.parameter_under(arg).is_none());
                u64::from(operand.map_or(0, |&arg| tape[arg].rows).max(tape[node].rows))
            };
            origins.push(Origin {
                steps: first..self.steps.len(),
                node: batch[0],
                rows: batch.iter().map(rows_of).sum(),
            });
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

    pub(crate) fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// Rows that do not overlap, and what happens to their old contents.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    pub rows: Rows,
    pub write: Write,
}

/// `parameter` is a slot in the graph's list of parameters. `labels`, `ends` and `entries` are in
/// `Plan::indices`; other spans are in the list of the same name.
#[derive(Clone, Debug)]
pub(crate) enum Step {
    Products {
        blocks: Span,
    },
    /// `to += leftᵀ · right`
    OuterProducts {
        left: Rows,
        right: Rows,
        to: WeightTarget,
    },
    Map {
        program: Arc<Program>,
        width: u32,
        inputs: Span,
        outputs: Span,
    },
    /// A width of 1 is repeated or summed into. If the rows of `to` may overlap, they are written in order.
    Copy {
        from: Rows,
        to: Rows,
        write: Write,
        overlapping: bool,
    },
    Fill {
        to: Rows,
        value: f32,
    },
    SumSegments {
        from: Rows,
        ends: Span,
        to: Rows,
    },
    Transpose {
        from: Rows,
        to: Target,
    },
    Softmax {
        kind: Softmax,
        scores: Rows,
        labels: Span,
        to: Rows,
    },
    SoftmaxGradient {
        kind: Softmax,
        scores: Rows,
        labels: Span,
        gradient: Rows,
        to: Target,
    },
    /// `ends` holds the segments' ends for each input and then for `to`. If it is empty, a lane is a row.
    Lanes {
        function: LaneFunction,
        inputs: Span,
        ends: Span,
        to: Target,
    },
    /// The inputs are the queries, keys and values, and the output is the result. In a backward pass the
    /// result's gradient is a fourth input, and the outputs are the gradients of the other three.
    Attention {
        heads: u32,
        causal: bool,
        inputs: Span,
        /// For the queries, and then for the keys.
        ends: Span,
        outputs: Span,
    },
    /// The four inputs are those of `Cpu::pass_messages`.
    Messages {
        message: Arc<Message>,
        pass: Pass,
        topologies: Span,
        inputs: Span,
        to: Target,
    },
    /// The input is the scores. In a backward pass the inputs are the result and its gradient.
    EdgeSoftmax {
        topologies: Span,
        inputs: Span,
        to: Target,
    },
    /// The inputs are the arguments, and the output is the result. In a backward pass the result and its
    /// gradient are two more inputs, and the outputs are the arguments' gradients.
    Custom {
        calls: Arc<CustomCalls>,
        inputs: Span,
        outputs: Span,
    },
    Draw {
        draws: Span,
        to: Rows,
    },
    Lookup {
        parameter: u32,
        /// Its place among the tape's.
        snapshot: u32,
        entries: Span,
        to: Rows,
    },
    AddToEntries {
        from: Rows,
        parameter: u32,
        entries: Span,
    },
    AddToParameter {
        from: Rows,
        parameter: u32,
    },
    /// Moves the parameter a `share` of the way to each row in turn.
    Track {
        from: Rows,
        parameter: u32,
        share: f32,
    },
}

/// `output = start + Σ terms`
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub terms: Span,
    pub start: Start,
    pub output: Rows,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Start {
    Zero,
    Output,
    Rows(Rows),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Term {
    pub input: Rows,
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
    pub(crate) fn rows(&self) -> Rows {
        Rows::strided(self.first, self.stride, self.count, self.width)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum WeightTarget {
    /// Rows within a parameter's gradient.
    Parameter {
        parameter: u32,
        offset: u32,
        stride: u32,
    },
    Rows(Rows),
}
