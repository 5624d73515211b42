//! Adds nodes to a tape.

use dyngrad_kernels::{LINE_FLOATS, ask_for_huge_pages, word_of};
use dyngrad_topology::Topology;

use super::operations::Key;
use super::{Dtype, Group, Kind, MAX_NODES, Node, NodeId, Size, Tape, View};
use crate::base::error::{Result, fail};
use crate::base::memory::reserve;

/// Leaves room for one more node's entries in an arena that is indexed with 32 bits.
const MAX_ARENA: usize = u32::MAX as usize - 64;

/// An input of this many floats starts on a cache line, so that gathering its rows reads no more lines than it must.
const LARGE_INPUT: usize = 4096;

pub(super) const NODES_AHEAD: NodeId = 6;

/// Extents are added ahead of their node, and unchecked, so there is always room for this many.
const SPARE_EXTENTS: usize = 64;

impl Tape {
    /// For one more node, with so many arguments and attributes.
    #[inline(always)]
    fn make_room(&mut self, words: usize) -> Result<()> {
        let has_room = self.nodes.len() < self.nodes.capacity().min(MAX_NODES as usize)
            && self.words.len() + words <= self.words.capacity().min(MAX_ARENA)
            && self.extents.len() + SPARE_EXTENTS <= self.extents.capacity().min(MAX_ARENA);
        if has_room { Ok(()) } else { self.grow([1, words, 0]) }
    }

    /// For all that `other` has. Its leaves may add their extents again.
    pub(super) fn make_room_for(&mut self, other: &Self) -> Result<()> {
        self.grow([other.nodes.len(), other.words.len(), 2 * other.extents.len()])
    }

    #[cold]
    fn grow(&mut self, [nodes, words, extents]: [usize; 3]) -> Result<()> {
        if self.nodes.len() + nodes > MAX_NODES as usize
            || (self.extents.len() + extents + SPARE_EXTENTS).max(self.words.len() + words) > MAX_ARENA
        {
            fail!(Memory, "the graph is full at {} nodes", self.len());
        }
        reserve(&mut self.nodes, nodes)?;
        reserve(&mut self.words, words)?;
        reserve(&mut self.extents, extents + SPARE_EXTENTS)
    }

    /// Records a node that computes an operation.
    #[inline(always)]
    pub(crate) fn record(
        &mut self,
        key: impl Key,
        group: Group,
        size: Size,
        args: &[NodeId],
        attributes: &[u32],
    ) -> Result<NodeId> {
        let signature = self.signatures.intern(key, group);
        self.push(Kind::Computed(signature), size, args, attributes)
    }

    pub(crate) fn push_argument(&mut self, shape: &[usize], dtype: Dtype) -> Result<NodeId> {
        let size = self.size(shape)?.of_type(dtype);
        self.push(Kind::Argument, size, &[], &[])
    }

    /// The attribute by which a node refers to `topology`.
    pub(crate) fn push_topology(&mut self, topology: &Topology) -> u32 {
        self.topologies.push(topology.clone());
        self.topologies.len() as u32 - 1
    }

    /// Records a node that owns its rows.
    #[inline(always)]
    pub(crate) fn push(
        &mut self,
        kind: Kind,
        size: Size,
        args: &[NodeId],
        attributes: &[u32],
    ) -> Result<NodeId> {
        self.push_at(View { base: self.len(), offset: 0, stride: size.width }, kind, size, args, attributes)
    }

    #[inline(always)]
    pub(super) fn push_at(
        &mut self,
        view: View,
        kind: Kind,
        size: Size,
        args: &[NodeId],
        attributes: &[u32],
    ) -> Result<NodeId> {
        let (node, first_word) = (self.len(), self.words.len());
        self.make_room(args.len() + attributes.len())?;
        // A front end's lock waits for these writes, so their lines should be here by then.
        self.prefetch(node + NODES_AHEAD);
        self.words.extend(args.iter().copied());
        self.words.extend(attributes.iter().copied());
        self.nodes.push(Node {
            kind,
            rows: size.rows,
            width: size.width,
            view,
            shape: size.shape,
            generation: self.generation(),
            first_word: first_word as u32,
            arity: args.len() as u32,
            attributes: attributes.len() as u32,
        });
        Ok(node)
    }

    /// Records a node that differs from `like` only in its arguments. They must have the same layout.
    #[inline(always)]
    pub(crate) fn push_like(&mut self, like: NodeId, args: impl Iterator<Item = NodeId>) -> Result<NodeId> {
        let (node, first_word, old) = (self.len(), self.words.len(), self[like]);
        self.make_room((old.arity + old.attributes) as usize)?;
        self.words.extend(args);
        if old.attributes > 0 {
            let attributes = (old.first_word + old.arity) as usize;
            self.words.extend_from_within(attributes..attributes + old.attributes as usize);
        }
        let base = if old.view.base == like { node } else { self[self.words[first_word]].view.base };
        let (view, generation) = (View { base, ..old.view }, self.generation());
        self.nodes.push(Node { view, generation, first_word: first_word as u32, ..old });
        Ok(node)
    }

    /// Records an input, whose elements `fill` appends to the vector.
    pub(crate) fn push_input(
        &mut self,
        shape: &[usize],
        fill: impl FnOnce(&mut Vec<f32>, usize),
    ) -> Result<NodeId> {
        self.push_words(shape, Dtype::Float32, fill)
    }

    pub(crate) fn push_integers(
        &mut self,
        shape: &[usize],
        values: impl Iterator<Item = i32>,
    ) -> Result<NodeId> {
        self.push_words(shape, Dtype::Int32, |inputs, _| inputs.extend(values.map(word_of)))
    }

    pub(super) fn push_words(
        &mut self,
        shape: &[usize],
        dtype: Dtype,
        fill: impl FnOnce(&mut Vec<f32>, usize),
    ) -> Result<NodeId> {
        let size = self.size(shape)?.of_type(dtype);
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

    /// Gives `to` the data or the attributes of `from`, if that is a node of the same kind and size.
    pub(crate) fn overwrite(&mut self, to: NodeId, from: NodeId) -> Result<()> {
        let (old, new) = (self[to], self[from]);
        match (old.kind, new.kind) {
            (Kind::Input(to), Kind::Input(from)) if old.len() == new.len() => {
                self.inputs.copy_within(from as usize..(from + new.len()) as usize, to as usize);
            }
            (Kind::Computed(_), Kind::Computed(_))
                if (old.arity, old.attributes) == (new.arity, new.attributes) =>
            {
                let [to, from] = [old, new].map(|node| (node.first_word + node.arity) as usize);
                self.words.copy_within(from..from + new.attributes as usize, to);
            }
            _ => fail!(Usage, "the new contents do not fit the node"),
        }
        Ok(())
    }
}
