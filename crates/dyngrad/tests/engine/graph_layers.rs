//! The graph layers against their formulas, written out node by node, and batch norm.

use dyngrad::nn::{
    Aggregator, BatchNorm, DirectedMpnn, EdgeConv, Gat, GatV2, GatedGraph, Gcn, Gin, Gine, GraphSage,
    GraphTransformer, Gru, Painn, Pna, PnaOptions, RelationalGcn, Relations, Rnn, Scaler, SchNetInteraction,
    State, TopKPooling,
};
use dyngrad::{Expr, Graph, Optimizer, Parameters, Reduce, SparseMatrix, Topology, Trainer, concat};
use rand::RngExt;

use crate::derivatives::assert_recorded;
use crate::{assert_close, device, failure, is_close, multigraph, numbers, parameters, rng, widened};

const INPUTS: usize = 4;
const EDGE_INPUTS: usize = 2;
const RELATIONS: usize = 3;

struct Example<'g> {
    topology: Topology,
    parameters: Parameters,
    x: Expr<'g>,
    edges: Expr<'g>,
}

impl<'g> Example<'g> {
    fn weight(&self, name: &str) -> Expr<'g> {
        self.x.graph().parameter(&self.parameters.get(name).unwrap())
    }

    fn linear(&self, name: &str, input: Expr<'g>) -> Expr<'g> {
        let product = input.matmul(self.weight(&format!("{name}/weight")));
        self.parameters.get(&format!("{name}/bias")).map_or(product, |bias| product + &bias)
    }

    fn node(&self, node: usize) -> Expr<'g> {
        self.x.select(0, node)
    }

    /// The id and source of each edge into `node`.
    fn incoming(&self, node: usize) -> Vec<(usize, usize)> {
        let edges =
            (0..self.topology.edge_count()).filter(|&edge| self.topology.targets()[edge] as usize == node);
        edges.map(|edge| (edge, self.topology.sources()[edge] as usize)).collect()
    }

    /// The sum of `message(edge, source)` over the edges into `node`.
    fn received(&self, node: usize, width: usize, message: impl Fn(usize, usize) -> Expr<'g>) -> Expr<'g> {
        self.incoming(node)
            .into_iter()
            .fold(self.x.graph().zeros(&[width]), |sum, (edge, source)| sum + message(edge, source))
    }

    fn for_each_node(&self, row: impl Fn(usize) -> Expr<'g>) -> Expr<'g> {
        self.x.graph().stack((0..self.topology.target_count()).map(row), 0)
    }

    fn relations(&self) -> Relations {
        let types: Vec<_> = (0..self.topology.edge_count()).map(relation).collect();
        Relations::new(&self.topology, &types, RELATIONS).unwrap()
    }

    /// An envelope and a direction for each edge. Any numbers will do.
    fn geometry(&self) -> (Expr<'g>, Expr<'g>) {
        (self.edges.select(1, 0).cos(), concat([self.edges, self.edges.slice(1, 1..).sin()]))
    }

    /// Three rows for each node.
    fn vectors(&self) -> Expr<'g> {
        self.x.graph().stack([self.x.sin(), self.x.cos(), -self.x], 1)
    }

    fn gin_mlp(&self, total: Expr<'g>) -> Expr<'g> {
        let hidden = self.linear("layer/hidden", total);
        let normalised = (hidden - hidden.mean_axis(0)) / (hidden.var_axis(0) + 1e-5).sqrt();
        self.linear(
            "layer/output",
            (normalised * self.weight("layer/norm/gain") + self.weight("layer/norm/bias")).relu(),
        )
    }
}

/// Type 1 never occurs.
fn relation(edge: usize) -> usize {
    edge % 2 * 2
}

/// Checks values and gradients on a multigraph, and on a block if the layer takes one.
fn check<L>(
    takes_blocks: bool,
    make: impl Fn(&Parameters) -> dyngrad::Result<L>,
    apply: impl for<'g> Fn(&L, &Example<'g>) -> Expr<'g>,
    formula: impl for<'g> Fn(&Example<'g>) -> Expr<'g>,
) {
    let mut rng = rng(1);
    for [sources, targets, edges] in [[8, 8, 24], [5, 5, 0], [9, if takes_blocks { 4 } else { 9 }, 20]] {
        let (parameters, graph) = (parameters(), Graph::training(&device(), 1));
        let layer = make(&parameters).unwrap();
        for parameter in parameters.iter().filter(|parameter| !parameter.is_frozen()) {
            let values = (0..parameter.shape().iter().product()).map(|_: usize| rng.random_range(-0.6..0.6));
            parameter.set(&values.collect::<Vec<_>>()).unwrap();
        }
        let topology = multigraph(&mut rng, [sources, targets, edges]);
        let [x, edges] = [[sources, INPUTS], [edges, EDGE_INPUTS]]
            .map(|shape| graph.input(&numbers(&mut rng, shape[0] * shape[1]), &shape));
        let example = Example { topology, parameters: parameters.clone(), x, edges };
        let [actual, expected] = [apply(&layer, &example), formula(&example)].map(|y| {
            parameters.clear_gradients();
            let trained = parameters.iter().filter(|own| !own.is_frozen()).map(|own| graph.parameter(&own));
            let (variables, loss) = (Vec::from_iter(trained.chain([x, edges])), y.sin().sum());
            loss.backward().unwrap();
            assert_recorded(loss, &variables);
            let read = [y.to_vec(), x.gradient(), edges.gradient()]
                .into_iter()
                .chain(parameters.iter().map(|own| own.gradient()));
            (y.shape().unwrap(), read.flat_map(Result::unwrap).collect::<Vec<f32>>())
        });
        assert_eq!(actual.0, expected.0);
        assert!(is_close(&actual.1, &widened(&expected.1), 1e-4), "got {actual:?}, expected {expected:?}");
    }
}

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

#[test]
fn batch_norm_trains_on_its_rows_and_infers_with_running_averages() {
    let parameters = parameters();
    let norm = BatchNorm::new(&parameters, "norm", 2).unwrap().with_epsilon(0.0).with_momentum(0.5);
    let mut trainer = Trainer::new(&parameters, Optimizer::sgd(0.0)).with_weight_decay(0.0);
    let averages = || {
        ["mean", "variance"]
            .map(|name| parameters.get(&format!("norm/running_{name}")).unwrap().to_vec().unwrap())
    };
    let apply = |graph: &Graph| norm.apply(graph.input(&[1.0, 10.0, 3.0, 2.0], &[2, 2])).to_vec().unwrap();
    assert_close(&apply(&trainer.graph()), &[-1.0, 1.0, 1.0, -1.0]);
    // The means are 2 and 6, and the unbiased variances 2 and 32.
    let moved = [vec![1.0, 3.0], vec![1.5, 16.5]];
    assert_eq!(averages(), moved);
    let bad = trainer.graph();
    assert!(norm.apply(bad.input(&[1.0, f32::NAN, 2.0, 0.0], &[2, 2])).to_vec().unwrap()[1].is_nan());
    assert_eq!(averages(), moved);
    let inferred = [0.0, 7.0 / 16.5f64.sqrt(), 2.0 / 1.5f64.sqrt(), -1.0 / 16.5f64.sqrt()];
    assert_close(&apply(&Graph::inference(&device())), &inferred);
    parameters.set_frozen(true);
    assert_close(&apply(&trainer.graph()), &inferred);
    assert_close(&norm.apply(trainer.graph().vector(&[1.0, 10.0])).to_vec().unwrap(), &inferred[..2]);
    parameters.set_frozen(false);
    trainer = trainer.with_weight_decay(0.5);
    norm.clone().with_momentum(0.0).apply(trainer.graph().ones(&[2, 2]).noise(1.0)).sum().backward().unwrap();
    trainer.step().unwrap();
    assert_eq!(averages(), moved);
}
