//! Checks that the Python state that a cell depends on is as it was. `dyngrad._guards` says what to check.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyString, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit};
use smallvec::SmallVec;

/// Each guard gets a value from an earlier one, and compares it. The first two are the function and its owner.
pub(super) struct Guards(Vec<Guard>);

struct Guard {
    source: usize,
    access: Access,
    expected: Expected,
}

enum Access {
    Same,
    Constant(Py<PyAny>),
    Attribute(Py<PyString>),
    Entry(Py<PyAny>),
    Index(usize),
    Length,
    Keys,
}

enum Expected {
    Anything,
    Missing,
    Equal(Py<PyAny>),
    /// An object that is not kept alive. Another in its place is as good, if the later guards hold of it.
    Address(usize, Py<PyType>),
}

impl Guards {
    /// The guards of a call, and any reason why they do not suffice.
    pub(super) fn of(
        function: &Bound<'_, PyAny>,
        owner: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<(Self, Option<String>)> {
        let found = function.py().import("dyngrad._guards")?.call_method1("guards_of", (function, owner))?;
        let (rows, reason): (Vec<Bound<'_, PyAny>>, _) = found.extract()?;
        Ok((Self(rows.iter().map(Guard::from_row).collect::<PyResult<_>>()?), reason))
    }

    pub(super) fn hold(&self, function: &Bound<'_, PyAny>, owner: Option<&Bound<'_, PyAny>>) -> bool {
        let mut values = SmallVec::<[_; 32]>::new();
        values.extend([Some(function.clone()), owner.cloned()]);
        self.0.iter().all(|guard| {
            let value = values[guard.source].as_ref().and_then(|source| guard.access.apply(source));
            let holds = guard.expected.is(value.as_ref());
            values.push(value);
            holds
        })
    }

    pub(super) fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        for Guard { access, expected, .. } in &self.0 {
            if let Access::Constant(object) | Access::Entry(object) = access {
                visit.call(object)?;
            }
            match expected {
                Expected::Equal(object) => visit.call(object)?,
                Expected::Address(_, kind) => visit.call(kind)?,
                Expected::Anything | Expected::Missing => {}
            }
        }
        Ok(())
    }
}

impl Guard {
    fn from_row(row: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (source, how, operand, what, value): (_, String, Bound<'_, PyAny>, String, Bound<'_, PyAny>) =
            row.extract()?;
        let access = match &*how {
            "same" => Access::Same,
            "constant" => Access::Constant(operand.unbind()),
            "attribute" => Access::Attribute(operand.cast_into()?.unbind()),
            "entry" => Access::Entry(operand.unbind()),
            "index" => Access::Index(operand.extract()?),
            "length" => Access::Length,
            "keys" => Access::Keys,
            _ => return Err(PyValueError::new_err(format!("a guard has the unknown access {how:?}"))),
        };
        let expected = match &*what {
            "anything" => Expected::Anything,
            "missing" => Expected::Missing,
            "equal" => Expected::Equal(value.unbind()),
            _ => value.extract().map(|(address, kind)| Expected::Address(address, kind))?,
        };
        Ok(Self { source, access, expected })
    }
}

impl Access {
    #[inline]
    fn apply<'py>(&self, source: &Bound<'py, PyAny>) -> Option<Bound<'py, PyAny>> {
        let py = source.py();
        match self {
            Self::Same => Some(source.clone()),
            Self::Constant(object) => Some(object.bind(py).clone()),
            Self::Attribute(name) => source.getattr(name).ok(),
            Self::Entry(key) => source.cast::<PyDict>().ok()?.get_item(key).ok()?,
            Self::Index(position) => source.get_item(position).ok(),
            Self::Length => Some(PyInt::new(py, source.len().ok()?).into_any()),
            Self::Keys => py.get_type::<PyTuple>().call1((source,)).ok(),
        }
    }
}

impl Expected {
    #[inline]
    fn is(&self, value: Option<&Bound<'_, PyAny>>) -> bool {
        match (self, value) {
            (Self::Missing, None) | (Self::Anything, Some(_)) => true,
            (Self::Equal(expected), Some(value)) => are_equal(expected.bind(value.py()), value),
            (Self::Address(address, kind), Some(value)) => {
                value.as_ptr().addr() == *address && value.get_type_ptr().cast() == kind.as_ptr()
            }
            _ => false,
        }
    }
}

/// Stricter than `==`, by which 1 is 1.0, and which an expression overloads.
fn are_equal(a: &Bound<'_, PyAny>, b: &Bound<'_, PyAny>) -> bool {
    if a.is(b) || a.get_type_ptr() != b.get_type_ptr() {
        return a.is(b);
    }
    if let (Ok(a), Ok(b)) = (a.cast::<PyFloat>(), b.cast::<PyFloat>()) {
        return a.value().to_bits() == b.value().to_bits();
    }
    if let (Ok(a), Ok(b)) = (a.cast::<PyTuple>(), b.cast::<PyTuple>()) {
        return a.len() == b.len() && a.iter().zip(b).all(|(a, b)| are_equal(&a, &b));
    }
    (a.is_exact_instance_of::<PyInt>() || a.is_exact_instance_of::<PyString>()) && a.eq(b).unwrap_or(false)
}
