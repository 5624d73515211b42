//! What can be told of a node from how it was made.

use dyngrad_kernels::{self as kernels, Integer};
use rustc_hash::FxHashSet;

use super::operations::{AlongAxis, Binary, Products};
use super::{NodeId, Operation, Tape};

/// How an operation that makes each row by itself reads an argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    /// The same row.
    Row,
    /// The same row, or the only one.
    Broadcast,
    Whole,
}

impl Tape {
    /// How a computed node reads an argument, or `None` if it may mix rows or tell them apart.
    pub(crate) fn reading(&self, node: NodeId, arg: usize) -> Option<Reading> {
        match self.operation(node)? {
            Operation::AlongAxis(AlongAxis { is_last_axis: true, .. }) => Some(Reading::Row),
            _ if !self.attributes(node).is_empty() => None,
            Operation::Unary(_) | Operation::Binary(_) | Operation::Fused(_) => Some(Reading::Broadcast),
            Operation::JoinColumns(_) | Operation::SumRows(_) | Operation::SumColumns(_) => {
                Some(Reading::Row)
            }
            Operation::Softmax(_) => (arg == 0).then_some(Reading::Row),
            Operation::Product(_) => Some(if arg == 1 { Reading::Whole } else { Reading::Broadcast }),
            Operation::Products(Products { inputs, sums }) => {
                let is_weights = sums.iter().flat_map(|sum| &sum.terms).any(|term| term.weights == arg);
                let mut rows =
                    inputs.iter().map(|(input, _)| input).chain(sums.iter().flat_map(|sum| &sum.addends));
                match (is_weights, rows.any(|columns| columns.arg == arg)) {
                    (true, true) => None,
                    (true, false) => Some(Reading::Whole),
                    (false, _) => Some(Reading::Broadcast),
                }
            }
            _ => None,
        }
    }

    /// Whether it is an input of zeros, or a view of one.
    pub(crate) fn is_zeros(&self, node: NodeId) -> bool {
        let data = self.data(self[node].view.base);
        !data.is_empty() && data.iter().all(|value| value.to_bits() == 0)
    }

    /// Whether all its elements are results of comparisons, which may have been moved since. NumPy's would be booleans.
    pub(crate) fn is_comparison(&self, node: NodeId) -> bool {
        use kernels::Binary::{Equal, Greater, GreaterEqual, NotEqual};
        let (mut unvisited, mut seen) = (vec![self[node].view.base], FxHashSet::default());
        while let Some(node) = unvisited.pop() {
            match self.operation(node) {
                Some(Operation::Binary(Binary {
                    function:
                        Greater
                        | GreaterEqual
                        | Equal
                        | NotEqual
                        | kernels::Binary::Integer(Integer::Greater | Integer::Equal),
                    ..
                })) => {}
                Some(Operation::GatherRows(_) | Operation::JoinColumns(_) | Operation::Transpose(_)) => {
                    // Integers there are the indices.
                    let moved = self.args(node).iter().filter(|&&arg| !self[arg].is_integer());
                    unvisited.extend(moved.map(|&arg| self[arg].view.base).filter(|&base| seen.insert(base)));
                }
                _ => return false,
            }
        }
        !self[node].is_integer()
    }
}
