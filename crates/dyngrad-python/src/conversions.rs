//! Expressions where NumPy, DLPack or a setting wants a value. No such conversion cuts a gradient.

use dyngrad::host;
use numpy::PyArrayDyn;
use pyo3::exceptions::PyTypeError;
use pyo3::exceptions::{PyBufferError, PyRuntimeError, PyValueError};
use pyo3::inspect::PyStaticExpr;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyTuple};

use crate::arrays::{Floats, check_nothing_is_lost};
use crate::errors::OrRaise;
use crate::expr::{Expr, Referent};
use crate::graph;
use crate::hints::hint;
use crate::operands::{Destination, Operand};
use crate::weights;

const CUT: &str = "the expression depends on a parameter that is being trained, and its gradient would be lost; \
                   use dyngrad's operations, or numpy() or item() for just the value";
const ONLY_A_COPY: &str = "copy=False, but these values can only be had as a copy";

/// Whether a gradient could flow from here to a parameter. For a parameter itself, that takes a current graph.
#[pyfunction]
pub(crate) fn is_trained(x: &Bound<'_, Expr>) -> PyResult<bool> {
    let py = x.py();
    match &x.get().0 {
        Referent::Node(graph, handle) => {
            host::graphs::is_trained(handle.within(&*graph.get().lock(py)?)).or_raise()
        }
        // While the current graph is busy, this is an operation's own method.
        Referent::Parameter(own) => Ok(!own.is_frozen()
            && graph::current(py).is_ok_and(|graph| {
                graph.get().lock(py).is_ok_and(|held| host::graphs::is_differentiable(&held))
            })),
    }
}

/// Says that another library takes this value to compute with.
#[pyfunction]
pub(crate) fn note_conversion(x: &Bound<'_, Expr>) -> PyResult<()> {
    let Referent::Node(graph, handle) = &x.get().0 else { return Ok(()) };
    host::graphs::note_conversion(handle.within(&*graph.get().lock(x.py())?)).or_raise()
}

/// An input whose gradient another library waits for.
#[pyfunction]
pub(crate) fn trained_input(py: Python<'_>, values: Floats<'_>) -> PyResult<Expr> {
    Destination::or_current(py, None)?.record("array", &|cx| {
        let input = cx.graph.input(values.values(), values.shape());
        host::graphs::count_as_trained(input).map(|()| input)
    })
}

/// `backward`, for the sake of the `grad` of expressions alone.
#[pyfunction]
pub(crate) fn choose_as_loss(py: Python<'_>, loss: Operand<'_>) -> PyResult<()> {
    Destination::of(py, [&loss])?.read("backward", &loss, host::graphs::choose_as_loss)
}

/// A copy of `grad`, or `None` if no loss has reached here.
#[pyfunction]
#[pyo3(signature = (x) -> "FloatArray | None")]
pub(crate) fn gradient_if_any<'py>(x: &Bound<'py, Expr>) -> PyResult<Option<Bound<'py, PyArrayDyn<f32>>>> {
    let py = x.py();
    let values = match &x.get().0 {
        Referent::Node(graph, handle) => {
            graph.get().compute(py, |graph| host::graphs::gradient_if_any(handle.within(graph)))?
        }
        Referent::Parameter(own) => {
            weights::access(py, || host::modules::is_reached(own).then(|| own.gradient()).transpose())?
        }
    };
    values.map(|values| x.get().shaped(py, values)).transpose()
}

const NO_MASK: &str = "index: floats in brackets could mean positions or a mask; convert them with astype(int), or compare them, as in `!= 0`";

/// The value of an expression that stands in brackets as a mask.
#[pyfunction]
#[pyo3(signature = (x) -> "FloatArray")]
pub(crate) fn read_mask<'py>(x: &Bound<'py, Expr>) -> PyResult<Bound<'py, PyAny>> {
    let Referent::Node(graph, handle) = &x.get().0 else { return Err(PyTypeError::new_err(NO_MASK)) };
    if !host::graphs::is_comparison(handle.within(&*graph.get().lock(x.py())?)).or_raise()? {
        return Err(PyTypeError::new_err(NO_MASK));
    }
    x.get().to_numpy(x.py(), "index by a mask")
}

/// A setting, which has no gradient.
#[derive(Clone, Copy)]
pub(crate) struct Number(pub(crate) f32);

impl FromPyObject<'_, '_> for Number {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("float");

    #[inline]
    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if !object.is_instance_of::<PyFloat>() && !object.is_instance_of::<PyInt>() {
            match object.cast::<Expr>() {
                Ok(x) if is_trained(&x)? => {
                    return Err(PyRuntimeError::new_err(format!("a setting is a number, but {CUT}")));
                }
                Ok(expr) => note_conversion(&expr)?,
                Err(_) => check_nothing_is_lost(&object)?,
            }
        }
        object.extract().map(Self)
    }
}

/// Real numbers, where the user has asked for just the values of any expression.
pub(crate) struct Values<'py>(pub(crate) Floats<'py>);

impl<'py> FromPyObject<'_, 'py> for Values<'py> {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Operand");

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match object.cast::<Expr>() {
            Ok(x) => x.get().to_numpy(object.py(), "numpy")?.extract(),
            Err(_) => object.extract(),
        }
        .map(Self)
    }
}

#[pymethods]
impl Expr {
    #[pyo3(signature = (ufunc: "ufunc", method, /, *args, **keywords))]
    fn __array_ufunc__<'py>(
        &self,
        ufunc: &Bound<'py, PyAny>,
        method: &str,
        args: &Bound<'py, PyTuple>,
        keywords: Option<Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let keywords = keywords.unwrap_or_else(|| PyDict::new(ufunc.py()));
        ufunc.py().import("dyngrad._numpy")?.call_method1("apply", (ufunc, method, args, keywords))
    }

    #[pyo3(signature = (function, _types, args, keywords, /))]
    fn __array_function__<'py>(
        &self,
        function: &Bound<'py, PyAny>,
        _types: &Bound<'py, PyAny>,
        args: &Bound<'py, PyTuple>,
        keywords: &Bound<'py, PyDict>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = function.py();
        py.import("dyngrad._numpy")?.call_method1("apply", (function, py.None(), args, keywords))
    }

    #[pyo3(signature = (dtype: "DTypeLike | None" = None, copy=None) -> "NDArray[Any]")]
    fn __array__<'py>(
        slf: &Bound<'py, Self>,
        dtype: Option<Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, source) = (slf.py(), &slf.get().0);
        if is_trained(slf)? {
            return Err(PyRuntimeError::new_err(CUT));
        }
        note_conversion(slf)?;
        let is_lent = match source {
            Referent::Parameter(own) => weights::access(py, || Ok(host::modules::shared(own).is_some()))?,
            Referent::Node(..) => false,
        };
        let refusal = || PyValueError::new_err(ONLY_A_COPY);
        if copy == Some(false) && !is_lent {
            return Err(refusal());
        }
        let (values, must_copy) = (
            slf.get().to_numpy(py, "asarray")?,
            copy == Some(true) && matches!(source, Referent::Parameter(_)),
        );
        let array = py
            .import("numpy")?
            .call_method1(if must_copy { "array" } else { "asarray" }, (&values, dtype))?;
        if copy == Some(false) && !array.is(&values) { Err(refusal()) } else { Ok(array) }
    }

    /// A parameter is copied, because most consumers would write to memory that they are only lent.
    #[pyo3(signature = (**options))]
    fn __dlpack__<'py>(
        slf: &Bound<'py, Self>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, x) = (slf.py(), slf.get());
        if is_trained(slf)? {
            return Err(PyBufferError::new_err(CUT));
        }
        note_conversion(slf)?;
        let copy = options.map(|options| options.get_item("copy")).transpose()?.flatten();
        if copy.map(|copy| copy.extract::<Option<bool>>()).transpose()?.flatten() == Some(false) {
            return Err(PyBufferError::new_err(ONLY_A_COPY));
        }
        x.to_array(py, "from_dlpack")?.call_method("__dlpack__", (), options)
    }

    /// DLPack's numbers for the first CPU.
    fn __dlpack_device__(&self) -> (i32, i32) {
        (1, 0)
    }
}
