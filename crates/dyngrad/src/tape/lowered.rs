//! A second list of nodes for the same tables: what the recorded nodes are lowered to, before they are planned.

use super::node::ShapeRef;
use super::{Dtype, Kind, Node, NodeId, Tape, View};
use crate::base::memory::{extend, make_room};

impl Tape {
    /// Exchanges everything but the nodes.
    pub(crate) fn swap_tables(&mut self, other: &mut Self) {
        std::mem::swap(self, other);
        std::mem::swap(&mut self.nodes, &mut other.nodes);
        std::mem::swap(&mut self.words, &mut other.words);
        std::mem::swap(&mut self.matrices, &mut other.matrices);
    }

    /// Appends a node that has the value of `origin` on the `recorded` tape. Only within `fallibly`.
    #[inline(always)]
    pub(crate) fn push_lowered(
        &mut self,
        recorded: &Self,
        origin: NodeId,
        kind: Kind,
        args: impl ExactSizeIterator<Item = NodeId>,
    ) -> NodeId {
        let (old, node, first_word, arity) = (recorded[origin], self.len(), self.words.len(), args.len());
        make_room(&mut self.nodes, 1);
        make_room(&mut self.words, arity + old.attributes as usize);
        self.words.extend(args);
        if old.attributes > 0 {
            self.words.extend_from_slice(recorded.attributes(origin));
        }
        let base = if old.view.base == origin { node } else { self[self.words[first_word]].view.base };
        let (view, first_word, arity) = (View { base, ..old.view }, first_word as u32, arity as u32);
        self.nodes.push(Node { kind, view, generation: origin, first_word, arity, ..old });
        node
    }

    /// Appends a node that makes the value of `origin` in another way. Only within `fallibly`.
    pub(crate) fn push_instead(
        &mut self,
        recorded: &Self,
        origin: NodeId,
        kind: Kind,
        args: &[NodeId],
        attributes: &[u32],
    ) -> NodeId {
        let old = recorded[origin];
        let view = View { base: self.len(), ..old.view };
        self.push_node(Node { kind, view, generation: origin, ..old }, args, attributes)
    }

    /// Appends a matrix that is a part of the work for `origin`. Only within `fallibly`.
    pub(crate) fn push_matrix(
        &mut self,
        origin: NodeId,
        kind: Kind,
        ([rows, width], dtype): ([u32; 2], Dtype),
        args: &[NodeId],
        attributes: &[u32],
    ) -> NodeId {
        let (node, shape) =
            (self.len(), ShapeRef { first: self.matrices.len() as u32, rank: 2, dtype, is_lowered: true });
        let view = View { base: node, offset: 0, stride: width };
        let record = Node {
            kind,
            rows,
            width,
            view,
            shape,
            generation: origin,
            first_word: 0,
            arity: 0,
            attributes: 0,
        };
        extend(&mut self.matrices, [(node, [rows as usize, width as usize])]);
        self.push_node(record, args, attributes)
    }

    /// The first `count` rows of such a matrix.
    pub(crate) fn push_rows(&mut self, origin: NodeId, matrix: NodeId, count: usize) -> NodeId {
        let Node { rows, width, .. } = self[matrix];
        if count == rows as usize {
            return matrix;
        }
        self.push_slice(origin, matrix, [count as u32, width], [0, 0])
    }

    /// `width` columns of such a matrix.
    pub(crate) fn push_columns(&mut self, origin: NodeId, matrix: NodeId, first: u32, width: u32) -> NodeId {
        self.push_slice(origin, matrix, [self[matrix].rows, width], [1, first])
    }

    fn push_slice(
        &mut self,
        origin: NodeId,
        matrix: NodeId,
        shape: [u32; 2],
        place @ [_, offset]: [u32; 2],
    ) -> NodeId {
        let (view, dtype) = (self[matrix].view, self[matrix].dtype());
        let node = self.push_matrix(origin, Kind::Slice, (shape, dtype), &[matrix], &place);
        self.nodes[node as usize].view = View { offset: view.offset + offset, ..view };
        node
    }

    fn push_node(&mut self, record: Node, args: &[NodeId], attributes: &[u32]) -> NodeId {
        let [first_word, arity, count] =
            [self.words.len(), args.len(), attributes.len()].map(|len| len as u32);
        make_room(&mut self.words, args.len() + attributes.len());
        self.words.extend_from_slice(args);
        self.words.extend_from_slice(attributes);
        extend(&mut self.nodes, [Node { first_word, arity, attributes: count, ..record }]);
        self.len() - 1
    }

    /// The recorded node that a lowered one was made for.
    #[inline]
    pub(crate) fn origin(&self, lowered: NodeId) -> NodeId {
        self[lowered].generation
    }

    /// Drops the lowered nodes from `len` on.
    pub(crate) fn truncate_lowered(&mut self, len: NodeId) {
        self.matrices.truncate(self.matrices.partition_point(|&(node, _)| node < len));
        if let Some(first) = self.nodes.get(len as usize) {
            self.words.truncate(first.first_word as usize);
            self.nodes.truncate(len as usize);
        }
    }
}
