//! The CRF and the softmax layers, where scores are very sure, forbidden or not numbers.

use dyngrad::nn::{Crf, FactoredSoftmax, Softmax};
use dyngrad::{ErrorKind, Graph, Parameters};
use rand::RngExt;

use crate::{device, numbers, parameters, rng, trials, widened};

const TAGS: usize = 4;

/// `-ln p(tags)` from the weights and then the scores, all in one list. It keeps the paths that have left the
/// tags apart, and each path's chance relative to theirs, so nothing cancels.
fn crf_loss(values: &[f64], tags: &[usize]) -> f64 {
    let (transitions, rest) = values.split_at(TAGS * TAGS);
    let (start, end, scores) = (&rest[..TAGS], &rest[TAGS..2 * TAGS], &rest[2 * TAGS..]);
    let mut others = [0.0; TAGS];
    for (position, &own) in tags.iter().enumerate() {
        let before = position.checked_sub(1).map(|before| tags[before]);
        let step = |from: Option<usize>, to: usize| {
            from.map_or(start[to], |from| transitions[from * TAGS + to]) + scores[position * TAGS + to]
        };
        let relative = |from, to| (step(from, to) - step(before, own)).exp();
        others = std::array::from_fn(|to| {
            let leaving = if to == own { 0.0 } else { relative(before, to) };
            leaving + (0..TAGS).map(|from| others[from] * relative(Some(from), to)).sum::<f64>()
        });
    }
    (0..TAGS).map(|tag| others[tag] * (end[tag] - end[tags[tags.len() - 1]]).exp()).sum::<f64>().ln_1p()
}

fn crf() -> (Parameters, Crf) {
    let parameters = parameters();
    let crf = Crf::new(&parameters, "crf", TAGS).unwrap();
    (parameters, crf)
}

#[test]
fn the_crfs_loss_and_gradients_are_precise_however_sure_the_sentence() {
    let (parameters, crf) = crf();
    let (mut rng, long) = (rng(1), trials(200, 30) as usize);
    for (len, margin, offset) in [(1, 30.0, 0.0), (long, 3.0, 0.0), (long, 20.0, 0.0), (long, 45.0, 1000.0)] {
        parameters.iter().for_each(|own| own.set(&numbers(&mut rng, own.shape().iter().product())).unwrap());
        parameters.clear_gradients();
        let tags: Vec<usize> = (0..len).map(|_| rng.random_range(0..TAGS)).collect();
        let mut data: Vec<f32> = numbers(&mut rng, len * TAGS).iter().map(|score| score + offset).collect();
        tags.iter().enumerate().for_each(|(position, tag)| data[position * TAGS + tag] += margin);

        let graph = Graph::training(&device(), 1);
        let scores = graph.input(&data, &[len, TAGS]);
        let loss = crf.loss(scores, &tags);
        loss.backward().unwrap();
        let weights = parameters.iter().flat_map(|own| own.to_vec().unwrap());
        let values = widened(&weights.chain(data).collect::<Vec<_>>());
        let (actual, expected) = (f64::from(loss.to_scalar().unwrap()), crf_loss(&values, &tags));
        assert!((actual / expected - 1.0).abs() < 5e-5, "margin {margin}: {actual} for {expected}");

        let slope = |at: usize| {
            let [above, below] = [1e-4, -1e-4].map(|change| {
                let mut changed = values.clone();
                changed[at] += change;
                crf_loss(&changed, &tags)
            });
            (above - below) / 2e-4
        };
        let slopes: Vec<_> = (0..values.len()).map(slope).collect();
        let largest = slopes.iter().fold(0.0, |largest: f64, slope| largest.max(slope.abs()));
        let gradients =
            parameters.iter().flat_map(|own| own.gradient().unwrap()).chain(scores.gradient().unwrap());
        for (at, (actual, expected)) in gradients.zip(slopes).enumerate() {
            assert!(
                (f64::from(actual) - expected).abs() < 5e-5 * largest,
                "margin {margin}, {at}: {actual} for {expected}"
            );
        }
    }
}

#[test]
fn a_forbidden_sequence_costs_infinity_and_the_only_one_nothing() {
    let (parameters, crf) = crf();
    // Each tag may be followed only by itself, and only 0 may start.
    let only = |allowed: bool| if allowed { 0.0 } else { f32::NEG_INFINITY };
    crf.transitions()
        .set(&(0..TAGS * TAGS).map(|at| only(at % (TAGS + 1) == 0)).collect::<Vec<_>>())
        .unwrap();
    crf.start().set(&[0, 1, 2, 3].map(|tag| only(tag == 0))).unwrap();
    let graph = Graph::training(&device(), 1);
    let scores = graph.input(&numbers(&mut rng(1), 10 * TAGS), &[10, TAGS]);
    let loss = crf.loss(scores, [0; 10]);
    loss.backward().unwrap();
    assert_eq!((loss.to_scalar().unwrap(), parameters.gradient_norm()), (0.0, 0.0));
    for tags in [[1; 10], [0, 0, 0, 0, 1, 0, 0, 0, 0, 0]] {
        assert_eq!(crf.loss(scores, tags).to_scalar().unwrap(), f32::INFINITY);
    }
    let single = Crf::new(&parameters, "single", 1).unwrap();
    assert_eq!(single.loss(graph.ones(&[3, 1]), [0; 3]).to_scalar().unwrap(), 0.0);
}

#[test]
fn scores_without_a_best_sequence_are_an_error() {
    let ((parameters, crf), graph) = (crf(), Graph::inference(&device()));
    let decode = |changed: std::ops::Range<usize>, value: f32| {
        let mut data = [0.0; 3 * TAGS];
        data[changed].fill(value);
        crf.decode(graph.input(&data, &[3, TAGS])).map_err(|error| (error.kind(), error.message().to_owned()))
    };
    let refusal = |cause: &str| Err((ErrorKind::NotFinite, format!("crf: {cause}")));
    assert_eq!(
        decode(6..7, f32::NAN),
        refusal("the score of tag 2 at position 1 is NaN, so no tags are best")
    );
    assert_eq!(
        decode(0..1, f32::INFINITY),
        refusal("the score of tag 0 at position 0 is inf, so no tags are best")
    );
    assert_eq!(
        decode(4..8, f32::NEG_INFINITY),
        refusal("no sequence of tags has a finite score, so none is best")
    );
    assert_eq!(decode(4..7, f32::NEG_INFINITY), Ok(vec![0, 3, 0]));
    for parameter in parameters.iter() {
        let zeros = parameter.to_vec().unwrap();
        parameter.set(&[&zeros[1..], &[f32::NAN]].concat()).unwrap();
        let cause = format!("parameter {:?} holds NaN, so no tags are best", parameter.name());
        assert_eq!(decode(0..0, 0.0), refusal(&cause));
        parameter.set(&zeros).unwrap();
    }
}

#[test]
fn sure_softmax_layers_have_small_losses_that_are_not_negative() {
    let parameters = parameters();
    let plain = Softmax::new(&parameters, "plain", 1, 2).unwrap();
    let factored = FactoredSoftmax::new(&parameters, "factored", 1, &[0, 0, 1]).unwrap();
    for bias in parameters.iter().filter(|own| own.name().ends_with("bias")) {
        bias.set(&[10_010.0, 10_000.0]).unwrap();
    }
    let (graph, each) = (Graph::inference(&device()), (-10f64).exp().ln_1p());
    let x = graph.zeros(&[1]);
    let cases = [
        (plain.loss(x, 0), each),
        (-plain.log_probabilities(x).select(0, 0), each),
        (factored.loss(x, 0), 2.0 * each),
        (-factored.log_probabilities(x).select(0, 0), 2.0 * each),
    ];
    for (loss, expected) in cases {
        assert!((f64::from(loss.to_scalar().unwrap()) / expected - 1.0).abs() < 5e-3);
    }
}

#[test]
fn the_factored_softmax_draws_no_word_from_nan() {
    let parameters = parameters();
    let output = FactoredSoftmax::new(&parameters, "output", 1, &[0, 0]).unwrap();
    let sample =
        |x: f32| output.sample(Graph::sampling(&device(), 1).vector(&[x])).map_err(|error| error.kind());
    assert_eq!(sample(f32::NAN), Err(ErrorKind::NotFinite));
    assert!(sample(1.0).is_ok());
    parameters.get("output/0/bias").unwrap().set(&[0.0, f32::NAN]).unwrap();
    assert_eq!(sample(1.0), Err(ErrorKind::NotFinite));
}
