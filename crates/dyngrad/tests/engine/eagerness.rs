//! A program means what it would if each line ran at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use dyngrad::nn::{BatchNorm, Lstm, Rnn, State};
use dyngrad::{Cell, Expr, Graph, Init, Optimizer, Parameters, Profiler, Trainer};

use crate::{assert_close, device, failure, parameters};

fn scalars<'g>(exprs: impl IntoIterator<Item = Expr<'g>>) -> Vec<f32> {
    exprs.into_iter().map(|expr| expr.to_scalar().unwrap()).collect()
}

#[test]
fn lookups_in_many_graphs_keep_their_entries_over_many_steps() {
    let parameters = parameters();
    let table = parameters.add_table("table", &[1000, 1], Init::Zeros).unwrap();
    let mut trainer = Trainer::new(&parameters, Optimizer::sgd(1.0));
    let graphs: Vec<_> = (0..5).map(|_| Graph::inference(parameters.device())).collect();
    let mut seen = Vec::new();
    for graph in &graphs {
        seen.extend([graph.lookup(&table, 7), graphs[0].lookup(&table, 7)]);
        (-trainer.graph().lookup(&table, 7)).backward().unwrap();
        trainer.step().unwrap();
    }
    assert_eq!(scalars(seen), [0.0, 0.0, 1.0, 1.0, 2.0, 2.0, 3.0, 3.0, 4.0, 4.0]);
}

#[test]
fn a_recurrent_layer_follows_its_weights_from_step_to_step() {
    let run = |reads: bool| {
        let parameters = parameters();
        let rnn = Rnn::new(&parameters, "rnn", Lstm::new(), &[2, 3]).unwrap();
        let graph = Graph::training(parameters.device(), 0);
        let mut state = State::new(&graph);
        for step in 0..8 {
            state = rnn.step(&state, graph.ones(&[2]));
            if reads {
                graph.forward().unwrap();
            }
            let weight = parameters.iter().nth(step % 3).unwrap();
            weight
                .set(&weight.to_vec().unwrap().iter().map(|value| value + 0.25).collect::<Vec<_>>())
                .unwrap();
            parameters.set_frozen(step == 4);
        }
        state.output().sum().backward().unwrap();
        let gradients = parameters.iter().flat_map(|weight| weight.gradient().unwrap());
        gradients.chain(state.output().to_vec().unwrap()).collect::<Vec<_>>()
    };
    assert_close(&run(false), &crate::widened(&run(true)));
}

#[test]
fn running_averages_move_at_the_call() {
    let parameters = parameters();
    let norm = BatchNorm::new(&parameters, "norm", 1).unwrap().with_momentum(0.5);
    let mean = parameters.get("norm/running_mean").unwrap();
    let graph = Graph::training(parameters.device(), 0);
    let before = graph.parameter(&mean);
    _ = norm.apply(graph.input(&[2.0, 6.0], &[2, 1]));
    assert_eq!(mean.to_vec().unwrap(), [2.0]);
    let after = graph.parameter(&mean);
    mean.set(&[9.0]).unwrap();
    assert_eq!(scalars([before, after]), [0.0, 2.0]);
    assert_eq!(mean.to_vec().unwrap(), [9.0]);
}

#[test]
fn a_cell_follows_what_its_function_reads_and_has_its_effects_once() {
    let (scale, calls) = (Arc::new(AtomicU32::new(0)), Arc::new(AtomicU32::new(0)));
    let weight = parameters().add("weight", &[1], Init::Zeros).unwrap();
    let cell = Cell::new({
        let (scale, calls, weight) = (Arc::clone(&scale), Arc::clone(&calls), weight.clone());
        move |[x]| {
            calls.fetch_add(1, Relaxed);
            let y = (x * scale.load(Relaxed) as f32 + weight.to_vec().unwrap()[0]).abs();
            [if weight.is_frozen() { -y } else { y }]
        }
    });
    let (device, mut expected_calls) = (device(), 0);
    for distinct in [3, 100] {
        let graph = Graph::inference(&device);
        let (mut found, mut expected) = (Vec::new(), Vec::new());
        for call in 0..200 {
            scale.store(call % distinct, Relaxed);
            weight.set(&[(call % 2) as f32]).unwrap();
            weight.set_frozen(call % 4 == 0);
            found.extend(cell.call([graph.ones(&[1])]));
            expected.push((call % distinct + call % 2) as f32 * if call % 4 == 0 { -1.0 } else { 1.0 });
            expected_calls += 1;
        }
        assert_eq!((scalars(found), calls.load(Relaxed)), (expected, expected_calls));
    }
}

#[test]
fn the_profiler_names_the_cells_that_run_plainly() {
    let device = device();
    let fast = Cell::new(|[x]| [x.tanh().exp()]);
    let (reading, line) = (Cell::new(|[x]| [x * x.sum().to_scalar().unwrap()]), line!());
    let mixing = Cell::new(|[x]| [x - x.mean_axis(0)]);
    let profiler = Profiler::start(&device).unwrap();
    let graph = Graph::inference(&device);
    for cell in [&fast, &reading, &reading, &mixing, &fast] {
        _ = cell.call([graph.ones(&[3, 2])]);
    }
    let profile = profiler.finish();
    let [first, second] = profile.plain_cells() else { panic!("{profile}") };
    assert!(first.name.contains(&format!("eagerness.rs:{line}: it reads values")), "{profile}");
    assert!(second.name.contains("mixes rows"), "{profile}");
    assert_eq!((first.count, second.count), (2, 1));
}

#[test]
fn inference_graphs_draw_apart_and_a_program_repeats() {
    let run = || {
        let device = device();
        [(); 3].map(|()| Graph::inference(&device).random_uniform(&[4]).to_vec().unwrap())
    };
    let [a, b, c] = run();
    assert!(a != b && b != c && a != c);
    assert_eq!(run(), [a, b, c]);
}

#[test]
fn shapes_that_are_surely_mistakes_are_refused() {
    let parameters = Parameters::new(&device(), 0);
    let graph = Graph::training(parameters.device(), 0);
    let (column, vector) = (graph.ones(&[3, 1]), graph.ones(&[3]));
    for (scores, targets) in [(column, vector), (vector, column)] {
        for loss in [
            scores.binary_cross_entropy(targets),
            scores.binary_cross_entropy_with_logits(targets),
            scores.huber_loss(targets, 1.0),
            scores.poisson_loss(targets),
            scores.sparsemax_loss(targets),
            scores.margin_ranking_loss(targets, 1.0),
        ] {
            assert!(failure(loss).contains("[3, 1]") && failure(loss).contains("[3]"), "{}", failure(loss));
        }
    }
    assert_eq!(graph.ones(&[2, 3]).huber_loss(vector, 1.0).shape().unwrap(), [2, 3]);
    assert_eq!(column.margin_ranking_loss(graph.ones(&[3, 5]), 1.0).shape().unwrap(), [3, 5]);

    let norm = BatchNorm::new(&parameters, "norm", 3).unwrap();
    for one in [vector, graph.ones(&[1, 3])] {
        assert!(failure(norm.apply(one)).contains("one row has no batch statistics"));
    }
    assert!(failure(vector.take_along_axis(0, graph.vector(&[3.0]))).contains("index 3 is out of range"));
}

#[test]
fn the_weights_behind_a_cells_unused_result_are_not_stepped() {
    let parameters = parameters();
    let [used, merged, fused, earlier] = ["used", "merged", "fused", "earlier"]
        .map(|name| parameters.add(name, &[2, 2], Init::Constant(1.0)).unwrap());
    let cell = Cell::new(move |[x, y]| {
        let shared = x.matmul(&used).tanh();
        [shared.exp(), shared * x.matmul(&merged) * y.matmul(&fused)]
    });
    let mut trainer = Trainer::new(&parameters, Optimizer::sgd(0.0)).with_weight_decay(0.5);
    for (result, expected) in [(0, [0.5, 1.0, 1.0, 1.0]), (1, [0.25, 0.5, 0.5, 0.5])] {
        let graph = trainer.graph();
        let x = graph.ones(&[2]);
        graph.sum((0..3).map(|_| cell.call([x, x.matmul(&earlier)])[result].sum())).backward().unwrap();
        trainer.step().unwrap();
        assert_eq!(parameters.iter().map(|weight| weight.to_vec().unwrap()[0]).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_pure_cell_is_traced_once_for_all_graphs_and_numbers_of_rows() {
    let runs = Arc::new(AtomicU32::new(0));
    let counter = Arc::clone(&runs);
    let cell = Cell::pure(move |[x]| {
        counter.fetch_add(1, Relaxed);
        [x.square() + 1.0]
    });
    for rows in [2, 7, 1, 0] {
        let graph = Graph::inference(&device());
        assert_eq!(cell.call([graph.full(&[rows, 3], 2.0)])[0].to_vec().unwrap(), vec![5.0; 3 * rows]);
    }
    assert_eq!(runs.load(Relaxed), 2);
}

#[test]
fn a_use_while_frozen_gets_no_gradient_whatever_graph_came_before() {
    let parameters = crate::parameters();
    let weights = parameters.add("weights", &[1, 1], dyngrad::Init::Constant(1.0)).unwrap();
    let table = parameters.add_table("table", &[1, 1], dyngrad::Init::Constant(10.0)).unwrap();
    {
        // The table takes the first slot, so the second has the first binding.
        let graph = Graph::training(parameters.device(), 0);
        graph.lookup(&table, 0).matmul(&weights).to_vec().unwrap();
    }
    let graph = Graph::training(parameters.device(), 0);
    let trained = graph.vector(&[1.0]).matmul(&weights);
    weights.set_frozen(true);
    let constant = graph.parameter(&weights);
    weights.set_frozen(false);
    let frozen = graph.lookup(&table, 0).matmul(constant);
    (trained + frozen).sum().backward().unwrap();
    assert_eq!(weights.gradient().unwrap(), [1.0]);
}
