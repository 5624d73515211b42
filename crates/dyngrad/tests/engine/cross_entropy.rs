//! The options of cross-entropy, against its formula.

use dyngrad::{Cell, CrossEntropyOptions, Expr, Graph, Init};

use crate::definitions::{softmax, total};
use crate::derivatives::assert_recorded;
use crate::{assert_close, device, failure, is_close, numbers, parameters, rng, widened};

const LABELS: [i32; 4] = [2, -100, 0, 2];
const WEIGHTS: [f32; 3] = [0.5, 3.0, 2.0];

/// Each bit turns one option on.
fn options(graph: &Graph, bits: usize) -> CrossEntropyOptions<'_> {
    let options = CrossEntropyOptions::new().with_smoothing(if bits & 1 == 0 { 0.0 } else { 0.25 });
    let options = if bits & 2 == 0 { options } else { options.with_weights(graph.vector(&WEIGHTS)) };
    if bits & 4 == 0 { options } else { options.with_mean() }
}

/// For rows of three classes, of which those without `targets` are ignored.
fn defined(scores: &[f64], targets: &[f64], are_labels: bool, bits: usize) -> Vec<f64> {
    let (smoothing, weights) =
        (if bits & 1 == 0 { 0.0 } else { 0.25 }, widened(if bits & 2 == 0 { &[1.0; 3] } else { &WEIGHTS }));
    let losses = scores.chunks(3).zip(targets.chunks(3)).map(|(scores, targets)| {
        let term = |at: usize| {
            (targets[at] * (1.0 - smoothing) + smoothing / 3.0) * weights[at] * softmax(scores)[at].ln()
        };
        if targets == [0.0; 3] { 0.0 } else { -total(3, term) }
    });
    let count = if are_labels { total(targets.len(), |at| targets[at] * weights[at % 3]) } else { 4.0 };
    if bits & 4 == 0 { losses.collect() } else { vec![losses.sum::<f64>() / count] }
}

#[test]
fn labels_and_probabilities_match_the_formula() {
    let (graph, values) = (Graph::training(&device(), 1), numbers(&mut rng(1), 12));
    let (scores, labels) = (graph.input(&values, &[2, 2, 3]), graph.integers(&LABELS, &[4]));
    let one_hot: Vec<f64> = (0..12).map(|at| f64::from(LABELS[at / 3] == at as i32 % 3)).collect();
    let soft = graph.input(&numbers(&mut rng(2), 12), &[2, 2, 3]).softmax();
    let targets = [
        (labels, one_hot.clone()),
        (labels.reshape(&[2, 2]) + 0, one_hot),
        (soft, widened(&soft.to_vec().unwrap())),
    ];
    for (bits, (kind, (targets, plain))) in
        (0..8).flat_map(|bits| targets.iter().enumerate().map(move |it| (bits, it)))
    {
        let (options, are_labels) = (options(&graph, bits), kind < 2);
        let losses =
            scores.cross_entropy_with(*targets, if are_labels { options.ignoring(-100) } else { options });
        assert_eq!(losses.shape().unwrap(), if bits & 4 == 0 { &[2, 2][..] } else { &[] });
        assert_close(&losses.to_vec().unwrap(), &defined(&widened(&values), plain, are_labels, bits));
        let loss = losses.sum();
        loss.backward().unwrap();
        assert_recorded(loss, &[scores]);
        let slope = |at: usize| {
            let [above, below] = [1e-6, -1e-6].map(|step| {
                let mut moved = widened(&values);
                moved[at] += step;
                defined(&moved, plain, are_labels, bits).iter().sum::<f64>()
            });
            (above - below) / 2e-6
        };
        assert!(
            is_close(&scores.gradient().unwrap(), &Vec::from_iter((0..12).map(slope)), 2e-5),
            "{bits} {kind}"
        );
    }
}

#[test]
fn what_is_ignored_or_impossible_gives_no_nan() {
    let graph = Graph::training(&device(), 1);
    let (spoilt, ignored) = (graph.full(&[2, 3], f32::NAN), graph.integers(&[-1; 2], &[2]));
    for bits in 0..8 {
        let loss = spoilt.cross_entropy_with(ignored, options(&graph, bits).ignoring(-1)).sum();
        loss.backward().unwrap();
        assert_eq!((loss.to_scalar().unwrap(), spoilt.gradient().unwrap()), (0.0, vec![0.0; 6]), "{bits}");
        let none = graph.zeros(&[0, 3]).cross_entropy_with(graph.arange(0, 0, 1), options(&graph, bits));
        assert_eq!(none.sum().to_scalar().unwrap(), 0.0);
    }
    let scores = graph.vector(&[0.0, f32::NEG_INFINITY, 0.0]);
    let loss = scores.cross_entropy_with(graph.vector(&[1.0, 0.0, 0.0]), CrossEntropyOptions::new());
    loss.backward().unwrap();
    assert_close(&loss.to_vec().unwrap(), &[2f64.ln()]);
    assert_close(&scores.gradient().unwrap(), &[-0.5, 0.0, 0.5]);
}

#[test]
fn a_cell_follows_each_calls_labels() {
    fn loss<'g>([scores, labels]: [Expr<'g>; 2]) -> [Expr<'g>; 1] {
        [scores.cross_entropy_with(labels.squeeze(1), options(scores.graph(), 7).ignoring(-100))]
    }
    let (graph, cell) = (Graph::training(&device(), 1), Cell::new(loss));
    for labels in [&LABELS[..], &[1, 1, -100, 0], &[-100, 2]] {
        let args = [graph.random_normal(&[labels.len(), 3]), graph.integers(labels, &[labels.len(), 1])];
        assert_close(&cell.call(args)[0].to_vec().unwrap(), &widened(&loss(args)[0].to_vec().unwrap()));
    }
}

#[test]
fn any_lengths_batch_in_both_passes() {
    let parameters = parameters();
    let table = parameters.add_table("table", &[99, 3], Init::Glorot).unwrap();
    for (bits, kind) in (0..8).flat_map(|bits| [0, 1, 2].map(|kind| (bits, kind))) {
        let steps = |calls: usize| {
            let graph = Graph::training(parameters.device(), 1);
            let options = options(&graph, bits);
            let loss = graph.sum((0..calls).map(|call| {
                let rows = 2 + call % 7;
                let scores = graph.lookup(&table, &Vec::from_iter(call..call + rows));
                let losses = match kind {
                    0 => scores
                        .cross_entropy_with(graph.integers(&vec![1; rows], &[rows]), options.ignoring(-1)),
                    1 => scores.cross_entropy_with(scores.argmax(1), options.ignoring(0)),
                    _ => scores.cross_entropy_with(graph.full(&[rows, 3], 0.3), options),
                };
                losses.sum()
            }));
            graph.forward().unwrap();
            let forward = graph.last_plan().step_count();
            loss.backward().unwrap();
            forward + graph.last_plan().step_count()
        };
        assert!(steps(30) <= steps(2), "{bits} {kind}: {} against {}", steps(30), steps(2));
    }
}

#[test]
fn bad_calls_name_the_cause() {
    let graph = Graph::inference(&device());
    let (x, plain) = (graph.zeros(&[2, 3]), CrossEntropyOptions::new());
    let labels = |labels: &[i32]| graph.integers(labels, &[labels.len()]);
    let cases = [
        (labels(&[0, 3]), plain.ignoring(-1), "label 3 is out of range for scores of [2, 3], with 3 classes"),
        (labels(&[0, -1]), plain, "-1 is negative; expected a number from 0"),
        (labels(&[0]), plain.ignoring(0), "the scores are [2, 3] but the labels are [1]; expected [2]"),
        (x, plain.with_weights(x), "the scores are [2, 3] but the weights are [2, 3]; expected [3]"),
        (x, plain.with_smoothing(1.5), "the smoothing is 1.5; expected a probability from 0 to 1"),
        (x, plain.ignoring(0), "the targets are probabilities, so there is no label to ignore"),
        (
            graph.zeros(&[2]),
            plain,
            "the scores are [2, 3] but the targets are floats of [2]; expected integers as labels, or probabilities of [2, 3]",
        ),
    ];
    for (targets, options, message) in cases {
        assert_eq!(failure(x.cross_entropy_with(targets, options)), format!("cross_entropy: {message}"));
    }
}
