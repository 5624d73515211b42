use dyngrad_topology::TopologyErrorKind::{Id, Size, Usage};
use dyngrad_topology::internal::{Hop, walk_edges};
use dyngrad_topology::{Queries, Restarts, Topology, Walks};
use rand::RngExt;

use crate::support::*;

fn lists(walks: &Walks) -> Vec<&[u32]> {
    walks.iter().collect()
}

fn ring(node_count: u32) -> Topology {
    Topology::from_edges(node_count as usize, (0..node_count).map(|node| (node, (node + 1) % node_count)))
        .unwrap()
}

#[test]
fn walks_follow_edges_until_their_length_or_a_dead_end() {
    for_random_graphs(|topology, random| {
        let (starts, edges) = (some_ids(random, topology.node_count(), 4), edges_of(topology));
        let (count, hops) = (random.random_range(0..3), random.random_range(0..6));
        let walks = topology.random_walks(&starts, hops, count, random.random()).unwrap();
        assert_eq!(
            (walks.iter().len(), walks.counts()),
            (starts.len() * count, &vec![count; starts.len()][..])
        );
        assert_eq!(walks.nodes(), lists(&walks).concat());
        for (position, walk) in walks.iter().enumerate() {
            assert_eq!(walk[0], starts[position / count]);
            assert!(walk.windows(2).all(|hop| edges.contains(&(hop[0], hop[1]))));
            let is_stuck = topology.out_degree(walk[walk.len() - 1]).unwrap() == 0;
            assert!(walk.len() == hops + 1 || walk.len() <= hops && is_stuck);
        }
    });
}

#[test]
fn a_walk_stops_at_a_dead_end_and_reports_its_length() {
    let edge = graph(2, &[(0, 1)]);
    assert_eq!(lists(&edge.random_walks(&[0], 1, 1, 0).unwrap()), [[0, 1]]);
    assert_eq!(lists(&edge.random_walks(&[0, 1], 5, 1, 0).unwrap()), [&[0, 1][..], &[1]]);
}

#[test]
fn every_walk_is_as_likely() {
    let complete = Topology::from_edges(3, (0..9).map(|pair| (pair / 3, pair % 3))).unwrap();
    assert_uniform(27, complete.random_walks(&[0], 3, 5000, 1).unwrap().iter());
    assert_uniform(3, complete.restarting_walks(&[0], Restarts::new(1.0, 3000), 1).unwrap().iter());
}

#[test]
fn weights_and_biases_steer_a_walk() {
    // From node 1, edge 1 goes back, edge 2 stays near node 0, and edge 3 leads away.
    let edges = graph(4, &[(0, 1), (1, 0), (1, 2), (1, 3), (2, 0)]);
    let weights = [1.0, 1.0, 2.0, 4.0, 0.0];
    for (weights, biases, expected) in [
        (None, [1.0, 1.0], [1.0, 1.0, 1.0]),
        (None, [4.0, 0.5], [4.0, 1.0, 0.5]),
        (Some(&weights[..]), [1.0, 1.0], [1.0, 2.0, 4.0]),
        (Some(&weights[..]), [1e-9, 0.1], [0.0, 2.0, 0.4]),
    ] {
        let hops = [0.0, 0.25].map(|end_chance| Hop { edges: &edges, weights, end_chance });
        let taken = walk_edges(&hops, &[0; 8000], biases, 3).unwrap();
        for (edge, weight) in (1..).zip(expected) {
            let count = taken.iter().filter(|&&own| own == Some(edge)).count() as f64;
            assert!(
                (count - 6000.0 * weight / expected.iter().sum::<f64>()).abs() < 200.0,
                "{biases:?}: {count}"
            );
        }
    }
    let hop = |weights| [Hop { edges: &edges, weights: Some(weights), end_chance: 0.0 }];
    assert_eq!(walk_edges(&hop(&weights), &[2, 3, 0], [1.0; 2], 0).unwrap(), [None, None, Some(0)]);
    let message = "random_walks: edge 0 has the weight -1; expected a finite number from 0 up";
    assert_fails(walk_edges(&hop(&[-1.0; 5]), &[0], [1.0; 2], 0), Usage, message);
}

#[test]
fn restarting_walks_follow_edges_until_their_steps_are_used() {
    for_random_graphs(|topology, random| {
        let (starts, edges) = (some_ids(random, topology.node_count(), 4), edges_of(topology));
        let with_loops = topology.with_self_loops().unwrap().into_topology();
        let walks = with_loops.restarting_walks(&starts, Restarts::new(0.4, 10), random.random()).unwrap();
        let mut rest = walks.iter();
        assert_eq!(walks.counts().len(), starts.len());
        for (&start, &count) in starts.iter().zip(walks.counts()) {
            let mut steps = 0;
            for walk in rest.by_ref().take(count) {
                assert!(steps < 10 && walk[0] == start && walk.len() > 1);
                assert!(walk.windows(2).all(|hop| hop[0] == hop[1] || edges.contains(&(hop[0], hop[1]))));
                steps += walk.len() - 1;
            }
            assert!(steps >= 10);
        }
        assert_eq!(rest.len(), 0);
    });
}

#[test]
fn walks_restart_with_the_given_chance() {
    let walks = ring(3).restarting_walks(&[0], Restarts::new(0.25, 40_000), 1).unwrap();
    assert!(walks.counts()[0].abs_diff(10_000) < 400, "{:?}", walks.counts());
}

#[test]
fn a_step_of_two_hops_lists_every_other_node() {
    let walks = ring(6).restarting_walks(&[1], Restarts::new(0.3, 30).with_two_hops(), 1).unwrap();
    assert!(walks.nodes().len() > 30);
    assert!(walks.iter().all(|walk| walk.iter().zip([1, 3, 5].iter().cycle()).all(|(a, b)| a == b)));
}

#[test]
fn walks_end_once_enough_nodes_are_frequent() {
    let count = |nodes, visits| {
        let restarts = Restarts::new(1.0, 50).until_frequent(nodes, visits);
        ring(3).restarting_walks(&[0, 0], restarts, 1).unwrap().counts().to_vec()
    };
    assert_eq!([count(1, 4), count(2, 4), count(0, 4), count(1, 0)], [[4, 4], [50, 50], [50, 50], [50, 50]]);
}

#[test]
fn restarting_walks_end_when_no_step_can_be_taken() {
    let walks = graph(2, &[(0, 1)]).restarting_walks(&[0, 1], Restarts::new(0.5, 2).with_two_hops(), 0);
    assert_eq!(lists(&walks.unwrap()), [[0], [0], [1]]);
}

#[test]
fn endless_and_oversized_walks_are_refused() {
    for chance in [0.0, -0.5, 1.5, f64::NAN] {
        let message =
            format!("restarting_walks: the restart chance is {chance}; expected above 0 and at most 1");
        assert_fails(ring(3).restarting_walks(&[0], Restarts::new(chance, 5), 0), Usage, &message);
    }
    for restarts in
        [Restarts::new(1e-12, 5), Restarts::new(f64::from_bits(1), 0), Restarts::new(0.5, usize::MAX)]
    {
        assert_eq!(ring(3).restarting_walks(&[0], restarts, 0).unwrap_err().kind(), Size);
    }
    for (count, hops) in [(usize::MAX, 0), (1, usize::MAX), (1 << 16, 1 << 16)] {
        assert_eq!(ring(3).random_walks(&[0, 1], hops, count, 0).unwrap_err().kind(), Size);
    }
}

#[test]
fn a_missing_start_gives_the_id_and_the_count() {
    let (far, cause) = ([1_000_000_000], "node 1000000000 is out of range; the node count is 3");
    assert_fails(ring(3).random_walks(&far, 1, 1, 0), Id, &format!("random_walks: {cause}"));
    assert_fails(
        ring(3).restarting_walks(&far, Restarts::new(0.5, 1), 0),
        Id,
        &format!("restarting_walks: {cause}"),
    );
}
