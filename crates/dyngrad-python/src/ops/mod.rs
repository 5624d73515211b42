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
                    $($(, $setting $(= <$type as $crate::ops::Setting>::of($default))?)+ $(, *, $flag = false)?)?
                ),
                text_signature = None
            )]
            fn $name<'py>(
                py: Python<'py>,
                $x: Operand<'py>
                $(, $operand: Operand<'py>)*
                $($(, $setting: $type)+ $(, $flag: bool)?)?
            ) -> PyResult<Expr> {
                Target::of(py, [&$x $(, &$operand)*])?.record(stringify!($name), &|scope| {
                    let $x = scope.expr(&$x)?;
                    $(let $operand = scope.expr(&$operand)?;)*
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
                    $($($setting $(= <$type as $crate::ops::Setting>::of($default))?),+ $(, *, $flag = false)?)?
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

        fn register_table(module: &Bound<'_, PyModule>) -> PyResult<()> {
            add_functions!(module: $($name),+)
        }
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
use settings::Setting;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let parts = [
        sources::register,
        elements::register,
        reductions::register,
        shapes::register,
        products::register,
        rows::register,
    ];
    parts.into_iter().try_for_each(|register| register(module))
}
