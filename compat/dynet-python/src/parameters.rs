//! `Parameters` and `LookupParameters`, with the expressions that look entries up.

use std::path::PathBuf;

use dynet_compat::{Parameter, Result, Tensor, fail, ops};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use super::arguments::{Sizes, loose};
use super::arrays::{Array, to_numpy};
use super::errors::{OrRaise, placeholder};
use super::expression::{self, Expression, Source, record};
use super::registration::add_functions;
use super::sources::overwrite;
use super::threads::released;

struct Member {
    parameter: Parameter,
    /// A pickle holds this, and the parameter's number in it.
    model: Py<PyAny>,
}

/// The object for a parameter of `model`.
pub(super) fn wrap(model: &Bound<'_, PyAny>, parameter: Parameter) -> PyResult<Py<PyAny>> {
    let (py, base) = (model.py(), PyClassInitializer::from(Expression(Source::Parameter(parameter.clone()))));
    let member = Member { parameter, model: model.clone().unbind() };
    match member.parameter.native().is_table() {
        true => Ok(Py::new(py, base.add_subclass(LookupParameters(Some(member))))?.into_any()),
        false => Ok(Py::new(py, base.add_subclass(Parameters(Some(member))))?.into_any()),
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
}

/// A parameter's node in this thread's graph, or else a constant with its values.
pub(super) fn expression_of(parameter: &Parameter, update: bool) -> PyResult<Expression> {
    match update {
        true => expression::parameter(parameter),
        false => record("const_parameter", &[], |graph, _| Ok(ops::parameter(graph, parameter, false))),
    }
}

/// A class with the methods that both kinds share, and then its own.
macro_rules! class {
    ($(#[$comment:meta])* $name:ident { $($methods:tt)* }) => {
        $(#[$comment])*
        #[pyclass(frozen, subclass, extends = Expression, module = "_dynet")]
        pub(super) struct $name(Option<Member>);

        impl $name {
            #[inline]
            fn member(&self) -> PyResult<&Member> {
                self.0.as_ref().map_or_else(|| placeholder(stringify!($name)), Ok).or_raise(stringify!($name))
            }

            #[inline]
            pub(super) fn parameter(&self) -> PyResult<&Parameter> {
                self.member().map(|member| &member.parameter)
            }
        }

        #[pymethods]
        impl $name {
            /// A placeholder, which cannot be used.
            #[new]
            #[pyo3(signature = (*args, **keywords))]
            #[expect(unused_variables, reason = "they are for a subclass's `__init__`")]
            fn new(args: &Bound<'_, PyTuple>, keywords: Option<&Bound<'_, PyDict>>) -> PyClassInitializer<Self> {
                PyClassInitializer::from(Expression(Source::Placeholder)).add_subclass(Self(None))
            }

            fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (Py<PyAny>, usize))> {
                let place = (self.member()?.model.clone_ref(py), self.parameter()?.number());
                Ok((py.import("operator")?.getattr("getitem")?, place))
            }

            fn name(&self) -> PyResult<&str> {
                Ok(self.parameter()?.name())
            }

            fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
                PyTuple::new(py, self.member()?.shape())
            }

            fn as_array<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
                self.member()?.array(py, Parameter::values)
            }

            fn grad_as_array<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
                self.member()?.array(py, Parameter::gradient)
            }

            /// The parameter's node in this thread's graph, or else a constant with its values.
            #[pyo3(signature = (update = true))]
            fn expr(&self, #[pyo3(from_py_with = loose)] update: bool) -> PyResult<Expression> {
                expression_of(self.parameter()?, update)
            }

            fn is_updated(&self) -> PyResult<bool> {
                Ok(self.parameter()?.is_updated())
            }

            fn set_updated(&self, #[pyo3(from_py_with = loose)] b: bool) -> PyResult<()> {
                self.parameter().map(|own| own.set_updated(b))
            }

            fn zero(&self) -> PyResult<()> {
                self.parameter()?.zero().or_raise("zero")
            }

            fn scale(&self, s: f32) -> PyResult<()> {
                self.parameter()?.scale(s).or_raise("scale")
            }

            fn scale_gradient(&self, s: f32) -> PyResult<()> {
                self.parameter().map(|own| own.native().scale_gradient(s))
            }

            #[pyo3(signature = (fname, key = "", append = false))]
            fn save(&self, py: Python<'_>, fname: PathBuf, key: &str, #[pyo3(from_py_with = loose)] append: bool) -> PyResult<()> {
                let own = self.parameter()?;
                released(py, || own.save(&fname, key, append)).or_raise("save")
            }

            #[pyo3(signature = (fname, key = "", append = false))]
            fn write_to_textfile(&self, py: Python<'_>, fname: PathBuf, key: &str, #[pyo3(from_py_with = loose)] append: bool) -> PyResult<()> {
                self.save(py, fname, key, append)
            }

            #[pyo3(signature = (fname, key = ""))]
            fn populate(&self, py: Python<'_>, fname: PathBuf, key: &str) -> PyResult<()> {
                let own = self.parameter()?;
                released(py, || own.populate(&fname, key)).or_raise("populate")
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
            let (own, shape) = (self.parameter()?, self.member()?.shape());
            let set = || match arr.extents == shape {
                true => own.native().set(&arr.values),
                false => fail!(Shape, "parameter {:?} is {shape:?}, but the array is {:?}", own.name(), arr.extents),
            };
            set().or_raise("set_value")
        }

        fn clip_inplace(&self, left: f32, right: f32) -> PyResult<()> {
            self.parameter()?.clip(left, right).or_raise("clip_inplace")
        }
    }
}

class! {
    /// A table. `table[i]` looks up an entry.
    LookupParameters {
        fn __len__(&self) -> PyResult<usize> {
            Ok(self.parameter()?.entries().0 as usize)
        }

        /// Without it, testing a placeholder would ask for its length.
        fn __bool__(&self) -> bool {
            self.0.as_ref().is_none_or(|member| member.parameter.entries().0 > 0)
        }

        fn __getitem__(this: &Bound<'_, Self>, #[pyo3(from_py_with = loose)] i: u32) -> PyResult<Py<Lookup>> {
            lookup(this.py(), this, i, true)
        }

        fn batch(this: &Bound<'_, Self>, #[pyo3(from_py_with = loose)] i: Sizes) -> PyResult<Py<BatchLookup>> {
            lookup_batch(this.py(), this, i, true)
        }

        fn init_row(&self, #[pyo3(from_py_with = loose)] i: u32, row: Array) -> PyResult<()> {
            self.parameter()?.set_entry(i, &row.values).or_raise("init_row")
        }

        /// Sets the first entries, one from each row.
        fn init_from_array(&self, arr: Array) -> PyResult<()> {
            let (own, shape) = (self.parameter()?, self.member()?.shape());
            let set = || match arr.extents.split_first() {
                Some((&rows, entry)) if rows <= shape[0] && *entry == shape[1..] => {
                    own.set_first_entries(rows, &arr.values)
                }
                _ => fail!(Shape, "table {:?} is {shape:?}, but the array is {:?}", own.name(), arr.extents),
            };
            set().or_raise("init_from_array")
        }

        fn row_as_array<'py>(&self, py: Python<'py>, #[pyo3(from_py_with = loose)] row: u32) -> PyResult<Bound<'py, PyAny>> {
            to_numpy(py, &self.parameter()?.entry(row).or_raise("row_as_array")?)
        }

        fn rows_as_array<'py>(&self, py: Python<'py>, #[pyo3(from_py_with = loose)] rows: Sizes) -> PyResult<Bound<'py, PyAny>> {
            let rows = rows.into_iter().map(|row| self.row_as_array(py, row)).collect::<PyResult<Vec<_>>>()?;
            py.import("numpy")?.call_method1("array", (rows,))
        }

        fn row_grad_as_array<'py>(&self, py: Python<'py>, #[pyo3(from_py_with = loose)] row: u32) -> PyResult<Bound<'py, PyAny>> {
            self.grad_as_array(py)?.get_item(self.parameter()?.checked(row).or_raise("row_grad_as_array")?)
        }

        fn rows_grad_as_array<'py>(&self, py: Python<'py>, #[pyo3(from_py_with = loose)] rows: Sizes) -> PyResult<Bound<'py, PyAny>> {
            let own = self.parameter()?;
            let rows = rows.into_iter().map(|row| own.checked(row)).collect::<Result<Vec<_>>>();
            self.grad_as_array(py)?.get_item(rows.or_raise("rows_grad_as_array")?)
        }
    }
}

#[pyclass(frozen, subclass, extends = Expression, name = "_lookupExpression", module = "_dynet")]
struct Lookup(Py<LookupParameters>);

#[pymethods]
impl Lookup {
    fn set(this: &Bound<'_, Self>, #[pyo3(from_py_with = loose)] i: Sizes) -> PyResult<()> {
        let table = this.get().0.get().parameter()?;
        overwrite(this, |graph, _| ops::lookup(graph, table, &i, false))
    }
}

#[pyclass(frozen, extends = Lookup, name = "_lookupBatchExpression", module = "_dynet")]
struct BatchLookup;

#[inline]
fn entries(
    table: &Bound<'_, LookupParameters>,
    indices: &[u32],
    update: bool,
) -> PyResult<PyClassInitializer<Lookup>> {
    let parameter = table.get().parameter()?;
    let made = record("lookup", &[], |graph, _| ops::lookup(graph, parameter, indices, update))?;
    Ok(PyClassInitializer::from(made).add_subclass(Lookup(table.clone().unbind())))
}

#[pyfunction]
#[pyo3(signature = (p, index = 0, update = true))]
fn lookup(
    py: Python<'_>,
    p: &Bound<'_, LookupParameters>,
    #[pyo3(from_py_with = loose)] index: u32,
    #[pyo3(from_py_with = loose)] update: bool,
) -> PyResult<Py<Lookup>> {
    Py::new(py, entries(p, &[index], update)?)
}

#[pyfunction]
#[pyo3(signature = (p, indices, update = true))]
fn lookup_batch(
    py: Python<'_>,
    p: &Bound<'_, LookupParameters>,
    #[pyo3(from_py_with = loose)] indices: Sizes,
    #[pyo3(from_py_with = loose)] update: bool,
) -> PyResult<Py<BatchLookup>> {
    Py::new(py, entries(p, &indices, update)?.add_subclass(BatchLookup))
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
        Ok(table) => expression_of(table.get().parameter()?, false),
        Err(_) => expression_of(own.cast::<Parameters>()?.get().parameter()?, false),
    };
    let constants = PyList::new(args.py(), args.iter().map(constant).collect::<PyResult<Vec<_>>>()?)?;
    if args.len() == 1 { constants.get_item(0) } else { Ok(constants.into_any()) }
}

/// Replaces the second file of each pair with a copy of the first, once all the copies are whole.
#[pyfunction]
fn _replace_together(py: Python<'_>, files: Vec<(PathBuf, PathBuf)>) -> PyResult<()> {
    released(py, || dyngrad::host::dynet::files::replace_together(&files)).or_raise("save")
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(module: parameter const_parameter lookup lookup_batch _replace_together);
    module.add_class::<Lookup>()?;
    module.add_class::<BatchLookup>()?;
    module.add_class::<Parameters>()?;
    module.add_class::<LookupParameters>()
}
