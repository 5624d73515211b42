//! Random graphs, and checks that several files share.

use std::collections::BTreeMap;
use std::fmt::Debug;

use dyngrad_topology::{Derived, Topology, TopologyError, TopologyErrorKind, TypedDerived, TypedTopology};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

pub type Random = Xoshiro256PlusPlus;
pub type Edge = (u32, u32);

pub const NO_IDS: &[u32] = &[];

pub fn graph(node_count: usize, edges: &[Edge]) -> Topology {
    Topology::from_edges(node_count, edges.iter().copied()).unwrap()
}

pub fn edges_of(topology: &Topology) -> Vec<Edge> {
    topology.sources().iter().copied().zip(topology.targets().iter().copied()).collect()
}

/// The ids of the edges that pass `test`.
pub fn edges_where(topology: &Topology, test: impl Fn(Edge) -> bool) -> Vec<u32> {
    (0..).zip(edges_of(topology)).filter(|&(_, ends)| test(ends)).map(|(edge, _)| edge).collect()
}

/// Up to `most` ids below `count`, with repeats.
pub fn some_ids(random: &mut Random, count: usize, most: usize) -> Vec<u32> {
    let len = if count == 0 { 0 } else { random.random_range(0..=most) };
    (0..len).map(|_| random.random_range(0..count as u32)).collect()
}

/// Mostly tiny and dense, with loops and parallel edges; now and then large enough for small parts of it
/// to be hashed.
pub fn random_graph(random: &mut Random) -> Topology {
    let most_nodes = if random.random_ratio(1, 6) { 200 } else { 8 };
    let node_count = random.random_range(0..=most_nodes);
    let sources = some_ids(random, node_count, 3 * most_nodes);
    let targets: Vec<_> = sources.iter().map(|_| random.random_range(0..node_count)).collect();
    Topology::new(node_count, &sources, &targets).unwrap()
}

pub fn for_random_graphs(mut check: impl FnMut(&Topology, &mut Random)) {
    for seed in 0..200 {
        let mut random = Random::seed_from_u64(seed);
        check(&random_graph(&mut random), &mut random);
    }
}

pub fn without_repeats(ids: impl IntoIterator<Item = u32>) -> Vec<u32> {
    let mut distinct = Vec::new();
    for id in ids {
        if !distinct.contains(&id) {
            distinct.push(id);
        }
    }
    distinct
}

/// Each edge that has a parent joins the parents of its ends.
#[track_caller]
pub fn assert_maps_agree(parent: &Topology, derived: &Derived) {
    let (nodes, parent_edges) = (derived.parent_nodes(), edges_of(parent));
    assert_eq!(nodes.len(), derived.topology().node_count());
    assert_eq!(derived.parent_edges().len(), derived.topology().edge_count());
    for ((source, target), &edge) in edges_of(derived.topology()).into_iter().zip(derived.parent_edges()) {
        if edge != Derived::NO_PARENT {
            assert_eq!((nodes[source as usize], nodes[target as usize]), parent_edges[edge as usize]);
        }
    }
}

#[track_caller]
pub fn assert_fails<T: Debug>(result: Result<T, TopologyError>, kind: TopologyErrorKind, message: &str) {
    let error = result.unwrap_err();
    assert_eq!((error.kind(), error.to_string().as_str()), (kind, message));
}

/// There are `outcome_count` different outcomes, and Pearson's statistic is within five deviations.
#[track_caller]
pub fn assert_uniform<T: Ord>(outcome_count: usize, outcomes: impl IntoIterator<Item = T>) {
    let mut counts = BTreeMap::<T, f64>::new();
    outcomes.into_iter().for_each(|outcome| *counts.entry(outcome).or_default() += 1.0);
    assert_eq!(counts.len(), outcome_count);
    let expected = counts.values().sum::<f64>() / outcome_count as f64;
    let statistic: f64 = counts.values().map(|count| (count - expected).powi(2) / expected).sum();
    let freedom = outcome_count as f64 - 1.0;
    assert!(
        statistic < freedom + 5.0 * (2.0 * freedom).sqrt(),
        "{statistic} at {freedom} degrees of freedom"
    );
}

pub const TYPES: [&str; 3] = ["a", "b", "c"];
/// No relation leads to `c`, and two share a name.
pub const RELATIONS: [(&str, &str, &str); 5] =
    [("a", "ab", "b"), ("b", "to", "a"), ("a", "aa", "a"), ("c", "to", "b"), ("a", "also", "b")];

/// Some of its types and relations may be empty.
pub fn random_typed(random: &mut Random) -> TypedTopology {
    let most_nodes = if random.random_ratio(1, 6) { 100 } else { 6 };
    let counts = TYPES.map(|name| (name, random.random_range(0..=most_nodes)));
    RELATIONS.into_iter().fold(TypedTopology::new(counts).unwrap(), |typed, names| {
        let [from, to] = [names.0, names.2].map(|name| typed.nodes(name).unwrap().node_count());
        let sources = some_ids(random, from, if to == 0 { 0 } else { 4 * most_nodes });
        let targets: Vec<_> = sources.iter().map(|_| random.random_range(0..to)).collect();
        typed.with_relation(names, &sources, &targets).unwrap()
    })
}

/// A third of them are batches.
pub fn for_random_typed(mut check: impl FnMut(&TypedTopology, &mut Random)) {
    for seed in 0..150 {
        let mut random = Random::seed_from_u64(seed);
        let members: Vec<_> =
            (0..if seed % 3 == 0 { 3 } else { 1 }).map(|_| random_typed(&mut random)).collect();
        check(&TypedTopology::batch(&members).unwrap(), &mut random);
    }
}

/// Each edge joins the parents of its ends, and everything is in its parent's member.
#[track_caller]
pub fn assert_typed_maps_agree(parent: &TypedTopology, derived: &TypedDerived) {
    let (own, nodes) = (derived.topology(), derived.all_parent_nodes());
    assert_eq!(own.node_counts(), nodes.iter().map(|ids| ids.len()).collect::<Vec<_>>());
    let at =
        |all: &Topology, ids: &[u32]| ids.iter().map(|&id| all.targets()[id as usize]).collect::<Vec<_>>();
    for (number, ids) in nodes.iter().enumerate() {
        let [whole, part] = [parent, own].map(|typed| typed.nodes(number).unwrap().node_membership());
        assert_eq!(part.targets(), at(whole, &ids[..own.target_counts()[number]]));
    }
    for (((relation, part), (_, whole)), ids) in
        own.relations().zip(parent.relations()).zip(derived.all_parent_edges())
    {
        let (from, to, all) = (relation.source_type(), relation.target_type(), edges_of(whole));
        assert_eq!((part.source_count(), part.target_count()), (nodes[from].len(), own.target_counts()[to]));
        let ends = edges_of(part).into_iter().map(|(a, b)| (nodes[from][a as usize], nodes[to][b as usize]));
        assert_eq!(ends.collect::<Vec<_>>(), ids.iter().map(|&edge| all[edge as usize]).collect::<Vec<_>>());
        assert_eq!(part.edge_membership().targets(), at(whole.edge_membership(), ids));
    }
}
