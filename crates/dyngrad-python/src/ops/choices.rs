//! Operations whose Python call chooses between operands, or between methods of the library.

use super::prelude::*;

operations! {
    |cx|
    /// `softmax(q kᵀ / √(d / heads)) v` for each head, side by side. Calls of any lengths batch without padding.
    ///
    /// If `causal`, the queries stand for the last positions, and none sees a later key.
    attention(queries, keys, values; heads: Count = 1; causal: bool = False) -> Expr => record(match causal {
        true => queries.causal_attention(keys, values, heads.0),
        false => queries.attention(keys, values, heads.0),
    });
}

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
