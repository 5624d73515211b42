//! Many graphs, or pieces of one, against the whole.

use dyngrad::nn::{Gat, GatV2, Gcn, GraphSage, TopKPooling};
use dyngrad::{Graph, Reduce, Topology};

use super::INPUTS;
use crate::{assert_close, device, failure, multigraph, numbers, parameters, rng, widened};

#[test]
fn top_k_pooling_keeps_the_best_of_each_graph_and_batches_in_a_map() {
    let (parameters, graph) = (parameters(), Graph::inference(&device()));
    let layer = TopKPooling::new(&parameters, "pool", 1, 0.5).unwrap();
    parameters.get("pool/projection").unwrap().set(&[-2.0]).unwrap();
    let path = Topology::from_edges(3, [(0, 1), (1, 2)]).unwrap();
    let x = graph.input(&[3.0, 2.0, 1.0, -1.0, 5.0, 0.0], &[6, 1]);
    let (kept, features) = layer.apply(&Topology::batch([&path; 2]).unwrap(), x).unwrap();
    assert_eq!((kept.parent_nodes(), kept.parent_edges()), (&[2, 1, 3, 5][..], &[1][..]));
    let expected = [1.0, 2.0, -1.0, 0.0].map(|x: f64| x * (-x).tanh());
    assert_close(&features.to_vec().unwrap(), &expected);
    let each = graph.map([0..3, 3..6], |rows| layer.apply(&path, x.slice(0, rows)).map(|(_, x)| x)).unwrap();
    assert_close(&graph.concat(each, 0).to_vec().unwrap(), &expected);
}

#[test]
fn gat_v2_batches_across_graphs_and_drops_weights_only_in_training() {
    let layer = GatV2::new(&parameters(), "layer", INPUTS, 3, 2).unwrap().with_dropout(1.0);
    let run = |graph: Graph, count: usize| {
        let apply = |nodes| {
            let topology = multigraph(&mut rng(nodes as u64), [nodes, nodes, 3 * nodes]);
            layer.apply(&topology, graph.random_normal(&[nodes, INPUTS])).abs().sum()
        };
        let total = graph.sum((3..3 + count).map(apply)).to_scalar().unwrap();
        (total, graph.last_plan().to_string().lines().count())
    };
    let [few, many] = [20, 40].map(|count| run(Graph::inference(&device()), count));
    assert!(few.0 > 0.0);
    assert!(many.1 <= few.1, "{} steps for 40 graphs, but {} for 20", many.1, few.1);
    assert_eq!(run(Graph::training(&device(), 1), 2).0, 0.0);
}

#[test]
fn gat_on_a_large_graph_gives_what_it_does_on_pieces_of_its_targets() {
    let (parameters, mut rng) = (parameters(), rng(4));
    let layer = Gat::new(&parameters, "layer", INPUTS, 3, 2).unwrap();
    let (whole, x) = (multigraph(&mut rng, [900, 900, 40_000]), numbers(&mut rng, 900 * INPUTS));
    let outcome = |pieces: &[Topology]| {
        let graph = Graph::training(&device(), 1);
        let x = graph.input(&x, &[900, INPUTS]);
        let y = graph.sum(pieces.iter().map(|piece| layer.apply(piece, x)));
        y.square().sum().backward().unwrap();
        [y.to_vec().unwrap(), x.gradient().unwrap()].concat()
    };
    let into = |parity| (0..40_000).filter(|&edge| whole.targets()[edge] % 2 == parity).collect::<Vec<_>>();
    let halves = [0, 1].map(|parity| whole.spanning_subgraph(&into(parity)).unwrap().into_topology());
    assert_close(&outcome(&[whole]), &widened(&outcome(&halves)));
}

#[test]
fn a_batch_of_blocks_gives_what_each_does_alone() {
    let (graph, sage) = (Graph::inference(&device()), GraphSage::new(&parameters(), "sage", 1, 2).unwrap());
    let block = Topology::from_edges(2, [(1, 0)]).unwrap().block(&[0]).unwrap().into_topology();
    let x = graph.input(&[1.0, 2.0, 3.0, 4.0], &[4, 1]);
    let alone = graph.concat([0..2, 2..4].map(|rows| sage.apply(&block, x.slice(0, rows))), 0);
    assert_eq!(
        sage.apply(&Topology::batch([&block; 2]).unwrap(), x).to_vec().unwrap(),
        alone.to_vec().unwrap()
    );
    assert_eq!(
        failure(sage.apply(&Topology::bipartite(4, 4, &[0], &[1]).unwrap(), x)),
        "graph_sage: the graph is bipartite and no block, so its targets have no features of their own; \
         give a pair, for the sources and the targets"
    );
}

#[test]
fn separate_graphs_plan_into_as_many_steps_as_their_union() {
    let (mut rng, parameters) = (rng(4), parameters());
    let (gcn, gat) =
        (Gcn::new(&parameters, "gcn", 8, 16).unwrap(), Gat::new(&parameters, "gat", 16, 6, 2).unwrap());
    let sage = GraphSage::new(&parameters, "sage", 12, 5).unwrap();
    let graphs: Vec<_> =
        (0..64).map(|index| multigraph(&mut rng, [3 + index % 9, 3 + index % 9, 5 + index])).collect();
    let union = Topology::batch(&graphs).unwrap();
    let features = numbers(&mut rng, union.node_count() * 8);
    let run = |topologies: &[Topology]| {
        let (graph, mut rest) = (Graph::training(&device(), 1), &features[..]);
        let pooled = graph.concat(
            topologies
                .iter()
                .map(|topology| {
                    let x = graph.input(
                        rest.split_off(..topology.node_count() * 8).unwrap(),
                        &[topology.node_count(), 8],
                    );
                    let h = gat.apply(topology, gcn.apply(topology, x).relu()).tanh();
                    sage.apply(topology, h).readout(topology, Reduce::Max)
                })
                .chain([graph.zeros(&[0, 5])]),
            0,
        );
        let (loss, values) = (pooled.sum(), pooled.to_vec().unwrap());
        let forward = graph.last_plan();
        loss.backward().unwrap();
        (values, [forward, graph.last_plan()])
    };
    let ((separate, plans), (joint, joint_plans)) = (run(&graphs), run(&[union]));
    assert_close(&separate, &widened(&joint));
    for (plan, joint) in plans.iter().zip(&joint_plans) {
        assert_eq!(plan.step_count(), joint.step_count(), "{plan}\nagainst\n{joint}");
    }
}
