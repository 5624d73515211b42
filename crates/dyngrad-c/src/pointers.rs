//! The caller's pointers as references, after what checks there can be.

use std::ffi::{CStr, c_char};
use std::path::Path;

use dyngrad::{Result, fail};

/// Whether `start` could be that of `count` items.
pub(crate) fn check<T>(name: &str, start: *const T, count: usize) -> Result<()> {
    if count > 0 && start.is_null() {
        fail!(Usage, "{name} is NULL");
    }
    if count > 0 && !start.is_aligned() {
        fail!(Usage, "{name} is not aligned");
    }
    if count > isize::MAX as usize / size_of::<T>() {
        fail!(Usage, "{name} cannot have {count} items");
    }
    Ok(())
}

/// # Safety
/// Unless it is NULL, `start` points to `count` items that stay as they are for `'a`.
pub(crate) unsafe fn list<'a, T>(name: &str, start: *const T, count: usize) -> Result<&'a [T]> {
    check(name, start, count)?;
    // SAFETY: It is aligned and not NULL, and the caller vouches for the rest.
    Ok(if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, count) } })
}

/// # Safety
/// As for a [`list`] of one.
pub(crate) unsafe fn one<'a, T>(name: &str, item: *const T) -> Result<&'a T> {
    // SAFETY: The caller's.
    Ok(&unsafe { list(name, item, 1) }?[0])
}

/// # Safety
/// Unless it is NULL, `start` points to a C string that stays as it is for `'a`.
unsafe fn string<'a>(name: &str, start: *const c_char) -> Result<&'a CStr> {
    check(name, start, 1)?;
    // SAFETY: It is not NULL, and the caller vouches for the rest.
    Ok(unsafe { CStr::from_ptr(start) })
}

/// # Safety
/// As for [`string`].
pub(crate) unsafe fn text<'a>(name: &str, start: *const c_char) -> Result<&'a str> {
    // SAFETY: The caller's.
    let string = unsafe { string(name, start) }?;
    string.to_str().or_else(|_| fail!(Usage, "{name} is {string:?}, which is not UTF-8"))
}

/// Any bytes on Unix, and UTF-8 elsewhere.
///
/// # Safety
/// As for [`string`].
pub(crate) unsafe fn path<'a>(name: &str, start: *const c_char) -> Result<&'a Path> {
    #[cfg(unix)]
    let path = {
        use std::os::unix::ffi::OsStrExt;
        // SAFETY: The caller's.
        std::ffi::OsStr::from_bytes(unsafe { string(name, start) }?.to_bytes())
    };
    #[cfg(not(unix))]
    // SAFETY: The caller's.
    let path = unsafe { text(name, start) }?;
    Ok(Path::new(path))
}
