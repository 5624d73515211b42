//! `einsum`, which takes any number of operands.

use pyo3::types::PyTuple;

use super::prelude::*;

/// A sum of products, as in NumPy: `einsum("ij,jk->ik", a, b)` is the matrix product. Each operand has a letter for each
/// axis, and the letters that are not after `->` are summed over. Without `->`, the result has those that come once, in
/// alphabetical order.
///
/// A letter that repeats within an operand takes a diagonal, `...` stands for any further axes, and axes of length 1
/// broadcast. The operands are multiplied in pairs, the cheapest first, and calls batch as those products do.
#[pyfunction]
#[pyo3(signature = (subscripts, /, *operands: "Operand"))]
pub(crate) fn einsum(subscripts: &str, operands: &Bound<'_, PyTuple>) -> PyResult<Expr> {
    let (py, operands) = (operands.py(), operands.extract::<Operands>()?);
    Destination::or_current(py, operands.graph())?
        .record("einsum", &|cx| Ok(cx.graph.einsum(subscripts, cx.exprs(&operands.0)?)))
}
