//! Operations that users write in Python.

use std::sync::Arc;

use dyngrad::host::graphs::Handle;
use dyngrad::{ArrayView, CustomError, CustomOperation};
use numpy::prelude::*;
use numpy::{PyArray1, PyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::{Floats, Lengths};
use crate::callbacks;
use crate::errors::OrRaise;
use crate::expr::Expr;
use crate::names::interned;
use crate::operands::{Destination, Operand, Operands};

struct Operation {
    object: Py<PyAny>,
    name: &'static str,
}

fn copy<'py>(py: Python<'py>, data: &[f32], shape: &[usize]) -> PyResult<Bound<'py, PyArrayDyn<f32>>> {
    PyArray1::from_slice(py, data).reshape(shape)
}

impl Operation {
    fn call<T>(&self, work: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Result<T, CustomError> {
        Python::attach(|py| work(self.object.bind(py))).map_err(|raised| {
            callbacks::keep(raised);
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

    fn derivative<'g>(
        &self,
        args: &[dyngrad::Expr<'g>],
        result: dyngrad::Expr<'g>,
        gradient: dyngrad::Expr<'g>,
    ) -> Result<Vec<Option<dyngrad::Expr<'g>>>, CustomError> {
        self.call(|object| {
            // `grad` has made the graph current.
            let (py, destination) = (object.py(), Destination::or_current(object.py(), None)?);
            let wrapped =
                |&expr| Handle::of(expr).map(|handle| Expr::node(&destination.0, handle)).or_raise();
            let all = [gradient, result].iter().chain(args).map(wrapped).collect::<PyResult<Vec<_>>>()?;
            let made = object.call_method1("derivative", PyTuple::new(py, all)?)?;
            let made: Vec<Option<Operand>> =
                if made.is_instance_of::<PyTuple>() { made.extract()? } else { vec![made.extract()?] };
            destination.with(self.name, |cx| {
                let own = |share: &Operand<'_>| Ok(Handle::of(cx.expr(share)?)?.within(result.graph()));
                made.iter().map(|share| share.as_ref().map(own).transpose()).collect()
            })
        })
    }
}

/// Records a call of an object with a `name`, `shape`, `forward`, `backward` and `derivative`.
#[pyfunction]
pub(crate) fn apply<'py>(object: &Bound<'py, PyAny>, args: Operands<'py>) -> PyResult<Expr> {
    let (destination, name) =
        (Destination::of(object.py(), &args.0)?, interned(&object.getattr("name")?.extract::<String>()?));
    let make = || Arc::new(Operation { object: object.clone().unbind(), name }) as _;
    let operation =
        Arc::clone(destination.0.get().operations.lock().entry(object.as_ptr().addr()).or_insert_with(make));
    destination.record(name, &|cx| Ok(cx.graph.apply(&operation, cx.exprs(&args.0)?)))
}
