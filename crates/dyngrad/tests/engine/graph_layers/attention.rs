//! The attention layers against their formulas.

use dyngrad::nn::{Gat, GatV2, GraphTransformer};

use super::{EDGE_INPUTS, INPUTS, check};

#[test]
fn gat_matches_its_formula() {
    check(
        true,
        |scope| Gat::new(scope, "layer", INPUTS, 3, 2),
        |layer, it| layer.apply(&it.topology, it.x),
        |it| {
            let z = |node| it.node(node).matmul(it.weight("layer/weight")).reshape(&[2, 3]);
            let score = |i, j| {
                (z(j).vecdot(it.weight("layer/source")) + z(i).vecdot(it.weight("layer/target")))
                    .leaky_relu(0.2)
                    .exp()
            };
            let share = |i, j| (score(i, j) / it.received(i, 2, |_, k| score(i, k))).expand_dims(1);
            it.for_each_node(|i| {
                it.received(i, 6, |_, j| (share(i, j) * z(j)).reshape(&[6])) + it.weight("layer/bias")
            })
        },
    );
}

#[test]
fn gat_v2_matches_its_formula() {
    check(
        true,
        |scope| Ok(GatV2::new(scope, "layer", INPUTS, 3, 2)?.with_slope(0.3)),
        |layer, it| layer.apply(&it.topology, it.x),
        |it| {
            let [z, as_target] = ["layer/source", "layer/target"]
                .map(|name| move |node| it.linear(name, it.node(node)).reshape(&[2, 3]));
            let score =
                |i, j| (z(j) + as_target(i)).leaky_relu(0.3).vecdot(it.weight("layer/attention")).exp();
            let share = |i, j| (score(i, j) / it.received(i, 2, |_, k| score(i, k))).expand_dims(1);
            it.for_each_node(|i| {
                it.received(i, 6, |_, j| (share(i, j) * z(j)).reshape(&[6])) + it.weight("layer/bias")
            })
        },
    );
}

#[test]
fn graph_transformer_matches_its_formula() {
    check(
        true,
        |scope| GraphTransformer::new(scope, "layer", INPUTS, 3, 2)?.with_edge_inputs(EDGE_INPUTS),
        |layer, it| layer.apply_with_edges(&it.topology, it.x, it.edges),
        |it| {
            let sent = |name, edge, j| {
                (it.linear(name, it.node(j)) + it.linear("layer/edges", it.edges.select(0, edge)))
                    .reshape(&[2, 3])
            };
            it.for_each_node(|i| {
                let query = it.linear("layer/query", it.node(i)).reshape(&[2, 3]) / 3f32.sqrt();
                let score = |edge, j| query.vecdot(sent("layer/key", edge, j)).exp();
                let share = |edge, j| (score(edge, j) / it.received(i, 2, score)).expand_dims(1);
                it.received(i, 6, |edge, j| (share(edge, j) * sent("layer/value", edge, j)).flatten())
                    + it.linear("layer/own", it.node(i))
            })
        },
    );
}
