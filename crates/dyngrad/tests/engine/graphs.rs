//! The life of a graph: lazy values, gradients, checkpoints, invalidation, and its text forms.

use dyngrad::nn::Linear;
use dyngrad::{Cell, Device, ErrorKind, Graph, Init, Parameters};

use crate::{assert_close, device, parameters};

#[test]
fn parameters_are_read_when_they_are_used_and_again_only_after_invalidation() {
    let parameters = parameters();
    let weight = parameters.add("w", &[1, 1], Init::Constant(1.0)).unwrap();
    let table = parameters.add_table("t", &[1, 1], Init::Constant(1.0)).unwrap();
    let graph = Graph::training(parameters.device(), 1);
    let set = |value| [&weight, &table].map(|parameter| parameter.set(&[value]).unwrap());
    set(2.0);
    let entry = graph.lookup(&table, 0);
    let early = entry.matmul(&weight);
    set(5.0);
    assert_eq!(early.to_scalar().unwrap(), 4.0);
    set(3.0);
    let late = graph.lookup(&table, 0).matmul(&weight);
    assert_eq!([early.to_scalar().unwrap(), late.to_scalar().unwrap()], [4.0, 9.0]);

    (early + late).backward().unwrap();
    assert_eq!(
        [entry.gradient().unwrap(), weight.gradient().unwrap(), table.gradient().unwrap()],
        [[2.0], [5.0], [5.0]]
    );
    graph.invalidate();
    assert_eq!(entry.gradient().unwrap_err().kind(), ErrorKind::Usage);
    assert_eq!(early.to_scalar().unwrap(), 9.0);
}

#[test]
fn backward_adds_to_parameters_but_restarts_the_nodes() {
    let parameters = parameters();
    let weight = parameters.add("w", &[2], Init::Constant(3.0)).unwrap();
    let graph = Graph::training(parameters.device(), 1);
    let (unrelated, doubled) = (graph.zeros(&[2]), graph.parameter(&weight) * 2.0);
    let loss = doubled.square().sum().reshape(&[1, 1]);
    for passes in [1.0, 2.0] {
        loss.backward().unwrap();
        assert_eq!([doubled.gradient().unwrap(), unrelated.gradient().unwrap()], [[12.0; 2], [0.0; 2]]);
        assert_eq!(
            (loss.gradient().unwrap(), weight.gradient().unwrap()),
            (vec![1.0], vec![24.0 * passes; 2])
        );
    }
}

#[test]
fn a_nan_that_the_loss_ignores_stays_out_of_the_gradients() {
    let parameters = parameters();
    let layer = Linear::new(&parameters, "layer", 1, 1).unwrap();
    let graph = Graph::training(parameters.device(), 1);
    let outputs = [1.0, f32::NAN, 2.0, f32::INFINITY, 3.0, 4.0].map(|x| layer.apply(graph.vector(&[x])));
    (outputs[0] + outputs[2]).backward().unwrap();
    assert_eq!(layer.weight().gradient().unwrap(), [3.0]);
}

#[test]
fn a_parameters_expression_has_the_gradient_of_all_its_uses() {
    for shape in [&[2][..], &[2, 1], &[2, 1, 1]] {
        let parameters = parameters();
        let table = parameters.add_table("table", shape, Init::Zeros).unwrap();
        let captured = table.clone();
        let cell = Cell::new(move |[x]| [x * &captured]);
        let graph = Graph::training(parameters.device(), 1);
        let (whole, three) = (graph.parameter(&table), graph.scalar(3.0));
        graph.forward().unwrap();
        (cell.call([three])[0].sum() + graph.lookup(&table, [1, 1]).sum()).backward().unwrap();
        assert_eq!([whole.gradient().unwrap(), table.gradient().unwrap()], [[3.0, 5.0]; 2]);
    }
}

#[test]
fn the_flat_side_of_a_clamp_stops_an_infinite_gradient() {
    let graph = Graph::training(&device(), 1);
    let x = graph.vector(&[-1.0, 4.0]);
    for clamped in [x.relu(), x.maximum(0.0), -(-x).minimum(0.0), x * graph.vector(&[0.0, 1.0])] {
        clamped.sqrt().sum().backward().unwrap();
        assert_eq!(x.gradient().unwrap(), [0.0, 0.25]);
    }
}

#[test]
fn a_search_may_revert_any_number_of_new_signatures() {
    let graph = Graph::inference(&device());
    let (cell, one) = (Cell::new(|[x]| [x.relu() + x]), graph.vector(&[1.0]));
    let kept = cell.call([one])[0];
    for parts in 1..600 {
        graph.checkpoint().unwrap();
        let joined = graph.concat(vec![cell.call([kept])[0]; parts], 0);
        assert_eq!(joined.sum().to_scalar().unwrap(), 4.0 * parts as f32);
        graph.revert();
    }
    graph.invalidate();
    assert_eq!(kept.to_scalar().unwrap(), 2.0);
}

#[test]
fn revert_and_clear_make_later_expressions_stale() {
    let graph = Graph::training(&device(), 1);
    graph.revert();
    graph.checkpoint().unwrap();
    let kept = (graph.zeros(&[64]) + 1.0).dropout(0.5);
    graph.checkpoint().unwrap();
    let (nodes, draw) = (graph.node_count(), kept.to_vec().unwrap());
    let (dropped, failed) = (kept.dropout(0.5), kept.select(0, 99));
    let dropped_draw = dropped.to_vec().unwrap();

    graph.revert();
    assert_eq!((graph.node_count(), kept.to_vec().unwrap()), (nodes, draw));
    assert_ne!(kept.dropout(0.5).to_vec().unwrap(), dropped_draw, "draws never rewind");
    for stale in [dropped, dropped.tanh(), failed] {
        assert_eq!(stale.to_vec().unwrap_err().kind(), ErrorKind::Stale);
    }
    graph.revert();
    assert_eq!((graph.node_count(), kept.shape().unwrap_err().kind()), (0, ErrorKind::Stale));

    let cleared = graph.scalar(1.0);
    graph.clear();
    assert_eq!(graph.scalar(2.0).to_scalar().unwrap(), 2.0);
    assert_eq!(cleared.to_scalar().unwrap_err().kind(), ErrorKind::Stale);
}

#[test]
fn invalidation_draws_anew_and_keeps_checkpoints() {
    let graph = Graph::training(&device(), 1);
    let ones = graph.zeros(&[64]) + 1.0;
    let early = [(); 4].map(|()| ones.dropout(0.5));
    graph.checkpoint().unwrap();
    let late = [(); 4].map(|()| ones.dropout(0.5));
    let read = || early.iter().chain(&late).map(|draw| draw.to_vec().unwrap()).collect::<Vec<_>>();
    let before = read();
    graph.invalidate();
    let after = read();
    assert!(after.iter().all(|draw| !before.contains(draw)));
    graph.revert();
    _ = ones.exp().exp().to_vec().unwrap();
    assert_eq!(early.map(|draw| draw.to_vec().unwrap()), after[..4]);
}

#[test]
fn a_chain_of_a_million_nodes_needs_no_stack() {
    let run = || {
        // This is about planning, and a GPU would take two million launches.
        let parameters = Parameters::new(&Device::cpu_with_threads(1).unwrap(), 1);
        let weight = parameters.add("w", &[], Init::Constant(1.0)).unwrap();
        let graph = Graph::training(parameters.device(), 1);
        let last = (0..1_000_000).fold(graph.scalar(0.0), |x, _| x + &weight);
        last.backward().unwrap();
        (last.to_scalar().unwrap(), weight.gradient().unwrap())
    };
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    assert_eq!(small_stack.spawn(run).unwrap().join().unwrap(), (1e6, vec![1e6]));
}

#[test]
fn long_sums_stay_accurate() {
    let graph = Graph::inference(&device());
    assert_close(&(graph.zeros(&[3_000_000]) + 0.1).mean().to_vec().unwrap(), &[0.1]);
}

#[test]
fn graphs_on_several_threads_share_a_model() {
    let parameters = Parameters::new(&Device::cpu_with_threads(2).unwrap(), 1);
    let weight = parameters.add("w", &[300, 300], Init::Constant(0.5)).unwrap();
    let captured = weight.clone();
    let cell = Cell::new(move |[x]| [x.matmul(&captured).relu()]);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..25 {
                    let graph = Graph::training(parameters.device(), 1);
                    cell.call([graph.input(&[1.0; 2400], &[8, 300])])[0].sum().backward().unwrap();
                }
            });
        }
    });
    assert_eq!(weight.gradient().unwrap(), vec![800.0; 90_000]);
}

#[test]
fn dot_keeps_names_as_text() {
    let parameters = parameters();
    let weight = parameters.add("a\"];\n&lt;\\", &[2], Init::Zeros).unwrap();
    let graph = Graph::inference(parameters.device());
    _ = (graph.parameter(&weight) * 0.5).tanh();
    let expected = r#"digraph G {
  rankdir=LR;
  nodesep=.05;
  N0 [label="v0 = parameter \"a\\\"];\\n&amp;lt;\\\\\""];
  N1 [label="v1 = 0.5"];
  N2 [label="v2 = mul(v0, v1)"];
  N0 -> N2;
  N1 -> N2;
  N3 [label="v3 = tanh(v2)"];
  N2 -> N3;
}
"#;
    assert_eq!(graph.to_dot(), expected);
}

#[test]
fn a_dump_shows_where_values_stop_being_finite() {
    let graph = Graph::training(&device(), 1);
    assert_eq!(graph.dump().unwrap(), "(Computation graph is empty)\n");
    let logarithms = graph.vector(&[1.0, -1.0, 0.0]).ln();
    logarithms.slice(0, ..1).backward().unwrap();
    _ = -logarithms;
    let expected = "\
Node 0: v0 = input [3]
  Shape: [3]
  Value: [1.0, -1.0, 0.0] valid
  Gradient: [1.0, 0.0, 0.0] valid
Node 1: v1 = ln(v0)
  Shape: [3]
  Value: [0.0, NaN, -inf] invalid: 1 NaN, 1 infinite
  Gradient: [1.0, 0.0, 0.0] valid
Node 2: v2 = slice(v1, 0, 0..1)
  Shape: [1]
  Value: [0.0] valid
  Gradient: [1.0] valid
Node 3: v3 = neg(v1)
  Shape: [3]
  Value: [-0.0, NaN, inf] invalid: 1 NaN, 1 infinite
  Gradient: (not computed)
";
    assert_eq!(graph.dump().unwrap(), expected);
}
