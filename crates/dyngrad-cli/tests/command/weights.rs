//! The weights of edges, and files of weights.

use dyngrad::{Device, Init, Parameters};
use serde_json::json;

use crate::Folder;

/// Each of 60 people knows one of two leaders well and the other slightly, and shares the class of the first.
pub fn leaders(header: &str, [strong, slight]: [f64; 2]) -> Folder {
    let folder = Folder::new();
    let people = (0..60).map(|person| format!("p{person},,{}\n", ["a", "b"][person % 2]));
    folder.write(
        "set/nodes.csv",
        &format!("id,side,label\nl0,left,\nl1,right,\n{}", people.collect::<String>()),
    );
    let ties = (0..60).map(|person| {
        format!("l{},p{person},{strong}\nl{},p{person},{slight}\n", person % 2, 1 - person % 2)
    });
    folder.write("set/edges.csv", &format!("{header}{}", ties.collect::<String>()));
    folder
}

#[test]
fn every_model_learns_from_the_weights_of_edges() {
    let folder = leaders("source,target,weight\n", [5.0, 0.5]);
    for model in ["gcn", "gat --heads 2", "sage"] {
        for sampling in ["", "--fanout 2 --batch-size 16"] {
            let flags = format!("--epochs 60 --rate 0.05 --dropout 0 --model {model} {sampling}");
            assert_eq!(folder.train_and_repeat("node", "set", &flags)["test_accuracy"], 1.0, "{flags}");
        }
    }
    folder.train_and_repeat("node", "set", "--epochs 60 --ignore weight");
    assert_eq!(folder.json("eval model set --part all")["accuracy"], 0.5);
}

#[test]
fn nearly_equal_weights_of_any_size_give_the_losses_of_the_plain_layers() {
    let folder = crate::nodes::clubs();
    let edge = |node: usize| format!("p{},p{node},{}\n", node / 3, 5_000_000 + node % 2);
    folder.write("clubs/edges.csv", &(1..40).map(edge).collect::<String>());
    for model in
        ["gcn", "gat", "sage", "gcn --directed", "gcn --fanout 2", "gat --fanout 2", "sage --fanout 2"]
    {
        let [weighted, plain] = ["", "--ignore column_3"].map(|flag| {
            let line =
                format!("train node --data clubs --model {model} --epochs 3 --dropout 0 {flag} --json");
            let [report, notes] = folder.printed(&line, "");
            assert_eq!(notes.contains("edge weights: column_3"), flag.is_empty(), "{notes}");
            serde_json::from_str::<serde_json::Value>(&report).unwrap()["losses"][2].as_f64().unwrap()
        });
        assert!((weighted - plain).abs() < 1e-4, "{model}: {weighted} and {plain}");
    }
}

#[test]
fn a_flag_names_another_column_and_a_negative_weight_is_refused() {
    let folder = leaders("from,to,calls\n", [5.0, 0.0]);
    let report =
        folder.train_and_repeat("node", "set", "--edge-weight calls --model gat --epochs 60 --dropout 0");
    assert_eq!(
        [&report["test_accuracy"], &folder.json("inspect model")["edge_weight"]],
        [&json!(1.0), &json!("calls")]
    );
    folder.write("set/edges.csv", "from,to,weight\nl0,p0,2\nl1,p0,-1\n");
    folder.assert_all_fail(&[
        ("train node --data set", 1, "edges.csv:3: column \"weight\": \"-1\" is negative"),
        ("predict model set", 1, "the edges have no column \"calls\" with weights"),
    ]);
}

#[test]
fn a_version_2_model_still_weighs_edges_and_knows_its_blanks() {
    let folder = leaders("", [3.0, 1.0]);
    folder.write("set/nodes.csv", &folder.read("set/nodes.csv").replace("left,", "left,NA"));
    let report = folder.json("eval @node-model-v2 set --part all");
    assert_eq!([&report["accuracy"], &report["nodes"]], [&json!(1.0), &json!(60)]);
}

#[test]
fn inspect_describes_a_file_of_weights_under_any_name() {
    let folder = Folder::new();
    folder.json("train tree --train reviews.txt --embedding-size 2 --hidden-size 2 --epochs 1 --out model");
    let parameters = Parameters::new(&Device::cpu().unwrap(), 1);
    parameters.scope("layer").add("weight", &[3, 2], Init::Zeros).unwrap();
    parameters.add("scale", &[], Init::Zeros).unwrap();
    for name in ["own.safetensors", "own.bin", "model/own.safetensors"] {
        parameters.save(folder.0.path().join(name)).unwrap();
        let expected =
            json!({"format": "weights", "weights": 7, "parameters": {"layer/weight": [3, 2], "scale": []}});
        assert_eq!(folder.json(&format!("inspect {name}")), expected);
    }
    let checkpoint = folder.json("inspect @run-v1.safetensors");
    assert_eq!(
        [&checkpoint["format"], &checkpoint["parameters"]["leaf/weight"]],
        [&json!("checkpoint"), &json!([2, 6])]
    );
}
