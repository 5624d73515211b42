//! The derivative of passing messages is passing others, to where each operand has its rows.

use dyngrad_kernels::{Binary, Domain, Operator, Reducer, Unary};
use dyngrad_topology::Topology;

use super::row_count;
use crate::base::error::Result;
use crate::primitives::pullback::Pullback;
use crate::primitives::reducers::Groups;
use crate::tape::operations::Messages;
use crate::tape::{Group, NodeId, Tape};

/// A matrix, what it has a row for, and the shape of a row.
#[derive(Clone, Copy)]
struct Operand<'a> {
    node: NodeId,
    domain: Domain,
    extents: &'a [usize],
}

/// Sums `operator` of the `operands` into a matrix with a row of `extents` for each `domain`.
fn send(
    tape: &mut Tape,
    topology: &Topology,
    operator: Operator,
    operands: &[Operand<'_>],
    (domain, extents): (Domain, &[usize]),
) -> Result<NodeId> {
    let [a, b] = [operands[0], operands[operands.len() - 1]];
    if operator == Operator::First && (a.domain, domain) == (Domain::Edge, Domain::Edge) {
        return Ok(a.node);
    }
    // Sums are made at targets, so those at sources need the edges turned round.
    let turned = |own| match (domain, own) {
        (Domain::Source, Domain::Source) => Domain::Target,
        (Domain::Source, Domain::Target) => Domain::Source,
        _ => own,
    };
    let reference = match domain {
        Domain::Source => tape.push_topology(&topology.reversed()),
        _ => tape.push_topology(topology),
    };
    let key = Messages {
        operator,
        reducer: if domain == Domain::Edge { Reducer::None } else { Reducer::Sum },
        domains: [a.domain, b.domain].map(turned),
        extents: [extents, a.extents, b.extents].into_iter().flatten().copied().collect(),
    };
    let size = tape.size(&[row_count(topology, domain), extents.iter().product()])?;
    tape.record(key, Group::Any, size, &[a.node, b.node][..operands.len()], &[reference])
}

impl Messages {
    pub(in crate::primitives) fn derive(
        &self,
        pullback: &mut Pullback<'_>,
        node: NodeId,
        gradient: NodeId,
    ) -> Result<()> {
        let (args, topology, rank) =
            (pullback.args(node), pullback.tape.topology(node).clone(), self.extents.len() / 3);
        let extents = |at: usize| &self.extents[at * rank..][..rank];
        let operand =
            |at: usize| Operand { node: args[at], domain: self.domains[at], extents: extents(1 + at) };
        let domain = match self.reducer {
            Reducer::None => Domain::Edge,
            Reducer::Sum => Domain::Target,
            reducer => {
                let operands = Vec::from_iter((0..args.len()).map(operand));
                let messages =
                    send(pullback.tape, &topology, self.operator, &operands, (Domain::Edge, extents(0)))?;
                let share = Groups::Targets(topology).pull_back(pullback, messages, reducer, gradient)?;
                return pullback.substitute(messages, share);
            }
        };
        let gradient = Operand { node: gradient, domain, extents: extents(0) };
        for (at, own) in (0..args.len()).map(operand).enumerate() {
            if !pullback.wants(own.node) {
                continue;
            }
            let (tape, operator) = (&mut *pullback.tape, self.operator.plain());
            let mut share = match operator {
                Operator::Mul | Operator::Div => {
                    let chain = if (operator, at) == (Operator::Div, 0) {
                        Operator::ChainDiv
                    } else {
                        Operator::ChainMul
                    };
                    send(tape, &topology, chain, &[gradient, operand(1 - at)], (own.domain, own.extents))?
                }
                _ => {
                    let sums =
                        send(tape, &topology, Operator::First, &[gradient], (own.domain, gradient.extents))?;
                    let shape = |extents: &[usize]| [&[row_count(&topology, own.domain)], extents].concat();
                    if own.extents == gradient.extents {
                        sums
                    } else {
                        let sums = pullback.reshape(sums, &shape(gradient.extents))?;
                        pullback.sum_to(sums, &shape(own.extents))?
                    }
                }
            };
            if at == 1 && matches!(operator, Operator::Sub | Operator::Div) {
                share = pullback.unary(Unary::Neg, share)?;
            }
            if (operator, at) == (Operator::Div, 1) {
                let one = pullback.number(1.0)?;
                let reciprocal = pullback.binary(Binary::Div, one, own.node)?;
                share = pullback.binary(Binary::Chain, share, reciprocal)?;
                share = pullback.binary(Binary::Chain, share, reciprocal)?;
            }
            pullback.give(own.node, share)?;
        }
        Ok(())
    }
}
