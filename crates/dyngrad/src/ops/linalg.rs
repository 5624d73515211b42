//! Products beyond rows times a matrix, and functions of square matrices.

use dyngrad_kernels::{AxisFunction, Transposed};

use crate::base::error::{Result, fail};
use crate::base::memory::{NODE_BYTES, check_fits};
use crate::base::shape::{Shape, broadcast, broadcast_index, checked_len};
use crate::graph::{Expr, Operand};

/// In a stack of at least so many products of up to so many multiplications, a node for each would cost the most.
const MANY_PRODUCTS: usize = 64;
const SMALL_PRODUCT: usize = 2048;

impl Expr<'_> {
    /// `matmul` with a stack of matrices on the right. Each pair is a node, and all of them make one step, unless
    /// they are many and small.
    pub(super) fn stacked_matmul(self, right: Self) -> Result<Self> {
        let (own, theirs) = (self.shape()?, right.symbolic_shape()?);
        let (right_stack, &[depth, width]) = theirs.split_last_chunk().expect("the caller saw a stack");
        let (left_stack, matrix) = own.split_at(own.len().saturating_sub(2));
        let Some(stack) = broadcast(left_stack, right_stack).filter(|_| own.last() == Some(&depth)) else {
            fail!(
                Shape,
                "shapes {own:?} and {theirs:?} do not multiply; expected [..., m, k] and [..., k, n] whose other axes broadcast"
            );
        };
        let shape = [&stack, &matrix[..matrix.len() - 1], &[width]].concat();
        if checked_len(&shape)? == 0 {
            return Ok(self.graph().zeros(&shape));
        }
        let (count, height) = (stack.iter().product(), matrix[..matrix.len() - 1].iter().product::<usize>());
        if count >= MANY_PRODUCTS && (1..=SMALL_PRODUCT).contains(&(height * width).saturating_mul(depth)) {
            let lines = |operand: Self, own_stack: &[usize], len: usize| {
                operand.reshape(&[own_stack, &[len]].concat()).broadcast_to(&[&stack[..], &[len]].concat())
            };
            let (left, right) =
                (lines(self, left_stack, height * depth), lines(right, right_stack, depth * width));
            let product = AxisFunction::Product(Transposed::Neither);
            return Ok(left.along_axis(product, Some(right), -1, |_| Ok(height * width)).reshape(&shape));
        }
        check_fits(count, 3 * NODE_BYTES)?;
        let matrices = |operand: Self, own_stack: &[usize], matrix: &[usize]| {
            let count = own_stack.iter().product();
            let flat = operand.reshape(&[&[count], matrix].concat());
            (0..count).map(|index| flat.select(0, index)).collect::<Vec<_>>()
        };
        let (lefts, rights) =
            (matrices(self, left_stack, matrix), matrices(right, right_stack, &[depth, width]));
        let products = (0..count).map(|index| {
            lefts[broadcast_index(index, &stack, left_stack)]
                .matmul(rights[broadcast_index(index, &stack, right_stack)])
        });
        Ok(self.graph().stack(products, 0).reshape(&shape))
    }

    /// Sums products over the last `axes` axes of `self` and the first `axes` of `other`, which must agree.
    /// With none it is the outer product.
    ///
    /// Python: `tensordot(x, other, axes=2)`.
    #[track_caller]
    pub fn tensordot(self, other: impl Operand, axes: usize) -> Self {
        self.graph().compose("tensordot", || {
            let other = self.graph().operand(other);
            let (own, theirs) = (self.symbolic_shape()?, other.symbolic_shape()?);
            let halves = theirs
                .split_at_checked(axes)
                .and_then(|(shared, rest)| Some((own.strip_suffix(shared)?, shared, rest)));
            let Some((leading, shared, trailing)) = halves else {
                fail!(Shape, "the last {axes} axes of {own:?} are not the first {axes} of {theirs:?}");
            };
            let depth = shared.iter().product();
            let rows = self.reshape(&[leading, &[depth]].concat());
            Ok(rows
                .matmul(other.reshape(&[depth, trailing.iter().product()]))
                .reshape(&[leading, trailing].concat()))
        })
    }

    /// `y[k] = Σᵢⱼ x[i] weight[i, j, k] other[j]`, for `[..., m]`, a weight of `[m, n, outputs]` and `[..., n]`.
    /// The leading axes broadcast.
    #[track_caller]
    pub fn bilinear(self, weight: impl Operand, other: Self) -> Self {
        self.graph().compose("bilinear", || {
            let weight = self.graph().operand(weight);
            let (sizes, widths) = (weight.symbolic_shape()?, [self.width()?, other.width()?]);
            if sizes.len() != 3 || sizes[..2] != widths {
                fail!(Shape, "the weight is {sizes:?}; expected [{}, {}, outputs]", widths[0], widths[1]);
            }
            Ok((self.tensordot(weight, 1) * other.expand_dims(-1)).sum_axis(-2))
        })
    }

    /// The inverse of each matrix in `[..., n, n]`, computed in `f64`. Where elimination meets a pivot of zero, it is NaN.
    #[track_caller]
    pub fn inverse(self) -> Self {
        self.graph().compose("inverse", || {
            Ok(self
                .matrices_as_rows()?
                .along_axis(AxisFunction::Inverse, None, -1, Ok)
                .reshape(&self.symbolic_shape()?))
        })
    }

    /// `ln |det x|` for each matrix in `[..., n, n]`, without those two axes.
    #[track_caller]
    pub fn log_abs_det(self) -> Self {
        self.graph().compose("log_abs_det", || {
            Ok(self
                .matrices_as_rows()?
                .along_axis(AxisFunction::LogDeterminant, None, -1, |_| Ok(1))
                .squeeze(-1))
        })
    }

    /// [`log_abs_det`](Self::log_abs_det), but NaN where the determinant is negative.
    pub(crate) fn log_det(self) -> Self {
        self.graph().compose("log_det", || {
            let sign =
                self.matrices_as_rows()?.along_axis(AxisFunction::DeterminantSign, None, -1, |_| Ok(1));
            Ok(self.log_abs_det() + sign.squeeze(-1).ln())
        })
    }

    fn matrices_as_rows(self) -> Result<Self> {
        match &self.symbolic_shape()?[..] {
            [stack @ .., rows, columns] if rows == columns => {
                Ok(self.reshape(&stack.iter().copied().chain([rows * columns]).collect::<Shape>()))
            }
            shape => fail!(Shape, "the expression is {shape:?}; expected square matrices"),
        }
    }
}
