//! Typed graphs to and from one space of ids.

use std::iter::repeat_n;
use std::sync::Arc;

use super::topology::between;
use super::{TypedDerived, TypedTopology};
use crate::error::{Result, fail};
use crate::id::{all_checked, room_for, within_limit};
use crate::parts::TARGETS;
use crate::{Id, Topology};

/// A typed graph as a plain one, with the type of each node and edge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flat {
    /// The nodes go type by type, and the edges relation by relation. So join features in that order.
    pub topology: Topology,
    /// The number of each node's type.
    pub node_types: Vec<u32>,
    /// The number of each edge's relation.
    pub edge_types: Vec<u32>,
}

impl TypedTopology {
    /// The same graph with all its nodes in one space of ids, and its edges in another. A batch stays a batch.
    pub fn to_flat(&self) -> Result<Flat> {
        const OPERATION: &str = "to_flat";
        self.check_ordinary(OPERATION)?;
        let (node_counts, edge_counts) = (self.node_counts(), self.edge_counts());
        let (mut firsts, mut node_count) = (Vec::new(), 0);
        for count in &node_counts {
            firsts.push(node_count as u32);
            node_count = within_limit(OPERATION, "node", node_count + count)?;
        }
        let room = || room_for::<u32>(OPERATION, "edge", edge_counts.iter().sum());
        let (mut sources, mut targets) = (room()?, room()?);
        for (relation, edges) in self.relations() {
            sources.extend(edges.sources().iter().map(|node| node + firsts[relation.source_type()]));
            targets.extend(edges.targets().iter().map(|node| node + firsts[relation.target_type()]));
        }
        let mut topology = Topology::from_valid([node_count; 2], sources, targets);
        if self.graph_count() != 1 {
            let owners: Vec<_> =
                self.nodes.iter().flat_map(|nodes| nodes.parts().all_owners(TARGETS)).collect();
            topology = topology.with_owners(self.graph_count(), owners.clone(), owners);
        }
        let [node_types, edge_types] = [node_counts, edge_counts]
            .map(|counts| (0..).zip(counts).flat_map(|(number, count)| repeat_n(number, count)).collect());
        Ok(Flat { topology, node_types, edge_types })
    }

    /// Sorts a plain graph's nodes and edges by type. Node `i` has the type `type_names[node_types[i]]`, and edge `i`
    /// is of `relations[edge_types[i]]`. Both keep their order, and the result knows their ids in `topology`.
    pub fn from_flat(
        topology: &Topology,
        node_types: &[impl Id],
        edge_types: &[impl Id],
        type_names: &[impl AsRef<str>],
        relations: &[(&str, &str, &str)],
    ) -> Result<TypedDerived> {
        const OPERATION: &str = "from_flat";
        let counts = (topology.one_sided(OPERATION)?, topology.edge_count());
        if (node_types.len(), edge_types.len()) != counts {
            let (nodes, edges) = (node_types.len(), edge_types.len());
            fail!(Size, "{OPERATION}: the types of {nodes} nodes and {edges} edges do not fit {topology:?}");
        }
        let node_types = all_checked(OPERATION, "node type", node_types, type_names.len())?;
        let edge_types = all_checked(OPERATION, "relation", edge_types, relations.len())?;
        let parent_nodes = grouped(&node_types, type_names.len());
        let parent_edges = grouped(&edge_types, relations.len());
        let mut own_ids = vec![0; node_types.len()];
        for nodes in &parent_nodes {
            (0..).zip(nodes).for_each(|(own, &node)| own_ids[node as usize] = own);
        }
        let nodes = type_names.iter().zip(&parent_nodes).map(|(name, ids)| {
            let plain = Topology::from_valid([ids.len(); 2], Vec::new(), Vec::new());
            (name, topology.passing_members(plain, TARGETS, ids.iter().copied()))
        });
        let mut typed = Self::of_nodes(OPERATION, nodes.collect())?;
        for (&names, edges) in relations.iter().zip(&parent_edges) {
            let ends = Arc::make_mut(&mut typed.schema).add_relation(OPERATION, names)?.ends();
            let (mut sources, mut targets) = (Vec::new(), Vec::new());
            for &edge in edges {
                let nodes = [topology.sources(), topology.targets()].map(|all| all[edge as usize] as usize);
                let found = nodes.map(|node| node_types[node] as usize);
                if found != ends {
                    let [from, to] = found.map(|number| type_names[number].as_ref());
                    fail!(
                        Usage,
                        "{OPERATION}: edge {edge} is of {names:?}, but runs from {from:?} to {to:?}"
                    );
                }
                sources.push(own_ids[nodes[0]]);
                targets.push(own_ids[nodes[1]]);
            }
            let plain = Topology::from_valid(ends.map(|end| parent_nodes[end].len()), sources, targets);
            typed.edges.push(between(&typed.nodes, ends, plain));
        }
        Ok(TypedDerived {
            topology: typed,
            parent_nodes,
            parent_edges: parent_edges.into_iter().map(Into::into).collect(),
        })
    }
}

/// For each of `count` types, the positions that have it.
fn grouped(types: &[u32], count: usize) -> Vec<Vec<u32>> {
    let mut groups = vec![Vec::new(); count];
    (0..).zip(types).for_each(|(position, &number)| groups[number as usize].push(position));
    groups
}
