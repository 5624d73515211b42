//! `dyngrad._native.ops`: the operations, as functions and as methods of `Expr`.
//!
//! Most are generated. The others are written by hand because they follow NumPy where the library has several methods.

/// Each row makes a function and a method, from three groups of arguments: operands; settings; and settings that go
/// by keyword. After `=>` come the method of `Destination` that records it, and the library's call.
macro_rules! operations {
    (|$cx:ident| $(
        $(#[doc = $doc:literal])*
        $name:ident(
            $x:ident $(, $operand:ident)*
            $(; $($setting:ident: $type:ty $(= $default:expr)?),* $(; $($keyword:ident: $kind:ty = $usual:expr),+)?)?
        ) -> $result:ty => $record:ident($body:expr);
    )+) => {
        $(
            // Python reads a signature from the start of a docstring. PyO3's own would show `...` for most defaults.
            #[doc = concat!(
                stringify!($name), "(", stringify!($x), ", /" $(, ", ", stringify!($operand))*
                $($(, ", ", stringify!($setting) $(, "=", stringify!($default))?)*
                $(, ", *" $(, ", ", stringify!($keyword), "=", stringify!($usual))+)?)?, ")\n--\n"
            )]
            $(#[doc = $doc])*
            #[pyfunction]
            #[pyo3(
                signature = (
                    $x, / $(, $operand)*
                    $($(, $setting $(= FromLiteral::of($default))?)* $(, * $(, $keyword = FromLiteral::of($usual))+)?)?
                ),
                text_signature = None
            )]
            pub(crate) fn $name<'py>(
                py: Python<'py>,
                $x: Operand<'py>
                $(, $operand: Operand<'py>)*
                $($(, $setting: $type)* $($(, $keyword: $kind)+)?)?
            ) -> PyResult<$result> {
                Destination::of(py, [&$x $(, &$operand)*])?.$record(stringify!($name), &|$cx| {
                    let $x = $cx.expr(&$x)?;
                    $(let $operand = $cx.expr(&$operand)?;)*
                    Ok($body)
                })
            }
        )+

        #[pymethods]
        impl Expr {$(
            #[doc = concat!(
                stringify!($name), "($self, /" $(, ", ", stringify!($operand))*
                $($(, ", ", stringify!($setting) $(, "=", stringify!($default))?)*
                $(, ", *" $(, ", ", stringify!($keyword), "=", stringify!($usual))+)?)?, ")\n--\n"
            )]
            $(#[doc = $doc])*
            #[pyo3(
                signature = (
                    $($operand,)*
                    $($($setting $(= FromLiteral::of($default))?,)* $(* $(, $keyword = FromLiteral::of($usual))+)?)?
                ),
                text_signature = None
            )]
            fn $name<'py>(
                slf: &Bound<'py, Self>
                $(, $operand: Operand<'py>)*
                $($(, $setting: $type)* $($(, $keyword: $kind)+)?)?
            ) -> PyResult<$result> {
                $name(slf.py(), slf.into() $(, $operand)* $($(, $setting)* $($(, $keyword)+)?)?)
            }
        )+}
    };
}

mod choices;
#[rustfmt::skip]
mod generated;
mod indexing;
mod operators;
mod reductions;
mod settings;
mod shapes;
mod sources;

pub(crate) use generated::ops_module;
// The functions that are written by hand. The generator adds these to the module.
pub(crate) use {
    choices::{attention, choose},
    reductions::{argmax, argmin, cumsum, deviation, logsumexp, max, mean, min, sum, var},
    shapes::{chunks, reshape, squeeze, take, take_along_axis, transpose},
    sources::{array, lookup},
};

/// What generated code and `operations!` may name.
#[allow(unused_imports, reason = "a new operation may need any of them")]
mod prelude {
    pub(super) use pyo3::prelude::*;

    pub(super) use super::settings::{False, FromLiteral, Padding, Pair, True};
    pub(super) use crate::arrays::Lengths;
    pub(super) use crate::conversions::Number;
    pub(super) use crate::counts::Count;
    pub(super) use crate::expr::Expr;
    pub(super) use crate::indices::Indices;
    pub(super) use crate::model::parameter::Parameter;
    pub(super) use crate::operands::{Destination, Operand, Operands};
    pub(super) use crate::topology::Topology;
}
