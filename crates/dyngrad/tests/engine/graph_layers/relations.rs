//! The layers with types of edge against their formulas.

use dyngrad::nn::{GatedGraph, Gru, RelationalGcn, Rnn, State};
use dyngrad::{Expr, Graph, Parameters};

use super::{Example, INPUTS, RELATIONS, check, relation};
use crate::{assert_close, device, multigraph, numbers, parameters, rng, widened};

#[test]
fn relational_gcn_matches_its_formula() {
    for bases in [None, Some(2)] {
        let make = |scope: &Parameters| match bases {
            None => RelationalGcn::new(scope, "layer", INPUTS, 3, RELATIONS),
            Some(bases) => RelationalGcn::from_bases(scope, "layer", INPUTS, 3, RELATIONS, bases),
        };
        check(
            true,
            make,
            |layer, it| layer.apply(&it.relations(), it.x),
            |it| {
                let matrix = |r| match bases {
                    None => it.weight("layer/weights").select(0, r),
                    Some(_) => (it.weight("layer/coefficients").select(0, r).reshape(&[2, 1, 1])
                        * it.weight("layer/weights"))
                    .sum_axis(0),
                };
                let peers = |i, edge| {
                    it.incoming(i).iter().filter(|other| relation(other.0) == relation(edge)).count() as f32
                };
                it.for_each_node(|i| {
                    it.linear("layer/own", it.node(i))
                        + it.received(i, 3, |edge, j| {
                            it.node(j).matmul(matrix(relation(edge))) / peers(i, edge)
                        })
                })
            },
        );
    }
}

#[test]
fn gated_graph_matches_its_formula() {
    let (parameters, graph, mut rng) = (parameters(), Graph::inference(&device()), rng(2));
    let layer = GatedGraph::new(&parameters, "layer", INPUTS, RELATIONS, 2).unwrap();
    let gru = Rnn::new(&parameters, "copy", Gru::new(), &[INPUTS; 2]).unwrap();
    gru.parameters().copy_from(&parameters.scope("layer/gru")).unwrap();
    let x = graph.input(&numbers(&mut rng, 7 * INPUTS), &[7, INPUTS]);
    let it = Example { topology: multigraph(&mut rng, [7, 7, 20]), parameters, x, edges: x };
    let step = |h: Expr<'_>| {
        let h = graph.input(&h.to_vec().unwrap(), &[7, INPUTS]);
        let message = |edge, j| h.select(0, j).matmul(it.weight("layer/weights").select(0, relation(edge)));
        it.for_each_node(|i| {
            gru.step(&State::new(&graph).with_hidden([h.select(0, i)]), it.received(i, INPUTS, message))
                .output()
        })
    };
    assert_close(
        &layer.apply(&it.relations(), x).to_vec().unwrap(),
        &widened(&step(step(x)).to_vec().unwrap()),
    );
}
