//! The tables' syntax. A row gives an exported function and its declaration:
//!
//! ```text
//! /// The header's comment.
//! fn dynetName(x: Kind, array[length]: Kind) -> result: Kind = expression;
//! ```
//!
//! The kinds are those of `arguments.rs` and `outputs.rs`. A result that takes two calls is `result[size]`.
//! The expression gets the checked arguments, and may use `?`.

/// A function as a header shows it.
pub(crate) struct Declaration {
    pub name: &'static str,
    pub comment: &'static [&'static str],
    /// The type and the name of each.
    pub parameters: fn() -> Vec<(String, &'static str)>,
}

macro_rules! functions {
    ($(
        $(#[doc = $comment:literal])+
        fn $name:ident($($argument:ident $([$len:ident])?: $kind:ty),*)
            $(-> $result:ident $([$size:ident])?: $output:ty)? = $body:expr;
    )*) => {
        $(
            #[unsafe(no_mangle)]
            #[allow(non_snake_case, unused_variables, clippy::let_unit_value)]
            unsafe extern "C" fn $name(
                $($argument: <$kind as $crate::arguments::Argument>::Raw, $($len: usize,)?)*
                $($result: *mut <$output as $crate::outputs::Output>::Raw, $($size: *mut usize)?)?
            ) -> $crate::status::Status {
                $crate::status::guard(stringify!($name), || {
                    // SAFETY: the header's rules for pointers, which the C caller keeps.
                    $(let $result = unsafe { $crate::outputs::OutPointer::<$output>::new($result, None$(.or(Some($size)))?) }?;)?
                    $(
                        // SAFETY: the same.
                        let $argument = unsafe { <$kind as $crate::arguments::Argument>::accept($argument, 0 $(+ $len)?) }
                            .map_err(|error| $crate::status::about(stringify!($argument), &error))?;
                    )*
                    let value = $body;
                    $(let value = $result.deliver(value)?;)?
                    Ok(value)
                })
            }
        )*

        pub(crate) const DECLARATIONS: &[$crate::declare::Declaration] = &[$($crate::declare::Declaration {
            name: stringify!($name),
            comment: &[$($comment),+],
            parameters: || vec![
                $(
                    (<$kind as $crate::arguments::Argument>::c_type(), stringify!($argument)),
                    $(("size_t".into(), stringify!($len)),)?
                )*
                $(
                    (<$output as $crate::outputs::Output>::c_type(), stringify!($result)),
                    $(("size_t *".into(), stringify!($size)),)?
                )?
            ],
        }),*];
    };
}

/// Rows for functions that add one node. The expression gives it from the arguments as they are in the graph.
macro_rules! operations {
    ($(
        $(#[doc = $comment:literal])+
        fn $name:ident($($argument:ident $([$len:ident])?: $kind:ty),+) = $body:expr;
    )*) => {
        $crate::declare::functions! {$(
            $(#[doc = $comment])+
            fn $name($($argument $([$len])?: $kind),+) -> newobj: $crate::outputs::New<$crate::graphs::Expr> = {
                use $crate::operands::{Operand, graph_of};
                graph_of([$(Operand::graph(&$argument)),+])?.add(|graph| {
                    graph.record(&stringify!($name)["dynetApply".len()..], || {
                        $(let $argument = $argument.bind(graph)?;)+
                        let value = $body;
                        Ok(value)
                    })
                })?
            };
        )*}
    };
}

pub(crate) use {functions, operations};
