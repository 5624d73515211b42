//! Initial values, optimisers and the trainer.

use dyngrad::{ErrorKind, Graph, Init, Optimizer, Parameter, Parameters, Schedule, Trainer};

use crate::{assert_close, device, parameters};

/// Gives `parameter` this gradient.
fn push_gradient(parameters: &Parameters, parameter: &Parameter, gradient: &[f32]) {
    let graph = Graph::training(parameters.device(), 1);
    (graph.input(gradient, parameter.shape()) * parameter).sum().backward().unwrap();
}

/// A rule over one weight: from its running values, the step number and the gradient, to the change.
type Formula = fn(&mut [f64; 3], i32, f64) -> f64;

#[test]
fn optimisers_follow_their_formulas_for_weights_and_for_table_entries() {
    let rules: [(Optimizer, Formula); _] = [
        (Optimizer::sgd(0.1), |_, _, g| 0.1 * g),
        (Optimizer::momentum(0.1, 0.7), |[v, ..], _, g| {
            *v = 0.7 * *v + 0.1 * g;
            *v
        }),
        (Optimizer::rmsprop(0.1).with_rho(0.6), |[a, ..], _, g| {
            *a = 0.6 * *a + 0.4 * g * g;
            0.1 * g / a.sqrt()
        }),
        (Optimizer::adadelta(0.5).with_epsilon(0.01), |[a, b, _], _, g| {
            *a = 0.95 * *a + 0.05 * g * g;
            let d = g * (*b + 0.01).sqrt() / (*a + 0.01).sqrt();
            *b = 0.95 * *b + 0.05 * d * d;
            0.5 * d
        }),
        (Optimizer::amsgrad(0.1).with_betas(0.8, 0.5), |[m, v, largest], t, g| {
            (*m, *v) = (0.8 * *m + 0.2 * g, 0.5 * *v + 0.5 * g * g);
            *largest = largest.max(*v);
            0.1 * (1.0 - 0.5f64.powi(t)).sqrt() / (1.0 - 0.8f64.powi(t)) * *m / (largest.sqrt() + 1e-8)
        }),
        (Optimizer::adagrad(0.1).with_epsilon(0.01), |[a, ..], _, g| {
            *a += g * g;
            0.1 * g / (*a + 0.01).sqrt()
        }),
        (Optimizer::adam(0.1).with_betas(0.8, 0.9), |[m, v, _], t, g| {
            (*m, *v) = (0.8 * *m + 0.2 * g, 0.9 * *v + 0.1 * g * g);
            0.1 * (1.0 - 0.9f64.powi(t)).sqrt() / (1.0 - 0.8f64.powi(t)) * *m / (v.sqrt() + 1e-8)
        }),
    ];
    for (optimizer, formula) in rules {
        let parameters = parameters();
        let mut trainer = Trainer::new(&parameters, optimizer.with_l2(0.01));
        let weight = parameters.add("added later", &[1], Init::Constant(1.0)).unwrap();
        let table = parameters.add_table("table", &[3, 1], Init::Constant(1.0)).unwrap();
        let (mut expected, mut running) = (1.0, [0.0; 3]);
        for (step, gradient) in (1..).zip([0.5, -2.0, 0.0, 3.0]) {
            let graph = trainer.graph();
            ((graph.lookup(&table, [1, 1]).mean() + &weight) * gradient).backward().unwrap();
            trainer.step().unwrap();
            expected -= formula(&mut running, step, f64::from(gradient) + 0.01 * expected);
            assert_close(&weight.to_vec().unwrap(), &[expected]);
            assert_close(&table.to_vec().unwrap(), &[1.0, expected, 1.0]);
            assert_eq!((weight.gradient().unwrap(), table.gradient().unwrap()), (vec![0.0], vec![0.0; 3]));
        }
    }
}

#[test]
fn a_table_that_is_also_used_whole_is_updated_whole() {
    let parameters = parameters();
    let table = parameters.add_table("tied", &[2, 2], Init::Constant(1.0)).unwrap();
    let mut trainer = Trainer::new(&parameters, Optimizer::sgd(0.25));
    let graph = trainer.graph();
    let scores = graph.lookup(&table, 1).matmul(&table);
    scores.select(0, 0).backward().unwrap();
    trainer.step().unwrap();
    assert_eq!(table.to_vec().unwrap(), [0.75, 1.0, 0.5, 0.75]);

    // The first graph still holds the table, so this update must not change it in place.
    let held = graph.parameter(&table);
    graph.lookup(&table, 0).sum().backward().unwrap();
    trainer.step().unwrap();
    assert_eq!(
        [table.to_vec().unwrap(), held.to_vec().unwrap()],
        [[0.5, 0.75, 0.5, 0.75], [0.75, 1.0, 0.5, 0.75]]
    );
    assert_eq!(graph.vector(&[1.0, 1.0]).matmul(&table).to_vec().unwrap(), [1.0, 1.5]);
}

#[test]
fn clipping_scales_by_the_joint_norm_and_ignores_frozen_parameters() {
    let parameters = parameters();
    let [a, b, frozen] = ["a", "b", "frozen"].map(|name| parameters.add(name, &[1], Init::Zeros).unwrap());
    let mut trainer = Trainer::new(&parameters, Optimizer::sgd(1.0)).with_clipping(1.0);
    for (parameter, gradient) in [(&a, 3e30), (&b, 4e30), (&frozen, 9e30)] {
        push_gradient(&parameters, parameter, &[gradient]);
    }
    frozen.set_frozen(true);
    trainer.step().unwrap();
    push_gradient(&parameters, &frozen, &[1.0]);
    assert_close(
        &[a.to_vec().unwrap(), b.to_vec().unwrap(), frozen.to_vec().unwrap(), frozen.gradient().unwrap()]
            .concat(),
        &[-0.6, -0.8, 0.0, 0.0],
    );
    push_gradient(&parameters, &a, &[0.5]);
    trainer.step().unwrap();
    assert_close(&a.to_vec().unwrap(), &[-1.1]);
    assert_eq!((trainer.clipped_steps(), trainer.steps()), (1, 2));
}

#[test]
fn scopes_exceptions_and_the_rate_scale_choose_each_step() {
    let parameters = parameters();
    let scope = parameters.scope("part");
    let all = [(&scope, "a"), (&scope, "b"), (&parameters, "partner")]
        .map(|(owner, name)| owner.add(name, &[1], Init::Zeros).unwrap());
    let mut trainer =
        Trainer::new(&scope, Optimizer::sgd(1.0)).with_optimizer_for(&all[1], Optimizer::sgd(4.0));
    trainer.set_rate_scale(0.5);
    all.iter().for_each(|parameter| push_gradient(&parameters, parameter, &[1.0]));
    trainer.step().unwrap();
    assert_eq!(all.each_ref().map(|parameter| parameter.to_vec().unwrap()), [[-0.5], [-2.0], [0.0]]);
    assert_eq!((all[2].gradient().unwrap(), trainer.steps()), (vec![1.0], 1));
    parameters.clear_gradients();
    assert_eq!(all[2].gradient().unwrap(), [0.0]);
}

#[test]
fn a_gradient_that_is_not_finite_changes_nothing_and_training_goes_on() {
    let parameters = parameters();
    let [good, bad] = ["good", "bad"].map(|name| parameters.add(name, &[1], Init::Zeros).unwrap());
    let mut trainer = Trainer::new(&parameters, Optimizer::adam(1.0));
    push_gradient(&parameters, &good, &[1.0]);
    push_gradient(&parameters, &bad, &[f32::NAN]);
    let error = trainer.step().and_then(|()| trainer.check_last_step()).unwrap_err();
    let expected = match parameters.device().is_gpu() {
        true => "check_last_step: the gradient of \"bad\" was NaN in step 1, which changed no parameter",
        false => "step: the gradient of \"bad\" is NaN; no parameter was changed",
    };
    assert_eq!(error.message(), expected);
    assert_eq!(
        (error.kind(), good.to_vec().unwrap(), bad.to_vec().unwrap()),
        (ErrorKind::NotFinite, vec![0.0], vec![0.0])
    );
    push_gradient(&parameters, &bad, &[1.0]);
    trainer.step().unwrap();
    assert_close(&[good.to_vec().unwrap(), bad.to_vec().unwrap()].concat(), &[0.0, -1.0]);
}

#[test]
fn bad_settings_are_refused() {
    let (parameters, stranger) = (parameters(), parameters().add("stranger", &[1], Init::Zeros).unwrap());
    parameters.add("w", &[1], Init::Zeros).unwrap();
    let trainer = |optimizer| Trainer::new(&parameters, optimizer);
    let cases = [
        (trainer(Optimizer::sgd(f32::NAN)), "learning rate"),
        (trainer(Optimizer::sgd(1.0).with_l2(-1.0)), "L2"),
        (trainer(Optimizer::adagrad(1.0).with_epsilon(0.0)), "epsilon"),
        (trainer(Optimizer::adam(1.0).with_betas(1.0, 0.5)), "betas"),
        (trainer(Optimizer::momentum(1.0, 1.0)), "momentum"),
        (trainer(Optimizer::rmsprop(1.0).with_rho(f32::NAN)), "rho"),
        (trainer(Optimizer::sgd(1.0).with_epsilon(0.1)), "sgd has no epsilon"),
        (trainer(Optimizer::adam(1.0).with_rho(0.5)), "adam has no rho"),
        (trainer(Optimizer::rmsprop(1.0).with_betas(0.5, 0.5)), "rmsprop has no betas"),
        (trainer(Optimizer::adamw(1.0, -0.1)), "weight decay is -0.1"),
        (trainer(Optimizer::adamw(0.5, 2.0)), "rate times the weight decay is 1"),
        (trainer(Optimizer::sgd(1.0)).with_weight_decay(1.0), "weight decay is 1"),
        (trainer(Optimizer::sgd(1.0)).with_schedule(Schedule::linear(0, 0.0)), "0 steps"),
        (trainer(Optimizer::sgd(1.0)).with_schedule(Schedule::cosine(5, -1.0)), "factor is -1"),
        (trainer(Optimizer::sgd(1.0)).with_schedule(Schedule::exponential(5, f32::NAN)), "gamma"),
        (trainer(Optimizer::sgd(1.0)).with_clipping(0.0), "clipping"),
        (trainer(Optimizer::sgd(1.0)).with_optimizer_for(&stranger, Optimizer::sgd(1.0)), "stranger"),
    ];
    for (mut trainer, cause) in cases {
        assert!(trainer.step().unwrap_err().message().contains(cause), "{cause}");
    }
}

#[test]
fn schedules_set_the_rate_of_each_step() {
    let cases = [
        (Schedule::constant().with_warmup(4), [0.25, 0.5, 0.75, 1.0, 1.0, 1.0]),
        (Schedule::linear(4, 0.2), [1.0, 0.8, 0.6, 0.4, 0.2, 0.2]),
        (Schedule::linear(2, 0.0).with_warmup(2).with_hold(1), [0.5, 1.0, 1.0, 1.0, 0.5, 0.0]),
        (Schedule::cosine(3, 0.0), [1.0, 0.75, 0.25, 0.0, 0.0, 0.0]),
        (Schedule::exponential(2, 0.1), [1.0, 1.0, 0.1, 0.1, 0.01, 0.01]),
        (Schedule::inverse_sqrt(1), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0].map(|k: f64| k.powf(-0.5))),
        (Schedule::cyclical(2.0, 0.2, 0.5), [0.2, 0.4, 0.4, 0.25, 0.2, 0.2125]),
    ];
    for (schedule, factors) in cases {
        let parameters = parameters();
        let weight = parameters.add("w", &[1], Init::Zeros).unwrap();
        let mut trainer = Trainer::new(&parameters, Optimizer::sgd(1.0)).with_schedule(schedule);
        trainer.set_rate(6.0);
        trainer.set_rate_scale(0.5);
        for factor in factors {
            let rate = trainer.rate();
            weight.set(&[0.0]).unwrap();
            push_gradient(&parameters, &weight, &[-1.0]);
            trainer.step().unwrap();
            assert_close(&[rate, weight.to_vec().unwrap()[0]], &[3.0 * factor; 2]);
        }
    }
}

#[test]
fn a_restart_forgets_the_running_values_but_not_the_steps() {
    let parameters = parameters();
    let weight = parameters.add("w", &[1], Init::Zeros).unwrap();
    let mut trainer = Trainer::new(&parameters, Optimizer::momentum(1.0, 0.5));
    push_gradient(&parameters, &weight, &[1.0]);
    trainer.step().unwrap();
    trainer.restart();
    push_gradient(&parameters, &weight, &[0.0]);
    trainer.step().unwrap();
    assert_eq!((weight.to_vec().unwrap(), trainer.steps()), (vec![-1.0], 2));
}

#[test]
fn a_parameter_that_no_loss_reached_is_not_stepped() {
    let rules =
        [Optimizer::momentum(0.1, 0.9).with_l2(0.1), Optimizer::adamw(0.1, 0.5), Optimizer::amsgrad(0.1)];
    for (optimizer, sparse) in rules.into_iter().flat_map(|rule| [(rule, true), (rule, false)]) {
        // What a weight and a table become if they have a loss at just these steps.
        let run = |reached: &[bool]| {
            let parameters = parameters();
            let [busy, weight] =
                ["busy", "weight"].map(|name| parameters.add(name, &[2], Init::Constant(1.0)).unwrap());
            let table = parameters.add_table("table", &[3, 2], Init::Constant(1.0)).unwrap();
            let mut trainer =
                Trainer::new(&parameters, optimizer).with_weight_decay(0.01).with_sparse_updates(sparse);
            for &is_reached in reached {
                let graph = trainer.graph();
                let own = (graph.lookup(&table, 1) * &weight).sum();
                own.to_scalar().unwrap();
                (graph.parameter(&busy).sum() + if is_reached { own } else { own.stop_gradient() })
                    .backward()
                    .unwrap();
                trainer.step().unwrap();
            }
            [weight.to_vec().unwrap(), table.to_vec().unwrap()].concat()
        };
        assert_eq!(run(&[false; 3]), [1.0; 8]);
        assert_eq!(run(&[false, false, true, false, true, false]), run(&[true; 2]), "{optimizer:?}");
    }
}

#[test]
fn a_gradient_of_zero_reaches_a_parameter_and_a_cleared_one_does_not() {
    let parameters = parameters();
    let all =
        ["pushed", "set", "cleared"].map(|name| parameters.add(name, &[1], Init::Constant(1.0)).unwrap());
    let mut trainer = Trainer::new(&parameters, Optimizer::sgd(1.0)).with_weight_decay(0.5);
    push_gradient(&parameters, &all[0], &[0.0]);
    all[1].set_gradient(&[0.0]).unwrap();
    push_gradient(&parameters, &all[2], &[1.0]);
    all[2].clear_gradient();
    all[2].scale_gradient(2.0);
    for _ in 0..2 {
        trainer.step().unwrap();
        assert_eq!(all.each_ref().map(|own| own.to_vec().unwrap()), [[0.5], [0.5], [1.0]]);
    }
    assert_eq!(trainer.steps(), 2);
}

#[test]
fn dense_updates_let_momentum_move_entries_that_were_not_looked_up() {
    for (sparse, expected) in [(true, [-1.0, -1.0]), (false, [-1.5, -1.0])] {
        let parameters = parameters();
        let table = parameters.add_table("table", &[2], Init::Zeros).unwrap();
        let mut trainer =
            Trainer::new(&parameters, Optimizer::momentum(1.0, 0.5)).with_sparse_updates(sparse);
        for entry in [0, 1] {
            trainer.graph().lookup(&table, entry).backward().unwrap();
            trainer.step().unwrap();
        }
        assert_eq!(table.to_vec().unwrap(), expected);
    }
}

#[test]
fn weight_decay_reaches_every_entry_and_every_reader_but_no_frozen_parameter() {
    // With a constant gradient, each step of Adam is its rate.
    type Stepped = fn(f64) -> f64;
    let cases: [(_, _, Stepped, _); _] = [
        (Optimizer::sgd(0.1).with_l2(0.5), 0.25, |w| 0.75 * (w - 0.1 * (1.0 + 0.5 * w)), [0.75, 0.75 * 0.95]),
        (Optimizer::adamw(0.1, 2.0), 0.0, |w| 0.8 * w - 0.1, [0.8; 2]),
        (Optimizer::adamw(0.1, 2.0), 0.5, |w| 0.5 * (0.8 * w - 0.1), [0.4; 2]),
    ];
    for (optimizer, decay, stepped, [kept, kept_if_used_whole]) in cases {
        let parameters = parameters();
        let weight = parameters.add("weight", &[], Init::Constant(1.0)).unwrap();
        let [table, frozen] =
            ["table", "frozen"].map(|name| parameters.add_table(name, &[2], Init::Constant(1.0)).unwrap());
        frozen.set_frozen(true);
        let mut trainer = Trainer::new(&parameters, optimizer).with_weight_decay(decay);
        let mut expected = [1.0, 1.0];
        // Long enough for a scale that was never applied to underflow.
        for step in 0..500 {
            let graph = trainer.graph();
            let entry = match step {
                3 => graph.parameter(&table).select(0, 0),
                _ => graph.lookup(&table, 0),
            };
            (entry + &weight).backward().unwrap();
            if step == 5 {
                assert_close(&graph.parameter(&table).to_vec().unwrap(), &expected);
            }
            if step % 20 == 7 && step < 60 {
                table.set_entries(&[1], &[2.0]).unwrap();
                expected[1] = 2.0;
            }
            trainer.step().unwrap();
            expected =
                [stepped(expected[0]), expected[1] * if step == 3 { kept_if_used_whole } else { kept }];
            assert_close(&table.to_vec().unwrap(), &expected);
            assert_close(&trainer.graph().lookup(&table, [0, 1]).to_vec().unwrap(), &expected);
            assert_close(&weight.to_vec().unwrap(), &expected[..1]);
        }
        assert_eq!(frozen.to_vec().unwrap(), [1.0; 2]);
        table.set(&[8.0, 4.0]).unwrap();
        assert_eq!(trainer.graph().lookup(&table, 0).to_scalar().unwrap(), 8.0);
    }
}

#[test]
fn each_of_a_trainers_graphs_draws_anew_and_a_seed_repeats_them_all() {
    let draws = |seed| {
        let mut trainer = Trainer::new(&Parameters::new(&device(), seed), Optimizer::sgd(1.0));
        let draw = |graph: Graph| graph.vector(&[1.0; 64]).dropout(0.5).to_vec().unwrap();
        let before = [draw(trainer.graph()), draw(trainer.graph())];
        trainer.step().unwrap();
        [before[0].clone(), before[1].clone(), draw(trainer.graph())]
    };
    let [a, b, c] = draws(1);
    assert!(a != b && a != c && b != c && a != draws(2)[0]);
    assert_eq!(draws(1), [a, b, c]);
}

#[test]
fn initial_values_have_the_stated_spread() {
    let parameters = parameters();
    let uniform = |limit: f32| limit / 3f32.sqrt();
    let cases = [
        (parameters.add("normal", &[100, 200], Init::Normal(0.5)), 0.5),
        (parameters.add("uniform", &[100, 200], Init::Uniform(2.0)), uniform(2.0)),
        (parameters.add("glorot", &[100, 200], Init::Glorot), uniform((6.0f32 / 300.0).sqrt())),
        (parameters.add_table("table", &[100, 200], Init::Glorot), uniform((3.0f32 / 200.0).sqrt())),
    ];
    for (parameter, deviation) in cases {
        let values = parameter.unwrap().to_vec().unwrap();
        let moment =
            |power| values.iter().map(|value| (value / deviation).powi(power)).sum::<f32>() / 20_000.0;
        assert!(moment(1).abs() < 0.03 && (moment(2) - 1.0).abs() < 0.04, "{} {}", moment(1), moment(2));
    }
    let [one, other] =
        ["one", "other"].map(|name| parameters.add(name, &[4], Init::Glorot).unwrap().to_vec().unwrap());
    assert_ne!(one, other);
}

#[test]
fn initial_values_have_the_stated_range_and_mean() {
    let cases = [
        (Init::UniformBetween(2.0, 5.0), 3.5, 0.75),
        (Init::NormalAround(-1.0, 0.5), -1.0, 0.25),
        (Init::ScaledGlorot(10.0), 0.0, 200.0 / 300.0),
    ];
    for (init, mean, variance) in cases {
        let values = parameters().add("w", &[100, 200], init).unwrap().to_vec().unwrap();
        let moment = |power| values.iter().map(|value| (value - mean).powi(power)).sum::<f32>() / 20_000.0;
        assert!(moment(1).abs() < 0.03 && (moment(2) / variance - 1.0).abs() < 0.04, "{init:?}");
    }
    for init in [Init::UniformBetween(1.0, 0.0), Init::NormalAround(f32::NAN, 1.0), Init::Identity] {
        let error = parameters().add("w", &[3], init).unwrap_err();
        assert!(error.message().starts_with(&format!("parameter \"w\": {init:?} needs")), "{error}");
    }
}

#[test]
fn identity_and_orthogonal_matrices_have_orthonormal_rows_or_columns() {
    let stack = parameters().add_table("stack", &[2, 2, 3], Init::Identity).unwrap();
    assert_eq!(stack.to_vec().unwrap(), [1.0, 0.0, 0.0, 0.0, 1.0, 0.0].repeat(2));
    for shape in [[7, 7], [7, 20], [20, 7]] {
        let parameters = parameters();
        let graph = Graph::training(parameters.device(), 1);
        let matrix = graph.parameter(&parameters.add("w", &shape, Init::Orthogonal(2.0)).unwrap());
        let wide = if shape[0] > shape[1] { matrix.matrix_transpose() } else { matrix };
        let expected: Vec<_> = (0..49).map(|index| if index % 8 == 0 { 4.0 } else { 0.0 }).collect();
        assert_close(&wide.matmul(wide.matrix_transpose()).to_vec().unwrap(), &expected);
        assert!(!matrix.to_vec().unwrap().contains(&0.0));
    }
}

#[test]
fn setting_entries_reaches_new_products_but_not_a_graph_that_holds_the_table() {
    let parameters = parameters();
    let table = parameters.add_table("table", &[3, 2], Init::Zeros).unwrap();
    let graph = || Graph::training(parameters.device(), 1);
    let sums = || graph().vector(&[1.0; 3]).matmul(&table).to_vec().unwrap();
    assert_eq!(sums(), [0.0, 0.0]);
    table.set_entries(&[2, 0], &[1.0, 2.0, 3.0, 4.0]).unwrap();
    assert_eq!(sums(), [4.0, 6.0]);
    let holder = graph();
    let held = holder.parameter(&table);
    held.sum().to_scalar().unwrap();
    table.set_entries(&[1], &[5.0, 6.0]).unwrap();
    assert_eq!(held.to_vec().unwrap(), [3.0, 4.0, 0.0, 0.0, 1.0, 2.0]);
    assert_eq!(table.set_entries(&[0, 3], &[0.0; 4]).unwrap_err().kind(), ErrorKind::Index);
    assert_eq!(table.set_entries(&[0], &[0.0; 4]).unwrap_err().kind(), ErrorKind::Shape);
    assert_eq!(table.to_vec().unwrap(), [3.0, 4.0, 5.0, 6.0, 1.0, 2.0]);
}

#[test]
fn a_scope_copies_all_of_another_or_nothing() {
    let parameters = parameters();
    let scope = |name, members: &[(&str, usize)], value| {
        let scope = parameters.scope(name);
        for &(name, len) in members {
            scope.add(name, &[len], Init::Constant(value)).unwrap();
        }
        scope
    };
    let target = scope("target", &[("a", 1), ("b", 2)], 0.0);
    let values = || target.iter().flat_map(|member| member.to_vec().unwrap()).collect::<Vec<_>>();
    let misfits = [
        (scope("fewer", &[("a", 1)], 1.0), "\"target/b\" has no counterpart"),
        (scope("more", &[("a", 1), ("b", 2), ("c", 1)], 1.0), "\"more/c\" has no counterpart"),
        (scope("wider", &[("a", 1), ("b", 3)], 1.0), "\"target/b\" is [2], but [3] in the source"),
    ];
    for (source, cause) in misfits {
        assert!(target.copy_from(&source).unwrap_err().message().contains(cause), "{cause}");
        assert_eq!(values(), [0.0; 3]);
    }
    target.copy_from(&scope("reordered", &[("b", 2), ("a", 1)], 2.0)).unwrap();
    target.copy_from(&target).unwrap();
    assert_eq!(values(), [2.0; 3]);
}

#[test]
fn the_gradient_norm_leaves_out_a_frozen_scope() {
    let parameters = parameters();
    for (name, gradient) in [("a", 3.0), ("b", 4.0), ("part/c", 12.0)] {
        push_gradient(&parameters, &parameters.add(name, &[1], Init::Zeros).unwrap(), &[gradient]);
    }
    assert_eq!(parameters.gradient_norm(), 13.0);
    parameters.scope("part").set_frozen(true);
    assert_eq!(parameters.gradient_norm(), 5.0);
}

#[test]
fn entries_can_be_read_and_gradients_edited_before_a_step() {
    let parameters = parameters();
    let table = parameters.add_table("table", &[3, 2], Init::Constant(1.0)).unwrap();
    let mut trainer = Trainer::new(&parameters, Optimizer::sgd(1.0)).with_weight_decay(0.5);
    trainer.graph().lookup(&table, 1).sum().backward().unwrap();
    table.scale_gradient(3.0);
    trainer.step().unwrap();
    assert_eq!(table.entries(&[1, 0]).unwrap(), [-1.0, -1.0, 0.5, 0.5]);
    table.set_gradient(&[0.5, 0.0, 0.0, 0.0, 0.0, -0.5]).unwrap();
    trainer.step().unwrap();
    assert_eq!(table.entries(&[0, 2]).unwrap(), [0.0, 0.25, 0.25, 0.5]);
    assert!(table.entries(&[3]).is_err() && table.set_gradient(&[0.0]).is_err());
}
