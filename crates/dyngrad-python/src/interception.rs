//! Lets export see the calls of the extension's functions, with their arguments as Python gave them.
//!
//! Programs hold these functions under any names, so they cannot be replaced for a while as methods can. A wrapper in
//! Python would double the cost of recording. So each starts with a check of one flag.

#![allow(unsafe_code, reason = "PyO3 has no way to put code before a function's own parsing of arguments")]

use std::ffi::CString;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use pyo3::ffi::{self, Py_ssize_t, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyDict, PyTuple};

const FAST_CALL: i32 = ffi::METH_FASTCALL | ffi::METH_KEYWORDS;

static IS_ON: AtomicBool = AtomicBool::new(false);
static HOOK: Mutex<Option<Py<PyAny>>> = Mutex::new(None);

/// The function that a wrapper stands for. It is never freed.
#[derive(Clone, Copy)]
struct Original {
    object: *mut PyObject,
    receiver: *mut PyObject,
    code: ffi::PyCFunctionFastWithKeywords,
}

/// Has `hook(function, args, keywords)` called in place of each function of `core` and `ops`, or with `None` no longer.
#[pyfunction]
#[pyo3(signature = (hook: "Callable[..., object] | None"))]
pub(crate) fn intercept_functions(hook: Option<Py<PyAny>>) {
    IS_ON.store(hook.is_some(), Ordering::Relaxed);
    // Dropping the old one may run Python, so the lock is released first.
    let old = std::mem::replace(&mut *HOOK.lock(), hook);
    drop(old);
}

/// Wraps each of a module's functions that takes arguments.
pub(crate) fn prepare(module: &Bound<'_, PyModule>) -> PyResult<()> {
    for (name, member) in module.dict().copy()? {
        // SAFETY: it has been checked to be such a function.
        let flags = |own: &Bound<'_, PyCFunction>| unsafe { ffi::PyCFunction_GetFlags(own.as_ptr()) };
        if let Ok(function) = member.cast_into::<PyCFunction>()
            && flags(&function) == FAST_CALL
        {
            module.dict().set_item(name, wrapped(function)?)?;
        }
    }
    Ok(())
}

fn wrapped(function: Bound<'_, PyCFunction>) -> PyResult<Bound<'_, PyAny>> {
    let (py, owner) = (function.py(), function.getattr("__module__")?);
    let text = |name| function.getattr(name)?.extract::<Option<String>>().map(Option::unwrap_or_default);
    let (name, signature) = (text("__name__")?, text("__text_signature__")?);
    let doc = CString::new(format!("{name}{signature}\n--\n\n{}", text("__doc__")?))?.into_raw();
    let name = CString::new(name)?.into_raw();
    let method = ffi::PyMethodDef {
        ml_name: name,
        ml_meth: ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: entry },
        ml_flags: FAST_CALL,
        ml_doc: doc,
    };
    // A function is pickled and printed as a plain one only if its receiver is a module, so one holds the original.
    let holder = ffi::PyModuleDef {
        m_base: ffi::PyModuleDef_HEAD_INIT,
        m_name: name,
        m_doc: std::ptr::null(),
        m_size: size_of::<Original>() as Py_ssize_t,
        m_methods: std::ptr::null_mut(),
        m_slots: std::ptr::null_mut(),
        m_traverse: None,
        m_clear: None,
        m_free: None,
    };
    let object = function.into_ptr();
    // SAFETY: the definitions and their texts are leaked, so they outlive their objects. The module's state has the size
    // of an `Original`, and the flags say that the code has this type.
    unsafe {
        let holder = Bound::from_owned_ptr_or_err(py, ffi::PyModule_Create(Box::leak(Box::new(holder))))?;
        let code = ffi::PyCFunction_GetFunction(object).expect("a function has code");
        let code = std::mem::transmute::<ffi::PyCFunction, ffi::PyCFunctionFastWithKeywords>(code);
        let original = Original { object, receiver: ffi::PyCFunction_GetSelf(object), code };
        ffi::PyModule_GetState(holder.as_ptr()).cast::<Original>().write(original);
        let made = ffi::PyCFunction_NewEx(Box::leak(Box::new(method)), holder.as_ptr(), owner.as_ptr());
        Bound::from_owned_ptr_or_err(py, made)
    }
}

unsafe extern "C" fn entry(
    holder: *mut PyObject,
    args: *const *mut PyObject,
    count: Py_ssize_t,
    names: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: Python passes the module that `wrapped` filled, and arguments by the convention that the original has too.
    unsafe {
        let original = ffi::PyModule_GetState(holder).cast::<Original>().read();
        if !IS_ON.load(Ordering::Relaxed) {
            return (original.code)(original.receiver, args, count, names);
        }
        Python::attach(|py| {
            let names = Bound::from_borrowed_ptr_or_opt(py, names).map(|names| names.cast_into_unchecked());
            let all = count as usize + names.as_ref().map_or(0, |names: &Bound<'_, PyTuple>| names.len());
            let values = Vec::from_iter((0..all).map(|at| Bound::from_borrowed_ptr(py, *args.add(at))));
            let function = Bound::from_borrowed_ptr(py, original.object);
            divert(&function, values.split_at(count as usize), names).map(Bound::into_ptr).unwrap_or_else(
                |error| {
                    error.restore(py);
                    std::ptr::null_mut()
                },
            )
        })
    }
}

fn divert<'py>(
    function: &Bound<'py, PyAny>,
    (args, named): (&[Bound<'py, PyAny>], &[Bound<'py, PyAny>]),
    names: Option<Bound<'py, PyTuple>>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = function.py();
    let (args, keywords) = (PyTuple::new(py, args)?, PyDict::new(py));
    names.into_iter().flatten().zip(named).try_for_each(|(name, value)| keywords.set_item(name, value))?;
    let hook = HOOK.lock().as_ref().map(|hook| hook.bind(py).clone());
    match hook {
        Some(hook) => hook.call1((function, args, keywords)),
        None => function.call(args, Some(&keywords)),
    }
}
