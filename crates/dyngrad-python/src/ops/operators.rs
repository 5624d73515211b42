//! Python's operators on expressions.

use dyngrad::{Dtype, ErrorKind};
use pyo3::basic::CompareOp;
use pyo3::exceptions::{PyTypeError, PyZeroDivisionError};
use pyo3::prelude::*;

use crate::arrays::converter;
use crate::expr::Expr;
use crate::operands::{Destination, Operand, refuse};

/// Python leaves an operator to the other side if this cannot be extracted, and the cause is lost. So it fails only
/// for what is not like an array at all.
struct OtherOperand<'py>(PyResult<Operand<'py>>);

impl<'py> FromPyObject<'_, 'py> for OtherOperand<'py> {
    type Error = PyErr;

    #[inline(always)]
    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(expr) = object.cast_exact::<Expr>() {
            return Ok(Self(Ok(Operand::Expr(expr.to_owned()))));
        }
        match object.extract() {
            Err(error) if converter(&object)?.is_none() => Err(error),
            outcome => Ok(Self(outcome)),
        }
    }
}

type Binary = for<'g> fn(dyngrad::Expr<'g>, dyngrad::Expr<'g>) -> dyngrad::Expr<'g>;

fn binary<'py>(
    py: Python<'py>,
    name: &'static str,
    [left, right]: [Operand<'py>; 2],
    apply: Binary,
) -> PyResult<Expr> {
    Destination::of(py, [&left, &right])?
        .record(name, &|cx| cx.pair([&left, &right]).map(|[a, b]| apply(a, b)))
}

/// `&`, `|` and `~` are logical here. For integers NumPy's work on bits, so those are refused.
fn logical<'py>(
    py: Python<'py>,
    name: &'static str,
    operands: [Operand<'py>; 2],
    apply: Binary,
) -> PyResult<Expr> {
    Destination::of(py, &operands)?.record(name, &|cx| {
        let [a, b] = cx.pair(operands.each_ref())?;
        match [a.dtype()?, b.dtype()?] {
            [Dtype::Int32, Dtype::Int32] => refuse(
                ErrorKind::Usage,
                "integers have no operations on bits; compare them first, or use // and %".into(),
            ),
            _ => Ok(apply(a, b)),
        }
    })
}

fn divide<'py>(
    py: Python<'py>,
    name: &'static str,
    operands: [Operand<'py>; 2],
    apply: Binary,
) -> PyResult<Expr> {
    match &operands {
        [Operand::Expr(x), Operand::Integer(0)] if x.get().is_integer(py)? => {
            Err(PyZeroDivisionError::new_err(format!("{name}: integers are divided by zero")))
        }
        _ => binary(py, name, operands, apply),
    }
}

fn both<'g>(a: dyngrad::Expr<'g>, b: dyngrad::Expr<'g>) -> dyngrad::Expr<'g> {
    a.masked(b).not_equal(0.0)
}

fn either<'g>(a: dyngrad::Expr<'g>, b: dyngrad::Expr<'g>) -> dyngrad::Expr<'g> {
    a.if_else(1.0, b).not_equal(0.0)
}

fn power<'py>(
    py: Python<'py>,
    operands: [Operand<'py>; 2],
    modulus: Option<Bound<'py, PyAny>>,
) -> PyResult<Expr> {
    match (modulus, &operands[1]) {
        (Some(_), _) => Err(PyTypeError::new_err("pow: an expression takes no modulus")),
        // The usual spelling of a square, and much faster as a product.
        (None, &(Operand::Number(2.0) | Operand::Integer(2))) => {
            Destination::of(py, &operands)?.record("pow", &|cx| Ok(cx.expr(&operands[0])?.square()))
        }
        (None, _) => binary(py, "pow", operands, |a, b| a.pow(b)),
    }
}

#[pymethods]
impl Expr {
    fn __add__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'py>) -> PyResult<Self> {
        binary(slf.py(), "add", [slf.into(), other.0?], |a, b| a + b)
    }

    fn __radd__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'py>) -> PyResult<Self> {
        binary(slf.py(), "add", [other.0?, slf.into()], |a, b| a + b)
    }

    fn __sub__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'py>) -> PyResult<Self> {
        binary(slf.py(), "subtract", [slf.into(), other.0?], |a, b| a - b)
    }

    fn __rsub__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'py>) -> PyResult<Self> {
        binary(slf.py(), "subtract", [other.0?, slf.into()], |a, b| a - b)
    }

    fn __mul__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'py>) -> PyResult<Self> {
        binary(slf.py(), "multiply", [slf.into(), other.0?], |a, b| a * b)
    }

    fn __rmul__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'py>) -> PyResult<Self> {
        binary(slf.py(), "multiply", [other.0?, slf.into()], |a, b| a * b)
    }

    fn __truediv__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'py>) -> PyResult<Self> {
        binary(slf.py(), "divide", [slf.into(), other.0?], |a, b| a / b)
    }

    fn __rtruediv__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'py>) -> PyResult<Self> {
        binary(slf.py(), "divide", [other.0?, slf.into()], |a, b| a / b)
    }

    fn __floordiv__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'py>) -> PyResult<Self> {
        divide(slf.py(), "floor_divide", [slf.into(), other.0?], |a, b| a.floor_divide(b))
    }

    fn __rfloordiv__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'py>) -> PyResult<Self> {
        divide(slf.py(), "floor_divide", [other.0?, slf.into()], |a, b| a.floor_divide(b))
    }

    fn __mod__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'py>) -> PyResult<Self> {
        divide(slf.py(), "remainder", [slf.into(), other.0?], |a, b| a % b)
    }

    fn __rmod__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'py>) -> PyResult<Self> {
        divide(slf.py(), "remainder", [other.0?, slf.into()], |a, b| a % b)
    }

    fn __divmod__<'py>(slf: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> PyResult<(Self, Self)> {
        Ok((Self::__floordiv__(slf, other.extract()?)?, Self::__mod__(slf, other.extract()?)?))
    }

    fn __rdivmod__<'py>(slf: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> PyResult<(Self, Self)> {
        Ok((Self::__rfloordiv__(slf, other.extract()?)?, Self::__rmod__(slf, other.extract()?)?))
    }

    fn __matmul__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'py>) -> PyResult<Self> {
        binary(slf.py(), "matmul", [slf.into(), other.0?], |a, b| a.matmul(b))
    }

    fn __rmatmul__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'py>) -> PyResult<Self> {
        binary(slf.py(), "matmul", [other.0?, slf.into()], |a, b| a.matmul(b))
    }

    fn __pow__<'py>(
        slf: &Bound<'py, Self>,
        other: OtherOperand<'py>,
        modulus: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Self> {
        power(slf.py(), [slf.into(), other.0?], modulus)
    }

    fn __rpow__<'py>(
        slf: &Bound<'py, Self>,
        other: OtherOperand<'py>,
        modulus: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Self> {
        power(slf.py(), [other.0?, slf.into()], modulus)
    }

    fn __and__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'py>) -> PyResult<Self> {
        logical(slf.py(), "and", [slf.into(), other.0?], both)
    }

    fn __rand__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'py>) -> PyResult<Self> {
        logical(slf.py(), "and", [other.0?, slf.into()], both)
    }

    fn __or__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'py>) -> PyResult<Self> {
        logical(slf.py(), "or", [slf.into(), other.0?], either)
    }

    fn __ror__<'py>(slf: &Bound<'py, Self>, other: OtherOperand<'py>) -> PyResult<Self> {
        logical(slf.py(), "or", [other.0?, slf.into()], either)
    }

    fn __invert__(slf: &Bound<'_, Self>) -> PyResult<Self> {
        logical(slf.py(), "not", [slf.into(), slf.into()], |a, _| a.equal(0.0))
    }

    fn __neg__(slf: &Bound<'_, Self>) -> PyResult<Self> {
        Destination::of(slf.py(), [&slf.into()])?.record("negative", &|cx| Ok(-cx.held(slf.get())?))
    }

    fn __pos__(slf: &Bound<'_, Self>) -> PyResult<Self> {
        Destination::of(slf.py(), [&slf.into()])?.record("positive", &|cx| cx.held(slf.get()))
    }

    fn __abs__(slf: &Bound<'_, Self>) -> PyResult<Self> {
        Destination::of(slf.py(), [&slf.into()])?.record("abs", &|cx| Ok(cx.held(slf.get())?.abs()))
    }

    fn __richcmp__<'py>(
        slf: &Bound<'py, Self>,
        other: OtherOperand<'py>,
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
        binary(slf.py(), "compare", [slf.into(), other.0?], apply)
    }
}
