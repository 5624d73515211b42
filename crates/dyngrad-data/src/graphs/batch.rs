//! A data set's graphs as one topology.

use dyngrad::Topology;
use dyngrad::topology::TopologyError;

use super::GraphSet;

/// The graphs side by side. Files may list nodes and edges in any order, so both get new ids.
pub struct Batch {
    /// It has a member for each graph, whose nodes and edges keep their order.
    pub topology: Topology,
    /// The topology's id for each of the set's nodes.
    pub node_ids: Vec<u32>,
    /// The topology's id for each of the set's edges.
    pub edge_ids: Vec<u32>,
}

impl GraphSet {
    /// The graphs as a batch, with the edges as listed.
    pub fn batch(&self) -> Result<Batch, TopologyError> {
        let graph_of_edge: Vec<_> =
            self.ends.iter().map(|&[source, _]| self.graph_of_node[source as usize]).collect();
        let (node_starts, node_ids) = grouped(&self.graph_of_node, self.graphs.count)?;
        let (edge_starts, edge_ids) = grouped(&graph_of_edge, self.graphs.count)?;
        let mut ends = vec![[0; 2]; self.ends.len()];
        for (own, &edge) in self.ends.iter().zip(&edge_ids) {
            ends[edge as usize] = own.map(|node| node_ids[node as usize]);
        }
        let member = |(nodes, edges): (&[u32], &[u32])| {
            let own = ends[edges[0] as usize..edges[1] as usize].iter();
            let own = own.map(|ends| ends.map(|node| node - nodes[0]).into());
            Topology::from_edges::<u32>((nodes[1] - nodes[0]) as usize, own)
        };
        let members = node_starts.windows(2).zip(edge_starts.windows(2)).map(member);
        let topology = Topology::batch(&members.collect::<Result<Vec<_>, _>>()?)?;
        Ok(Batch { topology, node_ids, edge_ids })
    }
}

/// Sorts things by their `owners`, stably. It gives where each owner starts, then the total; and each thing's place.
fn grouped(owners: &[u32], owner_count: usize) -> Result<(Vec<u32>, Vec<u32>), TopologyError> {
    let things: Vec<_> = (0..owners.len() as u32).collect();
    let membership = Topology::bipartite(things.len(), owner_count, &things, owners)?;
    let (by_owner, mut places) = (membership.incoming(), vec![0; things.len()]);
    (0..).zip(by_owner.neighbors()).for_each(|(place, &thing)| places[thing as usize] = place);
    Ok((by_owner.offsets().to_vec(), places))
}
