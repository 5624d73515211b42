//! The primitives, a file for each family: the rule that checks shapes and records a node, and the steps forward and
//! backward, and the derivative as nodes.

pub(crate) mod along_axis;
pub(crate) mod attention;
pub(crate) mod custom;
pub(crate) mod edge_softmax;
pub(crate) mod elementwise;
pub(crate) mod indices;
pub(crate) mod join;
pub(crate) mod lookup;
pub(crate) mod messages;
pub(crate) mod patterns;
pub(crate) mod product;
pub(crate) mod pullback;
pub(crate) mod random;
mod reducers;
pub(crate) mod scan;
pub(crate) mod segments;
pub(crate) mod shares;
pub(crate) mod softmax;
pub(crate) mod sum;
pub(crate) mod track;
pub(crate) mod transpose;

use elementwise::Elementwise;
use messages::PassMessages;
use pullback::Pullback;
use segments::ReduceSegments;
use shares::{Range, Share};

use crate::base::error::Result;
use crate::plan::Primitive;
use crate::tape::operations::Products;
use crate::tape::{Kind, NodeId, Operation};

/// A primitive follows from its operation alone. Most operations need no preparing, and are their own.
pub(crate) fn build(operation: &Operation) -> Box<dyn Primitive> {
    match operation.clone() {
        Operation::Unary(key) => Box::new(Elementwise::unary(key)),
        Operation::Binary(key) => Box::new(Elementwise::binary(key)),
        Operation::Fused(key) => Box::new(Elementwise::new("fused", key)),
        Operation::Stacked(key) => Box::new(Elementwise::stacked(key)),
        Operation::Product(key) => Box::new(Products::from(key)),
        Operation::Messages(key) => Box::new(PassMessages::new(&key)),
        Operation::Segments(key) => Box::new(ReduceSegments::new(key)),
        Operation::Products(key) => Box::new(key),
        Operation::JoinColumns(key) => Box::new(key),
        Operation::GatherRows(key) => Box::new(key),
        Operation::SumRows(key) => Box::new(key),
        Operation::SumColumns(key) => Box::new(key),
        Operation::Softmax(key) => Box::new(key),
        Operation::Lookup(key) => Box::new(key),
        Operation::Random(key) => Box::new(key),
        Operation::Transpose(key) => Box::new(key),
        Operation::AlongAxis(key) => Box::new(key),
        Operation::Attention(key) => Box::new(key),
        Operation::EdgeSoftmax(key) => Box::new(key),
        Operation::Track(key) => Box::new(key),
        Operation::Custom(key) => Box::new(key),
        Operation::Scan(key) => Box::new(key),
        Operation::CheckIndices(key) => Box::new(key),
    }
}

/// Passes the `gradient` of a node on to those of its arguments that want it, of which there is at least one.
pub(crate) fn derive(pullback: &mut Pullback<'_>, node: NodeId, gradient: NodeId) -> Result<()> {
    let (tape, first) = (&*pullback.tape, pullback.tape.args(node)[0]);
    let operation = match (tape[node].kind, tape.attributes(node)) {
        (Kind::Computed(signature), _) => &tape.signatures[signature].operation,
        (Kind::Part(column), _) => return pullback.give_columns(first, column, tape[node].width, gradient),
        (Kind::Slice, &[axis, start]) => {
            pullback
                .ledger
                .give(first, Share::Range(Range { axis: axis as usize, start: start as usize, gradient }));
            return Ok(());
        }
        _ => return pullback.give(first, gradient),
    };
    match operation {
        Operation::Unary(_) | Operation::Binary(_) | Operation::Fused(_) => {
            elementwise::derive(pullback, node, gradient)
        }
        &Operation::Product(key) => Products::from(key).derive(pullback, node, gradient),
        Operation::Products(key) => key.clone().derive(pullback, node, gradient),
        Operation::JoinColumns(_) => join::derive_columns(pullback, node, gradient),
        Operation::Messages(key) => key.clone().derive(pullback, node, gradient),
        Operation::Scan(key) => key.clone().derive(pullback, node, gradient),
        &Operation::GatherRows(key) => key.derive(pullback, node, gradient),
        &Operation::SumRows(_) => sum::derive_rows(pullback, node, gradient),
        &Operation::SumColumns(_) => sum::derive_columns(pullback, node, gradient),
        &Operation::Softmax(key) => key.derive(pullback, node, gradient),
        &Operation::Lookup(key) => key.derive(pullback, node, gradient),
        &Operation::Transpose(_) => transpose::derive(pullback, node, gradient),
        &Operation::AlongAxis(key) => key.derive(pullback, node, gradient),
        &Operation::Attention(key) => key.derive(pullback, node, gradient),
        &Operation::Segments(key) => key.derive(pullback, node, gradient),
        &Operation::EdgeSoftmax(_) => edge_softmax::derive(pullback, node, gradient),
        Operation::Random(_) | Operation::Track(_) | Operation::CheckIndices(_) => Ok(()),
        Operation::Stacked(_) => unreachable!("it is never recorded"),
        Operation::Custom(_) => unreachable!("its user differentiates it"),
    }
}
