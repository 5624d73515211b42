//! The edges that an [`Encoder`](super::encoder::Encoder) passes messages along, with all nodes in one space of ids.

use anyhow::Result;
use dyngrad::Topology;
use dyngrad::nn::Relations;
use dyngrad::topology::Derived;

use crate::arguments::Architecture;
use crate::training::Checksum;

/// The number of a relation's messages in one direction, where `end` is 0 if they leave its sources.
pub fn direction(relation: u32, end: usize) -> u32 {
    2 * relation + end as u32
}

pub struct Messages {
    pub topology: Topology,
    /// The [`direction`] of each edge.
    directions: Vec<u32>,
}

impl Messages {
    /// Each of `edges` is its two ends and its direction. Those that `model` cannot tell apart count once.
    pub fn new(node_count: usize, mut edges: Vec<([u32; 2], u32)>, model: Architecture) -> Result<Self> {
        if model != Architecture::Rgcn {
            edges.iter_mut().for_each(|edge| edge.1 = 0);
        }
        // The other layers have weights of their own for the node itself.
        if matches!(model, Architecture::Gcn | Architecture::Gat) {
            edges.extend((0..node_count as u32).map(|node| ([node; 2], 0)));
        }
        edges.sort_unstable_by_key(|&([source, target], direction)| (target, direction, source));
        edges.dedup();
        Self::of(node_count, edges.into_iter())
    }

    fn of(node_count: usize, edges: impl Iterator<Item = ([u32; 2], u32)>) -> Result<Self> {
        let ((sources, targets), directions): ((Vec<_>, Vec<_>), _) =
            edges.map(|(ends, direction)| (<(u32, u32)>::from(ends), direction)).unzip();
        Ok(Self { topology: Topology::new(node_count, &sources, &targets)?, directions })
    }

    pub fn without(&self, is_hidden: impl Fn([u32; 2]) -> bool) -> Result<Self> {
        let ends = self.topology.sources().iter().zip(self.topology.targets()).map(|(&from, &to)| [from, to]);
        let edges = ends.zip(self.directions.iter().copied());
        Self::of(self.topology.node_count(), edges.filter(|&(ends, _)| !is_hidden(ends)))
    }

    /// The edges of a sampled `block`, or else all, by direction. There are `count` of those.
    pub fn relations(&self, block: Option<&Derived>, count: usize) -> Result<Relations> {
        let Some(block) = block else { return Ok(Relations::new(&self.topology, &self.directions, count)?) };
        let own: Vec<_> = block.parent_edges().iter().map(|&edge| self.directions[edge as usize]).collect();
        Ok(Relations::new(block.topology(), &own, count)?)
    }

    pub fn add_to(&self, checksum: &mut Checksum) {
        [self.topology.sources(), self.topology.targets(), &self.directions]
            .into_iter()
            .for_each(|ids| checksum.numbers(ids));
    }
}
