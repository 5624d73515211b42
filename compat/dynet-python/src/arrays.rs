//! Arrays on their way in and out.

use dynet_compat::Tensor;
use numpy::ndarray::{ArrayD, ShapeBuilder};
use numpy::{
    Element, PyArray, PyArray1, PyArrayDescrMethods, PyArrayDyn, PyArrayMethods, PyUntypedArray,
    PyUntypedArrayMethods,
};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyInt, PyList};

/// Copying so few elements costs less than the object that would own them.
const LARGEST_COPIED: usize = 256;

/// Anything that NumPy can make an array of real numbers of, or an iterable of numbers.
pub(super) struct Array {
    pub extents: Vec<u32>,
    /// In column-major order.
    pub values: Vec<f32>,
}

impl Array {
    fn of_numbers(items: &Bound<'_, PyAny>) -> PyResult<Self> {
        let mut values = Vec::new();
        for item in items.try_iter()? {
            values.push(item?.extract()?);
        }
        Ok(Self { extents: vec![values.len().try_into()?], values })
    }
}

impl FromPyObject<'_, '_> for Array {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        static AS_ARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let is_number =
            |item: Bound<'_, PyAny>| item.is_instance_of::<PyFloat>() || item.is_instance_of::<PyInt>();
        if object.cast::<PyList>().is_ok_and(|list| list.iter().all(is_number)) {
            return Self::of_numbers(&object);
        }
        // What `np.zeros(n)` and the like give needs no call of NumPy.
        if let Ok(vector) = object.cast_exact::<PyArray1<f64>>()
            && vector.len() <= LARGEST_COPIED
            && let Ok(values) = vector.to_vec()
        {
            return Ok(Self {
                extents: vec![values.len() as u32],
                values: values.iter().map(|&value| value as f32).collect(),
            });
        }
        let py = object.py();
        let array =
            AS_ARRAY.import(py, "numpy", "asarray")?.call1((object,))?.cast_into::<PyUntypedArray>()?;
        if array.dtype().kind() == b'O' && array.ndim() <= 1 {
            return Self::of_numbers(&object);
        }
        if array.shape().iter().chain([&array.len()]).any(|&count| count > i32::MAX as usize) {
            return Err(PyValueError::new_err(format!("an array of {:?} is too large", array.shape())));
        }
        // A copy is aligned, and no other thread can write to it.
        let how = (f32::get_dtype(py), intern!(py, "F"), intern!(py, "same_kind"));
        let copy = array.call_method1(intern!(py, "astype"), how)?.cast_into::<PyArrayDyn<f32>>()?;
        let extents = copy.shape().iter().map(|&extent| extent as u32).collect();
        Ok(Self { extents, values: converted(copy.try_readonly()?.as_slice()?, |value| value)? })
    }
}

fn converted<T>(values: &[f32], convert: impl Fn(f32) -> T) -> PyResult<Vec<T>> {
    let mut list = Vec::new();
    list.try_reserve_exact(values.len())
        .map_err(|_| PyMemoryError::new_err(format!("there is no room for {} numbers", values.len())))?;
    list.extend(values.iter().copied().map(convert));
    Ok(list)
}

/// A `float64` array, with the batch as a last axis if there is more than one member.
pub(super) fn to_numpy<'py>(py: Python<'py>, tensor: &Tensor) -> PyResult<Bound<'py, PyAny>> {
    to_numpy_as(py, tensor, f64::from)
}

/// [`to_numpy`] with other elements.
pub(super) fn to_numpy_as<'py, T: Element>(
    py: Python<'py>,
    Tensor { dim, values }: &Tensor,
    convert: impl Fn(f32) -> T,
) -> PyResult<Bound<'py, PyAny>> {
    let values = converted(values, convert)?;
    if (dim.rank(), dim.batch()) == (1, 1) {
        let array = match values.len() {
            ..=LARGEST_COPIED => PyArray::from_slice(py, &values),
            _ => PyArray::from_vec(py, values),
        };
        return Ok(array.into_any());
    }
    let extents = dim.extents().iter().copied().chain((dim.batch() > 1).then_some(dim.batch()));
    let shape: Vec<usize> = extents.map(|extent| extent as usize).collect();
    let array = ArrayD::from_shape_vec(shape.f(), values)
        .map_err(|_| PyValueError::new_err(format!("NumPy has no array of {dim}")))?;
    Ok(PyArray::from_owned_array(py, array).into_any())
}
