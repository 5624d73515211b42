//! What a step is and how much it does, for the profiler.

use super::{Plan, Rows, Span, Step};

impl Plan {
    /// The kind of step, its rows or edges, and the floating-point operations of its matrix products.
    pub(crate) fn summary(&self, step: &Step) -> (&'static str, u64, u64) {
        let floats = |rows: Rows| u64::from(rows.count) * u64::from(rows.width);
        let first_of = |outputs: Span| {
            self.outputs[outputs.range()].iter().flatten().next().map_or(0, |to| to.rows.count)
        };
        let edges = |topologies: Span| {
            self.topologies[topologies.range()].iter().map(|own| own.edge_count() as u64).sum()
        };
        let (kind, rows) = match *step {
            Step::Products { blocks } => {
                let (mut rows, mut flops) = (0, 0);
                for block in &self.blocks[blocks.range()] {
                    let inputs: u64 =
                        self.terms[block.terms.range()].iter().map(|term| floats(term.input)).sum();
                    (rows, flops) = (
                        rows + u64::from(block.output.count),
                        flops + 2 * inputs * u64::from(block.output.width),
                    );
                }
                return ("product", rows, flops);
            }
            Step::OuterProducts { left, right, .. } => {
                return ("weight gradient", left.count.into(), 2 * floats(left) * u64::from(right.width));
            }
            Step::Messages { topologies, .. } => return ("messages", edges(topologies), 0),
            Step::EdgeSoftmax { topologies, .. } => return ("edge softmax", edges(topologies), 0),
            Step::Map { outputs, .. } => ("elementwise", first_of(outputs)),
            Step::Attention { outputs, .. } => ("attention", first_of(outputs)),
            Step::Custom { outputs, .. } => ("custom operation", first_of(outputs)),
            Step::Copy { from, .. } => ("copy", from.count),
            Step::Transpose { from, .. } => ("transpose", from.count),
            Step::Fill { to, .. } => ("fill", to.count),
            Step::SumSegments { from, .. } | Step::AddToParameter { from, .. } => ("sum", from.count),
            Step::Softmax { scores, .. } | Step::SoftmaxGradient { scores, .. } => ("softmax", scores.count),
            Step::Lanes { to, .. } => ("function of an axis", to.rows.count),
            Step::Draw { to, .. } => ("random draw", to.count),
            Step::Lookup { to: rows, .. } | Step::AddToEntries { from: rows, .. } => ("lookup", rows.count),
            Step::Track { from, .. } => ("running average", from.count),
        };
        (kind, rows.into(), 0)
    }
}
