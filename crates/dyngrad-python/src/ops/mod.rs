//! `dyngrad._native.ops`: the operations, as functions and as methods of `Expr`.

/// Each row makes a function and a method. Its operands come first, then `;` and its settings, and then
/// perhaps `; *,` and a flag, which is false unless it is given by keyword.
macro_rules! operations {
    ($(
        $(#[doc = $doc:literal])+
        $name:ident($x:ident $(, $operand:ident)* $(; $($setting:ident: $type:ty $(= $default:expr)?),+ $(; *, $flag:ident)?)?)
            => $body:expr;
    )+) => {
        $(
            // Python reads a signature from the start of a docstring. PyO3's own would show `...` for most defaults.
            #[doc = concat!(
                stringify!($name), "(", stringify!($x), ", /" $(, ", ", stringify!($operand))*
                $($(, ", ", stringify!($setting) $(, "=", stringify!($default))?)+
                $(, ", *, ", stringify!($flag), "=False")?)?, ")\n--\n"
            )]
            $(#[doc = $doc])+
            #[pyfunction]
            #[pyo3(
                signature = (
                    $x, / $(, $operand)*
                    $($(, $setting $(= <$type as $crate::ops::FromLiteral>::of($default))?)+ $(, *, $flag = false)?)?
                ),
                text_signature = None
            )]
            pub(super) fn $name<'py>(
                py: Python<'py>,
                $x: Operand<'py>
                $(, $operand: Operand<'py>)*
                $($(, $setting: $type)+ $(, $flag: bool)?)?
            ) -> PyResult<Expr> {
                Destination::of(py, [&$x $(, &$operand)*])?.record(stringify!($name), &|cx| {
                    let $x = cx.expr(&$x)?;
                    $(let $operand = cx.expr(&$operand)?;)*
                    Ok($body)
                })
            }
        )+

        #[pymethods]
        impl Expr {$(
            #[doc = concat!(
                stringify!($name), "($self, /" $(, ", ", stringify!($operand))*
                $($(, ", ", stringify!($setting) $(, "=", stringify!($default))?)+
                $(, ", *, ", stringify!($flag), "=False")?)?, ")\n--\n"
            )]
            $(#[doc = $doc])+
            #[pyo3(
                signature = (
                    $($operand,)*
                    $($($setting $(= <$type as $crate::ops::FromLiteral>::of($default))?),+ $(, *, $flag = false)?)?
                ),
                text_signature = None
            )]
            fn $name<'py>(
                slf: &Bound<'py, Self>
                $(, $operand: Operand<'py>)*
                $($(, $setting: $type)+ $(, $flag: bool)?)?
            ) -> PyResult<Expr> {
                $name(slf.py(), slf.into() $(, $operand)* $($(, $setting)+ $(, $flag)?)?)
            }
        )+}
    };
}

mod elements;
mod indexing;
mod operators;
mod products;
mod reductions;
mod rows;
mod settings;
mod shapes;
mod sources;

use pyo3::prelude::*;
use settings::FromLiteral;

#[pymodule(name = "ops", submodule)]
pub(crate) mod ops_module {
    #[pymodule_export]
    use super::{
        elements::{
            abs, acos, acosh, asin, asinh, atan, atanh, binary_cross_entropy,
            binary_cross_entropy_with_logits, ceil, choose, clip, cos, cosh, dropout, elu, erf, exp, expm1,
            floor, gelu, huber_loss, leaky_relu, lgamma, log, log_sigmoid, log1p, margin_ranking_loss,
            masked, maximum, minimum, noise, poisson_loss, pow, relu, round, scale_gradient, selu, sigmoid,
            silu, sin, sinh, softplus, softsign, sqrt, square, stop_gradient, tan, tanh, with_gradient_of,
        },
        products::{
            affine, attention, bilinear, circular_convolution, circular_correlation, conv1d, conv2d, inverse,
            k_max_pool, log_abs_det, matmul, max_pool, max_pool2d, tensordot, vecdot,
        },
        reductions::{
            argmax, argmin, argsort, cumsum, deviation, logsumexp, max, mean, min, sort, sum, top_k, var,
        },
        rows::{
            constrained_softmax, cross_entropy, hardmax, hinge_loss, l2_norm, l2_normalize, layer_norm,
            log_softmax, masked_log_softmax, pick, rms_norm, sample, softmax, sparsemax, sparsemax_loss,
        },
        shapes::{
            broadcast_to, chunks, concat, expand_dims, flatten, flip, pad, reshape, squeeze, stack, swapaxes,
            take, take_along_axis, transpose, windows,
        },
        sources::{
            array, dropout_mask, full, lookup, one_hot, ones, random_bernoulli, random_gumbel, random_normal,
            random_uniform, zeros,
        },
    };
}
