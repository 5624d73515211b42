//! The GPU has its own code for every function.

use dyngrad::{Expr, Graph, Init, Parameters};

use super::{cpu, gpu};

const SPECIAL: [f32; 14] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    2.0,
    -2.0,
    0.5,
    -2.5,
    3.0,
    17.0,
    -17.0,
    f32::INFINITY,
    f32::NEG_INFINITY,
    f32::NAN,
];

fn is_near(actual: f32, expected: f32, floor: f32) -> bool {
    let close = (actual - expected).abs() <= 2e-5 * expected.abs().max(floor);
    actual == expected || (actual.is_nan() && expected.is_nan()) || (expected.is_finite() && close)
}

/// The error is relative, except where a result is below `floor`.
fn compare(
    name: &str,
    floor: f32,
    operands: [&[f32]; 2],
    function: impl for<'g> Fn(Expr<'g>, Expr<'g>) -> Expr<'g>,
) {
    let [expected, actual] = [cpu(), gpu()].map(|device| {
        let graph = Graph::inference(&device);
        function(graph.vector(operands[0]), graph.vector(operands[1])).to_vec().unwrap()
    });
    for (at, (&actual, &expected)) in actual.iter().zip(&expected).enumerate() {
        let operands = operands.map(|values| values[at]);
        assert!(is_near(actual, expected, floor), "{name} of {operands:?} is {actual}, not {expected}");
    }
}

#[test]
fn functions_agree_over_their_whole_range() {
    let spread = |powers: std::ops::Range<i32>| {
        let sizes = powers.map(|power| 1.07f32.powi(power));
        sizes.flat_map(|size| [size, -size]).chain(SPECIAL).collect::<Vec<_>>()
    };
    let (wide, moderate) = (spread(-400..1000), spread(-400..40));
    macro_rules! check {
        ($inputs:ident, $floor:literal: $($function:ident)+) => {
            $(compare(stringify!($function), $floor, [&$inputs; 2], |x, _| x.$function());)+
        };
    }
    check!(wide, 1e-30: exp exp_m1 ln ln_1p sqrt tanh sigmoid softplus relu abs round floor ceil sign);
    check!(wide, 1e-30: asin acos atan sinh cosh asinh acosh atanh);
    check!(wide, 0.1: erf);
    check!(moderate, 0.1: sin cos tan);
    check!(moderate, 0.2: ln_gamma);
}

#[test]
fn pairs_of_special_numbers_agree() {
    let (a, b): (Vec<_>, Vec<_>) = SPECIAL.iter().flat_map(|&a| SPECIAL.map(|b| (a, b))).unzip();
    macro_rules! check {
        ($($function:ident)+) => { $(compare(stringify!($function), 1e-30, [&a, &b], |a, b| a.$function(b));)+ };
    }
    check!(pow atan2 logaddexp maximum minimum greater greater_equal equal not_equal);
    compare("division", 1e-30, [&a, &b], |a, b| a / b);
}

#[test]
fn draws_are_those_of_the_cpu() {
    let [expected, actual] = [cpu(), gpu()].map(|device| {
        let graph = Graph::training(&device, 7);
        let masks = graph.concat([3, 0, 700, 1].map(|len| graph.dropout_mask(&[len], 0.3)), 0);
        [masks, graph.random_uniform(&[999]), graph.random_normal(&[5000])].map(|draw| draw.to_vec().unwrap())
    });
    assert_eq!(actual[..2], expected[..2]);
    assert!(actual[2].iter().zip(&expected[2]).all(|(&actual, &expected)| is_near(actual, expected, 0.2)));
}

#[test]
fn a_norm_neither_overflows_nor_hides_a_nan() {
    let parameters = Parameters::new(&gpu(), 1);
    let weight = parameters.add("weight", &[3], Init::Zeros).unwrap();
    for (gradient, norm) in
        [([3e30, -4e30, 1.0], 5e30), ([0.0, 3e-9, 4e-9], 5e-9), ([1e30, f32::NAN, 0.0], f32::NAN)]
    {
        weight.set_gradient(&gradient).unwrap();
        assert!(is_near(parameters.gradient_norm(), norm, 0.0), "{gradient:?}");
    }
}

#[test]
fn an_infinite_score_spoils_the_same_edges() {
    let star = &dyngrad::Topology::from_edges(3, [(0, 2), (1, 2), (2, 0)]).unwrap();
    compare("edge_softmax", 0.0, [&[f32::INFINITY, 1.0, 1.0]; 2], |scores, _| scores.edge_softmax(star));
}
