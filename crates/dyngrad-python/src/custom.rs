//! Operations that users write in Python.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use dyngrad::{ArrayView, CustomError, CustomOperation, Error};
use numpy::prelude::*;
use numpy::{PyArray1, PyArrayDyn};
use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::{Floats, Lengths};
use crate::expr::Expr;
use crate::operands::{Operands, Target};

/// A graph's operations, by the address of their object. Calls of one batch together.
pub(crate) type Operations = HashMap<usize, Arc<dyn CustomOperation>>;

thread_local! {
    /// What a user's method or a signal's handler raised. The library runs it on the calling thread, and fails with its text alone.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// The exception for an error of a call that may have run a user's operation.
#[cold]
pub(crate) fn exception(error: &Error) -> PyErr {
    RAISED.take().unwrap_or_else(|| crate::errors::exception(error))
}

/// Runs the handlers of any signals that have come, and says whether one has raised.
pub(crate) fn is_interrupted() -> bool {
    let raised = Python::try_attach(|py| py.check_signals().err()).flatten();
    raised.map(|raised| RAISED.replace(Some(raised))).is_some()
}

struct Operation {
    object: Py<PyAny>,
    name: &'static str,
}

/// The library wants names that live for ever, so each is kept once.
fn interned(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock();
    let kept = names.get(name).copied().unwrap_or_else(|| String::leak(name.into()));
    names.insert(kept);
    kept
}

fn copy<'py>(py: Python<'py>, data: &[f32], shape: &[usize]) -> PyResult<Bound<'py, PyArrayDyn<f32>>> {
    PyArray1::from_slice(py, data).reshape(shape)
}

impl Operation {
    fn call<T>(&self, work: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Result<T, CustomError> {
        Python::attach(|py| work(self.object.bind(py))).map_err(|raised| {
            RAISED.replace(Some(raised));
            "it raised an exception".into()
        })
    }
}

impl CustomOperation for Operation {
    fn name(&self) -> &'static str {
        self.name
    }

    fn shape(&self, args: &[&[usize]]) -> Result<Vec<usize>, CustomError> {
        self.call(|object| {
            let shapes =
                args.iter().map(|&shape| PyTuple::new(object.py(), shape)).collect::<PyResult<Vec<_>>>()?;
            Ok(object
                .call_method1("shape", PyTuple::new(object.py(), shapes)?)?
                .extract::<Lengths>()?
                .0
                .to_vec())
        })
    }

    fn forward(&self, args: &[ArrayView<'_>], result: &mut [f32]) -> Result<(), CustomError> {
        let shape = self.shape(&args.iter().map(|arg| arg.shape).collect::<Vec<_>>())?;
        self.call(|object| {
            let py = object.py();
            let args = args.iter().map(|arg| copy(py, arg.data, arg.shape)).collect::<PyResult<Vec<_>>>()?;
            let made: Floats = object.call_method1("forward", PyTuple::new(py, args)?)?.extract()?;
            let values = made.of_shape(&format!("{}: the result", self.name), &shape)?;
            if values.len() != result.len() {
                return Err(PyValueError::new_err(format!(
                    "{}: the result's shape has changed since the call",
                    self.name
                )));
            }
            result.copy_from_slice(values);
            Ok(())
        })
    }

    fn backward(
        &self,
        args: &[ArrayView<'_>],
        result: ArrayView<'_>,
        gradient: &[f32],
        arg_gradients: &mut [&mut [f32]],
    ) -> Result<(), CustomError> {
        self.call(|object| {
            let (py, name) = (object.py(), self.name);
            let first = [gradient, result.data].map(|data| copy(py, data, result.shape));
            let all = first.into_iter().chain(args.iter().map(|arg| copy(py, arg.data, arg.shape)));
            let made =
                object.call_method1("backward", PyTuple::new(py, all.collect::<PyResult<Vec<_>>>()?)?)?;
            let made: Vec<Option<Floats>> =
                if made.is_instance_of::<PyTuple>() { made.extract()? } else { vec![made.extract()?] };
            if made.len() != args.len() {
                let (found, expected) = (made.len(), args.len());
                return Err(PyValueError::new_err(format!(
                    "{name}: backward gave {found} gradients; expected a tuple of {expected}"
                )));
            }
            for (position, (made, to)) in made.iter().zip(arg_gradients).enumerate() {
                let Some(made) = made else { continue };
                to.copy_from_slice(
                    made.of_shape(&format!("{name}: gradient {position}"), args[position].shape)?,
                );
            }
            Ok(())
        })
    }
}

/// Records a call of an object with a `name`, `shape`, `forward` and `backward`.
#[pyfunction]
pub(crate) fn apply<'py>(object: &Bound<'py, PyAny>, args: Operands<'py>) -> PyResult<Expr> {
    let (target, name) =
        (Target::of(object.py(), &args.0)?, interned(&object.getattr("name")?.extract::<String>()?));
    let make = || Arc::new(Operation { object: object.clone().unbind(), name }) as _;
    let operation =
        Arc::clone(target.0.get().operations.lock().entry(object.as_ptr().addr()).or_insert_with(make));
    target.record(name, &|scope| Ok(scope.graph.apply(&operation, scope.exprs(&args.0)?)))
}
