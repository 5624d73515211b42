//! Records the formula that a backward pass would run. That of a fused node is one node too. That of a single function
//! gets a node for each line, which then fuse with their neighbours.

use std::rc::Rc;

use dyngrad_kernels as kernels;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::formula_of;
use crate::base::error::Result;
use crate::base::lists::position_in;
use crate::primitives::pullback::Pullback;
use crate::tape::operations::{Binary, Columns, Fused, FusedInput, Unary};
use crate::tape::{Formula, Kind, Line, NodeId, Nodes, Operation, Signature, SignatureId, Tape};

/// By signature, and by whether each argument wants its gradient.
pub(crate) type Gradients = FxHashMap<(SignatureId, SmallVec<[bool; 16]>), Rc<Gradient>>;

/// It reads a node's arguments, then the node, and then its gradient.
pub(crate) struct Gradient {
    width: u32,
    formula: Formula,
    inputs: Vec<FusedInput>,
    /// For a fused formula: its signature, and the place of each of its arguments among those above.
    fused: Option<(SignatureId, Vec<usize>)>,
    shares: Vec<(FusedInput, Value)>,
}

#[derive(Clone, Copy)]
enum Value {
    /// These columns of the node's gradient, as they are.
    Given(u32),
    Result(usize),
}

impl Gradient {
    fn new(tape: &mut Tape, signature: SignatureId, wanted: &[bool]) -> Self {
        let Signature { operation, group } = &tape.signatures[signature];
        let Fused { width, inputs: operands, formula } = match *operation {
            Operation::Unary(Unary { function, width, .. }) => formula_of(&[width], Line::Unary(function, 0)),
            Operation::Binary(Binary { function, widths, .. }) => {
                formula_of(&widths, Line::Binary(function, 0, 1))
            }
            Operation::Fused(ref fused) => fused.clone(),
            _ => unreachable!("it is elementwise"),
        };
        let parts = |arg| {
            let part =
                move |part| FusedInput { source: Columns { arg, first: part * width }, repeated: false };
            (0..formula.results.len() as u32).map(part)
        };
        let all = Vec::from_iter(
            operands.iter().copied().chain(parts(wanted.len())).chain(parts(wanted.len() + 1)),
        );
        let (whole, mut results, mut shares) = (formula.gradient(operands.len()), Vec::new(), Vec::new());
        for (&operand, &line) in
            operands.iter().zip(&whole.results).filter(|(operand, _)| wanted[operand.source.arg])
        {
            match whole.lines[line] {
                Line::Constant(_) => {}
                Line::Input(input) => shares.push((operand, Value::Given(all[input].source.first))),
                _ => shares.push((operand, Value::Result(position_in(&mut results, line)))),
            }
        }
        let (formula, inputs) = whole.select(&results);
        let (inputs, group) = (Vec::from_iter(inputs.into_iter().map(|input| all[input])), *group);
        let fused = (matches!(operation, Operation::Fused(_)) && !results.is_empty()).then(|| {
            let (mut inputs, mut args) = (inputs.clone(), Vec::new());
            inputs.iter_mut().for_each(|input| input.source.arg = position_in(&mut args, input.source.arg));
            (Fused { width, inputs, formula: formula.clone() }, args)
        });
        let fused = fused.map(|(key, args)| (tape.signatures.intern(key, group), args));
        Self { width, formula, inputs, fused, shares }
    }

    /// The results of the formula, for a `node` that has these `sources`.
    fn record(&self, pullback: &mut Pullback<'_>, node: NodeId, sources: &[NodeId]) -> Result<Nodes> {
        let count = self.formula.results.len() as u32;
        if let Some((signature, args)) = &self.fused {
            let (mut shape, args) =
                (pullback.shape(node), Nodes::from_iter(args.iter().map(|&arg| sources[arg])));
            if count * self.width != pullback.tape[node].width {
                shape = pullback.shape_with_width(node, count * self.width);
            }
            let size = pullback.tape.size(&shape)?;
            let all = pullback.tape.push(Kind::Computed(*signature), size, &args, &[])?;
            return (0..count).map(|part| pullback.columns(all, part * self.width, self.width)).collect();
        }
        let mut lines = SmallVec::<[NodeId; 16]>::new();
        for &line in &self.formula.lines {
            lines.push(match line {
                Line::Input(input) => sources[self.inputs[input].source.arg],
                Line::Constant(bits) => pullback.number(f32::from_bits(bits))?,
                Line::Unary(function, a) => pullback.unary(function, lines[a])?,
                Line::Binary(function, a, b) => pullback.binary(function, lines[a], lines[b])?,
            });
        }
        Ok(self.formula.results.iter().map(|&line| lines[line]).collect())
    }
}

pub(crate) fn derive(pullback: &mut Pullback<'_>, node: NodeId, gradient: NodeId) -> Result<()> {
    let (mut sources, signature) =
        (pullback.args(node), pullback.tape.signature(node).expect("it is computed"));
    let key = (signature, sources.iter().map(|&arg| pullback.wants(arg)).collect());
    let known = pullback.ledger.formulas.entry(key);
    let own = Rc::clone(
        known.or_insert_with_key(|(_, wanted)| Rc::new(Gradient::new(pullback.tape, signature, wanted))),
    );
    sources.extend([node, gradient]);
    let results = own.record(pullback, node, &sources)?;
    for &(FusedInput { source, repeated }, value) in &own.shares {
        let share = match value {
            Value::Given(first) => pullback.columns(gradient, first, own.width)?,
            Value::Result(result) => results[result],
        };
        pullback.give_columns(
            sources[source.arg],
            source.first,
            if repeated { 1 } else { own.width },
            share,
        )?;
    }
    Ok(())
}

/// The first node of a signature names all the others, so these are the names of the public operations.
pub(crate) fn name_of(line: Line) -> &'static str {
    use kernels::Binary as B;
    use kernels::Unary as U;
    match line {
        Line::Unary(U::Neg, _) => "neg",
        Line::Unary(U::Abs, _) => "abs",
        Line::Unary(U::Sign, _) => "sign",
        Line::Unary(U::Round, _) => "round",
        Line::Unary(U::Square, _) => "square",
        Line::Unary(U::Sqrt, _) => "sqrt",
        Line::Unary(U::Exp, _) => "exp",
        Line::Unary(U::Ln, _) => "ln",
        Line::Unary(U::Erf, _) => "erf",
        Line::Unary(U::Sin, _) => "sin",
        Line::Unary(U::Cos, _) => "cos",
        Line::Unary(U::Sinh, _) => "sinh",
        Line::Unary(U::Cosh, _) => "cosh",
        Line::Unary(U::Relu, _) => "relu",
        Line::Unary(U::Sigmoid, _) => "sigmoid",
        Line::Binary(B::Add, ..) => "add",
        Line::Binary(B::Sub, ..) => "sub",
        Line::Binary(B::Mul, ..) => "mul",
        Line::Binary(B::Div, ..) => "div",
        Line::Binary(B::Pow, ..) => "pow",
        Line::Binary(B::Max, ..) => "maximum",
        Line::Binary(B::Min, ..) => "minimum",
        Line::Binary(B::Greater, ..) => "greater",
        Line::Binary(B::Equal, ..) => "equal",
        Line::Binary(B::NotEqual, ..) => "not_equal",
        Line::Binary(B::Keep, ..) => "masked",
        Line::Binary(B::Drop, ..) => "else",
        _ => "chain_rule",
    }
}
