//! Reads and checks a layer's settings.

use std::str::FromStr;

use dyngrad::host;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::conversions::Number;
use crate::counts::Count;
use crate::errors::OrRaise;
use crate::ids::Ids;
use crate::messages::Reduce;

/// A layer's Python object, whose attributes are its settings.
#[derive(FromPyObject)]
#[pyo3(transparent)]
pub(super) struct Settings<'py>(Bound<'py, PyAny>);

impl<'py> Settings<'py> {
    pub(super) fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<T> {
        self.0.getattr(name)?.extract().map_err(|error: T::Error| {
            let (py, error): (_, PyErr) = (self.0.py(), error.into());
            PyErr::from_type(error.get_type(py), format!("{name}: {}", error.value(py)))
        })
    }

    pub(super) fn is_given(&self, name: &str) -> PyResult<bool> {
        Ok(self.0.getattr_opt(name)?.is_some_and(|value| !value.is_none()))
    }

    pub(super) fn flag(&self, name: &str) -> PyResult<bool> {
        self.get(name)
    }

    pub(super) fn count(&self, name: &str) -> PyResult<usize> {
        self.get(name).map(|Count(count)| count)
    }

    pub(super) fn ids(&self, name: &str) -> PyResult<Vec<usize>> {
        Ok(self.get::<Ids>(name)?.iter().map(|&id| id as usize).collect())
    }

    pub(super) fn counts(&self, name: &str) -> PyResult<Vec<usize>> {
        Ok(self.get::<Vec<Count>>(name)?.into_iter().map(|count| count.0).collect())
    }

    pub(super) fn reduce(&self, name: &str) -> PyResult<dyngrad::Reduce> {
        self.get(name).map(|Reduce(reduce)| reduce)
    }

    pub(super) fn choice<T: FromStr<Err = dyngrad::Error>>(&self, name: &str) -> PyResult<T> {
        parsed(name, &self.get::<String>(name)?)
    }

    pub(super) fn optional_choice<T: FromStr<Err = dyngrad::Error>>(
        &self,
        name: &str,
    ) -> PyResult<Option<T>> {
        self.is_given(name)?.then(|| self.choice(name)).transpose()
    }

    pub(super) fn choices<T: FromStr<Err = dyngrad::Error>>(&self, name: &str) -> PyResult<Vec<T>> {
        self.get::<Vec<String>>(name)?.iter().map(|text| parsed(name, text)).collect()
    }

    pub(super) fn number(&self, name: &str) -> PyResult<f32> {
        self.get(name).map(|Number(number)| number)
    }

    /// The share of units that dropout drops.
    pub(super) fn rate(&self, name: &str) -> PyResult<f32> {
        match self.number(name)? {
            rate @ 0.0..1.0 => Ok(rate),
            rate => Err(PyValueError::new_err(format!(
                "{name} is {rate}; expected a rate from 0 to just below 1"
            ))),
        }
    }

    pub(super) fn share(&self, name: &str) -> PyResult<f32> {
        match self.number(name)? {
            share @ 0.0..=1.0 => Ok(share),
            share => Err(PyValueError::new_err(format!("{name} is {share}; expected a share from 0 to 1"))),
        }
    }

    pub(super) fn not_negative(&self, name: &str) -> PyResult<f32> {
        host::checks::check_not_negative(name, self.number(name)?).or_raise()
    }

    /// What the layer's parameters are named after.
    pub(super) fn name(&self) -> PyResult<String> {
        self.get("_kind")
    }

    /// The name of a recurrent layer's unit.
    pub(super) fn unit(&self) -> PyResult<String> {
        self.get("_unit")
    }

    /// The width of a stack's input, and then each layer's number of units.
    pub(super) fn sizes(&self) -> PyResult<Vec<usize>> {
        let units = self.counts("units")?;
        Ok([self.count("inputs")?].into_iter().chain(units).collect())
    }
}

fn parsed<T: FromStr<Err = dyngrad::Error>>(name: &str, text: &str) -> PyResult<T> {
    text.parse()
        .map_err(|error: dyngrad::Error| PyValueError::new_err(format!("{name}: {}", error.message())))
}
