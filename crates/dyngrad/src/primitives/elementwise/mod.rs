//! Functions applied element by element, with broadcasting, one at a time or fused.

mod derivative;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

pub(super) use derivative::{Gradients, derive, name_of};
use dyngrad_kernels::{self as kernels, Instruction, Integer, Program};
use smallvec::SmallVec;

use crate::base::error::{Result, fail};
use crate::base::shape::broadcast;
use crate::plan::{
    Backward, LoweredTape, Needs, Planner, Primitive, Purpose, Region, Regions, RowSet, Span, Step, Target,
};
use crate::tape::operations::{Binary, Columns, Fused, FusedInput, Name, Stacked, Unary};
use crate::tape::{Dtype, Formula, Group, Line, NodeId, Operation, Size, Tape};

/// A formula over rows of `width`, with the kernel programs for it and for its gradient.
pub(super) struct Elementwise {
    name: &'static str,
    width: u32,
    reads: Vec<Read>,
    /// For each input of the formula: its read, and its first column within that.
    operands: Vec<(usize, u32)>,
    formula: Formula,
    forward: Arc<Program>,
    backward: Arc<Program>,
    needs: Needs,
    /// Whether a node has a group of arguments for each of its rows.
    is_stacked: bool,
}

/// Adjacent operands in one argument, such as the gates of an LSTM. They are planned together.
struct Read {
    source: Columns,
    width: u32,
    repeated: bool,
}

fn join_operands(operands: &[FusedInput], width: u32) -> (Vec<Read>, Vec<(usize, u32)>) {
    let mut order: Vec<usize> = (0..operands.len()).collect();
    order.sort_by_key(|&operand| (operands[operand].source.arg, operands[operand].source.first));
    let (mut reads, mut places) = (Vec::<Read>::new(), vec![(0, 0); operands.len()]);
    for operand in order {
        let FusedInput { source, repeated } = operands[operand];
        let ends_here =
            |read: &Read| Columns { first: read.source.first + read.width, ..read.source } == source;
        if !reads.last().is_some_and(|read| ends_here(read) && !read.repeated && !repeated) {
            reads.push(Read { source, width: 0, repeated });
        }
        let last = reads.len() - 1;
        places[operand] = (last, reads[last].width);
        reads[last].width += if repeated { 1 } else { width };
    }
    (reads, places)
}

/// One function of arguments that have these `widths`.
fn formula_of(widths: &[u32], line: Line) -> Fused {
    let width = widths.iter().copied().find(|&width| width != 1).unwrap_or(1);
    let input = |(arg, &own)| FusedInput { source: Columns { arg, first: 0 }, repeated: own != width };
    let lines = (0..widths.len()).map(Line::Input).chain([line]).collect();
    let formula = Formula { lines, results: vec![widths.len()] };
    Fused { width, inputs: widths.iter().enumerate().map(input).collect(), formula }
}

impl Elementwise {
    pub(super) fn new(name: &'static str, Fused { width, inputs: operands, formula }: Fused) -> Self {
        let backward = formula.gradient(operands.len()).program();
        let loads = |inputs: Range<usize>| {
            let is_load = |step: &Instruction| matches!(step, Instruction::Load { input, .. } if inputs.contains(input));
            backward.instructions().iter().any(is_load)
        };
        let results = operands.len()..operands.len() + formula.results.len();
        let needs = Needs { args: loads(0..operands.len()), result: loads(results), repeatable: true };
        let (forward, backward) = (Arc::new(formula.program()), Arc::new(backward));
        let (reads, operands) = join_operands(&operands, width);
        Self { name, width, reads, operands, formula, forward, backward, needs, is_stacked: false }
    }

    pub(super) fn unary(Unary { name, function, width }: Unary) -> Self {
        Self::single(name, &[width], Line::Unary(function, 0))
    }

    pub(super) fn binary(Binary { name, function, widths }: Binary) -> Self {
        Self::single(name, &widths, Line::Binary(function, 0, 1))
    }

    pub(super) fn stacked(Stacked(parts): Stacked) -> Self {
        let single = match *parts {
            Operation::Unary(key) => Self::unary(key),
            Operation::Binary(key) => Self::binary(key),
            _ => unreachable!("the parts are single functions"),
        };
        Self { is_stacked: true, ..single }
    }

    /// What a batch reads of one source, with a row for each of its own.
    fn regions(&self, tape: &LoweredTape, batch: &[NodeId], source: Columns) -> Regions {
        if !self.is_stacked {
            return Region::broadcast(tape, batch, source);
        }
        let mut regions = Regions::new();
        for &node in batch {
            let groups = tape.args(node).chunks_exact(self.operands.len());
            regions.extend(groups.map(|args| Region::rows(args[source.arg], 0, 1)));
        }
        regions
    }

    fn single(Name(name): Name, widths: &[u32], line: Line) -> Self {
        Self::new(name, formula_of(widths, line))
    }

    /// Each operand's columns, given the rows of each read.
    fn operand_rows<'a>(&'a self, reads: &'a [Option<RowSet>]) -> impl Iterator<Item = Option<RowSet>> + 'a {
        let columns = |rows: RowSet, first| rows.columns(first, rows.width.min(self.width));
        self.operands.iter().map(move |&(read, first)| reads[read].map(|rows| columns(rows, first)))
    }

    fn node_width(&self) -> u32 {
        self.width * self.formula.results.len() as u32
    }

    fn split(&self, rows: RowSet) -> impl Iterator<Item = RowSet> {
        (0..self.formula.results.len() as u32)
            .map(move |result| rows.columns(result * self.width, self.width))
    }
}

impl Primitive for Elementwise {
    fn name(&self, _: &Tape, _: NodeId) -> &'static str {
        self.name
    }

    fn reads_by_part(
        &self,
        is_needed: &dyn Fn(Range<u32>) -> bool,
        need: &mut dyn FnMut(usize, Range<u32>),
    ) -> bool {
        if self.is_stacked {
            return false;
        }
        let Formula { lines, results } = &self.formula;
        let mut is_read = SmallVec::<[bool; 64]>::from_elem(false, lines.len());
        for (part, &line) in (0..).zip(results) {
            is_read[line] |= is_needed(part * self.width..(part + 1) * self.width);
        }
        for line in (0..lines.len()).rev() {
            match lines[line] {
                _ if !is_read[line] => {}
                Line::Input(input) => {
                    let (read, column) = self.operands[input];
                    let Read { source, repeated, .. } = self.reads[read];
                    let first = source.first + column;
                    need(source.arg, first..first + if repeated { 1 } else { self.width });
                }
                operation => operation.args().for_each(|arg| is_read[arg] = true),
            }
        }
        true
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let mut reads = SmallVec::<[_; 4]>::new();
        for read in &self.reads {
            reads.push(Some(match self.is_stacked {
                true => planner.read(&self.regions(planner.tape, batch, read.source), read.width),
                false => planner.read_broadcast(batch, read.source, read.width),
            }));
        }
        let results = self.split(planner.results(batch, self.node_width()));
        let inputs = Span::of(&mut planner.plan.inputs, self.operand_rows(&reads));
        let outputs = Span::of(&mut planner.plan.outputs, results.map(|rows| Some(Target::set(rows))));
        planner.push(Step::Map { program: Arc::clone(&self.forward), width: self.width, inputs, outputs });
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let (mut reads, mut targets) = (SmallVec::<[_; 4]>::new(), SmallVec::<[_; 4]>::new());
        for read in &self.reads {
            let regions = self.regions(backward.tape, batch, read.source);
            reads.push(self.needs.args.then(|| backward.planner.read(&regions, read.width)));
            targets.push(match read.repeated {
                true => backward.detour(&regions, self.width, 1),
                false => backward.target(&regions, read.width),
            });
        }
        let mut inputs: SmallVec<[_; 12]> = self.operand_rows(&reads).collect();
        let target = |&(read, first): &(usize, u32)| {
            targets[read].map(|to: Target| Target { rows: to.rows.columns(first, self.width), ..to })
        };
        let mut outputs: SmallVec<[_; 12]> = self.operands.iter().map(target).collect();
        let results = self.needs.result.then(|| backward.planner.results(batch, self.node_width()));
        match results {
            Some(results) => inputs.extend(self.split(results).map(Some)),
            None => inputs.extend(self.formula.results.iter().map(|_| None)),
        }
        let rewrites = backward.purpose == Purpose::Inspect && self.formula.results.len() > 1;
        for rows in self.split(backward.incoming(batch, self.node_width())) {
            inputs.push(Some(rows));
            outputs.push(rewrites.then_some(Target::set(rows)));
        }
        let plan = &mut *backward.planner.plan;
        let (inputs, outputs) = (Span::of(&mut plan.inputs, inputs), Span::of(&mut plan.outputs, outputs));
        backward.push(Step::Map { program: Arc::clone(&self.backward), width: self.width, inputs, outputs });
    }

    fn needs(&self) -> Needs {
        self.needs
    }
}

#[inline]
pub(crate) fn unary(
    tape: &mut Tape,
    name: &'static str,
    function: kernels::Unary,
    a: NodeId,
) -> Result<NodeId> {
    let key = Unary { name: Name(name), function, width: tape[a].width };
    let dtype = if function == kernels::Unary::ToInteger { Dtype::Int32 } else { Dtype::Float32 };
    tape.record(key, Group::Any, tape.size_of(a).of_type(dtype), &[a], &[])
}

#[inline]
pub(crate) fn binary(
    tape: &mut Tape,
    name: &'static str,
    function: kernels::Binary,
    a: NodeId,
    b: NodeId,
) -> Result<NodeId> {
    #[inline(never)]
    fn joint_size(tape: &mut Tape, a: NodeId, b: NodeId) -> Result<Size> {
        let Some(shape) = broadcast(tape.shape(a), tape.shape(b)) else {
            fail!(Shape, "shapes {:?} and {:?} do not broadcast", tape.shape(a), tape.shape(b));
        };
        tape.size(&shape)
    }
    let is_bias =
        || (tape[b].rank(), tape[b].width) == (1, tape[a].width) && tape[a].rank() > 0 && !tape.is_trace();
    let size = if tape.same_shape(a, b) || tape[b].rank() == 0 || is_bias() {
        tape.size_of(a)
    } else {
        joint_size(tape, a, b)?
    };
    let key = Binary { name: Name(name), function, widths: [tape[a].width, tape[b].width] };
    let dtype = match function {
        kernels::Binary::Integer(Integer::Greater | Integer::Equal) => Dtype::Float32,
        kernels::Binary::Integer(_) => Dtype::Int32,
        _ => Dtype::Float32,
    };
    tape.record(key, Group::Any, size.of_type(dtype), &[a, b], &[])
}

pub(crate) fn multiply(tape: &mut Tape, a: NodeId, b: NodeId) -> Result<NodeId> {
    binary(tape, "mul", kernels::Binary::Mul, a, b)
}

/// `node`, with elements of this type.
#[inline(always)]
pub(crate) fn convert(tape: &mut Tape, node: NodeId, dtype: Dtype) -> Result<NodeId> {
    #[cold]
    fn record(tape: &mut Tape, node: NodeId, dtype: Dtype) -> Result<NodeId> {
        let function =
            if dtype == Dtype::Int32 { kernels::Unary::ToInteger } else { kernels::Unary::ToFloat };
        unary(tape, "astype", function, node)
    }
    if tape[node].dtype() == dtype { Ok(node) } else { record(tape, node, dtype) }
}

/// Nodes of one type: floats, unless all are integers.
#[inline]
pub(super) fn alike<'a>(tape: &mut Tape, nodes: &'a [NodeId]) -> Result<Cow<'a, [NodeId]>> {
    if nodes.iter().all(|&node| tape[node].dtype() == tape[nodes[0]].dtype()) {
        return Ok(nodes.into());
    }
    nodes.iter().map(|&node| convert(tape, node, Dtype::Float32)).collect()
}
