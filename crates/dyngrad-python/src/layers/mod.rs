//! `dyngrad._native.layers`: the library's layers, each built in a `Collection`, for the classes of `dyngrad.nn`.

mod dense;
mod graphs;
mod outputs;
mod recurrent;
mod state;

use pyo3::prelude::*;

use crate::errors::OrRaise;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<dense::Norm>()?;
    module.add_class::<dense::Attention>()?;
    module.add_class::<state::State>()?;
    module.add_class::<recurrent::Rnn>()?;
    module.add_class::<recurrent::BiRnn>()?;
    module.add_class::<recurrent::TreeLstm>()?;
    module.add_class::<outputs::Crf>()?;
    module.add_class::<outputs::FactoredSoftmax>()?;
    module.add_class::<graphs::Relations>()?;
    module.add_class::<graphs::GraphLayer>()
}

/// A layer's Python object, whose attributes are its settings.
#[derive(FromPyObject)]
#[pyo3(transparent)]
struct Settings<'py>(Bound<'py, PyAny>);

impl<'py> Settings<'py> {
    fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<T> {
        self.0.getattr(name)?.extract().map_err(|error: T::Error| {
            let (py, error): (_, PyErr) = (self.0.py(), error.into());
            PyErr::from_type(error.get_type(py), format!("{name}: {}", error.value(py)))
        })
    }

    fn count(&self, name: &str) -> PyResult<usize> {
        self.get::<crate::ids::Count>(name).map(|count| count.0)
    }

    fn optional_count(&self, name: &str) -> PyResult<Option<usize>> {
        Ok(self.get::<Option<crate::ids::Count>>(name)?.map(|count| count.0))
    }

    /// The share of units that dropout drops.
    fn rate(&self, name: &str) -> PyResult<f32> {
        match self.get::<crate::conversions::Number>(name)?.0 {
            rate @ 0.0..1.0 => Ok(rate),
            rate => Err(pyo3::exceptions::PyValueError::new_err(format!(
                "{name} is {rate}; expected a rate from 0 to just below 1"
            ))),
        }
    }

    fn not_negative(&self, name: &str) -> PyResult<f32> {
        dyngrad::internal::check_not_negative(name, self.get::<crate::conversions::Number>(name)?.0)
            .or_raise()
    }

    /// What the layer's parameters are named after.
    fn name(&self) -> PyResult<String> {
        self.get("_kind")
    }
}
