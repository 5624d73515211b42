//! Indices, and the check of those that are computed.

use smallvec::SmallVec;

use crate::base::error::Result;
use crate::plan::{Backward, Planner, Primitive};
use crate::tape::operations::CheckIndices;
use crate::tape::{Dtype, Group, NodeId, Tape};

/// Indices that lie within their axis.
pub(crate) enum Checked {
    Listed(SmallVec<[u32; 4]>),
    /// A [`CheckIndices`] node.
    Computed(NodeId),
}

impl Checked {
    /// The arguments of a node that applies them to `source`.
    #[inline]
    pub(super) fn args(&self, source: NodeId) -> SmallVec<[NodeId; 2]> {
        match *self {
            Self::Listed(_) => SmallVec::from_buf_and_len([source; 2], 1),
            Self::Computed(node) => SmallVec::from_buf([source, node]),
        }
    }

    /// That node's attributes.
    #[inline]
    pub(super) fn listed(&self) -> &[u32] {
        if let Self::Listed(listed) = self { listed } else { &[] }
    }

    /// As integers of `shape`.
    pub(crate) fn to_node(&self, tape: &mut Tape, shape: &[usize]) -> Result<NodeId> {
        match *self {
            Self::Listed(ref listed) => tape.push_integers(shape, listed.iter().map(|&index| index as i32)),
            Self::Computed(node) => tape.reshape(node, shape),
        }
    }
}

impl Primitive for CheckIndices {
    fn name(&self, _: &Tape, _: NodeId) -> &'static str {
        "indices"
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        planner.write_indices(batch);
    }

    fn backward(&self, _: &mut Backward<'_>, _: &[NodeId]) {}

    fn passes_gradient(&self) -> bool {
        false
    }
}

pub(crate) fn check_indices(
    tape: &mut Tape,
    key: CheckIndices,
    node: NodeId,
    bound: usize,
) -> Result<Checked> {
    let size = tape.size_of(node).of_type(Dtype::Int32);
    tape.record(key, Group::Any, size, &[node], &[bound as u32]).map(Checked::Computed)
}
