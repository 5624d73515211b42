//! `Profiler`.

use std::path::PathBuf;

use dyngrad::{Profile, host};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::counts::Count;
use crate::errors::OrRaise;
use crate::process;
use crate::resources::released;

/// Shows where the time goes, for the graphs that are made inside `with Profiler() as profiler:` and the trainers'
/// steps, on any thread. Afterwards `print(profiler)` gives its tables. It watches one `device`, by default that of
/// `set_device`.
#[pyclass(module = "dyngrad")]
#[derive(Default)]
pub(crate) struct Profiler {
    device: Option<String>,
    running: Option<dyngrad::Profiler>,
    profile: Option<Profile>,
}

/// The totals for one kind of work, or for one line of the program.
#[pyclass(frozen, get_all, module = "dyngrad")]
pub(crate) struct ProfileEntry {
    /// Such as `forward product`, or `tanh at model.py:7`.
    name: String,
    /// The time spent, summed over the threads that made calls.
    seconds: f64,
    /// How often it happened.
    count: u64,
    /// The rows of all its steps or batches. Recording, planning and reads count nodes, and updates parameters.
    size: u64,
    /// The floating-point operations of matrix products, and 0 for anything else.
    flops: u64,
}

#[pymethods]
impl ProfileEntry {
    fn __repr__(&self) -> String {
        format!("<ProfileEntry {}: {:.6} s in {}>", self.name, self.seconds, self.count)
    }
}

impl Profiler {
    fn profile(&self) -> PyResult<&Profile> {
        let unfinished = || PyRuntimeError::new_err("a profiler has results only after its `with` block");
        self.profile.as_ref().ok_or_else(unfinished)
    }

    fn entries(&self, of: fn(&Profile) -> &[dyngrad::ProfileEntry]) -> PyResult<Vec<ProfileEntry>> {
        let entry = |dyngrad::ProfileEntry { name, seconds, count, size, flops, .. }| ProfileEntry {
            name,
            seconds,
            count,
            size,
            flops,
        };
        Ok(of(self.profile()?).iter().cloned().map(entry).collect())
    }
}

#[pymethods]
impl Profiler {
    #[new]
    #[pyo3(signature = (*, device=None))]
    fn new(device: Option<String>) -> Self {
        Self { device, ..Self::default() }
    }

    fn __enter__(mut slf: PyRefMut<'_, Self>) -> PyResult<PyRefMut<'_, Self>> {
        let device = process::named(slf.device.as_deref())?;
        slf.running = Some(host::devices::start_profiler(&device, dynet_python::locate).or_raise()?);
        slf.profile = None;
        Ok(slf)
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&mut self, _exception: &Bound<'_, PyTuple>) {
        self.profile = self.running.take().map(dyngrad::Profiler::finish);
    }

    /// The time that the `with` block took.
    #[getter]
    fn seconds(&self) -> PyResult<f64> {
        Ok(self.profile()?.seconds())
    }

    /// The share of the work in graphs and updates during which all threads but one must wait: recording, planning that no
    /// steps can run beside, and steps that are too small to divide. On a GPU it is that of recording and planning.
    #[getter]
    fn serial_share(&self) -> PyResult<f64> {
        Ok(self.profile()?.serial_share())
    }

    /// The further share of planning that one thread does while the others run steps.
    #[getter]
    fn overlapped_share(&self) -> PyResult<f64> {
        Ok(self.profile()?.overlapped_share())
    }

    /// The most that so many `threads` could gain over one, by Amdahl's law.
    fn allowed_speedup(&self, threads: Count) -> PyResult<f64> {
        Ok(self.profile()?.allowed_speedup(threads.0))
    }

    /// Entries for recording, planning, each kind of step and the update, slowest first. Recording is all the time
    /// between a graph's reads, so it includes your own code.
    #[getter]
    fn activities(&self) -> PyResult<Vec<ProfileEntry>> {
        self.entries(Profile::activities)
    }

    /// Entries for the time of the steps in both directions, by the call and line that recorded them, slowest first.
    #[getter]
    fn operations(&self) -> PyResult<Vec<ProfileEntry>> {
        self.entries(Profile::operations)
    }

    /// Entries for the calls that ran in batches of fewer than 8 rows, slowest first.
    #[getter]
    fn small_batches(&self) -> PyResult<Vec<ProfileEntry>> {
        self.entries(Profile::small_batches)
    }

    /// Entries for the calls that made a graph compute its new nodes, slowest first. No batch reaches across one.
    #[getter]
    fn reads(&self) -> PyResult<Vec<ProfileEntry>> {
        self.entries(Profile::reads)
    }

    /// Entries for the lines where `map` would help: outside one, each made many reads that computed only a few rows.
    #[getter]
    fn reads_for_map(&self) -> PyResult<Vec<ProfileEntry>> {
        self.entries(Profile::reads_for_map)
    }

    /// Entries for the cells that ran as plain functions, most often first. Each name ends with the reason.
    #[getter]
    fn plain_cells(&self) -> PyResult<Vec<ProfileEntry>> {
        self.entries(Profile::plain_cells)
    }

    /// Writes the first million events as JSON, for Perfetto.
    fn save_trace(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        let profile = self.profile()?;
        released(py, || profile.save_trace(path)).or_raise()
    }

    fn __repr__(&self) -> String {
        self.profile.as_ref().map_or_else(|| "<Profiler without results>".into(), Profile::to_string)
    }
}
