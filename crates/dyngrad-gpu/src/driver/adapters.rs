//! Finds GPUs, through CUDA if it is installed and otherwise through Vulkan, Metal or DirectX.

#![allow(unsafe_code, reason = "looking for CUDA loads its libraries")]

use std::collections::btree_map::{BTreeMap, Entry};
use std::panic::catch_unwind;
use std::sync::{Arc, OnceLock};

use cubecl::cuda::{CudaDevice, CudaRuntime, install};
use cubecl::future::block_on;
use cubecl::prelude::*;
use cubecl::wgpu::{RuntimeOptions, WgpuRuntime, WgpuSetup, init_device};
use cudarc::driver::{CudaContext, result};
use parking_lot::Mutex;
use wgpu::DeviceType;

use super::client::{Connection, Monitor};
use super::{Description, Driver, Outcome};
use crate::gpu::{Error, Limits, Result};

const MOST_PAGES: u32 = 16;
const MOST_PAGE_BITS: u32 = 30;

struct Opened {
    description: Description,
    driver: Box<dyn Fn() -> Box<dyn Driver> + Send>,
}

/// By number. CubeCL never closes an adapter, so each is opened once.
static OPENED: Mutex<BTreeMap<usize, Opened>> = Mutex::new(BTreeMap::new());

pub(crate) fn open(number: usize) -> Result<(Box<dyn Driver>, Description)> {
    let refused = |cause| Error::Device(format!("cannot use GPU {number}: {cause}"));
    let all = &mut *OPENED.lock();
    let opened = match all.entry(number) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(place) => {
            let attempt =
                catch_unwind(|| connect(number)).unwrap_or_else(|_| Err("its runtime panicked".into()));
            place.insert(attempt.map_err(refused)?)
        }
    };
    let driver = (opened.driver)();
    driver.check().map_err(refused)?;
    Ok((driver, opened.description.clone()))
}

fn connect(number: usize) -> Outcome<Opened> {
    let choice = std::env::var_os("DYNGRAD_GPU").unwrap_or_default();
    match &*choice.to_string_lossy().trim().to_ascii_lowercase() {
        "cuda" => find_cuda().and_then(|count| connect_cuda(number, count)),
        "wgpu" => connect_wgpu(number),
        "" => match find_cuda() {
            Ok(count) => connect_cuda(number, count),
            Err(lack) => connect_wgpu(number).map_err(|cause| format!("{cause}, and {lack}")),
        },
        other => Err(format!("DYNGRAD_GPU is {other:?}; expected \"cuda\" or \"wgpu\"")),
    }
}

fn opened<R: Runtime>(
    client: ComputeClient<R>,
    monitor: impl Monitor + 'static,
    name: String,
    is_software: bool,
) -> Opened {
    let properties = client.properties();
    let page_bits = (properties.memory.max_page_size / size_of::<u32>() as u64).ilog2().min(MOST_PAGE_BITS);
    // The calls' words and CubeCL's own take a binding each.
    let limits =
        Limits { page_bits, pages: properties.hardware.max_bindings.saturating_sub(2).clamp(1, MOST_PAGES) };
    let connection = Connection::new(client, monitor);
    let driver = Box::new(move || Arc::clone(&connection).driver());
    Opened { description: Description { name, limits, is_software }, driver }
}

/// The number of CUDA's devices, if it has any and can compile for them.
fn find_cuda() -> Outcome<usize> {
    // SAFETY: these load NVIDIA's libraries, as any use of CUDA does.
    let (has_driver, has_compiler) =
        unsafe { (cudarc::driver::sys::is_culib_present(), cudarc::nvrtc::sys::is_culib_present()) };
    if !has_driver {
        return Err("CUDA's driver is not installed".into());
    } else if !has_compiler {
        return Err("CUDA's NVRTC is not on the path of libraries".into());
    } else if !install::cuda_path().is_some_and(|path| path.join("include/cuda_runtime.h").is_file()) {
        return Err("CUDA's headers were not found; set CUDA_PATH to its toolkit".into());
    }
    match CudaContext::device_count() {
        Ok(count @ 1..) => Ok(count as usize),
        _ => Err("CUDA has no device".into()),
    }
}

fn connect_cuda(number: usize, count: usize) -> Outcome<Opened> {
    if number >= count {
        return Err(format!("CUDA's last device is number {}", count - 1));
    }
    let context = CudaContext::new(number).map_err(|error| error.to_string())?;
    let name = format!("{}, CUDA", context.name().map_err(|error| error.to_string())?);
    Ok(opened(CudaRuntime::client(&CudaDevice::new(number)), context, name, false))
}

impl Monitor for Arc<CudaContext> {
    fn has_room(&self, [page, headroom]: [u64; 2]) -> Outcome<bool> {
        let room = self.bind_to_thread().and_then(|()| result::mem_get_info());
        room.map(|(free, _)| page + headroom <= free as u64).map_err(|error| error.to_string())
    }

    fn fault(&self) -> Outcome {
        Ok(())
    }
}

fn connect_wgpu(number: usize) -> Outcome<Opened> {
    let (backends, flags) = (wgpu::Backends::PRIMARY, wgpu::InstanceFlags::empty().with_env());
    let defaults = wgpu::InstanceDescriptor::new_without_display_handle();
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor { backends, flags, ..defaults });
    let mut adapters = block_on(instance.enumerate_adapters(backends));
    let order =
        [DeviceType::DiscreteGpu, DeviceType::IntegratedGpu, DeviceType::VirtualGpu, DeviceType::Other];
    adapters.sort_by_key(|adapter| {
        order.iter().position(|&kind| kind == adapter.get_info().device_type).unwrap_or(order.len())
    });
    // An adapter is listed once for each interface that reaches it.
    let backend = adapters.first().ok_or("Vulkan, Metal and DirectX have no adapter")?.get_info().backend;
    adapters.retain(|adapter| adapter.get_info().backend == backend);
    let last = adapters.len() - 1;
    let adapter =
        adapters.into_iter().nth(number).ok_or(format!("{backend:?}'s last adapter is number {last}"))?;
    let wishes = wgpu::DeviceDescriptor {
        // CubeCL looks at the adapter's features, and then relies on them.
        required_features: adapter.features() & (wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::SUBGROUP),
        required_limits: adapter.limits(),
        memory_hints: wgpu::MemoryHints::MemoryUsage,
        ..Default::default()
    };
    let (device, queue) = block_on(adapter.request_device(&wishes)).map_err(|error| error.to_string())?;
    let (info, monitor) = (adapter.get_info(), WgpuMonitor::new(&device));
    let is_software = info.device_type == DeviceType::Cpu;
    let note = if is_software { " in software" } else { "" };
    let id = init_device(WgpuSetup { instance, adapter, device, queue, backend }, RuntimeOptions::default());
    Ok(opened(WgpuRuntime::client(&id), monitor, format!("{}, {backend:?}{note}", info.name), is_software))
}

struct WgpuMonitor {
    device: wgpu::Device,
    fault: Arc<OnceLock<String>>,
}

impl WgpuMonitor {
    fn new(device: &wgpu::Device) -> Self {
        let fault = Arc::new(OnceLock::new());
        let [on_error, on_loss] = [(); 2].map(|()| Arc::clone(&fault));
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| _ = on_error.set(error.to_string())));
        device.set_device_lost_callback(move |_, cause| _ = on_loss.set(cause));
        Self { device: device.clone(), fault }
    }
}

impl Monitor for WgpuMonitor {
    fn has_room(&self, bytes: [u64; 2]) -> Outcome<bool> {
        let (scope, usage) =
            (self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory), wgpu::BufferUsages::STORAGE);
        let described =
            bytes.map(|size| wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
        drop(described.map(|buffer| self.device.create_buffer(&buffer)));
        let fits = block_on(scope.pop()).is_none();
        self.fault().map(|()| fits)
    }

    fn fault(&self) -> Outcome {
        self.fault.get().cloned().map_or(Ok(()), Err)
    }
}
