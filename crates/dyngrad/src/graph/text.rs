//! A graph as text: DOT for drawing, and a dump of values and gradients.

use std::fmt::Write;

use dyngrad_kernels::integer_in;

use super::expr::as_floats;
use super::{Graph, Workspace};
use crate::base::error::Result;
use crate::plan::Primitives;
use crate::tape::{Kind, NodeId, Tape};

/// The elements shown for each value in a dump.
const SHOWN: usize = 16;

impl Graph {
    /// The graph in Graphviz's DOT language. Computes nothing.
    pub fn to_dot(&self) -> String {
        let Workspace { tape, evaluation, .. } = &mut *self.observe();
        let nodes = evaluation.replacements().recorded(tape);
        let primitives = evaluation.primitives(tape);
        let mut dot = String::from("digraph G {\n  rankdir=LR;\n  nodesep=.05;\n");
        for node in nodes {
            // Graphviz reads backslashes and HTML entities inside quoted labels.
            let label = equation(tape, primitives, node)
                .replace('\\', r"\\")
                .replace('"', "\\\"")
                .replace('&', "&amp;");
            _ = writeln!(dot, "  N{node} [label=\"{label}\"];");
            for arg in tape.args(node) {
                _ = writeln!(dot, "  N{arg} -> N{node};");
            }
        }
        dot + "}\n"
    }

    /// Each node's equation, and the places of its arguments in this list.
    pub(crate) fn outline(&self) -> Vec<(String, Vec<NodeId>)> {
        let Workspace { tape, evaluation, .. } = &mut *self.observe();
        let nodes = evaluation.replacements().recorded(tape);
        let primitives = evaluation.primitives(tape);
        let places = |node| {
            tape.args(node).iter().map(|arg| nodes.partition_point(|other| other < arg) as u32).collect()
        };
        nodes.iter().map(|&node| (equation(tape, primitives, node), places(node))).collect()
    }

    /// Lists every node with the start of its value and, after a backward pass, of its gradient.
    ///
    /// Each is checked in full: it is `valid`, or `invalid` with the number of NaNs and infinities. The
    /// first invalid value is where trouble began.
    #[track_caller]
    pub fn dump(&self) -> Result<String> {
        self.run("dump", |workspace| {
            let mut text = String::new();
            for node in workspace.evaluation.replacements().recorded(&workspace.tape) {
                let primitives = workspace.evaluation.primitives(&workspace.tape);
                _ = writeln!(text, "Node {node}: {}", equation(&workspace.tape, primitives, node));
                _ = writeln!(text, "  Shape: {:?}", workspace.tape.shape(node));
                if matches!(workspace.tape[node].kind, Kind::Table(_)) {
                    continue;
                }
                workspace.evaluate(self.device(), Some(node))?;
                let words = workspace.evaluation.value(self.device(), &workspace.tape, node)?;
                _ = writeln!(text, "  Value: {}", summary(&as_floats(words, workspace.tape[node].dtype())));
                let gradient = match workspace.evaluation.has_gradient(node) {
                    true => summary(&workspace.gradient(self.device(), node)?),
                    false => "(not computed)".into(),
                };
                _ = writeln!(text, "  Gradient: {gradient}");
            }
            Ok(if text.is_empty() { "(Computation graph is empty)\n".into() } else { text })
        })
    }
}

fn summary(values: &[f32]) -> String {
    let shown: Vec<_> = values.iter().take(SHOWN).map(|value| format!("{value:?}")).collect();
    let more = if values.len() > SHOWN { ", ..." } else { "" };
    let count = |test: fn(f32) -> bool| values.iter().filter(|&&value| test(value)).count();
    let verdict = match (count(f32::is_nan), count(f32::is_infinite)) {
        (0, 0) => "valid".into(),
        (nans, infinities) => format!("invalid: {nans} NaN, {infinities} infinite"),
    };
    format!("[{}{more}] {verdict}", shown.join(", "))
}

/// For example, `v3 = tanh(v2)`.
fn equation(tape: &Tape, primitives: &Primitives, node: NodeId) -> String {
    let (kind, args) = (tape[node].kind, tape.args(node));
    let args: Vec<_> = args.iter().map(|arg| format!("v{arg}")).collect();
    let (args, shape) = (args.join(", "), tape.shape(node));
    let name = |number: u32| tape.parameters[number as usize].name();
    let right = match kind {
        Kind::Input(offset) if shape.is_empty() && tape[node].is_integer() => {
            integer_in(tape.inputs[offset as usize]).to_string()
        }
        Kind::Input(offset) if shape.is_empty() => format!("{:?}", tape.inputs[offset as usize]),
        Kind::Input(_) | Kind::Argument => format!("input {shape:?}"),
        Kind::Parameter(number) => format!("parameter {:?}", name(number)),
        Kind::Table(number) => format!("table {:?}", name(number)),
        Kind::Reshape => format!("reshape({args}, {shape:?})"),
        Kind::Slice => {
            let [axis, start] = [0, 1].map(|at| tape.attributes(node)[at] as usize);
            format!("slice({args}, {axis}, {start}..{})", start + shape[axis])
        }
        Kind::Part(column) => format!("slice({args}, -1, {column}..{})", column + tape[node].width),
        Kind::Computed(signature) => {
            format!("{}({args})", primitives.get(signature).name(tape, node))
        }
    };
    format!("v{node} = {right}")
}
