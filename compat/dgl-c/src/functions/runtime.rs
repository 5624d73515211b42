//! What the library says of itself.

use anyhow::{Result, ensure};
use dlpark::ffi::DLDevice;

use crate::abi::{IntoValue, Registry, Value};
use crate::arrays::check_cpu;

/// The kinds after 0, which asks whether the device exists, are properties of a GPU.
const LAST_ATTRIBUTE: usize = 8;

pub(super) fn register(registry: &mut Registry) {
    registry.under("").add("_GetDeviceAttr", device_attribute);
    registry.under("dyngrad.").add("version", || env!("CARGO_PKG_VERSION"));
}

fn device_attribute(device: DLDevice, kind: usize) -> Result<Value> {
    ensure!(kind <= LAST_ATTRIBUTE, "the kind of attribute is {kind}; expected 0 to {LAST_ATTRIBUTE}");
    if kind == 0 { check_cpu(device).is_ok().into_value() } else { check_cpu(device).into_value() }
}
