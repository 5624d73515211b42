use dyngrad_topology::Topology;
use dyngrad_topology::TopologyErrorKind::Size;
use rand::RngExt;

use crate::support::*;

fn absent_edges(topology: &Topology) -> Vec<Edge> {
    let (nodes, edges) = (0..topology.node_count() as u32, edges_of(topology));
    let pairs = nodes.clone().flat_map(|source| nodes.clone().map(move |target| (source, target)));
    pairs.filter(|pair| pair.0 != pair.1 && !edges.contains(pair)).collect()
}

#[test]
fn negative_edges_are_different_absent_pairs() {
    for_random_graphs(|topology, random| {
        let (absent, count) = (absent_edges(topology), random.random_range(0..20));
        let negatives = topology.sample_negative_edges(count, random.random()).unwrap();
        let edges = edges_of(&negatives);
        assert_eq!((negatives.node_count(), edges.len()), (topology.node_count(), count.min(absent.len())));
        assert!(edges.is_sorted_by(|a, b| a < b) && edges.iter().all(|edge| absent.contains(edge)));
        assert_eq!(edges_of(&topology.sample_negative_edges(usize::MAX, 0).unwrap()), absent);
    });
}

#[test]
fn a_complete_graph_has_no_negative_edges() {
    let complete = graph(30, &absent_edges(&graph(30, &[])));
    assert_eq!(complete.sample_negative_edges(10, 0).unwrap(), graph(30, &[]));
}

#[test]
fn every_absent_pair_is_as_likely_in_sparse_dense_and_batched_graphs() {
    let (sparse, dense) = (graph(6, &[(0, 1), (0, 2), (3, 3)]), graph(3, &[(0, 1), (1, 2)]));
    let batch = Topology::batch([&dense, &graph(0, &[]), &sparse, &graph(1, &[])]).unwrap();
    for (topology, outcome_count) in [(sparse, 28), (dense, 4), (batch, 32)] {
        let edges = (0..2000).flat_map(|seed| edges_of(&topology.sample_negative_edges(2, seed).unwrap()));
        assert_uniform(outcome_count, edges);
    }
}

#[test]
fn negative_edges_of_a_batch_stay_within_its_members() {
    let members = [graph(2, &[(0, 1)]), graph(0, &[]), graph(3, &[(2, 0)])];
    let negatives = Topology::batch(&members).unwrap().sample_negative_edges(100, 0).unwrap();
    assert_eq!(negatives.unbatch(), members.map(|member| graph(member.node_count(), &absent_edges(&member))));
}

#[test]
fn equal_ids_are_a_pair_like_any_other_in_a_bipartite_graph() {
    let negatives = Topology::bipartite(2, 1, &[1], &[0]).unwrap().sample_negative_edges(5, 0).unwrap();
    assert_eq!(negatives, Topology::bipartite(2, 1, &[0], &[0]).unwrap());
}

#[test]
fn too_many_negative_edges_are_refused() {
    let message = "sample_negative_edges: 3000000000 edges are more than the limit of 2147483647";
    assert_fails(graph(100_000, &[]).sample_negative_edges(3_000_000_000, 0), Size, message);
}

#[test]
fn a_bipartite_graph_stays_one_when_its_sides_are_equal() {
    let negatives = Topology::bipartite(2, 2, &[0], &[1]).unwrap().sample_negative_edges(9, 0).unwrap();
    assert_eq!(negatives, Topology::bipartite(2, 2, &[0, 1, 1], &[0, 0, 1]).unwrap());
    assert!(negatives.topological_levels().is_err() && negatives.targets_as_sources().is_err());
}
