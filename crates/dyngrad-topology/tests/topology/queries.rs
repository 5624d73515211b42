use dyngrad_topology::TopologyErrorKind::Id;
use dyngrad_topology::{Queries, Topology, TopologyBuilder};

use crate::support::*;

/// `asked` answers as a search through the edge list of `expected` does.
pub fn assert_answers_like(asked: &impl Queries, expected: &Topology) {
    let edges = edges_of(expected);
    let ends = |ids: &[u32], of: &[u32]| ids.iter().map(|&edge| of[edge as usize]).collect::<Vec<_>>();
    for node in 0..expected.node_count() as u32 {
        let into = edges_where(expected, |(_, target)| target == node);
        let out = edges_where(expected, |(source, _)| source == node);
        assert_eq!(
            (asked.in_degree(node).unwrap(), asked.out_degree(node).unwrap()),
            (into.len(), out.len())
        );
        assert_eq!((asked.in_edges(node).unwrap(), asked.out_edges(node).unwrap()), (&into[..], &out[..]));
        assert_eq!(asked.predecessors(node).unwrap(), ends(&into, expected.sources()));
        assert_eq!(asked.successors(node).unwrap(), ends(&out, expected.targets()));
        for other in 0..expected.node_count().min(8) as u32 {
            let between = edges_where(expected, |ends| ends == (node, other));
            assert_eq!(asked.has_edge(node, other).unwrap(), !between.is_empty());
            assert_eq!(asked.edges_between(node, other).unwrap(), between);
        }
    }
    assert!((0..edges.len()).all(|edge| asked.edge_ends(edge).unwrap() == edges[edge]));
}

#[test]
fn queries_agree_with_a_search_of_the_edge_list() {
    for_random_graphs(|topology, _| {
        assert_answers_like(topology, topology);
        let edges = edges_of(topology);
        let has_repeat = (0..edges.len()).any(|edge| edges[..edge].contains(&edges[edge]));
        assert_eq!(topology.is_multigraph(), has_repeat);
    });
}

#[test]
fn ids_of_every_width_are_accepted() {
    let narrow = Topology::new(3, &[0i32, 1], &[2u32, 2]).unwrap();
    let wide = Topology::new(3, &[0i64, 1], &[2u64, 2]).unwrap();
    let degrees = [narrow.in_degree(2i64), wide.in_degree(2i32), wide.in_degree(2usize)];
    assert_eq!(degrees.map(Result::unwrap), [2; 3]);
    assert_eq!(Topology::batch([&narrow, &wide]).unwrap().targets(), [2, 2, 5, 5]);
}

#[test]
fn a_missing_node_or_edge_is_an_error_with_the_id_and_the_count() {
    let five = graph(5, &[(0, 1)]);
    assert_fails(five.in_degree(7), Id, "in_degree: node 7 is out of range; the node count is 5");
    assert_fails(five.has_edge(0, -1), Id, "has_edge: node -1 is out of range; the node count is 5");
    assert_fails(five.edge_ends(1), Id, "edge_ends: edge 1 is out of range; the edge count is 1");
}

#[test]
fn each_side_of_a_bipartite_graph_has_its_own_range() {
    let topology = Topology::bipartite(3, 1, &[2], &[0]).unwrap();
    assert_eq!(topology.edges_between(2, 0).unwrap(), [0]);
    assert_fails(topology.in_edges(2), Id, "in_edges: target 2 is out of range; the target count is 1");
}

#[test]
fn incoming_edges_are_in_order_of_id_whatever_was_asked_before() {
    let topology = graph(4, &[(2, 3), (0, 3), (1, 3)]);
    assert_eq!(topology.out_degree(0).unwrap(), 1);
    assert_eq!(topology.in_edges(3).unwrap(), [0, 1, 2]);
    assert_eq!(topology.incoming().neighbors(), [2, 0, 1]);
    assert_eq!(topology.block(&[3]).unwrap().parent_edges(), [0, 1, 2]);
    assert_eq!(topology.node_subgraph(&[0, 1, 2, 3]).unwrap().parent_edges(), [0, 1, 2]);
}

#[test]
fn edge_ids_survive_freezing_a_query_and_rebuilding_from_the_edge_list() {
    let frozen = TopologyBuilder::try_from(&graph(3, &[(0, 2), (1, 0)])).unwrap().freeze();
    assert_eq!(frozen.in_degree(0).unwrap(), 1);
    let rebuilt = Topology::new(3, frozen.sources(), frozen.targets()).unwrap();
    assert_eq!(edges_of(&rebuilt), [(0, 2), (1, 0)]);
}
