//! Every operation that a node can compute, as plain data.
//!
//! An operation holds what its nodes must share to run as one step, and nothing else: no number of rows, no index
//! and no address. `primitives/` says how each is checked and planned.

use std::hash::{Hash, Hasher};

use dyngrad_kernels::{self as kernels, AxisFunction, Domain, Operator, Reducer};
use smallvec::SmallVec;

use super::{Dtype, Formula, Kind, Line, SignatureId};
use crate::base::source::CallSite;

/// One of the structs below.
pub(crate) trait Key: Hash + Into<Operation> {
    /// Tells it from the others in a hash.
    const TAG: u8;

    fn is(&self, operation: &Operation) -> bool;
}

macro_rules! operations {
    ($($name:ident),* $(,)?) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Operation {
            $($name($name)),*
        }

        enum Tag {
            $($name),*
        }

        $(
            impl From<$name> for Operation {
                fn from(key: $name) -> Self {
                    Self::$name(key)
                }
            }

            impl Key for $name {
                const TAG: u8 = Tag::$name as u8;

                #[inline(always)]
                fn is(&self, operation: &Operation) -> bool {
                    matches!(operation, Operation::$name(other) if other == self)
                }
            }
        )*
    };
}

operations! {
    Unary, Binary, Fused, Stacked, Product, Products, JoinColumns, GatherRows, SumRows, SumColumns, Softmax, Lookup, Random,
    Transpose, AlongAxis, Attention, Messages, Segments, EdgeSoftmax, Track, Custom, CheckIndices, Scan,
}

/// What drawings call an operation. It takes no part in comparisons.
#[derive(Clone, Copy, Debug, Eq)]
pub(crate) struct Name(pub &'static str);

impl PartialEq for Name {
    #[inline]
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Hash for Name {
    #[inline]
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// A node's argument, from some column on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Columns {
    pub arg: usize,
    pub first: u32,
}

/// A function of each element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Unary {
    pub name: Name,
    pub function: kernels::Unary,
    pub width: u32,
}

/// A function of each pair of elements. A width of 1 is repeated across the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Binary {
    pub name: Name,
    pub function: kernels::Binary,
    pub widths: [u32; 2],
}

/// A formula over rows of `width`. With several results, the node holds them side by side.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Fused {
    pub width: u32,
    /// One for each input of the formula.
    pub inputs: Vec<FusedInput>,
    pub formula: Formula,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FusedInput {
    pub source: Columns,
    /// Whether it is one column, repeated across the row.
    pub repeated: bool,
}

/// The rows that a [`Unary`] or [`Binary`] makes of each group of arguments in turn. Only fusion makes one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stacked(pub Box<Operation>);

/// Rows of `depth` times a matrix. The arguments are the rows, the matrix and any bias.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Product {
    pub depth: u32,
    pub width: u32,
    pub has_bias: bool,
    /// Whether the matrix is given as its transpose. Only fusion and derivatives make such a product.
    pub transposed: bool,
}

/// Merged products, side by side.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Products {
    /// The left factors, with their widths.
    pub inputs: Vec<(Columns, u32)>,
    pub sums: Vec<ProductSum>,
}

/// `Σ terms + Σ addends`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ProductSum {
    pub width: u32,
    pub terms: Vec<ProductTerm>,
    pub addends: Vec<Columns>,
}

/// One of the inputs times as many rows of argument `weights`, from `first_row` on, or else times its transpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ProductTerm {
    pub input: usize,
    pub weights: usize,
    pub first_row: u32,
    pub transposed: bool,
}

/// Arguments of these widths, side by side.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct JoinColumns {
    pub widths: SmallVec<[u32; 8]>,
}

/// Whole rows of the arguments, one after another. A node's attributes are one of the modes below, and then what
/// that mode lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct GatherRows {
    pub width: u32,
}

impl GatherRows {
    /// An axis. The arguments take turns, once for each entry of the axes before it.
    pub(crate) const INTERLEAVE: u32 = 0;
    /// The first row, and then the distance in rows between the entries of each axis but the last, as an `i32`.
    pub(crate) const STRIDED: u32 = 1;
    /// An axis, and then the entries of it to take, unless a second argument has those.
    pub(crate) const TAKE: u32 = 2;
    /// For each row, an argument and a row of it.
    pub(crate) const PICK: u32 = 3;
}

/// Each row of the result is a sum of rows. A node with an axis as its attribute sums along it, and one without sums
/// its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SumRows {
    pub width: u32,
}

/// Sums each row of `width`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SumColumns {
    pub width: u32,
}

/// Softmax over the last axis, or a relative. A cross-entropy's attributes are its labels, unless a second argument
/// has those.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Softmax {
    pub kind: kernels::Softmax,
    pub width: u32,
}

/// A node's argument is the table, and its attributes are the entries, unless a second argument has those.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Lookup {
    pub entry_len: u32,
}

/// Its argument as integers that lie within an axis, whose length is the node's attribute. A plan pauses here to learn
/// them, so that the steps which take them are planned as they are for indices that were known all along.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CheckIndices {
    /// Whether negative ones count from the end.
    pub from_end: bool,
    pub site: CallSite,
}

/// A node's attributes are the two halves of its ordinal, its distribution, and the bits of a mask's rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Random;

/// Transposes matrices of `height` by `width`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Transpose {
    pub height: u32,
    pub width: u32,
}

/// A function of all the elements along one axis, such as a sort. A node has one or two arguments, and its attribute
/// is the axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AlongAxis {
    pub function: AxisFunction,
    pub is_last_axis: bool,
    /// Of the first argument, the last one, and the result.
    pub widths: [u32; 3],
}

/// A node's arguments are the queries, keys and values, and then any mask, bias and seed for dropout. Within graphs,
/// its attributes are their numbers of nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Attention {
    pub heads: u32,
    pub key_heads: u32,
    pub causal: bool,
    pub has_mask: bool,
    pub bias: Option<HeadAxis>,
    pub dropout_bits: u32,
    pub widths: [u32; 3],
}

/// Where a bias of attention has its heads, beside the axes of the queries and keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum HeadAxis {
    BeforePairs,
    Last,
}

/// Combines one or two matrices along edges, and reduces the messages. A node's attribute is its topology's number.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Messages {
    pub operator: Operator,
    pub reducer: Reducer,
    /// What each operand has a row for.
    pub domains: [Domain; 2],
    /// The shape of a row of the result, and then of each operand. All have one rank.
    pub extents: SmallVec<[usize; 6]>,
}

/// Reduces the rows of a matrix that have the same index. The indices are a node's attributes, or its second argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Segments {
    pub reducer: Reducer,
    pub width: u32,
}

/// Softmax over the edges into each node. A node's attribute is its topology's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct EdgeSoftmax {
    pub width: u32,
}

/// Moves a running average towards a vector, and has the vector's value. A node's arguments are the vector and the
/// average, as a table so that it holds no version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Track {
    pub width: u32,
    pub share_bits: u32,
}

/// One step, repeated along sequences. A node's attribute is a part of the state, and its value is that part after each
/// step. The nodes for all parts follow one another. They are unrolled as they are lowered.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Scan {
    /// By argument. The first are the parts of the state, and a sequence follows them.
    pub args: Vec<ScanArg>,
    pub step: Vec<ScanNode>,
    /// By part: its next value, numbered as a node's arguments are.
    pub results: Vec<u32>,
    /// By value, numbered likewise: the signature that gathers its rows.
    pub gathers: Vec<SignatureId>,
    pub backwards: bool,
    pub output: ScanOutput,
}

impl Scan {
    /// The parts that have a node.
    pub(crate) fn node_count(&self) -> usize {
        if self.output == ScanOutput::All { self.results.len() } else { 1 }
    }

    /// The row that a sequence of `len` has at a position, and the reverse.
    #[inline]
    pub(crate) fn row_at(&self, time: usize, len: usize) -> usize {
        if self.backwards { len - 1 - time } else { time }
    }
}

/// What a scan gives of its state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ScanOutput {
    All,
    First,
    /// The first part after the last step alone.
    LastOfFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ScanArg {
    State,
    /// A row for each step.
    Sequence,
    /// One row for all steps.
    Row,
    /// The same, which only operations that broadcast read.
    Broadcast,
    Weights,
}

/// A node of one row.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ScanNode {
    /// A view is a [`Kind::Part`].
    pub kind: Kind,
    pub width: u32,
    pub dtype: Dtype,
    /// The scan's arguments come first in these numbers, and then the nodes of the step.
    pub args: SmallVec<[u32; 4]>,
}

/// A user's operation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Custom {
    /// Its place in the tape's table of them.
    pub number: u32,
    pub arg_widths: SmallVec<[u32; 4]>,
    pub width: u32,
}

impl Operation {
    /// Whether all the nodes of a step must have the same table.
    pub(crate) fn reads_one_table(&self) -> bool {
        matches!(self, Self::Lookup(_) | Self::Track(_))
    }

    /// If false, its result is a constant to all differentiation, which does not look behind it.
    #[inline]
    pub(crate) fn passes_gradient(&self) -> bool {
        use AxisFunction::*;
        match self {
            Self::Unary(_) | Self::Binary(_) => self.fusable().is_some(),
            Self::Fused(fused) => fused.formula.lines.last().is_some_and(|line| line.has_gradient()),
            Self::Stacked(Stacked(parts)) => parts.passes_gradient(),
            Self::AlongAxis(AlongAxis { function, .. }) => !matches!(
                function,
                Largest
                    | Smallest
                    | Peak
                    | SparsemaxSupport
                    | AtBound
                    | DeterminantSign
                    | LargestInteger
                    | SmallestInteger
                    | IntegerSum
                    | IntegerCumsum
            ),
            Self::Track(_) | Self::CheckIndices(_) => false,
            _ => true,
        }
    }

    /// The function of a node's arguments, if it is one elementwise operation that has a gradient.
    #[inline]
    pub(crate) fn fusable(&self) -> Option<Line> {
        let line = match *self {
            Self::Unary(Unary { function, .. }) => Line::Unary(function, 0),
            Self::Binary(Binary { function, .. }) => Line::Binary(function, 0, 1),
            _ => return None,
        };
        line.has_gradient().then_some(line)
    }
}
