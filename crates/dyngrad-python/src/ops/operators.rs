//! Python's operators on expressions.

use dyngrad::host::numpy::{both, either};
use dyngrad::{Dtype, ErrorKind, Result};
use pyo3::basic::CompareOp;
use pyo3::exceptions::{PyTypeError, PyZeroDivisionError};
use pyo3::prelude::*;

use crate::arrays::converter;
use crate::expr::Expr;
use crate::operands::{Destination, Operand, refuse};

/// Python leaves an operator to the other side if this cannot be extracted, and the cause is lost. So it fails only
/// for what is not like an array at all.
enum OtherOperand<'a, 'py> {
    /// Borrowed, since under the stable ABI each change of a count of references is a call.
    Expr(Borrowed<'a, 'py, Expr>),
    Data(PyResult<Operand<'py>>),
}

impl<'a, 'py> FromPyObject<'a, 'py> for OtherOperand<'a, 'py> {
    type Error = PyErr;

    #[inline(always)]
    fn extract(object: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(expr) = object.cast::<Expr>() {
            return Ok(Self::Expr(expr));
        }
        match object.extract() {
            Err(error) if converter(&object)?.is_none() => Err(error),
            outcome => Ok(Self::Data(outcome)),
        }
    }
}

type Binary = for<'g> fn(dyngrad::Expr<'g>, dyngrad::Expr<'g>) -> dyngrad::Expr<'g>;

/// Records `apply(own, other)`, whichever side `own` was on.
#[inline(always)]
fn operate(
    own: &Bound<'_, Expr>,
    name: &'static str,
    other: OtherOperand<'_, '_>,
    apply: impl for<'g> Fn(dyngrad::Expr<'g>, dyngrad::Expr<'g>) -> Result<dyngrad::Expr<'g>>,
) -> PyResult<Expr> {
    let (py, own) = (own.py(), own.get());
    match other {
        OtherOperand::Expr(other) => Destination::or_current(py, own.graph().or(other.get().graph()))?
            .record(name, &|cx| apply(cx.held(own)?, cx.held(other.get())?)),
        OtherOperand::Data(other) => {
            let other = other?;
            Destination::or_current(py, own.graph().or(other.graph()))?
                .record(name, &|cx| cx.held(own).and_then(|own| apply(own, cx.beside(own, &other)?)))
        }
    }
}

#[inline(always)]
fn binary(
    own: &Bound<'_, Expr>,
    name: &'static str,
    other: OtherOperand<'_, '_>,
    apply: Binary,
) -> PyResult<Expr> {
    operate(own, name, other, |own, other| Ok(apply(own, other)))
}

/// `&`, `|` and `~` are logical here. For integers NumPy's work on bits, so those are refused.
fn logical(
    own: &Bound<'_, Expr>,
    name: &'static str,
    other: OtherOperand<'_, '_>,
    apply: Binary,
) -> PyResult<Expr> {
    operate(own, name, other, |a, b| match [a.dtype()?, b.dtype()?] {
        [Dtype::Int32, Dtype::Int32] => refuse(
            ErrorKind::Usage,
            "integers have no operations on bits; compare them first, or use // and %".into(),
        ),
        _ => Ok(apply(a, b)),
    })
}

fn divide(
    own: &Bound<'_, Expr>,
    name: &'static str,
    divisor: OtherOperand<'_, '_>,
    apply: Binary,
) -> PyResult<Expr> {
    match divisor {
        OtherOperand::Data(Ok(Operand::Integer(0))) if own.get().is_integer(own.py())? => {
            Err(PyZeroDivisionError::new_err(format!("{name}: integers are divided by zero")))
        }
        _ => binary(own, name, divisor, apply),
    }
}

fn refuse_modulus(modulus: Option<Bound<'_, PyAny>>) -> PyResult<()> {
    modulus.map_or(Ok(()), |_| Err(PyTypeError::new_err("pow: an expression takes no modulus")))
}

#[pymethods]
impl Expr {
    fn __add__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'_, 'py>) -> PyResult<Self> {
        binary(slf, "add", other, |a, b| a + b)
    }

    fn __radd__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'_, 'py>) -> PyResult<Self> {
        binary(slf, "add", other, |b, a| a + b)
    }

    fn __sub__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'_, 'py>) -> PyResult<Self> {
        binary(slf, "subtract", other, |a, b| a - b)
    }

    fn __rsub__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'_, 'py>) -> PyResult<Self> {
        binary(slf, "subtract", other, |b, a| a - b)
    }

    fn __mul__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'_, 'py>) -> PyResult<Self> {
        binary(slf, "multiply", other, |a, b| a * b)
    }

    fn __rmul__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'_, 'py>) -> PyResult<Self> {
        binary(slf, "multiply", other, |b, a| a * b)
    }

    fn __truediv__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'_, 'py>) -> PyResult<Self> {
        binary(slf, "divide", other, |a, b| a / b)
    }

    fn __rtruediv__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'_, 'py>) -> PyResult<Self> {
        binary(slf, "divide", other, |b, a| a / b)
    }

    fn __floordiv__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'_, 'py>) -> PyResult<Self> {
        divide(slf, "floor_divide", other, |a, b| a.floor_divide(b))
    }

    fn __rfloordiv__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'_, 'py>) -> PyResult<Self> {
        binary(slf, "floor_divide", other, |b, a| a.floor_divide(b))
    }

    fn __mod__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'_, 'py>) -> PyResult<Self> {
        divide(slf, "remainder", other, |a, b| a % b)
    }

    fn __rmod__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'_, 'py>) -> PyResult<Self> {
        binary(slf, "remainder", other, |b, a| a % b)
    }

    fn __divmod__<'py>(slf: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> PyResult<(Self, Self)> {
        Ok((Self::__floordiv__(slf, other.extract()?)?, Self::__mod__(slf, other.extract()?)?))
    }

    fn __rdivmod__<'py>(slf: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> PyResult<(Self, Self)> {
        Ok((Self::__rfloordiv__(slf, other.extract()?)?, Self::__rmod__(slf, other.extract()?)?))
    }

    fn __matmul__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'_, 'py>) -> PyResult<Self> {
        binary(slf, "matmul", other, |a, b| a.matmul(b))
    }

    fn __rmatmul__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'_, 'py>) -> PyResult<Self> {
        binary(slf, "matmul", other, |b, a| a.matmul(b))
    }

    fn __pow__<'py>(
        slf: &Bound<'py, Self>,
        other: OtherOperand<'_, 'py>,
        modulus: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Self> {
        refuse_modulus(modulus)?;
        match other {
            // The usual spelling of a square, and much faster as a product.
            OtherOperand::Data(Ok(Operand::Number(2.0) | Operand::Integer(2))) => {
                Destination::or_current(slf.py(), slf.get().graph())?
                    .record("pow", &|cx| Ok(cx.held(slf.get())?.square()))
            }
            _ => binary(slf, "pow", other, |a, b| a.pow(b)),
        }
    }

    fn __rpow__<'py>(
        slf: &Bound<'py, Self>,
        other: OtherOperand<'_, 'py>,
        modulus: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Self> {
        refuse_modulus(modulus)?;
        binary(slf, "pow", other, |b, a| a.pow(b))
    }

    fn __and__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'_, 'py>) -> PyResult<Self> {
        logical(slf, "and", other, both)
    }

    fn __rand__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'_, 'py>) -> PyResult<Self> {
        logical(slf, "and", other, both)
    }

    fn __or__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'_, 'py>) -> PyResult<Self> {
        logical(slf, "or", other, either)
    }

    fn __ror__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'_, 'py>) -> PyResult<Self> {
        logical(slf, "or", other, either)
    }

    fn __invert__(slf: &Bound<'_, Self>) -> PyResult<Self> {
        logical(slf, "not", OtherOperand::Expr(slf.as_borrowed()), |a, _| a.equal(0.0))
    }

    fn __neg__(slf: &Bound<'_, Self>) -> PyResult<Self> {
        Destination::or_current(slf.py(), slf.get().graph())?
            .record("negative", &|cx| Ok(-cx.held(slf.get())?))
    }

    fn __pos__(slf: &Bound<'_, Self>) -> PyResult<Self> {
        Destination::or_current(slf.py(), slf.get().graph())?.record("positive", &|cx| cx.held(slf.get()))
    }

    fn __abs__(slf: &Bound<'_, Self>) -> PyResult<Self> {
        Destination::or_current(slf.py(), slf.get().graph())?
            .record("abs", &|cx| Ok(cx.held(slf.get())?.abs()))
    }

    fn __richcmp__<'py>(
        slf: &Bound<'py, Self>,
        other: OtherOperand<'_, 'py>,
        comparison: CompareOp,
    ) -> PyResult<Self> {
        let apply: Binary = match comparison {
            CompareOp::Lt => |a, b| a.less(b),
            CompareOp::Le => |a, b| a.less_equal(b),
            CompareOp::Eq => |a, b| a.equal(b),
            CompareOp::Ne => |a, b| a.not_equal(b),
            CompareOp::Gt => |a, b| a.greater(b),
            CompareOp::Ge => |a, b| a.greater_equal(b),
        };
        binary(slf, "compare", other, apply)
    }
}
