use super::prelude::*;

functions! {
    /// An empty placeholder, which can only be cloned and deleted.
    fn dynetCreateExpression() -> newobj: NewContent<Expr> = None;

    /// Another handle for the same node.
    fn dynetCloneExpression(src: Content<Expr>) -> newobj: NewContent<Expr> = src;

    /// Deletes the handle, also a stale one. The node stays.
    fn dynetDeleteExpression(expr: Deleted<Expr>) = ();

    /// The shape. It is borrowed until the node is removed.
    fn dynetGetExpressionDim(expr: Const<Expr>) -> newobj: Lent<Dim> = expr.graph.lend_dim(expr.expression)?;

    /// dynetGetExprValueFromComputationGraph, on the expression's graph.
    fn dynetGetExpressionValue(expr: Const<Expr>) -> tensor: Lent<Tensor> =
        expr.graph.lend(expr.expression, NodeTensor::Value)?;

    /// dynetGetExprGradientFromComputationGraph, on the expression's graph.
    fn dynetGetExpressionGradient(expr: Const<Expr>) -> tensor: Lent<Tensor> =
        expr.graph.lend(expr.expression, NodeTensor::Gradient)?;
}
