//! The stored files, through the crate's public names.

mod batches;
mod capped;
mod damage;
mod json;
mod stored;

use dyngrad::Device;
use dyngrad_runtime::{Array, Model, Request};

/// Each stored file, and a request of another size than it was exported with.
const SAMPLES: [(&str, &str); 4] = [
    ("tagger", r#"{"ids": [4, 7, 19]}"#),
    (
        "tree",
        r#"{"tree": {"sources": [1, 2, 3], "targets": [0, 0, 1], "node_count": 4}, "words": [3, 1, 4, 15]}"#,
    ),
    (
        "gat",
        r#"{"graph": {"sources": [0, 1, 2], "targets": [1, 2, 1], "node_count": 3},
            "x": [[-2, -1, 0, 1, 2, -2, -1], [0, 1, 2, -2, -1, 0, 1], [2, -2, -1, 0, 1, 2, -2]]}"#,
    ),
    (
        "schnet",
        r#"{"graph": {"sources": [0, 1], "targets": [1, 0], "node_count": 2},
            "kinds": [1, 4], "positions": [[0, 0, 0], [1, 0.5, 0]]}"#,
    ),
];

fn path(name: &str) -> String {
    format!("{}/tests/files/{name}-1.dyngrad", env!("CARGO_MANIFEST_DIR"))
}

fn load(name: &str) -> Model {
    Model::load(&Device::cpu_with_threads(2).unwrap(), path(name)).unwrap()
}

fn run_json(model: &Model, json: &str) -> dyngrad::Result<Vec<Array>> {
    model.run(&model.request_from_json(json.as_bytes())?)
}

fn sentence(length: i32) -> Request {
    Request::new().with("ids", Array::from(Vec::from_iter((0..length).map(|at| (at * 7 + length) % 20))))
}

fn numbers(outputs: &[Array]) -> Vec<f32> {
    let each = |array: &Array| match array.integers() {
        Some(integers) => integers.iter().map(|&it| it as f32).collect(),
        None => array.floats().unwrap().to_vec(),
    };
    outputs.iter().flat_map(each).collect()
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32]) {
    let is_close =
        found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4);
    assert!(is_close, "{found:?} is not {expected:?}");
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(outcome: dyngrad::Result<T>, cause: &str) {
    let error = outcome.unwrap_err();
    assert!(error.message().contains(cause), "{error}");
}
