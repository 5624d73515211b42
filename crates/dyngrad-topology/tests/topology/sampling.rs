use dyngrad_topology::TopologyErrorKind::{Id, Size};
use dyngrad_topology::{Derived, Restarts, Sample, Topology};
use rand::{RngExt, SeedableRng};

use crate::support::*;

/// Checks the layout of a block, and returns the parent edges of each target.
fn checked_rows(parent: &Topology, block: &Derived, targets: &[u32]) -> Vec<Vec<u32>> {
    assert_maps_agree(parent, block);
    let own = block.topology();
    let met = without_repeats(block.parent_edges().iter().map(|&edge| parent.sources()[edge as usize]));
    let sources = targets.iter().chain(met.iter().filter(|node| !targets.contains(node)));
    assert_eq!(block.parent_nodes(), sources.copied().collect::<Vec<_>>());
    let rebuilt = Topology::bipartite(own.source_count(), targets.len(), own.sources(), own.targets())
        .unwrap()
        .as_block()
        .unwrap();
    assert_eq!((own, own.incoming()), (&rebuilt, rebuilt.incoming()));
    assert!(own.targets().is_sorted());
    let rows = own.incoming().offsets().windows(2);
    rows.map(|row| block.parent_edges()[row[0] as usize..row[1] as usize].to_vec()).collect()
}

/// Calls `check` with each hop's number, targets and rows of parent edges.
fn for_hops(
    parent: &Topology,
    sample: &Sample,
    targets: &[u32],
    check: impl Fn(usize, &[u32], Vec<Vec<u32>>),
) {
    let mut targets = targets;
    for (hop, block) in sample.blocks().iter().rev().enumerate() {
        check(hop, targets, checked_rows(parent, block, targets));
        targets = block.parent_nodes();
    }
    assert_eq!(sample.input_nodes(), targets);
}

fn edges_into(topology: &Topology, node: u32) -> Vec<u32> {
    edges_where(topology, |(_, target)| target == node)
}

/// Node 0 has an edge from each of the others.
fn star(degree: usize) -> Topology {
    Topology::from_edges(degree + 1, (1..=degree).map(|node| (node, 0))).unwrap()
}

#[test]
fn a_block_has_all_edges_into_its_targets() {
    for_random_graphs(|topology, random| {
        let targets = some_ids(random, topology.node_count(), 5);
        let block = topology.block(&targets).unwrap();
        let expected: Vec<_> = targets.iter().map(|&node| edges_into(topology, node)).collect();
        assert_eq!(checked_rows(topology, &block, &targets), expected);
        for sample in [Topology::sample_neighbors, Topology::sample_layers] {
            assert_eq!(
                sample(topology, &targets, &[usize::MAX], 0).unwrap().blocks(),
                std::slice::from_ref(&block)
            );
        }
    });
}

#[test]
fn each_node_keeps_its_fanout_of_different_edges_in_order() {
    for_random_graphs(|topology, random| {
        let targets = some_ids(random, topology.node_count(), 5);
        let fanouts: Vec<usize> = (0..random.random_range(0..4)).map(|_| random.random_range(0..4)).collect();
        let sample = topology.sample_neighbors(&targets, &fanouts, random.random()).unwrap();
        assert_eq!(sample.blocks().len(), fanouts.len());
        for_hops(topology, &sample, &targets, |hop, targets, rows| {
            for (&node, row) in targets.iter().zip(rows) {
                assert_eq!(row.len(), edges_into(topology, node).len().min(fanouts[hop]));
                assert!(row.is_sorted_by(|a, b| a < b));
            }
        });
    });
}

#[test]
fn every_subset_of_neighbors_is_as_likely() {
    let topology = star(6);
    let subset = |seed| topology.sample_neighbors(&[0], &[3], seed).unwrap().input_nodes().to_vec();
    assert_uniform(20, (0..4000).map(subset));
}

#[test]
fn every_neighbor_is_as_likely_at_any_degree() {
    for (degree, fanout) in [(64, 63), (64, 5), (65, 2), (65, 60), (300, 20), (1000, 3)] {
        let (topology, targets) = (star(degree), vec![0; 40 * degree / fanout]);
        let sample = topology.sample_neighbors(&targets, &[fanout], 1).unwrap();
        let edges = sample.blocks()[0].parent_edges();
        assert!(edges.chunks(fanout).all(|row| row.is_sorted_by(|a, b| a < b)));
        assert_uniform(degree, edges);
    }
}

#[test]
fn a_layer_has_its_size_of_nodes_and_all_their_edges() {
    for_random_graphs(|topology, random| {
        let targets = some_ids(random, topology.node_count(), 5);
        let sizes = [random.random_range(0..6), random.random_range(0..6)];
        let sample = topology.sample_layers(&targets, &sizes, random.random()).unwrap();
        let sources =
            |edges: Vec<u32>| without_repeats(edges.iter().map(|&edge| topology.sources()[edge as usize]));
        for_hops(topology, &sample, &targets, |hop, targets, rows| {
            let candidates = sources(edges_where(topology, |(_, target)| targets.contains(&target)));
            let chosen = sources(rows.concat());
            assert_eq!(chosen.len(), candidates.len().min(sizes[hop]));
            for (&node, row) in targets.iter().zip(rows) {
                assert_eq!(
                    row,
                    edges_where(topology, |(source, target)| target == node && chosen.contains(&source))
                );
            }
        });
    });
}

#[test]
fn every_layer_is_as_likely_however_many_edges_its_nodes_have() {
    let topology = graph(7, &[(2, 0), (2, 0), (2, 1), (3, 0), (4, 0), (5, 1), (6, 1)]);
    let layer =
        |seed| topology.sample_layers(&[0, 1], &[2], seed).unwrap().blocks()[0].parent_edges().to_vec();
    assert_uniform(10, (0..3000).map(layer));
}

#[test]
fn a_target_without_neighbors_gives_an_empty_layer() {
    let sample = graph(3, &[(0, 2), (1, 2)]).sample_layers(&[0], &[4, 4], 0).unwrap();
    assert_eq!(sample.blocks().iter().map(|block| block.topology().edge_count()).collect::<Vec<_>>(), [0, 0]);
    assert_eq!(sample.input_nodes(), [0]);
}

#[test]
fn samples_depend_on_the_seed_and_not_on_threads_or_earlier_calls() {
    let mut random = Random::seed_from_u64(0);
    let ends = (0..40_000).map(|_| (random.random_range(0..2000), random.random_range(0..2000)));
    let (topology, nodes) = (graph(2000, &ends.collect::<Vec<_>>()), [5, 1999, 42]);
    let draw = |seed| {
        (
            topology.sample_neighbors(&nodes, &[5, 5], seed).unwrap(),
            topology.sample_layers(&nodes, &[20, 20], seed).unwrap(),
            topology.random_walks(&nodes, 8, 3, seed).unwrap(),
            topology.restarting_walks(&nodes, Restarts::new(0.3, 20), seed).unwrap(),
            topology.sample_negative_edges(50, seed).unwrap(),
        )
    };
    let threads =
        std::thread::scope(|scope| [(); 2].map(|()| scope.spawn(|| draw(7))).map(|it| it.join().unwrap()));
    let (other, again) = (draw(8), draw(7));
    assert!(threads.iter().all(|drawn| *drawn == again));
    assert!(other.0 != again.0 && other.1 != again.1 && other.2 != again.2);
    assert!(other.3 != again.3 && other.4 != again.4);
}

#[test]
fn a_missing_target_gives_the_id_and_the_count() {
    let (topology, far) = (graph(3, &[(0, 2), (1, 2)]), [1_000_000_000]);
    let cause = "node 1000000000 is out of range; the node count is 3";
    assert_fails(topology.sample_neighbors(&far, &[2], 0), Id, &format!("sample_neighbors: {cause}"));
    assert_fails(topology.sample_layers(&far, &[2], 0), Id, &format!("sample_layers: {cause}"));
    assert_fails(topology.block(&[4]), Id, "block: node 4 is out of range; the node count is 3");
}

#[test]
fn a_block_past_the_limit_is_refused() {
    let message = "block: 2500000000 edges are more than the limit of 2147483647";
    assert_fails(star(50_000).block(&vec![0; 50_000]), Size, message);
}
