//! The adapters of Vulkan, Metal and DirectX, through wgpu.

use std::sync::{Arc, OnceLock};

use cubecl::future::block_on;
use cubecl::prelude::*;
use cubecl::wgpu::{RuntimeOptions, WgpuRuntime, WgpuSetup, init_device};
use wgpu::DeviceType;

use super::Outcome;
use super::client::{Monitor, Opened, text};

/// The best first. There is at least one.
fn adapters() -> Outcome<(wgpu::Instance, Vec<wgpu::Adapter>)> {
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
    Ok((instance, adapters))
}

/// The number of adapters of the best kind, so that a card is not counted with the processor's own graphics.
pub(super) fn count() -> Outcome<usize> {
    let kinds = Vec::from_iter(adapters()?.1.iter().map(|adapter| adapter.get_info().device_type));
    Ok(kinds.iter().filter(|&&kind| kind == kinds[0]).count())
}

pub(super) fn connect(number: usize) -> Outcome<Opened> {
    let (instance, adapters) = adapters()?;
    let (backend, last) = (adapters[0].get_info().backend, adapters.len() - 1);
    let adapter =
        adapters.into_iter().nth(number).ok_or(format!("{backend:?}'s last adapter is number {last}"))?;
    let wishes = wgpu::DeviceDescriptor {
        // CubeCL looks at the adapter's features, and then relies on them.
        required_features: adapter.features() & (wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::SUBGROUP),
        required_limits: adapter.limits(),
        memory_hints: wgpu::MemoryHints::MemoryUsage,
        ..Default::default()
    };
    let (device, queue) = block_on(adapter.request_device(&wishes)).map_err(text)?;
    let (info, monitor) = (adapter.get_info(), WgpuMonitor::new(&device));
    let is_software = info.device_type == DeviceType::Cpu;
    let note = if is_software { " in software" } else { "" };
    let id = init_device(WgpuSetup { instance, adapter, device, queue, backend }, RuntimeOptions::default());
    Ok(Opened::new(
        WgpuRuntime::client(&id),
        monitor,
        format!("{}, {backend:?}{note}", info.name),
        is_software,
    ))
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

    fn holds_launches_back(&self) -> bool {
        true
    }

    fn fault(&self) -> Outcome {
        self.fault.get().cloned().map_or(Ok(()), Err)
    }
}
