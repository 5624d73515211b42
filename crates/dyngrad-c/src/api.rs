//! The exported functions. Each trusts its caller to keep to the header: a pointer is NULL, or leads to what is stated.

use std::ffi::{c_char, c_int, c_void};
use std::ptr;

use dyngrad::{Device, Result, fail};
use dyngrad_runtime::{Array, Model};

use crate::errors::{self, caught, guard};
use crate::pointers;
use crate::ports::{CPort, Ports};
use crate::requests::CRequest;
use crate::results::CResult;

/// The library's limit.
const MOST_THREADS: usize = 1024;
/// Inputs are copied, so a long list of requests is taken in parts.
const MOST_COPIED: usize = 256;

/// `dyngrad_model`
struct CModel {
    model: Model,
    arguments: Ports,
    outputs: Ports,
}

/// The header promises it.
const _: () = {
    const fn is_shared_by_threads<T: Send + Sync>() {}
    is_shared_by_threads::<CModel>()
};

fn load(threads: c_int, read: impl FnOnce(&Device) -> Result<Model>) -> *mut CModel {
    let loaded = guard(|| {
        let model = read(&match usize::try_from(threads) {
            Ok(0) => Device::cpu()?,
            Ok(threads @ 1..=MOST_THREADS) => Device::cpu_with_threads(threads)?,
            _ => fail!(Usage, "threads is {threads}; expected 0 to {MOST_THREADS}"),
        })?;
        let (arguments, outputs) = (Ports::new(model.arguments()), Ports::new(model.outputs()));
        Ok(Box::new(CModel { model, arguments, outputs }))
    });
    loaded.map_or(ptr::null_mut(), Box::into_raw)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dyngrad_load(path: *const c_char, threads: c_int) -> *mut CModel {
    // SAFETY: The caller's.
    load(threads, |device| Model::load(device, unsafe { pointers::path("path", path) }?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dyngrad_load_bytes(bytes: *const c_void, size: usize, threads: c_int) -> *mut CModel {
    // SAFETY: The caller's.
    load(threads, |device| Model::from_bytes(device, unsafe { pointers::list("bytes", bytes.cast(), size) }?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dyngrad_free_model(model: *mut CModel) {
    if !model.is_null() {
        guard(|| {
            // SAFETY: It came from `load`, and the caller gives it up.
            drop(unsafe { Box::from_raw(model) });
            Ok(())
        });
    }
}

#[unsafe(no_mangle)]
extern "C" fn dyngrad_last_error() -> *const c_char {
    errors::last()
}

/// # Safety
/// As for `dyngrad_arguments`.
unsafe fn ports(model: *const CModel, count: *mut usize, which: fn(&CModel) -> &Ports) -> *const CPort {
    let list = guard(|| {
        pointers::check("count", count, 1)?;
        // SAFETY: The caller's.
        let list = unsafe { pointers::one("model", model) }.map(|model| &which(model).list);
        // SAFETY: It is not NULL, and the caller vouches for the rest.
        unsafe { count.write(list.as_ref().map_or(0, |list| list.len())) };
        Ok(list?.as_ptr())
    });
    list.unwrap_or(ptr::null())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dyngrad_arguments(model: *const CModel, count: *mut usize) -> *const CPort {
    // SAFETY: The caller's.
    unsafe { ports(model, count, |model| &model.arguments) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dyngrad_outputs(model: *const CModel, count: *mut usize) -> *const CPort {
    // SAFETY: The caller's.
    unsafe { ports(model, count, |model| &model.outputs) }
}

/// # Safety
/// As for [`CRequest::read`].
unsafe fn run_together(model: &Model, given: &[CRequest]) -> Vec<Result<Vec<Array>>> {
    let mut requests = Vec::new();
    // SAFETY: The caller's.
    let read = |own: &CRequest| unsafe { own.read(model.arguments()) }.map(|request| requests.push(request));
    let readings = Vec::from_iter(given.iter().map(read));
    let mut outcomes = model.run_batch(&requests).into_iter();
    let outcome = |reading: Result<()>| reading.and_then(|()| outcomes.next().expect("each request has one"));
    readings.into_iter().map(outcome).collect()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dyngrad_run(
    model: *const CModel,
    requests: *const CRequest,
    count: usize,
    results: *mut CResult,
) -> c_int {
    let outcome = guard(|| {
        pointers::check("results", results, count)?;
        // SAFETY: The caller's.
        let (model, requests) =
            unsafe { (pointers::one("model", model), pointers::list("requests", requests, count)) };
        let mut first_error = model.as_ref().err().cloned();
        for start in (0..count).step_by(MOST_COPIED) {
            let part = start..count.min(start + MOST_COPIED);
            let outcomes = caught(|| {
                let (model, given) = (&model.clone()?.model, &requests.clone()?[part.clone()]);
                // SAFETY: The caller's.
                Ok(unsafe { run_together(model, given) })
            });
            let outcomes = outcomes.unwrap_or_else(|error| vec![Err(error); part.len()]);
            for (at, outcome) in part.zip(outcomes) {
                first_error = first_error.or_else(|| outcome.as_ref().err().cloned());
                // SAFETY: There is room for `count` results. What was there is not read.
                unsafe { results.add(at).write(CResult::new(outcome)) };
            }
        }
        first_error.map_or(Ok(()), Err)
    });
    outcome.map_or(-1, |()| 0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dyngrad_free_results(results: *mut CResult, count: usize) {
    if pointers::check("results", results, count).is_ok() {
        for at in 0..count {
            // SAFETY: It is zeros, or as `dyngrad_run` wrote it. It is emptied, so it is freed only once.
            unsafe { results.add(at).replace(CResult::EMPTY).free() }
        }
    }
}
