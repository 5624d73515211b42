//! What a model says of its arguments and outputs.

use std::fmt;

use dyngrad::topology::TopologyKind;
use serde::Deserialize;

/// An argument or an output of a [`Model`](crate::Model). It prints as in `ids: int32 [?]`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Port {
    name: String,
    #[serde(rename = "type")]
    port_type: PortType,
    #[serde(default)]
    shape: Vec<Option<usize>>,
}

/// What a [`Port`] takes or gives. Outputs are always arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PortType {
    /// An array of floats. As an argument, integers will do too.
    Float32,
    /// An array of integers.
    Int32,
    /// An ordinary graph, or a batch of them.
    Topology,
    /// A graph whose edges run from one set of nodes to another.
    Bipartite,
    /// A bipartite graph whose targets are the first of its sources.
    Block,
}

impl Port {
    /// An argument's is that in Python. An output's is `output`, or in a tuple `output_0`, or in a dict its key.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it takes or gives.
    pub fn port_type(&self) -> PortType {
        self.port_type
    }

    /// The length of each axis of an array, or `None` for one that is open. An output's are those that export saw.
    pub fn shape(&self) -> &[Option<usize>] {
        &self.shape
    }

    /// The type and the shape, as in `float32 [?, 3]`.
    pub fn describe(&self) -> String {
        let length = |length: &Option<usize>| length.map_or("?".into(), |length| length.to_string());
        match self.port_type.topology_kind() {
            Some(_) => self.port_type.to_string(),
            None => {
                format!("{} [{}]", self.port_type, Vec::from_iter(self.shape.iter().map(length)).join(", "))
            }
        }
    }
}

impl PortType {
    pub(crate) fn topology_kind(self) -> Option<TopologyKind> {
        match self {
            Self::Float32 | Self::Int32 => None,
            Self::Topology => Some(TopologyKind::Ordinary),
            Self::Bipartite => Some(TopologyKind::Bipartite),
            Self::Block => Some(TopologyKind::Block),
        }
    }

    pub(crate) fn of_kind(kind: TopologyKind) -> Self {
        match kind {
            TopologyKind::Ordinary => Self::Topology,
            TopologyKind::Block => Self::Block,
            _ => Self::Bipartite,
        }
    }
}

impl fmt::Display for PortType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Float32 => "float32",
            Self::Int32 => "int32",
            Self::Topology => "topology",
            Self::Bipartite => "bipartite topology",
            Self::Block => "block",
        })
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.describe())
    }
}
