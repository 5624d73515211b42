//! A data set's edges as a topology.

use anyhow::Result;
use dyngrad::Topology;
use dyngrad::topology::Derived;
use dyngrad_data::graphs::GraphSet;

/// All graphs of a set as one, and the listed edge that each of its edges is or reverses.
pub fn whole_topology(set: &GraphSet, directed: bool) -> Result<(Topology, Vec<u32>)> {
    let listed =
        Topology::from_edges(set.nodes.count, set.ends.iter().map(|&ends| <(u32, u32)>::from(ends)))?;
    if directed {
        return Ok((listed, (0..set.ends.len() as u32).collect()));
    }
    let both_ways = listed.bidirected()?;
    let (topology, parents) = (both_ways.topology(), both_ways.parent_edges());
    let origin = |(edge, &parent): (usize, &u32)| {
        let reverse = if parent == Derived::NO_PARENT { topology.reverse_edge(edge)? } else { None };
        anyhow::Ok(reverse.map_or(parent, |reverse| parents[reverse as usize]))
    };
    Ok((topology.clone(), parents.iter().enumerate().map(origin).collect::<Result<_>>()?))
}
