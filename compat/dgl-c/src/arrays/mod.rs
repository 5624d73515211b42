//! Arrays: memory that a client can read through DLPack's structs.

#![expect(unsafe_code, reason = "the memory may be the client's")]

mod array;
mod ids;
mod tensor;

use anyhow::{Result, anyhow, ensure};
pub(crate) use array::Array;
use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType};
pub(crate) use ids::{Counts, Ids};
pub(crate) use tensor::Tensor;

pub(crate) const CPU: DLDevice = DLDevice { device_type: DLDeviceType::CPU, device_id: 0 };
const MOST_AXES: i32 = 64;

/// A type that this library computes with.
pub(crate) trait Element: bytemuck::Pod {
    const CODE: DLDataTypeCode;
    const TYPE: DLDataType = DLDataType { code: Self::CODE, bits: 8 * size_of::<Self>() as u8, lanes: 1 };
}

impl Element for u8 {
    const CODE: DLDataTypeCode = DLDataTypeCode::UINT;
}

impl Element for i32 {
    const CODE: DLDataTypeCode = DLDataTypeCode::INT;
}

impl Element for i64 {
    const CODE: DLDataTypeCode = DLDataTypeCode::INT;
}

impl Element for f32 {
    const CODE: DLDataTypeCode = DLDataTypeCode::FLOAT;
}

/// Such as `float32`.
pub(crate) fn type_name(DLDataType { code, bits, lanes }: DLDataType) -> String {
    let kind = ["int", "uint", "float", "handle", "bfloat", "complex", "bool"].get(usize::from(code.0));
    let scalar =
        kind.map_or_else(|| format!("type {} of {bits} bits", code.0), |kind| format!("{kind}{bits}"));
    if lanes == 1 { scalar } else { format!("{scalar}x{lanes}") }
}

pub(crate) fn check_cpu(device: DLDevice) -> Result<()> {
    let kind = device.device_type.0.cast_signed();
    ensure!(
        device.device_type == DLDeviceType::CPU,
        "the device type is {kind}; only the CPU, 1, is supported"
    );
    Ok(())
}

/// `extents` are read only once their number is known to be sensible.
pub(crate) fn checked_shape<'a>(
    rank: i32,
    extents: impl FnOnce() -> Result<&'a [i64]>,
) -> Result<Vec<usize>> {
    ensure!((0..=MOST_AXES).contains(&rank), "the rank is {rank}; expected 0 to {MOST_AXES}");
    let extents = extents()?;
    let shape = extents.iter().map(|&extent| usize::try_from(extent)).collect::<Result<_, _>>();
    shape.map_err(|_| anyhow!("the shape {extents:?} has a negative extent"))
}

/// `len` zeros, or an error if memory is short.
pub(crate) fn zeros<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    let zeros = bytemuck::try_zeroed_vec(len).map_err(|()| anyhow!("{len} elements do not fit in memory"))?;
    dyngrad_kernels::ask_for_huge_pages(&zeros);
    Ok(zeros)
}
