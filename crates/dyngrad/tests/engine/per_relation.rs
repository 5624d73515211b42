//! A layer for each relation of a typed graph, against the same layers called one by one.

use dyngrad::nn::{
    EdgeConv, Gat, GatV2, Gcn, Gin, GraphSage, GraphSageOptions, GraphTransformer, PerRelation, Pna,
    PnaOptions,
};
use dyngrad::{Expr, Graph, Parameters, Reduce, Topology, TypedTopology};

use crate::{assert_close, failure, multigraph, numbers, parameters, rng, widened};

const WIDTHS: [(&str, usize); 3] = [("user", 4), ("movie", 5), ("tag", 2)];

fn width(name: &str) -> usize {
    WIDTHS.iter().find(|(own, _)| *own == name).unwrap().1
}

fn with_random_edges(typed: TypedTopology, names: (&str, &str, &str), count: usize) -> TypedTopology {
    let [from, to] = [names.0, names.2].map(|name| typed.nodes(name).unwrap().node_count());
    let edges = multigraph(&mut rng(count as u64), [from, to, count]);
    typed.with_relation(names, edges.sources(), edges.targets()).unwrap()
}

/// One relation is empty, and none leads to the tags.
fn movies() -> TypedTopology {
    let relations = [
        (("user", "rates", "movie"), 12),
        (("movie", "rated_by", "user"), 11),
        (("user", "knows", "user"), 6),
        (("tag", "marks", "movie"), 0),
    ];
    let nodes = TypedTopology::new([("user", 5), ("movie", 7), ("tag", 3)]).unwrap();
    relations.into_iter().fold(nodes, |typed, (names, count)| with_random_edges(typed, names, count))
}

fn sage(parameters: &Parameters, typed: &TypedTopology) -> PerRelation<GraphSage> {
    PerRelation::new(parameters, "layer", typed, |parameters, name, (source, _, target)| {
        let options = GraphSageOptions::default().with_target_inputs(width(target));
        GraphSage::from_options(parameters, name, width(source), 3, options)
    })
    .unwrap()
}

fn features<'g>(graph: &'g Graph, typed: &TypedTopology, width: impl Fn(&str) -> usize) -> Vec<Expr<'g>> {
    let rows = |(name, count): (&String, usize)| {
        graph.input(&numbers(&mut rng(count as u64), count * width(name)), &[count, width(name)])
    };
    typed.node_types().iter().zip(typed.node_counts()).map(rows).collect()
}

#[test]
fn values_and_gradients_are_those_of_the_formula() {
    for combine in [Reduce::Sum, Reduce::Mean, Reduce::Max, Reduce::Min, Reduce::Product] {
        let (parameters, typed) = (parameters(), movies());
        let layer = sage(&parameters, &typed).with_combine(combine);
        let [wrapped, by_hand] = [true, false].map(|is_wrapped| {
            let graph = Graph::training(parameters.device(), 1);
            let x = features(&graph, &typed, width);
            let one = |name: &str, edges: &Topology, from: usize, to: usize| {
                let weight = |part| parameters.get(&format!("layer/{name}/{part}")).unwrap();
                x[to].affine(&weight("own/weight"), &weight("own/bias"))
                    + x[from].aggregate(edges, Reduce::Mean).matmul(&weight("neighbors/weight"))
            };
            let of = |name: &str, from, to| {
                one(name, typed.edges(name.split('/').nth(1).unwrap()).unwrap(), from, to)
            };
            let join = |a, b| match combine {
                Reduce::Sum => a + b,
                Reduce::Mean => (a + b) / 2.0,
                Reduce::Max => Expr::maximum(a, b),
                Reduce::Min => Expr::minimum(a, b),
                _ => a * b,
            };
            let y = match is_wrapped {
                true => layer
                    .apply(&typed, &x, |layer, input| layer.apply(input.topology, input.features()))
                    .unwrap(),
                false => vec![
                    join(of("movie/rated_by/user", 1, 0), of("user/knows/user", 0, 0)),
                    join(of("user/rates/movie", 0, 1), of("tag/marks/movie", 2, 1)),
                    one("tag/self/tag", typed.nodes("tag").unwrap(), 2, 2),
                ],
            };
            let y = graph.concat(y, 0);
            parameters.clear_gradients();
            y.sin().sum().backward().unwrap();
            let gradients = parameters.iter().flat_map(|parameter| parameter.gradient().unwrap());
            y.to_vec().unwrap().into_iter().chain(gradients).collect::<Vec<_>>()
        });
        assert_close(&wrapped, &widened(&by_hand));
    }
}

/// The steps of the forward pass of two layers, and those of the backward pass.
fn step_counts<Layer>(
    typed: &TypedTopology,
    build: impl Fn(&Parameters, &str) -> dyngrad::Result<Layer>,
    call: impl for<'g> Fn(&Layer, dyngrad::nn::RelationInput<'_, 'g>) -> Expr<'g>,
) -> [usize; 2] {
    let parameters = parameters();
    let graph = Graph::training(parameters.device(), 1);
    let (mut x, mut forward) = (features(&graph, typed, |_| 8), 0);
    for name in ["first", "second"] {
        let layer = PerRelation::new(&parameters, name, typed, |parameters, name, _| build(parameters, name))
            .unwrap();
        x = layer.apply(typed, &x, &call).unwrap().into_iter().map(Expr::relu).collect();
        // A layer with batch norm has been computed already.
        forward += graph.last_plan().step_count();
    }
    let loss = graph.concat(x, 0).sum();
    loss.to_scalar().unwrap();
    forward += graph.last_plan().step_count();
    loss.backward().unwrap();
    [forward, graph.last_plan().step_count()]
}

/// So many relations from the type `a` to the type `target`.
fn with_relations(count: usize, target: &str) -> TypedTopology {
    (0..count).fold(TypedTopology::new([("a", 6), ("b", 9)]).unwrap(), |typed, number| {
        with_random_edges(typed, ("a", &number.to_string(), target), 12 + number % 3)
    })
}

#[test]
fn the_steps_do_not_grow_with_the_relations() {
    macro_rules! check {
        ($layer:ident($($size:expr),*)) => {
            for target in ["a", "b"] {
                let [two, twenty] = [2, 20].map(|count| {
                    step_counts(
                        &with_relations(count, target),
                        |parameters, name| $layer::new(parameters, name, $($size),*),
                        |layer, input| layer.apply(input.topology, input.features()),
                    )
                });
                // More is fused in a larger graph, so it may even take fewer.
                let name = stringify!($layer);
                assert!(twenty[0] <= two[0] && twenty[1] <= two[1], "{name} into {target}: {two:?}, {twenty:?}");
            }
        };
    }
    check!(GraphSage(8, 8));
    check!(Gcn(8, 8));
    check!(Gat(8, 4, 2));
    check!(GatV2(8, 4, 2));
    check!(GraphTransformer(8, 4, 2));
    check!(Gin(8, 8));
    check!(EdgeConv(8, 8, &[8]));
    check!(Pna(8, 8, 1.0, PnaOptions::default()));
}

#[test]
fn input_that_does_not_fit_is_named_and_records_nothing() {
    let (parameters, typed) = (parameters(), movies());
    let (layer, graph) = (sage(&parameters, &typed), Graph::inference(parameters.device()));
    let x = features(&graph, &typed, width);
    let message = |typed: &TypedTopology, x: &[Expr<'_>]| {
        let outcome = layer.apply(typed, x, |layer, input| layer.apply(input.topology, input.features()));
        outcome.unwrap_err().message().to_owned()
    };
    let (narrow, before) = (graph.zeros(&[3, 1]), graph.node_count());
    let expected =
        r#"per_relation: there are features for 2 types; expected them for ["user", "movie", "tag"]"#;
    assert_eq!(message(&typed, &x[..2]), expected);
    let expected = r#"per_relation: the features of "movie" are [5, 4]; expected 7 rows"#;
    assert_eq!(message(&typed, &[x[0], x[0], x[2]]), expected);
    assert!(message(&typed, &[x[0], x[1], narrow]).contains("layer/tag/marks/movie/neighbors/weight"));
    assert!(message(&typed.clone().with_reverses().unwrap(), &x).contains("rev_rates"));
    assert_eq!(graph.node_count(), before);

    let alone = GraphSage::new(&parameters, "alone", 4, 3).unwrap();
    let expected = "graph_sage: the targets' features have 5 rows, but the graph has 7 target nodes";
    assert_eq!(failure(alone.apply(typed.edges("rates").unwrap(), (x[0], x[0]))), expected);
}
