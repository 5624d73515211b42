//! Reductions by an index for each row, against a loop.

use dyngrad::{Expr, Graph, Init, Reduce};
use rand::RngExt;

use crate::definitions::dot;
use crate::derivatives::assert_recorded;
use crate::{device, failure, is_close, numbers, parameters, rng, tuned, widened};

const REDUCTIONS: [Reduce; 5] = [Reduce::Sum, Reduce::Mean, Reduce::Max, Reduce::Min, Reduce::Product];
const WIDTH: usize = 6;

fn defined(x: &[f64], indices: &[usize], count: usize, reduce: Reduce) -> Vec<f64> {
    let element = |at: usize| {
        let rows = (0..indices.len()).filter(|&row| indices[row] == at / WIDTH);
        let values = rows.map(|row| x[row * WIDTH + at % WIDTH]);
        match reduce {
            Reduce::Sum => values.sum(),
            Reduce::Mean => values.clone().sum::<f64>() / values.count().max(1) as f64,
            Reduce::Max => values.reduce(f64::max).unwrap_or(0.0),
            Reduce::Min => values.reduce(f64::min).unwrap_or(0.0),
            _ => values.product(),
        }
    };
    (0..count * WIDTH).map(element).collect()
}

/// Indices that only the plan knows, as a column.
fn computed<'g>(graph: &'g Graph, indices: &[usize]) -> Expr<'g> {
    graph.integers(&Vec::from_iter(indices.iter().map(|&index| index as i32)), &[indices.len(), 1]) + 0
}

#[test]
fn listed_and_computed_indices_match_the_loop() {
    let mut rng = rng(1);
    for (reduce, release_above) in REDUCTIONS.into_iter().flat_map(|it| [(it, 0), (it, usize::MAX)]) {
        let graph = Graph::training(&tuned(|tuning| tuning.release_above = release_above), 1);
        let sizes = [[7, 3], [0, 2], [3, 9], [0, 0], [1, 1], [9, 4], [0, 3], [5, 5]];
        let calls = (0..).zip(sizes).map(|(call, [rows, count])| {
            let indices: Vec<usize> = (0..rows).map(|_| rng.random_range(0..count)).collect();
            let [values, weights] = [rows, count].map(|len| numbers(&mut rng, len * WIDTH));
            let x = graph.input(&values, &[rows, 2, 3]);
            let result = match call % 2 {
                0 => (x * 1.0).scatter(&indices, count, reduce),
                _ => (x * 1.0).scatter(computed(&graph, &indices), count, reduce),
            };
            let loss = (result * graph.input(&weights, &[count, 2, 3])).sum();
            (x, result, loss, [values, weights].map(|it| widened(&it)), indices, count)
        });
        let calls: Vec<_> = calls.collect();
        let loss = graph.sum(calls.iter().map(|call| call.2));
        loss.backward().unwrap();
        assert_recorded(loss, &Vec::from_iter(calls.iter().map(|call| call.0)));
        for (x, result, _, [values, weights], indices, count) in calls {
            assert_eq!(result.shape().unwrap(), [count, 2, 3]);
            assert!(
                is_close(&result.to_vec().unwrap(), &defined(&values, &indices, count, reduce), 1e-5),
                "{reduce:?}"
            );
            let slope = |at: usize| {
                let [above, below] = [1e-7, -1e-7].map(|step| {
                    let mut moved = values.clone();
                    moved[at] += step;
                    dot(&defined(&moved, &indices, count, reduce), &weights)
                });
                (above - below) / 2e-7
            };
            let slopes: Vec<_> = (0..values.len()).map(slope).collect();
            assert!(is_close(&x.gradient().unwrap(), &slopes, 2e-5), "gradient of {reduce:?}");
        }
    }
}

#[test]
fn any_numbers_of_rows_and_segments_batch_in_both_passes() {
    let parameters = parameters();
    let table = parameters.add_table("table", &[99, WIDTH], Init::Glorot).unwrap();
    for (reduce, is_computed) in REDUCTIONS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let steps = |calls: usize| {
            let graph = Graph::training(parameters.device(), 1);
            let loss = graph.sum((0..calls).map(|call| {
                let (rows, count) = (2 + call % 7, 1 + call % 4);
                let x = graph.lookup(&table, &Vec::from_iter(call..call + rows));
                let indices = Vec::from_iter((0..rows).map(|row| row % count));
                match is_computed {
                    true => x.scatter(computed(&graph, &indices), count, reduce).sum(),
                    false => x.scatter(&indices, count, reduce).sum(),
                }
            }));
            graph.forward().unwrap();
            let forward = graph.last_plan().step_count();
            loss.backward().unwrap();
            [forward, graph.last_plan().step_count()]
        };
        assert_eq!(steps(30), steps(2), "{reduce:?}");
    }
}

#[test]
fn each_reduction_has_a_name_and_bad_calls_give_the_cause() {
    let graph = Graph::inference(&device());
    let (x, indices) = (graph.vector(&[1.0, 5.0, -3.0]), [2, 0, 2]);
    let results = [
        x.segment_sum(indices, 3),
        x.segment_mean(indices, 3),
        x.segment_max(indices, 3),
        x.segment_min(indices, 3),
    ];
    assert_eq!(results.map(|it| it.to_vec().unwrap()), [-2.0, -1.0, 1.0, -3.0].map(|last| [5.0, 0.0, last]));
    let cases = [
        (
            x.segment_sum([0, 1], 2),
            "the expression is [3] but the indices are [2]; expected one for each row",
        ),
        (x.sum().segment_sum(0, 2), "the expression is [] but the indices are []; expected one for each row"),
        (x.segment_sum(indices, 2), "index 2 is out of range for 2 segments"),
        (x.segment_sum(computed(&graph, &indices), 2), "index 2 is out of range for a length of 2"),
        (x.segment_sum(indices, 1 << 40), "[1099511627776] is larger than the limit of 2147483647 elements"),
    ];
    for (failed, message) in cases {
        assert_eq!(failure(failed), format!("segment_sum: {message}"));
    }
}
