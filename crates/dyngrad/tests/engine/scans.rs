//! A scan gives what a loop over its cell gives, in a number of nodes that does not grow with its length.

use dyngrad::nn::{BiRnn, CoupledLstm, Gru, Linear, Lstm, Rnn, State};
use dyngrad::{Cell, Direction, Expr, Graph, Init, Parameters, concat};

use crate::derivatives::assert_recorded;
use crate::{assert_close, failure, numbers, parameters, rng, widened};

const LENGTHS: [usize; 6] = [3, 7, 1, 0, 7, 4];

fn sequences(graph: &Graph, width: usize) -> Vec<Expr<'_>> {
    let sequence =
        |(seed, len): (u64, usize)| graph.input(&numbers(&mut rng(seed), len * width), &[len, width]);
    (0..).zip(LENGTHS).map(sequence).collect()
}

/// The values of `results`, and the gradients of those, the `inputs` and the parameters.
fn outcome<'g>(parameters: &Parameters, inputs: &[Expr<'g>], results: &[Expr<'g>]) -> Vec<f32> {
    parameters.clear_gradients();
    let graph = inputs[0].graph();
    let variables =
        Vec::from_iter(inputs.iter().copied().chain(parameters.iter().map(|own| graph.parameter(&own))));
    let loss = graph.sum(results.iter().map(|result| result.sin().sum()));
    loss.backward().unwrap();
    assert_recorded(loss, &variables);
    let gradients =
        inputs.iter().map(|input| input.gradient()).chain(parameters.iter().map(|own| own.gradient()));
    gradients.chain(results.iter().map(|result| result.to_vec())).flat_map(Result::unwrap).collect()
}

fn looped<'g>(cell: &Cell<3, 2>, [x, mut h, mut c]: [Expr<'g>; 3], direction: Direction) -> [Expr<'g>; 2] {
    let (len, graph) = (x.shape().unwrap()[0], x.graph());
    let mut rows = vec![[h, c]; len];
    for time in 0..len {
        let row = if direction == Direction::Forward { time } else { len - 1 - time };
        [h, c] = cell.call([x.select(0, row), h, c]);
        rows[row] = [h, c];
    }
    [0, 1].map(|part| {
        graph.concat(rows.iter().map(|row| row[part].expand_dims(0)).chain([graph.zeros(&[0, 4])]), 0)
    })
}

#[test]
fn any_cell_gives_the_values_and_gradients_of_a_loop() {
    type Step = for<'g> fn(&Linear, [Expr<'g>; 3]) -> [Expr<'g>; 2];
    let steps: [(bool, Step); 7] = [
        (true, |layer, [x, h, c]| {
            let [i, u] = layer.apply(concat([x, h])).chunks();
            let c = c + i.sigmoid() * u.tanh();
            [c.tanh(), c]
        }),
        (true, |layer, [x, h, c]| [layer.apply(concat([x, c])).slice(0, 2..6).softmax(), h]),
        (true, |layer, [x, h, c]| {
            [(h + x).layer_norm(0.1), layer.apply(concat([h, c])).slice(0, ..4).tanh()]
        }),
        (true, |_, [x, h, c]| [x, concat([h.slice(0, 1..), x.graph().ones(&[1])]) * c]),
        (false, |_, [x, h, c]| [(h + x).cumsum(0).tanh(), c.flip(0)]),
        (false, |_, [x, h, c]| [(h.expand_dims(1) * x).tanh().matmul(c), h]),
        (false, |_, [x, h, c]| [(h + x).tanh(), c.dropout(0.5) + h]),
    ];
    for (case, (is_one_node, step)) in steps.into_iter().enumerate() {
        let parameters = parameters();
        let layer = Linear::new(&parameters, "layer", 8, 8).unwrap();
        let cell = Cell::pure(move |args| step(&layer, args)).with_state([false, true, true]);
        for direction in [Direction::Forward, Direction::Backward] {
            let [scanned, expected] = [true, false].map(|scans| {
                let graph = Graph::training(parameters.device(), 1);
                let (mut inputs, mut results, mut nodes) = (sequences(&graph, 4), Vec::new(), Vec::new());
                let start = graph.full(&[4], 0.3);
                let run =
                    |args| if scans { cell.scan(args, direction) } else { looped(&cell, args, direction) };
                for &x in &inputs {
                    let before = graph.node_count();
                    let [h, c] = run([x, start, start]);
                    nodes.push(graph.node_count() - before);
                    // A second layer, which starts from what the first has made.
                    results.extend(run([h * 2.0, c.sum_axis(0), start]));
                }
                assert_eq!(nodes[4] == nodes[5], scans && is_one_node, "case {case}: {nodes:?}");
                inputs.push(start);
                inputs.extend(&results);
                outcome(&parameters, &inputs, &results)
            });
            assert_close(&scanned, &widened(&expected));
        }
    }
}

#[test]
fn layers_scan_as_they_run() {
    let parameters = parameters();
    let lstm = Rnn::new(&parameters, "lstm", Lstm::new(), &[3, 5, 4]).unwrap().with_dropout(0.3, 0.2);
    let both = BiRnn::new(&parameters, "both", Gru::new(), &[4, 2, 2]).unwrap();
    let [scanned, expected] = [true, false].map(|scans| {
        let graph = Graph::training(parameters.device(), 1);
        let inputs = Vec::from_iter(sequences(&graph, 3).into_iter().filter(|x| x.shape().unwrap()[0] > 0));
        let results = |at: usize| {
            let x = inputs[at];
            let (mut state, mut outputs) = (State::new(&graph), Vec::new());
            let top = if scans {
                let all;
                (all, state) = lstm.scan(&state, x, Direction::Forward);
                both.scan(all)
            } else {
                for row in 0..x.shape().unwrap()[0] {
                    state = lstm.step(&state, x.select(0, row));
                    outputs.push(state.output());
                }
                graph.stack(stepped(&both, outputs), 0)
            };
            [top, lstm.step(&state, x.select(0, 0)).cells()[1]]
        };
        outcome(&parameters, &inputs, &Vec::from_iter((0..inputs.len()).flat_map(results)))
    });
    assert_close(&scanned, &widened(&expected));
}

/// What [`BiRnn::run`] means.
fn stepped<'g>(both: &BiRnn, mut values: Vec<Expr<'g>>) -> Vec<Expr<'g>> {
    for [forward, backward] in both.layers() {
        let (ahead, behind) = (forward.run(&values), backward.run(values.iter().rev()));
        values = ahead.into_iter().zip(behind.into_iter().rev()).map(<[_; 2]>::from).map(concat).collect();
    }
    values
}

#[test]
fn sequences_that_repeat_or_begin_alike_get_the_values_and_gradients_of_steps() {
    const TEXT: [&str; 12] =
        ["abcab", "abca", "abcab", "b", "abd", "ddab", "cab", "ab", "abcabdd", "dd", "cab", "dab"];
    let parameters = parameters();
    let table = parameters.add_table("table", &[4, 3], Init::Normal(1.0)).unwrap();
    let layers = [
        BiRnn::new(&parameters, "lstm", Lstm::new(), &[3, 2, 2, 2]).unwrap(),
        BiRnn::new(&parameters, "gru", Gru::new().with_reset_after(), &[3, 4]).unwrap(),
        BiRnn::new(&parameters, "coupled", CoupledLstm::new(), &[3, 2])
            .unwrap()
            .with_dropout(0.3, 0.2)
            .with_cell_dropout(0.1),
    ];
    for both in layers {
        let [scanned, expected] = [true, false].map(|scans| {
            let (graph, mut inputs, mut results) =
                (Graph::training(parameters.device(), 1), Vec::new(), Vec::new());
            for word in TEXT {
                let letters =
                    Vec::from_iter(word.bytes().map(|byte| graph.lookup(&table, usize::from(byte - b'a'))));
                let run = || if scans { both.run(&letters) } else { stepped(&both, letters.clone()) };
                results.extend(run());
                results.push(if scans {
                    both.summarize(&graph, &letters)
                } else {
                    let outputs = run();
                    concat([outputs[word.len() - 1].chunks::<2>()[0], outputs[0].chunks::<2>()[1]])
                });
                inputs.extend(letters);
            }
            inputs.extend(&results);
            outcome(&parameters, &inputs, &results)
        });
        assert_close(&scanned, &widened(&expected));
    }
}

#[test]
fn a_bidirectional_layer_follows_its_weights_and_names_a_bad_input() {
    let parameters = parameters();
    let both = BiRnn::new(&parameters, "both", Lstm::new(), &[3, 2]).unwrap();
    let graph = Graph::inference(parameters.device());
    let inputs = [graph.ones(&[3]); 4];
    let (before, nodes) = (both.summarize(&graph, inputs), graph.node_count());
    _ = both.summarize(&graph, [inputs[0]; 100]);
    assert!(graph.node_count() - nodes < 10);
    assert!(failure(both.summarize(&graph, [graph.ones(&[5]); 2])).contains("but its input is [5]"));
    assert!(failure(both.run([inputs[0], graph.ones(&[5])])[0]).contains("but its input is [5]"));
    parameters.iter().for_each(|own| own.set(&vec![0.0; own.shape().iter().product()]).unwrap());
    assert_eq!(both.summarize(&graph, inputs).to_vec().unwrap(), [0.0; 4]);
    assert_ne!(before.to_vec().unwrap(), [0.0; 4]);
}

#[test]
fn a_scan_starts_as_a_step_without_a_state_does() {
    let parameters = parameters();
    let both = BiRnn::new(&parameters, "both", Lstm::new().with_layer_norm(), &[3, 2, 2]).unwrap();
    for bias in parameters.iter().filter(|own| own.name().ends_with("hidden_norm/bias")) {
        bias.set(&numbers(&mut rng(1), 8)).unwrap();
    }
    let graph = Graph::inference(parameters.device());
    for (x, len) in sequences(&graph, 3).into_iter().zip(LENGTHS).filter(|&(_, len)| len > 0) {
        let stepped = graph.stack(both.run((0..len).map(|row| x.select(0, row))), 0);
        assert_close(&both.scan(x).to_vec().unwrap(), &widened(&stepped.to_vec().unwrap()));
    }
}

#[test]
fn sequences_take_the_steps_of_the_longest_and_survive_a_graphs_changes() {
    let parameters = parameters();
    let weight = parameters.add("weight", &[4, 4], Init::Glorot).unwrap();
    let own = weight.clone();
    let cell = Cell::pure(move |[x, h]| [(x + h.matmul(&own)).tanh()]);
    let steps = |count: usize| {
        let graph = Graph::inference(parameters.device());
        let all = sequences(&graph, 4).into_iter().skip(1).take(count);
        all.for_each(|x| _ = cell.scan([x, graph.zeros(&[4])], Direction::Forward));
        graph.forward().unwrap();
        graph.last_plan().step_count()
    };
    assert!(steps(5) <= steps(1) + 3, "{} and {}", steps(5), steps(1));

    let graph = Graph::inference(parameters.device());
    let x = sequences(&graph, 4)[1];
    let [first] = cell.scan([x, graph.zeros(&[4])], Direction::Forward);
    let (nodes, values) = (graph.node_count(), first.to_vec().unwrap());
    graph.checkpoint().unwrap();
    let _ = cell.scan([first, graph.zeros(&[4])], Direction::Backward)[0].to_vec().unwrap();
    graph.revert();
    assert_eq!((graph.node_count(), first.select(0, 6).to_vec().unwrap()), (nodes, values[24..].to_vec()));
    weight.set(&[0.0; 16]).unwrap();
    graph.invalidate();
    assert_eq!(first.to_vec().unwrap(), x.tanh().to_vec().unwrap());
    assert!(graph.dump().unwrap().contains("scan("));
}

#[test]
fn errors_name_the_scan_and_the_shapes() {
    let graph = Graph::inference(parameters().device());
    let (grows, pairs) = (Cell::pure(|[x, h]| [concat([x, h])]), Cell::pure(|[x, y, h]| [x + y + h]));
    let (x, h) = (graph.ones(&[3, 2]), graph.ones(&[2]));
    let message = |[result]: [Expr<'_>; 1]| failure(result);
    assert_eq!(
        message(grows.scan([x, h], Direction::Forward)),
        "scan: the step makes part 0 of the state [4], but it was [2]"
    );
    assert!(
        message(pairs.scan([x, h, h], Direction::Forward))
            .contains("sequence 1 is [2] but sequence 0 is [3, 2]")
    );
    assert!(message(grows.scan([h.sum(), h], Direction::Forward)).contains("sequence 0 is a scalar"));
}
