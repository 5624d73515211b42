//! Sources: data, constants and parameters.

use crate::base::error::fail;
use crate::base::shape::checked_len;
use crate::graph::{Expr, Graph, Operand, ToNode};
use crate::store::Parameter;

impl Graph {
    /// A copy of `data`, in row-major order, with the given shape.
    ///
    /// A shape has at most 8 axes and 2³¹ − 1 elements. An axis may be empty.
    ///
    /// Python: `dg.array(values)`.
    #[track_caller]
    pub fn input(&self, data: &[f32], shape: &[usize]) -> Expr<'_> {
        self.record("input", |recorder| {
            let len = checked_len(shape)?;
            if data.len() != len {
                fail!(Shape, "{shape:?} has {len} elements, but the data has {}", data.len());
            }
            recorder.tape().push_input(shape, |inputs, _| inputs.extend_from_slice(data))
        })
    }

    /// A copy of `data`, with one axis.
    ///
    /// Python: `dg.array(values)`.
    #[track_caller]
    pub fn vector(&self, data: &[f32]) -> Expr<'_> {
        self.input(data, &[data.len()])
    }

    /// A number, with no axes.
    ///
    /// Python: `dg.array(value)`.
    #[track_caller]
    pub fn scalar(&self, value: f32) -> Expr<'_> {
        self.record("scalar", |recorder| value.to_node(recorder))
    }

    /// An array of zeros.
    #[track_caller]
    pub fn zeros(&self, shape: &[usize]) -> Expr<'_> {
        self.record("zeros", |recorder| recorder.tape().push_filled(shape, 0.0))
    }

    /// An array of ones.
    #[track_caller]
    pub fn ones(&self, shape: &[usize]) -> Expr<'_> {
        self.record("ones", |recorder| recorder.tape().push_filled(shape, 1.0))
    }

    /// An array with `value` everywhere.
    #[track_caller]
    pub fn full(&self, shape: &[usize], value: f32) -> Expr<'_> {
        self.record("full", |recorder| recorder.tape().push_filled(shape, value))
    }

    /// Any operand as an expression.
    #[track_caller]
    pub(crate) fn operand(&self, operand: impl Operand) -> Expr<'_> {
        self.record("operand", |recorder| operand.to_node(recorder))
    }

    /// A parameter as an expression. It is referred to, not copied.
    ///
    /// Most operations also take a `&Parameter` directly.
    ///
    /// Python: `dg.array(parameter)`.
    #[track_caller]
    pub fn parameter(&self, parameter: &Parameter) -> Expr<'_> {
        self.record("parameter", |recorder| parameter.to_node(recorder))
    }
}
