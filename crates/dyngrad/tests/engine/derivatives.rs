//! Gradients as expressions. The other tests' cases go through the two checks at the top.

use std::sync::Arc;

use dyngrad::{ArrayView, Cell, CustomError, CustomOperation, Expr, Graph, Init, Reduce, Topology};

use crate::definitions::dot;
use crate::{assert_close, device, failure, is_close, numbers, parameters, rng, widened};

fn all_values(exprs: &[Expr<'_>]) -> Vec<f32> {
    exprs.iter().flat_map(|expr| expr.to_vec().unwrap()).collect()
}

/// The sum of the `exprs` times a `direction`, which has the elements of all.
pub fn along<'g>(exprs: &[Expr<'g>], mut direction: &[f32]) -> Expr<'g> {
    let graph = exprs[0].graph();
    graph.sum(Vec::from_iter(exprs.iter().map(|&expr| {
        let shape = expr.shape().unwrap();
        (expr * graph.input(direction.split_off(..shape.iter().product()).unwrap(), &shape)).sum()
    })))
}

/// After a backward pass from `loss`: the recorded gradients are those of the pass, and their derivatives are symmetric.
#[track_caller]
pub fn assert_recorded<'g>(loss: Expr<'g>, variables: &[Expr<'g>]) {
    let expected = Vec::from_iter(variables.iter().flat_map(|variable| variable.gradient().unwrap()));
    let gradients = loss.grads(variables.iter().copied());
    let found = all_values(&gradients);
    assert!(is_close(&found, &widened(&expected), 2e-4), "got {found:?}, expected {expected:?}");
    let [u, v] = [1, 2].map(|seed| numbers(&mut rng(seed), found.len()));
    let [hu, hv] =
        [&u, &v].map(|own| widened(&all_values(&along(&gradients, own).grads(variables.iter().copied()))));
    let (one, other) = (dot(&hu, &widened(&v)), dot(&hv, &widened(&u)));
    assert!((one - other).abs() <= 1e-4 * (1.0 + dot(&hu, &hu).sqrt()), "{one} against {other}");
}

/// The gradient of `loss`, and then the Hessian times `direction`, both recorded and by a backward pass.
#[track_caller]
pub fn assert_second<'g>(
    loss: Expr<'g>,
    variables: &[Expr<'g>],
    direction: &[f32],
    expected: [&[f64]; 2],
    name: &str,
) {
    let gradients = loss.grads(variables.iter().copied());
    let slope = along(&gradients, direction);
    let recorded = slope.grads(variables.iter().copied());
    slope.backward().expect(name);
    let passed = Vec::from_iter(variables.iter().flat_map(|variable| variable.gradient().unwrap()));
    let found = [(all_values(&gradients), 0, 2e-5), (all_values(&recorded), 1, 2e-4), (passed, 1, 2e-4)];
    for (way, (found, order, tolerance)) in found.into_iter().enumerate() {
        assert!(
            is_close(&found, expected[order], tolerance),
            "{name}, way {way}: {found:?} against {:?}",
            expected[order]
        );
    }
}

/// What [`assert_second`] expects of a function in `f64`.
pub fn differences(function: impl Fn(&[f64]) -> f64, point: &[f64], direction: &[f32]) -> [Vec<f64>; 2] {
    let gradient = |distance: f64, step: f64| {
        let centre = Vec::from_iter(point.iter().zip(direction).map(|(x, &v)| x + distance * f64::from(v)));
        Vec::from_iter((0..point.len()).map(|at| {
            let [above, below] = [step, -step].map(|step| {
                let mut moved = centre.clone();
                moved[at] += step;
                function(&moved)
            });
            (above - below) / (2.0 * step)
        }))
    };
    let [above, below] = [3e-5, -3e-5].map(|distance| gradient(distance, 3e-5));
    [gradient(0.0, 1e-6), above.iter().zip(below).map(|(above, below)| (above - below) / 6e-5).collect()]
}

fn derivatives(function: impl Fn(Expr<'_>) -> Expr<'_>, x: f32, count: usize) -> Vec<f32> {
    let graph = Graph::inference(&device());
    let x = graph.scalar(x);
    all_values(&Vec::from_iter(
        std::iter::successors(Some(function(x).grad(x)), |y| Some(y.grad(x))).take(count),
    ))
}

#[test]
fn derivatives_go_to_any_order() {
    assert_eq!(derivatives(|x| x.pow(3.0), 2.0, 5), [12.0, 12.0, 6.0, 0.0, 0.0]);
    assert_eq!(derivatives(|x| x * x * x, 0.0, 4), [0.0, 0.0, 6.0, 0.0]);
    assert_close(&derivatives(|x| x.tanh(), 0.0, 5), &[1.0, 0.0, -2.0, 0.0, 16.0]);
    assert_close(&derivatives(|x| x.logaddexp(0.0), 0.0, 4), &[0.5, 0.25, 0.0, -0.125]);
    assert_close(
        &derivatives(|x| x.ln_gamma(), 1.0, 4),
        &[-0.577_215_7, 1.644_934_1, -2.404_113_8, 6.493_939_4],
    );
    let cell = Cell::pure(|[x]| [(x * 2.0).sin() * x]);
    assert_close(&derivatives(|x| cell.call([x])[0], 0.0, 4), &[0.0, 4.0, 0.0, -32.0]);
    let cubed = derivatives(|x| x.broadcast_to(&[3, 1]).scatter([0, 0, 0], 1, Reduce::Product).sum(), 0.0, 4);
    assert_eq!(cubed, [0.0, 0.0, 6.0, 0.0]);
}

#[test]
fn kinks_masks_and_impossible_rows_give_no_nan() {
    assert_eq!(derivatives(|x| x.broadcast_to(&[3]).l2_norm(), 0.0, 3), [0.0; 3]);
    assert_eq!(derivatives(|x| x.greater(0.0).if_else(x.sqrt(), x), -1.0, 3), [1.0, 0.0, 0.0]);
    assert_eq!(derivatives(|x| x.stop_gradient() * x.square(), 3.0, 3), [18.0, 6.0, 0.0]);
    let impossible =
        derivatives(|x| (x + x.graph().vector(&[f32::NEG_INFINITY; 2])).logsumexp().logaddexp(x), 1.0, 3);
    assert_eq!(impossible, [1.0, 0.0, 0.0]);
}

#[test]
fn a_gradient_at_a_parameter_covers_all_uses_and_leaves_its_own_alone() {
    let (parameters, graph) = (parameters(), Graph::training(&device(), 1));
    let table = parameters.add_table("table", &[5, 4], Init::Normal(1.0)).unwrap();
    let weight = parameters.add("weight", &[6, 4], Init::Normal(1.0)).unwrap();
    let variables = [&table, &weight].map(|parameter| graph.parameter(parameter));
    let mut h = graph.lookup(&table, [1, 1, 3]).sum_axis(0);
    for _ in 0..3 {
        let scores = h.matmul(graph.parameter(&table).matrix_transpose());
        let word = graph.lookup(&table, scores.argmax(0));
        let turned = word.matmul(graph.parameter(&weight).slice(0, 1..5));
        h = (turned
            + h.matmul(graph.parameter(&weight).reshape(&[4, 6]).slice(1, 2..))
            + scores.take(0, [4, 0, 0, 2]))
        .sin();
    }
    let loss = h.sum();
    let gradients = all_values(&loss.grads([&table, &weight]));
    assert_eq!(parameters.gradient_norm(), 0.0);
    loss.backward().unwrap();
    let expected = [&table, &weight].map(|parameter| parameter.gradient().unwrap()).concat();
    assert_close(&gradients, &widened(&expected));
    assert_recorded(loss, &variables);
}

#[test]
fn slices_and_computed_indices_add_up_however_they_overlap() {
    let graph = Graph::training(&device(), 1);
    let x = graph.input(&numbers(&mut rng(1), 60), &[3, 5, 4]);
    let mut terms = Vec::new();
    for (axis, len) in [(0, 3), (1, 5), (2, 4)] {
        for (start, end) in (0..len).flat_map(|start| (start..=len).map(move |end| (start, end))) {
            terms.push((x.slice(axis, start..).slice(axis, ..end - start) + terms.len() as f32).sin().sum());
        }
        let chosen = x.sum_axis((axis + 1) % 3).argmax(-1) % 3;
        terms.extend([0, 1].map(|shift| (x.take(axis, (chosen + shift) % 3) + shift).cos().sum()));
    }
    let loss = graph.sum(terms);
    loss.backward().unwrap();
    assert_recorded(loss, &[x]);
}

/// Forces of a molecule with so many atoms.
fn forces<'g>(graph: &'g Graph, weight: &dyngrad::Parameter, atoms: usize) -> Expr<'g> {
    let (sources, targets): (Vec<_>, Vec<_>) = (1..atoms).map(|atom| (atom - 1, atom)).unzip();
    let (bonds, x) = (
        Topology::new(atoms, &sources, &targets).unwrap(),
        graph.input(&numbers(&mut rng(1), 3 * atoms), &[atoms, 3]),
    );
    let lengths = (x.at_sources(&bonds) - x.at_targets(&bonds)).to_edges().l2_norm().expand_dims(1);
    let messages = lengths.matmul(weight).tanh().at_edges(&bonds).reduce(Reduce::Sum);
    messages.square().sum().grad(x)
}

#[test]
fn gradients_batch_across_examples_and_skip_the_weights() {
    let weight = parameters().add("weight", &[1, 8], Init::Normal(1.0)).unwrap();
    let plan = |count: usize| {
        let graph = Graph::training(&device(), 1);
        let loss = graph
            .sum(Vec::from_iter((0..count).map(|at| forces(&graph, &weight, 3 + at % 7).square().sum())));
        graph.forward().unwrap();
        let forward = graph.last_plan().to_string();
        loss.backward().unwrap();
        (forward, graph.last_plan().step_count())
    };
    let (few, many) = (plan(7), plan(28));
    assert!(
        many.0.lines().count() <= few.0.lines().count() && many.1 <= few.1 + 2,
        "{few:?} against {many:?}"
    );
    assert_eq!(few.0.matches("product").count(), 2, "{}", few.0);
}

#[test]
fn a_loop_over_a_matrix_makes_one_product_for_its_gradient() {
    let (weight, graph) =
        (parameters().add("weight", &[50, 40], Init::Glorot).unwrap(), Graph::inference(&device()));
    let words = (0..30).map(|word| {
        (graph.ones(&[40]) * word).matmul(graph.parameter(&weight).matrix_transpose()).logsumexp()
    });
    graph.sum(Vec::from_iter(words)).grad(&weight).to_vec().unwrap();
    assert_eq!(graph.last_plan().to_string().matches("product").count(), 2, "{}", graph.last_plan());
}

#[test]
fn a_cell_that_takes_a_gradient_sees_how_its_arguments_depend_on_one_another() {
    let graph = Graph::inference(&device());
    for cell in [Cell::new(|[x, y]| [(x * y).sum().grad(x)]), Cell::pure(|[x, y]| [(x * y).sum().grad(x)])] {
        let x = graph.vector(&[1.0, 2.0]);
        let calls = [x.square(), graph.vector(&[5.0, 6.0]), x].map(|y| cell.call([x, y])[0]);
        assert_eq!(all_values(&calls), [3.0, 12.0, 5.0, 6.0, 2.0, 4.0]);
    }
}

struct Opaque;

impl CustomOperation for Opaque {
    fn name(&self) -> &'static str {
        "opaque"
    }

    fn shape(&self, args: &[&[usize]]) -> Result<Vec<usize>, CustomError> {
        Ok(args[0].to_vec())
    }

    fn forward(&self, args: &[ArrayView<'_>], result: &mut [f32]) -> Result<(), CustomError> {
        result.copy_from_slice(args[0].data);
        Ok(())
    }

    fn backward(
        &self,
        _: &[ArrayView<'_>],
        _: ArrayView<'_>,
        gradient: &[f32],
        to: &mut [&mut [f32]],
    ) -> Result<(), CustomError> {
        to[0].copy_from_slice(gradient);
        Ok(())
    }
}

#[test]
fn bad_calls_name_the_cause_and_record_nothing() {
    let (graph, opaque) = (Graph::inference(&device()), Arc::new(Opaque) as Arc<dyn CustomOperation>);
    let (x, other, whole) = (graph.vector(&[1.0, 2.0]), graph.vector(&[3.0, 4.0]), graph.integers(&[1], &[]));
    let y = (graph.apply(&opaque, [x]) * other).sum();
    let (later, count) = (x * 2.0, graph.node_count());
    assert_eq!(
        failure(y.grad(x)),
        "grad: opaque: it has no derivative as expressions; give it a method `derivative`"
    );
    assert_eq!(failure(x.grad(x)), "grad: the expression is [2]; expected a single element, such as its sum");
    assert_eq!(
        failure(y.grads([other, whole])[0]),
        "grad: variable 1 holds integers, which have no gradient"
    );
    assert_eq!(
        failure(y.grad(later)),
        "grad: the variable was made after the expression, which therefore cannot depend on it"
    );
    assert_eq!(graph.node_count(), count);
    // The operation is in the way of neither.
    assert_eq!(all_values(&[y.grad(other), later.sum().grad(other)]), [1.0, 2.0, 0.0, 0.0]);
}

#[test]
fn substitutes_stand_in_for_parameters_in_cells_and_lookups_until_the_body_ends() {
    let (parameters, graph) = (parameters(), Graph::training(&device(), 1));
    let [table, scale] = [("table", 2.0), ("scale", 3.0)]
        .map(|(name, value)| parameters.add_table(name, &[2], Init::Constant(value)).unwrap());
    let (first, second) = (scale.clone(), scale.clone());
    for cell in [Cell::new(move |[x]| [x * &first]), Cell::pure(move |[x]| [x * &second])] {
        let model = || cell.call([graph.lookup(&table, [1, 1])])[0];
        let (before, x) = (model(), graph.vector(&[5.0, 7.0]));
        let nested = || [graph.substitute([(&table, x)], model).unwrap(), model()];
        let [inner, outer] = graph.substitute([(&scale, x)], nested).unwrap();
        assert_eq!(
            all_values(&[before, inner, outer, model()]),
            [6.0, 6.0, 35.0, 49.0, 10.0, 14.0, 6.0, 6.0]
        );
        assert_eq!(inner.sum().grad(x).to_vec().unwrap(), [7.0, 19.0]);
    }
    let error = graph.substitute([(&scale, graph.ones(&[3]))], || ()).unwrap_err().to_string();
    assert!(error.starts_with("substitute: the expression for \"scale\" is [3]; expected [2]"), "{error}");
}
