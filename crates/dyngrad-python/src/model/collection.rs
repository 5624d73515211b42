//! Parameters under their names, as the library's layers, trainers and files take them.

use std::ops::Deref;
use std::path::PathBuf;

use dyngrad::{Init, Parameters, host};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::parameter::Parameter;
use crate::arrays::Lengths;
use crate::errors::OrRaise;
use crate::process::{self, Seed};
use crate::resources::released;
use crate::weights;

/// Without `members`, layers add new parameters to it. With them, layers find theirs among those.
#[pyclass(frozen, module = "dyngrad._native.model")]
pub(crate) struct Collection(Parameters);

impl Deref for Collection {
    type Target = Parameters;

    fn deref(&self) -> &Parameters {
        &self.0
    }
}

#[pymethods]
impl Collection {
    #[new]
    #[pyo3(signature = (members: "dict[str, Parameter] | None" = None, *, seed=Some(Seed(0)), device=None))]
    fn new(members: Option<&Bound<'_, PyDict>>, seed: Option<Seed>, device: Option<&str>) -> PyResult<Self> {
        let device = process::named(device)?;
        let Some(members) = members else { return Ok(Self(Parameters::new(&device, process::next_seed()))) };
        let member = |(name, parameter): (Bound<PyAny>, Bound<PyAny>)| {
            Ok((name.extract()?, parameter.cast::<Parameter>()?.get().0.clone()))
        };
        let named = members.iter().map(member).collect::<PyResult<_>>()?;
        let direct_count = members.getattr_opt("direct_count")?.map(|count| count.extract()).transpose()?;
        host::modules::gather(&device, Seed::or_next(seed), named, direct_count).map(Self).or_raise()
    }

    /// A new object for each parameter, by the name that it was added under.
    fn added<'py>(&self, py: Python<'py>) -> PyResult<Vec<(String, Bound<'py, Parameter>)>> {
        self.iter()
            .map(|member| Ok((member.name().into(), Bound::new(py, Parameter::initializer(member))?)))
            .collect()
    }

    /// The name and shape of each member that layers have looked for, and a text for how they would have started it.
    fn requests(&self) -> Vec<(String, Vec<usize>, String)> {
        let requests = host::modules::requests(&self.0).into_iter();
        requests.map(|own| (own.name, own.shape, format!("{:?}", (own.init, own.is_statistic)))).collect()
    }

    /// Adds a table whose entries are from Glorot's distribution.
    fn add_table<'py>(&self, py: Python<'py>, name: &str, shape: Lengths) -> PyResult<Bound<'py, Parameter>> {
        let table = weights::access(py, || self.0.add_table(name, &shape.0, Init::Glorot))?;
        Bound::new(py, Parameter::initializer(table))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        weights::access(py, || self.0.save(path))
    }

    fn load(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        weights::access(py, || self.0.load(path))
    }

    fn save_dynet(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        weights::access(py, || self.0.save_dynet(path))
    }

    fn load_dynet(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        weights::access(py, || self.0.load_dynet(path))
    }

    fn copy_from(&self, py: Python<'_>, source: &Self) -> PyResult<()> {
        weights::access(py, || self.0.copy_from(source))
    }

    fn gradient_norm(&self, py: Python<'_>) -> f32 {
        released(py, || self.0.gradient_norm())
    }
}
