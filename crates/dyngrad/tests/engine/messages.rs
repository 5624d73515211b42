//! Message passing against a loop over the edges in `f64`, and the cases where DGL goes wrong.

use dyngrad::{Cell, Device, Expr, Graph, Init, Messages, Reduce, SparseMatrix, Topology};
use rand::RngExt;

use crate::derivatives::assert_recorded;
use crate::{
    assert_close, device, device_with, failure, is_close, kernel_variants, multigraph, numbers, parameters,
    rng, widened,
};

const INF: f32 = f32::INFINITY;
const REDUCERS: [Option<Reduce>; 6] = [
    None,
    Some(Reduce::Sum),
    Some(Reduce::Mean),
    Some(Reduce::Max),
    Some(Reduce::Min),
    Some(Reduce::Product),
];
const SHAPES: [[&[usize]; 2]; 14] = [
    [&[], &[]],
    [&[2], &[2]],
    [&[5], &[]],
    [&[1], &[19]],
    [&[117], &[117]],
    [&[3, 17], &[3, 1]],
    [&[2, 8], &[8]],
    [&[5, 51], &[5, 1]],
    [&[9, 6], &[6]],
    [&[3, 1], &[1, 4]],
    [&[2, 1, 35], &[3, 35]],
    [&[2, 3, 2], &[2, 1, 2]],
    [&[0], &[0]],
    [&[4200], &[1]],
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Copy,
    Add,
    Sub,
    Mul,
    Div,
    Dot,
}

struct Case {
    topology: Topology,
    operator: Operator,
    reduce: Option<Reduce>,
    /// 0 for sources, 1 for targets and 2 for edges.
    places: [usize; 2],
    shapes: [&'static [usize]; 2],
    data: [Vec<f32>; 2],
}

fn counts(topology: &Topology) -> [usize; 3] {
    [topology.source_count(), topology.target_count(), topology.edge_count()]
}

/// For each element of the broadcast shape, its index in both operands.
fn broadcast([a, b]: [&[usize]; 2]) -> Vec<[usize; 2]> {
    let (mut pairs, mut strides) = (vec![[0, 0]], [1, 1]);
    for axis in 0..a.len().max(b.len()) {
        let own = [a, b].map(|shape| shape.iter().rev().nth(axis).copied().unwrap_or(1));
        let entries = 0..if own[0] == 1 { own[1] } else { own[0] };
        let moved =
            |entry: usize, pair: &[usize; 2]| [0, 1].map(|at| pair[at] + entry % own[at] * strides[at]);
        pairs = entries
            .flat_map(|entry| pairs.iter().map(move |pair| (entry, pair)))
            .map(|(e, p)| moved(e, p))
            .collect();
        strides = [strides[0] * own[0], strides[1] * own[1]];
    }
    pairs
}

impl Case {
    fn record<'g>(&self, graph: &'g Graph) -> ([Expr<'g>; 2], Expr<'g>) {
        let rows = counts(&self.topology);
        let inputs = [0, 1]
            .map(|at| graph.input(&self.data[at], &[&[rows[self.places[at]]], self.shapes[at]].concat()));
        let [a, b] = [0, 1].map(|at| {
            [Expr::at_sources, Expr::at_targets, Expr::at_edges][self.places[at]](inputs[at], &self.topology)
        });
        let messages: Messages<'g, '_> = match self.operator {
            Operator::Copy => a,
            Operator::Add => a + b,
            Operator::Sub => a - b,
            Operator::Mul => a * b,
            Operator::Div => a / b,
            Operator::Dot => a.dot(b),
        };
        (inputs, self.reduce.map_or_else(|| messages.to_edges(), |reduce| messages.reduce(reduce)))
    }

    /// The result, and both gradients of its dot product with `weights`.
    fn reference(&self, weights: &[f32]) -> [Vec<f64>; 3] {
        let (topology, [a, b]) = (&self.topology, self.shapes);
        let pairs = broadcast(if self.operator == Operator::Copy { [a, &[]] } else { [a, b] });
        let columns: Vec<&[[usize; 2]]> = match self.operator {
            Operator::Dot if pairs.is_empty() => vec![&[]],
            Operator::Dot => pairs.chunks(a[a.len() - 1]).collect(),
            _ => pairs.chunks(1).collect(),
        };
        let elements = |edge: usize, pair: &[usize; 2]| {
            let ids = [topology.sources()[edge] as usize, topology.targets()[edge] as usize, edge];
            [0, 1].map(|at| ids[self.places[at]] * self.shapes[at].iter().product::<usize>() + pair[at])
        };
        // A term of a message, and its slopes.
        let term = |[i, j]: [usize; 2]| {
            let (x, y) = (f64::from(self.data[0][i]), f64::from(self.data[1].get(j).copied().unwrap_or(0.0)));
            match self.operator {
                Operator::Copy => [x, 1.0, 0.0],
                Operator::Add => [x + y, 1.0, 1.0],
                Operator::Sub => [x - y, 1.0, -1.0],
                Operator::Mul | Operator::Dot => [x * y, y, x],
                Operator::Div => [x / y, 1.0 / y, -x / (y * y)],
            }
        };
        let (mut result, mut gradients) =
            (Vec::new(), self.data.each_ref().map(|data| vec![0.0; data.len()]));
        for row in 0..counts(topology)[if self.reduce.is_some() { 1 } else { 2 }] {
            let into = |&edge: &usize| {
                if self.reduce.is_some() { topology.targets()[edge] as usize == row } else { edge == row }
            };
            let edges: Vec<usize> = (0..topology.edge_count()).filter(into).collect();
            for column in &columns {
                let message = |&edge: &usize| column.iter().map(|pair| term(elements(edge, pair))[0]).sum();
                let (value, slopes) = reduced(self.reduce, &edges.iter().map(message).collect::<Vec<f64>>());
                for (&edge, slope) in edges.iter().zip(slopes) {
                    for at in column.iter().map(|pair| elements(edge, pair)) {
                        let shares = term(at).map(|own| own * slope * f64::from(weights[result.len()]));
                        gradients[0][at[0]] += shares[1];
                        if self.operator != Operator::Copy {
                            gradients[1][at[1]] += shares[2];
                        }
                    }
                }
                result.push(value);
            }
        }
        let [first, second] = gradients;
        [result, first, second]
    }
}

/// The reduction, and its slope at each message.
fn reduced(reduce: Option<Reduce>, messages: &[f64]) -> (f64, Vec<f64>) {
    let (count, total) = (messages.len(), messages.iter().sum::<f64>());
    let extreme = |sign: f64| {
        let first = (0..count)
            .reduce(|best, next| if sign * messages[next] > sign * messages[best] { next } else { best });
        (first.map_or(0.0, |at| messages[at]), (0..count).map(|at| f64::from(Some(at) == first)).collect())
    };
    let without = |at: usize| messages[..at].iter().chain(&messages[at + 1..]).product();
    match reduce {
        Some(Reduce::Mean) => (total / count.max(1) as f64, vec![1.0 / count as f64; count]),
        Some(Reduce::Max) => extreme(1.0),
        Some(Reduce::Min) => extreme(-1.0),
        Some(Reduce::Product) => (messages.iter().product(), (0..count).map(without).collect()),
        _ => (total, vec![1.0; count]),
    }
}

/// Runs the cases in one graph, and returns each one's weights, result and gradients.
fn run(device: &Device, cases: &[Case]) -> Vec<[Vec<f32>; 4]> {
    let (graph, mut rng) = (Graph::training(device, 1), rng(7));
    let recorded: Vec<_> = cases.iter().map(|case| case.record(&graph)).collect();
    let shapes = recorded.iter().map(|(_, result)| result.shape().unwrap());
    let weights: Vec<_> =
        shapes.map(|shape| graph.input(&numbers(&mut rng, shape.iter().product()), &shape)).collect();
    let loss =
        graph.sum(recorded.iter().zip(&weights).map(|((_, result), &weights)| (*result * weights).sum()));
    loss.backward().unwrap();
    assert_recorded(loss, &Vec::from_iter(recorded.iter().flat_map(|(operands, _)| *operands)));
    let read = |(([a, b], result), weights): (&([Expr<'_>; 2], Expr<'_>), Expr<'_>)| {
        [weights.to_vec(), result.to_vec(), a.gradient(), b.gradient()].map(Result::unwrap)
    };
    recorded.iter().zip(weights).map(read).collect()
}

#[test]
fn every_operator_and_reducer_matches_the_reference() {
    check_against_the_reference(&SHAPES);
}

#[test]
fn rows_of_exactly_one_vector_match_the_reference() {
    check_against_the_reference(&[[&[4], &[4]], [&[8], &[]], [&[16], &[16]], [&[1], &[16]]]);
}

#[test]
fn both_gradients_of_a_wide_weighted_sum_come_from_one_step() {
    let (mut rng, devices) = (rng(2), [1, 3].map(|threads| device_with(kernel_variants()[0], threads)));
    for (places, shapes) in
        [([0, 2], [&[4, 10][..], &[4, 1]]), ([2, 0], [&[], &[33]]), ([0, 2], [&[40], &[40]])]
    {
        let cases = [0, 30, 900].map(|edges| {
            let topology = multigraph(&mut rng, [5, 7, edges]);
            let len = |at: usize| counts(&topology)[places[at]] * shapes[at].iter().product::<usize>();
            let data = [0, 1].map(|at| numbers(&mut rng, len(at)));
            Case { topology, operator: Operator::Mul, reduce: Some(Reduce::Sum), places, shapes, data }
        });
        let outcomes = run(&devices[0], &cases);
        assert_eq!(outcomes, run(&devices[1], &cases), "threads changed the bits");
        for (case, [weights, actual @ ..]) in cases.iter().zip(outcomes) {
            for (actual, expected) in actual.iter().zip(case.reference(&weights)) {
                assert!(
                    is_close(actual, &expected, 1e-4),
                    "{shapes:?}: got {actual:?}, expected {expected:?}"
                );
            }
        }
    }
    let (topology, parameters) = (vee(), dyngrad::Parameters::new(&devices[0], 1));
    let [x, weights] = [("x", [3, 32]), ("weights", [2, 1])]
        .map(|(name, shape)| parameters.add(name, &shape, dyngrad::Init::Glorot).unwrap());
    let graph = Graph::training(&devices[0], 1);
    let weighted = graph.parameter(&x).at_sources(&topology) * graph.parameter(&weights).at_edges(&topology);
    weighted.reduce(Reduce::Sum).sum().backward().unwrap();
    assert_eq!(graph.last_plan().to_string().matches("messages").count(), 1, "{}", graph.last_plan());
}

fn check_against_the_reference(row_shapes: &[[&'static [usize]; 2]]) {
    use Operator::*;
    let devices: Vec<_> = kernel_variants()
        .into_iter()
        .map(|tuning| [1, 3].map(|threads| device_with(tuning, threads)))
        .collect();
    let (mut rng, mut turn) = (rng(1), 0);
    for (operator, reduce) in [Copy, Add, Sub, Mul, Div, Dot]
        .into_iter()
        .flat_map(|operator| REDUCERS.map(|reduce| (operator, reduce)))
    {
        for shapes in row_shapes
            .iter()
            .copied()
            .filter(|[a, b]| operator != Dot || (!a.is_empty() && a.last() == b.last()))
        {
            for _ in 0..crate::trials(3, 1) {
                turn += 1;
                // Hundreds of factors would overflow.
                let hub = if reduce == Some(Reduce::Product) { 90 } else { 500 };
                let (places, most_edges) = (
                    [turn % 3, (turn / 3 + turn / 27) % 3],
                    if shapes[0] == [4200] { 6 } else { [90, 90, 90, hub][turn % 4] },
                );
                let mut case = || {
                    let sizes =
                        [rng.random_range(0..9), rng.random_range(0..9), rng.random_range(0..most_edges)];
                    let topology = multigraph(&mut rng, sizes);
                    let mut data = [0, 1].map(|at| {
                        numbers(
                            &mut rng,
                            counts(&topology)[places[at]] * shapes[at].iter().product::<usize>(),
                        )
                    });
                    // Few distinct values make ties and zeros, and are the same in either precision.
                    if reduce.is_some_and(|reduce| reduce != Reduce::Sum && reduce != Reduce::Mean) {
                        let scale = if operator == Dot { 0.25 } else { 1.0 };
                        data.iter_mut()
                            .flatten()
                            .for_each(|value| *value = (*value * 8.0).round() / 8.0 * scale);
                    }
                    Case { topology, operator, reduce, places, shapes, data }
                };
                let cases = [case(), case(), case()];
                for [one, three] in &devices {
                    let outcomes = run(one, &cases);
                    assert_eq!(outcomes, run(three, &cases), "threads changed the bits");
                    for (case, [weights, actual @ ..]) in cases.iter().zip(outcomes) {
                        for (part, (actual, expected)) in
                            actual.iter().zip(case.reference(&weights)).enumerate()
                        {
                            let name = (one, operator, reduce, places, shapes, part);
                            assert!(
                                is_close(actual, &expected, 1e-4),
                                "{name:?}: got {actual:?}, expected {expected:?}"
                            );
                        }
                    }
                }
            }
        }
    }
}

#[test]
fn one_array_can_be_both_operands_and_be_read_again() {
    let (mut rng, graph) = (rng(2), Graph::training(&device(), 1));
    let topology = multigraph(&mut rng, [9, 9, 70]);
    let data = numbers(&mut rng, 9 * 40);
    let gradient = |fused: bool| {
        let whole = graph.input(&data, &[9, 40]);
        let [x, y] = whole.chunks();
        let [u, v] = [topology.sources(), topology.targets()].map(|ends| x.take(0, ends));
        let (at_u, at_v) = (x.at_sources(&topology), x.at_targets(&topology));
        let messages = if fused {
            [at_u * at_v, (at_u - at_v) / at_v]
        } else {
            [u * v, (u - v) / v].map(|m| m.at_edges(&topology))
        };
        graph.sum(messages.map(|m| (m.reduce(Reduce::Sum) * y + x).sum())).backward().unwrap();
        whole.gradient().unwrap()
    };
    assert_close(&gradient(true), &widened(&gradient(false)));
}

#[test]
fn no_step_has_features_for_each_edge() {
    let topology = multigraph(&mut rng(5), [10, 10, 777]);
    for reduce in REDUCERS.into_iter().flatten() {
        let (parameters, graph) = (parameters(), Graph::training(&device(), 1));
        let x = graph.parameter(&parameters.add("x", &[10, 6], Init::Normal(1.0)).unwrap());
        let loss = (x.at_sources(&topology) / x.exp().at_targets(&topology)).reduce(reduce).sum();
        graph.forward().unwrap();
        let forward = graph.last_plan();
        loss.backward().unwrap();
        let steps = format!("{forward}{}", graph.last_plan());
        assert!(steps.contains("Gradient(1)") && !steps.contains("777x"), "{steps}");
    }
}

#[test]
fn edge_softmax_matches_a_softmax_for_each_node() {
    let mut rng = rng(3);
    for (tuning, shape) in
        kernel_variants().into_iter().flat_map(|tuning| [&[][..], &[4], &[3, 7]].map(|shape| (tuning, shape)))
    {
        let topology = multigraph(&mut rng, [5, 40, 900]);
        let (shape, len) = ([&[900], shape].concat(), 900 * shape.iter().product::<usize>());
        let (data, weights) = (numbers(&mut rng, len), numbers(&mut rng, len));
        let outcome = |threads: usize, fused: bool| {
            let graph = Graph::training(&device_with(tuning, threads), 1);
            let (scores, rows) = (graph.input(&data, &shape), topology.incoming());
            let of_node = |ends: &[u32]| {
                (scores * 5.0).take(0, &rows.edges()[ends[0] as usize..ends[1] as usize]).softmax_axis(0)
            };
            let result = match fused {
                true => (scores * 5.0).edge_softmax(&topology).take(0, rows.edges()),
                false => {
                    graph.concat(rows.offsets().windows(2).filter(|ends| ends[0] < ends[1]).map(of_node), 0)
                }
            };
            (result * graph.input(&weights, &shape)).sum().backward().unwrap();
            [result.to_vec().unwrap(), scores.gradient().unwrap()].concat()
        };
        assert_close(&outcome(1, true), &widened(&outcome(1, false)));
        assert_eq!(outcome(1, true), outcome(3, true));
    }
}

/// Two edges into the last of three nodes.
fn vee() -> Topology {
    Topology::from_edges(3, [(0, 2), (1, 2)]).unwrap()
}

/// The aggregate over [`vee`], and the gradient of its sum.
fn over_vee(x: [f32; 3], reduce: Reduce) -> (Vec<f32>, Vec<f32>) {
    let graph = Graph::training(&device(), 1);
    let x = graph.vector(&x);
    let result = x.aggregate(&vee(), reduce);
    result.sum().backward().unwrap();
    (result.to_vec().unwrap(), x.gradient().unwrap())
}

#[test]
fn a_node_without_messages_is_told_by_its_degree() {
    assert_eq!(over_vee([-5.0, -7.0, -1.0], Reduce::Max).0, [0.0, 0.0, -5.0]);
    assert_eq!(over_vee([-INF, -INF, 0.0], Reduce::Max).0, [0.0, 0.0, -INF]);
    assert_eq!(over_vee([INF, 1.0, 0.0], Reduce::Max).0, [0.0, 0.0, INF]);
    assert_eq!(over_vee([INF, INF, 0.0], Reduce::Min).0, [0.0, 0.0, INF]);
    assert_eq!(over_vee([2.0, 4.0, 0.0], Reduce::Mean), (vec![0.0, 0.0, 3.0], vec![0.5, 0.5, 0.0]));
    let graph = Graph::inference(&device());
    let x = graph.vector(&[-5.0, -7.0, -1.0]);
    assert_eq!(x.at_sources(&vee()).reduce_or(Reduce::Max, -INF).to_vec().unwrap(), [-INF, -INF, -5.0]);
    let by_hand = x.take(0, vee().sources()).at_edges(&vee()).reduce(Reduce::Max);
    assert_eq!(by_hand.to_vec().unwrap(), [0.0, 0.0, -5.0]);
}

#[test]
fn an_empty_relation_stays_out_of_a_maximum() {
    // The first relation sends -3 to node 0, and the second -4 to node 1.
    let relations = [0, 1].map(|target| Topology::bipartite(1, 2, &[0], &[target]).unwrap());
    let graph = Graph::inference(&device());
    let [a, b] = [0, 1]
        .map(|at| graph.vector(&[[-3.0, -4.0][at]]).at_sources(&relations[at]).reduce_or(Reduce::Max, -INF));
    assert_eq!(a.maximum(b).to_vec().unwrap(), [-3.0, -4.0]);
}

#[test]
fn selective_reducers_have_the_right_gradients() {
    assert_eq!(over_vee([5.0, 5.0, 0.0], Reduce::Max).1, [1.0, 0.0, 0.0]);
    assert_eq!(over_vee([1.0, 5.0, 0.0], Reduce::Max).1, [0.0, 1.0, 0.0]);
    assert_eq!(over_vee([0.0, 3.0, 0.0], Reduce::Product), (vec![1.0, 1.0, 0.0], vec![3.0, 0.0, 0.0]));
    for [a, b] in [[1e-30, 2e-30], [1e30, -2e30], [-INF, 2.0]] {
        let gradient = over_vee([a, b, 0.0], Reduce::Product).1;
        assert!(
            [b, a].iter().zip(gradient).all(|(&right, got)| got == right || (got / right - 1.0).abs() < 1e-6)
        );
    }
    assert_eq!(over_vee([0.0, 0.0, 0.0], Reduce::Product).1, [0.0; 3]);
    for (x, reduce) in [
        ([f32::NAN, 1.0, 0.0], Reduce::Max),
        ([1.0, f32::NAN, 0.0], Reduce::Max),
        ([1.0, f32::NAN, 0.0], Reduce::Min),
    ] {
        assert!(over_vee(x, reduce).0[2].is_nan());
    }
}

#[test]
fn a_message_that_loses_passes_no_gradient_even_if_infinite() {
    let (graph, topology) = (Graph::training(&device(), 1), vee());
    let (x, weights) = (graph.vector(&[-INF, 2.0, 0.0]), graph.vector(&[1.0, 3.0]));
    (x.at_sources(&topology) * weights.at_edges(&topology)).reduce(Reduce::Max).sum().backward().unwrap();
    assert_eq!(weights.gradient().unwrap(), [0.0, 2.0]);
}

#[test]
fn edge_softmax_is_safe_at_the_extremes() {
    let topology = Topology::from_edges(5, [(0, 2), (1, 2), (0, 3), (1, 3), (0, 4), (1, 4)]).unwrap();
    let graph = Graph::training(&device(), 1);
    let scores = graph.vector(&[-INF, -INF, 0.0, -INF, 1e4, 1e4]);
    let weights = scores.edge_softmax(&topology);
    (weights * graph.vector(&[1.0, 2.0, 3.0, 4.0, 1.0, 5.0])).sum().backward().unwrap();
    assert_eq!(weights.to_vec().unwrap(), [0.0, 0.0, 1.0, 0.0, 0.5, 0.5]);
    assert_eq!(scores.gradient().unwrap(), [0.0, 0.0, 0.0, 0.0, -1.0, 1.0]);
    assert!(
        graph
            .vector(&[f32::NAN, 0.0])
            .edge_softmax(&vee())
            .to_vec()
            .unwrap()
            .iter()
            .all(|weight| weight.is_nan())
    );
}

#[test]
fn readout_gives_a_row_for_each_graph() {
    let empty = Topology::from_edges::<u32>(0, []).unwrap();
    let (batch, graph) = (Topology::batch([&vee(), &empty, &vee()]).unwrap(), Graph::inference(&device()));
    let x = graph.vector(&[1.0, 2.0, 3.0, 4.0, 5.0, 9.0]);
    assert_eq!(x.readout(&batch, Reduce::Mean).to_vec().unwrap(), [2.0, 0.0, 6.0]);
    assert_eq!(x.slice(0, ..3).readout(&vee(), Reduce::Max).to_vec().unwrap(), [3.0]);
    let totals = x.readout(&batch, Reduce::Sum).at_targets(batch.node_membership()).to_edges();
    assert_eq!(totals.to_vec().unwrap(), [6.0, 6.0, 6.0, 18.0, 18.0, 18.0]);
    assert_eq!(
        x.slice(0, ..4).aggregate(batch.edge_membership(), Reduce::Sum).to_vec().unwrap(),
        [3.0, 0.0, 7.0]
    );
}

#[test]
fn features_of_no_edges_keep_their_shape_in_a_batch() {
    let lonely = Topology::from_edges::<u32>(1, []).unwrap();
    let (batch, graph) = (Topology::batch([&lonely, &lonely]).unwrap(), Graph::training(&device(), 1));
    let edges = graph.concat([graph.zeros(&[0, 3]); 2], 0);
    assert_eq!(edges.edge_softmax(&batch).shape().unwrap(), [0, 3]);
    let received = edges.at_edges(&batch).reduce(Reduce::Max);
    received.sum().backward().unwrap();
    assert_eq!((received.shape().unwrap(), received.to_vec().unwrap()), (vec![2, 3], vec![0.0; 6]));
}

#[test]
fn a_cell_may_pass_messages() {
    let (topology, graph) = (vee(), Graph::inference(&device()));
    let cell = Cell::new(move |[x]| [x.aggregate(&topology, Reduce::Sum) + 1.0]);
    for scale in [1.0, 2.0] {
        let [y] = cell.call([graph.vector(&[scale, 2.0 * scale, 0.0])]);
        assert_eq!(y.to_vec().unwrap(), [1.0, 1.0, 3.0 * scale + 1.0]);
    }
}

#[test]
fn sparse_products_match_dense_ones() {
    let (mut rng, graph) = (rng(4), Graph::training(&device(), 1));
    let entries: Vec<(usize, usize, f32)> =
        (0..60).map(|_| (rng.random_range(0..7), rng.random_range(0..11), rng.random())).collect();
    let mut dense = [0.0; 8 * 11];
    entries.iter().for_each(|&(row, column, value)| dense[row * 11 + column] += value);
    let (rows, matrix) = ([7, 2, 2, 0], SparseMatrix::new(8, 11, entries.iter().copied()).unwrap());
    assert_eq!(matrix.entries().collect::<Vec<_>>(), entries);
    for shape in [&[11, 18][..], &[11]] {
        let data = numbers(&mut rng, shape.iter().product());
        let outcome = |is_sparse: bool| {
            let weight = graph.input(&data, shape);
            let product = match is_sparse {
                true => graph.sparse(&matrix.select_rows(&rows).unwrap()).matmul(weight),
                false => graph.input(&dense, &[8, 11]).take(0, rows).matmul(weight),
            };
            product.square().sum().backward().unwrap();
            [product.to_vec().unwrap(), weight.gradient().unwrap()].concat()
        };
        assert_close(&outcome(true), &widened(&outcome(false)));
    }
}

#[test]
fn a_sparse_product_reads_only_the_rows_that_it_needs() {
    let (parameters, graph) = (parameters(), Graph::training(&device(), 1));
    let weight = parameters.add("weight", &[5000, 1], Init::Constant(2.0)).unwrap();
    let matrix = SparseMatrix::new(2, 5000, [(1, 4999, 3.0), (0, 7, 1.0), (1, 7, 5.0)]).unwrap();
    assert_eq!(
        matrix.select_rows(&[1]).unwrap().entries().collect::<Vec<_>>(),
        [(0, 4999, 3.0), (0, 7, 5.0)]
    );
    let product = graph.sparse(&matrix).matmul(&weight);
    assert_eq!(product.to_vec().unwrap(), [2.0, 16.0]);
    assert!(!graph.last_plan().to_string().contains("[5000x"));
    product.sum().backward().unwrap();
    let gradient = weight.gradient().unwrap();
    assert_eq!((gradient[7], gradient[4999], gradient.iter().sum::<f32>()), (6.0, 3.0, 9.0));
}

#[test]
fn bad_features_are_named() {
    let (graph, topology) = (Graph::inference(&device()), vee());
    let (x, other) = (graph.zeros(&[3, 2]), Topology::from_edges(3, [(0, 1)]).unwrap());
    let (sources, nodes) = (x.at_sources(&topology), graph.node_count());
    assert_eq!(
        failure(x.edge_softmax(&topology)),
        "edge_softmax: the features are [3, 2], with 3 rows, but the graph has 2 edges"
    );
    assert_eq!(
        failure((sources + x.at_targets(&other)).to_edges()),
        "add: the operands lie on different graphs: Topology(3 nodes, 2 edges) and Topology(3 nodes, 1 edges)"
    );
    assert_eq!(graph.node_count(), nodes);
    let wrong = graph.zeros(&[4, 5]);
    assert_eq!(
        failure(wrong.aggregate(&topology, Reduce::Sum)),
        "aggregate: the features are [4, 5], with 4 rows, but the graph has 3 nodes"
    );
    assert_eq!(
        failure(wrong.readout(&topology, Reduce::Sum)),
        "readout: the features are [4, 5], with 4 rows, but the graph has 3 nodes"
    );
    let edges = wrong.slice(0, ..2).at_edges(&topology);
    assert_eq!(
        failure((sources * edges).reduce(Reduce::Sum)),
        "reduce: rows of [2] and [5] do not broadcast"
    );
    assert_eq!(failure(sources.dot(edges).to_edges()), "to_edges: rows of [2] and [5] do not broadcast");
    assert_eq!(
        failure(graph.scalar(1.0).aggregate(&topology, Reduce::Max)),
        "aggregate: the features are a scalar; expected 3 rows"
    );
    let refused = SparseMatrix::new(2, 3, [(0, -1, 1.0)]).unwrap_err();
    assert_eq!(refused.message(), "SparseMatrix::new: column -1 is out of range; the column count is 3");
    let sparse = graph.sparse(&SparseMatrix::new(2, 3, [(0, 1, 1.0)]).unwrap());
    assert_eq!(
        failure(sparse.matmul(wrong)),
        "matmul: the right operand is [4, 5] but the sparse matrix is [2, 3]; expected 3 rows"
    );
}
