//! From a call's values to the typed parameters of a Rust function.

use std::ffi::c_int;
use std::ops::Deref;
use std::sync::Arc;

use anyhow::{Context, Error, Result, anyhow, ensure};
use dlpark::ffi::{DLDevice, DLDeviceType};

use super::Value;
use super::handles::{self, Object};
use super::value::RawValue;
use crate::arrays::Array;

/// The values of one call. Those that no parameter takes are ignored.
pub(crate) struct Arguments<'a> {
    pub(super) values: &'a [RawValue],
    pub(super) codes: &'a [c_int],
    taken: usize,
}

/// The type of a parameter, which takes one value or several.
pub(crate) trait Argument: Sized {
    fn take(arguments: &mut Arguments<'_>) -> Result<Self>;
}

impl<'a> Arguments<'a> {
    /// # Safety
    /// The lists must be equally long, and each value what its code says.
    pub(super) unsafe fn new(values: &'a [RawValue], codes: &'a [c_int]) -> Self {
        Self { values, codes, taken: 0 }
    }

    /// The next parameter. An error gives its position, counting from 1.
    pub(super) fn parameter<T: Argument>(&mut self) -> Result<T> {
        T::take(self).with_context(|| format!("argument {}", self.taken))
    }

    pub(crate) fn take<T: Argument>(&mut self) -> Result<T> {
        T::take(self)
    }

    fn value(&mut self) -> Result<Value> {
        self.taken += 1;
        ensure!(self.taken <= self.values.len(), "too few arguments: the call has {}", self.values.len());
        // SAFETY: the contract of `new`.
        unsafe { Value::from_raw(self.values[self.taken - 1], self.codes[self.taken - 1]) }
    }
}

fn mistyped(value: &Value, expected: &str) -> Error {
    anyhow!("got {}; expected {expected}", value.type_name())
}

/// Any address or handle.
pub(crate) struct Pointer(pub usize);

macro_rules! from_values {
    ($($type:ty, $expected:literal { $($value:pat => $converted:expr),+ })*) => {$(
        impl Argument for $type {
            fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
                match arguments.value()? {
                    $($value => Ok($converted),)+
                    other => Err(mistyped(&other, $expected)),
                }
            }
        }
    )*};
}

from_values! {
    i64, "an integer" { Value::Integer(integer) => integer }
    bool, "an integer" { Value::Integer(integer) => integer != 0 }
    usize, "an integer" {
        Value::Integer(count) => count.try_into().map_err(|_| anyhow!("{count} is negative"))?
    }
    f64, "a number" { Value::Float(float) => float, Value::Integer(integer) => integer as f64 }
    String, "a string" {
        Value::String(text) => text.into_string()?,
        Value::Bytes(bytes) => String::from_utf8(bytes)?
    }
    Pointer, "a handle" { Value::Pointer(address) | Value::Tensor(address) => Self(address), Value::Nothing => Self(0) }
    Arc<Array>, "an array" { Value::Array(array) => array }
}

/// An object that C holds by a plain pointer.
pub(crate) struct Handle<T>(Arc<T>);

impl<T> Deref for Handle<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Object> Argument for Handle<T> {
    fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        handles::get(arguments.take::<Pointer>()?.0).map(Self)
    }
}

/// The address of a C array of handles, and its length.
pub(crate) struct HandleList<T>(pub Vec<Arc<T>>);

impl<T: Object> Argument for HandleList<T> {
    fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        let (Pointer(first), count): (Pointer, i64) = (arguments.take()?, arguments.take()?);
        let first = std::ptr::with_exposed_provenance::<usize>(first);
        // SAFETY: a function with this parameter asks its caller for such an array.
        let listed = unsafe { handles::list(first, count, "the list of handles") }?;
        let object = |(position, &handle)| handles::get(handle).with_context(|| format!("entry {position}"));
        listed.iter().enumerate().map(object).collect::<Result<_>>().map(Self)
    }
}

/// A type and an id.
impl Argument for DLDevice {
    fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        let [kind, id]: [i64; 2] = arguments.take()?;
        let narrow = kind.try_into().ok().zip(id.try_into().ok());
        let (kind, device_id) =
            narrow.with_context(|| format!("there is no device of type {kind} with id {id}"))?;
        Ok(Self { device_type: DLDeviceType(kind), device_id })
    }
}

impl<T: Argument, const N: usize> Argument for [T; N] {
    fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        let taken = (0..N).map(|_| arguments.take()).collect::<Result<Vec<T>>>()?;
        taken.try_into().map_err(|_| unreachable!("there are {N}"))
    }
}

/// Makes a type a parameter that is given as one of some strings or integers.
macro_rules! keywords {
    ($type:ty, $noun:literal, $given:ty { $($keyword:literal => $meaning:expr),+ $(,)? }) => {
        impl $crate::abi::Argument for $type {
            fn take(arguments: &mut $crate::abi::Arguments<'_>) -> anyhow::Result<Self> {
                match arguments.take::<$given>()? {
                    $(given if given == $keyword => Ok($meaning),)+
                    given => anyhow::bail!("the {} is {given:?}; expected one of {:?}", $noun, [$($keyword),+]),
                }
            }
        }
    };
}
pub(crate) use keywords;
