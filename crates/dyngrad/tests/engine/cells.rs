//! What the cell compiler does, and that calling a cell always means calling its function.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use dyngrad::nn::Linear;
use dyngrad::{Cell, Expr, Graph, Init};

use crate::{assert_close, device, numbers, parameters, rng, widened};

#[test]
fn calls_with_any_number_of_rows_share_their_steps() {
    let cell = Cell::new(move |[x, y]| [(x.square() + y).abs() + 1.0]);
    let graph = Graph::inference(&device());
    let results = [2, 7, 1, 0, 3].map(|rows| {
        let x = graph.full(&[rows, 3], 2.0);
        (rows, cell.call([x, if rows == 7 { x } else { graph.full(&[rows, 3], 2.0) }])[0])
    });
    graph.forward().unwrap();
    assert_eq!(graph.last_plan().step_count(), 1);
    for (rows, y) in results {
        assert_eq!((y.shape().unwrap(), y.to_vec().unwrap()), (vec![rows, 3], vec![7.0; 3 * rows]));
    }
}

#[test]
fn gates_with_weights_of_their_own_become_one_product_and_one_pass() {
    let parameters = parameters();
    let gates = ["i", "f", "o", "u"].map(|name| {
        let recurrent = parameters.add(name, &[4, 4], Init::Glorot).unwrap();
        (Linear::new(&parameters, name, 3, 4).unwrap(), recurrent)
    });
    let cell = Cell::new(move |[x, h, c]| {
        let [i, f, o, u] = gates.each_ref().map(|(input, recurrent)| input.apply(x) + h.matmul(recurrent));
        let c = i.sigmoid() * u.tanh() + f.sigmoid() * c;
        [o.sigmoid() * c.tanh(), c]
    });
    for (cell, products) in [(cell.clone(), 1), (cell.with_state([false, true, true]), 2)] {
        let graph = Graph::inference(parameters.device());
        let args = [graph.zeros(&[3]), graph.zeros(&[4]), graph.zeros(&[4])];
        _ = cell.call(args);
        graph.forward().unwrap();
        assert_eq!(graph.last_plan().step_count(), products + 1, "{}", graph.last_plan());
        _ = cell.call(args);
        let before = graph.node_count();
        _ = cell.call(args);
        assert_eq!(
            graph.node_count() - before,
            products + 3,
            "the products, the fused pass and its two results"
        );
    }
}

#[test]
fn functions_that_cannot_be_traced_are_called() {
    type Function = for<'t> fn([Expr<'t>; 1]) -> [Expr<'t>; 1];
    let functions: [Function; _] = [
        |[x]| [x - x.mean_axis(0)],
        |[x]| [x / x.shape().unwrap()[0] as f32],
        |[x]| [if x.sum().to_scalar().unwrap() > 10.0 { x } else { -x }],
        |[x]| [x.matmul(x.matrix_transpose())],
        |[x]| [x.sum_axis(-1).softmax()],
        |[x]| [x.take(0, [0, 0])],
        |[x]| [x.take(-1, [1, 1, 0]) - x.std_axis(0).sum()],
        |[x]| [x.take(-1, [1, 1, 0])],
        |[x]| [x.slice(0, 1..)],
        |[x]| [x.graph().concat([x, x], 0)],
    ];
    let graph = Graph::inference(&device());
    for function in functions {
        let cell = Cell::new(function);
        for rows in [1, 2, 5, 2] {
            let x = graph.input(&(0..2 * rows).map(|value| value as f32).collect::<Vec<_>>(), &[rows, 2]);
            assert_eq!(cell.call([x])[0].to_vec().unwrap(), function([x])[0].to_vec().unwrap());
        }
    }
}

#[test]
fn a_cell_that_fills_an_array_for_its_rows_never_meets_placeholders() {
    let cell = Cell::new(|[x]| {
        let result = x.constrained_softmax(0.5);
        assert!(format!("{result:?}").ends_with("[2, 3])"));
        [result]
    });
    let graph = Graph::inference(&device());
    assert_close(&cell.call([graph.ones(&[2, 3])])[0].to_vec().unwrap(), &[1.0 / 3.0; 6]);
}

#[test]
fn indices_enter_as_arguments() {
    let parameters = parameters();
    let table = parameters.add_table("table", &[3, 1], Init::Zeros).unwrap();
    table.set(&[10.0, 20.0, 30.0]).unwrap();
    let cell = Cell::new(move |[index]| [index.graph().lookup(&table, index) * 2.0]);
    let graph = Graph::inference(parameters.device());
    let lookup = |index| cell.call([graph.scalar(index)])[0].to_vec();
    assert_eq!([lookup(2.0).unwrap(), lookup(0.0).unwrap()], [[60.0], [20.0]]);
    let column = graph.input(&[9.0, 1.0, 9.0, 0.0], &[2, 2]).slice(1, 1..);
    assert_eq!(cell.call([column])[0].to_vec().unwrap(), [40.0, 20.0]);
    assert!(lookup(3.0).unwrap_err().message().starts_with("lookup: index 3 is out of range"));
    assert!(lookup(0.5).unwrap_err().message().starts_with("lookup: index 0.5 is not a whole number"));
}

#[test]
fn an_error_inside_a_cell_names_its_line_and_the_real_shapes() {
    let line = line!() + 1;
    let cell = Cell::new(|[a, b]| [a + b, a.tanh()]);
    let graph = Graph::inference(&device());
    _ = cell.call([graph.zeros(&[2, 3]); 2]);
    for (other, shown) in [([2, 4], "[2, 4]"), ([5, 3], "[5, 3]")] {
        let [sum, unharmed] = cell.call([graph.zeros(&[2, 3]), graph.zeros(&other)]);
        let error = sum.to_vec().unwrap_err();
        assert_eq!(error.message(), format!("add: shapes [2, 3] and {shown} do not broadcast"));
        assert_eq!(error.location().unwrap().line(), line);
        assert_eq!(unharmed.to_vec().unwrap(), [0.0; 6]);
    }
}

#[test]
fn an_unused_result_adds_nothing_to_gradients() {
    let cell = Cell::new(|[x]| {
        let y = x * 2.0;
        [y + 1.0, y.ln()]
    });
    let graph = Graph::training(&device(), 1);
    let x = graph.vector(&[0.0]);
    cell.call([x])[0].backward().unwrap();
    assert_eq!(x.gradient().unwrap(), [2.0]);
}

#[test]
fn a_loss_among_the_results_leaves_the_others_gradients_readable() {
    let cell = Cell::new(|[x]| {
        let (doubled, unused) = (x * 2.0, x.softmax());
        let shifted = doubled + 1.0;
        [shifted.sum(), shifted, doubled, unused]
    });
    let graph = Graph::training(&device(), 1);
    let [loss, others @ ..] = cell.call([graph.vector(&[1.0])]);
    loss.backward().unwrap();
    assert_eq!(others.map(|result| result.gradient().unwrap()), [[1.0], [1.0], [0.0]]);
}

#[test]
fn cells_nest_and_follow_the_mode() {
    let inner = Cell::new(|[x]| [x.dropout(1.0)]);
    let outer = Cell::new(move |[x]| [inner.call([x.exp()])[0] + x]);
    let result = |graph: Graph| outer.call([graph.vector(&[1.0])])[0].to_vec().unwrap();
    assert_close(&result(Graph::training(&device(), 1)), &[1.0]);
    assert_close(&result(Graph::inference(&device())), &[1.0 + std::f64::consts::E]);
}

#[test]
fn a_call_is_copied_only_from_one_that_is_alike_and_still_there() {
    let layer = Linear::new(&parameters(), "layer", 3, 4).unwrap();
    fn function<'g>(layer: &Linear, [x, scale]: [Expr<'g>; 2]) -> [Expr<'g>; 2] {
        layer.apply(x).chunks().map(|half| half.tanh() * scale)
    }
    let own = layer.clone();
    let cell = Cell::new(move |args| function(&own, args));
    let graph = Graph::inference(&device());
    let shapes: [(&[usize], &[usize]); _] = [
        (&[3], &[2]),
        (&[3], &[2]),
        (&[3], &[]),
        (&[5, 3], &[2]),
        (&[5, 3], &[2]),
        (&[2, 3], &[2]),
        (&[3], &[2]),
    ];
    let mut pairs = Vec::new();
    for (index, (x, scale)) in shapes.iter().cycle().take(4 * shapes.len()).enumerate() {
        let args = [graph.full(x, index as f32 / 10.0), graph.full(scale, 2.0)];
        pairs.extend(cell.call(args).into_iter().zip(function(&layer, args)));
        match index % 5 {
            2 => graph.forward().unwrap(),
            4 => {
                graph.checkpoint().unwrap();
                _ = cell.call(args);
                graph.revert();
            }
            _ => {}
        }
    }
    for (called, plain) in pairs {
        assert_eq!(
            (called.shape().unwrap(), called.to_vec().unwrap()),
            (plain.shape().unwrap(), plain.to_vec().unwrap())
        );
    }
}

#[test]
fn a_pure_cell_is_compiled_exactly_if_it_keeps_rows_apart() {
    type Function = for<'t> fn(Expr<'t>) -> Expr<'t>;
    let functions: [(bool, Function); _] = [
        (true, |x| x.take(-1, [2, 0])),
        (true, |x| x.expand_dims(1).broadcast_to(&x.expand_dims(1).symbolic_shape().unwrap()).squeeze(1)),
        (true, |x| x.reshape(&[x.symbolic_shape().unwrap()[0], 2, 2]).slice(1, 1..).sum_axis(-1)),
        (true, |x| x.max_axis(-1).expand_dims(-1) * x.softmax().cumsum(0)),
        (true, |x| x.attention(x, x, 2)),
        (true, |x| x.sum_axis(-1).expand_dims(-1) * x.graph().ones(&[46_349])),
        (false, |x| x.flip(0)),
        (false, |x| x.pad(0, 1, 0, 0.0)),
        (false, |x| x.slice(0, 1..)),
        (false, |x| x.step_by(0, 2)),
        (true, |x| x.sort(0)),
        (false, |x| x.take_along_axis(0, x.argsort(0))),
        (false, |x| x.flatten()),
        (false, |x| x / x.mean()),
        (false, |x| x.graph().concat([x, x], 0)),
        (false, |x| x.constrained_softmax(0.5)),
        (false, |x| x.expand_dims(1).matmul(x.expand_dims(2))),
    ];
    for (index, (is_compiled, function)) in functions.into_iter().enumerate() {
        let (calls, graph) = (Arc::new(AtomicUsize::new(0)), Graph::inference(&device()));
        let counted = Arc::clone(&calls);
        let cell = Cell::pure(move |[x]| {
            counted.fetch_add(1, Ordering::Relaxed);
            [function(x)]
        });
        for rows in [1, 3, 4, 2] {
            let x = graph.input(&numbers(&mut rng(rows as u64), 4 * rows), &[rows, 4]);
            let ([actual], expected) = (cell.call([x]), function(x));
            assert_eq!(actual.shape().unwrap(), expected.shape().unwrap(), "function {index}");
            assert_close(&actual.to_vec().unwrap(), &widened(&expected.to_vec().unwrap()));
        }
        assert_eq!(calls.load(Ordering::Relaxed) == 2, is_compiled, "function {index}");
    }
}
