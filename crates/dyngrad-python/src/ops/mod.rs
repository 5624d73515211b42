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
            #[allow(clippy::too_many_arguments, reason = "Python gives most by keyword")]
            pub(crate) fn $name<'py>(
                py: Python<'py>,
                $x: Operand<'py>
                $(, $operand: Operand<'py>)*
                $($(, $setting: Setting<$type>)* $($(, $keyword: Setting<$kind>)+)?)?
            ) -> PyResult<$result> {
                $(
                    $(let $setting = $setting.of_call(py, stringify!($name))?;)*
                    $($(let $keyword = $keyword.of_call(py, stringify!($name))?;)+)?
                )?
                Destination::of(py, [&$x $(, &$operand)*])?.$record(stringify!($name), &|$cx| {
                    let $x = $cx.expr(&$x)?;
                    $(let $operand = $cx.beside($x, &$operand)?;)*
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
            #[allow(clippy::too_many_arguments, reason = "Python gives most by keyword")]
            fn $name<'py>(
                slf: &Bound<'py, Self>
                $(, $operand: Operand<'py>)*
                $($(, $setting: Setting<$type>)* $($(, $keyword: Setting<$kind>)+)?)?
            ) -> PyResult<$result> {
                $name(slf.py(), slf.into() $(, $operand)* $($(, $setting)* $($(, $keyword)+)?)?)
            }
        )+}
    };
}

mod attention;
mod by_hand;
mod choices;
mod cross_entropy;
mod einsum;
#[rustfmt::skip]
mod generated;
mod grad;
mod indexing;
mod operators;
mod prelude;
mod ranges;
mod reductions;
mod settings;
mod shapes;
mod sources;
mod split;

pub(crate) use generated::ops_module;
