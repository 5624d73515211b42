//! `cross_entropy`, whose targets may be labels or probabilities.

use dyngrad::{CrossEntropyOptions, ErrorKind, Result, host};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::inspect::PyStaticExpr;

use super::prelude::*;
use crate::callbacks;
use crate::hints::hint;
use crate::operands::{Context, refuse};

pub(crate) enum Targets<'py> {
    Labels(Indices),
    Floats(Operand<'py>),
}

impl<'py> FromPyObject<'_, 'py> for Targets<'py> {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Indices | Operand");

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(expr) = object.cast::<Expr>()
            && !expr.get().is_integer(object.py())?
        {
            return object.extract().map(Self::Floats);
        }
        object.extract().map(Self::Labels).or_else(|error: PyErr| {
            match error.is_instance_of::<PyTypeError>(object.py()).then(|| object.extract()) {
                Some(Ok(floats @ Operand::Array(_))) => Ok(Self::Floats(floats)),
                _ => Err(error),
            }
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Reduction {
    None,
    Sum,
    Mean,
}

impl Reduction {
    fn named(name: &str) -> PyResult<Self> {
        match name {
            "none" => Ok(Self::None),
            "sum" => Ok(Self::Sum),
            "mean" => Ok(Self::Mean),
            _ => Err(PyValueError::new_err(format!(
                r#"the reduction is {name:?}; expected "none", "sum" or "mean""#
            ))),
        }
    }
}

impl FromLiteral for Reduction {
    type Literal = &'static str;

    fn of(name: &'static str) -> Self {
        Self::named(name).expect("a default is valid")
    }
}

impl FromPyObject<'_, '_> for Reduction {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Literal['none', 'sum', 'mean']");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Self::named(object.extract()?)
    }
}

fn losses<'g>(
    cx: Context<'g>,
    x: dyngrad::Expr<'g>,
    targets: &Targets<'_>,
    options: Option<CrossEntropyOptions<'g>>,
) -> Result<dyngrad::Expr<'g>> {
    let floats = match (targets, options) {
        (Targets::Labels(labels), None) => return Ok(x.cross_entropy(labels.strictly()?)),
        (Targets::Labels(labels), Some(options)) => {
            return Ok(x.cross_entropy_with(labels.signed(cx)?, options));
        }
        (Targets::Floats(floats), _) => floats,
    };
    let targets = cx.expr(floats)?;
    let (shape, theirs) = (host::graphs::shape(x)?, host::graphs::shape(targets)?);
    match floats {
        _ if shape == theirs => Ok(x.cross_entropy_with(targets, options.unwrap_or_default())),
        // As wherever indices are taken, an expression of floats may hold whole numbers.
        Operand::Expr(_) if options.is_none() => Ok(x.cross_entropy(targets)),
        _ => {
            let cause = format!(
                "expected integers as labels or probabilities of {shape:?}, but found floats of {theirs:?}"
            );
            callbacks::keep(PyTypeError::new_err(format!("cross_entropy: {cause}")));
            refuse(ErrorKind::Usage, cause)
        }
    }
}

operations! {
    |cx|
    /// `-log_softmax(x)[label]` for each row of scores, without the last axis.
    ///
    /// Scores of `[classes]` take one label and give a scalar. Scores of `[..., classes]` take a label for each row, in
    /// row-major order, or else probabilities of the same shape.
    ///
    /// The keywords are PyTorch's. Rows whose label is `ignore_index` get no loss and no gradient, `weight` has a factor
    /// for each class, and `label_smoothing` spreads that share of each target evenly over the classes.
    ///
    /// `reduction="mean"` divides the sum of the losses by the weights of the labels that are not ignored, and gives 0 if
    /// there are none. `mean()` of the result would instead count every row.
    cross_entropy(
        x;
        labels: Targets<'py>;
        weight: Option<Operand<'py>> = None,
        ignore_index: Option<i32> = None,
        label_smoothing: Number = 0.0,
        reduction: Reduction = "none"
    ) -> Expr => record({
        let is_plain = weight.is_none() && ignore_index.is_none() && label_smoothing.0 == 0.0;
        let options = CrossEntropyOptions::new().with_smoothing(label_smoothing.0);
        let options = ignore_index.map_or(options, |label| options.ignoring(label));
        let options = cx.optional(weight.as_ref())?.map_or(options, |weights| options.with_weights(weights));
        match reduction {
            Reduction::None => losses(cx, x, &labels, (!is_plain).then_some(options))?,
            Reduction::Sum => losses(cx, x, &labels, (!is_plain).then_some(options))?.sum(),
            Reduction::Mean => losses(cx, x, &labels, Some(options.with_mean()))?,
        }
    });
}
