//! The exported symbols that find, call, make and free functions. `include/dgl/runtime.h` has their contracts.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;

use super::global::Global;
use super::handles::{self, Object, list, output};
use super::status::{self, guard};
use super::value::{RawValue, string};
use super::{Arguments, Function, Registry, Value};

type Callback = unsafe extern "C" fn(*mut RawValue, *mut c_int, c_int, usize, *mut c_void) -> c_int;
type Finalizer = unsafe extern "C" fn(*mut c_void);

fn with_registry<R>(visit: impl FnOnce(&mut Registry) -> R) -> R {
    static REGISTRY: Global<Option<Registry>> = Global::new(None);
    REGISTRY.with(|registry| visit(registry.get_or_insert_with(crate::functions::registry)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn DGLFuncListGlobalNames(count: *mut c_int, names: *mut *const *const c_char) -> c_int {
    thread_local!(static LISTED: RefCell<(Vec<CString>, Vec<*const c_char>)> = RefCell::default());
    guard("DGLFuncListGlobalNames", || {
        // SAFETY: the header's contract.
        let (count, names) = unsafe { (output(count)?, output(names)?) };
        let owned: Vec<CString> = with_registry(|registry| registry.0.keys().cloned().collect());
        let pointers: Vec<_> = owned.iter().map(|name| name.as_ptr()).collect();
        let (len, first) = (pointers.len().try_into()?, pointers.as_ptr());
        LISTED.try_with(|listed| listed.replace((owned, pointers))).context("the thread is ending")?;
        count.write(len);
        names.write(first);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn DGLFuncGetGlobal(name: *const c_char, out: *mut usize) -> c_int {
    guard("DGLFuncGetGlobal", || {
        // SAFETY: the header's contract.
        let (name, out) = unsafe { (string(name)?, output(out)?) };
        out.write(
            with_registry(|registry| registry.0.get(name).cloned()).map_or(0, handles::give::<Function>),
        );
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn DGLFuncRegisterGlobal(name: *const c_char, function: usize, replace: c_int) -> c_int {
    guard("DGLFuncRegisterGlobal", || {
        // SAFETY: the header's contract.
        let (name, function) = (unsafe { string(name) }?, handles::get::<Function>(function)?);
        // Dropped outside the lock, as it may run a finalizer.
        let _replaced = with_registry(|registry| {
            ensure!(replace != 0 || !registry.0.contains_key(name), "{name:?} is already registered");
            Ok(registry.0.insert(name.into(), Arc::clone(&function)))
        })?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn DGLFuncCall(
    function: usize,
    values: *const RawValue,
    codes: *const c_int,
    count: c_int,
    result: *mut RawValue,
    result_code: *mut c_int,
) -> c_int {
    guard("", || {
        // SAFETY: the header's contract. The results are not borrowed yet, as they may overwrite arguments.
        let checked = || unsafe {
            handles::check_address(result, "the result")?;
            handles::check_address(result_code, "the result's code")?;
            let (values, codes) = (list(values, count, "the values")?, list(codes, count, "the codes")?);
            anyhow::Ok((handles::get::<Function>(function)?, Arguments::new(values, codes)))
        };
        let (function, arguments) = checked().context("DGLFuncCall")?;
        let (value, code) = function.0(arguments)?.into_raw()?;
        // SAFETY: the header's contract.
        unsafe {
            result.write(value);
            result_code.write(code);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn DGLFuncFree(function: usize) -> c_int {
    guard("DGLFuncFree", || handles::free::<Function>(function).map(drop))
}

/// A function that the client wrote.
struct Foreign {
    callback: Callback,
    resource: *mut c_void,
    finalizer: Option<Finalizer>,
}

// SAFETY: the header says that callbacks and finalizers run on whichever thread calls or frees them.
unsafe impl Send for Foreign {}
// SAFETY: the same.
unsafe impl Sync for Foreign {}

/// Where a running callback puts its result.
struct Returned(Mutex<Value>);

impl Object for Returned {
    const NOUN: &'static str = "the result of a running callback";
}

impl Foreign {
    fn call(&self, Arguments { values, codes, .. }: Arguments<'_>) -> Result<Value> {
        let returned = Arc::new(Returned(Mutex::new(Value::Nothing)));
        let handle = handles::give::<Returned>(Arc::clone(&returned));
        // Copies, since `DGLCbArgToReturn` changes a value in place.
        let (mut values, mut codes) = (values.to_vec(), codes.to_vec());
        let count = values.len() as c_int;
        // SAFETY: the client gave this function and its resource for such calls.
        let status =
            unsafe { (self.callback)(values.as_mut_ptr(), codes.as_mut_ptr(), count, handle, self.resource) };
        handles::free::<Returned>(handle)?;
        ensure!(status == 0, "a callback failed: {}", status::message());
        Ok(returned.0.lock().clone())
    }
}

impl Drop for Foreign {
    fn drop(&mut self) {
        if let Some(finalizer) = self.finalizer {
            // SAFETY: the client gave it for this resource, and this happens once.
            unsafe { finalizer(self.resource) };
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn DGLFuncCreateFromCFunc(
    callback: Option<Callback>,
    resource: *mut c_void,
    finalizer: Option<Finalizer>,
    out: *mut usize,
) -> c_int {
    guard("DGLFuncCreateFromCFunc", || {
        // SAFETY: the header's contract.
        let (callback, out) = (callback.context("the callback is null")?, unsafe { output(out) }?);
        let foreign = Foreign { callback, resource, finalizer };
        out.write(handles::give(Function(Box::new(move |arguments| foreign.call(arguments)))));
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn DGLCFuncSetReturn(
    returned: usize,
    values: *const RawValue,
    codes: *const c_int,
    count: c_int,
) -> c_int {
    guard("DGLCFuncSetReturn", || {
        ensure!(count == 1, "got {count} values; a function returns one");
        // SAFETY: the header's contract.
        let value =
            unsafe { Value::from_raw(list(values, 1, "the value")?[0], list(codes, 1, "the code")?[0]) }?;
        let _replaced = std::mem::replace(&mut *handles::get::<Returned>(returned)?.0.lock(), value);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn DGLCbArgToReturn(value: *mut RawValue, code: c_int) -> c_int {
    guard("DGLCbArgToReturn", || {
        // SAFETY: the header's contract.
        unsafe { value.write(Value::from_raw(list(value, 1, "the value")?[0], code)?.into_raw()?.0) };
        Ok(())
    })
}
