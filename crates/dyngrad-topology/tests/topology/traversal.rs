use dyngrad_topology::DepthFirstEvent::{self, Enter, NonTree, Return};
use dyngrad_topology::TopologyErrorKind::{Cycle, Id};
use dyngrad_topology::{Frontiers, Topology};

use crate::support::*;

fn lists<T: Clone>(frontiers: Frontiers<T>) -> Vec<Vec<T>> {
    frontiers.iter().map(<[T]>::to_vec).collect()
}

#[test]
fn breadth_first_frontiers_list_nodes_and_edges_as_they_are_found() {
    for_random_graphs(|topology, random| {
        let starts = some_ids(random, topology.node_count(), 3);
        let mut found = without_repeats(starts.clone());
        let (mut nodes, mut edges, mut frontier) = (Vec::new(), Vec::new(), found.clone());
        while !frontier.is_empty() {
            let (before, mut followed) = (found.len(), Vec::new());
            for edge in frontier.iter().flat_map(|&node| edges_where(topology, |(source, _)| source == node))
            {
                let target = topology.targets()[edge as usize];
                if !found.contains(&target) {
                    found.push(target);
                    followed.push(edge);
                }
            }
            nodes.push(std::mem::replace(&mut frontier, found[before..].to_vec()));
            edges.push(followed);
        }
        edges.pop();
        assert_eq!(lists(topology.breadth_first_nodes(&starts).unwrap()), nodes);
        assert_eq!(lists(topology.breadth_first_edges(&starts).unwrap()), edges);
    });
}

fn search(topology: &Topology, node: u32, found: &mut Vec<u32>) -> Vec<DepthFirstEvent> {
    found.push(node);
    let explore = |edge: u32| match topology.targets()[edge as usize] {
        next if found.contains(&next) => vec![NonTree(edge)],
        next => [vec![Enter(edge)], search(topology, next, found), vec![Return(edge)]].concat(),
    };
    edges_where(topology, |(source, _)| source == node).into_iter().flat_map(explore).collect()
}

fn transposed<T: Copy>(rows: Vec<Vec<T>>) -> Vec<Vec<T>> {
    let column = |step: usize| rows.iter().filter_map(|row| row.get(step).copied()).collect::<Vec<_>>();
    (0..).map(column).take_while(|column| !column.is_empty()).collect()
}

#[test]
fn depth_first_frontiers_interleave_a_recursive_search_from_each_start() {
    for_random_graphs(|topology, random| {
        let starts = some_ids(random, topology.node_count(), 3);
        let events: Vec<_> = starts.iter().map(|&start| search(topology, start, &mut Vec::new())).collect();
        let entered = |event: &DepthFirstEvent| if let Enter(edge) = *event { Some(edge) } else { None };
        let edges = events.iter().map(|events| events.iter().filter_map(entered).collect()).collect();
        assert_eq!(lists(topology.depth_first_edges(&starts).unwrap()), transposed(edges));
        assert_eq!(lists(topology.depth_first_events(&starts).unwrap()), transposed(events));
    });
}

#[test]
fn a_nodes_level_is_its_longest_path_from_a_root() {
    for_random_graphs(|topology, _| {
        let mut edges = edges_of(topology);
        edges.retain(|(source, target)| source > target);
        let levels = lists(graph(topology.node_count(), &edges).topological_levels().unwrap());
        let mut depths = vec![0; topology.node_count()];
        edges.sort_unstable();
        for &(source, target) in edges.iter().rev() {
            depths[target as usize] = depths[target as usize].max(depths[source as usize] + 1);
        }
        assert_eq!(without_repeats(levels.concat()).len(), depths.len());
        for (depth, level) in levels.iter().enumerate() {
            assert!(level.iter().all(|&node| depths[node as usize] == depth));
        }
    });
}

#[test]
fn a_cycle_is_named() {
    let levels = graph(3, &[(0, 1), (1, 2), (2, 1)]).topological_levels();
    assert_fails(levels, Cycle, "topological_levels: the graph has a cycle: 1, 2");
}

#[test]
fn a_long_chain_needs_no_stack_either_way() {
    const HOPS: usize = 300_000;
    let chain = Topology::from_edges(HOPS + 1, (0..HOPS).map(|node| (node, node + 1))).unwrap();
    assert_eq!(chain.depth_first_events(&[0]).unwrap().ids().len(), 2 * HOPS);
    assert_eq!(chain.reversed().breadth_first_edges(&[HOPS]).unwrap().iter().len(), HOPS);
}

#[test]
fn a_search_from_a_missing_node_gives_the_id_and_the_count() {
    let (topology, far) = (graph(3, &[(0, 2), (1, 2)]), [1_000_000_000]);
    let cause = "node 1000000000 is out of range; the node count is 3";
    assert_fails(topology.breadth_first_nodes(&far), Id, &format!("breadth_first_nodes: {cause}"));
    assert_fails(topology.depth_first_edges(&far), Id, &format!("depth_first_edges: {cause}"));
}
