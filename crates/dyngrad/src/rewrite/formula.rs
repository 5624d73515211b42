//! Makes one formula of several elementwise nodes.

use crate::tape::operations::{Columns, Fused, FusedInput};
use crate::tape::{Line, NodeId, Operation, Tape};

/// Its lists are kept from one formula to the next.
#[derive(Default)]
pub(super) struct FormulaBuilder {
    pub fused: Fused,
    /// The nodes that the formula reads.
    pub args: Vec<NodeId>,
    /// By line: the node whose value it is.
    nodes: Vec<NodeId>,
}

impl FormulaBuilder {
    /// The `members` are [fusable](Operation::fusable), have one shape, and come after their arguments. A node that
    /// has a `constant` is written into the formula instead of being read.
    pub(super) fn build(
        &mut self,
        tape: &Tape,
        members: &[NodeId],
        results: &[NodeId],
        constant: impl Fn(NodeId) -> Option<f32>,
    ) {
        self.fused.width = tape[members[0]].width;
        self.fused.inputs.clear();
        self.fused.formula.lines.clear();
        self.fused.formula.results.clear();
        self.args.clear();
        self.nodes.clear();
        for &member in members {
            let mut line_of = |arg: usize| {
                let node = tape.args(member)[arg];
                self.line_of(node).unwrap_or_else(|| self.read(tape, node, constant(node)))
            };
            let line = match tape.operation(member).and_then(Operation::fusable) {
                Some(Line::Unary(function, a)) => Line::Unary(function, line_of(a)),
                Some(Line::Binary(function, a, b)) => Line::Binary(function, line_of(a), line_of(b)),
                _ => unreachable!("members are single functions"),
            };
            self.push(member, line);
        }
        for &result in results {
            self.fused.formula.results.push(self.line_of(result).expect("results are members"));
        }
    }

    fn line_of(&self, node: NodeId) -> Option<usize> {
        self.nodes.iter().rposition(|&known| known == node)
    }

    fn read(&mut self, tape: &Tape, node: NodeId, constant: Option<f32>) -> usize {
        if let Some(value) = constant {
            return self.push(node, Line::Constant(value.to_bits()));
        }
        let arg = self.args.len();
        self.args.push(node);
        let repeated = tape[node].width != self.fused.width;
        self.fused.inputs.push(FusedInput { source: Columns { arg, first: 0 }, repeated });
        self.push(node, Line::Input(arg))
    }

    fn push(&mut self, node: NodeId, line: Line) -> usize {
        self.nodes.push(node);
        self.fused.formula.push(line)
    }
}
