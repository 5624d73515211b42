//! Graphs from compressed sparse rows.

use crate::error::{Result, fail};
use crate::id::{all_checked, within_limit};
use crate::{Id, Topology};

const OPERATION: &str = "Topology::from_csr";

impl Topology {
    /// A graph in which node `i` has an edge to each of `targets[offsets[i]..offsets[i + 1]]`.
    ///
    /// An edge's id is its position in `targets`. For rows that list sources, call
    /// [`reversed`](Self::reversed) on the result.
    pub fn from_csr(offsets: &[impl Id], targets: &[impl Id]) -> Result<Self> {
        let Some(node_count) = offsets.len().checked_sub(1) else {
            fail!(Size, "{OPERATION}: there are no offsets; expected one more than the node count");
        };
        within_limit(OPERATION, "node", node_count)?;
        let edge_count = within_limit(OPERATION, "edge", targets.len())?;
        let mut valid: Vec<u32> = Vec::with_capacity(offsets.len());
        for (position, &offset) in offsets.iter().enumerate() {
            let (least, most) = valid.last().map_or((0, 0), |&before| (before as usize, edge_count));
            match offset.try_into() {
                Ok(offset) if (least..=most).contains(&offset) => valid.push(offset as u32),
                _ => fail!(
                    Size,
                    "{OPERATION}: offset {position} is {offset}; offsets must rise from 0 to the edge count, {edge_count}"
                ),
            }
        }
        let end = valid[node_count];
        if end as usize != edge_count {
            fail!(Size, "{OPERATION}: the offsets end at {end} but there are {edge_count} targets");
        }
        let targets = all_checked(OPERATION, "node", targets, node_count)?;
        Ok(Self::from_incoming_rows(node_count, valid, targets).reversed())
    }
}

/// [`Topology::from_csr`] for rows that give the id of each of their `edges`.
pub fn from_numbered_rows(offsets: &[impl Id], targets: &[impl Id], edges: &[impl Id]) -> Result<Topology> {
    let by_position = Topology::from_csr(offsets, targets)?;
    if edges.len() != targets.len() {
        fail!(Size, "{OPERATION}: there are {} targets but {} edge ids", targets.len(), edges.len());
    }
    let mut positions = vec![u32::MAX; edges.len()];
    for (position, edge) in (0..).zip(all_checked(OPERATION, "edge", edges, edges.len())?) {
        if std::mem::replace(&mut positions[edge as usize], position) != u32::MAX {
            fail!(Usage, "{OPERATION}: edge {edge} is given twice");
        }
    }
    Ok(by_position.spanning_subgraph(&positions)?.into_topology())
}
