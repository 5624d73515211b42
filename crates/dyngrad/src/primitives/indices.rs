//! Indices, and the check of those that are computed.

use dyngrad_kernels::{Binary, Integer};
use smallvec::SmallVec;

use super::elementwise::binary;
use super::join::concatenate;
use crate::base::error::Result;
use crate::base::memory::check_fits;
use crate::plan::{Backward, Planner, Primitive};
use crate::tape::operations::CheckIndices;
use crate::tape::{Dtype, Group, NodeId, Nodes, Operation, Tape};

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

    /// Those of a `node` that has them as its second argument, or else has them `listed`.
    pub(super) fn of(tape: &Tape, node: NodeId, listed: &[u32]) -> Self {
        tape.args(node).get(1).map_or_else(|| Self::Listed(listed.into()), |&checked| Self::Computed(checked))
    }

    /// One list after another. All are of one kind, and lie within `bound`.
    pub(super) fn joined(tape: &mut Tape, mut lists: Vec<Self>, bound: usize) -> Result<Self> {
        if lists.len() == 1 {
            return Ok(lists.remove(0));
        }
        let Self::Computed(first) = lists[0] else {
            return Ok(Self::Listed(lists.iter().flat_map(Self::listed).copied().collect()));
        };
        let flat = |list: &Self| list.to_node(tape, &[list.len(tape), 1]);
        let columns = lists.iter().map(flat).collect::<Result<Nodes>>()?;
        let all = concatenate(tape, &columns, 0)?;
        check_like(tape, first, all, bound)
    }

    /// The same entries in each of so many `blocks` of `len`.
    pub(super) fn repeated(self, tape: &mut Tape, blocks: usize, len: usize) -> Result<Self> {
        let starts = (0..blocks).map(|block| (block * len) as u32);
        match self {
            _ if blocks == 1 => Ok(self),
            Self::Listed(listed) => {
                check_fits(blocks * listed.len(), size_of::<u32>())?;
                Ok(Self::Listed(
                    starts.flat_map(|start| listed.iter().map(move |index| start + index)).collect(),
                ))
            }
            Self::Computed(node) => {
                let starts = tape.push_integers(&[blocks, 1], starts.map(u32::cast_signed))?;
                let row = self.to_node(tape, &[self.len(tape)])?;
                let all = binary(tape, "add", Binary::Integer(Integer::Add), starts, row)?;
                check_like(tape, node, all, blocks * len)
            }
        }
    }

    fn len(&self, tape: &Tape) -> usize {
        if let Self::Computed(node) = *self { tape[node].len() as usize } else { self.listed().len() }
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

/// Checks indices that were made from those of the node `checked`.
fn check_like(tape: &mut Tape, checked: NodeId, node: NodeId, bound: usize) -> Result<Checked> {
    let Some(Operation::CheckIndices(key)) = tape.operation(checked).cloned() else {
        unreachable!("computed indices have been checked")
    };
    check_indices(tape, key, node, bound)
}
