//! The exported symbols for arrays. `include/dgl/runtime.h` has their contracts.

use std::ffi::{c_char, c_int, c_void};
use std::sync::Arc;

use anyhow::{Context, Result};
use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType, DLManagedTensor, DLTensor};

use super::handles::{self, check_address, list, output};
use super::status::guard;
use super::value::string;
use crate::arrays::{Array, Tensor, check_cpu, checked_shape};

fn data_type(code: c_int, bits: c_int, lanes: c_int) -> Result<DLDataType> {
    let bits = u8::try_from(bits)
        .ok()
        .filter(|bits| bits.is_power_of_two() && *bits >= 8)
        .with_context(|| format!("an element has {bits} bits; expected 8, 16, 32, 64 or 128"))?;
    let lanes = u16::try_from(lanes)
        .ok()
        .filter(|&lanes| lanes > 0)
        .with_context(|| format!("an element has {lanes} lanes; expected 1 to {}", u16::MAX))?;
    let code = code.try_into().ok().with_context(|| format!("the type code {code} is not from 0 to 255"))?;
    Ok(DLDataType { code: DLDataTypeCode(code), bits, lanes })
}

fn device(device_type: c_int, device_id: c_int) -> DLDevice {
    DLDevice { device_type: DLDeviceType(device_type.cast_unsigned()), device_id }
}

/// # Safety
/// An address that passes the checks must be that of a tensor whose memory outlasts the result.
unsafe fn tensor(raw: *const DLTensor) -> Result<Tensor> {
    // SAFETY: the caller's contract.
    unsafe {
        let raw = &list(raw, 1, "a tensor")?[0];
        let shape = checked_shape(raw.ndim, || list(raw.shape, raw.ndim, "the shape"))?;
        let strides =
            (!raw.strides.is_null()).then(|| list(raw.strides, raw.ndim, "the strides")).transpose()?;
        let first = raw.data.cast::<u8>();
        let first = if first.is_null() { first } else { first.wrapping_add(raw.byte_offset as usize) };
        Tensor::new(first, raw.device, raw.dtype, shape, strides)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn DGLArrayAlloc(
    shape: *const i64,
    rank: c_int,
    code: c_int,
    bits: c_int,
    lanes: c_int,
    device_type: c_int,
    device_id: c_int,
    out: *mut usize,
) -> c_int {
    guard("DGLArrayAlloc", || {
        // SAFETY: the header's contract.
        let (shape, out) = unsafe { (checked_shape(rank, || list(shape, rank, "the shape"))?, output(out)?) };
        let array = Array::allocate(device(device_type, device_id), data_type(code, bits, lanes)?, shape)?;
        out.write(handles::give(array));
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn DGLArrayAllocSharedMem(
    name: *const c_char,
    shape: *const i64,
    rank: c_int,
    code: c_int,
    bits: c_int,
    lanes: c_int,
    create: u8,
    out: *mut usize,
) -> c_int {
    guard("DGLArrayAllocSharedMem", || {
        // SAFETY: the header's contract.
        let (name, shape, out) =
            unsafe { (string(name)?, checked_shape(rank, || list(shape, rank, "the shape"))?, output(out)?) };
        let array = Array::shared(name.to_str()?, data_type(code, bits, lanes)?, shape, create != 0)?;
        out.write(handles::give(array));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn DGLArrayFree(array: usize) -> c_int {
    guard("DGLArrayFree", || handles::free::<Array>(array).map(drop))
}

/// # Safety
/// An address that passes the checks must be that of `size` bytes, which outlast the result.
unsafe fn bytes(first: *mut u8, size: usize) -> Result<Tensor> {
    if size > 0 {
        check_address(first, "the bytes")?;
    }
    // SAFETY: the caller's contract.
    unsafe { Tensor::of_bytes(first, size) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn DGLArrayCopyFromBytes(to: *const DLTensor, from: *mut u8, size: usize) -> c_int {
    // SAFETY: the header's contract.
    guard("DGLArrayCopyFromBytes", || unsafe { bytes(from, size)?.copy_to(&tensor(to)?) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn DGLArrayCopyToBytes(from: *const DLTensor, to: *mut u8, size: usize) -> c_int {
    // SAFETY: the header's contract.
    guard("DGLArrayCopyToBytes", || unsafe { tensor(from)?.copy_to(&bytes(to, size)?) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn DGLArrayCopyFromTo(from: *const DLTensor, to: *const DLTensor, _: *mut c_void) -> c_int {
    // SAFETY: the header's contract.
    guard("DGLArrayCopyFromTo", || unsafe { tensor(from)?.copy_to(&tensor(to)?) })
}

/// A client's tensor, whose deleter runs when this is dropped.
struct Imported(*mut DLManagedTensor);

// SAFETY: DLPack lets a consumer call the deleter on any thread.
unsafe impl Send for Imported {}
// SAFETY: nothing is reached through a shared reference.
unsafe impl Sync for Imported {}

impl Drop for Imported {
    fn drop(&mut self) {
        // SAFETY: the tensor became ours, and this is its last use.
        unsafe { DGLDLManagedTensorCallDeleter(self.0) };
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn DGLArrayFromDLPack(managed: *mut DLManagedTensor, out: *mut usize) -> c_int {
    guard("DGLArrayFromDLPack", || {
        // SAFETY: the header's contract, and a managed tensor starts with its tensor.
        let (tensor, out) = unsafe { (tensor(managed.cast())?, output(out)?) };
        // SAFETY: the memory lasts until the deleter runs.
        out.write(handles::give(unsafe { Array::new(tensor, Imported(managed)) }));
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn DGLArrayToDLPack(array: usize, out: *mut *mut DLManagedTensor) -> c_int {
    unsafe extern "C" fn delete(managed: *mut DLManagedTensor) {
        // SAFETY: both pointers were made below, and a consumer calls this once.
        drop(unsafe { Arc::from_raw(Box::from_raw(managed).manager_ctx.cast::<Array>()) });
    }
    guard("DGLArrayToDLPack", || {
        // SAFETY: the header's contract.
        let (array, out) = (handles::get::<Array>(array)?, unsafe { output(out) }?);
        let (dl_tensor, manager_ctx) = (array.header(), Arc::into_raw(array).cast_mut().cast());
        out.write(Box::into_raw(Box::new(DLManagedTensor { dl_tensor, manager_ctx, deleter: Some(delete) })));
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn DGLDLManagedTensorCallDeleter(managed: *mut DLManagedTensor) {
    // SAFETY: the header's contract.
    unsafe {
        if let Some(deleter) = managed.as_ref().and_then(|managed| managed.deleter) {
            deleter(managed);
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn DGLSynchronize(device_type: c_int, device_id: c_int, _: *mut c_void) -> c_int {
    guard("DGLSynchronize", || check_cpu(device(device_type, device_id)))
}
