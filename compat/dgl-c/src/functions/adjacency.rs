//! A graph's edges as a sparse matrix.

use anyhow::{Result, bail, ensure};
use dyngrad_topology::Topology;

use super::GRAPH_INDEX;
use crate::abi::{Registry, Vector, keywords};
use crate::arrays::Array;
use crate::graph::ReadOnly;

pub(super) fn register(registry: &mut Registry) {
    registry.under(GRAPH_INDEX).add("_CAPI_DGLGraphGetAdj", whole);
    registry.under("nodeflow.").add("_CAPI_NodeFlowGetBlockAdj", block);
}

#[derive(PartialEq)]
enum Format {
    Coordinates,
    Rows,
}

keywords!(Format, "format", String { "coo" => Self::Coordinates, "csr" => Self::Rows });

/// The rows are targets, unless it is transposed.
fn whole(graph: Topology, transpose: bool, format: Format) -> Result<Vector> {
    let graph = if transpose { graph.reversed() } else { graph };
    if format == Format::Coordinates {
        let ids = Array::of(0..graph.edge_count() as u32)?;
        return Ok([Array::joined([graph.targets(), graph.sources()])?, ids].into());
    }
    let rows = graph.incoming();
    Ok([Array::joined([rows.offsets()])?, Array::joined([rows.neighbors()])?, Array::joined([rows.edges()])?]
        .into())
}

/// The edges into the nodes from `start` to `end`. With `remap`, ids count from their layer's or block's first.
fn block(
    graph: ReadOnly,
    format: Format,
    sources: usize,
    [start, end]: [usize; 2],
    remap: bool,
) -> Result<Vector> {
    let (graph, count) = (&graph.topology, graph.topology.node_count());
    ensure!(
        start <= end && end <= count,
        "the nodes {start} to {end} are out of range; the node count is {count}"
    );
    ensure!(sources <= start, "a layer of {sources} nodes cannot come before node {start}");
    let offsets = &graph.incoming().offsets()[start..=end];
    let places = offsets[0] as usize..offsets[end - start] as usize;
    let (neighbors, edges) =
        (&graph.incoming().neighbors()[places.clone()], &graph.incoming().edges()[places]);
    let firsts = [(start - sources) as u32, start as u32, edges.first().copied().unwrap_or(0)];
    let [first_source, first_target, first_edge] = if remap { firsts } else { [0; 3] };
    if let Some(source) = neighbors.iter().find(|&&source| source < first_source) {
        bail!("node {source} has an edge into the block, but the layer before starts at node {first_source}");
    }
    let sources = neighbors.iter().map(|source| source - first_source);
    let ids = Array::of(edges.iter().map(|&edge| i64::from(edge) - i64::from(first_edge)))?;
    if format == Format::Rows {
        return Ok(
            [Array::of(offsets.iter().map(|offset| offset - offsets[0]))?, Array::of(sources)?, ids].into()
        );
    }
    let targets = edges.iter().map(|&edge| graph.targets()[edge as usize] - first_target);
    Ok([Array::of_shape(vec![2 * edges.len()], targets.chain(sources))?, ids].into())
}
