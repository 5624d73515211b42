//! Functions applied element by element, with broadcasting. A cell fuses many into one [`Map`].

use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Range, Sub, SubAssign};
use std::sync::Arc;

use dyngrad_kernels::{Binary, Instruction, Program, Unary, Write};
use smallvec::SmallVec;

use super::{Columns, Family, Formula, Needs, Operation, Primitive, Role};
use crate::base::error::{Result, fail};
use crate::base::shape::broadcast;
use crate::graph::{Expr, Kind, NodeId, Operand, Tape};
use crate::plan::{Backward, Planner, Purpose, Rows, Span, Step, Target};

/// A formula over rows of `width`. With several results, the node holds them side by side.
pub(crate) struct Map {
    name: &'static str,
    width: u32,
    reads: Vec<Read>,
    /// For each input of the formula: its read, and its first column within that.
    operands: Vec<(usize, u32)>,
    pub formula: Formula,
    forward: Arc<Program>,
    backward: Arc<Program>,
    needs: Needs,
}

#[derive(Clone, Copy)]
pub(crate) struct MapOperand {
    pub source: Columns,
    /// Whether it is one column, repeated across the row.
    pub repeated: bool,
}

/// Adjacent operands in one argument, such as the gates of an LSTM. They are planned together.
struct Read {
    source: Columns,
    width: u32,
    repeated: bool,
}

fn join_operands(operands: &[MapOperand], width: u32) -> (Vec<Read>, Vec<(usize, u32)>) {
    let mut order: Vec<usize> = (0..operands.len()).collect();
    order.sort_by_key(|&operand| (operands[operand].source.arg, operands[operand].source.first));
    let (mut reads, mut places) = (Vec::<Read>::new(), vec![(0, 0); operands.len()]);
    for operand in order {
        let MapOperand { source, repeated } = operands[operand];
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

impl Map {
    pub(crate) fn new(name: &'static str, width: u32, operands: Vec<MapOperand>, formula: Formula) -> Self {
        let backward = formula.gradient(operands.len()).program();
        let loads = |inputs: Range<usize>| {
            let is_load = |step: &Instruction| matches!(step, Instruction::Load { input, .. } if inputs.contains(input));
            backward.instructions().iter().any(is_load)
        };
        let results = operands.len()..operands.len() + formula.results.len();
        let needs = Needs { args: loads(0..operands.len()), result: loads(results), repeatable: true };
        let (forward, backward) = (Arc::new(formula.program()), Arc::new(backward));
        let (reads, operands) = join_operands(&operands, width);
        Self { name, width, reads, operands, formula, forward, backward, needs }
    }

    /// One operation, with an operand for each argument.
    fn single(name: &'static str, width: u32, repeated: &[bool], operation: Operation) -> Self {
        let lines = (0..repeated.len()).map(Operation::Input).chain([operation]).collect();
        let operand = |(arg, &repeated)| MapOperand { source: Columns { arg, first: 0 }, repeated };
        let formula = Formula { lines, results: vec![repeated.len()] };
        Self::new(name, width, repeated.iter().enumerate().map(operand).collect(), formula)
    }

    /// Each operand's columns, given the rows of each read.
    fn operand_rows<'a>(&'a self, reads: &'a [Option<Rows>]) -> impl Iterator<Item = Option<Rows>> + 'a {
        let columns = |rows: Rows, first| rows.columns(first, rows.width.min(self.width));
        self.operands.iter().map(move |&(read, first)| reads[read].map(|rows| columns(rows, first)))
    }

    fn node_width(&self) -> u32 {
        self.width * self.formula.results.len() as u32
    }

    fn split(&self, rows: Rows) -> impl Iterator<Item = Rows> {
        (0..self.formula.results.len() as u32)
            .map(move |result| rows.columns(result * self.width, self.width))
    }
}

impl Primitive for Map {
    fn name(&self, _: &[u32]) -> &'static str {
        self.name
    }

    fn reads_by_part(
        &self,
        is_needed: &dyn Fn(Range<u32>) -> bool,
        need: &mut dyn FnMut(usize, Range<u32>),
    ) -> bool {
        let Formula { lines, results } = &self.formula;
        let mut is_read = SmallVec::<[bool; 64]>::from_elem(false, lines.len());
        for (part, &line) in (0..).zip(results) {
            is_read[line] |= is_needed(part * self.width..(part + 1) * self.width);
        }
        for line in (0..lines.len()).rev() {
            match lines[line] {
                _ if !is_read[line] => {}
                Operation::Input(input) => {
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
            reads.push(Some(read.source.read(planner, batch, read.width)));
        }
        let results = self.split(planner.results(batch, self.node_width()));
        let inputs = Span::of(&mut planner.plan.inputs, self.operand_rows(&reads));
        let outputs =
            Span::of(&mut planner.plan.outputs, results.map(|rows| Some(Target { rows, write: Write::Set })));
        planner.push(Step::Map { program: Arc::clone(&self.forward), width: self.width, inputs, outputs });
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let (mut reads, mut targets) = (SmallVec::<[_; 4]>::new(), SmallVec::<[_; 4]>::new());
        for read in &self.reads {
            let regions = read.source.regions(backward.tape, batch);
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
            outputs.push(rewrites.then_some(Target { rows, write: Write::Set }));
        }
        let plan = &mut *backward.planner.plan;
        let (inputs, outputs) = (Span::of(&mut plan.inputs, inputs), Span::of(&mut plan.outputs, outputs));
        backward.push(Step::Map { program: Arc::clone(&self.backward), width: self.width, inputs, outputs });
    }

    fn needs(&self) -> Needs {
        self.needs
    }

    fn passes_gradient(&self) -> bool {
        self.formula.lines.last().is_some_and(|operation| operation.has_gradient())
    }

    fn role(&self) -> Role<'_> {
        Role::Map(self)
    }
}

#[inline]
fn unary(tape: &mut Tape, name: &'static str, function: Unary, a: NodeId) -> Result<NodeId> {
    let width = tape[a].width;
    let key = [Family::Unary as u32, function as u32, width];
    let signature =
        tape.signatures.intern(&key, || Map::single(name, width, &[false], Operation::Unary(function, 0)));
    tape.push(Kind::Computed(signature), tape.size_of(a), &[a], &[])
}

#[inline]
pub(super) fn binary(
    tape: &mut Tape,
    name: &'static str,
    function: Binary,
    a: NodeId,
    b: NodeId,
) -> Result<NodeId> {
    let size = if tape.same_shape(a, b) || tape.shape(b).is_empty() {
        tape.size_of(a)
    } else if let Some(shape) = broadcast(tape.shape(a), tape.shape(b)) {
        tape.size(&shape)?
    } else {
        fail!(Shape, "shapes {:?} and {:?} do not broadcast", tape.shape(a), tape.shape(b));
    };
    let widths = [tape[a].width, tape[b].width];
    let width = if widths[0] == 1 { widths[1] } else { widths[0] };
    let key = [Family::Binary as u32, function as u32, widths[0], widths[1]];
    let make =
        || Map::single(name, width, &widths.map(|own| own != width), Operation::Binary(function, 0, 1));
    let signature = tape.signatures.intern(&key, make);
    tape.push(Kind::Computed(signature), size, &[a, b], &[])
}

pub(super) fn multiply(tape: &mut Tape, a: NodeId, b: NodeId) -> Result<NodeId> {
    binary(tape, "mul", Binary::Mul, a, b)
}

impl Expr<'_> {
    #[track_caller]
    pub(super) fn unary(self, name: &'static str, function: Unary) -> Self {
        self.graph().record(name, |recorder| {
            let a = recorder.resolve(self)?;
            unary(recorder.tape(), name, function, a)
        })
    }

    #[track_caller]
    pub(super) fn binary(
        self,
        name: &'static str,
        function: Binary,
        a: impl Operand,
        b: impl Operand,
    ) -> Self {
        self.graph().record(name, |recorder| {
            let (a, b) = (a.to_node(recorder)?, b.to_node(recorder)?);
            binary(recorder.tape(), name, function, a, b)
        })
    }
}

impl Neg for Expr<'_> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        self.unary("neg", Unary::Neg)
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident, $assigning:ident::$assign:ident;)*) => {$(
        impl<T: Operand> $operator<T> for Expr<'_> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: T) -> Self {
                self.binary(stringify!($method), Binary::$operator, self, other)
            }
        }

        impl<'g> $operator<Expr<'g>> for f32 {
            type Output = Expr<'g>;

            #[track_caller]
            fn $method(self, other: Expr<'g>) -> Expr<'g> {
                other.binary(stringify!($method), Binary::$operator, self, other)
            }
        }

        impl<T: Operand> $assigning<T> for Expr<'_> {
            #[track_caller]
            fn $assign(&mut self, other: T) {
                *self = self.$method(other);
            }
        }
    )*};
}

operators! {
    Add::add, AddAssign::add_assign;
    Sub::sub, SubAssign::sub_assign;
    Mul::mul, MulAssign::mul_assign;
    Div::div, DivAssign::div_assign;
}
