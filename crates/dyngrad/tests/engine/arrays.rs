//! The case table for operations on whole arrays. Each row is a call and its definition in f64; values,
//! gradients by finite differences, batching and the call inside a cell are checked against that.

use std::sync::Arc;

use dyngrad::Padding::{Same, Valid};
use dyngrad::host::testing::SimdLevel;
use dyngrad::{ArrayView, Cell, CustomError, CustomOperation, Dtype, Expr, Graph};

use crate::definitions::*;
use crate::derivatives::{assert_second, differences};
use crate::{device, is_close, tuned};

/// In a shape, a length that differs from call to call and must not stop calls from batching.
const N: usize = usize::MAX;

struct Case {
    name: &'static str,
    shapes: &'static [&'static [usize]],
    call: for<'g> fn([Expr<'g>; 3]) -> Expr<'g>,
    definition: fn(&[Plain; 3]) -> Plain,
}

macro_rules! cases {
    ($($([$($extent:expr),*]),+: |$($arg:ident),+| $call:expr => $definition:expr;)*) => {vec![$(Case {
        name: stringify!($call),
        shapes: &[$(&[$($extent),*]),+],
        call: |[$($arg),+, ..]| $call,
        definition: |[$($arg),+, ..]| $definition,
    }),*]};
}

fn cases() -> Vec<Case> {
    cases! {
        [N, 5]: |x| x.max_axis(0) => x.reduce(0, |line| sorted(line)[line.len() - 1]);
        [N, 5]: |x| x.max_axis(-1) => x.reduce(1, |line| sorted(line)[line.len() - 1]);
        [2, N, 3, 4]: |x| x.min_axis(1) => x.reduce(1, |line| sorted(line)[0]);
        [N, 5]: |x| x.max() => x.whole(|all| sorted(all)[all.len() - 1]);
        [N]: |x| x.min() => x.whole(|all| sorted(all)[0]);
        [N, 5]: |x| x.argmax(0) => x.reduce(0, |line| order(line)[line.len() - 1] as f64);
        [N, 5]: |x| x.argmin(1) => x.reduce(1, |line| order(line)[0] as f64);
        [N, 5]: |x| x.hardmax() => x.lines(1, |line| (0..5).map(|at| f64::from(at == order(line)[4])).collect());
        [N, 5]: |x| x.top_k(-1, 2).0 => x.lines(1, |line| vec![sorted(line)[4], sorted(line)[3]]);
        [N, 5]: |x| x.top_k(0, 2).1 => x.lines(0, |line| order(line).iter().rev().take(2).map(|&at| at as f64).collect());
        [N, 5]: |x| x.k_max_pool(0, 2) => x.lines(0, |line| line.iter().copied().filter(|&x| x >= sorted(line)[line.len() - 2]).collect());
        [N, 5]: |x| x.sort(0) => x.lines(0, sorted);
        [N, 5]: |x| x.argsort(1) => x.lines(1, |line| order(line).iter().map(|&at| at as f64).collect());
        [N, 5], [N, 5]: |x, y| x.take_along_axis(1, y.argsort(1)) => x.zip(y, |x, y| order(y).iter().map(|&at| x[at]).collect());
        [N, 5], [1, 5]: |x, y| x.take_along_axis(1, y.argsort(1)) => x.zip(y, |x, y| order(y).iter().map(|&at| x[at]).collect());
        [1, 5], [N, 5]: |x, y| x.take_along_axis(1, y.argsort(1)) => y.zip(x, |y, x| order(y).iter().map(|&at| x[at]).collect());
        [N, 5, 2], [N, 5, 1]: |x, y| x.take_along_axis(1, y.argmax(1).expand_dims(1)) => Plain::new(&[x.shape[0], 1, 2], |at| x.at(&[at[0], order(&y.data[5 * at[0]..][..5])[4], at[2]]));
        [N, 5]: |x| x.cumsum(0) => x.lines(0, running_sums);
        [N, 2, 5]: |x| x.cumsum(-1) => x.lines(2, running_sums);
        [N, 5]: |x| x.var() => x.whole(variance);
        [N, 5]: |x| x.std() => x.whole(|all| variance(all).sqrt());
        [N, 5]: |x| x.l2_norm() => x.reduce(1, |line| dot(line, line).sqrt());

        [N, 3, 4]: |x| x.transpose(&[1, 0, 2]) => x.permuted(&[1, 0, 2]);
        [N, 3, 4]: |x| x.transpose(&[0, -1, 1]) => x.permuted(&[0, 2, 1]);
        [2, N, 3, 4]: |x| x.transpose(&[3, 2, 1, 0]) => x.permuted(&[3, 2, 1, 0]);
        [2, 3, N, 4]: |x| x.transpose(&[2, 3, 0, 1]) => x.permuted(&[2, 3, 0, 1]);
        [N, 1, 4]: |x| x.swap_axes(1, 2) => x.permuted(&[0, 2, 1]);
        [3, N, 4]: |x| x.swap_axes(0, -1) => x.permuted(&[2, 1, 0]);
        [N, 4]: |x| x.flatten() => Plain::new(&[x.data.len()], |at| x.data[at[0]]);
        [3, 1]: |x| x.broadcast_to(&[2, 3, 4]) => Plain::new(&[2, 3, 4], |at| x.at(at));
        [N, 4]: |x| x.flip(0) => x.lines(0, |line| line.iter().rev().copied().collect());
        [N, 4]: |x| x.flip(-1) => x.lines(1, |line| line.iter().rev().copied().collect());
        [N, 4]: |x| x.pad(0, 1, 2, 7.0) => x.lines(0, |line| [&[7.0], line, &[7.0, 7.0]].concat());
        [N, 4]: |x| x.pad(1, 0, 1, 7.0) => x.lines(1, |line| [line, &[7.0]].concat());
        [N, 4]: |x| x.step_by(0, 2) => x.lines(0, |line| line.iter().copied().step_by(2).collect());
        [N, 7]: |x| x.step_by(1, 3) => x.lines(1, |line| line.iter().copied().step_by(3).collect());
        [N, 4]: |x| x.windows(0, 2, 1) => Plain::new(&[x.shape[0] - 1, 2, 4], |at| x.at(&[at[0] + at[1], at[2]]));
        [N, 8]: |x| x.windows(-1, 3, 2) => Plain::new(&[x.shape[0], 3, 3], |at| x.at(&[at[0], 2 * at[1] + at[2]]));
        [N, 6]: |x| x.split(-1, 3)[1] => x.lines(1, |line| line[2..4].to_vec());
        [N, 4]: |x| x.split_at(0, &[1, 99])[1] => x.lines(0, |line| line[1..].to_vec());
        [N, 4]: |x| x.tril(-1) => Plain::new(&x.shape, |at| if at[1] < at[0] { x.at(at) } else { 0.0 });
        [2, N, 4]: |x| x.triu(1) => Plain::new(&x.shape, |at| if at[2] > at[1] { x.at(at) } else { 0.0 });
        [N, N]: |x| x.diagonal(0, 0, 1) => Plain::new(&x.shape[..1], |at| x.at(&[at[0], at[0]]));
        [N, 2, N]: |x| x.diagonal(-1, -1, 0) => Plain::new(&[2, x.shape[0] - 1], |at| x.at(&[at[1], at[0], at[1] + 1]));
        [N, 7]: |x| x.prod_axis(-1) => x.reduce(1, |line| line.iter().product());
        [2, 6, N, 3]: |x| x.prod_axis(1) => x.reduce(1, |line| line.iter().product());
        [N, 3], [3]: |x, y| x.cross(y, -1) => x.zip(y, |x, y| (1..4).map(|i| x[i % 3] * y[(i + 1) % 3] - x[(i + 1) % 3] * y[i % 3]).collect());

        [N, 3], [2, 3, 5]: |x, f| x.conv1d(f, 1, Valid) => convolved(x, f, &[1], false);
        [N, 3], [4, 3, 5]: |x, f| x.conv1d(f, 1, Same) => convolved(x, f, &[1], true);
        [2, N, 3], [3, 3, 2]: |x, f| x.conv1d(f, 2, Same) => convolved(x, f, &[2], true);
        [N, 6, 2], [2, 3, 2, 4]: |x, f| x.conv2d(f, [1, 2], Valid) => convolved(x, f, &[1, 2], false);
        [2, 5, N, 2], [3, 2, 2, 3]: |x, f| x.conv2d(f, [2, 1], Same) => convolved(x, f, &[2, 1], true);
        [N, 3]: |x| x.max_pool(0, 2, 2, Valid) => pooled(x, 0, 2, 2, false);
        [N, 7]: |x| x.max_pool(-1, 3, 2, Same) => pooled(x, 1, 3, 2, true);
        [N, 5, 2]: |x| x.max_pool2d([3, 2], [2, 2], Same) => pooled(&pooled(x, 0, 3, 2, true), 1, 2, 2, true);
        [N, 5], [N, 5]: |x, y| x.circular_convolution(y) => x.zip(y, |x, y| circular(x, y, |i, j| i + 5 - j));
        [N, 5], [5]: |x, y| x.circular_correlation(y) => x.zip(y, |x, y| circular(x, y, |i, j| i + j));

        [N, 2, 3], [N, 3, 4]: |x, y| x.matmul(y) => Plain::new(&[x.shape[0], 2, 4], |at| total(3, |k| x.at(&[at[0], at[1], k]) * y.at(&[at[0], k, at[2]])));
        [2, 1, N, 3], [3, 3, 4]: |x, y| x.matmul(y) => Plain::new(&[2, 3, x.shape[2], 4], |at| total(3, |k| x.at(&[at[0], 0, at[2], k]) * y.at(&[at[1], k, at[3]])));
        [3], [N, 3, 4]: |x, y| x.matmul(y) => Plain::new(&[y.shape[0], 4], |at| total(3, |k| x.data[k] * y.at(&[at[0], k, at[1]])));
        [N, 2, 3], [2, 3, 4]: |x, y| x.tensordot(y, 2) => Plain::new(&[x.shape[0], 4], |at| total(6, |k| x.data[6 * at[0] + k] * y.data[4 * k + at[1]]));
        [N], [2, 3]: |x, y| x.tensordot(y, 0) => Plain::new(&[x.shape[0], 2, 3], |at| x.data[at[0]] * y.at(at));
        [N, 2], [2, 3, 4], [N, 3]: |x, w, y| x.bilinear(w, y) => Plain::new(&[x.shape[0], 4], |at| total(6, |k| x.at(&[at[0], k / 3]) * w.data[4 * k + at[1]] * y.at(&[at[0], k % 3])));
        [N, 3, 3]: |x| (x + x.graph().input(&TILT, &[3, 3])).inverse() => Plain::new(&x.shape, |at| cofactor(&tilted(x, at[0]), at[2], at[1]) / determinant(&tilted(x, at[0])));
        [N, 3, 3]: |x| (x + x.graph().input(&TILT, &[3, 3])).log_abs_det() => Plain::new(&x.shape[..1], |at| determinant(&tilted(x, at[0])).abs().ln());

        [N, 5]: |x| x.softmax_axis(0) => x.lines(0, softmax);
        [N, 5]: |x| x.softmax_axis(1) => x.lines(1, softmax);
        [2, N, 5]: |x| x.log_softmax_axis(1) => x.lines(1, |line| softmax(line).iter().map(|p| p.ln()).collect());
        [N, 5]: |x| x.logsumexp_axis(0) => x.reduce(0, |line| line.iter().map(|x| x.exp()).sum::<f64>().ln());
        [N, 4]: |x| x.masked_log_softmax(x.graph().vector(&[1.0, 0.0, 0.0, 1.0])).exp() => x.lines(1, |x| softmax(&[x[0], -1e9, -1e9, x[3]]));
        [N, 6]: |x| x.sparsemax() => x.lines(1, sparsemax);
        [N, 6], [N, 6]: |x, y| x.sparsemax_loss(y.softmax()) => x.zip(y, |x, y| vec![sparsemax_loss(x, &softmax(y))]).reduce(1, |only| only[0]);
        [N, 6], [N, 6]: |x, y| x.constrained_softmax(y.softmax() * 1.6) => x.zip(y, |x, y| constrained_softmax(x, &softmax(y), 1.6));
        [2, 5]: |x| x.hinge_loss([4, 4], 0.5) => x.reduce(1, |x| x[..4].iter().map(|other| (0.5 - x[4] + other).max(0.0)).sum());

        [N, 6], [N, 6], [N, 9]: |q, k, v| q.attention(k, v, 3) => attended(q, k, v, 3, false);
        [N, 4]: |x| x.causal_attention(x, x, 2) => attended(x, x, x, 2, true);
        [2, 2, 4], [2, N, 4], [2, N, 2]: |q, k, v| q.causal_attention(k, v, 1) => attended(q, k, v, 1, true);
        [4], [N, 4], [N, 4]: |q, k, v| q.attention(k, v, 2) => attended(q, k, v, 2, false);
        [N, 3], [N, 2]: |x, y| x.graph().apply(&SCALED_BY_SUM, [x, y]) => Plain::new(&x.shape, |at| x.at(at) * y.data.iter().sum::<f64>());
    }
}

/// Keeps matrices far from singular, and makes elimination swap their rows.
const TILT: [f32; 9] = [0.0, 0.0, 9.0, -9.0, 0.0, 0.0, 0.0, 9.0, 0.0];

fn tilted(x: &Plain, matrix: usize) -> Vec<f64> {
    x.data[9 * matrix..].iter().zip(TILT).map(|(x, tilt)| x + f64::from(tilt)).collect()
}

/// `x * y.sum()`
struct ScaledBySum;

static SCALED_BY_SUM: std::sync::LazyLock<Arc<dyn CustomOperation>> =
    std::sync::LazyLock::new(|| Arc::new(ScaledBySum));

impl CustomOperation for ScaledBySum {
    fn name(&self) -> &'static str {
        "scaled_by_sum"
    }

    fn shape(&self, args: &[&[usize]]) -> Result<Vec<usize>, CustomError> {
        if args.len() == 2 { Ok(args[0].to_vec()) } else { Err("expected two arguments".into()) }
    }

    fn forward(&self, args: &[ArrayView<'_>], result: &mut [f32]) -> Result<(), CustomError> {
        assert!(!args[1].data.is_empty(), "a deliberate panic");
        let sum = Some(args[1].data.iter().sum::<f32>())
            .filter(|sum| sum.is_finite())
            .ok_or("the sum is not finite")?;
        result.iter_mut().zip(args[0].data).for_each(|(to, x)| *to = x * sum);
        Ok(())
    }

    fn backward(
        &self,
        args: &[ArrayView<'_>],
        _: ArrayView<'_>,
        gradient: &[f32],
        to: &mut [&mut [f32]],
    ) -> Result<(), CustomError> {
        to[1].fill(args[0].data.iter().zip(gradient).map(|(x, gradient)| x * gradient).sum());
        to[0]
            .iter_mut()
            .zip(gradient)
            .for_each(|(to, gradient)| *to = gradient * args[1].data.iter().sum::<f32>());
        Ok(())
    }

    fn derivative<'g>(
        &self,
        args: &[Expr<'g>],
        _: Expr<'g>,
        gradient: Expr<'g>,
    ) -> Result<Vec<Option<Expr<'g>>>, CustomError> {
        Ok(vec![
            Some(gradient * args[1].sum()),
            Some((args[0] * gradient).sum().broadcast_to(&args[1].shape()?)),
        ])
    }
}

/// Distinct numbers from -2 to 2, which `f32` holds exactly.
fn varied(shape: &[usize], salt: usize) -> Plain {
    let mut count = 31 * salt;
    Plain::new(shape, |_| {
        count += 1;
        f64::from((count as f64 * 0.618_033_988_7).fract() as f32 * 4.0 - 2.0)
    })
}

fn arguments(case: &Case, length: usize) -> [Plain; 3] {
    std::array::from_fn(|arg| {
        let shape = case.shapes.get(arg).map_or(&[][..], |shape| shape);
        varied(
            &shape.iter().map(|&extent| if extent == N { length } else { extent }).collect::<Vec<_>>(),
            arg + 3 * length,
        )
    })
}

fn input<'g>(graph: &'g Graph, array: &Plain) -> Expr<'g> {
    graph.input(&array.data.iter().map(|&value| value as f32).collect::<Vec<_>>(), &array.shape)
}

/// The gradient of the weighted result at one argument.
fn slopes(case: &Case, args: &[Plain; 3], arg: usize, weights: &Plain) -> Vec<f64> {
    let slope = |element: usize| {
        let [above, below] = [1e-6, -1e-6].map(|step| {
            let mut moved = args.clone();
            moved[arg].data[element] += step;
            dot(&(case.definition)(&moved).data, &weights.data)
        });
        (above - below) / 2e-6
    };
    (0..args[arg].data.len()).map(slope).collect()
}

#[test]
fn batches_of_calls_match_the_definitions_inside_and_outside_cells() {
    for case in cases() {
        let expected = [4, 2, 5].map(|length| {
            let args = arguments(&case, length);
            let result = (case.definition)(&args);
            let weights = varied(&result.shape, 50);
            ([0, 1, 2].map(|arg| slopes(&case, &args, arg, &weights)), args, result, weights)
        });
        for (level, compile_cells) in SimdLevel::available().flat_map(|level| [(level, false), (level, true)])
        {
            let device = tuned(|tuning| {
                (tuning.simd, tuning.compile_cells) = (Some(level), compile_cells);
                // Also checks that each gradient says which values it needs.
                tuning.release_above = if compile_cells { 0 } else { usize::MAX };
            });
            let (graph, call) = (Graph::training(&device, 1), case.call);
            let cell = Cell::new(move |args| [call(args)]);
            let calls = expected.each_ref().map(|(_, args, _, weights)| {
                let args = args.each_ref().map(|array| input(&graph, array));
                // Arguments that were computed, unlike inputs, can be released.
                let [result] = cell.call(args.map(|arg| arg * 1.0));
                (args, result, (result * input(&graph, weights)).sum())
            });
            let name = format!("{} with {level:?}, compiled {compile_cells}", case.name);
            graph.sum(calls.map(|call| call.2)).backward().expect(&name);
            for ((args, result, _), (slopes, _, expected, _)) in calls.iter().zip(&expected) {
                for (arg, slopes) in args.iter().zip(slopes) {
                    assert!(is_close(&arg.gradient().unwrap(), slopes, 2e-5), "gradient of {name}");
                }
                assert_eq!(result.shape().unwrap(), expected.shape, "{name}");
                assert!(is_close(&result.to_vec().unwrap(), &expected.data, 1e-5), "value of {name}");
            }
        }
    }
}

#[test]
fn recorded_derivatives_match_the_definitions_inside_and_outside_cells() {
    for case in cases() {
        let args = arguments(&case, 3);
        let weights = varied(&(case.definition)(&args).shape, 50);
        let point = Vec::from_iter(args.iter().flat_map(|arg| arg.data.iter().copied()));
        // The sine gives even a linear operation a second derivative.
        let loss = |mut all: &[f64]| {
            let own = |arg: &Plain| Plain {
                data: all.split_off(..arg.data.len()).unwrap().into(),
                shape: arg.shape.clone(),
            };
            let result = (case.definition)(&args.each_ref().map(own));
            result.data.iter().zip(&weights.data).map(|(y, weight)| y.sin() * weight).sum()
        };
        let direction = crate::numbers(&mut crate::rng(1), point.len());
        let ([first, second], call) = (differences(loss, &point, &direction), case.call);
        for compile_cells in [false, true] {
            let graph = Graph::training(&tuned(|tuning| tuning.compile_cells = compile_cells), 1);
            let inputs = args.each_ref().map(|array| input(&graph, array));
            let [result] = Cell::new(move |args| [call(args)]).call(inputs);
            assert_second(
                (result.sin() * input(&graph, &weights)).sum(),
                &inputs,
                &direction,
                [&first, &second],
                case.name,
            );
        }
    }
}

#[test]
fn calls_of_different_lengths_make_one_batch() {
    for case in cases() {
        let steps = |calls: usize| {
            let graph = Graph::inference(&device());
            for call in 0..calls {
                _ = (case.call)(arguments(&case, 3 + call % 7).each_ref().map(|array| input(&graph, array)));
            }
            graph.forward().unwrap();
            graph.last_plan().step_count()
        };
        assert!(steps(20) <= steps(1), "{}: {} steps against {}", case.name, steps(20), steps(1));
    }
}

#[test]
fn short_and_empty_arguments_give_a_result_or_an_error() {
    for case in cases().into_iter().filter(|case| !case.name.contains("apply")) {
        let graph = Graph::training(&device(), 1);
        let (mut losses, mut inputs) = (Vec::new(), Vec::new());
        for length in [0, 1, 3, 0] {
            let args = arguments(&case, length);
            let own = args.each_ref().map(|array| input(&graph, array));
            let result = (case.call)(own);
            inputs.extend(own);
            match result.shape() {
                Ok(_) if length == 1 => {
                    assert!(
                        is_close(&result.to_vec().unwrap(), &(case.definition)(&args).data, 1e-5),
                        "{}",
                        case.name
                    );
                }
                Ok(_) => losses.push(result.astype(Dtype::Float32).sum()),
                Err(error) => assert!(length < 2 && error.location().unwrap().file() == file!(), "{error}"),
            }
        }
        let loss = graph.sum(losses.iter().copied());
        loss.backward().expect(case.name);
        for (input, recorded) in inputs.iter().zip(loss.grads(inputs.clone())) {
            assert!(
                is_close(&recorded.to_vec().unwrap(), &crate::widened(&input.gradient().unwrap()), 2e-5),
                "{}",
                case.name
            );
        }
        assert_eq!(losses[0].gradient().unwrap(), [1.0]);
    }
}

#[test]
fn long_attention_matches_the_definition_on_any_number_of_threads() {
    let args = [[200, 8], [230, 8], [230, 6]].map(|shape| varied(&shape, shape[0] + shape[1]));
    let outcomes = [1, 3].map(|threads| {
        let graph = Graph::training(&dyngrad::Device::cpu_with_threads(threads).unwrap(), 1);
        let [q, k, v] = args.each_ref().map(|array| input(&graph, array));
        let fused = q.causal_attention(k, v, 2);
        let hidden =
            input(&graph, &Plain::new(&[200, 230], |at| if at[1] > at[0] + 30 { -1e9 } else { 0.0 }));
        let head = |head: usize| {
            let (q, k) = (q.chunks::<2>()[head], k.chunks::<2>()[head]);
            (q.matmul(k.matrix_transpose()) / 2.0 + hidden).softmax().matmul(v.chunks::<2>()[head])
        };
        [fused, dyngrad::concat([head(0), head(1)])].map(|result| {
            result.square().sum().backward().unwrap();
            [result.to_vec(), q.gradient(), k.gradient(), v.gradient()].map(Result::unwrap)
        })
    });
    assert_eq!(outcomes[0], outcomes[1]);
    for (fused, plain) in outcomes[0][0].iter().zip(&outcomes[0][1]) {
        assert!(is_close(fused, &plain.iter().copied().map(f64::from).collect::<Vec<_>>(), 2e-5));
    }
}

#[test]
fn ties_infinities_and_nan_have_stated_results() {
    const LOW: f32 = f32::NEG_INFINITY;
    let graph = Graph::training(&device(), 1);
    let values = |expr: Expr<'_>| format!("{:?}", expr.to_vec().unwrap());
    let tied = graph.vector(&[1.0, 3.0, 3.0, -0.0, 0.0]);
    tied.max().backward().unwrap();
    assert_eq!(tied.gradient().unwrap(), [0.0, 1.0, 0.0, 0.0, 0.0]);
    assert_eq!(tied.top_k(0, 5).1.to_indices().unwrap(), [1, 2, 0, 3, 4]);
    let spoilt = graph.vector(&[1.0, f32::NAN, 2.0]);
    assert_eq!([spoilt.max(), spoilt.min(), spoilt.argmax(0)].map(values), ["[NaN]", "[NaN]", "[1.0]"]);
    assert_eq!(values(tied.take_along_axis(0, graph.integers(&[1, -5], &[2]))), "[3.0, 1.0]");

    let columns = graph.input(&[LOW, 1000.0, LOW, 1000.0], &[2, 2]);
    assert_eq!(values(columns.logsumexp_axis(0)), "[-inf, 1000.6932]");
    columns.logsumexp_axis(0).select(0, 1).backward().unwrap();
    assert_eq!(columns.gradient().unwrap(), [0.0, 0.5, 0.0, 0.5]);
    let restricted = graph.vector(&[1.0, 2.0, 3.0]).masked_log_softmax(graph.vector(&[1.0, 0.0, 1.0]));
    assert_eq!(values((restricted * 1e4).round()), "[-21269.0, -inf, -1269.0]");
    let sparse = graph.input(&[0.5, 0.25, LOW, 1e9, 1e9, 0.0], &[2, 3]);
    assert_eq!(values(sparse.sparsemax()), "[0.625, 0.375, 0.0, 0.5, 0.5, 0.0]");
    assert_eq!(values(sparse.select(0, 0).sparsemax_loss(graph.one_hot(0, 3))), "[0.140625]");
    let bounded = |bounds| values(graph.zeros(&[3]).constrained_softmax(graph.vector(bounds)));
    assert_eq!(
        [bounded(&[0.0, 0.25, 1.0]), bounded(&[0.25; 3])],
        ["[0.0, 0.25, 0.75]", "[0.25, 0.25, 0.25]"]
    );

    let singular = graph.input(&[1.0, 2.0, 2.0, 4.0], &[2, 2]);
    assert_eq!([singular.log_abs_det(), singular.inverse()].map(values), ["[-inf]", "[NaN, NaN, NaN, NaN]"]);
    (singular.inverse() + singular.log_abs_det()).masked(0.0).sum().backward().unwrap();
    assert_eq!(singular.gradient().unwrap(), [0.0; 4]);
    let zeros = graph.zeros(&[2]);
    zeros.l2_norm().backward().unwrap();
    assert_eq!(zeros.gradient().unwrap(), [0.0; 2]);
    assert_eq!(values(zeros.attention(graph.zeros(&[0, 2]), graph.zeros(&[0, 3]), 1)), "[0.0, 0.0, 0.0]");
}

#[test]
fn targets_of_zero_and_one_have_their_gradients() {
    let graph = Graph::training(&device(), 1);
    let targets = graph.vector(&[0.0, 1.0]);
    graph.full(&[2], 0.25).binary_cross_entropy(targets).sum().backward().unwrap();
    assert!(is_close(&targets.gradient().unwrap(), &[3f64.ln(); 2], 1e-5));
    graph.vector(&[-2.0, 3.0]).sparsemax_loss(targets).backward().unwrap();
    assert_eq!(targets.gradient().unwrap(), [2.0, -2.0]);
}

#[test]
fn samples_follow_the_softmax_and_the_seed() {
    let draws = |seed| {
        let graph = Graph::sampling(&device(), seed);
        let scores = graph.vector(&[0.2, 0.0, 0.5, 0.3]).ln() + 1000.0;
        scores.broadcast_to(&[20_000, 4]).sample().to_indices().unwrap()
    };
    assert!(draws(1) == draws(1) && draws(1) != draws(2));
    let shares =
        [0, 1, 2, 3].map(|class| draws(1).iter().filter(|&&drawn| drawn == class).count() as f32 / 20_000.0);
    assert!(is_close(&shares, &[0.2, 0.0, 0.5, 0.3], 0.012) && shares[1] == 0.0, "{shares:?}");
}

#[test]
fn bad_calls_name_the_operation_and_the_cause() {
    let graph = Graph::inference(&device());
    let (x, empty, filter) = (graph.zeros(&[2, 3]), graph.zeros(&[0, 3]), graph.zeros(&[3, 3, 1]));
    let nodes = graph.node_count();
    let cases = [
        (empty.max_axis(0), "max_axis: axis 0 has 0 entries; expected at least 1"),
        (empty.min(), "min: the expression is [0, 3]; expected at least one element"),
        (x.top_k(1, 4).1, "top_k: axis 1 has 3 entries; expected at least 4"),
        (
            x.take_along_axis(1, empty),
            "take_along_axis: shapes [2, 3] and [0, 3] do not broadcast, apart from axis 1",
        ),
        (x.cumsum(2), "cumsum: axis 2 is out of range for [2, 3]"),
        (x.transpose(&[0, 0]), "transpose: [0, 0] does not list each axis of [2, 3] once"),
        (x.broadcast_to(&[3]), "broadcast_to: [2, 3] does not broadcast to [3]"),
        (x.step_by(0, 0), "step_by: the window is 1 long and its step is 0; expected at least 1 for both"),
        (x.conv1d(filter, 1, Valid), "conv1d: a window of 3 does not fit in an axis of 2"),
        (
            x.conv1d(x, 1, Same),
            "conv1d: the input is [2, 3] and the filter [2, 3]; expected [..., length, channels] and [length, channels, outputs]",
        ),
        (
            x.circular_convolution(filter),
            "circular_convolution: the last axes of [2, 3] and [3, 3, 1] differ",
        ),
        (
            filter.matmul(filter),
            "matmul: shapes [3, 3, 1] and [3, 3, 1] do not multiply; expected [..., m, k] and [..., k, n] whose other axes broadcast",
        ),
        (x.tensordot(filter, 2), "tensordot: the last 2 axes of [2, 3] are not the first 2 of [3, 3, 1]"),
        (x.bilinear(x, x), "bilinear: the weight is [2, 3]; expected [3, 3, outputs]"),
        (x.split(1, 2)[0], "split: axis 1 of [2, 3] does not split into 2 equal parts"),
        (x.split_at(2, &[1])[1], "split_at: axis 2 is out of range for [2, 3]"),
        (x.diagonal(0, 1, -1), "diagonal: axes 1 and -1 of [2, 3] are the same; expected two different ones"),
        (x.prod_axis(2), "prod_axis: axis 2 is out of range for [2, 3]"),
        (
            x.cross(x, 0),
            "cross: the operands are [2, 3] and [2, 3]; expected 3 elements along axis 0, and other axes that broadcast",
        ),
        (x.inverse(), "inverse: the expression is [2, 3]; expected square matrices"),
        (
            x.hinge_loss([0, 3], 1.0),
            "hinge_loss: label 3 is out of range for scores of [2, 3], with 3 classes",
        ),
        (graph.one_hot([4, 0], 3), "one_hot: index 4 is out of range for 3 classes"),
        (x.attention(x, x, 2), "attention: keys of [2, 3] and values of [2, 3] do not split into 2 heads"),
        (
            x.attention(x, empty, 1),
            "attention: the queries are [2, 3], the keys [2, 3] and the values [0, 3]; expected [..., m, d], [..., n, d] and [..., n, e]",
        ),
        (
            x.causal_attention(empty, empty, 1),
            "causal_attention: there are 2 queries but only 0 keys, so the first would see none",
        ),
        (graph.apply(&SCALED_BY_SUM, [x]), "scaled_by_sum: expected two arguments"),
    ];
    for (failed, message) in cases {
        let error = failed.shape().unwrap_err();
        assert_eq!((error.message(), error.location().unwrap().file()), (message, file!()));
    }
    assert_eq!(graph.node_count(), nodes);
    let huge = usize::MAX;
    for failed in [
        x.pad(0, huge, huge, 0.0),
        x.windows(0, huge, 1),
        x.max_pool(0, huge, 1, Valid),
        x.attention(x, x, 0),
    ] {
        assert!(failed.shape().is_err());
    }
    assert_eq!(x.step_by(0, huge).shape().unwrap(), [1, 3]);
    assert!([0, huge].iter().all(|&count| empty.split(0, count)[0].shape().is_err()));
    for far in [isize::MIN, isize::MAX] {
        assert_eq!(x.diagonal(far, 0, 1).shape().unwrap(), [0]);
        assert_eq!(((x + 1.0).tril(far) + (x + 1.0).triu(far)).to_vec().unwrap(), [1.0; 6]);
    }
}

#[test]
fn ranges_count_either_way_to_the_ends_of_the_integers() {
    let graph = Graph::inference(&device());
    let listed = |start, stop, step| graph.arange(start, stop, step).to_integers().unwrap();
    assert_eq!(
        [listed(1, 8, 3), listed(5, -4, -3), listed(3, 3, -1), listed(3, 0, 1)],
        [&[1, 4, 7][..], &[5, 2, -1], &[], &[]]
    );
    assert_eq!(listed(i32::MIN, i32::MAX, i32::MAX), [i32::MIN, -1, i32::MAX - 1]);
    assert_eq!(graph.arange_floats(1.0, 0.1, -0.25).to_vec().unwrap(), [1.0, 0.75, 0.5, 0.25]);
    assert_eq!(crate::failure(graph.arange(0, 1, 0)), "arange: the step is 0");
    assert!(crate::failure(graph.arange(i32::MIN, i32::MAX, 1)).contains("limit"));
    assert!(crate::failure(graph.arange_floats(0.0, 1e300, 1e-300)).contains("limit"));
    assert!(crate::failure(graph.arange_floats(0.0, f64::NAN, 1.0)).contains("finite"));
}

#[test]
fn a_filter_keeps_entries_with_their_gradients_and_its_reads_batch_in_a_map() {
    let device = device();
    let graph = Graph::training(&device, 1);
    let x = graph.input(&[1.0, -2.0, -3.0, 4.0], &[2, 2]);
    x.filter(x.greater(0.0)).square().sum().backward().unwrap();
    assert_eq!(x.gradient().unwrap(), [2.0, 0.0, 0.0, 8.0]);
    let rows = x.filter(x.select(1, 0).less(0.0));
    assert_eq!((rows.shape().unwrap(), rows.to_vec().unwrap()), (vec![1, 2], vec![-3.0, 4.0]));
    assert_eq!(x.filter(graph.zeros(&[2])).shape().unwrap(), [0, 2]);
    assert_eq!(
        crate::failure(x.filter(graph.ones(&[3]))),
        "filter: the mask is [3], which are not the first axes of [2, 2]"
    );

    let profiler = dyngrad::Profiler::start(&device).unwrap();
    let graph = Graph::inference(&device);
    let odd = |count| {
        let numbers = graph.arange(0, count, 1).expand_dims(1);
        numbers.filter(numbers % 2).shape()
    };
    assert_eq!(graph.map(0..20, odd).unwrap(), Vec::from_iter((0..20).map(|count| [count / 2])));
    let profile = profiler.finish();
    let [read] = profile.reads() else { panic!("{profile}") };
    assert!(read.count == 1 && read.name.starts_with(&format!("filter at {}", file!())), "{profile}");
}

#[test]
fn a_product_has_its_gradient_at_zeros_and_batches_across_lengths() {
    let graph = Graph::training(&device(), 1);
    let x = graph.input(&[2.0, 0.0, 3.0, 0.0, 0.0, 5.0, 1.0, 2.0, 4.0], &[3, 3]);
    x.prod_axis(1).sum().backward().unwrap();
    assert_eq!(x.gradient().unwrap(), [0.0, 6.0, 0.0, 0.0, 0.0, 0.0, 8.0, 4.0, 2.0]);
    assert_eq!(graph.zeros(&[0, 2]).prod_axis(0).to_vec().unwrap(), [1.0; 2]);
    assert_eq!(graph.zeros(&[2, 0]).prod().to_scalar().unwrap(), 1.0);

    let products: Vec<_> = (0..32).map(|length| graph.full(&[length], 2.0).prod()).collect();
    graph.forward().unwrap();
    assert!(graph.last_plan().step_count() <= 10, "{}", graph.last_plan());
    assert!((0..).zip(products).all(|(length, product)| product.to_scalar().unwrap() == 2f32.powi(length)));
}

#[test]
fn a_custom_operation_that_fails_gives_an_error_until_it_is_dropped() {
    let graph = Graph::inference(&device());
    let x = graph.ones(&[2]) * 2.0;
    for (factors, cause) in [(&[f32::NAN][..], "the sum is not finite"), (&[], "it panicked")] {
        graph.checkpoint().unwrap();
        let failed = graph.apply(&SCALED_BY_SUM, [x, graph.vector(factors)]);
        for _ in 0..2 {
            assert_eq!(
                failed.to_vec().unwrap_err().message(),
                format!("to_vec: operation \"scaled_by_sum\" failed: {cause}")
            );
        }
        graph.revert();
        assert_eq!(x.to_vec().unwrap(), [2.0; 2]);
    }
}

#[test]
fn a_pooling_window_far_longer_than_its_axis_takes_the_largest_of_all() {
    let graph = Graph::inference(&device());
    for (len, step, peak) in [(3, 1, 0), (300, 1, 0), (300, 1, 299), (300, 7, 0), (300, 7, 299)] {
        let values = Vec::from_iter((0..len).map(|at| f32::from(at == peak)));
        let pooled = graph.input(&values, &[len, 1]).max_pool(0, usize::MAX, step, Same);
        assert_eq!(pooled.to_vec().unwrap(), vec![1.0; len.div_ceil(step)]);
    }
}
