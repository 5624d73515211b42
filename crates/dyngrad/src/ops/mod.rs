//! The operations. A file is one family of primitives, with its public calls, shape rules, batching
//! signature and steps forward and backward; or else a group of operations composed from others.

mod attention;
mod control;
mod convolution;
mod custom;
mod distributions;
mod edge_softmax;
mod elementwise;
mod formula;
mod functions;
mod indices;
mod input;
mod join;
mod lanes;
mod linalg;
mod lookup;
mod losses;
mod messages;
mod norms;
mod order;
mod passing;
mod product;
mod random;
mod rearrange;
mod signature;
mod softmax;
mod sparse;
mod sum;
mod take;
mod track;
mod transpose;
mod view;

pub use convolution::Padding;
pub(crate) use custom::CustomCalls;
pub use custom::{ArrayView, CustomError, CustomOperation};
pub(crate) use elementwise::{Map, MapOperand};
pub(crate) use formula::{Formula, Operation};
pub(crate) use indices::as_index;
pub use indices::{INDEX_BYTES, IndexList, Indices};
pub use join::concat;
pub use messages::{Messages, Reduce};
pub use passing::LARGEST_BROADCAST;
pub(crate) use passing::check_rows;
pub(crate) use product::{Product, ProductBlock, ProductTerm};
pub(crate) use random::shift_ordinal;
pub(crate) use signature::{Family, SignatureId, Signatures, address_words};
pub use sparse::{SparseExpr, SparseMatrix};
pub(crate) use view::{part, reshape, slice, view_source};

use std::ops::Range;

use crate::graph::{NodeId, Tape};
use crate::plan::{Backward, Planner, Region, Regions, Rows};

/// What nodes of one signature compute. It holds whatever they must share to make a batch.
pub(crate) trait Primitive: Send + Sync {
    /// What to call a node with these details in a drawing of the graph.
    fn name(&self, details: &[u32]) -> &'static str;

    /// Emits the steps for independent nodes, whose results lie one after another.
    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]);

    /// Emits the steps that pass the nodes' complete gradients on to their arguments.
    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]);

    fn needs(&self) -> Needs {
        Needs::NOTHING
    }

    /// If false, the result is a constant to the backward pass, which does not look behind it.
    fn passes_gradient(&self) -> bool {
        true
    }

    /// If its nodes hold several results side by side: calls `need` with each argument, and the columns of it, that
    /// the results in the needed columns read.
    fn reads_by_part(
        &self,
        _is_needed: &dyn Fn(Range<u32>) -> bool,
        _need: &mut dyn FnMut(usize, Range<u32>),
    ) -> bool {
        false
    }

    fn role(&self) -> Role<'_> {
        Role::Other
    }

    /// Whether batches cost so much less than single nodes that it pays to wait for them.
    fn is_product(&self) -> bool {
        matches!(self.role(), Role::Product)
    }
}

/// A node's argument, from some column on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Columns {
    pub arg: usize,
    pub first: u32,
}

impl Columns {
    /// A row of the argument for each row of each node.
    fn regions(self, tape: &Tape, batch: &[NodeId]) -> Regions {
        Region::broadcast(tape, batch, self.arg, self.first)
    }

    /// The values of those rows.
    #[inline]
    fn read(self, planner: &mut Planner<'_>, batch: &[NodeId], width: u32) -> Rows {
        planner.read_broadcast(batch, self.arg, self.first, width)
    }
}

/// Which values must stay in memory for a primitive's sake.
#[derive(Clone, Copy)]
pub(crate) struct Needs {
    /// The gradient reads the arguments.
    pub args: bool,
    /// The gradient reads the result.
    pub result: bool,
    /// Computing the result again, later, gives the same.
    pub repeatable: bool,
}

impl Needs {
    const NOTHING: Self = Self { args: false, result: false, repeatable: true };
    const ARGS: Self = Self { args: true, ..Self::NOTHING };
}

/// What the cell compiler may assume of a primitive.
pub(crate) enum Role<'a> {
    Map(&'a Map),
    Product,
    /// Puts its arguments side by side.
    JoinColumns,
    /// Draws anew for each node.
    Random,
    Other,
}
