//! What a model predicts something of.

use dyngrad_data::graphs::{GraphSet, Records};

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Node,
    Graph,
}

impl Level {
    pub fn name(self) -> &'static str {
        self.plural().trim_end_matches('s')
    }

    pub fn plural(self) -> &'static str {
        if self == Self::Node { "nodes" } else { "graphs" }
    }

    pub fn records(self, set: &GraphSet) -> &Records {
        if self == Self::Node { &set.nodes } else { &set.graphs }
    }

    /// The id of the graph that a node is in, if there are several.
    pub fn graph_of(self, set: &GraphSet, row: usize) -> Option<&str> {
        (self == Self::Node && set.graphs.count > 1)
            .then(|| set.graphs.ids[set.graph_of_node[row] as usize].as_str())
    }
}
