//! What Python's conventions keep for a whole process: its devices, and a stream of seeds.

use std::collections::btree_map::{BTreeMap, Entry};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, MutexGuard, PoisonError};

use dyngrad::Device;
use dyngrad::host::devices::{default_device_name, gpu_number};
use pyo3::inspect::PyStaticExpr;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

use crate::counts::Count;
use crate::errors::OrRaise;
use crate::hints::hint;

const INCREMENT: u64 = 0x9e37_79b9_7f4a_7c15;

struct Process {
    /// By the number of the GPU, or `None` for the CPU.
    devices: BTreeMap<Option<usize>, Device>,
    /// The name of the default, once it is known.
    chosen: Option<String>,
    /// The last state of the stream, once the user has started one.
    seeds: Option<u64>,
    /// The children that have been forked since then.
    forks: u64,
    /// Tells a forked process from its parent and its siblings, the same way in each run. It is 0 in the first.
    lineage: u64,
}

/// Only held under the interpreter's lock, so never across a fork.
static PROCESS: Mutex<Process> =
    Mutex::new(Process { devices: BTreeMap::new(), chosen: None, seeds: None, forks: 0, lineage: 0 });

fn process() -> MutexGuard<'static, Process> {
    PROCESS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn device() -> PyResult<Device> {
    named(None)
}

/// The device with this name, or else the default.
pub(crate) fn named(name: Option<&str>) -> PyResult<Device> {
    let Process { devices, chosen, .. } = &mut *process();
    let name = match (name, chosen) {
        (Some(name), _) => name,
        (None, Some(name)) => name,
        (None, unknown) => unknown.insert(default_device_name().or_raise()?),
    };
    Ok(match devices.entry(gpu_number(name).or_raise()?) {
        Entry::Occupied(known) => known.get().clone(),
        Entry::Vacant(place) => place.insert(Device::named(name).or_raise()?).clone(),
    })
}

/// The next seed of the stream, which is SplitMix64. Without a stream, it differs even between forked workers.
pub(crate) fn next_seed() -> u64 {
    crate::weights::count_access();
    let Some(state) = &mut process().seeds else { return RandomState::new().hash_one(std::process::id()) };
    *state = state.wrapping_add(INCREMENT);
    mix(*state)
}

pub(crate) fn lineage() -> u64 {
    process().lineage
}

#[pyfunction]
fn before_fork() {
    process().forks += 1;
}

/// Gives the child a stream of its own.
#[pyfunction]
fn after_fork_in_child() {
    let Process { seeds, forks, lineage, .. } = &mut *process();
    *lineage = mix(lineage.wrapping_add(INCREMENT.wrapping_mul(std::mem::take(forks))));
    *seeds = seeds.map(|state| mix(state ^ *lineage));
}

fn mix(state: u64) -> u64 {
    let mixed = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

/// Any integer, of which the low 64 bits count.
#[derive(Clone, Copy)]
pub(crate) struct Seed(pub(crate) u64);

impl FromPyObject<'_, '_> for Seed {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("SupportsIndex");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let integer = object.py().import("operator")?.call_method1("index", (object,))?;
        integer.bitand(u64::MAX)?.extract().map(Self)
    }
}

impl Seed {
    pub(crate) fn or_next(given: Option<Self>) -> u64 {
        given.map_or_else(next_seed, |seed| seed.0)
    }
}

/// Makes all that follows repeatable: initial weights, dropout and samples. `None` makes it unpredictable again.
///
/// Each forked worker gets draws of its own, which repeat too.
#[pyfunction]
pub(crate) fn seed(seed: Option<Seed>) {
    let process = &mut *process();
    (process.seeds, process.forks) = (seed.map(|seed| seed.0), 0);
}

/// Sets the threads of graphs and trainers that are made from now on. Results are the same for any number.
#[pyfunction]
pub(crate) fn set_thread_count(py: Python<'_>, count: Count) -> PyResult<()> {
    let old = process().devices.insert(None, Device::cpu_with_threads(count.0).or_raise()?);
    py.detach(|| drop(old));
    Ok(())
}

/// Sets where graphs and trainers that are made from now on compute: `"cpu"`, `"gpu"`, or `"gpu:1"` for the second.
#[pyfunction]
pub(crate) fn set_device(name: String) -> PyResult<()> {
    named(Some(&name))?;
    process().chosen = Some(name);
    Ok(())
}

/// Where graphs run unless they are told otherwise, such as `cpu (avx2, 8 threads)`.
#[pyfunction]
pub(crate) fn device_name() -> PyResult<String> {
    Ok(device()?.to_string())
}

pub(crate) fn watch_forks(py: Python<'_>) -> PyResult<()> {
    if let Some(register) = py.import("os")?.getattr_opt("register_at_fork")? {
        let hooks = [
            ("before", wrap_pyfunction!(before_fork, py)?),
            ("after_in_child", wrap_pyfunction!(after_fork_in_child, py)?),
        ];
        register.call((), Some(&hooks.into_py_dict(py)?))?;
    }
    Ok(())
}
