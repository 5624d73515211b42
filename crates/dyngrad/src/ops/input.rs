//! The nodes that a graph starts from: data, constants and parameters.

use crate::error::fail;
use crate::graph::{Expr, Graph, ToNode};
use crate::params::Parameter;
use crate::shape::checked_len;

impl Graph {
    /// A copy of `data`, in row-major order, with the given shape.
    ///
    /// A shape has at most 8 axes and 2³¹ − 1 elements. An axis may be empty.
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
    #[track_caller]
    pub fn vector(&self, data: &[f32]) -> Expr<'_> {
        self.input(data, &[data.len()])
    }

    /// A number, with no axes.
    #[track_caller]
    pub fn scalar(&self, value: f32) -> Expr<'_> {
        self.record("scalar", |recorder| value.to_node(recorder))
    }

    /// An array of zeros.
    #[track_caller]
    pub fn zeros(&self, shape: &[usize]) -> Expr<'_> {
        self.record("zeros", |recorder| {
            recorder.tape().push_input(shape, |inputs, len| inputs.resize(inputs.len() + len, 0.0))
        })
    }

    /// A parameter as an expression. It is referred to, not copied.
    ///
    /// Most operations also take a `&Parameter` directly.
    #[track_caller]
    pub fn parameter(&self, parameter: &Parameter) -> Expr<'_> {
        self.record("parameter", |recorder| parameter.to_node(recorder))
    }
}
