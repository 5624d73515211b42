//! Outputs and errors, in memory that C holds until it gives it back.

use std::ffi::{CString, c_char, c_void};
use std::ptr;

use dlpark::DlpackFlags;
use dlpark::ffi::{
    DLDataType, DLDataTypeCode, DLDevice, DLDeviceType, DLManagedTensorVersioned, DLPackVersion, DLTensor,
};
use dyngrad::Result;
use dyngrad_runtime::{Array, Elements};

use crate::errors::c_text;

/// `dyngrad_result`
#[repr(C)]
pub(crate) struct CResult {
    error: *mut c_char,
    outputs: *mut *mut DLManagedTensorVersioned,
    output_count: usize,
}

impl CResult {
    pub(crate) const EMPTY: Self = Self { error: ptr::null_mut(), outputs: ptr::null_mut(), output_count: 0 };

    pub(crate) fn new(outcome: Result<Vec<Array>>) -> Self {
        match outcome {
            Ok(arrays) => {
                let outputs: Box<[_]> = arrays.into_iter().map(managed).collect();
                Self { output_count: outputs.len(), outputs: Box::into_raw(outputs).cast(), ..Self::EMPTY }
            }
            Err(error) => Self { error: c_text(error.message()).into_raw(), ..Self::EMPTY },
        }
    }

    /// # Safety
    /// It is empty, or as `new` made it but for outputs that are NULL now, and it has not been freed.
    pub(crate) unsafe fn free(self) {
        if !self.error.is_null() {
            // SAFETY: It came from `into_raw`.
            drop(unsafe { CString::from_raw(self.error) });
        }
        if !self.outputs.is_null() {
            // SAFETY: It came from `into_raw`, with this length.
            let outputs =
                unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(self.outputs, self.output_count)) };
            for output in outputs {
                // SAFETY: It is NULL, or the result still owns it.
                unsafe { delete(output) }
            }
        }
    }
}

/// What a managed tensor points to.
struct Parts {
    elements: Elements,
    shape: Vec<i64>,
    strides: Vec<i64>,
}

fn managed(array: Array) -> *mut DLManagedTensorVersioned {
    let shape = Vec::from_iter(array.shape().iter().map(|&length| length as i64));
    let stride =
        |axis: usize| shape[axis + 1..].iter().fold(1_i64, |all, &length| all.saturating_mul(length));
    let strides = (0..shape.len()).map(stride).collect();
    let mut parts = Parts { elements: array.into_elements(), shape, strides };
    let (code, data, is_empty): (_, *mut c_void, _) = match &mut parts.elements {
        Elements::Floats(values) => (DLDataTypeCode::FLOAT, values.as_mut_ptr().cast(), values.is_empty()),
        Elements::Integers(values) => (DLDataTypeCode::INT, values.as_mut_ptr().cast(), values.is_empty()),
    };
    let dl_tensor = DLTensor {
        // As DLPack asks.
        data: if is_empty { ptr::null_mut() } else { data },
        device: DLDevice { device_type: DLDeviceType::CPU, device_id: 0 },
        ndim: parts.shape.len() as i32,
        dtype: DLDataType { code, bits: 32, lanes: 1 },
        shape: parts.shape.as_mut_ptr(),
        strides: parts.strides.as_mut_ptr(),
        byte_offset: 0,
    };
    Box::into_raw(Box::new(DLManagedTensorVersioned {
        version: DLPackVersion { major: 1, minor: 0 },
        manager_ctx: Box::into_raw(Box::new(parts)).cast(),
        deleter: Some(delete),
        flags: DlpackFlags::empty(),
        dl_tensor,
    }))
}

/// # Safety
/// `tensor` is NULL, or came from [`managed`] and has not been deleted.
unsafe extern "C" fn delete(tensor: *mut DLManagedTensorVersioned) {
    if !tensor.is_null() {
        // SAFETY: Both came from `into_raw`.
        drop(unsafe { Box::from_raw(Box::from_raw(tensor).manager_ctx.cast::<Parts>()) });
    }
}
