//! Where graphs run, and the memory that they hand on to one another.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use dyngrad_gpu::{Gpu, Limits};
use dyngrad_kernels::{Cpu, SimdLevel};
use parking_lot::Mutex;

use super::Workspace;
use super::profile::Log;
use crate::base::error::{Error, Result, fail};
use crate::plan;
use crate::rewrite::Freedom;
use crate::store::Processor;

const MAX_THREADS: usize = 1024;
/// Workspaces kept for later graphs, beyond one for each thread.
const EXTRA_SPARES: usize = 4;

/// The processor and its threads, or a GPU. Clones are cheap and share them.
///
/// A device also keeps the memory of dropped graphs for the next ones, so make one and reuse it. Any graph may use any
/// parameter: weights and gradients move to the device that works on them, and stay there.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    processor: Processor,
    tuning: Tuning,
    spares: Mutex<Vec<Workspace>>,
    profiler: Mutex<Option<Arc<Log>>>,
    unseeded_graphs: AtomicU64,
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
    /// Tighter limits than a GPU's own.
    pub gpu_limits: Option<Limits>,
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
            gpu_limits: None,
        }
    }
}

impl Tuning {
    /// A GPU has no cache for the waiting gradients to stay in, and each launch has a cost.
    fn for_gpu() -> Self {
        Self { release_above: 32 << 20, deferred_gradients: 32 << 20, ..Self::default() }
    }

    #[inline]
    pub(super) fn limits(&self) -> plan::Limits {
        let Self { release_above, deferred_gradients, .. } = *self;
        plan::Limits { release_above, deferred_gradients }
    }

    pub(super) fn freedom(&self) -> Freedom {
        Freedom { batching: self.batching, fuse_from: self.fuse_from }
    }

    /// The CPU, with these switches.
    pub fn device(self, threads: usize) -> Result<Device> {
        self.build(threads, None)
    }

    /// A GPU, with these switches.
    pub fn gpu(self, number: usize) -> Result<Device> {
        self.build(1, Some(Gpu::open(number, self.gpu_limits).map_err(Error::of_gpu)?))
    }

    fn build(self, threads: usize, gpu: Option<Gpu>) -> Result<Device> {
        if !(1..=MAX_THREADS).contains(&threads) {
            fail!(Usage, "the thread count must be from 1 to {MAX_THREADS}, not {threads}");
        }
        let level = self.simd.map_or_else(simd_from_environment, Ok)?;
        let Some(cpu) = Cpu::new(level, threads) else {
            fail!(Usage, "DYNGRAD_SIMD asks for {}, which this processor lacks", level.name());
        };
        Ok(Device(Arc::new(Shared {
            processor: Processor { cpu, gpu },
            tuning: self,
            spares: Mutex::default(),
            profiler: Mutex::default(),
            unseeded_graphs: AtomicU64::new(0),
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

/// The number of the GPU with this name, or `None` for the CPU.
pub fn gpu_number(name: &str) -> Result<Option<usize>> {
    match &*name.trim().to_ascii_lowercase() {
        "cpu" => Ok(None),
        "gpu" => Ok(Some(Gpu::own_number())),
        other => match other.strip_prefix("gpu:").and_then(|number| number.parse().ok()) {
            None => fail!(Usage, "there is no device {name:?}; expected \"cpu\", \"gpu\" or \"gpu:N\""),
            number => Ok(number),
        },
    }
}

/// The name of the device that front ends use unless told otherwise.
pub fn default_device_name() -> Result<String> {
    let name = setting("DYNGRAD_DEVICE").unwrap_or_else(|| "cpu".into());
    gpu_number(&name).map_err(|error| Error::new(error.kind(), format!("DYNGRAD_DEVICE: {error}")))?;
    Ok(name)
}

/// A front end's device, from what its user has set. The `threads` are for the CPU.
pub fn chosen_device(name: Option<&str>, threads: Option<usize>) -> Result<Device> {
    let name = name.map_or_else(default_device_name, |name| Ok(name.into()))?;
    match (gpu_number(&name)?, threads) {
        (None, Some(threads)) => Device::cpu_with_threads(threads),
        _ => Device::named(&name),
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

    /// The first GPU: through CUDA if that works, and otherwise through Vulkan, Metal or DirectX. Where several ranks run on
    /// one machine, they take its GPUs in turn.
    ///
    /// Fails if there is none, or the crate was built without its feature `gpu`. Results agree with the CPU's within
    /// rounding, random draws included.
    pub fn gpu() -> Result<Self> {
        Tuning::for_gpu().gpu(Gpu::own_number())
    }

    /// The device that a user names: `cpu`, `gpu`, or `gpu:1` for the second of several, in any letter case.
    pub fn named(name: &str) -> Result<Self> {
        gpu_number(name)?.map_or_else(Self::cpu, |number| Tuning::for_gpu().gpu(number))
    }

    /// Whether it is a GPU.
    pub fn is_gpu(&self) -> bool {
        self.0.processor.gpu.is_some()
    }

    #[inline]
    pub(crate) fn accelerator(&self) -> Option<&Gpu> {
        self.0.processor.gpu.as_ref()
    }

    #[inline]
    pub(crate) fn processor(&self) -> &Processor {
        &self.0.processor
    }

    pub(crate) fn kernels(&self) -> &Cpu {
        &self.0.processor.cpu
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

    /// A stream of random draws that no other graph without a seed has had.
    pub(crate) fn next_stream(&self) -> u64 {
        self.0.unseeded_graphs.fetch_add(1, Ordering::Relaxed)
    }

    pub(crate) fn take_workspace(&self) -> Workspace {
        self.0.spares.lock().pop().unwrap_or_default()
    }

    pub(crate) fn keep_workspace(&self, workspace: Workspace) {
        let mut spares = self.0.spares.lock();
        if spares.len() < self.0.processor.cpu.threads() + EXTRA_SPARES {
            spares.push(workspace);
        }
    }
}

/// For example, `cpu (avx2, 2 threads)` or `gpu (NVIDIA A10, CUDA)`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(gpu) = &self.0.processor.gpu {
            return write!(f, "gpu ({gpu})");
        }
        let threads = self.0.processor.cpu.threads();
        write!(
            f,
            "cpu ({}, {threads} thread{})",
            self.0.processor.cpu.level().name(),
            if threads == 1 { "" } else { "s" }
        )
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
