//! The arguments of operations that are not arrays.

use std::ops::Deref;

use pyo3::exceptions::PyValueError;
use pyo3::inspect::PyStaticExpr;
use pyo3::prelude::*;
use smallvec::SmallVec;

use crate::arrays::one_or_many;
use crate::conversions::Number;
use crate::counts::Count;
use crate::hints::hint;
use crate::messages::Reduce;

/// A type whose default can be written as Python would.
pub(super) trait FromLiteral {
    type Literal;

    fn of(literal: Self::Literal) -> Self;
}

// So that a default is spelled alike in both languages.
#[expect(non_upper_case_globals)]
pub(super) const False: bool = false;
#[expect(non_upper_case_globals)]
#[allow(dead_code, reason = "a new operation may need it")]
pub(super) const True: bool = true;

macro_rules! settings {
    ($($type:ty: $literal:ty => $convert:expr;)*) => {$(
        impl FromLiteral for $type {
            type Literal = $literal;

            fn of(literal: $literal) -> Self {
                $convert(literal)
            }
        }
    )*};
}

settings! {
    Number: f32 => Number;
    bool: bool => bool::from;
    isize: isize => isize::from;
    Count: usize => Count;
    Reduce: &'static str => |name| Reduce::named(name).expect("a default is valid");
    Pair: usize => |both| Pair([both; 2]);
    Padding: &'static str => |name| Padding::named(name).expect("a default is valid");
}

impl<T> FromLiteral for Option<T> {
    type Literal = Self;

    fn of(literal: Self) -> Self {
        literal
    }
}

/// A setting whose refusal of a value waits for the call, which can then give its own name.
pub(crate) struct Setting<T>(PyResult<T>);

impl<T> Setting<T> {
    #[inline]
    pub(super) fn of_call(self, py: Python<'_>, operation: &str) -> PyResult<T> {
        self.0.map_err(|error| PyValueError::new_err(format!("{operation}: {}", error.value(py))))
    }
}

impl<'a, 'py, T: FromPyObject<'a, 'py>> FromPyObject<'a, 'py> for Setting<T> {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = T::INPUT_TYPE;

    #[inline]
    fn extract(object: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        let py = object.py();
        match T::extract(object).map_err(Into::<PyErr>::into) {
            Err(error) if !error.get_type(py).is(py.get_type::<PyValueError>()) => Err(error),
            outcome => Ok(Self(outcome)),
        }
    }
}

impl<T: FromLiteral> FromLiteral for Setting<T> {
    type Literal = T::Literal;

    fn of(literal: T::Literal) -> Self {
        Self(Ok(T::of(literal)))
    }
}

/// An axis, or a sequence of them.
pub(crate) struct Axes(SmallVec<[isize; 4]>);

impl Deref for Axes {
    type Target = [isize];

    fn deref(&self) -> &[isize] {
        &self.0
    }
}

impl FromPyObject<'_, '_> for Axes {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Shape");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        one_or_many(&object).map(Self)
    }
}

/// A number for the height and one for the width, or one for both.
#[derive(Clone, Copy)]
pub(crate) struct Pair(pub(super) [usize; 2]);

impl FromPyObject<'_, '_> for Pair {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Shape");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        match one_or_many(&object)?[..] {
            [Count(both)] => Ok(Self([both; 2])),
            [Count(height), Count(width)] => Ok(Self([height, width])),
            _ => Err(PyValueError::new_err(format!("expected one number or two, but found {}", *object))),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Padding(pub(super) dyngrad::Padding);

impl Padding {
    fn named(name: &str) -> PyResult<Self> {
        match name {
            "valid" => Ok(Self(dyngrad::Padding::Valid)),
            "same" => Ok(Self(dyngrad::Padding::Same)),
            _ => {
                Err(PyValueError::new_err(format!(r#"the padding is {name:?}; expected "valid" or "same""#)))
            }
        }
    }
}

impl FromPyObject<'_, '_> for Padding {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Padding");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Self::named(object.extract()?)
    }
}

impl FromPyObject<'_, '_> for Reduce {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Reduce");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Self::named(object.extract()?)
    }
}
