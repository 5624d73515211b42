//! Indices and labels, which are checked when they are recorded.

use smallvec::{SmallVec, smallvec};

use crate::error::{Result, fail};
use crate::graph::{Expr, Kind, Node, Recorder};
use crate::shape::Shape;

/// One index or many: a `usize`, a slice, array or `&Vec` of them, or an [`Expr`].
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
    /// Whether there is an index for each position in `shape`, either in that shape or as a flat list.
    pub(super) fn has_one_for_each(&self, shape: &[usize]) -> bool {
        self.values.len() == shape.iter().product::<usize>()
            && (self.shape.len() <= 1 || self.shape[..] == *shape)
    }

    /// The indices as a node's details, or else the first that is not below `bound`.
    #[inline]
    pub(super) fn below(&self, bound: usize) -> Result<SmallVec<[u32; 4]>, usize> {
        self.values.iter().map(|&index| if index < bound { Ok(index as u32) } else { Err(index) }).collect()
    }
}

mod sealed {
    use super::*;

    pub trait ToIndices {
        fn to_indices(self, recorder: &mut Recorder<'_, '_>) -> Result<IndexList>;
    }

    impl ToIndices for usize {
        #[inline]
        fn to_indices(self, _: &mut Recorder<'_, '_>) -> Result<IndexList> {
            Ok(IndexList { values: smallvec![self], shape: Shape::new() })
        }
    }

    impl ToIndices for &[usize] {
        fn to_indices(self, _: &mut Recorder<'_, '_>) -> Result<IndexList> {
            Ok(IndexList { values: SmallVec::from_slice(self), shape: smallvec![self.len()] })
        }
    }

    impl ToIndices for &Vec<usize> {
        fn to_indices(self, recorder: &mut Recorder<'_, '_>) -> Result<IndexList> {
            self.as_slice().to_indices(recorder)
        }
    }

    impl<const N: usize> ToIndices for &[usize; N] {
        fn to_indices(self, recorder: &mut Recorder<'_, '_>) -> Result<IndexList> {
            self.as_slice().to_indices(recorder)
        }
    }

    impl<const N: usize> ToIndices for [usize; N] {
        fn to_indices(self, recorder: &mut Recorder<'_, '_>) -> Result<IndexList> {
            self.as_slice().to_indices(recorder)
        }
    }

    impl ToIndices for Expr<'_> {
        fn to_indices(self, recorder: &mut Recorder<'_, '_>) -> Result<IndexList> {
            /// Above this, an `f32` may be the rounded form of another whole number.
            const EXACT: f32 = (1 << f32::MANTISSA_DIGITS) as f32;
            let node = recorder.resolve(self)?;
            let tape = recorder.tape();
            let Node { home, rows, width, .. } = tape[node];
            let Kind::Input(first) = tape[home.base].kind else {
                fail!(
                    Usage,
                    "indices must be an input, not a computed value, so that they can be checked at once"
                );
            };
            let offsets = (0..rows).flat_map(|row| (0..width).map(move |column| row * home.stride + column));
            let data: Vec<f32> =
                offsets.map(|offset| tape.inputs[(first + home.offset + offset) as usize]).collect();
            if let Some(bad) =
                data.iter().find(|&&value| !(0.0..EXACT).contains(&value) || value.fract() != 0.0)
            {
                fail!(Index, "index {bad} is not a whole number from 0 to {}", EXACT - 1.0);
            }
            Ok(IndexList {
                values: data.iter().map(|&value| value as usize).collect(),
                shape: tape.shape(node).into(),
            })
        }
    }
}
