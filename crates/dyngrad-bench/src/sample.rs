//! Two hops of neighbour sampling into relabelled blocks.

use anyhow::Result;

use crate::graph::RandomGraph;
use crate::measure::{Report, measure};

const BATCHES: usize = 20;
const BATCH: usize = 1024;
/// From the targets outwards. DGL lists them the other way round.
const FANOUTS: [usize; 2] = [25, 10];

/// The number of input nodes stands in for the loss.
pub fn run(graph: &RandomGraph) -> Result<Report> {
    let targets: Vec<usize> = (0..BATCHES * BATCH).collect();
    let mut seed = 0;
    measure("sample", targets.chunks(BATCH), targets.len(), |batch| {
        seed += 1;
        Ok(graph.topology.sample_neighbors(batch, &FANOUTS, seed)?.input_nodes().len() as f32)
    })
}
