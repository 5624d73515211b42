//! What DyNet's golden numbers do not cover: dropout, noise, batching, errors, and the layers that it lacks.

use dyngrad::nn::*;
use dyngrad::{Expr, Graph, Parameters, concat};

use crate::definitions::{softmax, total};
use crate::derivatives::assert_recorded;
use crate::reference::positions;
use crate::{assert_close, device, is_close, parameters, tuned};

fn wide(values: Vec<f32>) -> Vec<f64> {
    values.into_iter().map(f64::from).collect()
}

#[track_caller]
fn assert_same(actual: Expr<'_>, expected: Expr<'_>) {
    assert_close(&actual.to_vec().unwrap(), &wide(expected.to_vec().unwrap()));
}

fn wave(len: usize, salt: usize) -> Vec<f32> {
    (0..len).map(|at| (1.3 * at as f32 + 0.7 * salt as f32).sin()).collect()
}

/// Gives biases values too.
fn scramble(parameters: &Parameters) {
    for (salt, parameter) in parameters.iter().enumerate() {
        parameter.set(&wave(parameter.shape().iter().product(), salt)).unwrap();
    }
}

fn networks(parameters: &Parameters) -> [Rnn; 6] {
    let sizes = &[3, 4, 2];
    let networks = [
        Rnn::new(parameters, "simple", SimpleRnn::new(), sizes),
        Rnn::new(parameters, "gru", Gru::new(), sizes),
        Rnn::new(parameters, "lstm", Lstm::new(), sizes),
        Rnn::new(parameters, "normed", Lstm::new().with_layer_norm(), &[3, 4]),
        Rnn::new(parameters, "coupled", CoupledLstm::new(), sizes),
        Rnn::new(parameters, "fast", FastLstm::new(), sizes),
    ];
    scramble(parameters);
    networks.map(Result::unwrap)
}

fn trees(parameters: &Parameters) -> [TreeLstm; 4] {
    let trees = [
        TreeLstm::child_sum(parameters, "sum", &[4, 3, 4]),
        TreeLstm::nary(parameters, "nary", 2, &[4, 3, 4]),
        TreeLstm::unidirectional(parameters, "uni", &[4, 3, 4]),
        TreeLstm::bidirectional(parameters, "bi", &[4, 2, 4]),
    ];
    scramble(parameters);
    trees.map(Result::unwrap)
}

/// A node has up to `depth` children, and no input at depth 2.
fn grow<'g>(lstm: &TreeLstm, graph: &'g Graph, depth: usize, salt: usize) -> State<'g> {
    let children: Vec<_> =
        (0..depth).map(|child| grow(lstm, graph, (depth - 1).min(child + salt % 2), salt + child)).collect();
    if depth == 2 {
        lstm.branch(graph, &children)
    } else {
        lstm.node(graph.vector(&wave(4, salt)), &children)
    }
}

#[test]
fn compiled_layers_give_the_values_gradients_and_draws_of_their_equations() {
    let outcomes = [true, false].map(|optimised| {
        let device = tuned(|tuning| (tuning.compile_cells, tuning.batching) = (optimised, optimised));
        let (parameters, graph) = (Parameters::new(&device, 1), Graph::training(&device, 1));
        let mut outputs = Vec::new();
        for plain in networks(&parameters) {
            let dropping = plain.clone().with_dropout(0.3, 0.2).with_cell_dropout(0.1);
            for rnn in [dropping, plain.clone().with_weight_noise(0.1), plain] {
                for (shape, len) in [(&[3][..], 3), (&[2, 3], 2), (&[3], 1), (&[4, 3], 3)] {
                    outputs.extend(
                        rnn.run((0..len).map(|salt| graph.input(&wave(shape.iter().product(), salt), shape))),
                    );
                }
            }
        }
        for lstm in trees(&parameters) {
            outputs.extend([3, 0, 4].map(|depth| grow(&lstm, &graph, depth, depth).output()));
        }
        let weights = Vec::from_iter(parameters.iter().map(|own| graph.parameter(&own)));
        let loss = graph.sum(outputs.iter().map(|output| output.sin().sum()));
        loss.backward().unwrap();
        assert_recorded(loss, &weights);
        let values = outputs.iter().map(|output| output.to_vec().unwrap());
        values.chain(parameters.iter().map(|parameter| parameter.gradient().unwrap())).collect::<Vec<_>>()
    });
    for (optimised, plain) in outcomes[0].iter().zip(&outcomes[1]) {
        assert!(is_close(optimised, &wide(plain.clone()), 1e-4), "{optimised:?} against {plain:?}");
    }
}

#[test]
fn a_sequence_keeps_its_masks_and_inference_has_none() {
    let parameters = parameters();
    let rnn = Rnn::new(&parameters, "rnn", SimpleRnn::new(), &[40, 30]).unwrap().with_dropout(0.5, 0.5);
    let graph = Graph::training(&device(), 1);
    let dropped = |of: Expr<'_>| of.gradient().unwrap().iter().map(|&slope| slope == 0.0).collect::<Vec<_>>();
    let masks_from = |start: State<'_>| {
        let (inputs, h) = ([(); 3].map(|()| graph.full(&[2, 40], 0.1)), graph.full(&[30], 0.1));
        let last = inputs.iter().fold(start.with_hidden([h]), |state, &input| rnn.step(&state, input));
        last.output().sum().backward().unwrap();
        assert!(!last.output().to_vec().unwrap().contains(&0.0) && dropped(h).contains(&true));
        assert!(inputs.iter().all(|&input| dropped(input) == dropped(inputs[0])));
        dropped(inputs[0])
    };
    let (first, second) = (masks_from(State::new(&graph)), masks_from(State::new(&graph)));
    assert!(first != second && first[..40] != first[40..]);
    assert!((25..55).contains(&first.iter().filter(|&&dropped| dropped).count()));
    let shared = rnn.redraw_masks(&State::new(&graph), &[]);
    let third = masks_from(shared.clone());
    assert!(third == masks_from(shared) && third[..40] == third[40..]);

    let graph = Graph::inference(&device());
    let last = |rnn: Rnn| rnn.run([graph.ones(&[40]); 2])[1];
    assert_same(last(rnn.clone().with_weight_noise(1.0)), last(rnn.with_dropout(0.0, 0.0)));
}

#[test]
fn a_network_that_goes_on_from_anothers_state_draws_its_own_masks() {
    let (parameters, graph) = (parameters(), Graph::training(&device(), 1));
    let network = |name, inputs| Rnn::new(&parameters, name, Gru::new(), &[inputs, 4]).unwrap();
    let encoder = network("encoder", 40).with_dropout(0.5, 0.0);
    let source = graph.ones(&[40]);
    let encoded = encoder.step(&State::new(&graph), source);
    for (decoder, width, rate) in
        [(network("narrow", 30), 30, 0.5), (network("alike", 40), 40, 0.5), (encoder, 40, 0.1)]
    {
        let target = graph.ones(&[width]);
        decoder.with_dropout(rate, 0.0).step(&encoded, target).output().sum().backward().unwrap();
        let dropped =
            |of: Expr<'_>| of.gradient().unwrap().iter().map(|&slope| slope == 0.0).collect::<Vec<_>>();
        assert_ne!(dropped(source), dropped(target));
    }
}

#[test]
fn full_dropout_gives_zero_masks_and_noise_is_fresh_at_each_step() {
    let graph = Graph::training(&device(), 1);
    let x = graph.ones(&[3]);
    for rnn in networks(&parameters()) {
        assert_same(
            rnn.clone().with_dropout(1.0, 0.0).run([x])[0],
            rnn.clone().with_dropout(1.0, 0.0).run([-x])[0],
        );
        let noisy = rnn.with_weight_noise(0.5);
        assert_ne!(noisy.run([x])[0].to_vec().unwrap(), noisy.run([x])[0].to_vec().unwrap());
    }
}

#[test]
fn stacked_bidirectional_layers_read_both_ways_in_the_fewest_products() {
    let parameters = parameters();
    let stacked = BiRnn::new(&parameters, "bi", Lstm::new(), &[3, 4, 2]).unwrap();
    let graph = Graph::inference(&device());
    let sentence = |len: usize| (0..len).map(|salt| graph.vector(&wave(3, salt + len))).collect::<Vec<_>>();
    let outputs = [7, 2, 5].map(|len| stacked.run(sentence(len)));
    graph.forward().unwrap();
    // Each layer and direction: the inputs, and then six steps of the recurrence.
    assert_eq!(
        graph.last_plan().to_string().lines().filter(|line| line.starts_with("product")).count(),
        4 * (1 + 6)
    );

    let mut expected = sentence(5);
    for (layer, sizes) in [[3, 4], [8, 2]].iter().enumerate() {
        let [forward, backward] = ["forward", "backward"].map(|direction| {
            let copy = Rnn::new(&crate::parameters(), "copy", Lstm::new(), sizes).unwrap();
            copy.parameters().copy_from(&parameters.scope(&format!("bi/{layer}/{direction}"))).unwrap();
            copy
        });
        let at = |t: usize| {
            concat([forward.run(&expected[..=t])[t], backward.run(expected[t..].iter().rev())[4 - t]])
        };
        expected = (0..5).map(at).collect();
    }
    assert_same(graph.stack(outputs[2].clone(), 0), graph.stack(expected.clone(), 0));
    assert_same(
        stacked.summarize(&graph, sentence(5)),
        concat([expected[4].slice(0, ..2), expected[0].slice(0, 2..)]),
    );
    assert_eq!(stacked.summarize(&graph, sentence(0)).to_vec().unwrap(), [0.0; 4]);
}

#[test]
fn the_child_sum_tree_follows_its_formula() {
    let parameters = parameters();
    let lstm = TreeLstm::child_sum(&parameters, "tree", &[2, 3]).unwrap();
    scramble(&parameters);
    let graph = Graph::inference(&device());
    let gate = |name: &str, x, h| {
        let [w, u, b] = ["input_weight", "hidden_weight", "bias"]
            .map(|part| parameters.get(&format!("tree/0/{name}/{part}")).unwrap());
        Expr::matmul(x, &w) + Expr::matmul(h, &u) + &b
    };
    let leaves = [0, 1, 2].map(|salt| lstm.node(graph.vector(&wave(2, salt)), []));
    for (x, children) in
        [(Some(graph.ones(&[2])), &leaves[..]), (None, &leaves[1..]), (Some(graph.ones(&[2])), &[])]
    {
        let state = lstm.node_from(&State::new(&graph), x, children);
        let x = x.unwrap_or(graph.zeros(&[2]));
        let [i, o, u] =
            gate("gates", x, children.iter().fold(graph.zeros(&[3]), |sum, child| sum + child.output()))
                .chunks();
        let kept = children
            .iter()
            .map(|child| (gate("forget", x, child.output()) + 1.0).sigmoid() * child.cells()[0]);
        let c = i.sigmoid() * u.tanh() + graph.sum(kept);
        assert_same(state.cells()[0], c);
        assert_same(state.output(), o.sigmoid() * c.tanh());
    }
    let x = graph.ones(&[2]);
    assert_same(lstm.node_from(&leaves[0], Some(x), []).output(), lstm.node(x, &leaves[..1]).output());
}

#[test]
fn a_forest_takes_as_many_steps_as_its_deepest_tree() {
    for lstm in &trees(&parameters())[..2] {
        let steps = |count: usize| {
            let graph = Graph::inference(&device());
            (0..count).for_each(|tree| _ = grow(lstm, &graph, 4, 2 * tree));
            graph.forward().unwrap();
            graph.last_plan().step_count()
        };
        assert_eq!(steps(12), steps(1));
    }
}

#[test]
fn the_crf_agrees_with_listing_every_sequence() {
    let parameters = parameters();
    let crf = Crf::new(&parameters, "crf", 3).unwrap();
    scramble(&parameters);
    let [transitions, start, end] =
        [crf.transitions(), crf.start(), crf.end()].map(|part| wide(part.to_vec().unwrap()));
    let graph = Graph::training(&device(), 1);
    for len in 1..=5 {
        let (data, paths) = (wave(3 * len, len), positions(&vec![3; len]));
        let score = |y: &Vec<usize>| {
            start[y[0]]
                + end[y[len - 1]]
                + total(len, |t| data[3 * t + y[t]].into())
                + total(len - 1, |t| transitions[3 * y[t] + y[t + 1]])
        };
        let chances = softmax(&paths.iter().map(score).collect::<Vec<_>>());
        let (scores, gold) = (graph.input(&data, &[len, 3]), paths.len() / 2 + 1);
        let best = (0..paths.len()).max_by(|&a, &b| chances[a].total_cmp(&chances[b])).unwrap();
        assert_eq!(crf.decode(scores).unwrap(), paths[best]);

        let loss = crf.loss(scores, &paths[gold]);
        parameters.clear_gradients();
        loss.backward().unwrap();
        assert_close(&loss.to_vec().unwrap(), &[-chances[gold].ln()]);
        let excess = |count: &dyn Fn(&[usize]) -> usize| {
            total(paths.len(), |at| chances[at] * count(&paths[at]) as f64) - count(&paths[gold]) as f64
        };
        let of_scores: Vec<_> =
            (0..3 * len).map(|at| excess(&|y| usize::from(y[at / 3] == at % 3))).collect();
        let of_pairs: Vec<_> = (0..9)
            .map(|at| excess(&|y| y.windows(2).filter(|pair| *pair == [at / 3, at % 3]).count()))
            .collect();
        assert_close(&scores.gradient().unwrap(), &of_scores);
        assert_close(&crf.transitions().gradient().unwrap(), &of_pairs);
    }
    let none = graph.zeros(&[0, 3]);
    assert_eq!((crf.loss(none, []).to_scalar().unwrap(), crf.decode(none).unwrap()), (0.0, vec![]));

    // Only 0, 1, 2, 0, ... is allowed.
    crf.transitions().set(&[0, 1, 0, 0, 0, 1, 1, 0, 0].map(|allowed| (allowed as f32).ln())).unwrap();
    let scores = graph.input(&wave(12, 0), &[4, 3]);
    let tags = crf.decode(scores).unwrap();
    assert!(tags.windows(2).all(|pair| pair[1] == (pair[0] + 1) % 3));
    crf.loss(scores, &tags).backward().unwrap();
    assert!(crf.transitions().gradient().unwrap().iter().all(|slope| slope.is_finite()));
}

#[test]
fn the_crf_is_as_precise_for_long_sequences_as_for_short_ones() {
    // Without transitions, the positions are independent.
    let crf = Crf::new(&parameters(), "crf", 3).unwrap();
    for len in [64, 65, 128, crate::trials(5000, 300) as usize] {
        let graph = Graph::training(&device(), 1);
        let scores = graph.input(&wave(3 * len, 0), &[len, 3]) * 5.0;
        let tags = scores.argmax(-1).to_indices().unwrap();
        let [actual, expected] = [crf.loss(scores, &tags), scores.cross_entropy(&tags).sum()].map(|loss| {
            loss.backward().unwrap();
            [loss.to_vec().unwrap(), scores.gradient().unwrap()]
        });
        for (actual, expected) in actual.iter().zip(expected) {
            assert!(is_close(actual, &wide(expected), 5e-5), "length {len}");
        }
    }
}

#[test]
fn the_factored_softmax_is_one_distribution_for_losses_and_samples() {
    let parameters = parameters();
    let output = FactoredSoftmax::new(&parameters, "output", 2, &[1, 0, 1, 2, 0, 1]).unwrap();
    scramble(&parameters);
    let graph = Graph::sampling(&device(), 3);
    let x = graph.vector(&[0.5, -1.0]);
    let chances = wide(output.log_probabilities(x).exp().to_vec().unwrap());
    assert_close(&[1.0], &[chances.iter().sum()]);
    assert_close(
        &(-output.loss(x.broadcast_to(&[2, 3, 2]), [0, 1, 2, 3, 4, 5])).exp().to_vec().unwrap(),
        &chances,
    );
    assert_eq!(output.loss(x, 3).shape().unwrap(), [0; 0]);
    let words = output.sample(x.broadcast_to(&[5000, 2])).unwrap();
    let shares: Vec<_> =
        (0..6).map(|word| words.iter().filter(|&&drawn| drawn == word).count() as f32 / 5000.0).collect();
    assert!(is_close(&shares, &chances, 0.025), "{shares:?} against {chances:?}");
}

#[test]
fn causal_attention_gives_a_decoder_what_it_gives_the_whole_sentence() {
    let parameters = parameters();
    let attention = MultiHeadAttention::new(&parameters, "attention", 6, 2).unwrap().with_causal_mask();
    scramble(&parameters);
    let graph = Graph::inference(&device());
    let sentence = graph.input(&wave(24, 0), &[4, 6]);
    let newest = (0..4).map(|at| attention.apply(sentence.select(0, at), sentence.slice(0, ..=at)));
    assert_same(graph.stack(newest, 0), attention.apply(sentence, sentence));
}

#[test]
fn bad_steps_name_their_cause_and_leave_the_graph_and_the_state_as_they_were() {
    let parameters = parameters();
    let ([_, gru, lstm, ..], [sum, ..]) = (networks(&parameters), trees(&parameters));
    let narrowing = TreeLstm::unidirectional(&parameters, "narrowing", &[3, 2]).unwrap();
    let (crf, graph) = (Crf::new(&parameters, "crf", 2).unwrap(), Graph::training(&device(), 1));
    let (x, one, start) = (graph.ones(&[3]), graph.ones(&[1]), State::new(&graph));
    let (state, leaf, scores) = (lstm.step(&start, x), narrowing.node(x, []), graph.ones(&[1, 2]));
    let (norm, row) = (LayerNorm::new(&parameters, "norm", 3).unwrap(), graph.ones(&[4]));
    let nodes = graph.node_count();
    let cases = [
        (norm.apply(one), "layer_norm: the input is [1]; expected a last axis of 3"),
        (lstm.step(&state.with_cells([one; 2]), x).output(), "rnn: c is [1]; expected a last axis of 4"),
        (
            lstm.clone().with_dropout(0.0, 0.5).step(&state.with_hidden([one; 2]), x).output(),
            "rnn: h is [1]; expected a last axis of 4",
        ),
        (
            sum.node(row, [&start.with_cells([one; 2])]).output(),
            "tree_lstm: c is [1]; expected a last axis of 3",
        ),
        (start.output(), "output: the state has had no input yet"),
        (
            lstm.run([one, x])[1],
            r#"rnn: weight "lstm/0/input_weight" is [3, 16] but its input is [1]; expected [3]"#,
        ),
        (
            lstm.clone().with_dropout(0.5, 0.0).step(&state, one).output(),
            "rnn: the input is [1]; expected a last axis of 3",
        ),
        (
            lstm.clone().with_dropout(0.0, 1.5).step(&state, x).output(),
            "rnn: the rate is 1.5; expected a probability from 0 to 1",
        ),
        (lstm.step(&state.with_hidden([x]), x).cells()[1], "rnn: the state has h for 1 layers; expected 2"),
        (gru.step(&state, x).output(), "rnn: the state has c for 2 layers; expected 0"),
        (
            gru.step_with(&start, x, x).output(),
            "rnn: the unit has no weight for an auxiliary input; see SimpleRnn::with_auxiliary",
        ),
        (sum.node(x, [&state, &leaf]).output(), "tree_lstm: child 1 has h for 1 layers; expected 2"),
        (
            narrowing.node(x, [&leaf]).output(),
            "tree_lstm: children are read like inputs, but outputs have 2 units and inputs 3",
        ),
        (crf.loss(x, 0), "crf: the scores are [3]; expected [length, 2]"),
        (crf.loss(scores, [2]), "crf: label 2 is out of range for scores of [1, 2], with 2 classes"),
    ];
    for (failed, message) in cases {
        let error = failed.shape().unwrap_err();
        assert_eq!((error.message(), error.location().unwrap().file()), (message, file!()));
    }
    assert_eq!(graph.node_count(), nodes);
    assert_same(lstm.step(&state, x).output(), lstm.run([x, x])[1]);
}

#[test]
fn bad_sizes_are_refused_and_add_no_parameter() {
    let parameters = parameters();
    let errors = [
        (
            Rnn::new(&parameters, "a", Gru::new(), &[3]).err(),
            "expected the input's width and then each layer's",
        ),
        (TreeLstm::unidirectional(&parameters, "a", &[]).err(), "the sizes are []"),
        (TreeLstm::nary(&parameters, "a", 0, &[3, 3]).err(), "the arity is 0"),
        (
            TreeLstm::bidirectional(&parameters, "a", &[5, 5]).err(),
            "5 units do not split into two directions",
        ),
        (Rnn::new(&parameters, "a", Lstm::new(), &[3, usize::MAX]).err(), "larger than the limit"),
        (MultiHeadAttention::new(&parameters, "a", 6, 4).err(), "does not split into 4 heads"),
        (FactoredSoftmax::new(&parameters, "a", 2, &[0, usize::MAX]).err(), "cluster 1 has no word"),
        (FactoredSoftmax::new(&parameters, "a", 2, &[]).err(), "cluster 0 has no word"),
        (Crf::new(&parameters, "a", 0).err(), "there are no tags"),
    ];
    for (error, cause) in errors {
        assert!(error.as_ref().unwrap().message().contains(cause), "{error:?}");
    }
    assert_eq!(parameters.iter().count(), 0);
}

#[test]
fn a_layer_that_fails_halfway_leaves_the_collection_as_it_was() {
    let parameters = parameters();
    let taken = ["a/bias", "b/end", "c/output/bias", "d/1/backward/0/gates/bias", "e/1/forget/bias"];
    for name in taken {
        parameters.add(name, &[1], dyngrad::Init::Zeros).unwrap();
    }
    let errors = [
        Linear::new(&parameters, "a", 2, 2).err(),
        LayerNorm::new(&parameters, "a", 2).err(),
        Crf::new(&parameters, "b", 2).err(),
        MultiHeadAttention::new(&parameters, "c", 2, 1).err(),
        BiRnn::new(&parameters, "d", Gru::new(), &[2, 2, 50_000]).err(),
        TreeLstm::child_sum(&parameters, "e", &[2, 2, 2]).err(),
        Rnn::new(&parameters, "f", Lstm::new(), &[1, 50_000]).err(),
    ];
    assert!(errors.iter().all(Option::is_some), "{errors:?}");
    assert_eq!(parameters.iter().map(|member| member.name().to_owned()).collect::<Vec<_>>(), taken);
    Rnn::new(&parameters, "f", Lstm::new(), &[1, 2]).unwrap();
}

#[test]
fn full_dropout_makes_a_tree_blind_to_its_inputs_in_training_only() {
    let parameters = parameters();
    let lstms = trees(&parameters).map(|lstm| lstm.with_dropout(1.0, 1.0));
    scramble(&parameters);
    for lstm in &lstms {
        let is_blind = |graph: Graph| {
            let [first, second] = [1, 2].map(|salt| grow(lstm, &graph, 0, salt).output().to_vec().unwrap());
            first == second
        };
        assert!(is_blind(Graph::training(&device(), 1)) && !is_blind(Graph::inference(&device())));
    }
}
