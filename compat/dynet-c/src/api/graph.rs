use std::io::Write;
use std::path::Path;

use dynet_compat::Dump;

use super::prelude::*;

fn write_dump(path: &Path, text: &str) -> Result<()> {
    let written = if path.as_os_str().is_empty() {
        // SAFETY: NULL means all streams. What the program has printed must come first.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        let mut stdout = std::io::stdout().lock();
        stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
    } else if path.starts_with("/dev") && path.exists() {
        std::fs::write(path, text)
    } else {
        dyngrad::host::files::write_atomically(path, text.as_bytes())
    };
    written.or_else(|cause| fail!(File, "cannot write {path:?}: {cause}"))
}

functions! {
    /// An empty graph.
    fn dynetCreateComputationGraph() -> newobj: New<Graph> = Graph::new()?;

    /// Deletes a graph. Its expressions become stale, and their handles must still be deleted.
    fn dynetDeleteComputationGraph(cg: Deleted<Graph>) = cg.iter().for_each(Graph::delete);

    /// Removes all nodes and checkpoints. Expressions become stale, and builders must be reset.
    fn dynetClearComputationGraph(cg: Mut<Graph>) = cg.remove_nodes(compat::Graph::clear)?;

    /// Evaluates all nodes so far, and pushes a checkpoint.
    fn dynetSetComputationGraphCheckpoint(cg: Mut<Graph>) = cg.with(compat::Graph::checkpoint)?;

    /// Pops a checkpoint, if there is one, and removes the nodes made since. Their expressions become stale.
    /// Earlier values stay cached, and parameters and trainers are not affected.
    fn dynetRevertComputationGraph(cg: Mut<Graph>) = cg.remove_nodes(compat::Graph::revert)?;

    /// Drops all cached values and gradients, and evaluates the nodes up to last. Random ones are drawn anew.
    /// The tensor is borrowed until its node is removed, and shows what the last such call for the node gave.
    fn dynetForwardExprOnComputationGraph(cg: Mut<Graph>, last: Const<Expr>) -> retval: Lent<Tensor> =
        cg.lend(last.expression, NodeTensor::FreshValue)?;

    /// Evaluates those nodes up to last that are not cached. The tensor is borrowed.
    fn dynetForwardExprIncrementallyOnComputationGraph(cg: Mut<Graph>, last: Const<Expr>) -> retval: Lent<Tensor> =
        cg.lend(last.expression, NodeTensor::Value)?;

    /// The same as dynetForwardExprIncrementallyOnComputationGraph.
    fn dynetGetExprValueFromComputationGraph(cg: Mut<Graph>, expr: Const<Expr>) -> retval: Lent<Tensor> =
        cg.lend(expr.expression, NodeTensor::Value)?;

    /// The gradient from the last backward pass, at a node no later than its loss. It is zero where a node
    /// depends on no parameter, or only on constant ones. The tensor is borrowed.
    fn dynetGetExprGradientFromComputationGraph(cg: Mut<Graph>, expr: Const<Expr>) -> retval: Lent<Tensor> =
        cg.lend(expr.expression, NodeTensor::Gradient)?;

    /// Drops all cached values and gradients.
    fn dynetInvalidateComputationGraph(cg: Mut<Graph>) = cg.with(|graph| {
        graph.invalidate();
        Ok(())
    })?;

    /// Evaluates last, which must be one element in one member, and adds its gradient to the parameters'.
    fn dynetBackwardExprOnComputationGraph(cg: Mut<Graph>, last: Const<Expr>) =
        cg.with(|graph| graph.backward(last.expression))?;

    /// Prints the graph to stderr in Graphviz's DOT language.
    fn dynetPrintComputationGraphViz(cg: Const<Graph>) = to_stderr(&cg.with(|graph| Ok(graph.to_dot()))?);

    /// Evaluates the whole graph and lists its nodes in a file, or on stdout if filename is "". With
    /// nan_check_only, a value or gradient is shown as "valid", or "invalid" if it has a NaN or an infinity.
    fn dynetDumpComputationGraph(
        cg: Mut<Graph>, filename: FileName, show_values: bool, show_gradients: bool, nan_check_only: bool
    ) = {
        let shown = Dump { values: show_values, gradients: show_gradients, validity_only: nan_check_only };
        write_dump(filename, &cg.with(|graph| graph.dump(shown))?)?
    };
}
