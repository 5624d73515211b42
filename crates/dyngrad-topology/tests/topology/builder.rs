use dyngrad_topology::TopologyErrorKind::{Id, Size, Usage};
use dyngrad_topology::{Queries, Topology, TopologyBuilder};
use rand::{RngExt, SeedableRng};

use crate::queries::assert_answers_like;
use crate::support::*;

#[test]
fn a_builder_answers_between_changes() {
    let mut random = Random::seed_from_u64(0);
    let (mut builder, mut node_count, mut edges) = (TopologyBuilder::new(), 0, Vec::new());
    for _ in 0..2000 {
        let (first, sources) = (edges.len() as u32, some_ids(&mut random, node_count, 3));
        let targets: Vec<u32> = sources.iter().map(|_| random.random_range(0..node_count as u32)).collect();
        match random.random_range(0..30) {
            0 => {
                builder.clear();
                (node_count, edges) = (0, Vec::new());
            }
            1..6 => {
                let added = random.random_range(0..3);
                assert_eq!(builder.add_nodes(added).unwrap(), node_count as u32..(node_count + added) as u32);
                node_count += added;
            }
            6..14 if !sources.is_empty() => {
                assert_eq!(builder.add_edge(sources[0], targets[0]).unwrap(), first);
                edges.push((sources[0], targets[0]));
            }
            14 => builder = TopologyBuilder::try_from(&builder.freeze()).unwrap(),
            15..22 => {
                assert_eq!(
                    builder.add_edges(&sources, &targets).unwrap(),
                    first..first + sources.len() as u32
                );
                edges.extend(sources.into_iter().zip(targets));
            }
            _ => {
                assert_answers_like(&builder, &graph(node_count, &edges));
                assert_eq!(builder.freeze(), graph(node_count, &edges));
            }
        }
        assert_eq!((builder.node_count(), builder.edge_count()), (node_count, edges.len()));
    }
}

#[test]
fn a_failed_change_leaves_the_builder_as_it_was() {
    let before = graph(3, &[(0, 2)]);
    let mut builder = TopologyBuilder::try_from(&before).unwrap();
    assert_answers_like(&builder, &before);
    assert_fails(
        builder.add_edges(&[0, 9], &[1, 1]),
        Id,
        "add_edges: node 9 is out of range; the node count is 3",
    );
    assert_fails(builder.add_edges(&[0, 1], &[1]), Size, "add_edges: there are 2 sources but 1 targets");
    assert_fails(builder.add_edge(0, 3), Id, "add_edge: node 3 is out of range; the node count is 3");
    assert_eq!(builder.add_nodes(usize::MAX).unwrap_err().kind(), Size);
    assert_answers_like(&builder, &before);
    assert_eq!(builder.freeze(), before);
}

#[test]
fn isolated_nodes_cost_a_builder_nothing() {
    let mut builder = TopologyBuilder::new();
    let last = builder.add_nodes(i32::MAX as usize).unwrap().end - 1;
    builder.add_edge(last, 0).unwrap();
    assert_eq!(builder.predecessors(0).unwrap(), [last]);
}

#[test]
fn a_bipartite_graph_cannot_be_grown() {
    let message = "TopologyBuilder::try_from: the graph is bipartite, with 2 sources and 1 targets; as a \
                   TypedTopology it has subgraphs, reverses and a flat form";
    assert_fails(TopologyBuilder::try_from(&Topology::bipartite(2, 1, &[1], &[0]).unwrap()), Usage, message);
}
