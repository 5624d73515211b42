//! What a function takes or gives, in C's form and in ours.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use dlpark::ffi::{DLDataType, DLDevice};

use super::{Function, handles};
use crate::arrays::{Array, type_name};

const INTEGER: c_int = 0;
const UNSIGNED: c_int = 1;
const FLOAT: c_int = 2;
const POINTER: c_int = 3;
const NOTHING: c_int = 4;
const DATA_TYPE: c_int = 5;
const DEVICE: c_int = 6;
const TENSOR: c_int = 7;
const FUNCTION: c_int = 10;
const STRING: c_int = 11;
const BYTES: c_int = 12;
const ARRAY: c_int = 13;

/// C's `DGLValue`. A type code beside it tells which field is set.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) union RawValue {
    integer: i64,
    float: f64,
    handle: usize,
    string: *const c_char,
    bytes: *const RawBytes,
    data_type: DLDataType,
    device: DLDevice,
}

#[repr(C)]
struct RawBytes {
    data: *const u8,
    size: usize,
}

#[derive(Clone)]
pub(crate) enum Value {
    Integer(i64),
    Unsigned(i64),
    Float(f64),
    Pointer(usize),
    Nothing,
    Device(DLDevice),
    Tensor(usize),
    Function(Arc<Function>),
    String(CString),
    Bytes(Vec<u8>),
    Array(Arc<Array>),
}

thread_local! {
    /// What this thread's latest string or bytes point to.
    static LENT: RefCell<(Vec<u8>, RawBytes)> =
        const { RefCell::new((Vec::new(), RawBytes { data: std::ptr::null(), size: 0 })) };
}

impl Value {
    /// Copies a borrowed value, or takes a reference to it.
    ///
    /// # Safety
    /// `raw` must hold what `code` says. Handles are checked.
    pub(super) unsafe fn from_raw(raw: RawValue, code: c_int) -> Result<Self> {
        // SAFETY: the caller's contract.
        Ok(unsafe {
            match code {
                INTEGER => Self::Integer(raw.integer),
                UNSIGNED => Self::Unsigned(raw.integer),
                FLOAT => Self::Float(raw.float),
                POINTER => Self::Pointer(raw.handle),
                NOTHING => Self::Nothing,
                DATA_TYPE => Self::String(CString::new(type_name(raw.data_type))?),
                DEVICE => Self::Device(raw.device),
                TENSOR => Self::Tensor(raw.handle),
                FUNCTION => Self::Function(handles::get(raw.handle)?),
                STRING => Self::String(string(raw.string)?.into()),
                BYTES => {
                    handles::check_address(raw.bytes, "the bytes")?;
                    let RawBytes { data, size } = *raw.bytes;
                    Self::Bytes(handles::list(data, i64::try_from(size)?, "the bytes")?.into())
                }
                ARRAY => Self::Array(handles::get(raw.handle)?),
                _ => bail!("the type code {code} is not supported"),
            }
        })
    }

    /// The caller then owns an array or a function. A string or bytes last until this thread's next.
    pub(super) fn into_raw(self) -> Result<(RawValue, c_int)> {
        Ok(match self {
            Self::Integer(integer) => (RawValue { integer }, INTEGER),
            Self::Unsigned(integer) => (RawValue { integer }, UNSIGNED),
            Self::Float(float) => (RawValue { float }, FLOAT),
            Self::Pointer(handle) => (RawValue { handle }, POINTER),
            Self::Nothing => (RawValue { handle: 0 }, NOTHING),
            Self::Device(device) => (RawValue { device }, DEVICE),
            Self::Tensor(handle) => (RawValue { handle }, TENSOR),
            Self::Function(function) => (RawValue { handle: handles::give::<Function>(function) }, FUNCTION),
            Self::String(text) => (RawValue { string: lend(text.into_bytes_with_nul())?.0.cast() }, STRING),
            Self::Bytes(bytes) => (RawValue { bytes: lend(bytes)?.1 }, BYTES),
            Self::Array(array) => (RawValue { handle: handles::give::<Array>(array) }, ARRAY),
        })
    }

    /// The type, with its article and its code.
    pub(super) fn type_name(&self) -> String {
        let (noun, code) = match self {
            Self::Integer(_) => ("an integer", INTEGER),
            Self::Unsigned(_) => ("an unsigned integer", UNSIGNED),
            Self::Float(_) => ("a float", FLOAT),
            Self::Pointer(_) => ("a pointer", POINTER),
            Self::Nothing => ("nothing", NOTHING),
            Self::Device(_) => ("a device", DEVICE),
            Self::Tensor(_) => ("a bare tensor", TENSOR),
            Self::Function(_) => ("a function", FUNCTION),
            Self::String(_) => ("a string", STRING),
            Self::Bytes(_) => ("bytes", BYTES),
            Self::Array(_) => ("an array", ARRAY),
        };
        format!("{noun} (type code {code})")
    }
}

fn lend(bytes: Vec<u8>) -> Result<(*const u8, *const RawBytes)> {
    let keep = |lent: &mut (Vec<u8>, RawBytes)| {
        lent.0 = bytes;
        lent.1 = RawBytes { data: lent.0.as_ptr(), size: lent.0.len() };
        (lent.1.data, &raw const lent.1)
    };
    LENT.try_with(|lent| keep(&mut lent.borrow_mut())).context("the thread is ending")
}

/// # Safety
/// An address that passes the checks must be that of a C string, which lasts for `'a`.
pub(super) unsafe fn string<'a>(text: *const c_char) -> Result<&'a CStr> {
    // SAFETY: the caller's contract.
    handles::check_address(text, "a string").map(|()| unsafe { CStr::from_ptr(text) })
}
