//! The convolutions against their formulas.

use dyngrad::nn::{Aggregator, EdgeConv, Gcn, Gin, Gine, GraphSage, Pna, PnaOptions, Scaler};
use dyngrad::{Expr, Reduce, concat};

use super::{EDGE_INPUTS, Example, INPUTS, check};

#[test]
fn gcn_matches_its_formula() {
    for outputs in [3, 6] {
        check(
            true,
            |scope| Gcn::new(scope, "layer", INPUTS, outputs),
            |layer, it| layer.apply(&it.topology, it.x),
            |it| {
                let (leaving, entering) = (it.topology.out_degrees(), it.topology.in_degrees());
                it.for_each_node(|i| {
                    it.linear(
                        "layer",
                        it.received(i, INPUTS, |_, j| {
                            it.node(j) / ((leaving[j] * entering[i]) as f32).sqrt()
                        }),
                    )
                })
            },
        );
    }
}

#[test]
fn gcn_with_weights_matches_its_formula() {
    fn weights<'g>(it: &Example<'g>) -> Expr<'g> {
        it.edges.select(1, 0).exp()
    }
    for outputs in [3, 6] {
        check(
            true,
            |scope| Gcn::new(scope, "layer", INPUTS, outputs),
            |layer, it| layer.apply_weighted(&it.topology, it.x, weights(it)),
            |it| {
                let weight = |edge| weights(it).select(0, edge);
                let degree = |ends: &[u32], node| {
                    it.x.graph().sum((0..ends.len()).filter(|&edge| ends[edge] as usize == node).map(weight))
                };
                it.for_each_node(|i| {
                    let message = |edge, j| {
                        let degrees = degree(it.topology.sources(), j) * degree(it.topology.targets(), i);
                        it.node(j) * weight(edge) / degrees.sqrt()
                    };
                    it.linear("layer", it.received(i, INPUTS, message))
                })
            },
        );
    }
}

#[test]
fn graph_sage_matches_its_formula() {
    check(
        true,
        |scope| GraphSage::new(scope, "layer", INPUTS, 3),
        |layer, it| layer.apply(&it.topology, it.x),
        |it| {
            let mean = |i| it.received(i, INPUTS, |_, j| it.node(j) / it.incoming(i).len() as f32);
            it.for_each_node(|i| it.linear("layer/own", it.node(i)) + it.linear("layer/neighbors", mean(i)))
        },
    );
}

#[test]
fn edge_conv_matches_its_formula() {
    check(
        true,
        |scope| Ok(EdgeConv::new(scope, "layer", INPUTS, 3, &[5])?.with_reduce(Reduce::Sum)),
        |layer, it| layer.apply_weighted(&it.topology, it.x, it.edges.select(1, 0)),
        |it| {
            it.for_each_node(|i| {
                it.received(i, 3, |edge, j| {
                    let hidden = it.linear("layer/mlp/0", concat([it.node(i), it.node(j) - it.node(i)]));
                    it.linear("layer/mlp/1", hidden.relu()) * it.edges.select(0, edge).select(0, 0)
                })
            })
        },
    );
}

#[test]
fn pna_matches_its_formula() {
    let options = PnaOptions::default().with_aggregators(&[Aggregator::Mean, Aggregator::Var]);
    check(
        true,
        |scope| {
            Pna::new(scope, "layer", INPUTS, 3, 1.5, options.clone().with_scalers(&[Scaler::Amplification]))
        },
        |layer, it| layer.apply(&it.topology, it.x),
        |it| {
            it.for_each_node(|i| {
                let degree = it.incoming(i).len() as f32;
                let message = |j| it.linear("layer/messages/0/0", concat([it.node(i), it.node(j)]));
                let mean = it.received(i, INPUTS, |_, j| message(j) / degree);
                let variance = it.received(i, INPUTS, |_, j| (message(j) - mean).square() / degree);
                let scaled = concat([mean, variance]) * (degree.ln_1p() / 1.5);
                it.linear("layer/output", it.linear("layer/updates/0/0", concat([it.node(i), scaled])))
            })
        },
    );
}

#[test]
fn gin_and_gine_match_their_formulas() {
    check(
        true,
        |scope| Ok(Gin::new(scope, "layer", INPUTS, 3)?.with_epsilon(0.5)),
        |layer, it| layer.apply(&it.topology, it.x),
        |it| it.gin_mlp(it.for_each_node(|i| it.node(i) * 1.5 + it.received(i, INPUTS, |_, j| it.node(j)))),
    );
    check(
        true,
        |scope| Gine::new(scope, "layer", INPUTS, EDGE_INPUTS, 3),
        |layer, it| layer.apply(&it.topology, it.x, it.edges),
        |it| {
            let message = |edge, j| (it.node(j) + it.linear("layer/edges", it.edges.select(0, edge))).relu();
            it.gin_mlp(it.for_each_node(|i| it.node(i) + it.received(i, INPUTS, message)))
        },
    );
}
