//! From what a Rust function returns to a call's value.

use std::sync::Arc;

use anyhow::{Context, Result};
use dlpark::ffi::DLDevice;

use super::{Function, Value};
use crate::arrays::Array;

pub(crate) trait IntoValue {
    fn into_value(self) -> Result<Value>;
}

macro_rules! into_values {
    ($($type:ty: $result:pat => $value:expr,)*) => {$(
        impl IntoValue for $type {
            fn into_value(self) -> Result<Value> {
                let $result = self;
                Ok($value)
            }
        }
    )*};
}

into_values! {
    Value: value => value,
    (): () => Value::Nothing,
    bool: flag => Value::Integer(flag.into()),
    usize: count => Value::Integer(count.try_into()?),
    &str: text => Value::String(std::ffi::CString::new(text)?),
    DLDevice: device => Value::Device(device),
    Array: array => Value::Array(Arc::new(array)),
    Function: function => Value::Function(Arc::new(function)),
}

impl<T: IntoValue> IntoValue for Result<T> {
    fn into_value(self) -> Result<Value> {
        self?.into_value()
    }
}

/// Several arrays. C gets a function from a position to the array there.
pub(crate) struct Vector(Vec<Value>);

impl<const N: usize> From<[Array; N]> for Vector {
    fn from(arrays: [Array; N]) -> Self {
        Self(arrays.map(|array| Value::Array(Arc::new(array))).into())
    }
}

impl IntoValue for Vector {
    fn into_value(self) -> Result<Value> {
        let at = move |position: usize| {
            let missing = || format!("position {position} is out of range for {} results", self.0.len());
            self.0.get(position).cloned().with_context(missing)
        };
        Function::new("vector", at).into_value()
    }
}
