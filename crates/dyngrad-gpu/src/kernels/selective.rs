//! The reducers that are not sums: maximum, minimum and product. Their surveys are those of the CPU.

use dyngrad_kernels::{Domain, Message, Operator, Pass, Reducer};

use super::Kernel;
use super::edges::{Edges, PIECE};
use super::messages::{Function, OnDomain};
use crate::gpu::{Gpu, Result};
use crate::memory::Array;
use crate::rows::GpuRows;

/// The edges of each target that one launch takes. The next goes on from what it left.
const EDGES_AT_ONCE: u32 = 1 << 13;

impl Gpu {
    /// Rows that hold the messages. They are written out for each edge, unless they are an operand's.
    pub(super) fn messages<'a>(
        &self,
        message: &Message,
        edges: &Edges,
        operands: [OnDomain<'a>; 2],
    ) -> Result<(Option<Array>, OnDomain<'a>)> {
        let (operator, [width, own_width, _]) = (message.parts().0, message.widths());
        if operator == Operator::First && width == own_width {
            return Ok((None, operands[0]));
        }
        let (held, rows) = self.scratch(edges.counts[2], width as u32)?;
        self.combine(
            edges,
            Function::Plain(operator),
            message.pairing(Pass::Forward),
            operands,
            (rows, Domain::Edge),
        )?;
        Ok((Some(held), (rows, Domain::Edge)))
    }

    /// Writes the result for each target, or its survey.
    pub(super) fn select(
        &self,
        edges: &Edges,
        reducer: Reducer,
        is_survey: bool,
        (messages, domain): OnDomain<'_>,
        to: GpuRows<'_>,
    ) -> Result {
        assert_eq!(edges.by, Domain::Target);
        let launch = |offsets, longest: u32, values: GpuRows<'_>, notes| {
            let (len, lists) =
                (values.count * messages.width, [edges.rows(domain), edges.rows(Domain::Edge), offsets]);
            for passed in (0..longest.max(1)).step_by(EDGES_AT_ONCE as usize) {
                let numbers = [[len, messages.width, passed], lists].concat();
                self.call().launch(
                    Kernel::Select(reducer, is_survey),
                    len.into(),
                    &numbers,
                    &[messages, values, notes, edges.lists()],
                );
            }
        };
        // A survey or a product depends on the order of all its edges.
        if let Some(pieces) = edges.pieces.as_ref().filter(|_| !is_survey && reducer != Reducer::Product) {
            let (_held, partial) = self.scratch(pieces.counts[2], to.width)?;
            launch(edges.piece_offsets(), PIECE, partial, partial);
            return self.select(pieces, reducer, false, (partial, Domain::Edge), to);
        }
        let needs_spare = is_survey && reducer != Reducer::Product;
        let spare = needs_spare.then(|| self.scratch(to.count, to.width)).transpose()?;
        launch(edges.group_offsets(), edges.longest, spare.as_ref().map_or(to, |&(_, rows)| rows), to);
        Ok(())
    }

    /// The gradient of each edge's message, from the two operands, the result's gradient and the survey.
    pub(super) fn shares(
        &self,
        message: &Message,
        edges: &Edges,
        [a, b, gradient, survey]: [OnDomain<'_>; 4],
    ) -> Result<(Array, OnDomain<'static>)> {
        let is_product = message.parts().2 == Reducer::Product;
        let (_held, messages) = if is_product { self.messages(message, edges, [a, b])? } else { (None, a) };
        let (held, shares) = self.scratch(edges.counts[2], gradient.0.width)?;
        let [rows, ids, targets] =
            [messages.1, Domain::Edge, Domain::Target].map(|domain| edges.rows(domain));
        let (numbers, operands) = (
            [shares.len(), shares.width, rows, ids, targets],
            [messages.0, gradient.0, survey.0, shares, edges.lists()],
        );
        self.call().launch(Kernel::Share(is_product), shares.len().into(), &numbers, &operands);
        Ok((held, (shares, Domain::Edge)))
    }
}

#[cfg(feature = "cubecl")]
pub(super) mod device {
    use cubecl::prelude::*;

    use super::{EDGES_AT_ONCE, Reducer};
    use crate::kernels::functions::{infinity, is_finite, is_nan, is_zero};
    use crate::kernels::memory::{Memory, thread};

    const EXPONENT_BITS: u32 = 0xff << 23;

    /// A mantissa from a half to 1, its exponent, and the numbers of zeros and of infinities.
    #[cube]
    fn notes_of(factor: f32) -> (f32, f32, f32, f32) {
        let (bits, is_infinite) = (u32::reinterpret(factor), !is_finite(factor) && !is_nan(factor));
        let is_ordinary = is_finite(factor) && !is_zero(factor);
        let mantissa = f32::reinterpret((bits & comptime!(!EXPONENT_BITS)) | comptime!(0.5f32.to_bits()));
        let unusual =
            select(is_zero(factor), 1.0, select(is_infinite, select(factor < 0.0, -1.0, 1.0), factor));
        (
            select(is_ordinary, mantissa, unusual),
            select(is_ordinary, ((bits & EXPONENT_BITS) >> 23) as f32 - 126.0, 0.0),
            select(is_zero(factor), 1.0, 0.0),
            select(is_infinite, 1.0, 0.0),
        )
    }

    /// `x · 2ⁿ`, for an `x` near 1.
    #[cube]
    fn shifted(x: f32, n: f32) -> f32 {
        let whole = n.clamp(-200.0, 200.0) as i32;
        let half = whole / 2;
        // Adding to the exponent first leaves one product, which no compiler can regroup.
        let moved = f32::reinterpret(i32::reinterpret(x) + (half << 23));
        select(is_nan(x), x, moved * f32::reinterpret((whole - half + 127) << 23))
    }

    #[cube]
    pub(in crate::kernels) fn select_among(
        memory: &Memory,
        #[comptime] reducer: Reducer,
        #[comptime] is_survey: bool,
    ) {
        let (element, width, passed) = (thread(), memory.number(1), memory.number(2));
        if element < memory.number(0) {
            let (target, column, rows) = (element / width, element % width, memory.number(3));
            let lists = memory.operand(3);
            let start = memory.entry(lists, memory.number(5) + target);
            let end = memory.entry(lists, memory.number(5) + target + 1).min(start + passed + EDGES_AT_ONCE);
            let (messages, values, notes) = (memory.operand(0), memory.operand(1), memory.operand(2));
            if comptime!(reducer == Reducer::Product && is_survey) {
                let mut product = Array::<f32>::new(4usize);
                #[unroll]
                for at in 0..4u32 {
                    let kept = memory.get(notes, target, 4 * column + at);
                    product[at as usize] = select(passed > 0, kept, select(at == 0, 1.0, 0.0));
                }
                for edge in start + passed..end {
                    let (mantissa, exponent, zeros, infinities) =
                        notes_of(memory.get(messages, memory.entry(lists, rows + edge), column));
                    let (joint, carry, _, _) = notes_of(product[0] * mantissa);
                    product[0] = joint;
                    product[1] += exponent + carry;
                    product[2] += zeros;
                    product[3] += infinities;
                }
                #[unroll]
                for at in 0..4u32 {
                    memory.put(notes, target, 4 * column + at, product[at as usize]);
                }
            } else {
                let empty = comptime!(f32::from(reducer == Reducer::Product)).runtime();
                let mut best = select(passed > 0, memory.get(values, target, column), empty);
                let mut winner = end;
                for edge in start + passed..end {
                    let message = memory.get(messages, memory.entry(lists, rows + edge), column);
                    if comptime!(reducer == Reducer::Product) {
                        best *= message;
                    } else {
                        let is_better =
                            if comptime!(reducer == Reducer::Max) { message > best } else { message < best };
                        if edge == start || (!is_nan(best) && (is_better || is_nan(message))) {
                            best = message;
                            winner = edge;
                        }
                    }
                }
                memory.put(values, target, column, best);
                if is_survey && winner < end {
                    memory.store(
                        memory.address(notes, target, column),
                        memory.entry(lists, memory.number(4) + winner),
                    );
                }
            }
        }
    }

    #[cube]
    pub(in crate::kernels) fn share(memory: &Memory, #[comptime] is_product: bool) {
        let (element, width, survey) = (thread(), memory.number(1), memory.operand(2));
        if element < memory.number(0) {
            let (position, column, lists) = (element / width, element % width, memory.operand(4));
            let (edge, target) = (
                memory.entry(lists, memory.number(3) + position),
                memory.entry(lists, memory.number(4) + position),
            );
            let gradient = memory.get(memory.operand(1), target, column);
            let share = if comptime!(is_product) {
                let factor =
                    memory.get(memory.operand(0), memory.entry(lists, memory.number(2) + position), column);
                let (mantissa, exponent, zeros, infinities) = notes_of(factor);
                let ratio = memory.get(survey, target, 4 * column) / mantissa;
                let finite = shifted(ratio, memory.get(survey, target, 4 * column + 1) - exponent);
                let others = select(
                    memory.get(survey, target, 4 * column + 3) > infinities,
                    ratio * infinity(),
                    finite,
                );
                gradient
                    * select(
                        memory.get(survey, target, 4 * column + 2) > zeros || is_zero(gradient),
                        0.0,
                        others,
                    )
            } else {
                select(memory.load(memory.address(survey, target, column)) == edge, gradient, 0.0)
            };
            memory.put(memory.operand(3), edge, column, share);
        }
    }
}
