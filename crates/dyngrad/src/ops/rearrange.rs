//! Rearranging elements: permuting axes, repeating, padding and cutting windows.

use crate::base::error::{Result, fail};
use crate::base::shape::{Shape, broadcast, resolve_axis, split_rows};
use crate::graph::Expr;
use crate::primitives::transpose::transpose;
use crate::tape::{Dtype, row_strides};

impl Expr<'_> {
    /// A copy of whole rows. `edit` turns the shape and its row strides into the result's.
    pub(super) fn restrided(self, edit: impl FnOnce(&mut Shape, &mut Shape)) -> Self {
        self.restrided_from(0, edit)
    }

    /// The same, from row `first`. A stride may then have wrapped round to go backwards.
    fn restrided_from(self, first: usize, edit: impl FnOnce(&mut Shape, &mut Shape)) -> Self {
        self.graph().record("rearrange", |recorder| {
            let node = recorder.node(self)?;
            let tape = recorder.tape();
            let (mut shape, mut strides) =
                (Shape::from_slice(tape.shape(node)), row_strides(tape.shape(node)));
            edit(&mut shape, &mut strides);
            let size = tape.size(&shape)?;
            tape.copy_strided(node, size, first, &strides)
        })
    }

    /// Puts the axes before the last in this order.
    fn with_leading_axes(self, order: &[usize]) -> Self {
        if order.is_sorted() {
            return self;
        }
        self.restrided(|shape, strides| {
            let old = shape.clone();
            shape.iter_mut().zip(order).for_each(|(extent, &axis)| *extent = old[axis]);
            *strides = order.iter().map(|&axis| strides[axis]).collect();
        })
    }

    fn permuted(self, order: &[usize]) -> Result<Self> {
        let shape = self.symbolic_shape()?;
        if order.iter().filter(|&&axis| shape[axis] != 1).is_sorted() {
            return Ok(self.reshape(&order.iter().map(|&axis| shape[axis]).collect::<Shape>()));
        }
        let last = order.len() - 1;
        let (leading, new_last) = (&order[..last], order[last]);
        if new_last == last {
            return Ok(self.with_leading_axes(leading));
        }
        // Only a matrix transpose can move the last axis, so its successor goes next to it first.
        let mut staged: Shape =
            leading.iter().copied().filter(|&axis| axis != last).chain([new_last]).collect();
        let swapped = self.with_leading_axes(&staged).matrix_transpose();
        staged[last - 1] = last;
        let places: Shape =
            leading.iter().filter_map(|axis| staged.iter().position(|at| at == axis)).collect();
        Ok(swapped.with_leading_axes(&places))
    }

    /// Reorders the axes: axis `i` of the result is axis `axes[i]` of `self`.
    ///
    /// Python: `x.transpose(*axes)`.
    #[track_caller]
    pub fn transpose(self, axes: &[isize]) -> Self {
        self.graph().compose("transpose", || {
            let shape = self.symbolic_shape()?;
            let order: Shape =
                axes.iter().map(|&axis| resolve_axis(axis, shape.len(), &shape)).collect::<Result<_>>()?;
            if order.len() != shape.len() || !(0..shape.len()).all(|axis| order.contains(&axis)) {
                fail!(Index, "{axes:?} does not list each axis of {shape:?} once");
            }
            self.permuted(&order)
        })
    }

    /// Swaps the last two axes: `[..., m, n]` gives `[..., n, m]`.
    ///
    /// Python: `x.mT`.
    #[track_caller]
    pub fn matrix_transpose(self) -> Self {
        self.graph().record("matrix_transpose", |recorder| {
            let node = recorder.node(self)?;
            transpose(recorder.tape(), node)
        })
    }

    /// Exchanges two axes.
    ///
    /// Python: `swapaxes(x, first, second)`.
    #[track_caller]
    pub fn swap_axes(self, first: isize, second: isize) -> Self {
        self.graph().compose("swap_axes", || {
            let shape = self.symbolic_shape()?;
            let mut order: Shape = (0..shape.len()).collect();
            order.swap(resolve_axis(first, shape.len(), &shape)?, resolve_axis(second, shape.len(), &shape)?);
            self.permuted(&order)
        })
    }

    /// All the elements along one axis.
    #[track_caller]
    pub fn flatten(self) -> Self {
        self.graph().compose("flatten", || Ok(self.reshape(&[self.symbolic_shape()?.iter().product()])))
    }

    /// Repeats the elements to fill `shape`, as an operator would.
    #[track_caller]
    pub fn broadcast_to(self, shape: &[usize]) -> Self {
        self.graph().compose("broadcast_to", || match self.symbolic_shape()? {
            own if own[..] == *shape => Ok(self),
            own if broadcast(&own, shape).is_some_and(|joint| joint[..] == *shape) => {
                let ((leading, width), (own_leading, own_width)) = (split_rows(shape), split_rows(&own));
                let mut padded: Shape = std::iter::repeat_n(1, leading.len() - own_leading.len()).collect();
                padded.extend(own_leading.iter().copied().chain([own_width]));
                let mut rows = self.reshape(&padded);
                if padded[..leading.len()] != *leading {
                    rows = rows.restrided(|shape, strides| {
                        for ((extent, stride), &wanted) in shape.iter_mut().zip(strides).zip(leading) {
                            (*stride, *extent) = (if *extent == wanted { *stride } else { 0 }, wanted);
                        }
                    });
                }
                // A mask keeps integers as they are.
                Ok(if own_width == width { rows } else { rows.masked(self.graph().ones(&[width])) })
            }
            own => fail!(Shape, "{own:?} does not broadcast to {shape:?}"),
        })
    }

    /// Both operands in the shape that they broadcast to.
    pub(super) fn broadcast_with(self, other: Self) -> Result<[Self; 2]> {
        let (own, theirs) = (self.symbolic_shape()?, other.symbolic_shape()?);
        match broadcast(&own, &theirs) {
            Some(joint) => Ok([self, other].map(|operand| operand.broadcast_to(&joint))),
            None => fail!(Shape, "shapes {own:?} and {theirs:?} do not broadcast"),
        }
    }

    /// Reverses one axis.
    #[track_caller]
    pub fn flip(self, axis: isize) -> Self {
        self.graph().compose("flip", || {
            let shape = self.shape()?;
            let axis = resolve_axis(axis, shape.len(), &shape)?;
            if shape.contains(&0) {
                return Ok(self);
            } else if axis + 1 == shape.len() {
                return self.along_columns(|column| column.flip(1));
            }
            let last = (shape[axis] - 1) * row_strides(&shape)[axis];
            Ok(self.restrided_from(last, |_, strides| strides[axis] = strides[axis].wrapping_neg()))
        })
    }

    /// Adds so many entries of `value` before and after one axis.
    ///
    /// Python: `pad(x, before, after, axis, value=0.0)`.
    #[track_caller]
    pub fn pad(self, axis: isize, before: usize, after: usize, value: f32) -> Self {
        let graph = self.graph();
        graph.compose("pad", || {
            let mut shape = self.shape()?;
            let at = resolve_axis(axis, shape.len(), &shape)?;
            let [before, after] = [before, after].map(|len| {
                shape[at] = len;
                let filling = graph.full(&shape, value);
                if self.is_integer() && value as i32 as f32 == value {
                    filling.astype(Dtype::Int32)
                } else {
                    filling
                }
            });
            Ok(graph.concat([before, self, after], axis))
        })
    }

    /// Every `step`th window of `size` entries along an axis. A new axis after that one runs through each
    /// window, so `[n, d]` gives `[(n - size) / step + 1, size, d]` for axis 0. An empty axis has no windows.
    ///
    /// Python: `windows(x, size, axis, step=1)`.
    #[track_caller]
    pub fn windows(self, axis: isize, size: usize, step: usize) -> Self {
        self.graph().compose("windows", || {
            let shape = self.symbolic_shape()?;
            let axis = resolve_axis(axis, shape.len(), &shape)?;
            if axis + 1 == shape.len() {
                return self.along_columns(|column| column.windows(1, size, step));
            }
            let count = window_count(shape[axis], size, step)?;
            if step == size && count * size == shape[axis] {
                return Ok(self.reshape(&[&shape[..axis], &[count, size], &shape[axis + 1..]].concat()));
            }
            Ok(self.restrided(|shape, strides| {
                shape[axis] = count;
                shape.insert(axis + 1, size);
                strides.insert(axis, window_stride(strides[axis], step, count));
            }))
        })
    }

    /// Every `step`th entry of one axis, from the first.
    ///
    /// Python: `x[::step]`.
    #[track_caller]
    pub fn step_by(self, axis: isize, step: usize) -> Self {
        self.graph().compose("step_by", || {
            let shape = self.symbolic_shape()?;
            let axis = resolve_axis(axis, shape.len(), &shape)?;
            if axis + 1 == shape.len() {
                return self.along_columns(|column| column.step_by(1, step));
            }
            let count = window_count(shape[axis], 1, step)?;
            Ok(self.restrided(|shape, strides| {
                (shape[axis], strides[axis]) = (count, window_stride(strides[axis], step, count));
            }))
        })
    }

    /// Only whole rows can be copied, so `rearrange` gets the last axis as the middle one of `[rows, width, 1]`.
    fn along_columns(self, rearrange: impl FnOnce(Self) -> Self) -> Result<Self> {
        let shape = self.symbolic_shape()?;
        let (leading, width) = split_rows(&shape);
        let rearranged = rearrange(self.reshape(&[leading.iter().product(), width, 1]));
        let made = rearranged.symbolic_shape()?;
        Ok(rearranged.reshape(&[leading, &made[1..made.len() - 1]].concat()))
    }
}

pub(super) fn window_count(len: usize, size: usize, step: usize) -> Result<usize> {
    if size == 0 || step == 0 {
        fail!(Usage, "the window is {size} long and its step is {step}; expected at least 1 for both");
    }
    if len == 0 {
        return Ok(0);
    }
    if size > len {
        fail!(Shape, "a window of {size} does not fit in an axis of {len}");
    }
    Ok((len - size) / step + 1)
}

/// The rows between windows. A step past the end, which is never taken, may be of any size.
pub(super) fn window_stride(entry_stride: usize, step: usize, count: usize) -> usize {
    if count > 1 { entry_stride * step } else { 0 }
}
