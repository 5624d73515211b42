//! The layers for molecules against their formulas.

use dyngrad::concat;
use dyngrad::nn::{DirectedMpnn, Painn, SchNetInteraction};

use super::{EDGE_INPUTS, INPUTS, check};

#[test]
fn schnet_interaction_matches_its_formula() {
    check(
        true,
        |parameters| SchNetInteraction::new(parameters, "layer", INPUTS, EDGE_INPUTS),
        |layer, it| layer.apply(&it.topology, it.x, it.edges, it.geometry().0),
        |it| {
            let mlp = |first, second, x| it.linear(second, (it.linear(first, x).exp() / 2.0 + 0.5).ln());
            it.for_each_node(|node| {
                let received = it.received(node, INPUTS, |edge, source| {
                    let filter = mlp("layer/filter_hidden", "layer/filter", it.edges.select(0, edge));
                    it.linear("layer/input", it.node(source)) * filter * it.geometry().0.select(0, edge)
                });
                mlp("layer/hidden", "layer/output", received)
            })
        },
    );
}

#[test]
fn painn_matches_its_formula() {
    for has_vectors in [false, true] {
        check(
            false,
            |parameters| Painn::new(parameters, "layer", INPUTS, EDGE_INPUTS),
            |layer, it| {
                let ((envelope, directions), vectors) =
                    (it.geometry(), has_vectors.then(|| it.vectors().into()));
                let (s, v) = layer.apply(&it.topology, it.x, vectors, it.edges, envelope, directions);
                it.x.graph().concat([s.expand_dims(1), v], 1) * 0.1
            },
            |it| {
                let ((envelope, directions), graph) = (it.geometry(), it.x.graph());
                let vectors = it.vectors() * f32::from(has_vectors);
                let mlp = |name: &str, x| it.linear(name, it.linear(&format!("{name}_hidden"), x).silu());
                it.for_each_node(|node| {
                    let (mut s, mut v) = (it.node(node), vectors.select(0, node));
                    for (edge, source) in it.incoming(node) {
                        let filter =
                            it.linear("layer/filter", concat([it.edges.select(0, edge), graph.ones(&[1])]));
                        let [a, b, d] =
                            (mlp("layer/message", it.node(source)) * filter * envelope.select(0, edge))
                                .chunks();
                        (s, v) = (
                            s + a,
                            v + b * vectors.select(0, source) + d * directions.select(0, edge).expand_dims(1),
                        );
                    }
                    let [by_u, by_v] = it.linear("layer/mix", v).chunks();
                    let lengths = (by_v.square().sum_axis(0) + 1e-8).sqrt();
                    let [f, g, h] = mlp("layer/update", concat([s, lengths])).chunks();
                    graph.concat([(s + f + g * (by_u * by_v).sum_axis(0)).expand_dims(0), v + h * by_u], 0)
                        * 0.1
                })
            },
        );
    }
}

#[test]
fn directed_mpnn_matches_its_formula() {
    check(
        false,
        |scope| DirectedMpnn::new(scope, "layer", INPUTS, EDGE_INPUTS, 3, 2),
        |layer, it| layer.apply(&it.topology, it.x, it.edges),
        |it| {
            let (edges, source) =
                (0..it.topology.edge_count(), |edge: usize| it.topology.sources()[edge] as usize);
            let start = |edge| {
                (it.linear("layer/nodes", it.node(source(edge)))
                    + it.linear("layer/edges", it.edges.select(0, edge)))
                .relu()
            };
            let mut h: Vec<_> = edges.clone().map(start).collect();
            for _ in 0..2 {
                let is_onward =
                    |edge, from: usize| it.topology.reverse_edge(edge).unwrap() != Some(from as u32);
                let message =
                    |edge| it.received(source(edge), 3, |from, _| h[from] * f32::from(is_onward(edge, from)));
                h = edges
                    .clone()
                    .map(|edge| (start(edge) + it.linear("layer/message", message(edge))).relu())
                    .collect();
            }
            it.for_each_node(|i| {
                it.linear("layer/output", concat([it.node(i), it.received(i, 3, |edge, _| h[edge])])).relu()
            })
        },
    );
}
