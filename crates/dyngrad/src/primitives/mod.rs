//! The primitives, a file for each family: the rule that checks shapes and records a node, and the steps forward and
//! backward.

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
pub(crate) mod random;
pub(crate) mod scan;
pub(crate) mod segments;
pub(crate) mod softmax;
pub(crate) mod sum;
pub(crate) mod track;
pub(crate) mod transpose;

use elementwise::Elementwise;
use messages::PassMessages;
use segments::ReduceSegments;

use crate::plan::Primitive;
use crate::tape::Operation;
use crate::tape::operations::Products;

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
