//! What a step is and how much it does, for the profiler.

use super::{Plan, RowSet, Step};

impl Plan {
    /// The kind of step, its rows or edges, and the floating-point operations of its matrix products.
    pub(crate) fn summary(&self, step: &Step) -> (&'static str, u64, u64) {
        let (operands, floats) =
            (self.operands(step), |rows: RowSet| u64::from(rows.count) * u64::from(rows.width));
        let (rows, flops) = match *step {
            Step::Products { blocks } => {
                self.blocks[blocks.range()].iter().fold((0, 0), |(rows, flops), block| {
                    let inputs: u64 =
                        self.terms[block.terms.range()].iter().map(|term| floats(term.input)).sum();
                    (rows + u64::from(block.output.count), flops + 2 * inputs * u64::from(block.output.width))
                })
            }
            Step::OuterProducts { outer_products } => {
                self.outer_products[outer_products.range()].iter().fold((0, 0), |(rows, flops), own| {
                    (
                        rows + u64::from(own.left.count),
                        flops + 2 * floats(own.left) * u64::from(own.right.width),
                    )
                })
            }
            Step::AddToParameters { .. } | Step::Track { .. } => {
                (operands.reads.iter().map(|rows| u64::from(rows.count)).sum(), 0)
            }
            Step::Messages { topologies, .. }
            | Step::MessageGradients { topologies, .. }
            | Step::EdgeSoftmax { topologies, .. }
            | Step::EdgeSoftmaxGradient { topologies, .. } => {
                (self.topologies[topologies.range()].iter().map(|own| own.edge_count() as u64).sum(), 0)
            }
            Step::SumSegments { from, .. } | Step::Transpose { from, .. } => (from.count.into(), 0),
            _ => {
                let first = operands.writes.first().map(|to| &to.rows).or(operands.reads.first());
                (first.map_or(0, |rows| rows.count.into()), 0)
            }
        };
        (operands.kind, rows, flops)
    }
}
