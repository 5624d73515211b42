//! The one place where errors and panics become messages.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use dyngrad::{Error, Result, fail};

thread_local! {
    /// Exit handlers run after it is gone, and then get failures without messages.
    static LAST: RefCell<Option<CString>> = const { RefCell::new(None) };
}

/// Turns a panic into an error.
pub(crate) fn caught<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref().map(String::as_str));
        fail!(Usage, "internal error: {}", cause.unwrap_or("unknown"))
    })
}

/// Does the work of an exported function, and keeps the cause if it fails.
pub(crate) fn guard<T>(call: impl FnOnce() -> Result<T>) -> Option<T> {
    caught(call).map_err(|error| _ = LAST.try_with(|last| last.replace(Some(c_text(error.message()))))).ok()
}

pub(crate) fn last() -> *const c_char {
    let last = LAST.try_with(|last| last.borrow().as_ref().map(|text| text.as_ptr()));
    last.ok().flatten().unwrap_or(c"".as_ptr())
}

/// Blames an error on a part of what was given.
pub(crate) fn about(part: &str, error: &Error) -> Error {
    Error::new(error.kind(), format!("{part}: {}", error.message()))
}

/// A name from a file may hold zeros.
pub(crate) fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}
