//! The case table. Each row checks an operation's values and gradients against the reference, the
//! reference's gradients against finite differences, and that many calls take no more steps than a few.

use dyngrad::host::testing::SimdLevel;
use dyngrad::{Expr, Graph, Init, Parameter, Parameters};

use crate::derivatives::assert_second;
use crate::reference::{Array, Model, Op, Reference, assert_agrees};
use crate::{device, tuned};

/// In a shape, a number of rows that differs from call to call.
const N: usize = usize::MAX;
const TABLE: [usize; 2] = [5, 19];
const SEED: u64 = 9;

fn cases() -> Vec<(Op, &'static [&'static [usize]])> {
    use Op::*;
    let unary =
        [Neg, Abs, Sqrt, Exp, Ln, Tanh, Sigmoid, Relu, Square, Plus(0.25), SubtractFrom(2.0), Dropout(0.4)];
    let rows: &[&[usize]] = &[&[N, 19]];
    let mut cases = unary.map(|op| (op, rows)).to_vec();
    for op in [Add, Sub, Mul, Div, Maximum, Minimum] {
        let shapes: [&[&[usize]]; 5] = [
            &[&[N, 19], &[N, 19]],
            &[&[N, 19], &[19]],
            &[&[N, 1], &[N, 19]],
            &[&[], &[N, 3]],
            &[&[N, 1, 3], &[2, 3]],
        ];
        cases.extend(shapes.map(|shapes| (op.clone(), shapes)));
    }
    cases.extend::<[(Op, &[&[usize]]); _]>([
        (Tanh, &[&[600]]),
        (Lookup(0, vec![4, 0, 4]), &[]),
        (LookupOne(0, 2), &[]),
        (Matmul, &[&[N, 7], &[7, 19]]),
        (Matmul, &[&[7], &[7, 19]]),
        (Matmul, &[&[N, 2, 7], &[7, 3]]),
        (Matmul, &[&[N, 7], &[7]]),
        (Matmul, &[&[7], &[7]]),
        (Affine, &[&[N, 7], &[7, 19], &[19]]),
        (Affine, &[&[N, 7], &[7, 19], &[N, 19]]),
        (Affine, &[&[N, 7], &[7, 19], &[]]),
        (Affine, &[&[N, 7], &[7], &[]]),
        (MatrixTranspose, &[&[N, 3, 5]]),
        (Reshape(vec![2, 9]), &[&[3, 6]]),
        (ExpandDims(1), &[&[N, 3]]),
        (Slice(-1, 2, 5), &[&[N, 7]]),
        (Slice(0, 1, 3), &[&[4, 7]]),
        (Slice(1, 1, 3), &[&[N, 4, 3]]),
        (Select(0, 2), &[&[4, 7]]),
        (Select(-1, 2), &[&[4, 7]]),
        (Squeeze(1), &[&[N, 1, 3]]),
        (Take(0, vec![2, 0, 2]), &[&[4, 7]]),
        (Take(1, vec![1, 1]), &[&[N, 3, 2, 4]]),
        (Take(-1, vec![6, 0, 6]), &[&[N, 7]]),
        (Pick(vec![4, 4, 0]), &[&[3, 5]]),
        (Chunk(1), &[&[N, 12]]),
        (Concat(-1), &[&[N, 3], &[N, 5], &[N, 1]]),
        (Concat(0), &[&[N, 3], &[2, 3]]),
        (Concat(1), &[&[N, 1, 3], &[N, 2, 3]]),
        (Stack(0), &[&[5], &[5], &[5]]),
        (Stack(0), &[&[], &[]]),
        (Stack(1), &[&[N, 3], &[N, 3]]),
        (Stack(-1), &[&[N, 3], &[N, 3]]),
        (SumOf, &[&[N, 3], &[N, 3], &[N, 3]]),
        (MeanOf, &[&[], &[]]),
        (Sum, &[&[N, 3]]),
        (Sum, &[&[N]]),
        (Mean, &[&[2, 300]]),
        (SumAxis(0), &[&[N, 300]]),
        (SumAxis(1), &[&[N, 3, 2, 4]]),
        (SumAxis(-1), &[&[N, 19]]),
        (MeanAxis(1), &[&[N, 3, 4]]),
        (Softmax, &[&[N, 19]]),
        (LogSoftmax, &[&[N, 19]]),
        (LogSumExp, &[&[N, 19]]),
        (CrossEntropy(vec![3]), &[&[5]]),
        (CrossEntropy(vec![0, 18]), &[&[2, 19]]),
        (Cumsum(0), &[&[N, 3]]),
        (CircularConvolution, &[&[N, 5], &[N, 5]]),
        (Attention { heads: 2, causal: true }, &[&[N, 4], &[3, 4], &[3, 6]]),
        (Custom, &[&[N, 3], &[2]]),
    ]);
    cases
}

/// Varied numbers that keep clear of zero.
fn data(op: &Op, salt: usize, shape: &[usize]) -> Vec<f32> {
    let signed = !matches!(op, Op::Sqrt | Op::Ln);
    let element = |index: usize| {
        let wave = (1.7 * index as f32 + 2.3 * salt as f32).sin();
        (0.3 + wave.abs()) * if signed { wave.signum() } else { 1.0 }
    };
    (0..shape.iter().product()).map(element).collect()
}

/// The arguments of call number `call`, as operations that make them.
fn inputs(op: &Op, shapes: &[&[usize]], call: usize) -> Vec<Op> {
    let input = |(arg, shape): (usize, &&[usize])| {
        let shape: Vec<_> =
            shape.iter().map(|&extent| if extent == N { (call + 2) % 4 } else { extent }).collect();
        Op::Input(data(op, 7 * call + arg, &shape), shape)
    };
    shapes.iter().enumerate().map(input).collect()
}

/// What `run` returns: each call's arguments and result, then the loss.
type Outcome<T> = (Vec<(Vec<T>, T)>, T);

/// Calls the operation on each list of inputs, and weights every element of the results in a loss.
fn run<T: Clone>(
    op: &Op,
    calls: &[Vec<Op>],
    apply: impl Fn(&Op, &[T]) -> T,
    shape: impl Fn(&T) -> Vec<usize>,
) -> Outcome<T> {
    let call = |inputs: &Vec<Op>| {
        let args: Vec<T> = inputs.iter().map(|input| apply(input, &[])).collect();
        (args.clone(), apply(op, &args))
    };
    let calls: Vec<_> = calls.iter().map(call).collect();
    let weighted = |(_, result): &(_, T)| {
        let weights = apply(&Op::Input(data(&Op::Mul, 99, &shape(result)), shape(result)), &[]);
        apply(&Op::Sum, &[apply(&Op::Mul, &[result.clone(), weights])])
    };
    let loss = apply(&Op::SumOf, &calls.iter().map(weighted).collect::<Vec<_>>());
    (calls, loss)
}

fn run_reference(op: &Op, calls: &[Vec<Op>]) -> (Reference, Outcome<Array>) {
    let reference = Reference::new(SEED, true);
    reference.parameters.borrow_mut().push(reference.array(&data(op, 5, &TABLE), &TABLE));
    let outcome = run(op, calls, |op, args| reference.apply(op, args).unwrap(), |array| array.shape.clone());
    (reference, outcome)
}

fn model(graph: &Graph) -> Model {
    let collection = Parameters::new(graph.device(), 0);
    Model::new(&collection, vec![collection.add_table("table", &TABLE, Init::Zeros).unwrap()])
}

fn run_library<'g>(op: &Op, calls: &[Vec<Op>], graph: &'g Graph) -> (Parameter, Outcome<Expr<'g>>) {
    let model = model(graph);
    model.parameters[0].set(&data(op, 5, &TABLE)).unwrap();
    let outcome = run(op, calls, |op, args| op.record(graph, &model, args), |expr| expr.shape().unwrap());
    (model.parameters[0].clone(), outcome)
}

#[test]
fn values_and_gradients_match_the_reference_at_every_simd_level() {
    for (op, shapes) in cases() {
        let calls: Vec<_> = (0..6).map(|call| inputs(&op, shapes, call)).collect();
        let (reference, (expected, loss)) = run_reference(&op, &calls);
        let gradient = reference.differentiate(&loss);
        for level in SimdLevel::available() {
            let graph = Graph::training(&tuned(|tuning| tuning.simd = Some(level)), SEED);
            let (table, (actual, loss)) = run_library(&op, &calls, &graph);
            loss.backward().unwrap();
            let case = format!("{op:?} on {shapes:?} with {level:?}");
            let expected_table = gradient(&reference.parameters.borrow()[0]);
            assert_agrees(&table.gradient().unwrap(), &expected_table, format_args!("table of {case}"));
            for ((args, result), (expected_args, expected)) in actual.iter().zip(&expected) {
                assert_eq!(result.shape().unwrap(), expected.shape, "{case}");
                assert_agrees(&result.to_vec().unwrap(), &expected.values(), format_args!("value of {case}"));
                for (arg, expected) in args.iter().zip(expected_args) {
                    assert_agrees(
                        &arg.gradient().unwrap(),
                        &gradient(expected),
                        format_args!("gradient of {case}"),
                    );
                }
            }
        }
    }
}

#[test]
fn recorded_derivatives_match_the_reference() {
    for (op, shapes) in cases() {
        let calls: Vec<_> = (0..4).map(|call| inputs(&op, shapes, call)).collect();
        // The direction is the point itself. The square gives even a linear operation a second derivative.
        let [above, first, below] = [1e-6, 0.0, -1e-6].map(|distance| {
            let reference = Reference::new(SEED, true);
            let mut table = reference.array(&data(&op, 5, &TABLE), &TABLE);
            table.stretch(distance);
            reference.parameters.borrow_mut().push(table.clone());
            let apply = |own: &Op, args: &[Array]| {
                let mut result = reference.apply(own, args).unwrap();
                result.stretch(if calls.iter().flatten().any(|input| std::ptr::eq(input, own)) {
                    distance
                } else {
                    0.0
                });
                result
            };
            let (results, loss) = run(&op, &calls, apply, |array| array.shape.clone());
            let gradient = reference.differentiate(&reference.apply(&Op::Square, &[loss]).unwrap());
            let variables = results.iter().flat_map(|(args, _)| args).chain([&table]);
            Vec::from_iter(variables.flat_map(gradient).map(|slope| slope.value))
        });
        let second = Vec::from_iter(above.iter().zip(below).map(|(above, below)| (above - below) / 2e-6));
        let graph = Graph::training(&device(), SEED);
        let (table, (results, loss)) = run_library(&op, &calls, &graph);
        let variables =
            Vec::from_iter(results.into_iter().flat_map(|(args, _)| args).chain([graph.parameter(&table)]));
        let direction = Vec::from_iter(variables.iter().flat_map(|variable| variable.to_vec().unwrap()));
        assert_second(
            loss.square(),
            &variables,
            &direction,
            [&first, &second],
            &format!("{op:?} on {shapes:?}"),
        );
    }
}

#[test]
fn the_reference_matches_finite_differences() {
    const STEP: f32 = 1.0 / 4096.0;
    for (op, shapes) in cases() {
        let base = inputs(&op, shapes, 0);
        let (reference, (calls, loss)) = run_reference(&op, std::slice::from_ref(&base));
        let gradient = reference.differentiate(&loss);
        for (arg, array) in calls[0].0.iter().enumerate() {
            for (element, slope) in gradient(array)
                .into_iter()
                .map(|slope| slope.value)
                .enumerate()
                .step_by(1 + array.elements.len() / 8)
            {
                let loss_at = |shift: f32| {
                    let mut moved = base.clone();
                    let Op::Input(data, _) = &mut moved[arg] else { unreachable!() };
                    data[element] += shift;
                    (f64::from(data[element]), run_reference(&op, &[moved]).1.1.values()[0].value)
                };
                let (above, below) = (loss_at(STEP), loss_at(-STEP));
                let measured = (above.1 - below.1) / (above.0 - below.0);
                assert!((measured - slope).abs() < 1e-4, "{op:?} on {shapes:?}: {slope} against {measured}");
            }
        }
    }
}

#[test]
fn calls_with_different_numbers_of_rows_make_one_batch() {
    for (op, shapes) in cases() {
        let steps = |count: usize| {
            let graph = Graph::training(&device(), SEED);
            let model = model(&graph);
            for call in 0..count {
                let args: Vec<_> =
                    inputs(&op, shapes, call).iter().map(|input| input.record(&graph, &model, &[])).collect();
                _ = op.record(&graph, &model, &args);
            }
            graph.forward().unwrap();
            graph.last_plan().step_count()
        };
        assert_eq!(steps(40), steps(1), "{op:?} on {shapes:?}");
    }
}
