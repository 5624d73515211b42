//! Requests and outputs as JSON.

use dyngrad_runtime::Array;

use crate::capped::MOST_BYTES;
use crate::{assert_fails, load, run_json};

#[test]
fn outputs_are_nested_as_in_python() {
    let rows = Array::from(vec![0.5, f32::NAN, f32::INFINITY, f32::NEG_INFINITY]).reshape(&[2, 2]).unwrap();
    let outputs = [Array::from(vec![7]).reshape(&[]).unwrap(), rows];
    let rows = r#"[[0.5,"NaN"],["Infinity","-Infinity"]]"#;
    assert_eq!(load("tagger").outputs_to_json(&outputs).unwrap(), format!("[7,{rows}]"));
    assert_eq!(
        load("schnet").outputs_to_json(&outputs).unwrap(),
        format!(r#"{{"energy":7,"forces":{rows}}}"#)
    );
    assert_eq!(load("gat").outputs_to_json(&outputs[1..]).unwrap(), rows);
    assert_fails(load("gat").outputs_to_json(&outputs), "there are 2 arrays");
}

#[test]
fn outputs_that_are_too_long_as_text_get_an_error() {
    // With little left of what `capped` allows, it fails soon.
    let (model, taken) =
        (load("gat"), std::hint::black_box(Vec::<u8>::with_capacity(MOST_BYTES - (4 << 20))));
    let empty_rows = Array::from(Vec::<f32>::new()).reshape(&[1 << 30, 0]).unwrap();
    assert_fails(model.outputs_to_json(&[empty_rows]), "no memory for the outputs as JSON");
    drop(taken);
}

#[test]
fn an_integer_may_be_spelt_otherwise() {
    let model = load("tagger");
    let expected = run_json(&model, r#"{"ids": [1, 2, 10]}"#).unwrap();
    assert_eq!(run_json(&model, r#"{"ids": [true, 2.0, 1e1]}"#).unwrap(), expected);
}

#[test]
fn bad_arrays_are_named() {
    let model = load("tagger");
    for (json, cause) in [
        ("[1]", r#"expected an object with the arguments ["ids"]"#),
        (r#"{"ids": [1]} 2"#, "trailing characters"),
        (r#"{"ids": [1"#, r#"argument "ids": EOF"#),
        (r#"{"ids": [1.5]}"#, "1.5 is not an integer"),
        (r#"{"ids": [4294967297]}"#, "not an integer of 32 bits"),
        (r#"{"ids": [[1], [2, 3]]}"#, "differ in length or depth"),
        (r#"{"ids": [1, [2]]}"#, "differ in length or depth"),
        (r#"{"ids": [[[[[[[[[1]]]]]]]]]}"#, "limit of 8"),
        (r#"{"ids": ["a"]}"#, "expected a number"),
        (r#"{"ids": [1], "ids": [1]}"#, "given twice"),
    ] {
        assert_fails(run_json(&model, json), cause);
    }
}

#[test]
fn bad_topologies_are_named() {
    let model = load("tree");
    for (rest, cause) in [
        ("", "node_count is missing"),
        (r#", "node_count": 1"#, r#"argument "tree""#),
        (r#", "node_count": 100000000"#, "more than the limit"),
        (r#", "node_count": 2, "target_count": 2"#, "is for bipartite graphs"),
        (r#", "node_count": 2, "node_counts": [3]"#, "add up to 3"),
        (r#", "nodes": 2"#, "unknown field `nodes`"),
    ] {
        let json = format!(r#"{{"words": [1, 2], "tree": {{"sources": [1], "targets": [0]{rest}}}}}"#);
        assert_fails(run_json(&model, &json), cause);
    }
}
