//! `Parameters` and `LookupParameters`.

use std::path::PathBuf;

use dynet_compat::{Parameter, Result, Tensor, fail, ops};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use super::add_functions;
use super::arguments::{Sizes, loose};
use super::arrays::{Array, to_numpy};
use super::errors::OrRaise;
use super::expression::{Expression, Source};
use super::model::Model;
use super::session::{self, record};
use super::sources::{BatchLookup, Lookup, lookup, lookup_batch};
use super::threads::released;

pub(super) struct Member {
    pub parameter: Parameter,
    model: Py<Model>,
}

/// The object for a parameter of `model`.
pub(super) fn wrap(model: &Bound<'_, Model>, parameter: Parameter) -> PyResult<Py<PyAny>> {
    let (py, base) = (model.py(), PyClassInitializer::from(Expression(Source::Parameter(parameter.clone()))));
    let member = Member { parameter, model: model.clone().unbind() };
    match member.parameter.native().is_table() {
        true => Ok(Py::new(py, base.add_subclass(LookupParameters(member)))?.into_any()),
        false => Ok(Py::new(py, base.add_subclass(Parameters(member)))?.into_any()),
    }
}

impl Member {
    /// A table has its entries first.
    fn shape(&self) -> Vec<u32> {
        let mut extents = self.parameter.dim().extents().to_vec();
        extents.rotate_right(self.parameter.native().is_table().into());
        extents
    }

    fn array<'py>(
        &self,
        py: Python<'py>,
        read: fn(&Parameter) -> Result<Tensor>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let array = to_numpy(py, &released(py, || read(&self.parameter)).or_raise("as_array")?)?;
        if self.parameter.native().is_table() {
            py.import("numpy")?.call_method1("moveaxis", (array, -1, 0))
        } else {
            Ok(array)
        }
    }

    /// Its node in this thread's graph, or else a constant with its values.
    fn expression(&self, update: bool) -> PyResult<Expression> {
        match update {
            true => session::parameter(&self.parameter),
            false => {
                record("const_parameter", &[], |graph, _| Ok(ops::parameter(graph, &self.parameter, false)))
            }
        }
    }
}

/// A class with the methods that both kinds share, and then its own.
macro_rules! class {
    ($(#[$comment:meta])* $name:ident { $($methods:tt)* }) => {
        $(#[$comment])*
        #[pyclass(frozen, extends = Expression, module = "_dynet")]
        pub(super) struct $name(pub Member);

        #[pymethods]
        impl $name {
            fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (Py<Model>, usize))> {
                let place = (self.0.model.clone_ref(py), self.0.parameter.number());
                Ok((py.import("operator")?.getattr("getitem")?, place))
            }

            fn name(&self) -> &str {
                self.0.parameter.name()
            }

            fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
                PyTuple::new(py, self.0.shape())
            }

            fn as_array<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
                self.0.array(py, Parameter::values)
            }

            fn grad_as_array<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
                self.0.array(py, Parameter::gradient)
            }

            /// The parameter's node in this thread's graph, or else a constant with its values.
            #[pyo3(signature = (update = true))]
            fn expr(&self, #[pyo3(from_py_with = loose)] update: bool) -> PyResult<Expression> {
                self.0.expression(update)
            }

            fn is_updated(&self) -> bool {
                self.0.parameter.is_updated()
            }

            fn set_updated(&self, #[pyo3(from_py_with = loose)] b: bool) {
                self.0.parameter.set_updated(b);
            }

            fn zero(&self) -> PyResult<()> {
                self.0.parameter.zero().or_raise("zero")
            }

            fn scale(&self, s: f32) -> PyResult<()> {
                self.0.parameter.scale(s).or_raise("scale")
            }

            fn scale_gradient(&self, s: f32) {
                self.0.parameter.native().scale_gradient(s);
            }

            #[pyo3(signature = (fname, key = "", append = false))]
            fn save(&self, py: Python<'_>, fname: PathBuf, key: &str, #[pyo3(from_py_with = loose)] append: bool) -> PyResult<()> {
                released(py, || self.0.parameter.save(&fname, key, append)).or_raise("save")
            }

            #[pyo3(signature = (fname, key = "", append = false))]
            fn write_to_textfile(&self, py: Python<'_>, fname: PathBuf, key: &str, #[pyo3(from_py_with = loose)] append: bool) -> PyResult<()> {
                self.save(py, fname, key, append)
            }

            #[pyo3(signature = (fname, key = ""))]
            fn populate(&self, py: Python<'_>, fname: PathBuf, key: &str) -> PyResult<()> {
                released(py, || self.0.parameter.populate(&fname, key)).or_raise("populate")
            }

            #[pyo3(signature = (fname, key = ""))]
            fn populate_from_textfile(&self, py: Python<'_>, fname: PathBuf, key: &str) -> PyResult<()> {
                self.populate(py, fname, key)
            }

            $($methods)*
        }
    };
}

class! {
    /// A dense parameter. It can stand wherever an expression can.
    Parameters {
        fn set_value(&self, arr: Array) -> PyResult<()> {
            let (own, shape) = (&self.0.parameter, self.0.shape());
            let set = || match arr.extents == shape {
                true => own.native().set(&arr.values),
                false => fail!(Shape, "parameter {:?} is {shape:?}, but the array is {:?}", own.name(), arr.extents),
            };
            set().or_raise("set_value")
        }

        fn clip_inplace(&self, left: f32, right: f32) -> PyResult<()> {
            self.0.parameter.clip(left, right).or_raise("clip_inplace")
        }
    }
}

class! {
    /// A table. `table[i]` looks up an entry.
    LookupParameters {
        fn __len__(&self) -> usize {
            self.0.parameter.entries().0 as usize
        }

        fn __getitem__(this: &Bound<'_, Self>, #[pyo3(from_py_with = loose)] i: u32) -> PyResult<Py<Lookup>> {
            lookup(this.py(), this, i, true)
        }

        fn batch(this: &Bound<'_, Self>, #[pyo3(from_py_with = loose)] i: Sizes) -> PyResult<Py<BatchLookup>> {
            lookup_batch(this.py(), this, i, true)
        }

        fn init_row(&self, #[pyo3(from_py_with = loose)] i: u32, row: Array) -> PyResult<()> {
            self.0.parameter.set_entry(i, &row.values).or_raise("init_row")
        }

        /// Sets the first entries, one from each row.
        fn init_from_array(&self, arr: Array) -> PyResult<()> {
            let (own, shape) = (&self.0.parameter, self.0.shape());
            let set = || match arr.extents.split_first() {
                Some((&rows, entry)) if rows <= shape[0] && *entry == shape[1..] => {
                    own.set_first_entries(rows, &arr.values)
                }
                _ => fail!(Shape, "table {:?} is {shape:?}, but the array is {:?}", own.name(), arr.extents),
            };
            set().or_raise("init_from_array")
        }

        fn row_as_array<'py>(&self, py: Python<'py>, #[pyo3(from_py_with = loose)] row: u32) -> PyResult<Bound<'py, PyAny>> {
            to_numpy(py, &self.0.parameter.entry(row).or_raise("row_as_array")?)
        }

        fn rows_as_array<'py>(&self, py: Python<'py>, #[pyo3(from_py_with = loose)] rows: Sizes) -> PyResult<Bound<'py, PyAny>> {
            let rows = rows.into_iter().map(|row| self.row_as_array(py, row)).collect::<PyResult<Vec<_>>>()?;
            py.import("numpy")?.call_method1("array", (rows,))
        }

        fn row_grad_as_array<'py>(&self, py: Python<'py>, #[pyo3(from_py_with = loose)] row: u32) -> PyResult<Bound<'py, PyAny>> {
            self.grad_as_array(py)?.get_item(self.0.parameter.checked(row).or_raise("row_grad_as_array")?)
        }

        fn rows_grad_as_array<'py>(&self, py: Python<'py>, #[pyo3(from_py_with = loose)] rows: Sizes) -> PyResult<Bound<'py, PyAny>> {
            let rows = rows.into_iter().map(|row| self.0.parameter.checked(row)).collect::<Result<Vec<_>>>();
            self.grad_as_array(py)?.get_item(rows.or_raise("rows_grad_as_array")?)
        }
    }
}

/// Returns its arguments, since a parameter is an expression.
#[pyfunction]
#[pyo3(signature = (*args))]
fn parameter(args: Bound<'_, PyTuple>) -> PyResult<Bound<'_, PyAny>> {
    if args.len() == 1 { args.get_item(0) } else { Ok(args.into_any()) }
}

/// A constant with a parameter's values, or a list of them for several.
#[pyfunction]
#[pyo3(signature = (*args))]
fn const_parameter<'py>(args: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
    let constant = |own: Bound<'_, PyAny>| match own.cast::<LookupParameters>() {
        Ok(table) => table.get().0.expression(false),
        Err(_) => own.cast::<Parameters>()?.get().0.expression(false),
    };
    let constants = PyList::new(args.py(), args.iter().map(constant).collect::<PyResult<Vec<_>>>()?)?;
    if args.len() == 1 { constants.get_item(0) } else { Ok(constants.into_any()) }
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(module: parameter const_parameter);
    module.add_class::<Parameters>()?;
    module.add_class::<LookupParameters>()
}
