//! Where graphs run, and the memory that they hand on to one another.

use std::fmt;
use std::sync::Arc;

use dyngrad_kernels::{Cpu, SimdLevel};
use parking_lot::Mutex;

use crate::error::{Result, fail};
use crate::graph::Workspace;
use crate::profile::Log;

const MAX_THREADS: usize = 1024;
/// Workspaces kept for later graphs, beyond one for each thread.
const EXTRA_SPARES: usize = 4;

/// A processor and its threads. Clones are cheap and share them.
///
/// A device also keeps the memory of dropped graphs for the next ones, so make one and reuse it.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    cpu: Cpu,
    tuning: Tuning,
    spares: Mutex<Vec<Workspace>>,
    profiler: Mutex<Option<Arc<Log>>>,
}

/// Switches that change how results are computed, but not what they mean.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The instruction set, if not the one that the environment selects.
    pub simd: Option<SimdLevel>,
    /// If false, every node is a batch of its own.
    pub batching: bool,
    /// If false, calling a cell just calls its function.
    pub compile_cells: bool,
    /// The floats that the nodes of one elementwise formula must have together, for it to be fused outside a cell.
    pub fuse_from: usize,
    /// The floats that a graph may hold before it releases values after their last reader.
    pub release_above: usize,
    /// The floats of gradients that may wait for a shared weight's one product.
    pub deferred_gradients: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            simd: None,
            batching: true,
            compile_cells: true,
            fuse_from: 2048,
            release_above: 4 << 20,
            deferred_gradients: 1 << 20,
        }
    }
}

impl Tuning {
    /// A device with these switches.
    pub fn device(self, threads: usize) -> Result<Device> {
        if !(1..=MAX_THREADS).contains(&threads) {
            fail!(Usage, "the thread count must be from 1 to {MAX_THREADS}, not {threads}");
        }
        let level = self.simd.map_or_else(simd_from_environment, Ok)?;
        let Some(cpu) = Cpu::new(level, threads) else {
            fail!(Usage, "DYNGRAD_SIMD asks for {}, which this processor lacks", level.name());
        };
        Ok(Device(Arc::new(Shared {
            cpu,
            tuning: self,
            spares: Mutex::default(),
            profiler: Mutex::default(),
        })))
    }
}

fn setting(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_ascii_lowercase();
    (!value.is_empty()).then_some(value)
}

fn simd_from_environment() -> Result<SimdLevel> {
    let Some(name) = setting("DYNGRAD_SIMD") else {
        return Ok(SimdLevel::available().last().unwrap_or(SimdLevel::Baseline));
    };
    match SimdLevel::ALL.into_iter().find(|level| level.name() == name) {
        Some(level) => Ok(level),
        None => fail!(
            Usage,
            "DYNGRAD_SIMD is {name:?}; expected one of {:?}",
            SimdLevel::ALL.map(SimdLevel::name)
        ),
    }
}

impl Device {
    /// The CPU, with as many threads as `DYNGRAD_THREADS` says, or else one for each usable core.
    ///
    /// It uses the best instruction set that the processor has, unless `DYNGRAD_SIMD` names another
    /// (`baseline`, `avx2`, `avx512` or `neon`). Fails if either variable has a bad value.
    pub fn cpu() -> Result<Self> {
        let threads = match setting("DYNGRAD_THREADS") {
            None => std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS)),
            Some(text) => match text.parse() {
                Ok(threads @ 1..=MAX_THREADS) => threads,
                _ => fail!(Usage, "DYNGRAD_THREADS is {text:?}; expected a number from 1 to {MAX_THREADS}"),
            },
        };
        Self::cpu_with_threads(threads)
    }

    /// The CPU, with 1 to 1,024 threads. Results are bit-identical for any number.
    pub fn cpu_with_threads(threads: usize) -> Result<Self> {
        Tuning::default().device(threads)
    }

    pub(crate) fn kernels(&self) -> &Cpu {
        &self.0.cpu
    }

    pub(crate) fn tuning(&self) -> &Tuning {
        &self.0.tuning
    }

    pub(crate) fn profiler(&self) -> Option<Arc<Log>> {
        self.0.profiler.lock().clone()
    }

    pub(crate) fn attach(&self, log: Arc<Log>) -> Result<()> {
        match &mut *self.0.profiler.lock() {
            Some(_) => fail!(Usage, "a profiler is already running on this device"),
            none => *none = Some(log),
        }
        Ok(())
    }

    pub(crate) fn detach(&self) {
        *self.0.profiler.lock() = None;
    }

    pub(crate) fn take_workspace(&self) -> Workspace {
        self.0.spares.lock().pop().unwrap_or_default()
    }

    pub(crate) fn keep_workspace(&self, workspace: Workspace) {
        let mut spares = self.0.spares.lock();
        if spares.len() < self.0.cpu.threads() + EXTRA_SPARES {
            spares.push(workspace);
        }
    }
}

/// For example, `cpu (avx2, 2 threads)`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let threads = self.0.cpu.threads();
        write!(
            f,
            "cpu ({}, {threads} thread{})",
            self.0.cpu.level().name(),
            if threads == 1 { "" } else { "s" }
        )
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
