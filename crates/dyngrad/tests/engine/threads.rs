//! Recording, planning and independent steps on several threads give the bits of one thread, and the results of plain loops.

use std::panic::{AssertUnwindSafe, catch_unwind};

use dyngrad::host::testing::Tuning;
use dyngrad::nn::{BatchNorm, BiRnn, Gcn, Gru, Linear, Lstm, Rnn, State};
use dyngrad::{Device, Direction, ErrorKind, Expr, Graph, Init, Optimizer, Parameters, Trainer, concat};
use rand::RngExt;

use crate::models::{self, Model};
use crate::{assert_close, device_with, is_close, multigraph, numbers, parameters, rng, widened};

/// Recurrences that a user writes out, from a state that both directions share, with an index that is computed between them.
fn by_hand(parameters: &Parameters, width: usize) -> Model {
    let words = parameters.add_table("words", &[50, width], Init::Normal(1.0)).unwrap();
    let start = parameters.add("start", &[width], Init::Normal(1.0)).unwrap();
    let layers =
        ["a", "b", "c", "d"].map(|name| Rnn::new(parameters, name, Gru::new(), &[width; 2]).unwrap());
    Box::new(move |graph, example| {
        let mut rng = rng(example);
        let mut values = Vec::from_iter(
            (0..rng.random_range(1..20)).map(|_| graph.lookup(&words, rng.random_range(0..50))),
        );
        for (layer, pair) in layers.chunks(2).enumerate() {
            let first = if layer == 0 {
                State::new(graph)
            } else {
                State::new(graph).with_hidden([graph.parameter(&start)])
            };
            let (mut ahead, mut behind, inputs) = (first.clone(), first, values.clone());
            for (early, late) in (0..inputs.len()).zip((0..inputs.len()).rev()) {
                (ahead, behind) = (pair[0].step(&ahead, inputs[early]), pair[1].step(&behind, inputs[late]));
                values[early] += ahead.output().dropout(0.1);
                values[late] += behind.output();
            }
            let chosen = values[0].slice(0, ..2).argmax(0);
            values[0] += graph.lookup(&words, chosen);
        }
        graph.stack(values, 0).sin().sum()
    })
}

/// Each kind of node that refers to a table of its graph.
fn mixed(parameters: &Parameters, width: usize) -> Model {
    let words = parameters.add_table("words", &[50, width], Init::Normal(1.0)).unwrap();
    let both = BiRnn::new(parameters, "both", Gru::new(), &[width; 2]).unwrap().with_dropout(0.2, 0.1);
    let (gcn, frozen) = (
        Gcn::new(parameters, "gcn", 2 * width, 3).unwrap(),
        Linear::new(parameters, "frozen", 3, 3).unwrap(),
    );
    frozen.weight().set_frozen(true);
    Box::new(move |graph, example| {
        let (mut rng, count) = (rng(example), 2 + example as usize % 7);
        let (edges, ids) = (
            multigraph(&mut rng, [count, count, 9]),
            Vec::from_iter((0..count).map(|_| rng.random_range(0..50))),
        );
        let inputs =
            graph.lookup(&words, &ids) + graph.input(&numbers(&mut rng, count * width), &[count, width]);
        let states = graph.stack(both.run((0..count).map(|row| inputs.select(0, row))), 0);
        let scores = frozen.apply(gcn.apply(&edges, states.dropout(0.3)));
        scores.cross_entropy(scores.argmin(-1)).sum() + scores.square().sum().grad(states).sum()
    })
}

const MODELS: [fn(&Parameters, usize) -> Model; 4] = [models::tagger, models::tree, by_hand, mixed];

fn batch_loss<'g>(graph: &'g Graph, model: &Model, examples: u64) -> Expr<'g> {
    graph.sum(graph.par_map(0..examples, |graph, example| Ok(model(graph, example))).unwrap())
}

fn gradients(parameters: &Parameters) -> Vec<f32> {
    let all = parameters.iter().flat_map(|own| own.gradient().unwrap()).collect();
    parameters.clear_gradients();
    all
}

#[test]
fn training_gives_the_same_bits_on_any_number_of_threads() {
    let tight = Tuning { release_above: 2000, deferred_gradients: 5000, ..Tuning::default() };
    for (model, tuning) in (0..MODELS.len()).flat_map(|model| [(model, Tuning::default()), (model, tight)]) {
        let outcomes = [1, 2, 3, 16, 64].map(|threads| {
            let parameters = Parameters::new(&tuning.device(threads).unwrap(), 1);
            let (model, mut values) = (MODELS[model](&parameters, 64), Vec::new());
            let mut trainer = Trainer::new(&parameters, Optimizer::adam(0.01)).with_clipping(1.0);
            for step in 0..3 {
                let graph = trainer.graph();
                let loss = batch_loss(&graph, &model, 24);
                // A backward pass that was planned early is used at once, after a read, or never.
                values.extend((step > 0).then(|| loss.to_scalar().unwrap()));
                if step == 2 { loss.square() } else { loss }.backward().unwrap();
                trainer.step().unwrap();
            }
            values.extend(parameters.iter().flat_map(|own| own.to_vec().unwrap()));
            Vec::from_iter(values.into_iter().map(f32::to_bits))
        });
        let differences =
            outcomes.each_ref().map(|own| own.iter().zip(&outcomes[0]).position(|(a, b)| a != b));
        assert_eq!(differences, [None; 5], "model {model}, {tuning:?}");
    }
}

#[test]
fn inference_that_releases_values_gives_the_same_bits_on_any_number_of_threads() {
    for make in &MODELS[..3] {
        let losses = [(1, usize::MAX), (1, 0), (2, 0), (16, 3000)].map(|(threads, release_above)| {
            let parameters =
                Parameters::new(&Tuning { release_above, ..Tuning::default() }.device(threads).unwrap(), 1);
            batch_loss(&Graph::inference(parameters.device()), &make(&parameters, 16), 24)
                .to_scalar()
                .unwrap()
        });
        assert_eq!(losses, [losses[0]; 4]);
    }
}

#[test]
fn par_map_gives_the_values_draws_and_steps_of_a_loop() {
    for make in MODELS {
        let parameters = Parameters::new(&device_with(Tuning::default(), 3), 1);
        let model = make(&parameters, 4);
        let [(values, steps), (expected, fewest)] = [true, false].map(|is_parallel| {
            let graph = Graph::training(parameters.device(), 1);
            let before = model(&graph, 99);
            let losses = match is_parallel {
                true => graph.par_map(0..20, |graph, example| Ok(model(graph, example))).unwrap(),
                false => (0..20).map(|example| model(&graph, example)).collect(),
            };
            let all = graph.stack(losses.into_iter().chain([before, model(&graph, 100)]), 0);
            let (values, steps) = (all.to_vec().unwrap(), graph.last_plan().step_count());
            all.sum().backward().unwrap();
            ([values, gradients(&parameters)], steps)
        });
        values
            .iter()
            .zip(&expected)
            .for_each(|(own, expected)| assert!(is_close(own, &widened(expected), 1e-4)));
        assert_eq!(steps, fewest);
    }
}

#[test]
fn par_map_means_the_weights_as_they_were() {
    let parameters = parameters();
    let (table, scale) = (
        parameters.add_table("table", &[9, 1], Init::Constant(2.0)).unwrap(),
        parameters.add("scale", &[], Init::Constant(3.0)).unwrap(),
    );
    let graph = Graph::training(parameters.device(), 1);
    let products =
        || graph.sum(graph.par_map(0..9, |graph, row| Ok(graph.lookup(&table, row).sum() * &scale)).unwrap());
    let (old, substituted) = (products(), graph.substitute([(&scale, graph.scalar(1.0))], products).unwrap());
    table.set(&[1.0; 9]).unwrap();
    scale.set(&[5.0]).unwrap();
    assert_eq!(graph.stack([old, substituted, products()], 0).to_vec().unwrap(), [54.0, 18.0, 45.0]);
    let nested = graph.par_map(0..3, |graph, row| {
        Ok(graph.sum(graph.par_map(0..=row, |graph, _| Ok(graph.parameter(&scale)))?))
    });
    assert_eq!(graph.stack(nested.unwrap(), 0).to_vec().unwrap(), [5.0, 10.0, 15.0]);
    assert!(graph.par_map(0..0, |graph, _| Ok(graph.scalar(1.0))).unwrap().is_empty());
}

#[test]
fn a_par_map_follows_changes_that_its_function_makes() {
    let parameters = parameters();
    let (table, scale) = (
        parameters.add_table("table", &[9, 1], Init::Constant(2.0)).unwrap(),
        parameters.add("scale", &[], Init::Constant(3.0)).unwrap(),
    );
    let graph = Graph::training(parameters.device(), 1);
    let results = graph.par_map([()], |graph, ()| {
        let product = || graph.lookup(&table, 0).sum() * &scale;
        scale.set_frozen(true);
        let frozen = product();
        scale.set_frozen(false);
        let old = product();
        graph.checkpoint()?;
        table.set(&[1.0; 9]).and_then(|()| scale.set(&[5.0]))?;
        let new = product();
        [Graph::revert, Graph::clear, Graph::invalidate].iter().for_each(|change| change(graph));
        Ok(graph.stack([frozen, old, new], 0))
    });
    let all = results.unwrap()[0];
    all.sum().backward().unwrap();
    assert_eq!((all.to_vec().unwrap(), scale.gradient().unwrap()), (vec![6.0, 6.0, 5.0], vec![3.0]));
}

#[test]
fn the_first_failure_of_a_par_map_comes_out_and_leaves_no_node() {
    let parameters = Parameters::new(&Device::cpu_with_threads(4).unwrap(), 1);
    let (graph, norm) =
        (Graph::training(parameters.device(), 1), BatchNorm::new(&parameters, "norm", 2).unwrap());
    let kept = graph.vector(&[1.0, 2.0]);
    let wrong =
        graph.par_map(0..40, |graph, len| Ok(graph.ones(&[len.max(20)]) + graph.ones(&[20]))).unwrap_err();
    assert_eq!(wrong.message(), "add: shapes [21] and [20] do not broadcast");
    let read = graph.par_map(0..9, |graph, _| graph.scalar(1.0).to_scalar().map(|value| graph.scalar(value)));
    let normed = graph.par_map(0..9, |graph, _| Ok(norm.apply(graph.ones(&[3, 2]))));
    for error in [read, normed].map(Result::unwrap_err) {
        assert!(error.kind() == ErrorKind::Usage && error.message().ends_with("use map"), "{error}");
    }
    let panicking =
        || graph.par_map(0..40, |graph, at| if at < 30 { Ok(graph.scalar(1.0)) } else { panic!("at {at}") });
    assert_eq!(
        *catch_unwind(AssertUnwindSafe(panicking)).unwrap_err().downcast::<String>().unwrap(),
        "at 30"
    );
    assert_eq!((graph.node_count(), kept.to_vec().unwrap()), (1, vec![1.0, 2.0]));
}

#[test]
fn stacked_layers_that_share_a_signature_take_the_steps_that_they_would_alone() {
    let steps = |layers: usize| {
        let (parameters, mut rng) = (parameters(), rng(1));
        let both = BiRnn::new(&parameters, "both", Lstm::new(), &vec![4; layers + 1]).unwrap();
        let graph = Graph::inference(parameters.device());
        for len in [9, 30, 17] {
            let mut values = Vec::from_iter((0..len).map(|_| graph.vector(&numbers(&mut rng, 4))));
            for [forward, backward] in both.layers() {
                let (ahead, behind) = (forward.run(&values), backward.run(values.iter().rev()));
                values =
                    ahead.into_iter().zip(behind.into_iter().rev()).map(<[_; 2]>::from).map(concat).collect();
            }
        }
        graph.forward().unwrap();
        graph.last_plan().step_count()
    };
    assert_eq!(steps(4), 4 * steps(1));
}

#[test]
fn a_loss_that_was_read_has_its_gradient_after_any_change_to_the_graph() {
    let parameters = Parameters::new(&device_with(Tuning::default(), 2), 1);
    let model = models::tree(&parameters, 4);
    let lstm = Rnn::new(&parameters, "lstm", Lstm::new(), &[4, 4]).unwrap();
    let changes: [&dyn Fn(&Graph); 4] = [
        &|_| {},
        &|graph| {
            _ = lstm.scan(&State::new(graph), graph.ones(&[900, 4]), Direction::Forward).0.to_vec().unwrap()
        },
        &|graph| graph.revert(),
        &|graph| graph.invalidate(),
    ];
    let all = changes.map(|change| {
        let graph = Graph::training(parameters.device(), 1);
        let loss = batch_loss(&graph, &model, 16);
        loss.to_scalar().unwrap();
        graph.checkpoint().unwrap();
        change(&graph);
        (0..2).for_each(|_| loss.backward().unwrap());
        gradients(&parameters)
    });
    all.iter().for_each(|own| assert_close(own, &widened(&all[0])));
}
