//! Elementwise nodes that are fused outside cells behave as if they were not.

use dyngrad::host::dynet::HostedGraph;
use dyngrad::{Device, Expr, Graph, Init, Parameters};
use rand::RngExt;

use crate::{assert_close, numbers, rng, tuned, widened};

fn lstm_gates<'g>(gates: Expr<'g>, c: Expr<'g>) -> [Expr<'g>; 2] {
    let [i, f, o, u] = gates.chunks();
    let c = i.sigmoid() * u.tanh() + f.sigmoid() * c;
    [o.sigmoid() * c.tanh(), c]
}

#[test]
fn a_tree_of_operations_is_one_step() {
    let graph = Graph::inference(&tuned(|_| {}));
    let states: Vec<_> = (0..64).map(|_| lstm_gates(graph.ones(&[4 * 64]), graph.ones(&[64]))).collect();
    let drawing = graph.to_dot();
    graph.forward().unwrap();
    assert_eq!(graph.last_plan().step_count(), 1);
    assert_eq!(graph.to_dot(), drawing);
    let gate = 1.0 / (1.0 + (-1f64).exp());
    assert_close(&states[7][1].to_vec().unwrap(), &[gate * (1f64.tanh() + 1.0); 64]);
}

#[test]
fn a_hosted_read_may_stop_inside_what_was_fused() {
    let graph = HostedGraph::new(&tuned(|_| {}), || 1);
    let x = graph.ones(&[4096]);
    let (inner, between) = (x.tanh(), x.sum());
    let root = inner.exp();
    let before = root.to_vec().unwrap();
    graph.invalidate();
    assert_eq!(between.to_scalar().unwrap(), 4096.0);
    assert_close(&inner.to_vec().unwrap(), &[1f64.tanh(); 4096]);
    assert_eq!(root.to_vec().unwrap(), before);
}

/// Everything that a seeded program reads. It mostly extends its newest values, so that long trees form.
fn readings(device: &Device, seed: u64) -> Vec<Vec<f32>> {
    let (mut rng, parameters) = (rng(seed), Parameters::new(device, seed));
    let table = parameters.add_table("table", &[3, 8], Init::Normal(1.0)).unwrap();
    let weight = parameters.add("weight", &[2, 8], Init::Glorot).unwrap();
    let graph = if seed.is_multiple_of(4) { Graph::inference(device) } else { Graph::training(device, seed) };
    let (mut values, mut checkpoints, mut read) =
        (vec![graph.input(&numbers(&mut rng, 6), &[3, 2])], Vec::new(), Vec::new());
    for _ in 0..150 {
        let (last, any) = (values[values.len() - 1], values[rng.random_range(0..values.len())]);
        match rng.random_range(0..100) {
            0..25 => values.push(last.sin()),
            25..40 => values.push(last * 0.5 + 0.25),
            40..50 => values.push((last.tanh() - any) / 2.0),
            50..55 => values.push(last.dropout(0.25) * any.slice(-1, ..1).cos()),
            55..60 => values.push(last.stop_gradient().sigmoid() + last),
            60..63 => values.push(last.matmul(graph.parameter(&weight).slice(1, 3..5).matrix_transpose())),
            63..65 => values.push(
                last.matmul(graph.parameter(&weight).slice(0, ..1).slice(1, ..2).tanh().matrix_transpose())
                    * last,
            ),
            65..70 => values.extend(lstm_gates(any.matmul(&weight), last)),
            70..85 => {
                values.extend(lstm_gates(graph.lookup(&table, rng.random_range(0..3)), graph.ones(&[2])))
            }
            85..87 => read.push(last.to_vec().unwrap()),
            87 if seed.is_multiple_of(3) => read.push(any.to_vec().unwrap()),
            88..90 => checkpoints.push(graph.checkpoint().map(|()| values.len()).unwrap()),
            90 => {
                graph.revert();
                values.truncate(checkpoints.pop().unwrap_or(usize::MAX));
            }
            91 => graph.forward().map(|()| graph.invalidate()).unwrap(),
            92 => graph.forward().and_then(|()| weight.set(&numbers(&mut rng, 16))).unwrap(),
            _ => values.push(any.exp().ln_1p()),
        }
    }
    let loss = graph.sum(values.iter().rev().step_by(9).map(|value| value.sum()));
    if graph.is_training() {
        loss.backward().unwrap();
        read.extend([table.gradient().unwrap(), weight.gradient().unwrap()]);
        read.extend(values.iter().map(|value| value.gradient().unwrap()));
        loss.backward().unwrap();
        read.extend([table.gradient().unwrap(), weight.gradient().unwrap()]);
    }
    read.extend([loss].iter().chain(&values).map(|value| value.to_vec().unwrap()));
    read
}

#[test]
fn fusion_changes_no_value_or_gradient() {
    let plain = tuned(|tuning| tuning.fuse_from = usize::MAX);
    let fusing = [[0, usize::MAX], [0, 0], [12, 200]]
        .map(|limits| tuned(|tuning| [tuning.fuse_from, tuning.release_above] = limits));
    for seed in 0..crate::trials(300, 2) {
        let expected = readings(&plain, seed);
        for device in &fusing {
            readings(device, seed)
                .iter()
                .zip(&expected)
                .for_each(|(actual, expected)| assert_close(actual, &widened(expected)));
        }
    }
}

#[test]
fn reading_an_absorbed_value_or_a_gradient_leaves_later_nodes_fused() {
    let graph = Graph::training(&tuned(|_| {}), 1);
    let x = graph.full(&[4096], 0.5);
    let inner = x.tanh();
    inner.exp().sum().backward().unwrap();
    assert_close(&inner.to_vec().unwrap(), &[0.5f64.tanh(); 4096]);
    assert_eq!(graph.last_plan().step_count(), 1);
    for _ in 0..2 {
        x.sin().cos().abs().to_vec().unwrap();
        assert_eq!(graph.last_plan().step_count(), 1);
        assert_close(&inner.gradient().unwrap(), &[0.5f64.tanh().exp(); 4096]);
    }
}

#[test]
fn state_that_was_absorbed_once_is_not_absorbed_again() {
    let graph = Graph::inference(&tuned(|_| {}));
    let (gates, mut c) = (graph.ones(&[4 * 4096]), graph.ones(&[4096]));
    let steps = [(); 4].map(|()| {
        let h;
        [h, c] = lstm_gates(gates, c);
        h.to_vec().unwrap();
        graph.last_plan().step_count()
    });
    assert_eq!((steps[0], steps[3]), (1, 2), "{steps:?}");
}

#[test]
fn wanting_an_absorbed_value_leaves_its_operation_fused_with_other_readers() {
    let graph = Graph::inference(&tuned(|_| {}));
    let x = graph.full(&[4096], 0.5);
    let inner = x.tanh();
    inner.exp().to_vec().unwrap();
    inner.to_vec().unwrap();
    x.tanh().sin().to_vec().unwrap();
    assert_eq!(graph.last_plan().step_count(), 1);
}

#[test]
fn a_transpose_for_each_word_costs_no_step_and_no_memory() {
    let parameters = crate::parameters();
    let table = parameters.add_table("table", &[40, 6], Init::Normal(1.0)).unwrap();
    let hidden = numbers(&mut rng(1), 30 * 6);
    let outcomes = [0, 1, 2].map(|form| {
        parameters.clear_gradients();
        let graph = Graph::training(parameters.device(), 1);
        let (table_node, all) = (graph.parameter(&table), graph.input(&hidden, &[30, 6]));
        let shared = (form == 0).then(|| table_node.matrix_transpose());
        let loss = graph.sum((0..30).map(|word| {
            let h = all.select(0, word);
            let scores = match form {
                0 => h.matmul(shared.unwrap()),
                1 => h.matmul(table_node.matrix_transpose()),
                _ => table_node.matmul(h),
            };
            scores.cross_entropy(word)
        }));
        let value = loss.to_vec().unwrap();
        let forward = graph.last_plan().step_count();
        loss.backward().unwrap();
        assert_eq!(
            (forward, graph.last_plan().to_string().contains("transpose")),
            (3 + usize::from(form == 0), form == 0)
        );
        [value, table.gradient().unwrap(), all.gradient().unwrap()].concat()
    });
    outcomes[1..].iter().for_each(|own| assert_close(own, &widened(&outcomes[0])));
}

#[test]
fn what_each_example_makes_of_the_parameters_alone_is_computed_once() {
    let parameters = crate::parameters();
    let weight = parameters.add("weight", &[4], Init::Constant(0.5)).unwrap();
    let graph = Graph::training(parameters.device(), 1);
    let loss = graph.sum((0..10).map(|example| graph.parameter(&weight).softmax().select(0, example % 2)));
    graph.forward().unwrap();
    let plan = graph.last_plan().to_string();
    assert!(plan.starts_with("softmax arena0+0[1x4]"), "{plan}");
    loss.backward().unwrap();
    assert_close(&weight.gradient().unwrap(), &[0.625, 0.625, -0.625, -0.625]);
}

#[test]
fn a_stack_of_like_functions_is_one_step() {
    let outcomes = [0, usize::MAX].map(|fuse_from| {
        let device = crate::tuned(|tuning| tuning.fuse_from = fuse_from);
        let parameters = dyngrad::Parameters::new(&device, 1);
        let weights = parameters.add("weights", &[4, 3], dyngrad::Init::Normal(1.0)).unwrap();
        let graph = Graph::training(&device, 1);
        let rows = [0, 1, 2, 3].map(|row| graph.parameter(&weights).select(0, row));
        let scalars = rows.map(|row| row.select(0, 1));
        let parts = [0, 1, 2, 3].map(|at| rows[at] * scalars[3 - at]);
        let stacks = [
            graph.stack(parts, 0),
            graph.stack([0, 1, 1].map(|at| scalars[at] - scalars[1]), 0),
            graph.concat(rows.map(|row| row.expand_dims(0).tanh()), 0),
        ];
        let values = stacks.map(|stack| stack.to_vec().unwrap()).concat();
        let steps = graph.last_plan().step_count();
        graph.sum(stacks.map(|stack| stack.sin().sum())).backward().unwrap();
        (
            steps,
            [values, weights.gradient().unwrap(), parts[2].to_vec().unwrap(), parts[1].gradient().unwrap()]
                .concat(),
        )
    });
    assert_eq!(outcomes[0].0, 3);
    crate::assert_close(&outcomes[0].1, &crate::widened(&outcomes[1].1));
}
