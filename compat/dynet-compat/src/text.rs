//! A graph as text, with DyNet's node numbers and layout.

use std::fmt::Write;

use dyngrad::Result;

use crate::{Graph, Tensor};

/// What [`Graph::dump`] shows of each node.
#[derive(Clone, Copy, Debug)]
pub struct Dump {
    /// Its value.
    pub values: bool,
    /// Its gradient.
    pub gradients: bool,
    /// Only whether those are finite.
    pub validity_only: bool,
}

impl Graph {
    /// The graph in Graphviz's DOT language. It holds no text of the user's.
    pub fn to_dot(&self) -> String {
        let (list, mut dot) =
            (self.list.borrow(), String::from("digraph G {\n  rankdir=LR;\n  nodesep=.05;\n"));
        for (index, node) in list.nodes.iter().enumerate() {
            let operands = &list.operands[node.operands.clone()];
            let names: Vec<_> = operands.iter().map(|operand| format!("v{operand}")).collect();
            let inside = if names.is_empty() { node.dim.to_string() } else { names.join(", ") };
            _ = writeln!(dot, "  N{index} [label=\"v{index} = {}({inside})\"];", node.name.to_lowercase());
            operands.iter().for_each(|operand| _ = writeln!(dot, "  N{operand} -> N{index};"));
        }
        dot + "}\n"
    }

    /// The batched steps of the last computation, one on each line.
    pub fn last_plan(&self) -> String {
        self.native.last_plan().to_string()
    }

    /// Evaluates the whole graph, and lists its nodes.
    pub fn dump(&self, shown: Dump) -> Result<String> {
        if self.node_count() == 0 {
            return Ok("(Computation graph is empty)\n".into());
        }
        self.native.forward()?;
        let describe = |tensor: Tensor| match shown.validity_only {
            true if tensor.values.iter().all(|value| value.is_finite()) => "valid".into(),
            true => "invalid".into(),
            false => format!("\n{tensor}"),
        };
        let mut text = String::new();
        for index in 0..self.node_count() as u32 {
            _ = writeln!(text, "Node {index}");
            if shown.values {
                _ = writeln!(text, "Value: {}", describe(self.value_at(index)?));
            }
            if shown.gradients {
                let gradient = self.loss.filter(|&loss| index <= loss).map(|_| self.gradient_at(index));
                _ = writeln!(
                    text,
                    "Gradient: {}",
                    gradient.transpose()?.map_or("(not computed)".into(), describe)
                );
            }
        }
        Ok(text)
    }
}
