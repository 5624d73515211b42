//! Arrays and shapes as Python gives them.

use numpy::prelude::*;
use numpy::{Element, PyArrayDescr, PyArrayDyn, PyReadonlyArrayDyn, PyUntypedArray};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::inspect::PyStaticExpr;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt, PyList, PySequence, PyString, PyTuple};
use smallvec::{SmallVec, smallvec};

use crate::counts::Count;
use crate::hints::hint;

pub(crate) type Shape = SmallVec<[usize; 8]>;

/// The library's limit on axes, and so on lists within lists.
pub(crate) const DEEPEST: usize = 8;
/// The library's limit on the elements of an array.
const MOST_ELEMENTS: usize = i32::MAX as usize;

/// The function of NumPy's that reads `object`, if it is like an array.
pub(crate) fn converter(object: &Bound<'_, PyAny>) -> PyResult<Option<&'static str>> {
    let (py, has) = (object.py(), |name| object.hasattr(name));
    let is_text = object.is_instance_of::<PyString>() || object.is_instance_of::<PyBytes>();
    Ok(if has(intern!(py, "__array__"))? || has(intern!(py, "__array_interface__"))? {
        Some("asarray")
    } else if has(intern!(py, "__dlpack__"))? {
        Some("from_dlpack")
    } else {
        (has(intern!(py, "__float__"))? || object.cast::<PySequence>().is_ok() && !is_text)
            .then_some("asarray")
    })
}

/// Any array-like as a NumPy array, without a copy where it allows that.
pub(crate) fn to_numpy<'py>(
    object: &Bound<'py, PyAny>,
    expected: &str,
) -> PyResult<Bound<'py, PyUntypedArray>> {
    if let Ok(array) = object.cast_exact::<PyUntypedArray>() {
        return Ok(array.clone());
    }
    let py = object.py();
    let Some(converter) = converter(object)? else {
        let found = object.get_type().name()?;
        return Err(PyTypeError::new_err(format!("expected {expected}, but found {found}")));
    };
    check_nothing_is_lost(object)?;
    if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
        check_items(object, DEEPEST)?;
    }
    Ok(py.import("numpy")?.call_method1(converter, (object,))?.cast_into()?)
}

/// Refuses what has more to it than its values.
pub(crate) fn check_nothing_is_lost(object: &Bound<'_, PyAny>) -> PyResult<()> {
    let py = object.py();
    if let Some(flag) = object.getattr_opt(intern!(py, "requires_grad"))?
        && flag.is_truthy()?
    {
        return Err(PyTypeError::new_err(
            "the tensor requires grad, which would be lost; pass it to a dyngrad.torch.Wrapper, or detach() it",
        ));
    }
    if object.is_instance_of::<PyUntypedArray>()
        && !object.is_exact_instance_of::<PyUntypedArray>()
        && object.is_instance(&py.import("numpy.ma")?.getattr("MaskedArray")?)?
    {
        return Err(PyTypeError::new_err(
            "a masked array's mask would be lost; give its filled(value) or compressed(), and use masked() on the result",
        ));
    }
    Ok(())
}

fn check_items(list: &Bound<'_, PyAny>, depth: usize) -> PyResult<()> {
    for item in list.try_iter()? {
        let item = item?;
        if item.is_instance_of::<PyList>() || item.is_instance_of::<PyTuple>() {
            depth.checked_sub(1).map_or(Ok(()), |depth| check_items(&item, depth))?;
        } else if item.is_instance_of::<PyUntypedArray>() && !item.is_exact_instance_of::<PyUntypedArray>() {
            check_nothing_is_lost(&item)?;
        }
    }
    Ok(())
}

/// The array as row-major `T`s, copied only if it is not that already.
pub(crate) fn contiguous<'py, T: Element>(
    array: &Bound<'py, PyUntypedArray>,
) -> PyResult<PyReadonlyArrayDyn<'py, T>> {
    if array.len() > MOST_ELEMENTS {
        let shape = array.shape();
        return Err(PyValueError::new_err(format!(
            "{shape:?} is larger than the limit of {MOST_ELEMENTS} elements"
        )));
    }
    let typed = match array.cast::<PyArrayDyn<T>>() {
        Ok(typed) if array.is_c_contiguous() && array.is_aligned() => typed.clone(),
        _ => {
            array.call_method1(intern!(array.py(), "astype"), (T::get_dtype(array.py()), "C"))?.cast_into()?
        }
    };
    Ok(typed.try_readonly()?)
}

/// Real numbers from any array-like.
pub(crate) struct Floats<'py>(PyReadonlyArrayDyn<'py, f32>, Bound<'py, PyUntypedArray>);

impl<'py> FromPyObject<'_, 'py> for Floats<'py> {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Operand");

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array = to_numpy(&object, "an expression, an array or a number")?;
        if !b"biuf".contains(&array.dtype().kind()) {
            return Err(PyTypeError::new_err(format!("expected real numbers, but found {}", array.dtype())));
        }
        Ok(Self(contiguous(&array)?, array))
    }
}

impl Floats<'_> {
    pub(crate) fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    pub(crate) fn values(&self) -> &[f32] {
        self.0.as_slice().expect("the array is contiguous")
    }

    /// The values as they were given, if they were integers that fit 32 bits.
    pub(crate) fn integers(&self) -> Option<Vec<i32>> {
        self.is_integer().then(|| self.truncated())?
    }

    /// Whether they were given as integers.
    pub(crate) fn is_integer(&self) -> bool {
        b"iu".contains(&self.1.dtype().kind())
    }

    /// The values as they were given, rounded towards zero, if they all fit 32 bits then.
    pub(crate) fn truncated(&self) -> Option<Vec<i32>> {
        let exact = contiguous::<f64>(&self.1).ok()?;
        exact.as_slice().ok()?.iter().map(|&value| truncated(value)).collect()
    }

    /// The values, if they have just this shape.
    pub(crate) fn of_shape(&self, what: &str, expected: &[usize]) -> PyResult<&[f32]> {
        match self.shape() {
            shape if shape == expected => Ok(self.values()),
            shape => Err(PyValueError::new_err(format!("{what} is {shape:?}; expected {expected:?}"))),
        }
    }
}

fn truncated(value: f64) -> Option<i32> {
    Some(value as i32).filter(|&whole| f64::from(whole) == value.trunc())
}

/// A type of element, by any of NumPy's names for it. Wider ones mean ours.
pub(crate) struct Dtype(pub(crate) dyngrad::Dtype);

impl FromPyObject<'_, '_> for Dtype {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("DTypeLike");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        // For `None` the converter neither gives a type nor raises.
        if object.is_none() {
            return Err(PyTypeError::new_err("an expression holds float32 or int32, not None"));
        }
        let dtype = PyArrayDescr::new(object.py(), object)?;
        match (dtype.kind(), dtype.itemsize()) {
            (b'f', 4..) => Ok(Self(dyngrad::Dtype::Float32)),
            (b'i', 4..) => Ok(Self(dyngrad::Dtype::Int32)),
            _ => Err(PyTypeError::new_err(format!("an expression holds float32 or int32, not {dtype}"))),
        }
    }
}

/// One `T`, or a sequence of them.
pub(crate) fn one_or_many<'py, T: FromPyObjectOwned<'py, Error = PyErr>>(
    object: &Bound<'py, PyAny>,
) -> PyResult<SmallVec<[T; 4]>> {
    // No list of axes is longer, and a longer one is refused by what takes it.
    const MOST: usize = 64;
    // Failing to iterate over a number would take longer than the whole operation.
    match (!object.is_exact_instance_of::<PyInt>()).then(|| object.try_iter()) {
        Some(Ok(items)) => items.take(MOST).map(|item| item?.extract()).collect(),
        _ => Ok(smallvec![object.extract()?]),
    }
}

/// A length, or a sequence of them.
pub(crate) struct Lengths(pub(crate) Shape);

impl FromPyObject<'_, '_> for Lengths {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Shape");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(one_or_many::<Count>(&object)?.into_iter().map(|length| length.0).collect()))
    }
}
