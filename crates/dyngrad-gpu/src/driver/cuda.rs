//! CUDA's devices.

#![allow(unsafe_code, reason = "some of CUDA's calls have no safe form")]

use std::path::PathBuf;
use std::sync::Arc;

use cubecl::config::cache::CacheConfig;
use cubecl::config::{CubeClRuntimeConfig, RuntimeConfig};
use cubecl::cuda::{CudaDevice, CudaRuntime};
use cubecl::prelude::*;
use cudarc::driver::sys::{self, CUdevice_attribute, CUresult};
use cudarc::driver::{CudaContext, result};

use super::client::{Monitor, Opened, text};
use super::{Outcome, toolkit};

/// The number of devices, if there are any and kernels can be compiled for them.
pub(super) fn count() -> Outcome<usize> {
    // SAFETY: it loads NVIDIA's library, as any use of CUDA does.
    if !unsafe { sys::is_culib_present() } {
        return Err("CUDA's driver is not installed".into());
    }
    toolkit::load_compiler()?;
    match CudaContext::device_count() {
        Ok(count @ 1..) => Ok(count as usize),
        _ => Err("CUDA has no device".into()),
    }
}

pub(super) fn connect(number: usize) -> Outcome<Opened> {
    let count = count()?;
    if number >= count {
        return Err(format!("CUDA's last device is number {}", count - 1));
    }
    // A program that uses CubeCL itself may have its own settings.
    CubeClRuntimeConfig::storage().lock().get_or_insert_with(|| {
        let mut settings = CubeClRuntimeConfig::default();
        settings.compilation.cache = cache_folder(count).map(CacheConfig::File);
        Arc::new(settings)
    });
    let context = CudaContext::new(number).map_err(text)?;
    let name = format!("{}, CUDA", context.name().map_err(text)?);
    Ok(Opened::new(CudaRuntime::client(&CudaDevice::new(number)), context, name, false))
}

/// For these kernels, this compiler and this kind of device. There is none for several kinds, or if it cannot be written.
fn cache_folder(count: usize) -> Option<PathBuf> {
    let architecture = |number: usize| {
        let device = result::device::get(number as i32).ok()?;
        // SAFETY: the device is CUDA's own.
        let get = |attribute| unsafe { result::device::get_attribute(device, attribute) }.ok();
        let major = get(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        Some(10 * major + get(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?)
    };
    let first =
        architecture(0).filter(|&first| (1..count).all(|other| architecture(other) == Some(first)))?;
    let (mut major, mut minor) = (0, 0);
    // SAFETY: it only writes the two numbers.
    unsafe { cudarc::nvrtc::sys::nvrtcVersion(&mut major, &mut minor) }.result().ok()?;
    let name = format!("dyngrad/{}-nvrtc{major}.{minor}-sm{first}", env!("KERNELS_VERSION"));
    let folder = dirs::cache_dir()?.join(name);
    std::fs::create_dir_all(&folder).and_then(|()| tempfile::tempfile_in(&folder)).ok().map(|_| folder)
}

impl Monitor for Arc<CudaContext> {
    fn has_room(&self, [page, headroom]: [u64; 2]) -> Outcome<bool> {
        let room = self.bind_to_thread().and_then(|()| result::mem_get_info());
        room.map(|(free, _)| page + headroom <= free as u64).map_err(text)
    }

    fn holds_launches_back(&self) -> bool {
        false
    }

    fn fault(&self) -> Outcome {
        self.bind_to_thread().map_err(text)?;
        // SAFETY: the context is bound. The query does not wait, and gives any error that has spoilt the context.
        match unsafe { sys::cuStreamQuery(std::ptr::null_mut()) } {
            CUresult::CUDA_ERROR_NOT_READY => Ok(()),
            status => status.result().map_err(text),
        }
    }
}
