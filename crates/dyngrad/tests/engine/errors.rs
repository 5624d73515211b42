//! Bad calls give clear errors, and harm nothing.

use dyngrad::nn::Linear;
use dyngrad::{Device, ErrorKind, Graph, Init, concat};

use crate::{device, parameters};

#[test]
fn a_bad_call_names_the_operation_the_shapes_and_the_line() {
    let parameters = parameters();
    let layer = Linear::new(&parameters, "tagger", 128, 64).unwrap();
    let graph = Graph::training(parameters.device(), 1);
    let (line, failed) = (line!(), layer.apply(graph.zeros(&[100])));
    let expected = format!(
        "affine: weight \"tagger/weight\" is [128, 64] but its input is [100]; expected [128]\n  at {}:{line}",
        file!()
    );
    let loss = concat([failed.tanh(), graph.zeros(&[2])]).sum();
    assert_eq!(loss.to_scalar().unwrap_err().to_string(), expected);
    assert_eq!(loss.backward().unwrap_err().to_string(), expected);
    assert_eq!(layer.apply(graph.zeros(&[128])).to_vec().unwrap(), [0.0; 64]);
}

#[test]
fn every_bad_call_is_explained_and_adds_no_node() {
    let parameters = parameters();
    let table = parameters.add_table("words", &[10, 4], Init::Zeros).unwrap();
    let graph = Graph::training(parameters.device(), 1);
    let (v, m, s) = (graph.zeros(&[3]), graph.zeros(&[2, 4]), graph.scalar(1.0));
    let (tall, wide) = (graph.zeros(&[1 << 16, 1]), graph.zeros(&[1 << 16]));
    let nodes = graph.node_count();
    let cases = [
        (v * m, "mul: shapes [3] and [2, 4] do not broadcast"),
        (v + &table, "add: shapes [3] and [10, 4] do not broadcast"),
        (tall - wide, "sub: [65536, 65536] is larger than the limit of 2147483647 elements"),
        (m.matmul(v), "matmul: the right operand is [3] but its input is [2, 4]; expected [2, 3]"),
        (
            s.matmul(v),
            "matmul: the right operand is [3] and its input is []; expected a matrix or vector, and an input with an axis",
        ),
        (v.affine(v, m), "affine: the bias is [2, 4], which does not broadcast to the product's []"),
        (graph.lookup(&table, 10), "lookup: index 10 is out of range for table \"words\" of [10, 4]"),
        (
            graph.lookup(&table, [1, 1 << 32]),
            "lookup: index 4294967296 is out of range for table \"words\" of [10, 4]",
        ),
        (v.cross_entropy(3), "cross_entropy: label 3 is out of range for scores of [3], with 3 classes"),
        (
            m.cross_entropy([1, 2, 3]),
            "cross_entropy: the scores are [2, 4] but the labels are [3]; expected [2]",
        ),
        (s.softmax(), "softmax: the scores are a scalar; expected an axis of classes"),
        (m.slice(1, 2..5), "slice: 2..5 is out of range for axis 1 of [2, 4]"),
        (m.slice(0, ..=usize::MAX), "slice: 0..18446744073709551615 is out of range for axis 0 of [2, 4]"),
        (m.select(0, 2), "select: index 2 is out of range for axis 0 of [2, 4]"),
        (m.take(1, [0, 4]), "take: index 4 is out of range for axis 1 of [2, 4]"),
        (m.pick(0), "pick: the expression is [2, 4] but the indices are []; expected [2]"),
        (m.squeeze(0), "squeeze: axis 0 of [2, 4] does not have length 1"),
        (m.sum_axis(-3), "sum_axis: axis -3 is out of range for [2, 4]"),
        (m.reshape(&[3, 3]), "reshape: [2, 4] has 8 elements, but [3, 3] has 9"),
        (v.chunks::<2>()[1], "chunks: the last axis of [3] does not split into 2 equal parts"),
        (v.matrix_transpose(), "matrix_transpose: the expression is [3]; expected at least two axes"),
        (concat([m, v]), "concat: part 1 is [3] but part 0 is [2, 4]; only axis 1 may differ"),
        (graph.stack([], 0), "stack: there are no parts; expected at least one"),
        (graph.sum([v, v, m]), "sum: term 2 is [2, 4] but term 0 is [3]"),
        (graph.mean([]), "mean: there are no terms; expected at least one"),
        (v.dropout(f32::NAN), "dropout: the rate is NaN; expected a probability from 0 to 1"),
        (graph.input(&[1.0], &[2, 2]), "input: [2, 2] has 4 elements, but the data has 1"),
        (graph.zeros(&[1; 9]), "zeros: 9 axes are more than the limit of 8"),
        (
            graph.zeros(&[0, 1 << 40, 1 << 40]),
            "zeros: [0, 1099511627776, 1099511627776] is larger than the limit of 2147483647 elements",
        ),
    ];
    for (failed, message) in cases {
        let error = failed.shape().unwrap_err();
        assert_eq!((error.message(), error.location().unwrap().file()), (message, file!()));
    }
    assert_eq!(graph.node_count(), nodes);
    assert_eq!((v + &table.clone()).to_vec().unwrap_err().kind(), ErrorKind::Shape);
    assert_eq!((graph.lookup(&table, 9) + s).to_vec().unwrap(), [1.0; 4]);
}

#[test]
fn expressions_of_two_graphs_do_not_mix() {
    let (one, other) = (Graph::inference(&device()), Graph::inference(&device()));
    let error = (one.scalar(1.0) + other.scalar(2.0)).to_scalar().unwrap_err();
    assert_eq!(
        (error.kind(), error.message()),
        (ErrorKind::Stale, "add: the operands belong to different graphs")
    );
}

#[test]
fn gradients_need_a_training_graph_and_a_backward_pass() {
    let message = |result: dyngrad::Result<Vec<f32>>| result.unwrap_err().message().to_owned();
    let graph = Graph::training(&device(), 1);
    let x = graph.vector(&[1.0, 2.0]);
    assert_eq!(message(x.gradient()), "gradient: the graph has no gradients; call backward on a loss first");
    assert_eq!(
        x.backward().unwrap_err().message(),
        "backward: the expression is [2]; expected a single element"
    );
    x.sum().backward().unwrap();
    assert_eq!(
        message(x.tanh().gradient()),
        "gradient: the expression was made after the loss of the last backward pass"
    );
    let error = Graph::inference(&device()).scalar(1.0).backward().unwrap_err();
    assert_eq!(error.message(), "backward: the graph was made for inference, so it has no gradients");
}

#[test]
fn bad_parameters_and_devices_are_refused() {
    let parameters = parameters();
    let weight = parameters.add("w", &[2], Init::Constant(1.0)).unwrap();
    let refusal = |name, shape: &[usize], init| parameters.add(name, shape, init).unwrap_err().to_string();
    assert_eq!(refusal("w", &[2], Init::Zeros), "parameter \"w\": the collection already has that name");
    assert!(refusal("huge", &[1 << 20, 1 << 20], Init::Zeros).contains("larger than the limit"));
    assert!(refusal("odd", &[2], Init::Normal(-1.0)).contains("finite spread"));
    assert_eq!(weight.set(&[0.0]).unwrap_err().kind(), ErrorKind::Shape);
    assert_eq!((parameters.iter().count(), weight.to_vec().unwrap()), (1, vec![1.0; 2]));
    assert_eq!(
        Device::cpu_with_threads(0).unwrap_err().message(),
        "the thread count must be from 1 to 1024, not 0"
    );
}

#[test]
fn steps_and_windows_need_no_more_axes_than_their_results() {
    let graph = Graph::inference(&device());
    let x = graph.input(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0], &[2, 1, 1, 1, 1, 1, 1, 3]);
    assert_eq!(x.step_by(-1, 2).to_vec().unwrap(), [0.0, 2.0, 3.0, 5.0]);
    assert_eq!(x.step_by(0, 2).to_vec().unwrap(), [0.0, 1.0, 2.0]);
    assert_eq!(
        x.squeeze(1).max_pool(-1, 2, 1, dyngrad::Padding::Valid).to_vec().unwrap(),
        [1.0, 2.0, 4.0, 5.0]
    );
}

#[test]
fn a_call_that_reads_and_then_fails_harms_no_other_value() {
    let graph = Graph::inference(&device());
    let before = graph.vector(&[1.0, 2.0]) * 2.0;
    let failed = graph.compose("peek", || {
        let inner = (graph.vector(&[5.0, 6.0]) * 2.0).to_vec()?;
        Ok(graph.vector(&inner) + graph.zeros(&[3]))
    });
    assert_eq!(failed.to_vec().unwrap_err().message(), "peek: shapes [2] and [3] do not broadcast");
    assert_eq!((before + 1.0).to_vec().unwrap(), [3.0, 5.0]);
    assert_eq!(before.to_vec().unwrap(), [2.0, 4.0]);
}

#[test]
fn a_call_that_fails_uses_up_no_random_draw() {
    let [plain, disturbed] = [(); 2].map(|()| Graph::training(&device(), 3));
    let failed = disturbed.compose("noisy", || Ok(disturbed.random_normal(&[2]) + disturbed.zeros(&[3])));
    assert!(failed.shape().is_err());
    assert_eq!(
        plain.random_uniform(&[4]).to_vec().unwrap(),
        disturbed.random_uniform(&[4]).to_vec().unwrap()
    );
}
