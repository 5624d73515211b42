//! Message passing. One kernel sums a function of two operands over some edges; a thread or a team has one element of the result.

use dyngrad_kernels::{Binary, Domain, Message, Operator, Pairing, Pass, Reducer, Unary, Write};

use super::Kernel;
use super::edges::Edges;
use super::map::Operation;
use crate::gpu::{Gpu, Result};
use crate::rows::GpuRows;

/// The pairs of elements that a thread sums for each edge, in one launch.
const TERMS_AT_ONCE: u32 = 256;
/// The threads that share so many pairs or more.
const TEAM: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Function {
    Plain(Operator),
    /// `exp(a - b)`, which is 0 if both are -inf.
    ExpOfExcess,
    /// `a / b`, which is 0 if `b` is.
    Fraction,
    /// `-a * b`
    NegatedProduct,
}

/// Rows, and what each belongs to.
pub(super) type OnDomain<'a> = (GpuRows<'a>, Domain);

impl Gpu {
    /// As `Cpu::pass_messages`.
    pub fn pass_messages(
        &self,
        message: &Message,
        pass: Pass,
        edges: &Edges,
        inputs: [Option<GpuRows<'_>>; 4],
        to: GpuRows<'_>,
    ) -> Result {
        let (operator, [a, b], reducer) = message.parts();
        let domains = [a, b, message.output(Pass::Forward), Domain::Target];
        let input = |index: usize| (inputs[index].expect("what a pass reads is given"), domains[index]);
        let (output, pairing) = ((to, message.output(pass)), message.pairing(pass));
        let is_selective = message.survey_width().is_some();
        let Pass::Gradient(operand) = pass else {
            if !is_selective {
                return self.combine(edges, Function::Plain(operator), pairing, [input(0), input(1)], output);
            }
            let (_held, messages) = self.messages(message, edges, [input(0), input(1)])?;
            return self.select(edges, reducer, pass == Pass::Survey, messages, to);
        };
        let (_held, gradient) = match is_selective {
            true => {
                self.shares(message, edges, [0, 1, 2, 3].map(input)).map(|(held, rows)| (Some(held), rows))?
            }
            false => (None, input(2)),
        };
        let function = message.gradient_operator(operand);
        let other = if function == Operator::First { gradient } else { input(1 - operand) };
        self.combine(edges, Function::Plain(function), pairing, [gradient, other], output)?;
        if !message.can_add(pass) {
            self.finish_gradient(to, (operator.plain() == Operator::Div).then(|| input(1).0));
        }
        Ok(())
    }

    /// Applies the factor that all edges of a row share: -1 for what is subtracted, and `-1 / b²` for a divisor.
    fn finish_gradient(&self, to: GpuRows<'_>, divisors: Option<GpuRows<'_>>) {
        use Operation::{Load, Store};
        let Some(divisors) = divisors else { return self.scale(to, -1.0, to) };
        let [once, twice, kept] = [(Binary::Div, 0, 1), (Binary::Div, 2, 1), (Binary::Keep, 4, 0)]
            .map(|(function, a, b)| Operation::Binary(function, a, b));
        let operations = [Load(0), Load(1), once, twice, Operation::Unary(Unary::Neg, 3), kept, Store(0, 5)];
        self.elementwise(&operations, to, &[], &[to, divisors]);
    }

    /// As `Cpu::edge_softmax`, for edges that are grouped by target.
    pub fn edge_softmax(&self, edges: &Edges, scores: GpuRows<'_>, to: GpuRows<'_>) -> Result {
        let (_held, by_target) = self.scratch(edges.counts[1], to.width)?;
        let (same, pooled, weights) = (elementwise(to), (by_target, Domain::Target), (to, Domain::Edge));
        self.select(edges, Reducer::Max, false, (scores, Domain::Edge), by_target)?;
        self.combine(edges, Function::ExpOfExcess, &same, [(scores, Domain::Edge), pooled], weights)?;
        self.combine(edges, Function::Plain(Operator::First), &same, [weights; 2], pooled)?;
        self.combine(edges, Function::Fraction, &same, [weights, pooled], weights)
    }

    /// As `Cpu::edge_softmax_gradient`.
    pub fn edge_softmax_gradient(
        &self,
        edges: &Edges,
        weights: GpuRows<'_>,
        gradient: GpuRows<'_>,
        to: GpuRows<'_>,
    ) -> Result {
        let (_held, means) = self.scratch(edges.counts[1], to.width)?;
        let (same, means, weights) = (elementwise(to), (means, Domain::Target), (weights, Domain::Edge));
        for output in [means, (to, Domain::Edge)] {
            self.combine(
                edges,
                Function::Plain(Operator::ChainMul),
                &same,
                [weights, (gradient, Domain::Edge)],
                output,
            )?;
        }
        self.combine(
            edges,
            Function::NegatedProduct,
            &same,
            [weights, means],
            (to.writing(Write::Add), Domain::Edge),
        )
    }

    /// Writes to each row of the output the sum of `function` over its edges, which must be grouped by it.
    pub(super) fn combine(
        &self,
        edges: &Edges,
        function: Function,
        pairing: &Pairing,
        operands: [OnDomain<'_>; 2],
        (to, domain): OnDomain<'_>,
    ) -> Result {
        assert!(to.count == edges.counts[domain as usize] && (domain == Domain::Edge || domain == edges.by));
        let mut terms: Vec<_> = pairing.terms().collect();
        terms.sort_by_key(|&[element, ..]| element);
        self.check_lists(terms.len())?;
        let each = (terms.len() as u32).checked_div(to.width).unwrap_or(0);
        let sum = |offsets: u32, to: GpuRows<'_>| {
            for first in (0..each.max(1)).step_by(TERMS_AT_ONCE as usize) {
                let (count, mut call) = ((each - first).min(TERMS_AT_ONCE), self.call());
                let own = terms
                    .chunks(each.max(1) as usize)
                    .flat_map(|terms| &terms[first as usize..][..count as usize]);
                let pairs = call.list(own.flat_map(|&[_, a, b]| [a as u32, b as u32]));
                let [a, b, ids] =
                    [operands[0].1, operands[1].1, Domain::Edge].map(|domain| edges.rows(domain));
                let to = if first == 0 { to } else { to.writing(Write::Add) };
                let numbers =
                    [to.len(), to.width, pairs, count, a, b, ids, offsets, (domain != Domain::Edge).into()];
                // A team reads a long row in one go, where each of its threads would otherwise be in another row.
                let team = if count < TEAM { 1 } else { TEAM };
                call.launch(
                    Kernel::Combine(function, team),
                    u64::from(to.len()) * u64::from(team),
                    &numbers,
                    &[operands[0].0, operands[1].0, to, edges.lists()],
                );
            }
        };
        let Some(pieces) = edges.pieces.as_ref().filter(|_| domain != Domain::Edge) else {
            sum(edges.group_offsets(), to);
            return Ok(());
        };
        let (_held, partial) = self.scratch(pieces.counts[2], to.width)?;
        sum(edges.piece_offsets(), partial);
        self.combine(
            pieces,
            Function::Plain(Operator::First),
            &elementwise(to),
            [(partial, Domain::Edge); 2],
            (to, domain),
        )
    }
}

fn elementwise(rows: GpuRows<'_>) -> Pairing {
    Pairing::new([&[rows.width as usize]; 3])
}

#[cfg(feature = "cubecl")]
pub(super) mod device {
    use cubecl::prelude::*;

    use super::{Function, Operator};
    use crate::kernels::functions::{exp, is_nan, is_zero};
    use crate::kernels::memory::Memory;
    use crate::kernels::teams::device::Team;

    #[cube]
    fn apply(#[comptime] function: Function, a: f32, b: f32) -> f32 {
        match function {
            Function::Plain(operator) => match operator {
                Operator::First => a,
                Operator::Add => a + b,
                Operator::Sub => a - b,
                Operator::Mul => a * b,
                Operator::Div => a / b,
                Operator::ChainMul => select(is_zero(a), 0.0, a * b),
                Operator::ChainDiv => select(is_zero(a), 0.0, a / b),
            },
            Function::ExpOfExcess => exp(a - select(is_nan(b), b, b.max(-3.4e38))),
            Function::Fraction => select(is_zero(b), 0.0, a / b),
            Function::NegatedProduct => -a * b,
        }
    }

    #[cube]
    pub(in crate::kernels) fn combine(
        memory: &Memory,
        #[comptime] function: Function,
        #[comptime] size: u32,
    ) {
        let (team, width, count) = (Team::new(memory.number(0), size), memory.number(1), memory.number(3));
        let (piece, column) = (team.job / width, team.job % width);
        let lists = memory.operand(3);
        let mut row = piece;
        let mut first = piece;
        let mut end = piece + 1;
        if memory.number(8) != 0 {
            first = memory.entry(lists, memory.number(7) + piece);
            end = memory.entry(lists, memory.number(7) + piece + 1);
        } else {
            row = memory.entry(lists, memory.number(6) + piece);
        }
        let (a, b, rows_of_a, rows_of_b) =
            (memory.operand(0), memory.operand(1), memory.number(4), memory.number(5));
        let mut total = 0.0f32;
        for term in range_stepped(team.member, select(team.is_spare, 0, count), size) {
            let pair = memory.number(2) + 2 * (column * count + term);
            let (in_a, in_b) = (memory.word(pair), memory.word(pair + 1));
            let mut part = 0.0f32;
            for edge in first..end {
                let left = memory.get(a, memory.entry(lists, rows_of_a + edge), in_a);
                if comptime!(function == Function::Plain(Operator::First)) {
                    part += left;
                } else {
                    part += apply(function, left, memory.get(b, memory.entry(lists, rows_of_b + edge), in_b));
                }
            }
            total += part;
        }
        let sum = team.sum(total);
        if team.leads() {
            memory.put(memory.operand(2), row, column, sum);
        }
    }
}
