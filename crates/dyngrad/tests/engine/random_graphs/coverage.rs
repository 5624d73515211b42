//! Which primitives a graph has used, by its own account.

use dyngrad::Graph;

pub const PRIMITIVES: [&str; 16] = [
    "elementwise formula",
    "product",
    "lookup",
    "join columns",
    "gather rows",
    "sum rows",
    "sum columns",
    "softmax",
    "attention",
    "custom",
    "edge softmax",
    "message passing",
    "function of an axis",
    "random",
    "track",
    "transpose",
];

/// A node in [`Graph::dump`].
struct Node<'d> {
    operation: &'d str,
    first_arg: Option<usize>,
    width: &'d str,
    is_empty: bool,
    has_gradient: bool,
}

impl<'d> Node<'d> {
    fn parse(text: &'d str) -> Self {
        let after = |label: &str| text.split_once(label).map_or("", |(_, rest)| rest);
        let list = |label: &str| after(label).split(']').next().unwrap();
        Self {
            operation: after(" = ").split(['(', ' ', '\n']).next().unwrap(),
            first_arg: after("(v").split([',', ')']).next().unwrap().parse().ok(),
            width: list("Shape: [").rsplit(", ").next().unwrap(),
            is_empty: list("Value: [").is_empty(),
            has_gradient: list("Gradient: [")
                .split(", ")
                .any(|slope| slope.parse().is_ok_and(|slope: f32| slope != 0.0)),
        }
    }

    fn primitive(&self, nodes: &[Self]) -> Option<&'static str> {
        Some(match self.operation {
            "tanh" | "mul" => "elementwise formula",
            "matmul" | "affine" => "product",
            "lookup" => "lookup",
            "concat" => "join columns",
            "join" | "rearrange" | "take" | "gather" => "gather rows",
            "sum" if self.width == nodes[self.first_arg?].width => "sum rows",
            "sum" if self.width == "1" => "sum columns",
            "softmax" | "log_softmax" | "logsumexp" | "cross_entropy" => "softmax",
            "attention" | "causal_attention" => "attention",
            "scaled_square" => "custom",
            "edge_softmax" => "edge softmax",
            "messages" => "message passing",
            "cumsum" | "take_along_axis" | "circular_convolution" => "function of an axis",
            "dropout_mask" | "random_uniform" | "random_normal" => "random",
            "track" => "track",
            "transpose" => "transpose",
            _ => return None,
        })
    }
}

/// The primitives that gave values and, unless they pass none on, received gradients other than zero.
pub fn reached(graph: &Graph) -> Vec<&'static str> {
    let dump = graph.dump().unwrap();
    let nodes: Vec<_> = dump.split("Node ").skip(1).map(Node::parse).collect();
    let counts = |node: &Node<'_>| {
        let primitive = node.primitive(&nodes).filter(|_| !node.is_empty)?;
        (node.has_gradient || ["random", "track"].contains(&primitive)).then_some(primitive)
    };
    nodes.iter().filter_map(counts).collect()
}
