//! The derivatives of reducing rows in groups, whether those are the edges into a node or the rows of a segment.

use dyngrad_kernels::Binary::{Add, Chain, Div, Drop, Equal, Keep, Mul, NotEqual, Sub};
use dyngrad_kernels::{Domain, Operator, Reducer, Unary};
use dyngrad_topology::Topology;

use super::indices::Checked;
use super::join::take;
use super::messages::{Combine, pass_messages};
use super::pullback::Pullback;
use super::segments::reduce_segments;
use crate::base::error::Result;
use crate::tape::{NodeId, Tape};

pub(super) enum Groups {
    Targets(Topology),
    /// The segment of each of so many rows, and the number of segments.
    Segments {
        indices: Checked,
        rows: usize,
        count: usize,
    },
}

impl Groups {
    /// The edges of a `node` that works along them.
    pub(super) fn targets_of(tape: &Tape, node: NodeId) -> Self {
        Self::Targets(tape.topology(node).clone())
    }

    pub(super) fn reduce(&self, tape: &mut Tape, matrix: NodeId, reducer: Reducer) -> Result<NodeId> {
        match self {
            Self::Targets(topology) => copy_along(tape, topology, (matrix, Domain::Edge), reducer),
            Self::Segments { indices, count, .. } => reduce_segments(tape, matrix, indices, *count, reducer),
        }
    }

    /// Gives each row that of its group.
    pub(super) fn spread(&self, tape: &mut Tape, matrix: NodeId) -> Result<NodeId> {
        match self {
            Self::Targets(topology) => copy_along(tape, topology, (matrix, Domain::Target), Reducer::None),
            Self::Segments { indices, rows, .. } => {
                take(tape, matrix, 0, indices, &[*rows, tape[matrix].width as usize])
            }
        }
    }

    /// Gives each row the reduction of its group.
    pub(super) fn shared(&self, tape: &mut Tape, matrix: NodeId, reducer: Reducer) -> Result<NodeId> {
        let reduced = self.reduce(tape, matrix, reducer)?;
        self.spread(tape, reduced)
    }

    /// The gradient of `matrix`, given that of its reduction.
    pub(super) fn pull_back(
        &self,
        pullback: &mut Pullback<'_>,
        matrix: NodeId,
        reducer: Reducer,
        gradient: NodeId,
    ) -> Result<NodeId> {
        let gradient = self.spread(pullback.tape, gradient)?;
        match reducer {
            Reducer::None | Reducer::Sum => Ok(gradient),
            Reducer::Max | Reducer::Min => {
                let winners = self.winners(pullback, matrix, reducer)?;
                pullback.binary(Keep, gradient, winners)
            }
            Reducer::Product => {
                let others = self.products_of_others(pullback, matrix)?;
                pullback.binary(Chain, gradient, others)
            }
        }
    }

    /// 1 for the first extreme of each group, and 0 elsewhere.
    fn winners(&self, pullback: &mut Pullback<'_>, matrix: NodeId, reducer: Reducer) -> Result<NodeId> {
        let best = self.shared(pullback.tape, matrix, reducer)?;
        let (is_best, is_nan) =
            (pullback.binary(Equal, matrix, best)?, pullback.binary(NotEqual, matrix, matrix)?);
        let (is_best, rows) = (pullback.binary(Add, is_best, is_nan)?, pullback.tape[matrix].rows);
        // Neighbouring floats, since whole numbers would run out.
        let falling = (0..rows).map(|row| f32::from_bits(f32::MAX.to_bits() - row));
        let ranks = pullback.tape.push_input(&[rows as usize, 1], |inputs, _| inputs.extend(falling))?;
        let ranks = pullback.binary(Keep, ranks, is_best)?;
        let first = self.shared(pullback.tape, ranks, Reducer::Max)?;
        pullback.binary(Equal, ranks, first)
    }

    /// The factors that are not zero come from a quotient. Up to two zeros are multiplied in as a polynomial of their
    /// sums, which is zero but has their slopes. More zeros than that would matter only to a fourth derivative.
    fn products_of_others(&self, pullback: &mut Pullback<'_>, matrix: NodeId) -> Result<NodeId> {
        let is_zero = pullback.with_number(Equal, matrix, 0.0)?;
        let (zeros, rest) =
            (pullback.binary(Keep, matrix, is_zero)?, pullback.binary(Drop, matrix, is_zero)?);
        let (factors, squares) =
            (pullback.binary(Add, rest, is_zero)?, pullback.unary(Unary::Square, zeros)?);
        let mut of_others = |node, reducer, undo| {
            let all = self.shared(pullback.tape, node, reducer)?;
            pullback.binary(undo, all, node)
        };
        let (product, count) =
            (of_others(factors, Reducer::Product, Div)?, of_others(is_zero, Reducer::Sum, Sub)?);
        let (sum, squares) = (of_others(zeros, Reducer::Sum, Sub)?, of_others(squares, Reducer::Sum, Sub)?);
        let square = pullback.unary(Unary::Square, sum)?;
        let twice = pullback.binary(Sub, square, squares)?;
        let mut polynomial = pullback.with_number(Equal, count, 0.0)?;
        for (degree, term) in [(1.0, sum), (2.0, pullback.with_number(Mul, twice, 0.5)?)] {
            let applies = pullback.with_number(Equal, count, degree)?;
            let term = pullback.binary(Keep, term, applies)?;
            polynomial = pullback.binary(Add, polynomial, term)?;
        }
        pullback.binary(Chain, product, polynomial)
    }
}

fn copy_along(
    tape: &mut Tape,
    topology: &Topology,
    operand: (NodeId, Domain),
    reducer: Reducer,
) -> Result<NodeId> {
    pass_messages(tape, topology, &[operand], Combine::Elements(Operator::First), reducer)
        .map(|(node, _)| node)
}
