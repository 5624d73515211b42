//! The graph workloads' data: a seeded random graph with skewed degrees and a self-loop at each node.

use anyhow::Result;
use dyngrad::Topology;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

const NODES: usize = 100_000;
/// Before the self-loops.
const EDGES: usize = 2_000_000;
pub const FEATURES: usize = 128;
pub const CLASSES: usize = 16;

pub struct RandomGraph {
    pub topology: Topology,
}

impl RandomGraph {
    /// `scale` multiplies the nodes and the edges.
    pub fn draw(scale: usize) -> Result<Self> {
        let (node_count, mut random) = (scale * NODES, Xoshiro256PlusPlus::seed_from_u64(0));
        let mut by_rank: Vec<u32> = (0..node_count as u32).collect();
        by_rank.shuffle(&mut random);
        let mut ends = || -> Vec<u32> {
            let ranks = (0..scale * EDGES).map(|_| node_count as f64 * random.random::<f64>().powi(2));
            ranks.map(|rank| by_rank[rank as usize]).chain(0..node_count as u32).collect()
        };
        Ok(Self { topology: Topology::new(node_count, &ends(), &ends())? })
    }

    /// A row of `FEATURES` standard normal numbers for each node.
    pub fn features(&self) -> Vec<f32> {
        let random = Xoshiro256PlusPlus::seed_from_u64(1);
        random.sample_iter(StandardNormal).take(self.topology.node_count() * FEATURES).collect()
    }

    /// One of `CLASSES` for each node.
    pub fn labels(&self) -> Vec<usize> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(2);
        (0..self.topology.node_count()).map(|_| random.random_range(0..CLASSES)).collect()
    }
}
