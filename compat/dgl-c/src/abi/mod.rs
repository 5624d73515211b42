//! The boundary with C: exported symbols, handles, and the values that functions take and give.

#![expect(unsafe_code, reason = "a foreign interface")]

mod arguments;
mod array_exports;
mod function;
mod function_exports;
mod global;
pub(crate) mod handles;
mod results;
mod status;
mod value;

pub(crate) use arguments::{Argument, Arguments, Handle, HandleList, Pointer, keywords};
pub(crate) use function::{Function, Registry};
pub(crate) use global::at_fork;
pub(crate) use results::{IntoValue, Vector};
pub(crate) use value::Value;
