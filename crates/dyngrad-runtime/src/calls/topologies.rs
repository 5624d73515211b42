//! Making topologies, and asking about them. Their lists of ids become expressions.

use std::rc::Rc;

use dyngrad::topology::{Derived, Neighbors, Points, TopologyError};
use dyngrad::{ErrorKind, Result, Topology, check_fits, nn};

use crate::edges::fitting;
use crate::interpreter::{Call, Function};
use crate::value::Value;

/// The copy, and the search's index.
const BYTES_PER_COORDINATE: usize = 128;

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "Topology" => |call| {
            let (sources, targets) = (call.ids("sources")?, call.ids("targets")?);
            let count = count_for(call, "node_count", sources.iter().chain(&targets))?;
            built(Topology::new(count, &sources, &targets))
        },
        "Topology.bipartite" => |call| {
            let (sources, targets) = (call.ids("sources")?, call.ids("targets")?);
            let counts =
                [count_for(call, "source_count", &sources)?, count_for(call, "target_count", &targets)?];
            built(Topology::bipartite(counts[0], counts[1], &sources, &targets))
        },
        "Topology.batch" => |call| built(Topology::batch(&call.get::<Vec<Topology>>("members")?)),
        "Topology.radius_graph" => |call| {
            let cutoff = call.get("cutoff")?;
            neighbors(call, |points| Topology::radius_graph(points, cutoff))
        },
        "Topology.knn_graph" => |call| {
            let k = call.get("k")?;
            neighbors(call, |points| Topology::knn_graph(points, k))
        },

        "Topology.node_count" => |call| Ok(own(call)?.node_count().into()),
        "Topology.source_count" => |call| Ok(own(call)?.source_count().into()),
        "Topology.target_count" => |call| Ok(own(call)?.target_count().into()),
        "Topology.edge_count" => |call| Ok(own(call)?.edge_count().into()),
        "Topology.graph_count" => |call| Ok(own(call)?.graph_count().into()),
        "Topology.sources" => |call| ids(call, own(call)?.sources()),
        "Topology.targets" => |call| ids(call, own(call)?.targets()),
        "Topology.in_degrees" => |call| ids(call, &own(call)?.in_degrees()),
        "Topology.out_degrees" => |call| ids(call, &own(call)?.out_degrees()),
        "Topology.targets_as_sources" => |call| ids(call, &own(call)?.targets_as_sources()?),
        "Topology.reverse_edges" => |call| {
            let own = own(call)?;
            let reverse = |edge| own.reverse_edge(edge).map(|found| found.unwrap_or(Derived::NO_PARENT));
            ids(call, &(0..own.edge_count()).map(reverse).collect::<Result<Vec<_>, _>>()?)
        },

        "Topology.reversed" => |call| Ok(own(call)?.reversed().into()),
        "Topology.node_membership" => |call| Ok(own(call)?.node_membership().clone().into()),
        "Topology.edge_membership" => |call| Ok(own(call)?.edge_membership().clone().into()),
        "Topology.as_block" => |call| built(own(call)?.as_block()),
        "Topology.line_graph" => |call| match call.get("backtracking")? {
            true => built(own(call)?.line_graph()),
            false => built(own(call)?.non_backtracking_line_graph()),
        },
        "Topology.with_self_loops" => |call| Ok(own(call)?.with_self_loops()?.into()),
        "Topology.bidirected" => |call| Ok(own(call)?.bidirected()?.into()),
        "Topology.without_self_loops" => |call| Ok(own(call)?.without_self_loops()?.into()),
        "Topology.without_parallel_edges" => |call| Ok(own(call)?.without_parallel_edges().into()),
        "Topology.without_edges" => |call| Ok(own(call)?.without_edges(&call.ids("edges")?)?.into()),
        "Topology.node_subgraph" => |call| Ok(own(call)?.node_subgraph(&call.ids("nodes")?)?.into()),
        "Topology.edge_subgraph" => |call| Ok(own(call)?.edge_subgraph(&call.ids("edges")?)?.into()),
        "Topology.spanning_subgraph" => |call| Ok(own(call)?.spanning_subgraph(&call.ids("edges")?)?.into()),
        "Topology.block" => |call| Ok(own(call)?.block(&call.ids("targets")?)?.into()),

        "Derived.parent_nodes" => |call| ids(call, call.get::<Rc<Derived>>("self")?.parent_nodes()),
        "Derived.parent_edges" => |call| ids(call, call.get::<Rc<Derived>>("self")?.parent_edges()),
        "Neighbors.shifts" => |call| {
            let own = call.get::<Rc<Neighbors>>("self")?;
            let shape = [own.topology().edge_count(), own.dimensions()];
            let zeros = || call.graph.zeros(&shape).astype(dyngrad::Dtype::Int32);
            Ok(own.shifts().map_or_else(zeros, |shifts| call.graph.integers(shifts, &shape)).into())
        },
        "Neighbors.edge_vectors" => |call| {
            let own = call.get::<Rc<Neighbors>>("self")?;
            Ok(call.expr("positions")?.edge_vectors(&own, call.optional("cell")?).into())
        },
        "Relations" => |call| {
            Ok(nn::Relations::new(&call.get("topology")?, &call.ids("types")?, call.get("type_count")?)?
                .into())
        },
        "Relations.topology" => |call| Ok(call.get::<Rc<nn::Relations>>("self")?.topology().clone().into()),
        _ => return None,
    })
}

fn own(call: &Call<'_, '_>) -> Result<Topology> {
    call.get("self")
}

fn built<'g>(topology: Result<Topology, TopologyError>) -> Result<Value<'g>> {
    fitting(topology?).map(Value::Topology)
}

/// The mark for no id becomes -1.
fn ids<'g>(call: &Call<'_, 'g>, ids: &[u32]) -> Result<Value<'g>> {
    Ok(call.integers(ids.iter().map(|id| id.cast_signed())).into())
}

/// A count that defaults to one more than the largest id.
fn count_for<'i>(call: &Call<'_, '_>, name: &str, ids: impl IntoIterator<Item = &'i usize>) -> Result<usize> {
    Ok(call.get::<Option<usize>>(name)?.unwrap_or_else(|| ids.into_iter().max().map_or(0, |id| id + 1)))
}

fn neighbors<'g>(
    call: &Call<'_, 'g>,
    search: impl FnOnce(&Points<'_>) -> Result<Neighbors, TopologyError>,
) -> Result<Value<'g>> {
    let read = |name| {
        let values = call.expr(name)?.to_vec()?;
        check_fits(values.len(), BYTES_PER_COORDINATE)?;
        Result::<_>::Ok(Vec::from_iter(values.into_iter().map(f64::from)))
    };
    let shape = call.expr("positions")?.shape()?;
    let [_, size] = shape[..] else {
        return Err(call.blame(&format!("the positions are {shape:?}; expected two axes"), ErrorKind::Shape));
    };
    let (positions, cell) = (read("positions")?, call.is_given("cell").then(|| read("cell")).transpose()?);
    let counts = call.is_given("node_counts").then(|| call.ids("node_counts")).transpose()?;
    let flags = if call.is_given("pbc") { read("pbc")? } else { vec![1.0] };
    let periodic = Vec::from_iter(flags.iter().map(|&flag| flag != 0.0));
    let periodic = if periodic.len() == 1 { periodic.repeat(size.min(3)) } else { periodic };

    let points = Points::new(&positions, size);
    let points = counts.as_ref().map_or(points, |counts| points.with_node_counts(counts));
    let found = search(&cell.as_ref().map_or(points, |cell| points.with_cell(cell, &periodic)))?;
    fitting(found.topology().clone()).map(|_| found.into())
}
