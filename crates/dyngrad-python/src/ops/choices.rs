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
    Destination::of(py, [&condition, &yes, &no])?.record("where", &|cx| {
        let (condition, [yes, no]) = (cx.expr(&condition)?, cx.pair([&yes, &no])?);
        Ok(condition.if_else(yes, no))
    })
}
