//! A data set as the networks take it: topologies, and sparse features.

use anyhow::Result;
use dyngrad::{SparseMatrix, Topology};
use dyngrad_data::graphs::GraphSet;
use dyngrad_data::quoted;

use super::edge_weights;
use super::level::Level;
use super::schema::{FallbackFeature, Schema};
use super::topology::whole_topology;
use super::typed_inputs::TypedInputs;
use crate::arguments::Architecture;
use crate::progress::note;
use crate::training::Checksum;

pub struct Inputs {
    pub nodes: SparseMatrix,
    pub edges: SparseMatrix,
    pub graphs: SparseMatrix,
    /// Each graph. For a task on nodes, there is one that holds them all.
    pub members: Vec<InputGraph>,
    /// For a task on nodes whose edges have weights, the share of each in what its target receives.
    pub shares: Vec<f32>,
    /// For a graph with types, what takes the place of `members`.
    pub typed: Option<TypedInputs>,
}

pub struct InputGraph {
    pub topology: Topology,
    /// The row of features for each of its nodes and edges.
    pub nodes: Vec<u32>,
    pub edges: Vec<u32>,
}

impl Inputs {
    pub fn new(set: &GraphSet, schema: &Schema, level: Level, model: Architecture) -> Result<Self> {
        let (whole, origins) = whole_topology(set, schema.directed)?;
        let stand_in = schema.stand_in.map(|stand_in| stand_in.records(set, &whole));
        let members = match level {
            Level::Graph => separate(set, &whole, &origins)?,
            Level::Node if schema.types.is_some() => Vec::new(),
            Level::Node => {
                let simple = whole.without_parallel_edges().into_topology();
                // GraphSAGE has weights of its own for the node itself.
                let topology = if model != Architecture::Sage {
                    simple.with_self_loops()?.into_topology()
                } else {
                    simple
                };
                vec![InputGraph { topology, nodes: Vec::new(), edges: Vec::new() }]
            }
        };
        let nodes = schema.node_features.encode(stand_in.as_ref().unwrap_or(&set.nodes), "nodes")?;
        if matches!(schema.stand_in, Some(FallbackFeature::Id)) {
            warn_of_unseen_ids(set, &nodes);
        }
        let weight = schema.edge_weight.as_ref().filter(|_| level == Level::Node && schema.types.is_none());
        let typed = schema
            .types
            .as_ref()
            .map(|own| TypedInputs::new(set, own, nodes.clone(), schema.directed, model));
        let shares = weight.map(|name| edge_weights::shares(set, name, &members[0].topology, model));
        Ok(Self {
            shares: shares.transpose()?.unwrap_or_default(),
            typed: typed.transpose()?,
            nodes,
            edges: schema.edge_features.encode(&set.edges, "edges")?,
            graphs: schema.graph_features.encode(&set.graphs, "graphs")?,
            members,
        })
    }

    pub fn checksum(&self) -> Checksum {
        let mut checksum = Checksum::default();
        [&self.nodes, &self.edges, &self.graphs].into_iter().for_each(|own| checksum.matrix(own));
        for InputGraph { topology, nodes, edges } in &self.members {
            [topology.sources(), topology.targets(), nodes, edges]
                .into_iter()
                .for_each(|ids| checksum.numbers(ids));
        }
        self.shares.iter().for_each(|&share| checksum.float(share));
        if let Some(TypedInputs { nodes, messages }) = &self.typed {
            nodes.add_to(&mut checksum);
            messages.add_to(&mut checksum);
        }
        checksum
    }
}

/// For a model whose only feature is the id, which sets one input if the model knows it.
fn warn_of_unseen_ids(set: &GraphSet, features: &SparseMatrix) {
    let mut is_known = vec![false; set.nodes.count];
    features.entries().for_each(|(node, ..)| is_known[node] = true);
    let mut unseen = set.nodes.ids.iter().zip(is_known).filter(|&(_, is_known)| !is_known);
    if let Some((id, _)) = unseen.next() {
        note(&format!(
            "warning: the model knows nodes by their ids, and not {}; only their neighbours tell such nodes apart ({} in all)",
            quoted(id),
            1 + unseen.count()
        ));
    }
}

/// The rows of a graph need not follow one another in the files.
fn separate(set: &GraphSet, whole: &Topology, origins: &[u32]) -> Result<Vec<InputGraph>> {
    let (mut parts, mut places) = (vec![(Vec::new(), Vec::new(), Vec::new()); set.graphs.count], Vec::new());
    for (node, &graph) in (0..).zip(&set.graph_of_node) {
        let (nodes, ..) = &mut parts[graph as usize];
        places.push(nodes.len());
        nodes.push(node);
    }
    for ((&source, &target), &origin) in whole.sources().iter().zip(whole.targets()).zip(origins) {
        let (_, edges, ends) = &mut parts[set.graph_of_node[source as usize] as usize];
        edges.push(origin);
        ends.push((places[source as usize], places[target as usize]));
    }
    let member = |(nodes, edges, ends): (Vec<_>, _, _)| {
        Ok(InputGraph { topology: Topology::from_edges(nodes.len(), ends)?, nodes, edges })
    };
    parts.into_iter().map(member).collect()
}
