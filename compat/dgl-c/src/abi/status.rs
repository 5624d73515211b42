//! The one place where errors and panics become a status and a message.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::Result;

thread_local! {
    /// Exit handlers run after it is gone, and then get statuses without messages.
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function.
pub(super) fn guard(function: &str, body: impl FnOnce() -> Result<()>) -> c_int {
    let cause = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return 0,
        Ok(Err(error)) => format!("{error:#}"),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            format!("internal error: {}", text.or(panic.downcast_ref::<&str>().copied()).unwrap_or(""))
        }
    };
    set_message(&if function.is_empty() { cause } else { format!("{function}: {cause}") });
    -1
}

fn set_message(message: &str) {
    _ = MESSAGE.try_with(|own| own.replace(CString::new(message.replace('\0', "\\0")).unwrap_or_default()));
}

pub(super) fn message() -> String {
    MESSAGE.try_with(|own| own.borrow().to_string_lossy().into_owned()).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn DGLGetLastError() -> *const c_char {
    MESSAGE.try_with(|own| own.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn DGLAPISetLastError(message: *const c_char) {
    // SAFETY: the header asks for a string.
    let message = if message.is_null() { c"" } else { unsafe { CStr::from_ptr(message) } };
    // Copied first, since it may be the very message that it replaces.
    let copy = message.to_string_lossy().into_owned();
    set_message(&copy);
}
