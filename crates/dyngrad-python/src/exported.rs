//! Exported models, for `dyngrad.export` and `dyngrad.ExportedModel`.

use std::path::PathBuf;

use dyngrad::host::files::Exported;
use dyngrad_runtime::{Array, Elements, Input, Model, Port, Request};
use numpy::PyArray1;
use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use crate::arrays::Floats;
use crate::errors::{OrRaise, exception};
use crate::model::parameter::Parameter;
use crate::process;
use crate::resources::released;
use crate::topology::Topology;
use crate::weights;

/// Names, each with its description.
type Ports = Vec<(String, String)>;

/// An exported function with its weights.
#[pyclass(frozen, module = "dyngrad._native.core")]
pub(crate) struct LoadedModel(Model, String);

fn parts(program: String, weights: &[PyRef<'_, Parameter>], integers: Vec<Vec<i32>>) -> Exported {
    let bits = |values: Vec<i32>| values.into_iter().map(i32::cast_unsigned).collect();
    let weights = weights.iter().map(|own| own.0.clone()).collect();
    Exported { program, weights, integers: integers.into_iter().map(bits).collect() }
}

#[pymethods]
impl LoadedModel {
    #[new]
    fn new(program: String, weights: Vec<PyRef<'_, Parameter>>, integers: Vec<Vec<i32>>) -> PyResult<Self> {
        Self::of(&process::device()?, parts(program, &weights, integers)).or_raise()
    }

    /// Writes the file of a model with these parts.
    #[staticmethod]
    fn save(
        py: Python<'_>,
        path: PathBuf,
        program: String,
        weights: Vec<PyRef<'_, Parameter>>,
        integers: Vec<Vec<i32>>,
    ) -> PyResult<()> {
        let exported = parts(program, &weights, integers);
        weights::access(py, || exported.save(&path))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf, device: Option<&str>) -> PyResult<Self> {
        let device = process::named(device)?;
        weights::access(py, || Exported::load(&device, &path, |exported| Self::of(&device, exported)))
    }

    /// Whether a program may make the call with this name.
    #[staticmethod]
    fn can_call(name: &str) -> bool {
        Model::can_call(name)
    }

    /// The program's JSON.
    #[getter]
    fn program(&self) -> &str {
        &self.1
    }

    /// The name and the description of each argument, and then of each output.
    fn ports(&self) -> (Ports, Ports) {
        let list = |ports: &[Port]| ports.iter().map(|port| (port.name().into(), port.describe())).collect();
        (list(self.0.arguments()), list(self.0.outputs()))
    }

    /// For each request, a list of its outputs or else an exception.
    #[pyo3(signature = (requests: "list[dict[str, Any]]") -> "list[list[NDArray[Any]] | Exception]")]
    fn run<'py>(&self, py: Python<'py>, requests: Vec<Bound<'py, PyDict>>) -> PyResult<Bound<'py, PyList>> {
        let (mut sound, mut refusals) = (Vec::new(), Vec::new());
        for given in &requests {
            refusals.push(request(given).map(|request| sound.push(request)).err());
        }
        let mut outcomes = released(py, || self.0.run_batch(&sound)).into_iter();
        let answer = |refusal: Option<PyErr>| {
            let next = || outcomes.next().expect("each has an outcome").map_err(|error| exception(&error));
            match refusal.map_or_else(next, Err) {
                Ok(arrays) => {
                    let arrays = arrays.into_iter().map(|array| to_numpy(py, array));
                    PyList::new(py, arrays.collect::<PyResult<Vec<_>>>()?).map(Bound::into_any)
                }
                Err(error) => Ok(error.into_value(py).into_bound(py).into_any()),
            }
        };
        PyList::new(py, refusals.into_iter().map(answer).collect::<PyResult<Vec<_>>>()?)
    }
}

impl LoadedModel {
    fn of(device: &dyngrad::Device, exported: Exported) -> dyngrad::Result<Self> {
        let program = exported.program.clone();
        Model::new(device, exported).map(|model| Self(model, program))
    }
}

fn request(arguments: &Bound<'_, PyDict>) -> PyResult<Request> {
    arguments.iter().try_fold(Request::new(), |request, (name, value)| {
        let (py, name) = (name.py(), name.extract::<String>()?);
        let about = |error: PyErr| {
            PyErr::from_type(error.get_type(py), format!("argument {name:?}: {}", error.value(py)))
        };
        let input = input(&value).map_err(about)?;
        Ok(request.with(name, input))
    })
}

fn input(value: &Bound<'_, PyAny>) -> PyResult<Input> {
    if let Ok(topology) = value.cast::<Topology>() {
        return Ok(topology.get().0.clone().into());
    }
    let given: Floats<'_> = value.extract()?;
    dyngrad::check_fits(given.values().len(), size_of::<f64>() + size_of::<f32>()).or_raise()?;
    let array = match given.integers() {
        Some(integers) => Array::from(integers),
        None if given.is_integer() => {
            return Err(PyValueError::new_err("a value lies outside the range of int32"));
        }
        None => Array::from(given.values()),
    };
    array.reshape(given.shape()).map(Into::into).or_raise()
}

fn to_numpy(py: Python<'_>, array: Array) -> PyResult<Bound<'_, PyAny>> {
    let shape = array.shape().to_vec();
    Ok(match array.into_elements() {
        Elements::Floats(values) => PyArray1::from_vec(py, values).reshape(shape)?.into_any(),
        Elements::Integers(values) => PyArray1::from_vec(py, values).reshape(shape)?.into_any(),
    })
}
