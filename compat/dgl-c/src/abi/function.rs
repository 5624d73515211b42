//! Functions that take and give values, and those of them that have names.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::handles::Object;
use super::{Argument, Arguments, IntoValue, Value};

type Body = dyn Fn(Arguments<'_>) -> Result<Value> + Send + Sync;

pub(crate) struct Function(pub(super) Box<Body>);

impl Object for Function {
    const NOUN: &'static str = "a function";
}

impl Function {
    /// Its errors start with `name`.
    pub(crate) fn new<Parameters>(name: &'static str, typed: impl Typed<Parameters>) -> Self {
        Self(Box::new(move |arguments| typed.call_with(arguments).context(name)))
    }
}

/// A Rust function whose parameters and result can be converted.
pub(crate) trait Typed<Parameters>: Send + Sync + 'static {
    fn call_with(&self, arguments: Arguments<'_>) -> Result<Value>;
}

macro_rules! typed {
    (@one $($parameter:ident)*) => {
        impl<Callee, Returned, $($parameter: Argument),*> Typed<($($parameter,)*)> for Callee
        where
            Callee: Fn($($parameter),*) -> Returned + Send + Sync + 'static,
            Returned: IntoValue,
        {
            #[allow(unused_mut, unused_variables, reason = "there may be no parameters")]
            fn call_with(&self, mut arguments: Arguments<'_>) -> Result<Value> {
                self($(arguments.parameter::<$parameter>()?),*).into_value()
            }
        }
    };
    () => { typed!(@one); };
    ($first:ident $($rest:ident)*) => {
        typed!(@one $first $($rest)*);
        typed!($($rest)*);
    };
}

typed!(A B C D E F G);

/// Functions by name.
#[derive(Default)]
pub(crate) struct Registry(pub(super) BTreeMap<CString, Arc<Function>>);

impl Registry {
    /// The front end finds a function by its `prefix`, which ends with a dot or is empty.
    pub(crate) fn under<'a>(&'a mut self, prefix: &'a str) -> Section<'a> {
        Section { registry: self, prefix }
    }
}

pub(crate) struct Section<'a> {
    registry: &'a mut Registry,
    prefix: &'a str,
}

impl Section<'_> {
    pub(crate) fn add<Parameters>(self, name: &'static str, typed: impl Typed<Parameters>) -> Self {
        let key = CString::new([self.prefix, name].concat()).expect("names are literals without NUL");
        self.registry.0.insert(key, Arc::new(Function::new(name, typed)));
        self
    }
}
