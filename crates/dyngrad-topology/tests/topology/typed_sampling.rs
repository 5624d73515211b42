use std::collections::BTreeMap;

use dyngrad_topology::TopologyErrorKind::{Id, Size, Usage};
use dyngrad_topology::{Links, NeighborSampler, Seeds, Topology, TopologyKind, TypedSample, TypedTopology};
use rand::RngExt;

use crate::support::*;

/// Each node of the sample, and each end of a link, is a type, an id and a time.
type Node = (usize, u32, i64);

/// Random settings, and what they should allow.
struct Case {
    typed: TypedTopology,
    fanouts: Vec<[usize; 2]>,
    weights: Vec<Option<Vec<f32>>>,
    times: Option<Vec<Option<Vec<i64>>>>,
    takes_latest: bool,
    kept: usize,
}

impl Case {
    fn new(typed: &TypedTopology, random: &mut Random) -> Self {
        let counts = typed.edge_counts();
        let mut values = |count: usize| -> Option<Vec<i64>> {
            random.random_bool(0.7).then(|| (0..count).map(|_| random.random_range(0..4)).collect())
        };
        let times: Vec<_> = counts.iter().map(|&count| values(count)).collect();
        let weights = counts
            .iter()
            .map(|&count| Some(values(count)?.iter().map(|&own| own as f32).collect()))
            .collect();
        let (is_timed, choice) = (random.random(), random.random_range(0..3));
        Self {
            typed: typed.clone(),
            fanouts: counts
                .iter()
                .map(|_| [0; 2].map(|_| [0, 1, 2, 3, usize::MAX][random.random_range(0..5)]))
                .collect(),
            weights: if choice == 0 { weights } else { vec![None; counts.len()] },
            times: Some(times).filter(|_| is_timed),
            takes_latest: is_timed && choice == 1,
            kept: random.random_range(0..counts.len()),
        }
    }

    fn sampler(&self) -> NeighborSampler {
        let mut sampler = NeighborSampler::new(&self.typed, &[9, 9]).unwrap().keeping(self.kept).unwrap();
        for (relation, weights) in self.weights.iter().enumerate() {
            sampler = sampler.with_fanouts(relation, &self.fanouts[relation]).unwrap();
            if let Some(weights) = weights {
                sampler = sampler.with_weights(relation, weights).unwrap();
            }
        }
        if let Some(times) = &self.times {
            sampler = sampler.with_times(times.iter().map(Option::as_deref).enumerate()).unwrap();
        }
        if self.takes_latest { sampler.taking_latest().unwrap() } else { sampler }
    }

    fn seed_times(&self, count: usize, random: &mut Random) -> Vec<i64> {
        (0..count).map(|_| if self.times.is_some() { random.random_range(-1..5) } else { 0 }).collect()
    }

    fn time_of(&self, relation: usize, edge: u32) -> Option<i64> {
        Some(self.times.as_ref()?[relation].as_ref()?[edge as usize])
    }

    /// The edges that `target` may have, in the order of a row.
    fn allowed(&self, relation: usize, target: Node, links: &[[Node; 2]]) -> Vec<u32> {
        let (names, all) = self.typed.relations().nth(relation).unwrap();
        let mut edges = edges_where(all, |(_, end)| end == target.1);
        edges.retain(|&edge| {
            let (source, time) =
                ((names.source_type(), all.sources()[edge as usize], target.2), self.time_of(relation, edge));
            let joins_link = links.contains(&[source, target]) || links.contains(&[target, source]);
            time.is_none_or(|time| time <= target.2)
                && self.weights[relation].as_ref().is_none_or(|weights| weights[edge as usize] > 0.0)
                && (!joins_link || relation == self.kept || time.is_some_and(|time| time < target.2))
        });
        edges.sort_by_key(|&edge| self.time_of(relation, edge));
        edges
    }

    fn check(&self, sample: &TypedSample, links: &[[Node; 2]]) {
        assert_eq!(sample.blocks()[0].all_parent_nodes(), sample.input_nodes());
        assert_eq!(
            sample.blocks()[0].topology().target_counts(),
            sample.blocks()[1].topology().node_counts()
        );
        for (hop, block) in sample.blocks().iter().rev().enumerate() {
            assert_typed_maps_agree(&self.typed, block);
            assert_eq!(block.topology().kind(), TopologyKind::Block);
            for (relation, (names, own)) in block.topology().relations().enumerate() {
                for target in 0..own.target_count() as u32 {
                    let (node, row) = (
                        node_at(sample, names.target_type(), target),
                        edges_where(own, |edge| edge.1 == target),
                    );
                    let mut sources = row.iter().map(|&edge| own.sources()[edge as usize]);
                    assert!(sources.all(|source| node_at(sample, names.source_type(), source).2 == node.2));
                    let drawn: Vec<_> =
                        row.iter().map(|&edge| block.all_parent_edges()[relation][edge as usize]).collect();
                    let mut allowed = self.allowed(relation, node, links);
                    assert_eq!(drawn.len(), allowed.len().min(self.fanouts[relation][hop]));
                    if self.takes_latest && self.times.as_ref().is_some_and(|all| all[relation].is_some()) {
                        assert!(allowed.ends_with(&drawn));
                    }
                    allowed.retain(|edge| drawn.contains(edge));
                    assert_eq!(drawn, allowed);
                }
            }
        }
    }
}

fn node_at(sample: &TypedSample, node_type: usize, row: u32) -> Node {
    let time = sample.times().map_or(0, |times| times[node_type][row as usize]);
    (node_type, sample.input_nodes()[node_type][row as usize], time)
}

#[test]
fn each_node_keeps_its_fanout_of_the_edges_that_it_may_have() {
    for_random_typed(|typed, random| {
        let case = Case::new(typed, random);
        let given = [1, 0].map(|number| {
            let nodes = some_ids(random, typed.node_counts()[number], 5);
            (number, case.seed_times(nodes.len(), random), nodes)
        });
        let seeds = given.each_ref().map(|(number, times, nodes)| {
            let seeds = Seeds::new(typed, *number, nodes).unwrap();
            if case.times.is_some() { seeds.at(times).unwrap() } else { seeds }
        });
        let sample = case.sampler().sample(&seeds, random.random()).unwrap();
        case.check(&sample, &[]);
        for (number, times, nodes) in given {
            assert_eq!(sample.blocks()[1].topology().target_counts()[number], nodes.len());
            assert!(
                (0..nodes.len())
                    .all(|at| node_at(&sample, number, at as u32) == (number, nodes[at], times[at]))
            );
        }
    });
}

#[test]
fn no_edge_gives_a_link_away_and_others_take_its_place() {
    for_random_typed(|typed, random| {
        let (case, mut ends) = (Case::new(typed, random), Vec::new());
        let lists = [(0, [0, 1]), (2, [0, 0])].map(|(relation, [from, to])| {
            let all = typed.edges(relation).unwrap();
            let chosen =
                all.spanning_subgraph(&some_ids(random, all.edge_count(), 6)).unwrap().into_topology();
            let times = case.seed_times(chosen.edge_count(), random);
            ends.extend(
                edges_of(&chosen).iter().zip(&times).map(|(&(a, b), &time)| [(from, a, time), (to, b, time)]),
            );
            let links = Links::new(typed, relation, chosen.sources(), chosen.targets()).unwrap();
            if case.times.is_some() { links.at(&times).unwrap() } else { links }
        });
        let sampled = case.sampler().sample_links(&lists, random.random()).unwrap();
        case.check(&sampled.sample, &ends);
        let rows = sampled.sample.blocks()[1].topology().target_counts();
        let mut scored = Vec::new();
        for (pairs, [from, to]) in sampled.pairs.iter().zip([[0, 1], [0, 0]]) {
            assert_eq!((pairs.source_count(), pairs.target_count()), (rows[from], rows[to]));
            let at = |number, row| node_at(&sampled.sample, number, row);
            scored.extend(edges_of(pairs).into_iter().map(|(a, b)| [at(from, a), at(to, b)]));
        }
        assert_eq!(scored, ends);
    });
}

/// Edge `i` runs from source `i` to the only target.
fn star(degree: usize) -> Topology {
    Topology::bipartite(degree, 1, &Vec::from_iter(0..degree), &vec![0; degree]).unwrap()
}

fn drawn(sample: &TypedSample) -> Vec<u32> {
    sample.blocks()[0].parent_edges("edge").unwrap().to_vec()
}

#[test]
fn every_subset_of_the_other_edges_is_as_likely() {
    for (degree, left_out) in [(7, 2), (40, 35), (30, 10)] {
        let sampler = NeighborSampler::from_plain(&star(degree), &[2]).unwrap();
        let sources = Vec::from_iter(1..=left_out);
        let links = [Links::new(sampler.topology(), "edge", &sources, &vec![0; left_out]).unwrap()];
        let subsets = (degree - left_out) * (degree - left_out - 1) / 2;
        assert_uniform(
            subsets,
            (0..4000).map(|seed| drawn(&sampler.sample_links(&links, seed).unwrap().sample)),
        );
    }
}

#[test]
fn edges_are_drawn_one_after_another_by_weight() {
    const TRIALS: u64 = 20_000;
    let (weights, times) = ([4.0, 0.0, 1.0, 9.0, 2.0, 3.0, 0.5], [3, 1, 0, 9, 2, 2, 1]);
    let by_weight =
        NeighborSampler::from_plain(&star(7), &[2]).unwrap().with_weights("edge", &weights).unwrap();
    let seeds = Seeds::new(by_weight.topology(), "target", &[0]).unwrap();
    let timed = by_weight.clone().with_times([("edge", Some(&times[..]))]).unwrap();
    for (sampler, seeds, total) in [(by_weight, seeds.clone(), 19.5), (timed, seeds.at(&[3]).unwrap(), 10.5)]
    {
        let mut counts = BTreeMap::<_, f32>::new();
        for seed in 0..TRIALS {
            *counts
                .entry(drawn(&sampler.sample(std::slice::from_ref(&seeds), seed).unwrap()))
                .or_default() += 1.0;
        }
        let mut covered = 0.0;
        for (pair, count) in counts {
            let [a, b] = [0, 1].map(|at| weights[pair[at] as usize]);
            let chance = a * b / total * (1.0 / (total - a) + 1.0 / (total - b));
            assert!(
                (count - chance * TRIALS as f32).abs() < 5.0 * (chance * TRIALS as f32).sqrt(),
                "{pair:?}: {count}"
            );
            covered += chance;
        }
        assert!((covered - 1.0).abs() < 1e-4);
    }
}

#[test]
fn draws_with_replacement_are_independent_and_skip_what_is_excluded() {
    let sampler = NeighborSampler::from_plain(&star(5), &[3000]).unwrap();
    let seeds = [Seeds::new(sampler.topology(), "target", &[0]).unwrap()];
    let edges = |sampler: NeighborSampler| drawn(&sampler.sample(&seeds, 1).unwrap());
    let without = sampler.clone().excluding("edge", &[3, 0]).unwrap();
    assert_eq!(edges(without.clone()), [1, 2, 4]);
    assert_uniform(5, edges(sampler.clone().with_replacement()));
    assert_uniform(3, edges(without.clone().with_replacement()));
    let weighted =
        edges(without.with_weights("edge", &[9.0, 3.0, 0.0, 9.0, 1.0]).unwrap().with_replacement());
    let count = |edge| weighted.iter().filter(|&&own| own == edge).count();
    assert!(count(1) + count(4) == 3000 && count(4).abs_diff(750) < 100);
    assert_eq!(edges(sampler.clone().excluding("edge", &[0, 1, 2, 3, 4]).unwrap().with_replacement()), []);
    assert_eq!(sampler.excluding("edge", &[5]).unwrap_err().kind(), Id);
}

#[test]
fn a_weight_far_above_the_others_leaves_them_their_chances() {
    let weights = [1e-30, 1e30, 1e-30, 1e-30, 1e-30];
    let sampler =
        NeighborSampler::from_plain(&star(5), &[2]).unwrap().with_weights("edge", &weights).unwrap();
    let seeds = [Seeds::new(sampler.topology(), "target", &[0]).unwrap()];
    assert_uniform(4, (0..2000).map(|seed| drawn(&sampler.sample(&seeds, seed).unwrap())));
}

#[test]
fn hops_go_back_and_forth_on_a_bipartite_graph_and_reverses_share_times() {
    let ratings = Topology::bipartite(3, 2, &[0, 1, 1, 2], &[0, 0, 1, 1]).unwrap();
    let sampler = NeighborSampler::from_plain(&ratings, &[usize::MAX; 3]).unwrap();
    let seeds = Seeds::new(sampler.topology(), "source", &[0]).unwrap();
    assert_eq!(sampler.sample(std::slice::from_ref(&seeds), 0).unwrap().input_nodes(), [[0, 1], [0, 1]]);
    let timed = sampler.with_times([("edge", Some(&[1, 2, 3, 1][..]))]).unwrap();
    assert_eq!(timed.sample(&[seeds.at(&[2]).unwrap()], 0).unwrap().input_nodes(), [&[0, 1][..], &[0]]);
    let own = Links::new(timed.topology(), "rev_edge", ratings.targets(), ratings.sources()).unwrap();
    assert_eq!(timed.own_links("rev_edge").unwrap(), own.at(&[1, 2, 3, 1]).unwrap());
}

#[test]
fn bad_settings_and_seeds_are_named() {
    let typed =
        TypedTopology::from_plain(&star(2)).with_relation(("source", "next", "source"), &[0], &[1]).unwrap();
    let sampler = || NeighborSampler::new(&typed, &[2, 2]).unwrap();
    let about_edge = |cause| format!(r#"NeighborSampler: ("source", "edge", "target"): {cause}"#);
    assert_fails(sampler().with_fanouts("edge", &[1]), Size, &about_edge("there are 1 fan-outs, but 2 hops"));
    assert_fails(
        sampler().with_weights("edge", &[1.0]),
        Size,
        &about_edge("there are 2 edges but 1 weights"),
    );
    for weight in [-1.0, f32::NAN, f32::INFINITY] {
        let cause = format!("edge 1 has the weight {weight}; expected a finite number from 0 up");
        let message = format!(r#"NeighborSampler: ("source", "edge", "target"): {cause}"#);
        assert_fails(sampler().with_weights("edge", &[1.0, weight]), Usage, &message);
    }
    let cause = "the weights into node 0 add up to more than 3.4028235e38";
    assert_fails(sampler().with_weights("edge", &[f32::MAX; 2]), Usage, &about_edge(cause));
    let cause = "the edges have no times; give them some, or None if they were always there";
    assert_fails(sampler().with_times([("next", Some(&[0][..]))]), Usage, &about_edge(cause));
    assert_fails(
        sampler().with_some_times([("edge", Some(&[0][..]))]),
        Size,
        &about_edge("there are 2 edges but 1 times"),
    );
    assert_fails(
        sampler().taking_latest(),
        Usage,
        "NeighborSampler: the edges have no times, so none are the latest",
    );
    let timed = sampler().with_some_times([("edge", Some(&[0, 1][..]))]).unwrap();
    let cause = "the latest edges are taken, so weights would have no effect";
    assert_fails(
        timed.clone().taking_latest().unwrap().with_weights("edge", &[1.0; 2]),
        Usage,
        &about_edge(cause),
    );

    let seeds = Seeds::new(&typed, "source", &[1]).unwrap();
    let message = "sample_neighbors: the sampler's edges have times, so the nodes need them too";
    assert_fails(timed.sample(std::slice::from_ref(&seeds), 0), Usage, message);
    let message = "sample_neighbors: the nodes have times, but the sampler's edges have none";
    assert_fails(sampler().sample(&[seeds.clone().at(&[0]).unwrap()], 0), Usage, message);
    assert_fails(seeds.clone().at(&[0, 1]), Size, "Seeds: there are 1 nodes but 2 times");
    assert_fails(
        Seeds::new(&typed, "target", &[1]),
        Id,
        "Seeds: target 1 is out of range; the target count is 1",
    );
    assert_fails(
        Links::new(&typed, "edge", &[2], &[0]),
        Id,
        "Links: source 2 is out of range; the source count is 2",
    );
    let smaller = NeighborSampler::from_plain(&star(1), &[1]).unwrap();
    assert_fails(
        smaller.sample(&[seeds], 0),
        Id,
        "sample_neighbors: source 1 is out of range; the source count is 1",
    );
    assert!(smaller.sample(&[], 0).unwrap().into_plain().is_err());
}
