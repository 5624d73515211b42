use dyngrad_topology::TopologyErrorKind::{Id, Size, Usage};
use dyngrad_topology::{Derived, Topology};

use crate::support::*;

#[test]
fn a_node_subgraph_has_the_edges_among_its_nodes() {
    for_random_graphs(|topology, random| {
        let nodes = without_repeats(some_ids(random, topology.node_count(), 20));
        let derived = topology.node_subgraph(&nodes).unwrap();
        assert_maps_agree(topology, &derived);
        assert_eq!(derived.parent_nodes(), nodes);
        assert_eq!(
            derived.parent_edges(),
            edges_where(topology, |(a, b)| nodes.contains(&a) && nodes.contains(&b))
        );

        let asked: Vec<i64> = (-1..=topology.node_count() as i64).collect();
        let position =
            |&asked: &i64| nodes.iter().position(|&node| i64::from(node) == asked).map(|at| at as u32);
        assert_eq!(derived.find_nodes(&asked), asked.iter().map(position).collect::<Vec<_>>());
    });
}

#[test]
fn edge_subgraphs_have_the_edges_as_given() {
    for_random_graphs(|topology, random| {
        let (edges, all) = (some_ids(random, topology.edge_count(), 10), edges_of(topology));
        let (compact, spanning) =
            (topology.edge_subgraph(&edges).unwrap(), topology.spanning_subgraph(&edges).unwrap());
        for derived in [&compact, &spanning] {
            assert_maps_agree(topology, derived);
            assert_eq!(derived.parent_edges(), edges);
        }
        let ends = edges.iter().flat_map(|&edge| <[u32; 2]>::from(all[edge as usize]));
        assert_eq!(compact.parent_nodes(), without_repeats(ends));
        assert!(spanning.parent_nodes().iter().copied().eq(0..topology.node_count() as u32));
    });
}

#[test]
fn bad_subgraphs_are_refused() {
    let topology = graph(3, &[(0, 1)]);
    assert_fails(topology.node_subgraph(&[1, 2, 1]), Usage, "node_subgraph: node 1 is given twice");
    assert_fails(
        topology.node_subgraph(&[3]),
        Id,
        "node_subgraph: node 3 is out of range; the node count is 3",
    );
    assert_fails(
        topology.edge_subgraph(&[1]),
        Id,
        "edge_subgraph: edge 1 is out of range; the edge count is 1",
    );
    assert_fails(
        topology.without_edges(&[-1]),
        Id,
        "without_edges: edge -1 is out of range; the edge count is 1",
    );
}

#[test]
fn removals_keep_the_other_edges_in_order() {
    for_random_graphs(|topology, random| {
        let (all, unwanted) = (edges_of(topology), some_ids(random, topology.edge_count(), 5));
        let check = |derived: Derived, is_kept: &dyn Fn(usize) -> bool| {
            assert_maps_agree(topology, &derived);
            assert_eq!(derived.topology().node_count(), topology.node_count());
            let kept = (0..all.len() as u32).filter(|&edge| is_kept(edge as usize));
            assert_eq!(derived.parent_edges(), kept.collect::<Vec<_>>());
        };
        check(topology.without_edges(&unwanted).unwrap(), &|edge| !unwanted.contains(&(edge as u32)));
        check(topology.without_self_loops().unwrap(), &|edge| all[edge].0 != all[edge].1);
        check(topology.without_parallel_edges(), &|edge| !all[..edge].contains(&all[edge]));
    });
}

#[track_caller]
fn assert_adds(topology: &Topology, derived: Derived, added: Vec<Edge>) {
    let parents = (0..topology.edge_count() as u32).chain(added.iter().map(|_| Derived::NO_PARENT));
    assert_eq!(derived.parent_edges(), parents.collect::<Vec<_>>());
    assert_maps_agree(topology, &derived);
    assert_eq!(derived.into_topology(), graph(topology.node_count(), &[edges_of(topology), added].concat()));
}

#[test]
fn self_loops_go_to_the_nodes_that_lack_one() {
    for_random_graphs(|topology, _| {
        let (all, loops) = (edges_of(topology), (0..topology.node_count() as u32).map(|node| (node, node)));
        let missing = loops.filter(|ends| !all.contains(ends)).collect();
        assert_adds(topology, topology.with_self_loops().unwrap(), missing);
    });
}

#[test]
fn self_loops_of_a_block_join_each_target_to_its_own_source() {
    let block = Topology::bipartite(4, 2, &[3, 1], &[0, 1]).unwrap().as_block().unwrap();
    assert_eq!(edges_of(block.with_self_loops().unwrap().topology()), [(3, 0), (1, 1), (0, 0)]);
    assert_eq!(block.without_self_loops().unwrap().parent_edges(), [0]);
    let message = "with_self_loops: the graph is bipartite and no block, with 2 sources and 4 targets";
    assert_fails(block.reversed().with_self_loops(), Usage, message);
}

#[test]
fn the_bidirected_form_reverses_the_surplus_edges() {
    for_random_graphs(|topology, _| {
        let all = edges_of(topology);
        let count = |edges: &[Edge], ends: Edge| edges.iter().filter(|&&other| other == ends).count();
        let reverse = |edge: usize| (all[edge].1, all[edge].0);
        let surplus =
            (0..all.len()).filter(|&edge| count(&all[..=edge], all[edge]) > count(&all, reverse(edge)));
        let derived = topology.bidirected().unwrap();
        let both_ways = derived.topology();
        for (edge, (source, target)) in edges_of(both_ways).into_iter().enumerate() {
            let back = both_ways.reverse_edge(edge).unwrap().unwrap() as usize;
            assert_eq!((both_ways.sources()[back], both_ways.targets()[back]), (target, source));
            assert!(edge.min(back) < all.len(), "an added edge pairs with an old one");
        }
        assert_adds(topology, derived, surplus.map(reverse).collect());
    });
}

#[test]
fn line_graphs_join_the_edges_that_follow_one_another() {
    for_random_graphs(|topology, _| {
        let joined = |may_return: bool| {
            let next = |(u, v): Edge| edges_where(topology, |(from, w)| from == v && (may_return || w != u));
            let firsts = (0..).zip(edges_of(topology));
            let pairs: Vec<_> =
                firsts.flat_map(|(i, ends)| next(ends).into_iter().map(move |j| (i, j))).collect();
            graph(topology.edge_count(), &pairs)
        };
        assert_eq!(topology.line_graph().unwrap(), joined(true));
        assert_eq!(topology.non_backtracking_line_graph().unwrap(), joined(false));
    });
}

#[test]
fn a_line_graph_is_refused_by_its_own_size() {
    let back_and_forth = graph(2, &[(0, 1), (1, 0)].repeat(100_000));
    let message = "line_graph: 20000000000 edges are more than the limit of 2147483647";
    assert_fails(back_and_forth.line_graph(), Size, message);
    assert_eq!(back_and_forth.non_backtracking_line_graph().unwrap().edge_count(), 0);
    let through = graph(3, &[(0, 1), (1, 2)].repeat(100_000));
    assert_eq!(through.non_backtracking_line_graph().unwrap_err().kind(), Size);
}
