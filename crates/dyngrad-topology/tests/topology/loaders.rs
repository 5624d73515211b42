use std::panic::{AssertUnwindSafe, catch_unwind};

use dyngrad_topology::TopologyErrorKind::Usage;
use dyngrad_topology::{
    Batching, Corrupt, GraphItems, LinkBatch, LinkItems, Links, Loader, Negatives, NeighborSampler,
    NodeItems, Seeds, Topology, TypedTopology,
};
use rand::{RngExt, SeedableRng};

use crate::support::*;

fn shuffled(size: usize) -> Batching {
    Batching::new(size, 7).unwrap().shuffled()
}

fn epoch(batching: Batching, count: usize, epoch: u64) -> Vec<u32> {
    let steps = batching.batch_count(count).unwrap() as u64;
    (epoch * steps..(epoch + 1) * steps)
        .flat_map(|step| batching.select(count, step).unwrap().positions)
        .collect()
}

#[test]
fn an_epoch_has_each_item_once() {
    for count in [0, 1, 2, 9, 256, 257, 1025, 5000] {
        let (in_order, mut mixed) = (Vec::from_iter(0..count as u32), epoch(shuffled(8), count, 3));
        assert_eq!(epoch(Batching::new(8, 7).unwrap(), count, 3), in_order);
        assert!(count < 9 || (mixed != in_order && mixed != epoch(shuffled(8), count, 4)));
        mixed.sort_unstable();
        assert_eq!(mixed, in_order);
    }
    assert_eq!(epoch(shuffled(8).dropping_last(), 20, 1), epoch(shuffled(8), 20, 1)[..16]);
    let last =
        shuffled(usize::MAX).for_rank(0, 1 << 30).unwrap().select(i32::MAX as usize, u64::MAX).unwrap();
    assert_eq!((last.positions.len(), last.total), (2, i32::MAX as usize));
}

#[test]
fn every_order_is_as_likely() {
    assert_uniform(24, (0..5000).map(|number| epoch(shuffled(4), 4, number)));
    assert_uniform(300, (0..20_000).map(|number| shuffled(1).select(300, number * 300).unwrap().positions));
}

#[test]
fn the_ranks_shares_make_up_each_batch() {
    for step in 0..8 {
        let whole = shuffled(7).select(23, step).unwrap();
        let shares = [0, 1, 2].map(|rank| shuffled(7).for_rank(rank, 3).unwrap().select(23, step).unwrap());
        assert!(
            shares
                .iter()
                .all(|own| own.total == whole.total && own.positions.len().abs_diff(whole.total / 3) <= 1)
        );
        assert_eq!(shares.map(|own| own.positions).concat(), whole.positions);
    }
}

#[test]
fn bad_settings_are_refused() {
    assert_fails(Batching::new(0, 1), Usage, "Batching: the batch size is 0; expected at least 1");
    assert_fails(shuffled(1).for_rank(2, 2), Usage, "Batching: rank 2 is out of range; the rank count is 2");
    let message = "Batching: 3 items do not fill a batch of 4, so all would be dropped";
    assert_fails(shuffled(4).dropping_last().batch_count(3), Usage, message);
    assert_fails(shuffled(4).select(0, 0), Usage, "Batching: there are no items, and so no batch 0");
}

fn ring_loader() -> Loader<NodeItems> {
    let ring =
        Topology::from_edges(50, (0..200).map(|edge| (edge % 50, (edge + 1 + edge / 50) % 50))).unwrap();
    let sampler = NeighborSampler::from_plain(&ring, &[2, 2]).unwrap();
    let seeds = Seeds::new(sampler.topology(), "node", &Vec::from_iter(20..50)).unwrap();
    Loader::new(NodeItems::new(&sampler, seeds).unwrap(), shuffled(8)).unwrap()
}

#[test]
fn batches_are_the_same_on_any_threads_and_from_any_step() {
    let loader = ring_loader();
    assert_eq!((loader.batch_count(), loader.steps_of(2)), (4, 8..12));
    let batches: Vec<_> = (0..12).map(|step| loader.batch(step).unwrap()).collect();
    for batch in &batches {
        assert_eq!(batch.nodes, Vec::from_iter(batch.positions.iter().map(|at| at + 20)));
        assert!(batch.sample.clone().into_plain().unwrap().input_nodes().starts_with(&batch.nodes));
    }
    for (first, threads) in [(0, 1), (5, 3), (10, 4), (12, 1)] {
        let prefetched = ring_loader().prefetch(first..12, threads, |batch| batch).unwrap();
        assert_eq!(prefetched.map(Result::unwrap).collect::<Vec<_>>(), batches[first as usize..]);
    }
}

#[test]
fn prefetching_ends_when_it_is_dropped_and_passes_a_panic_on() {
    let loader = ring_loader();
    let mut endless = loader.prefetch(0..u64::MAX, 2, |batch| batch.total).unwrap();
    assert_eq!(endless.nth(3).unwrap().unwrap(), 6);
    drop(endless);
    let failing = loader.prefetch(0..4, 2, |batch| assert_eq!(batch.total, 8)).unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| failing.count())).is_err());
    assert_fails(
        loader.prefetch(0..4, 0, drop),
        Usage,
        "prefetch: there are no threads; expected at least 1",
    );
}

/// The pairs of one list, by their ids in the graph.
fn pairs_of(batch: &LinkBatch, list: usize, [from, to]: [usize; 2]) -> Vec<Edge> {
    let nodes = batch.sample.input_nodes();
    let in_graph = |(source, target): Edge| (nodes[from][source as usize], nodes[to][target as usize]);
    edges_of(&batch.pairs[list].topology).into_iter().map(in_graph).collect()
}

#[test]
fn negatives_are_links_with_one_end_replaced_and_are_never_true() {
    for_random_typed(|typed, random| {
        let corrupt = [Corrupt::Target, Corrupt::Source][random.random_range(0..2)];
        let sampler = NeighborSampler::new(typed, &[2]).unwrap();
        let cases = [(0, [0, 1]), (2, [0, 0])].map(|(relation, types)| {
            let all = typed.edges(relation).unwrap();
            let [own, other] = [0; 2].map(|_| all.sample_negative_edges(5, random.random()).unwrap());
            (relation, types, own, other)
        });
        let links = |relation, pairs: &Topology| {
            Links::new(typed, relation, pairs.sources(), pairs.targets()).unwrap()
        };
        let negatives = (cases.iter().map(|(relation, _, _, other)| links(*relation, other)))
            .fold(Negatives::new(2).corrupting(corrupt), Negatives::avoiding);
        let lists = cases.iter().map(|(relation, _, own, _)| links(*relation, own)).collect();
        let loader = Loader::new(LinkItems::new(&sampler, lists, negatives).unwrap(), shuffled(4)).unwrap();
        for batch in loader.steps_of(1).map(|step| loader.batch(step).unwrap()) {
            assert_eq!(batch.pairs.iter().map(|pairs| pairs.link_count).sum::<usize>(), batch.total);
            for (list, (relation, types, own, other)) in cases.iter().enumerate() {
                let (all, given) = (typed.edges(*relation).unwrap(), edges_of(own));
                let known = [edges_of(all), given.clone(), edges_of(other)].concat();
                let member = |end: usize, node| {
                    typed.nodes(types[end]).unwrap().node_membership().targets()[node as usize]
                };
                let free = |(source, target): Edge| -> Vec<Edge> {
                    let row: Vec<_> = match corrupt {
                        Corrupt::Target => {
                            (0..all.target_count() as u32).map(|node| (source, node)).collect()
                        }
                        _ => (0..all.source_count() as u32).map(|node| (node, target)).collect(),
                    };
                    let may_join =
                        |&(a, b): &Edge| member(0, a) == member(1, b) && (a != b || types[0] != types[1]);
                    row.into_iter().filter(|pair| may_join(pair) && !known.contains(pair)).collect()
                };
                let (own, pairs) = (&batch.pairs[list], pairs_of(&batch, list, *types));
                let (positives, drawn) = own.positions.split_at(own.link_count);
                let with_negatives = positives.iter().filter(|&&at| !free(given[at as usize]).is_empty());
                assert_eq!(drawn, with_negatives.flat_map(|&at| [at; 2]).collect::<Vec<_>>());
                for ((pair, &at), label) in pairs.into_iter().zip(&own.positions).zip(own.labels()) {
                    let link = given[at as usize];
                    assert!(if label == 1.0 { pair == link } else { free(link).contains(&pair) });
                }
            }
        }
    });
}

#[test]
fn every_negative_is_as_likely_and_the_same_for_any_ranks() {
    let sampler = NeighborSampler::from_plain(&graph(9, &[(4, 0), (4, 7), (2, 7), (4, 5)]), &[]).unwrap();
    let negatives = |links: &[Edge], corrupt, batching| {
        let (sources, targets): (Vec<_>, Vec<_>) = links.iter().copied().unzip();
        let links = vec![Links::new(sampler.topology(), "edge", &sources, &targets).unwrap()];
        let items = LinkItems::new(&sampler, links, Negatives::new(3000).corrupting(corrupt)).unwrap();
        let batch = Loader::new(items, batching).unwrap().batch(0).unwrap();
        pairs_of(&batch, 0, [0, 0]).split_off(batch.pairs[0].link_count)
    };
    assert_uniform(5, negatives(&[(4, 7)], Corrupt::Target, shuffled(1)));
    assert_uniform(6, negatives(&[(4, 7)], Corrupt::Source, shuffled(1)));
    assert_uniform(14, negatives(&[(1, 3)], Corrupt::Either, shuffled(1)));
    let links = [(4, 7), (1, 3), (0, 8)];
    let shares =
        [0, 1].map(|rank| negatives(&links, Corrupt::Either, shuffled(3).for_rank(rank, 2).unwrap()));
    assert_eq!(shares.concat(), negatives(&links, Corrupt::Either, shuffled(3)));
}

#[test]
fn whole_graphs_come_side_by_side_even_where_a_rank_gets_none() {
    let random = &mut Random::seed_from_u64(1);
    let plain: Vec<_> = (0..5).map(|_| random_graph(random)).collect();
    let typed: Vec<_> = (0..5).map(|_| random_typed(random)).collect();
    let batching = shuffled(4).for_rank(1, 2).unwrap();
    for (step, count) in [(0, 2), (1, 0)] {
        let batch = Loader::new(GraphItems::new(plain.clone()), batching).unwrap().batch(step).unwrap();
        assert_eq!(
            batch.topology.unbatch(),
            Vec::from_iter(batch.positions.iter().map(|&at| plain[at as usize].clone()))
        );
        let batch =
            Loader::new(GraphItems::typed(typed.clone()).unwrap(), batching).unwrap().batch(step).unwrap();
        assert_eq!(
            batch.topology.unbatch(),
            Vec::from_iter(batch.positions.iter().map(|&at| typed[at as usize].clone()))
        );
        assert_eq!((batch.topology.graph_count(), batch.topology.schema()), (count, typed[0].schema()));
    }
    assert!(GraphItems::typed(vec![typed[0].clone(), TypedTopology::from_plain(&plain[0])]).is_err());
}
