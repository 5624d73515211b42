//! Integers are exact, and computed indices give what the same indices give when they are known.

use dyngrad::{Cell, Dtype, ErrorKind, Expr, Graph, Init, Parameter, Parameters, Profiler};

use crate::{assert_close, device, failure, numbers, parameters, rng, widened};

/// As floats these would be denormal, NaN or rounded.
const AWKWARD: [i32; 10] = [0, 1, -1, 7, -7, 16_777_217, -4_194_305, 2_139_095_041, i32::MAX, i32::MIN];

#[test]
fn arithmetic_is_that_of_numpy() {
    fn floor_div(a: i32, b: i32) -> i32 {
        if b == 0 { 0 } else { (f64::from(a) / f64::from(b)).floor() as i64 as i32 }
    }
    let graph = Graph::inference(&device());
    let (a, b) = (graph.integers(&AWKWARD, &[10, 1]), graph.integers(&AWKWARD, &[10]));
    type Formula = fn(i32, i32) -> i32;
    let cases: [(Expr<'_>, Formula); 11] = [
        (a + b, i32::wrapping_add),
        (a - b, i32::wrapping_sub),
        (a * b, i32::wrapping_mul),
        (a.floor_divide(b), floor_div),
        (a.remainder(b), |a, b| if b == 0 { 0 } else { a.wrapping_sub(floor_div(a, b).wrapping_mul(b)) }),
        (a.maximum(b), i32::max),
        (a.minimum(b), i32::min),
        (a.greater(b).astype(Dtype::Int32), |a, b| (a > b).into()),
        (a.equal(b).astype(Dtype::Int32), |a, b| (a == b).into()),
        (a.less(b).if_else(a, -b), |a, b| if a < b { a } else { b.wrapping_neg() }),
        (3 - a.abs() * 2 + b, |a, b| 3i32.wrapping_sub(a.wrapping_abs().wrapping_mul(2)).wrapping_add(b)),
    ];
    for (case, (expr, formula)) in cases.into_iter().enumerate() {
        let expected = Vec::from_iter(AWKWARD.iter().flat_map(|&a| AWKWARD.map(|b| formula(a, b))));
        assert_eq!(expr.to_integers().unwrap(), expected, "case {case}");
    }
}

#[test]
fn moving_ranking_and_summing_keep_every_bit() {
    let graph = Graph::inference(&device());
    let x = graph.integers(&AWKWARD, &[2, 5]);
    let moved = graph.concat([x.matrix_transpose().flip(0), x.reshape(&[5, 2]).pad(0, 0, 0, 0.0)], 1);
    assert_eq!(moved.slice(1, 2..).flatten().to_integers().unwrap(), AWKWARD);
    assert_eq!(moved.slice(1, ..2).flip(0).matrix_transpose().to_integers().unwrap(), AWKWARD);
    assert_eq!(x.broadcast_to(&[3, 2, 5]).select(0, 2).to_integers().unwrap(), AWKWARD);
    let mut sorted = AWKWARD;
    sorted.sort_unstable();
    assert_eq!(x.flatten().sort(0).to_integers().unwrap(), sorted);
    let close = graph.integers(&[16_777_216, 16_777_217, 5], &[3]);
    assert_eq!(close.argmax(0).to_integers().unwrap(), [1]);
    assert_eq!(close.max().to_integers().unwrap(), [16_777_217]);
    assert_eq!(close.cumsum(0).to_integers().unwrap(), [16_777_216, 33_554_433, 33_554_438]);
    assert_eq!(graph.sum([close.sum(), close.min()]).to_integers().unwrap(), [33_554_443]);
}

#[test]
fn anything_else_makes_floats_of_them() {
    let graph = Graph::inference(&device());
    let x = graph.integers(&[1, 4], &[2]);
    let cases = [
        (x / 2, vec![0.5, 2.0]),
        (x * 0.5, vec![0.5, 2.0]),
        (x.sqrt(), vec![1.0, 2.0]),
        (x.mean(), vec![2.5]),
        (x.matmul(x), vec![17.0]),
        (graph.concat([x, graph.vector(&[0.5])], 0), vec![1.0, 4.0, 0.5]),
        (graph.vector(&[-7.5, 7.5]) % 2, vec![0.5, 1.5]),
    ];
    for (expr, expected) in cases {
        assert_eq!(expr.dtype().unwrap(), Dtype::Float32);
        assert_close(&expr.to_vec().unwrap(), &expected);
    }
    let floats = graph.vector(&[-2.9, 2.9, f32::NAN, 1e10, f32::NEG_INFINITY]);
    assert_eq!(floats.astype(Dtype::Int32).to_integers().unwrap(), [-2, 2, 0, i32::MAX, i32::MIN]);
    assert!(floats.to_integers().unwrap_err().message().contains("holds floats"));
}

/// Uses `ids`, which are three and below 4, in every way.
fn uses<'g>(graph: &'g Graph, table: &Parameter, ids: Expr<'g>) -> Expr<'g> {
    let (rows, whole) = (graph.lookup(table, ids), graph.parameter(table));
    let parts = [
        rows.square(),
        whole.take(0, ids).tanh(),
        whole.take(1, ids).sin(),
        rows.pick(ids),
        rows.cross_entropy(ids),
        rows.hinge_loss(ids, 1.0),
        graph.one_hot(ids, 4) * rows,
        rows.take_along_axis(1, ids.expand_dims(1)).exp(),
    ];
    graph.concat(parts.map(Expr::flatten), 0)
}

#[test]
fn computed_indices_give_the_values_and_gradients_of_known_ones() {
    let outcomes = [0, 1, 2].map(|kind| {
        let parameters = parameters();
        let table = parameters.add_table("table", &[4, 4], Init::Normal(1.0)).unwrap();
        let graph = Graph::training(parameters.device(), 1);
        let known = graph.integers(&[3, 0, 3], &[3]);
        let result = uses(&graph, &table, [known, known + 0, known * 1.0][kind]);
        result.sum().backward().unwrap();
        [
            result.to_vec().unwrap(),
            table.gradient().unwrap(),
            graph.parameter(&table).gradient().unwrap_or_default(),
        ]
    });
    for other in &outcomes[1..] {
        outcomes[0].iter().zip(other).for_each(|(known, computed)| assert_close(computed, &widened(known)));
    }
}

fn greedy<'g>(graph: &'g Graph, table: &Parameter, step: &Cell<2, 2>, first: usize, len: usize) -> Expr<'g> {
    let (mut word, mut h) = (graph.integers(&[first as i32], &[]), graph.lookup(table, first));
    let words = (0..len).map(|_| {
        [word, h] = step.call([word, h]);
        word
    });
    graph.stack(words, 0)
}

#[test]
fn greedy_decoders_batch_with_one_read() {
    let parameters = parameters();
    let table = parameters.add_table("table", &[16, 16], Init::Normal(1.0)).unwrap();
    let mix = parameters.add("mix", &[16, 16], Init::Normal(1.0)).unwrap();
    let own = table.clone();
    let step = Cell::new(move |[word, h]| {
        let h = (h.graph().lookup(&own, word) + h.matmul(&mix)).sin();
        [h.argmax(-1), h]
    });
    let run = |firsts: &[usize]| {
        let profiler = Profiler::start(parameters.device()).unwrap();
        let graph = Graph::inference(parameters.device());
        let all = Vec::from_iter(firsts.iter().map(|&first| greedy(&graph, &table, &step, first, 6)));
        let words = Vec::from_iter(all.iter().map(|words| words.to_indices().unwrap()));
        let profile = profiler.finish();
        assert_eq!((profile.reads().len(), profile.reads()[0].count, profile.plain_cells().len()), (1, 1, 0));
        (words, graph.last_plan().step_count())
    };
    let (together, steps) = run(&Vec::from_iter(0..16));
    for (first, words) in together.into_iter().enumerate() {
        assert_eq!(run(&[first]), (vec![words], steps));
    }
}

#[test]
fn an_index_out_of_range_fails_what_is_made_from_it_and_names_its_line() {
    let parameters = Parameters::new(&device(), 1);
    let table = parameters.add_table("table", &[3, 2], Init::Normal(1.0)).unwrap();
    let graph = Graph::training(parameters.device(), 1);
    let best = graph.vector(&[0.0, 1.0, 9.0]).argmax(0);
    let (bad, line) = (graph.lookup(&table, best + 1), line!());
    let good = graph.lookup(&table, best);
    assert_eq!(good.to_vec().unwrap(), table.to_vec().unwrap()[4..]);
    let error = (bad + good).sum().backward().unwrap_err();
    assert_eq!(error.message(), "lookup: index 3 is out of range for a length of 3");
    assert_eq!((error.kind(), error.location().unwrap().line()), (ErrorKind::Index, line));
    assert_eq!(table.gradient().unwrap(), [0.0; 6]);
    assert_eq!(
        failure(good.cross_entropy(-best)),
        "cross_entropy: index -2 is out of range for a length of 2"
    );
    assert!(failure(good.take(0, best / 4)).starts_with("take: index 0.5 is not a whole number"));
    assert!(failure(graph.zeros(&[0]).take(0, best)).contains("length of 0"));
    let _ = graph.one_hot(best, 2);
    assert!(graph.forward().unwrap_err().message().starts_with("one_hot: index 2"));
    graph.clear();
    assert_eq!(graph.one_hot(graph.integers(&[1], &[]) * 1, 2).to_vec().unwrap(), [0.0, 1.0]);
}

#[test]
fn a_computed_lookup_keeps_the_weights_that_it_was_recorded_with() {
    let parameters = parameters();
    let table = parameters.add_table("table", &[3, 2], Init::Normal(1.0)).unwrap();
    let (graph, before) = (Graph::inference(parameters.device()), table.to_vec().unwrap());
    let entry = graph.lookup(&table, graph.vector(&[0.0, 5.0, 1.0]).argmax(0));
    table.set(&numbers(&mut rng(1), 6)).unwrap();
    assert_eq!(entry.to_vec().unwrap(), before[2..4]);
}
