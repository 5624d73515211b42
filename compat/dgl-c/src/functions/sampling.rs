//! Samplers and random walks.

use std::iter::repeat;

use anyhow::{Result, ensure};
use dyngrad_topology::internal::{Stack, stack_layer_draws, stack_neighbors};
use dyngrad_topology::{Restarts, Topology, TopologyError};

use crate::abi::{Argument, Arguments, Registry, Vector};
use crate::arrays::{Array, Counts, Ids};
use crate::flow::Flow;
use crate::graph::{Direction, ReadOnly};
use crate::seeds;

pub(super) fn register(registry: &mut Registry) {
    registry.under("dyngrad.").add("set_seed", seeds::set);
    registry.under("sampling.").add("_CAPI_UniformSampling", neighbors).add("_CAPI_LayerSampling", layers);
    registry
        .under("randomwalk.")
        .add("_CAPI_DGLRandomWalk", walks)
        .add("_CAPI_DGLRandomWalkWithRestart", restarting_walks)
        .add("_CAPI_DGLBipartiteSingleSidedRandomWalkWithRestart", |graph, starts, restarts: Restarts| {
            restarting_walks(graph, starts, restarts.with_two_hops())
        });
}

/// All seed nodes, and which of their batches are wanted.
struct Batches {
    nodes: Ids,
    first: usize,
    size: usize,
    most: usize,
}

impl Argument for Batches {
    fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        let (nodes, [first, size, most]) = (arguments.take()?, arguments.take()?);
        Ok(Self { nodes, first, size, most })
    }
}

impl Batches {
    fn sample(
        &self,
        graph: &ReadOnly,
        direction: Direction,
        draw: impl Fn(&Topology, &[i64], u64) -> Result<Stack, TopologyError>,
    ) -> Result<Vec<Flow>> {
        ensure!(self.size > 0, "the batch size is 0");
        let batches = self.nodes.chunks(self.size);
        ensure!(
            self.first <= batches.len(),
            "batch {} is out of range; there are {}",
            self.first,
            batches.len()
        );
        let parent = direction.oriented(Direction::In, &graph.topology);
        let flow = |nodes| Ok(Flow::sampled(&draw(&parent, nodes, seeds::next())?, direction));
        batches.skip(self.first).take(self.most).map(flow).collect()
    }
}

fn neighbors(
    graph: ReadOnly,
    batches: Batches,
    [fanout, hops]: [usize; 2],
    direction: Direction,
    self_loops: bool,
) -> Result<Vec<Flow>> {
    batches.sample(&graph, direction, |parent, nodes, seed| {
        stack_neighbors(parent, nodes, (fanout, hops), self_loops, seed)
    })
}

fn layers(
    graph: ReadOnly,
    batches: Batches,
    Counts(sizes): Counts,
    direction: Direction,
) -> Result<Vec<Flow>> {
    batches.sample(&graph, direction, |parent, nodes, seed| {
        stack_layer_draws(parent, &nodes.iter().rev().copied().collect::<Vec<_>>(), &sizes, seed)
    })
}

/// A walk that meets a dead end is filled up with -1.
fn walks(graph: Topology, starts: Ids, count: usize, hops: usize) -> Result<Array> {
    let walks = graph.random_walks(&starts, hops, count, seeds::next())?;
    let padded = walks
        .iter()
        .flat_map(|walk| walk.iter().map(|&node| i64::from(node)).chain(repeat(-1)).take(hops + 1));
    Array::of_shape(vec![starts.len(), count, hops + 1], padded)
}

impl Argument for Restarts {
    fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        let (chance, [steps, visits, nodes]) = (arguments.take()?, arguments.take()?);
        Ok(Self::new(chance, steps).until_frequent(nodes, visits))
    }
}

/// A trace leaves out its start.
fn restarting_walks(graph: Topology, starts: Ids, restarts: Restarts) -> Result<Vector> {
    let walks = graph.restarting_walks(&starts, restarts, seeds::next())?;
    let traces: Vec<_> = walks.iter().map(|walk| &walk[1..]).collect();
    let counts = Array::of(walks.counts().iter().map(|&count| count as i64))?;
    Ok([counts, Array::of(traces.iter().map(|trace| trace.len() as i64))?, Array::joined(traces)?].into())
}
