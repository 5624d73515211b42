//! A program as plain data: small nodes in the order they were made, and the tables that they refer to by number.
//!
//! A graph records on a tape, and a cell's trace is one. Nothing here knows how a node is planned or run.

mod append;
mod copy;
mod custom;
mod formula;
mod inspect;
mod lowered;
mod node;
pub(crate) mod operations;
mod parameters;
mod random;
mod rollback;
mod signatures;
mod sizes;
mod slopes;
mod splice;
mod views;

use std::ops::Index;

pub(crate) use copy::Replica;
pub(crate) use custom::Callbacks;
pub use custom::{ArrayView, CustomError};
use dyngrad_kernels::prefetch_near;
use dyngrad_topology::Topology;
pub(crate) use formula::{Formula, Line};
pub(crate) use inspect::Reading;
pub use node::{Dtype, Handle};
pub(crate) use node::{Kind, Node, NodeId, Nodes, Size, View};
pub(crate) use operations::Operation;
use parameters::Slot;
pub(crate) use parameters::WeightsAsOf;
pub(crate) use random::{Randomness, shift_ordinal};
pub(crate) use rollback::{Mark, Reusable};
use rustc_hash::FxHashMap;
pub(crate) use signatures::{Group, Signature, SignatureId, Signatures};
pub(crate) use views::row_strides;

use crate::store::{Parameter, Snapshot};

/// Node numbers stay below this, which leaves the top bit to mark failed expressions.
pub(crate) const MAX_NODES: u32 = 1 << 31;

#[derive(Default)]
pub(crate) struct Tape {
    nodes: Vec<Node>,
    words: Vec<u32>,
    extents: Vec<usize>,
    /// The lowered nodes that are like no recorded one, each with its shape.
    matrices: Vec<(NodeId, [usize; 2])>,
    pub signatures: Signatures,
    pub inputs: Vec<f32>,
    pub topologies: Vec<Topology>,
    pub random: Randomness,

    /// By number. A parameter has two numbers if some of its uses are frozen and others are not.
    pub parameters: Vec<Parameter>,
    /// By number: whether no gradient reaches the parameter through it.
    pub is_frozen: Vec<bool>,
    /// By a parameter's id, and whether it is frozen.
    slots: FxHashMap<(usize, bool), Slot>,
    pub snapshots: Vec<Snapshot>,
    /// The snapshots before this are those of computed nodes.
    used_snapshots: usize,
    pub weights_as_of: WeightsAsOf,
    /// Whether the parameters that are used now count as frozen.
    pub freezes_parameters: bool,
    /// While this is above 0, new nodes are not kept apart by their parameters or cells.
    pub side_by_side: u32,

    /// Whether it is a function of its first nodes, whose number of rows is a symbol.
    is_trace: bool,
    /// Whether dropout is on.
    pub training: bool,
    /// Whether what gradients need is kept.
    pub differentiable: bool,
    /// Whether a node that changes a parameter waits to be computed.
    pub has_effects: bool,
    /// Whether some new nodes are the levels of a fold, whose rows are likely to repeat.
    pub has_levels: bool,
    /// Whether some node holds results side by side that depend on different parameters.
    pub has_independent_parts: bool,

    clock: u64,
    sealed: Mark,
}

impl Index<NodeId> for Tape {
    type Output = Node;

    #[inline]
    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node as usize]
    }
}

impl Tape {
    /// An empty trace. It outlives any one version of the weights, and so holds none.
    pub(crate) fn trace() -> Self {
        Self { is_trace: true, weights_as_of: WeightsAsOf::Computing, ..Self::default() }
    }

    #[inline]
    pub(crate) fn is_trace(&self) -> bool {
        self.is_trace
    }

    #[inline]
    pub(crate) fn len(&self) -> NodeId {
        self.nodes.len() as NodeId
    }

    pub(crate) fn capacity(&self) -> usize {
        self.nodes.capacity()
    }

    #[inline]
    pub(crate) fn args(&self, node: NodeId) -> &[NodeId] {
        let node = &self[node];
        &self.words[node.first_word as usize..][..node.arity as usize]
    }

    /// What distinguishes a node from others of its signature: labels, an axis, an ordinal.
    #[inline]
    pub(crate) fn attributes(&self, node: NodeId) -> &[u32] {
        let node = &self[node];
        &self.words[(node.first_word + node.arity) as usize..][..node.attributes as usize]
    }

    /// A node with its arguments and attributes.
    #[inline(always)]
    pub(crate) fn whole<'a>(&'a self, node: &'a Node) -> (&'a Node, &'a [NodeId], &'a [u32]) {
        let words = &self.words[node.first_word as usize..][..(node.arity + node.attributes) as usize];
        let (args, attributes) = words.split_at(node.arity as usize);
        (node, args, attributes)
    }

    /// The nodes from `first` on, each with its arguments and attributes.
    #[inline]
    pub(crate) fn since(&self, first: NodeId) -> impl Iterator<Item = (&Node, &[NodeId], &[u32])> {
        self.nodes[first as usize..].iter().map(|node| self.whole(node))
    }

    #[inline]
    pub(crate) fn signature(&self, node: NodeId) -> Option<SignatureId> {
        if let Kind::Computed(signature) = self[node].kind { Some(signature) } else { None }
    }

    #[inline]
    pub(crate) fn operation(&self, node: NodeId) -> Option<&Operation> {
        self.signature(node).map(|signature| &self.signatures[signature].operation)
    }

    #[inline]
    pub(crate) fn passes_gradient(&self, node: NodeId) -> bool {
        self.operation(node).is_none_or(Operation::passes_gradient)
    }

    /// The topology of a node that works along edges.
    pub(crate) fn topology(&self, node: NodeId) -> &Topology {
        &self.topologies[self.attributes(node)[0] as usize]
    }

    #[inline]
    pub(crate) fn is_random(&self, node: NodeId) -> bool {
        matches!(self.operation(node), Some(Operation::Random(_)))
    }

    /// The elements of an input. Any other node has none.
    #[inline]
    pub(crate) fn data(&self, node: NodeId) -> &[f32] {
        let Kind::Input(first) = self[node].kind else { return &[] };
        &self.inputs[first as usize..][..self[node].len() as usize]
    }

    /// Asks for a node that will be read soon.
    #[inline(always)]
    pub(crate) fn prefetch(&self, node: NodeId) {
        let record = self.nodes.as_ptr().wrapping_add(node as usize);
        prefetch_near(record);
        prefetch_near(record.wrapping_add(1).wrapping_byte_sub(1));
    }
}
