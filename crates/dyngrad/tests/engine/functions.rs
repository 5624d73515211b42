//! The case table for functions of elements or of rows. Each row is a call and its formula in f64; values,
//! gradients by finite differences, batching and the call inside a cell are checked against that.

use std::f64::consts::PI;

use dyngrad::host::testing::SimdLevel;
use dyngrad::{Cell, Expr, Graph, Init};

use crate::derivatives::{along, assert_second, differences};
use crate::{assert_close, device, is_close, parameters, tuned};

const WIDTH: usize = 11;

type Call = for<'g> fn(Expr<'g>, Expr<'g>) -> Expr<'g>;
/// From a row of each argument to a row of the result.
type Formula = Box<dyn Fn(&[f64], &[f64]) -> Vec<f64>>;

struct Case {
    name: &'static str,
    /// The range of both arguments.
    domain: (f32, f32),
    call: Call,
    formula: Formula,
}

const ANY: (f32, f32) = (-3.0, 3.0);
const UNIT: (f32, f32) = (-0.9, 0.9);
const POSITIVE: (f32, f32) = (1.1, 4.0);
const CHANCE: (f32, f32) = (0.05, 0.95);

macro_rules! elements {
    ($($domain:expr, |$x:ident, $y:pat_param| $call:expr => $formula:expr;)*) => {[$(Case {
        name: stringify!($call),
        domain: $domain,
        call: |$x, $y| $call,
        formula: Box::new(|x, y| x.iter().copied().zip(y.iter().copied()).map(|($x, $y): (f64, f64)| $formula).collect()),
    }),*]};
}

macro_rules! rows {
    ($(|$x:ident, $y:pat_param| $call:expr => $formula:expr;)*) => {[$(Case {
        name: stringify!($call),
        domain: ANY,
        call: |$x, $y| $call,
        formula: Box::new(|$x, $y| $formula),
    }),*]};
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

fn mean(row: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    row.iter().map(|&x| term(x)).sum::<f64>() / row.len() as f64
}

fn variance(row: &[f64]) -> f64 {
    mean(row, |x| (x - mean(row, |x| x)).powi(2))
}

fn polynomial_cutoff(t: f64, p: f64) -> f64 {
    let terms = (p + 1.0) * (p + 2.0) / 2.0 - p * (p + 2.0) * t + p * (p + 1.0) / 2.0 * t * t;
    if t < 1.0 { 1.0 - t.powf(p) * terms } else { 0.0 }
}

/// `count` functions of each element, numbered from 0.
fn expanded(row: &[f64], count: u32, function: fn(f64, f64) -> f64) -> Vec<f64> {
    row.iter().flat_map(|&x| (0..count).map(move |n| function(x, n.into()))).collect()
}

fn cases() -> impl Iterator<Item = Case> {
    let elements = elements! {
        ANY, |x, _| x.exp_m1() => x.exp_m1();
        UNIT, |x, _| x.ln_1p() => x.ln_1p();
        ANY, |x, _| x.sin() => x.sin();
        ANY, |x, _| x.cos() => x.cos();
        UNIT, |x, _| x.tan() => x.tan();
        UNIT, |x, _| x.asin() => x.asin();
        UNIT, |x, _| x.acos() => x.acos();
        ANY, |x, _| x.atan() => x.atan();
        ANY, |x, _| x.sinh() => x.sinh();
        ANY, |x, _| x.cosh() => x.cosh();
        ANY, |x, _| x.asinh() => x.asinh();
        POSITIVE, |x, _| x.acosh() => x.acosh();
        UNIT, |x, _| x.atanh() => x.atanh();
        ANY, |x, _| x.erf() => libm::erf(x);
        (0.1, 30.0), |x, _| x.ln_gamma() => libm::lgamma(x);
        (-2.9, -2.1), |x, _| x.ln_gamma() => libm::lgamma(x);
        ANY, |x, y| x.round() * y => x.round_ties_even() * y;
        ANY, |x, y| x.floor() * y => x.floor() * y;
        ANY, |x, y| x.ceil() * y => x.ceil() * y;
        ANY, |x, y| x.sign() * y => x.signum() * y;
        ANY, |x, y| x.atan2(y) => x.atan2(y);
        POSITIVE, |x, y| x.pow(y) => x.powf(y);
        POSITIVE, |x, _| x.pow(0.5) + x.pow(-1.0) => x.sqrt() + x.recip();
        ANY, |x, _| x.pow(3.0) => x.powi(3);
        ANY, |x, _| x.clip(-1.0, 2.0) => x.clamp(-1.0, 2.0);
        ANY, |x, y| x.logaddexp(y) => (x.exp() + y.exp()).ln();
        ANY, |x, _| x.softplus() => x.exp().ln_1p();
        ANY, |x, _| x.log_sigmoid() => sigmoid(x).ln();
        ANY, |x, _| x.silu() => x * sigmoid(x);
        ANY, |x, _| x.gelu() => x * libm::erfc(-x / 2f64.sqrt()) / 2.0;
        ANY, |x, _| x.softsign() => x / (1.0 + x.abs());
        ANY, |x, _| x.leaky_relu(0.25) => if x > 0.0 { x } else { x / 4.0 };
        ANY, |x, _| x.elu(2.0) => if x > 0.0 { x } else { 2.0 * x.exp_m1() };
        ANY, |x, _| x.selu() => 1.050_700_987 * if x > 0.0 { x } else { 1.673_263_242 * x.exp_m1() };
        ANY, |x, y| x.greater(y) + x => f64::from(x > y) + x;
        ANY, |x, y| x.less(y) + x => f64::from(x < y) + x;
        ANY, |x, y| x.round().equal(y.round()) + x => f64::from(x.round() == y.round()) + x;
        ANY, |x, y| x.round().greater_equal(y.round()) + x => f64::from(x.round() >= y.round()) + x;
        ANY, |x, y| x.round().less_equal(y.round()) + x => f64::from(x.round() <= y.round()) + x;
        ANY, |x, y| x.round().not_equal(y.round()) + x => f64::from(x.round() != y.round()) + x;
        ANY, |x, y| x.ln().masked(x.relu()) + y => if x > 0.0 { x.ln() + y } else { y };
        ANY, |x, y| x.greater(0.0).if_else(x.sqrt(), y) => if x > 0.0 { x.sqrt() } else { y };
        CHANCE, |p, t| p.binary_cross_entropy(t) => -t * p.ln() - (1.0 - t) * (1.0 - p).ln();
        ANY, |x, t| x.binary_cross_entropy_with_logits(t) => -t * sigmoid(x).ln() - (1.0 - t) * sigmoid(-x).ln();
        ANY, |x, t| x.huber_loss(t, 1.5) => if (x - t).abs() < 1.5 { (x - t).powi(2) / 2.0 } else { 1.5 * ((x - t).abs() - 0.75) };
        ANY, |x, y| x.margin_ranking_loss(y, 1.0) => (1.0 - x + y).max(0.0);
        POSITIVE, |x, k| x.poisson_loss(k) => -(x.exp().powf(k) * (-x.exp()).exp() / libm::tgamma(k + 1.0)).ln();
        POSITIVE, |x, _| x.cosine_cutoff(3.0) => if x < 3.0 { ((PI * x / 3.0).cos() + 1.0) / 2.0 } else { 0.0 };
        CHANCE, |x, _| x.polynomial_cutoff(0.75, 6) => polynomial_cutoff(x / 0.75, 6.0);
        CHANCE, |x, _| x.polynomial_cutoff(0.75, 1) => polynomial_cutoff(x / 0.75, 1.0);
    };
    let rows = rows! {
        |x, y| x.vecdot(y) => vec![x.iter().zip(y).map(|(x, y)| x * y).sum()];
        |x, _| x.mean_axis(-1) => vec![mean(x, |x| x)];
        |x, _| x.var_axis(-1) => vec![variance(x)];
        |x, _| x.layer_norm(0.5) => x.iter().map(|value| (value - mean(x, |x| x)) / (variance(x) + 0.5).sqrt()).collect();
        |x, _| x.rms_norm(0.5) => x.iter().map(|value| value / (mean(x, |x| x * x) + 0.5).sqrt()).collect();
        |x, _| x.l2_normalize(0.5) => x.iter().map(|value| value / (mean(x, |x| x * x) * WIDTH as f64 + 0.5).sqrt()).collect();
        |x, _| x.gaussian_basis(5, 2.0) => expanded(x, 5, |x, n| (-2.0 * (x - n / 2.0).powi(2)).exp());
        |x, _| x.abs().bessel_basis(3, 2.5) => expanded(x, 3, |x, n| if x.abs() < 2.5 { 0.8f64.sqrt() * ((n + 1.0) * PI * x / 2.5).sin() / x } else { 0.0 });
        |x, _| x.std_axis(-1) => vec![variance(x).sqrt()];
    };
    elements.into_iter().chain(rows)
}

/// Numbers spread over a range by the golden ratio.
fn spread((low, high): (f32, f32), salt: f32, len: usize) -> Vec<f32> {
    (0..len).map(|index| low + (high - low) * (salt + index as f32 * 0.618_034).fract()).collect()
}

/// The results for all rows, and their weighted sum.
fn expected(case: &Case, [x, y]: &[Vec<f64>; 2]) -> (Vec<f64>, f64) {
    let values: Vec<f64> =
        x.chunks(WIDTH).zip(y.chunks(WIDTH)).flat_map(|(x, y)| (case.formula)(x, y)).collect();
    let loss = values
        .iter()
        .zip(spread(ANY, 0.5, values.len()))
        .map(|(value, weight)| value * f64::from(weight))
        .sum();
    (values, loss)
}

#[test]
fn values_and_gradients_match_the_formulas_inside_and_outside_cells() {
    const ROWS: usize = 3;
    for case in cases() {
        let data = [0.123, 0.789].map(|salt| spread(case.domain, salt, ROWS * WIDTH));
        let exact = data.each_ref().map(|data| data.iter().copied().map(f64::from).collect::<Vec<_>>());
        let slope = |arg: usize, element: usize| {
            let [above, below] = [1e-6, -1e-6].map(|step| {
                let mut moved = exact.clone();
                moved[arg][element] += step;
                expected(&case, &moved).1
            });
            (above - below) / 2e-6
        };
        let slopes =
            [0, 1].map(|arg| (0..ROWS * WIDTH).map(|element| slope(arg, element)).collect::<Vec<_>>());
        let (values, call) = (expected(&case, &exact).0, case.call);
        for (level, compile_cells) in SimdLevel::available().flat_map(|level| [(level, false), (level, true)])
        {
            let graph = Graph::training(
                &tuned(|tuning| (tuning.simd, tuning.compile_cells) = (Some(level), compile_cells)),
                1,
            );
            let args = data.each_ref().map(|data| graph.input(data, &[ROWS, WIDTH]));
            let [result] = Cell::new(move |[x, y]| [call(x, y)]).call(args);
            (result * graph.input(&spread(ANY, 0.5, values.len()), &result.shape().unwrap()))
                .sum()
                .backward()
                .unwrap();
            let name = format!("{} with {level:?}, compiled {compile_cells}", case.name);
            assert!(is_close(&result.to_vec().unwrap(), &values, 2e-6), "value of {name}");
            for (arg, slopes) in args.iter().zip(&slopes) {
                assert!(is_close(&arg.gradient().unwrap(), slopes, 1e-5), "gradient of {name}");
            }
        }
    }
}

#[test]
fn recorded_derivatives_match_the_formulas_inside_and_outside_cells() {
    for case in cases() {
        let (data, direction) =
            ([0.123, 0.789].map(|salt| spread(case.domain, salt, WIDTH)), spread(UNIT, 0.3, 2 * WIDTH));
        let loss = |all: &[f64]| expected(&case, &[all[..WIDTH].into(), all[WIDTH..].into()]).1;
        let ([first, second], call) =
            (differences(loss, &crate::widened(&data.concat()), &direction), case.call);
        for compile_cells in [false, true] {
            let graph = Graph::training(&tuned(|tuning| tuning.compile_cells = compile_cells), 1);
            let args = data.each_ref().map(|data| graph.input(data, &[1, WIDTH]));
            let result = Cell::new(move |[x, y]| [call(x, y)]).call(args);
            assert_second(
                along(&result, &spread(ANY, 0.5, result[0].shape().unwrap().iter().product())),
                &args,
                &direction,
                [&first, &second],
                case.name,
            );
        }
    }
}

#[test]
fn calls_with_different_numbers_of_rows_make_one_batch() {
    for case in cases() {
        let steps = |calls: usize| {
            let graph = Graph::inference(&device());
            for rows in (0..calls).map(|call| 1 + call % 5) {
                _ = (case.call)(graph.ones(&[rows, WIDTH]), graph.ones(&[rows, WIDTH]));
            }
            graph.forward().unwrap();
            graph.last_plan().step_count()
        };
        assert!(steps(20) <= steps(1), "{}", case.name);
    }
}

#[test]
fn extreme_scores_give_finite_losses_and_gradients() {
    let graph = Graph::training(&device(), 1);
    let (x, targets) = (graph.vector(&[-200.0, 0.0, 200.0]), graph.vector(&[1.0, 1.0, 1.0]));
    for loss in [-x.log_sigmoid(), x.binary_cross_entropy_with_logits(targets)] {
        loss.sum().backward().unwrap();
        assert_close(&loss.to_vec().unwrap(), &[200.0, std::f64::consts::LN_2, 0.0]);
        assert_close(&x.gradient().unwrap(), &[-1.0, -0.5, 0.0]);
    }
    let certain = graph.vector(&[0.0, 1.0]);
    let loss = certain.binary_cross_entropy(certain.stop_gradient()).sum() + certain.pow(0.0).sum();
    loss.backward().unwrap();
    assert_eq!((loss.to_scalar().unwrap(), certain.gradient().unwrap()), (2.0, vec![1.0, -1.0]));
}

#[test]
fn gradients_can_be_stopped_scaled_and_redirected() {
    let calls: [(Call, f32, f32); 3] = [
        (|x, y| x.stop_gradient() * y, 2.25, 1.5),
        (|x, y| x.scale_gradient(-2.0) * y, 2.25, -1.5),
        (|x, y| x.round().with_gradient_of(x) * y, 3.0, 3.5),
    ];
    for (call, value, gradient) in calls {
        let parameters = parameters();
        let weight = parameters.add("w", &[1], Init::Constant(1.5)).unwrap();
        let graph = Graph::training(parameters.device(), 1);
        let w = graph.parameter(&weight);
        for result in [call(w, w), Cell::new(move |[x, y]| [call(x, y)]).call([w, w])[0]] {
            parameters.clear_gradients();
            result.backward().unwrap();
            assert_eq!((result.to_scalar().unwrap(), weight.gradient().unwrap()), (value, vec![gradient]));
        }
    }
}

#[test]
fn the_backward_pass_does_not_look_behind_a_stopped_gradient() {
    let parameters = parameters();
    let table = parameters.add_table("table", &[2, 2], Init::Glorot).unwrap();
    let graph = Graph::training(parameters.device(), 1);
    let [stopped] = Cell::new(|[x]| [x.tanh().stop_gradient().exp()]).call([graph.lookup(&table, 0)]);
    stopped.sum().backward().unwrap();
    assert_eq!(graph.last_plan().step_count(), 0);
}

#[test]
fn a_composed_operation_fails_as_one_call() {
    let graph = Graph::inference(&device());
    let (x, other) = (graph.zeros(&[2]), graph.zeros(&[3]));
    let (inherited, nodes) = (x + other, graph.node_count());
    let cases = [
        (x.binary_cross_entropy(other), "binary_cross_entropy: shapes [3] and [2] do not broadcast"),
        (x.layer_norm(-1.0), "layer_norm: epsilon is -1; expected a finite number that is not negative"),
        (x.std_axis(1), "std_axis: axis 1 is out of range for [2]"),
        (x.with_gradient_of(other), "with_gradient_of: shapes [2] and [3] differ"),
        (x.huber_loss(inherited, 1.0).gelu(), "add: shapes [2] and [3] do not broadcast"),
        (
            graph.random_bernoulli(&[1], 2.0),
            "random_bernoulli: the chance is 2; expected a probability from 0 to 1",
        ),
    ];
    for (failed, message) in cases {
        let error = failed.shape().unwrap_err();
        assert_eq!((error.message(), error.location().unwrap().file()), (message, file!()));
    }
    assert_eq!(graph.node_count(), nodes);
}

#[test]
fn random_arrays_follow_their_distributions_and_the_mode() {
    const SHAPE: &[usize] = &[100, 400];
    let (training, inference) = (Graph::training(&device(), 1), Graph::inference(&device()));
    let cases = [
        (inference.random_uniform(SHAPE), 0.5, 1.0 / 12.0),
        (inference.random_normal(SHAPE), 0.0, 1.0),
        (inference.random_bernoulli(SHAPE, 0.2), 0.2, 0.16),
        (inference.random_gumbel(SHAPE), 0.5772, 1.6449),
        (training.dropout_mask(SHAPE, 0.2), 1.0, 0.25),
        (inference.dropout_mask(SHAPE, 0.2), 1.0, 0.0),
        (training.full(SHAPE, 2.0).noise(0.5), 2.0, 0.25),
        (inference.full(SHAPE, 2.0).noise(0.5), 2.0, 0.0),
    ];
    for (draw, expected_mean, expected_variance) in cases {
        let values: Vec<f64> = draw.to_vec().unwrap().into_iter().map(f64::from).collect();
        let centre = mean(&values, |x| x);
        let spread = mean(&values, |x| (x - centre).powi(2));
        assert!(
            (centre - expected_mean).abs() < 0.02
                && (spread - expected_variance).abs() <= 0.04 * expected_variance,
            "{centre} {spread}"
        );
    }
}

#[test]
fn a_cell_draws_what_its_function_draws() {
    let cell =
        Cell::new(|[x]| [x.noise(1.0) * x.graph().dropout_mask(&[3], 0.5) + x.graph().random_uniform(&[])]);
    let results = [false, true].map(|compile_cells| {
        let graph = Graph::training(&tuned(|tuning| tuning.compile_cells = compile_cells), 1);
        [2, 4, 2].map(|rows| cell.call([graph.ones(&[rows, 3])])[0].to_vec().unwrap())
    });
    assert_eq!(results[0], results[1]);
    assert_ne!(results[0][0], results[0][2]);
}

#[test]
fn arguments_outside_a_domain_give_nan() {
    let graph = Graph::inference(&device());
    let x = graph.vector(&[-1.5, -3.0, -54.0, -5000.0, -1e30, f32::NEG_INFINITY]);
    for result in [x.acosh(), x.asin(), x.acos(), x.atanh(), x.ln(), x.ln_1p(), x.sqrt()] {
        assert!(result.to_vec().unwrap().iter().all(|value| value.is_nan()), "{:?}", result.to_vec());
    }
}

#[test]
fn logaddexp_is_right_at_ties_infinities_and_extremes() {
    const INFINITY: f32 = f32::INFINITY;
    // Both operands, the value, and the first operand's share of the gradient.
    let cases = [
        (0.0, 0.0, std::f32::consts::LN_2, 0.5),
        (1000.0, 1000.0, 1_000.693_1, 0.5),
        (-1000.0, -2000.0, -1000.0, 1.0),
        (0.0, -30.0, 9.357_623e-14, 1.0),
        (f32::MAX, f32::MIN, f32::MAX, 1.0),
        (3.0, -INFINITY, 3.0, 1.0),
        (3.0, INFINITY, INFINITY, 0.0),
        (INFINITY, -INFINITY, INFINITY, 1.0),
        (INFINITY, INFINITY, INFINITY, 0.5),
        (-INFINITY, -INFINITY, -INFINITY, 0.5),
    ];
    let cell = Cell::new(|[x, y]| [x.logaddexp(y)]);
    for (a, b, value, share) in
        cases.into_iter().flat_map(|(a, b, value, share)| [(a, b, value, share), (b, a, value, 1.0 - share)])
    {
        let graph = Graph::training(&device(), 1);
        let (x, y) = (graph.scalar(a), graph.scalar(b));
        for result in [x.logaddexp(y), cell.call([x, y])[0]] {
            result.backward().unwrap();
            let found = result.to_scalar().unwrap();
            assert!(found == value || (found / value - 1.0).abs() < 1e-5, "{found} for {a} and {b}");
            let slopes = [x, y].map(|operand| operand.gradient().unwrap()[0]);
            assert!(is_close(&slopes, &[share, 1.0 - share], 1e-6), "{slopes:?} for {a} and {b}");
        }
    }
    let graph = Graph::inference(&device());
    let (numbers, nan) = (graph.vector(&[1.0, INFINITY, -INFINITY]), graph.scalar(f32::NAN));
    for result in [numbers.logaddexp(nan), nan.logaddexp(numbers)] {
        assert!(result.to_vec().unwrap().iter().all(|value| value.is_nan()));
    }
}
