use dyngrad_topology::Topology;

use crate::support::*;

fn lists(topology: &Topology) -> Vec<(usize, Vec<u32>, Vec<u32>)> {
    let buckets = topology.degree_buckets();
    buckets.iter().map(|it| (it.degree(), it.nodes().to_vec(), it.edges().to_vec())).collect()
}

#[test]
fn buckets_agree_with_a_search_of_the_edge_list() {
    for_random_graphs(|topology, _| {
        let nodes = 0..topology.node_count() as u32;
        let into: Vec<_> = nodes.clone().map(|node| edges_where(topology, |(_, to)| to == node)).collect();
        let expected = (0..=topology.edge_count()).filter_map(|degree| {
            let nodes: Vec<_> = nodes.clone().filter(|&node| into[node as usize].len() == degree).collect();
            let edges = nodes.iter().flat_map(|&node| into[node as usize].clone()).collect();
            (!nodes.is_empty()).then_some((degree, nodes, edges))
        });
        assert_eq!(lists(topology), expected.collect::<Vec<_>>());
    });
}

#[test]
fn a_bipartite_graph_has_buckets_of_its_targets_alone() {
    let topology = Topology::bipartite(4, 2, &[3, 0, 3], &[1, 1, 0]).unwrap();
    assert_eq!(lists(&topology), [(1, vec![0], vec![2]), (2, vec![1], vec![0, 1])]);
    let by_source = [(0, vec![1, 2], vec![]), (1, vec![0], vec![1]), (2, vec![3], vec![0, 2])];
    assert_eq!(lists(&topology.reversed()), by_source);
    assert_eq!(lists(&graph(0, &[])), []);
}
