//! Large arrays are planned otherwise than small ones. A call on a stack must equal the calls on its members.

use dyngrad::Padding::{Same, Valid};
use dyngrad::host::testing::Tuning;
use dyngrad::{Expr, Graph, Reduce, Topology};
use rand::RngExt;

use crate::{device_with, is_close, numbers, rng};

const MEMBERS: usize = 70;

/// A member's shape, and a call that counts its axes from the last.
type Case = (&'static str, &'static [usize], for<'g> fn(Expr<'g>) -> Expr<'g>);

macro_rules! cases {
    ($($shape:expr, |$x:ident| $call:expr;)*) => { [$((stringify!($call), &$shape[..], |$x| $call)),*] };
}

/// The values, and the gradient of a weighted sum of them.
fn run((_, shape, call): Case, threads: usize, is_stacked: bool) -> [Vec<f32>; 2] {
    let graph = Graph::training(&device_with(Tuning::default(), threads), 1);
    let shape = [&[MEMBERS], shape].concat();
    let x = graph.input(&numbers(&mut rng(1), shape.iter().product()), &shape);
    // A view with gaps, of a node that two calls add gradients to.
    let view = graph.concat([x, x], -1).slice(-1, shape[shape.len() - 1]..);
    let [first, second] = [x, view].map(|x| match is_stacked {
        true => call(x),
        false => graph.stack((0..MEMBERS).map(|member| call(x.select(0, member))), 0),
    });
    let (result, shape) = (first + second, first.shape().unwrap());
    (result * graph.input(&numbers(&mut rng(2), shape.iter().product()), &shape)).sum().backward().unwrap();
    [result.to_vec().unwrap(), x.gradient().unwrap()]
}

#[test]
fn a_call_on_a_large_stack_equals_the_calls_on_its_members() {
    let cases: [Case; _] = cases! {
        [20, 3], |x| x.flip(-1);
        [5, 4, 3], |x| x.flip(-3);
        [20, 3], |x| x.flip(-2);
        [20, 7], |x| x.take(-1, [6, 0, 0, 3]);
        [20, 2, 5], |x| x.take(-3, [6, 0, 19, 6, 1, 2, 3, 4, 9]);
        [20, 7], |x| x.step_by(-1, 3);
        [40, 2], |x| x.slice(-2, 3..30);
        [20, 7], |x| x.windows(-1, 3, 2);
        [20, 18], |x| x.windows(-2, 3, 1);
        [20, 3], |x| x.pad(-2, 1, 2, 7.0);
        [4, 5, 3], |x| x.swap_axes(-3, -2);
        [20, 3], |x| x.matrix_transpose();
        [4, 5, 3], |x| x.sum_axis(-3);
        [20, 3], |x| x.sum_axis(-2);
        [4, 5, 3], |x| x.cumsum(-3);
        [4, 5, 20], |x| x.max_axis(-3);
        [20, 1], |x| x.min_axis(-2);
        [4, 5, 3], |x| x.sort(-3);
        [4, 5, 3], |x| x.softmax_axis(-3);
        [6, 6, 3], |x| x.max_pool2d([2, 3], [2, 2], Same);
        [6, 6, 2], |x| x.conv2d(x.graph().input(&numbers(&mut rng(3), 60), &[3, 2, 2, 5]), [1, 1], Same);
        [6, 6, 32], |x| x.conv2d(x.graph().input(&numbers(&mut rng(3), 960), &[3, 2, 32, 5]), [1, 1], Valid) * 0.1;
        [3, 7], |x| x.matmul(x.matrix_transpose().tanh());
        [7, 5], |x| x.slice(-2, ..2).matmul(x.slice(-2, 2..));
    };
    for case in cases {
        let [alone, shared, members] =
            [(1, true), (3, true), (1, false)].map(|(threads, is_stacked)| run(case, threads, is_stacked));
        assert!(alone == shared, "{}", case.0);
        for (actual, expected) in alone.iter().zip(members) {
            assert!(
                is_close(actual, &Vec::from_iter(expected.into_iter().map(f64::from)), 5e-5),
                "{}",
                case.0
            );
        }
    }
}

#[test]
fn a_sum_over_a_graph_whose_features_outgrow_the_cache_equals_those_of_its_columns() {
    let ([sources, targets, edges], width) = ([1100, 1050, 20_000], 8000);
    let mut random = rng(3);
    let ends =
        [sources, targets].map(|count| Vec::from_iter((0..edges).map(|_| random.random_range(0..count))));
    let topology = Topology::bipartite(sources, targets, &ends[0], &ends[1]).unwrap();
    let (column, weights) = (numbers(&mut random, sources), numbers(&mut random, targets));
    let run = |width: usize, threads| {
        let graph = Graph::training(&device_with(Tuning::default(), threads), 1);
        let x = graph.input(&column, &[sources, 1]) * graph.ones(&[width]);
        let sums =
            (x.at_sources(&topology) * graph.vector(&weights).at_targets(&topology)).reduce(Reduce::Sum);
        // The second reader makes the sum's gradient add to another.
        (sums.sum() + x.sum()).backward().unwrap();
        let gradient = x.gradient().unwrap().into_iter().skip(width - 1).step_by(width);
        Vec::from_iter(sums.select(1, width - 1).to_vec().unwrap().into_iter().chain(gradient))
    };
    let (wide, narrow) = (run(width, 1), run(1, 1));
    assert!(is_close(&wide, &Vec::from_iter(narrow.into_iter().map(f64::from)), 1e-4));
    assert_eq!(run(width, 3), wide, "threads changed the bits");
}
