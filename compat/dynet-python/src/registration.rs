//! Adding functions to the extension.

macro_rules! add_functions {
    ($module:ident: $($name:ident)*) => {
        $($module.add_function(wrap_pyfunction!($name, $module)?)?;)*
    };
}
pub(super) use add_functions;
