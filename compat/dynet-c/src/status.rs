//! The one place where errors and panics become a status and a message.

use std::any::Any;
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use dynet_compat::{Error, Result};

pub(crate) type Status = u32;

const OK: Status = 0;
const ERROR: Status = u32::MAX;

thread_local! {
    /// Exit handlers run after it is gone, and then get statuses without messages.
    static MESSAGE: RefCell<Option<String>> = const { RefCell::new(None) };
}

#[inline]
pub(crate) fn guard(function: &str, call: impl FnOnce() -> Result<()>) -> Status {
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(())) => OK,
        Ok(Err(error)) => failed(function, error.message()),
        Err(panic) => failed(function, &format!("internal error: {}", cause(&*panic))),
    }
}

#[cold]
fn failed(function: &str, cause: &str) -> Status {
    set_message(Some(format!("{function}: {cause}")));
    ERROR
}

fn cause(panic: &dyn Any) -> &str {
    panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str)).unwrap_or("")
}

/// Blames an error on one of a function's arguments.
#[cold]
pub(crate) fn about(argument: &str, error: &Error) -> Error {
    Error::new(error.kind(), format!("{argument}: {}", error.message()))
}

pub(crate) fn set_message(message: Option<String>) {
    _ = MESSAGE.try_with(|own| own.replace(message));
}

pub(crate) fn message() -> String {
    MESSAGE.try_with(|own| own.borrow().clone()).ok().flatten().unwrap_or_else(|| "OK".into())
}
