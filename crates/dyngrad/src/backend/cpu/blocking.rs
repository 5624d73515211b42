//! Cache blocking for sums over a dense graph whose features outgrow the cache.
//!
//! The neighbours are cut into ranges whose rows fit the last-level cache, and the sum takes a pass for each. The result is
//! then read and written several times, but in a stream, and the rows that are gathered no longer come from memory.

use std::sync::Arc;

use dyngrad_kernels::{Cpu, Domain, Message, Pass, Rows, RowsMut, Write};
use dyngrad_topology::Topology;
use dyngrad_topology::internal::attachments;
use smallvec::SmallVec;

use crate::backend::edges::{check_room, edges, some_edges};
use crate::base::error::Result;
use crate::base::memory::check_fits;

/// The floats in a range's rows: half of a common last-level cache. It is a constant, since it decides the rounding.
const CACHED_FLOATS: usize = 4 << 20;
/// A pass pays for itself if it has this many edges for each node, on both sides.
const EDGES_PER_PASS: usize = 4;

/// A topology's edges at each node of one side, split by ranges of their other end.
struct Blocks {
    by: Domain,
    /// For each range, its compressed rows.
    rows: Vec<(Vec<u32>, Vec<u32>)>,
}

impl Blocks {
    fn new(topology: &Topology, by: Domain, count: usize) -> Self {
        let (adjacency, others) = match by {
            Domain::Source => (topology.outgoing(), topology.target_count()),
            _ => (topology.incoming(), topology.source_count()),
        };
        let (len, mut sizes) = (others.div_ceil(count) as u32, vec![0; count]);
        adjacency.neighbors().iter().for_each(|&neighbor| sizes[(neighbor / len) as usize] += 1);
        let mut rows = Vec::from_iter(sizes.into_iter().map(|size| (vec![0], Vec::with_capacity(size))));
        for row in adjacency.offsets().windows(2) {
            for &neighbor in &adjacency.neighbors()[row[0] as usize..row[1] as usize] {
                rows[(neighbor / len) as usize].1.push(neighbor);
            }
            rows.iter_mut().for_each(|(offsets, neighbors)| offsets.push(neighbors.len() as u32));
        }
        Self { by, rows }
    }

    /// Those for rows of `width`, if blocking pays. The topology keeps them.
    fn of(topology: &Topology, by: Domain, width: usize) -> Result<Option<Arc<Self>>> {
        let others = if by == Domain::Source { topology.target_count() } else { topology.source_count() };
        // Powers of two, so that layers of like widths share them.
        let count = (others * width).div_ceil(CACHED_FLOATS).next_power_of_two();
        if others * width < 2 * CACHED_FLOATS
            || topology.edge_count() < EDGES_PER_PASS * count * topology.node_count()
        {
            return Ok(None);
        }
        let mut kept = attachments(topology);
        let mut known = kept.iter().filter_map(|any| any.downcast_ref::<Arc<Self>>());
        if let Some(blocks) = known.find(|blocks| (blocks.by, blocks.rows.len()) == (by, count)) {
            return Ok(Some(Arc::clone(blocks)));
        }
        check_fits(2 * topology.edge_count(), size_of::<u32>())?;
        let blocks = Arc::new(Self::new(topology, by, count));
        kept.push(Box::new(Arc::clone(&blocks)));
        Ok(Some(blocks))
    }
}

/// Runs one pass over the `topologies`, side by side.
pub fn pass_messages(
    cpu: &Cpu,
    (message, pass): (&Message, Pass),
    topologies: &[Topology],
    inputs: [Option<Rows<'_>>; 4],
    mut output: RowsMut<'_>,
    write: Write,
) -> Result<()> {
    let by = message.order(pass);
    topologies.iter().try_for_each(|topology| check_room(topology, by))?;
    if let ([topology], Some(width)) = (topologies, message.gathered_width(pass))
        && let Some(blocks) = Blocks::of(topology, by, width)?
    {
        for (index, (offsets, neighbors)) in blocks.rows.iter().enumerate() {
            let write = if index == 0 { write } else { Write::Add };
            cpu.pass_messages(
                message,
                pass,
                &[some_edges(topology, by, offsets, neighbors)],
                inputs,
                output.reborrow(),
                write,
            );
        }
        return Ok(());
    }
    let graphs: SmallVec<[_; 1]> = topologies.iter().map(|topology| edges(topology, by)).collect();
    cpu.pass_messages(message, pass, &graphs, inputs, output, write);
    Ok(())
}
