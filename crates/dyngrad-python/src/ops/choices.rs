//! Operations whose Python call chooses between operands.

use super::prelude::*;

/// `yes` where `condition` is not zero, and `no` elsewhere.
#[pyfunction(name = "where")]
pub(crate) fn choose<'py>(
    py: Python<'py>,
    condition: Operand<'py>,
    yes: Operand<'py>,
    no: Operand<'py>,
) -> PyResult<Expr> {
    Destination::of(py, [&condition, &yes, &no])?
        .record("where", &|cx| Ok(cx.expr(&condition)?.if_else(cx.expr(&yes)?, cx.expr(&no)?)))
}
