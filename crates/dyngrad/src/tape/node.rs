//! One record on a tape.

use smallvec::SmallVec;

use super::SignatureId;

pub(crate) type NodeId = u32;
pub(crate) type Nodes = SmallVec<[NodeId; 8]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// Data that starts at this offset among the tape's inputs.
    Input(u32),
    /// The value of the parameter with this number. Its attribute is its place among the snapshots.
    Parameter(u32),
    /// The parameter with this number as a source of lookups, with the same attribute. It has no value.
    Table(u32),
    /// An argument of a trace.
    Argument,
    Reshape,
    /// A range of an axis that needs no copy. The attributes are the axis and the start.
    Slice,
    /// One of the results that a fused node holds side by side, from this column on.
    Part(u32),
    Computed(SignatureId),
}

/// What an expression's elements are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dtype {
    /// `f32`
    Float32,
    /// `i32`. Integers have no gradient.
    Int32,
}

/// Where a node's rows lie within the node that owns them. A node that is not a view is its own base.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct View {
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
    pub view: View,
    pub(super) shape: ShapeRef,
    /// The tape's clock when it was recorded. It tells this node from one that had its number before a rollback.
    /// A lowered node has its [origin](super::Tape::origin) here.
    pub(super) generation: u32,
    /// The arguments start here in `Tape::words`, and the attributes follow them.
    pub(super) first_word: u32,
    pub(super) arity: u32,
    pub(super) attributes: u32,
}

impl Node {
    pub(crate) fn len(&self) -> u32 {
        self.rows * self.width
    }

    pub(crate) fn rank(&self) -> u32 {
        self.shape.rank.into()
    }

    #[inline(always)]
    pub(crate) fn dtype(&self) -> Dtype {
        self.shape.dtype
    }

    #[inline(always)]
    pub(crate) fn is_integer(&self) -> bool {
        self.shape.dtype == Dtype::Int32
    }

    pub(crate) fn is_view(&self) -> bool {
        matches!(self.kind, Kind::Reshape | Kind::Slice | Kind::Part(_))
    }

    pub(crate) fn is_computed(&self) -> bool {
        matches!(self.kind, Kind::Computed(_))
    }
}

/// A shape in `Tape::extents`, with the type of its elements. Nodes share one where they can.
#[derive(Clone, Copy, Debug)]
pub(super) struct ShapeRef {
    pub first: u32,
    pub rank: u8,
    pub dtype: Dtype,
    /// Whether it is in `Tape::matrices` instead.
    pub is_lowered: bool,
}

/// A checked shape, ready for a node. A new one holds floats.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub(super) shape: ShapeRef,
    pub(super) rows: u32,
    pub(super) width: u32,
}

impl Size {
    #[inline(always)]
    pub(crate) fn of_type(self, dtype: Dtype) -> Self {
        Self { shape: ShapeRef { dtype, ..self.shape }, ..self }
    }
}

/// A node, for as long as no rollback drops it.
#[derive(Clone, Copy, Debug)]
pub struct Handle {
    pub(crate) index: u32,
    pub(crate) generation: u32,
}
