//! Indices and labels, which are checked when they are recorded.

use dyngrad_topology::Id;
use smallvec::{SmallVec, smallvec};

use crate::base::error::{Result, fail};
use crate::base::memory::check_fits;
use crate::base::shape::{Shape, as_index, split_rows};
use crate::graph::{Expr, Graph, Recorder};
use crate::tape::{Kind, Node};

/// About what recording takes for each index, in all its copies.
pub const INDEX_BYTES: usize = 32;

/// One index or many: a `usize` or an array of them, a slice or `&Vec` of any [`Id`], or an [`Expr`].
///
/// An expression must be an input of whole numbers, or a view of one. That is how indices reach a [`Cell`](crate::Cell).
pub trait Indices: sealed::ToIndices {}

impl<T: sealed::ToIndices> Indices for T {}

/// Indices in row-major order, and the shape that they come in.
pub struct IndexList {
    pub(super) values: SmallVec<[usize; 4]>,
    pub(super) shape: Shape,
}

impl IndexList {
    /// `values` must have an index for each position in `shape`.
    pub fn new(values: SmallVec<[usize; 4]>, shape: &[usize]) -> Self {
        assert_eq!(values.len(), shape.iter().product::<usize>());
        Self { values, shape: shape.into() }
    }

    pub(crate) fn into_values(self) -> Vec<usize> {
        self.values.into_vec()
    }

    /// Whether there is an index for each position in `shape`, either in that shape or as a flat list.
    pub(super) fn has_one_for_each(&self, shape: &[usize]) -> bool {
        self.values.len() == shape.iter().product::<usize>()
            && (self.shape.len() <= 1 || self.shape[..] == *shape)
    }

    /// The indices as a class for each row of an array of `shape`.
    #[inline]
    pub(super) fn as_labels(&self, shape: &[usize], classes: usize) -> Result<SmallVec<[u32; 4]>> {
        let leading = split_rows(shape).0;
        if !self.has_one_for_each(leading) {
            fail!(
                Shape,
                "the scores are {shape:?} but the labels are {:?}; expected {leading:?}",
                self.shape
            );
        }
        self.below(classes).or_else(|label| {
            fail!(Index, "label {label} is out of range for scores of {shape:?}, with {classes} classes")
        })
    }

    /// The indices as a node's attributes, or else the first that is not below `bound`.
    #[inline]
    pub(super) fn below(&self, bound: usize) -> Result<SmallVec<[u32; 4]>, usize> {
        self.values.iter().map(|&index| if index < bound { Ok(index as u32) } else { Err(index) }).collect()
    }
}

impl Graph {
    /// The indices in an input, or `None` for a value that must be computed first.
    pub(crate) fn input_indices(&self, expr: Expr<'_>) -> Result<Option<IndexList>> {
        self.with_recorder(|recorder| {
            let node = recorder.resolve(expr)?;
            let tape = recorder.tape();
            let is_input = matches!(tape[tape[node].view.base].kind, Kind::Input(_));
            if is_input {
                recorder.forbid_tracing();
            }
            is_input.then(|| sealed::ToIndices::to_index_list(expr, recorder)).transpose()
        })
    }

    /// A class for each row of an array of `shape`, for use within a composed operation.
    ///
    /// Python: `numpy.asarray(labels)`.
    pub fn labels_for(&self, labels: impl Indices, shape: &[usize], classes: usize) -> Result<Vec<usize>> {
        let labels = self.with_recorder(|recorder| labels.to_index_list(recorder))?;
        labels.as_labels(&[split_rows(shape).0, &[classes]].concat(), classes)?;
        Ok(labels.values.into_vec())
    }
}

mod sealed {
    use super::*;

    pub trait ToIndices {
        fn to_index_list(self, recorder: &mut Recorder<'_, '_>) -> Result<IndexList>;
    }

    impl ToIndices for IndexList {
        #[inline]
        fn to_index_list(self, _: &mut Recorder<'_, '_>) -> Result<IndexList> {
            Ok(self)
        }
    }

    impl ToIndices for usize {
        #[inline]
        fn to_index_list(self, _: &mut Recorder<'_, '_>) -> Result<IndexList> {
            Ok(IndexList { values: smallvec![self], shape: Shape::new() })
        }
    }

    impl<I: Id> ToIndices for &[I] {
        fn to_index_list(self, _: &mut Recorder<'_, '_>) -> Result<IndexList> {
            check_fits(self.len(), INDEX_BYTES)?;
            let mut values = SmallVec::with_capacity(self.len());
            for &index in self {
                values.push(index.try_into().or_else(|_| fail!(Index, "index {index} is out of range"))?);
            }
            Ok(IndexList { values, shape: smallvec![self.len()] })
        }
    }

    impl<I: Id> ToIndices for &Vec<I> {
        fn to_index_list(self, recorder: &mut Recorder<'_, '_>) -> Result<IndexList> {
            self.as_slice().to_index_list(recorder)
        }
    }

    impl<const N: usize> ToIndices for &[usize; N] {
        fn to_index_list(self, recorder: &mut Recorder<'_, '_>) -> Result<IndexList> {
            self.as_slice().to_index_list(recorder)
        }
    }

    impl<const N: usize> ToIndices for [usize; N] {
        fn to_index_list(self, recorder: &mut Recorder<'_, '_>) -> Result<IndexList> {
            self.as_slice().to_index_list(recorder)
        }
    }

    impl ToIndices for Expr<'_> {
        fn to_index_list(self, recorder: &mut Recorder<'_, '_>) -> Result<IndexList> {
            let node = recorder.resolve(self)?;
            let tape = recorder.tape();
            let Node { view, rows, width, .. } = tape[node];
            let Kind::Input(first) = tape[view.base].kind else {
                fail!(
                    Usage,
                    "indices must be an input, not a computed value, so that they can be checked at once"
                );
            };
            check_fits((rows * width) as usize, INDEX_BYTES)?;
            let offsets = (0..rows).flat_map(|row| (0..width).map(move |column| row * view.stride + column));
            let data = offsets.map(|offset| tape.inputs[(first + view.offset + offset) as usize]);
            Ok(IndexList {
                values: data.map(as_index).collect::<Result<_>>()?,
                shape: tape.shape(node).into(),
            })
        }
    }
}
