//! The record of a graph: small plain nodes in arenas, in the order they were made.

use std::ops::{Index, Range};

use dyngrad_kernels::{ask_for_huge_pages, prefetch_near};
use dyngrad_topology::Topology;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::backend::Snapshot;
use crate::base::error::{Result, fail};
use crate::base::memory::reserve;
use crate::base::shape::{checked_len, split_rows};
use crate::cell::Instances;
use crate::ops::{Primitive, SignatureId, Signatures};
use crate::params::Parameter;

mod parameters;

use parameters::Slot;

pub(crate) type NodeId = u32;
pub(crate) type Nodes = SmallVec<[NodeId; 8]>;

/// Node numbers stay below this, which leaves the top bit to mark failed expressions.
pub(super) const MAX_NODES: u32 = 1 << 31;
/// Leaves room for one more node's entries in an arena that is indexed with 32 bits.
const MAX_ARENA: usize = u32::MAX as usize - 64;

/// An input of this many floats starts on a cache line, so that gathering its rows reads no more lines than it must.
const LARGE_INPUT: usize = 4096;
const LINE_FLOATS: usize = 16;

/// Extents are added ahead of their node, and unchecked, so there is always room for this many.
const SPARE_EXTENTS: usize = 64;

const FEWEST_WARMED: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Data that starts at this offset among the graph's inputs.
    Input(u32),
    /// The value of the parameter in this slot. Its detail is its place among the snapshots.
    Parameter(u32),
    /// The parameter in this slot as a source of lookups, with the same detail. It has no value.
    Table(u32),
    /// An argument of a cell that is being traced.
    Argument,
    Reshape,
    /// A range of an axis that needs no copy. The details are the axis and the start.
    Slice,
    /// One of the results that a fused node holds side by side, from this column on.
    Part(u32),
    Computed(SignatureId),
    /// An elementwise node that has been fused into its only reader, and has no value meanwhile.
    Absorbed(SignatureId),
}

/// Where a node's rows lie within the node that owns them. A node that is not a view is its own base.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Home {
    pub base: NodeId,
    pub offset: u32,
    pub stride: u32,
}

/// Every value is a matrix: its last axis is the `width`, and all the others make up the `rows`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    pub kind: Kind,
    pub rows: u32,
    pub width: u32,
    pub home: Home,
    pub shape: ShapeRef,
    /// Tells this node from one that had its number before a revert.
    pub generation: u32,
    /// The arguments start here in `Tape::words`, and the details follow them.
    first_word: u32,
    arity: u32,
    details: u32,
}

impl Node {
    pub(crate) fn len(&self) -> u32 {
        self.rows * self.width
    }

    pub(crate) fn rank(&self) -> u32 {
        self.shape.rank
    }

    pub(crate) fn is_view(&self) -> bool {
        matches!(self.kind, Kind::Reshape | Kind::Slice | Kind::Part(_))
    }

    pub(crate) fn signature(&self) -> Option<SignatureId> {
        if let Kind::Computed(signature) = self.kind { Some(signature) } else { None }
    }
}

/// A shape in `Tape::extents`. Nodes share one where they can.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ShapeRef {
    first: u32,
    rank: u32,
}

/// A checked shape, ready for a node.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    shape: ShapeRef,
    rows: u32,
    width: u32,
}

/// The lengths of the arenas at some moment.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub nodes: NodeId,
    words: usize,
    extents: usize,
    pub inputs: usize,
    parameters: usize,
    snapshots: usize,
    topologies: usize,
}

/// What keys the graph's random draws.
#[derive(Clone, Copy, Default)]
pub(crate) struct Randomness {
    pub seed: u64,
    pub stream: u64,
    /// The number of random operations ever recorded.
    pub next_ordinal: u64,
    /// Added to each ordinal. Invalidation moves it past all that were used.
    pub shift: u64,
}

#[derive(Default)]
pub(crate) struct Tape {
    nodes: Vec<Node>,
    words: Vec<u32>,
    /// The first node that the last fusion could change, and the end of the words that it added.
    fused_words: (NodeId, usize),
    extents: Vec<usize>,
    pub inputs: Vec<f32>,
    pub parameters: Vec<Parameter>,
    /// By slot: whether no gradient reaches the parameter through it.
    pub is_constant: Vec<bool>,
    /// Whether all parameters that are used now get such slots, as frozen ones do.
    pub holds_constant: bool,
    pub snapshots: Vec<Snapshot>,
    /// The snapshots before this are those of computed nodes.
    used_snapshots: usize,
    /// Whether a parameter is read when its node is computed, as in DyNet, and not when that is recorded.
    pub binds_late: bool,
    /// By node, as far as anyone has asked: whether a gradient would flow from it to a parameter.
    is_trained: Vec<bool>,
    /// Whether a node that changes a parameter waits to be computed.
    pub has_effects: bool,
    /// By a parameter's id and constancy.
    slots: FxHashMap<(usize, bool), Slot>,
    /// The details of a node that works along edges are a position in this list.
    pub topologies: Vec<Topology>,
    pub signatures: Signatures,
    pub cells: Instances,
    pub training: bool,
    /// Whether what gradients need is kept.
    pub differentiable: bool,
    pub random: Randomness,
    /// In a hosted graph, each random node that has been computed has a seed of its own. They are in order.
    pub(super) own_seeds: Vec<(NodeId, u64)>,
    pub generation: u32,
    /// Changes whenever nodes are evaluated or dropped. Until then, one node can stand for every use
    /// of a parameter that stays as it is.
    pub stretch: u64,
}

impl Index<NodeId> for Tape {
    type Output = Node;

    #[inline]
    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node as usize]
    }
}

impl Tape {
    #[inline]
    pub(crate) fn len(&self) -> NodeId {
        self.nodes.len() as NodeId
    }

    /// Whether a cell's function is being recorded, so that the cells within it must be called as they are.
    #[inline]
    pub(crate) fn is_tracing(&self) -> bool {
        self.cells.is_recording() || self.nodes.first().is_some_and(|first| first.kind == Kind::Argument)
    }

    pub(crate) fn capacity(&self) -> usize {
        self.nodes.capacity()
    }

    #[inline]
    pub(crate) fn args(&self, node: NodeId) -> &[NodeId] {
        let node = &self[node];
        &self.words[node.first_word as usize..][..node.arity as usize]
    }

    /// The arguments that a node's gradient flows to.
    #[inline]
    pub(crate) fn differentiable_args(&self, node: NodeId) -> &[NodeId] {
        let passes =
            self[node].signature().is_none_or(|signature| self.signatures.passes_gradient(signature));
        if passes { self.args(node) } else { &[] }
    }

    /// What distinguishes a node from others of its signature: labels, an axis, an ordinal.
    #[inline]
    pub(crate) fn details(&self, node: NodeId) -> &[u32] {
        let node = &self[node];
        &self.words[(node.first_word + node.arity) as usize..][..node.details as usize]
    }

    /// The nodes from `first` on, each with its arguments and details.
    #[inline]
    pub(crate) fn since(&self, first: NodeId) -> impl Iterator<Item = (&Node, &[NodeId], &[u32])> {
        self.nodes[first as usize..].iter().map(|node| {
            let words = &self.words[node.first_word as usize..][..(node.arity + node.details) as usize];
            let (args, details) = words.split_at(node.arity as usize);
            (node, args, details)
        })
    }

    #[inline]
    pub(crate) fn shape(&self, node: NodeId) -> &[usize] {
        let ShapeRef { first, rank } = self[node].shape;
        &self.extents[first as usize..][..rank as usize]
    }

    #[inline(always)]
    pub(crate) fn same_shape(&self, a: NodeId, b: NodeId) -> bool {
        let (a_node, b_node) = (&self[a], &self[b]);
        (a_node.shape.rank, a_node.width) == (b_node.shape.rank, b_node.width)
            && (a_node.shape.rank <= 1 || self.same_extents(a, b))
    }

    fn same_extents(&self, a: NodeId, b: NodeId) -> bool {
        self.shape(a).iter().eq(self.shape(b))
    }

    pub(crate) fn primitive(&self, node: NodeId) -> Option<&dyn Primitive> {
        self[node].signature().map(|signature| &*self.signatures[signature])
    }

    /// Brings scattered nodes and their arguments into the cache, with a planner's `entries` for them. In loops
    /// this short the misses overlap, and in a planner's they come one after another.
    #[inline]
    pub(crate) fn warm<T>(&self, nodes: &[NodeId], entries: &[T]) {
        if nodes.len() < FEWEST_WARMED {
            return;
        }
        let ask = |&node: &NodeId| {
            let record = self.nodes.as_ptr().wrapping_add(node as usize);
            prefetch_near(record);
            prefetch_near(record.wrapping_add(1).wrapping_byte_sub(1));
            prefetch_near(entries.as_ptr().wrapping_add(node as usize));
        };
        nodes.iter().for_each(ask);
        for &node in nodes {
            prefetch_near(self.words.as_ptr().wrapping_add(self[node].first_word as usize));
        }
        nodes.iter().for_each(|&node| self.args(node).iter().for_each(ask));
    }

    /// The computed nodes in `range`, with their signatures.
    pub(crate) fn computed(&self, range: Range<NodeId>) -> impl Iterator<Item = (NodeId, SignatureId)> {
        range.filter_map(|node| Some((node, self[node].signature()?)))
    }

    /// The parameter that `node` is, or is a view of.
    pub(crate) fn parameter_under(&self, node: NodeId) -> Option<&Parameter> {
        match self[self[node].home.base].kind {
            Kind::Parameter(slot) | Kind::Table(slot) => Some(&self.parameters[slot as usize]),
            _ => None,
        }
    }

    #[inline(always)]
    pub(crate) fn size(&mut self, shape: &[usize]) -> Result<Size> {
        checked_len(shape)?;
        let first = self.extents.len();
        shape.iter().for_each(|&extent| self.extents.push(extent));
        Ok(self.size_from(first))
    }

    /// The size whose shape is the extents from `first` on.
    #[inline(always)]
    fn size_from(&self, first: usize) -> Size {
        let (leading, width) = split_rows(&self.extents[first..]);
        let shape = ShapeRef { first: first as u32, rank: (self.extents.len() - first) as u32 };
        Size { shape, rows: leading.iter().product::<usize>() as u32, width: width as u32 }
    }

    #[inline]
    pub(crate) fn size_of(&self, node: NodeId) -> Size {
        let Node { shape, rows, width, .. } = self[node];
        Size { shape, rows, width }
    }

    /// The size of `node` with one axis cut to `len`, which needs no check.
    #[inline(always)]
    pub(crate) fn size_of_slice(&mut self, node: NodeId, axis: usize, len: usize) -> Size {
        let (old, first) = (self[node].shape, self.extents.len());
        for position in 0..old.rank as usize {
            self.extents.push(if position == axis {
                len
            } else {
                self.extents[old.first as usize + position]
            });
        }
        self.size_from(first)
    }

    /// For one more node, with so many arguments and details.
    #[inline(always)]
    fn make_room(&mut self, words: usize) -> Result<()> {
        let has_room = self.nodes.len() < self.nodes.capacity().min(MAX_NODES as usize)
            && self.words.len() + words <= self.words.capacity().min(MAX_ARENA)
            && self.extents.len() + SPARE_EXTENTS <= self.extents.capacity().min(MAX_ARENA);
        if has_room { Ok(()) } else { self.grow(words) }
    }

    #[cold]
    fn grow(&mut self, words: usize) -> Result<()> {
        if self.len() == MAX_NODES
            || (self.extents.len() + SPARE_EXTENTS).max(self.words.len() + words) > MAX_ARENA
        {
            fail!(Memory, "the graph is full at {} nodes", self.len());
        }
        reserve(&mut self.nodes, 1)?;
        reserve(&mut self.words, words)?;
        reserve(&mut self.extents, SPARE_EXTENTS)
    }

    /// Records a node that owns its rows.
    #[inline(always)]
    pub(crate) fn push(
        &mut self,
        kind: Kind,
        size: Size,
        args: &[NodeId],
        details: &[u32],
    ) -> Result<NodeId> {
        self.push_at(Home { base: self.len(), offset: 0, stride: size.width }, kind, size, args, details)
    }

    #[inline(always)]
    pub(crate) fn push_at(
        &mut self,
        home: Home,
        kind: Kind,
        size: Size,
        args: &[NodeId],
        details: &[u32],
    ) -> Result<NodeId> {
        let (node, first_word) = (self.len(), self.words.len());
        self.make_room(args.len() + details.len())?;
        args.iter().for_each(|&word| self.words.push(word));
        details.iter().for_each(|&word| self.words.push(word));
        self.nodes.push(Node {
            kind,
            rows: size.rows,
            width: size.width,
            home,
            shape: size.shape,
            generation: self.generation,
            first_word: first_word as u32,
            arity: args.len() as u32,
            details: details.len() as u32,
        });
        Ok(node)
    }

    /// Records a node that differs from `like` only in its arguments. A view must be a part of its argument.
    #[inline(always)]
    pub(crate) fn push_like(&mut self, like: NodeId, args: impl Iterator<Item = NodeId>) -> Result<NodeId> {
        let (node, first_word, old) = (self.len(), self.words.len(), self[like]);
        self.make_room((old.arity + old.details) as usize)?;
        self.words.extend(args);
        if old.details > 0 {
            let details = (old.first_word + old.arity) as usize;
            self.words.extend_from_within(details..details + old.details as usize);
        }
        let base = if old.home.base == like { node } else { self.words[first_word] };
        let (home, generation) = (Home { base, ..old.home }, self.generation);
        self.nodes.push(Node { home, generation, first_word: first_word as u32, ..old });
        Ok(node)
    }

    /// Records an input, whose elements `fill` appends to the vector.
    pub(crate) fn push_input(
        &mut self,
        shape: &[usize],
        fill: impl FnOnce(&mut Vec<f32>, usize),
    ) -> Result<NodeId> {
        let size = self.size(shape)?;
        let (len, capacity) = ((size.rows * size.width) as usize, self.inputs.capacity());
        if self.inputs.len() + len > MAX_ARENA || self.inputs.try_reserve(len + LINE_FLOATS).is_err() {
            fail!(Memory, "no room for an input of {shape:?}");
        }
        if self.inputs.capacity() != capacity {
            ask_for_huge_pages(self.inputs.spare_capacity_mut());
        }
        if len >= LARGE_INPUT {
            let excess = self.inputs.as_ptr_range().end.addr() / size_of::<f32>() % LINE_FLOATS;
            self.inputs.resize(self.inputs.len() + (LINE_FLOATS - excess) % LINE_FLOATS, 0.0);
        }
        let first = self.inputs.len();
        fill(&mut self.inputs, len);
        self.push(Kind::Input(first as u32), size, &[], &[])
    }

    pub(crate) fn push_filled(&mut self, shape: &[usize], value: f32) -> Result<NodeId> {
        self.push_input(shape, |inputs, len| inputs.resize(inputs.len() + len, value))
    }

    /// A node's kind and arguments as they were recorded, whatever has been fused since.
    #[inline]
    pub(crate) fn as_recorded(&self, node: NodeId) -> (Kind, &[NodeId]) {
        let (kind, first_word, arity) = self.recorded_parts(node);
        (kind, &self.words[first_word as usize..][..arity as usize])
    }

    #[inline]
    fn recorded_parts(&self, node: NodeId) -> (Kind, u32, u32) {
        let Node { kind, first_word, arity, .. } = self[node];
        match kind {
            Kind::Absorbed(signature) => (Kind::Computed(signature), first_word, arity),
            Kind::Computed(signature) if self.signatures.is_fused(signature) => {
                let old = &self.words[(first_word + arity) as usize..];
                (Kind::Computed(old[0]), old[1], old[2])
            }
            _ => (kind, first_word, arity),
        }
    }

    /// Has `root` compute what it and the `absorbed` nodes did, from `args`. None of them is before `first`.
    /// What the root was follows its new arguments.
    pub(super) fn fuse(
        &mut self,
        first: NodeId,
        root: NodeId,
        signature: SignatureId,
        args: &[NodeId],
        absorbed: &[NodeId],
    ) {
        let Node { kind: Kind::Computed(old), first_word, arity, .. } = self[root] else { return };
        if self.words.len() + args.len() > MAX_ARENA || self.words.try_reserve(args.len() + 3).is_err() {
            return;
        }
        let node = &mut self.nodes[root as usize];
        (node.kind, node.first_word, node.arity) =
            (Kind::Computed(signature), self.words.len() as u32, args.len() as u32);
        self.words.extend_from_slice(args);
        self.words.extend([old, first_word, arity]);
        self.fused_words = (first, self.words.len());
        for &node in absorbed {
            let kind = &mut self.nodes[node as usize].kind;
            if let Kind::Computed(signature) = *kind {
                *kind = Kind::Absorbed(signature);
            }
        }
    }

    /// Makes every node from `first` on what it was recorded as.
    pub(super) fn unfuse(&mut self, first: NodeId) {
        for id in first..self.len() {
            let (parts, node) = (self.recorded_parts(id), &mut self.nodes[id as usize]);
            (node.kind, node.first_word, node.arity) = parts;
        }
    }

    /// Gives `to` the data or the details of `from`, if that is a node of the same kind and size.
    pub(super) fn overwrite(&mut self, to: NodeId, from: NodeId) -> Result<()> {
        let (old, new) = (self[to], self[from]);
        match (old.kind, new.kind) {
            (Kind::Input(to), Kind::Input(from)) if old.len() == new.len() => {
                self.inputs.copy_within(from as usize..(from + new.len()) as usize, to as usize);
            }
            (Kind::Computed(_), Kind::Computed(_))
                if (old.arity, old.details) == (new.arity, new.details) =>
            {
                let [to, from] = [old, new].map(|node| (node.first_word + node.arity) as usize);
                self.words.copy_within(from..from + new.details as usize, to);
            }
            _ => fail!(Usage, "the new contents do not fit the node"),
        }
        Ok(())
    }

    pub(crate) fn own_seed(&self, node: NodeId) -> Option<u64> {
        self.own_seeds.binary_search_by_key(&node, |&(node, _)| node).ok().map(|at| self.own_seeds[at].1)
    }

    #[inline]
    pub(crate) fn mark(&self) -> Mark {
        Mark {
            nodes: self.len(),
            words: self.words.len(),
            extents: self.extents.len(),
            inputs: self.inputs.len(),
            parameters: self.parameters.len(),
            snapshots: self.snapshots.len(),
            topologies: self.topologies.len(),
        }
    }

    /// Drops everything recorded since `mark`.
    pub(crate) fn truncate(&mut self, mark: Mark) {
        self.stretch += u64::from(mark.nodes < self.len());
        self.cut(mark);
    }

    #[inline]
    fn cut(&mut self, mark: Mark) {
        self.nodes.truncate(mark.nodes as usize);
        self.is_trained.truncate(mark.nodes as usize);
        if mark.nodes <= self.fused_words.0 {
            self.fused_words = (0, 0);
        }
        self.words.truncate(mark.words.max(self.fused_words.1));
        self.extents.truncate(mark.extents);
        self.inputs.truncate(mark.inputs);
        self.topologies.truncate(mark.topologies);
        if mark.snapshots < self.snapshots.len() || mark.parameters < self.parameters.len() {
            self.drop_parameters(mark);
        }
    }

    pub(crate) fn clear(&mut self) {
        self.truncate(Mark {
            nodes: 0,
            words: 0,
            extents: 0,
            inputs: 0,
            parameters: 0,
            snapshots: 0,
            topologies: 0,
        });
        self.own_seeds.clear();
        (self.holds_constant, self.has_effects) = (false, false);
        self.cells.clear();
        self.signatures.clear();
    }
}
