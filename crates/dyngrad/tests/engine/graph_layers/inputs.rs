//! Sparse features, sampled blocks, weights and nodes without edges.

use dyngrad::nn::{Gat, GatV2, Gcn, GraphSage};
use dyngrad::{Graph, SparseMatrix, Topology, concat};

use crate::{assert_close, device, failure, is_close, multigraph, numbers, parameters, rng, widened};

#[test]
fn a_whole_weight_is_like_so_many_edges() {
    let graph = Graph::training(&device(), 1);
    let (gcn, x) = (Gcn::new(&parameters(), "gcn", 2, 2).unwrap(), graph.random_normal(&[3, 2]));
    let [weighted, repeated] = [[(0, 1), (1, 0), (2, 2)], [(0, 1), (0, 1), (1, 0)]]
        .map(|edges| Topology::from_edges(3, edges).unwrap());
    let weights = graph.vector(&[2.0, 1.0, 0.0]);
    let y = gcn.apply_weighted(&weighted, x, weights);
    assert_close(&y.to_vec().unwrap(), &widened(&gcn.apply(&repeated, x).to_vec().unwrap()));
    y.sum().backward().unwrap();
    assert!(weights.gradient().unwrap().iter().all(|slope| slope.is_finite()));
    assert_eq!(
        failure(gcn.apply_weighted(&weighted, x, graph.ones(&[2]))),
        "gcn: the weights are [2]; expected [3], one for each edge"
    );
}

#[test]
fn sparse_features_give_what_dense_ones_do() {
    let (parameters, graph) = (parameters(), Graph::inference(&device()));
    let block = multigraph(&mut rng(3), [3, 2, 6]);
    let sparse = graph.sparse(&SparseMatrix::new(3, 2, [(0, 1, 2.0), (2, 0, -1.0)]).unwrap());
    let dense = graph.input(&[0.0, 2.0, 0.0, 0.0, -1.0, 0.0], &[3, 2]);
    let (gcn, sage) =
        (Gcn::new(&parameters, "gcn", 2, 3).unwrap(), GraphSage::new(&parameters, "sage", 2, 3).unwrap());
    let gat = Gat::new(&parameters, "gat", 2, 3, 2).unwrap();
    let gat_v2 = GatV2::new(&parameters, "gat_v2", 2, 3, 2).unwrap();
    assert_close(
        &gat_v2.apply(&block, &sparse).to_vec().unwrap(),
        &widened(&gat_v2.apply(&block, dense).to_vec().unwrap()),
    );
    let actual = concat([gcn.apply(&block, &sparse), sage.apply(&block, &sparse), gat.apply(&block, sparse)]);
    let expected = concat([gcn.apply(&block, dense), sage.apply(&block, dense), gat.apply(&block, dense)]);
    assert_close(&actual.to_vec().unwrap(), &widened(&expected.to_vec().unwrap()));
}

#[test]
fn a_sampled_gcn_is_right_on_average() {
    let (graph, gcn) = (Graph::inference(&device()), Gcn::new(&parameters(), "gcn", 2, 3).unwrap());
    let (whole, x) = (multigraph(&mut rng(5), [9, 9, 40]), graph.input(&numbers(&mut rng(6), 18), &[9, 2]));
    let sampled = |fanout, seed| {
        let sample = whole.sample_neighbors(&[3, 0, 8], &[fanout], seed).unwrap();
        gcn.apply_sampled(&whole, &sample.blocks()[0], x.take(0, sample.input_nodes()))
    };
    let expected = widened(&gcn.apply(&whole, x).take(0, [3, 0, 8]).to_vec().unwrap());
    assert_close(&sampled(40, 0).to_vec().unwrap(), &expected);
    assert!(is_close(&graph.mean((0..4000).map(|seed| sampled(3, seed))).to_vec().unwrap(), &expected, 0.05));
}

#[test]
fn nodes_that_receive_nothing_get_the_bias() {
    let (parameters, graph) = (parameters(), Graph::inference(&device()));
    let (gcn, vee) =
        (Gcn::new(&parameters, "gcn", 1, 1).unwrap(), Topology::from_edges(3, [(0, 2), (1, 2)]).unwrap());
    parameters.iter().for_each(|parameter| parameter.set(&[1.0]).unwrap());
    assert_close(&gcn.apply(&vee, graph.ones(&[3, 1])).to_vec().unwrap(), &[1.0, 1.0, 1.0 + 2f64.sqrt()]);
    let empty = Topology::from_edges::<u32>(0, []).unwrap();
    let gat = Gat::new(&parameters, "gat", 1, 2, 2).unwrap();
    assert_eq!(gat.apply(&empty, gcn.apply(&empty, graph.ones(&[0, 1]))).shape().unwrap(), [0, 4]);
    assert_eq!(
        failure(gcn.apply(&vee, graph.ones(&[4, 1]))),
        "gcn: the features are [4, 1], with 4 rows, but the graph has 3 nodes"
    );
    assert_eq!(failure(gat.apply(&vee, graph.ones(&[3]))), "gat: the features are [3]; expected a matrix");
}
