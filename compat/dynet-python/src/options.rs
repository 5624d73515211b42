//! Start-up options, and the random stream.

use dynet_compat::{Options, runtime};
use pyo3::prelude::*;

use super::arguments::loose;
use super::errors::OrRaise;
use super::registration::add_functions;

/// The memory, seed, weight decay, autobatch, profiling and devices options.
type Settings = (String, u32, f32, i32, i32, String);

fn options(
    (memory, seed, weight_decay, autobatch, profiling, devices): Settings,
    shared_parameters: bool,
) -> Options {
    Options { seed, memory, weight_decay, autobatch, profiling, shared_parameters, devices }
}

/// The settings, after those of a command line have replaced them.
#[pyfunction]
fn _parse_options(settings: Settings, arguments: Vec<String>) -> PyResult<Settings> {
    let mut own = options(settings, false);
    own.extract(&arguments).or_raise("dynet")?;
    Ok((own.memory, own.seed, own.weight_decay, own.autobatch, own.profiling, own.devices))
}

/// Whether the options on a command line can all be used.
#[pyfunction]
fn _are_valid_options(arguments: Vec<String>) -> bool {
    let mut own = Options::default();
    own.extract(&arguments).and_then(|_| own.check()).is_ok()
}

#[pyfunction]
fn _initialize(py: Python<'_>, settings: Settings, shared_parameters: bool) -> PyResult<()> {
    let mut options = options(settings, shared_parameters);
    runtime::initialize(&mut options, super::callers::locate).or_raise("init")?;
    if options.profiling > 0 {
        py.import("atexit")?.call_method1("register", (wrap_pyfunction!(report_profile, py)?,))?;
    }
    Ok(())
}

#[pyfunction]
fn _device_names() -> PyResult<Vec<String>> {
    runtime::device_names().or_raise("devices")
}

#[pyfunction]
fn _has_gpu() -> bool {
    dyngrad::host::devices::HAS_GPU
}

#[pyfunction]
fn report_profile() {
    runtime::report_profile();
}

/// Starts the random stream again.
#[pyfunction]
fn reset_random_seed(#[pyo3(from_py_with = loose)] seed: u32) {
    runtime::reset_stream(seed);
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(module: _parse_options _are_valid_options _initialize _device_names _has_gpu reset_random_seed);
    Ok(())
}
