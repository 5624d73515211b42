//! The commands on trees, and what all tasks share.

use std::fs;

use serde_json::{Value, json};

use crate::{Folder, SMALL, STORED};

#[test]
fn a_trained_model_is_saved_evaluated_applied_and_described() {
    let folder = Folder::new();
    let data = "--train reviews.txt --dev reviews.txt --test reviews.txt";
    let report =
        folder.json(&format!("train tree {data} {SMALL} --epochs 30 --dropout 0 --rate 0.2 --out model"));
    assert_eq!((&report["dev_accuracy"], &report["test_accuracy"]), (&json!(1.0), &json!(1.0)));
    assert_eq!(report["losses"].as_array().unwrap().len(), 30);
    assert_eq!(folder.json("eval model reviews.txt")["accuracy"], 1.0);
    assert_eq!(
        folder.run("predict model", "(_ (_ Film) (_ bad))\n((_ is) (_ not) (_ (_ bad)))").stdout,
        b"neg\npos\n"
    );
    assert_eq!(folder.json("inspect model")["labels"], json!(["mid", "neg", "pos"]));

    folder.write("other.txt", "(pos (mid film) (pos good))\n(new (mid unheard) (mid of))");
    let output = folder.run("eval model other.txt", "");
    assert_eq!(output.stdout, b"accuracy: 0.5000\ntrees: 2\n");
    assert!(
        String::from_utf8_lossy(&output.stderr)
            .contains("other.txt:2: label \"new\" is not in the training data")
    );

    folder.json(&format!("train tree {SMALL} --epochs 1 --examples 10 --out model --overwrite"));
    let files = folder.files("model");
    assert!(
        matches!(&files[..], [_checkpoint, curve, _manifest, weights] if curve.ends_with(".svg") && weights.ends_with(".safetensors")),
        "{files:?}"
    );
    folder.assert_fails(
        "eval model reviews.txt",
        1,
        "reviews.txt: the format is brackets, but the model is for listops",
    );
}

#[test]
fn the_best_epoch_on_dev_is_kept_and_test_data_changes_nothing() {
    let folder = Folder::new();
    // The opposite of what is learnt, so an early epoch is the best.
    folder.write(
        "contrary.txt",
        "(neg (mid film) (pos good))\n(pos (mid film) (neg bad))\n(mid (mid is) (mid not) (pos (pos good)))",
    );
    let train = format!("train tree --train reviews.txt --dev contrary.txt {SMALL} --epochs 20 --rate 0.1");
    let (without, with) =
        (folder.json(&train), folder.json(&format!("{train} --test contrary.txt --out model")));
    assert!(with["best_epoch"].as_u64() < Some(20) && with["dev_accuracy"].as_f64() > Some(0.0), "{with}");
    assert_eq!((&with["losses"], &with["test_accuracy"]), (&without["losses"], &without["dev_accuracy"]));
    assert_eq!(folder.json("eval model contrary.txt")["accuracy"], with["dev_accuracy"]);
}

#[test]
fn generated_listops_is_learnt_with_the_same_losses_on_any_threads() {
    let folder = Folder::new();
    let train = |more: &str| {
        folder.json(&format!("train tree --hidden-size 48 --epochs 2 --examples 1500 --rate 0.01 {more}"))
    };
    let report = train("--threads 1");
    assert!(report["dev_accuracy"].as_f64() > Some(0.3), "{report}");
    assert_eq!(train("DYNGRAD_THREADS=2"), report);
    assert_ne!(train("--seed 2")["losses"], report["losses"]);
}

#[test]
fn a_version_1_model_still_predicts() {
    let folder = Folder::new();
    for simd in ["", "baseline"] {
        assert_eq!(
            folder.json(&format!("DYNGRAD_SIMD={simd} eval @tree-model-v1 reviews.txt"))["accuracy"],
            1.0
        );
    }
    assert_eq!(
        folder.json("predict @tree-model-v1 reviews.txt")["predictions"].as_array().unwrap()[..4],
        ["pos", "neg", "neg", "pos"]
    );
}

#[test]
fn inspect_counts_trees_words_and_bracket_pairs() {
    let folder = Folder::new();
    folder.write("lists.tsv", "9\t( ( ( [MAX 2 ) 9 ) ] )\n4\t4\n");
    let counts = |report: Value| ["trees", "words", "nodes"].map(|key| report[key].as_u64().unwrap());
    assert_eq!(counts(folder.json("inspect reviews.txt")), [40, 100, 180]);
    assert_eq!(counts(folder.json("inspect lists.tsv")), [2, 5, 3]);
}

#[test]
fn a_tree_a_hundred_thousand_deep_trains() {
    let folder = Folder::new();
    folder.write("deep.txt", &format!("{}(1 a){}", "(1 (0 b) ".repeat(100_000), ")".repeat(100_000)));
    let report = folder.json(&format!("train tree --train deep.txt --test deep.txt {SMALL} --epochs 1"));
    assert!(report["losses"][0].as_f64() < Some(1.0) && report["test_accuracy"].is_number(), "{report}");
}

#[test]
fn failures_name_their_cause_and_set_the_exit_status() {
    let folder = Folder::new();
    folder.write("broken.txt", "(1 a)\n(1 (2 a)\n");
    folder.write("unlabelled.txt", "((1 a) (1 b))");
    folder.write("model.json", "{\"name\": \"something else\"}");
    let cases = [
        ("train tree --train missing.txt", 1, "missing.txt: No such file"),
        (
            "train tree --train reviews.txt --test broken.txt",
            1,
            "broken.txt:2: the tree that starts here is never closed",
        ),
        ("train tree --train unlabelled.txt", 1, "unlabelled.txt:1: the tree has no label at its root"),
        (
            "train tree --train reviews.txt --format listops",
            1,
            "reviews.txt: there are no trees in the listops format",
        ),
        ("train tree --train reviews.txt --out reviews.txt", 1, "reviews.txt: cannot make the folder"),
        ("train tree --train reviews.txt --out .", 1, "will not replace"),
        (
            "train tree --train reviews.txt --optimizer sgd --rate 1e38",
            1,
            "training diverged; try a lower --rate",
        ),
        ("eval reviews.txt reviews.txt", 1, "not a model folder"),
        ("predict @tree-model-v1", 1, "standard input: there are no trees"),
        ("inspect .", 1, "model.json: missing field `format`"),
        ("DYNGRAD_THREADS=many eval @tree-model-v1 reviews.txt", 1, "DYNGRAD_THREADS is \"many\""),
        ("DYNGRAD_SIMD=mmx eval @tree-model-v1 reviews.txt", 1, "DYNGRAD_SIMD is \"mmx\""),
        ("train tree --epochs 0", 2, "--epochs"),
        ("train tree --dropout 1", 2, "--dropout"),
        ("train", 2, "Usage"),
    ];
    folder.assert_all_fail(&cases);
}

#[test]
fn a_damaged_or_newer_model_is_refused() {
    let folder = Folder::new();
    let manifest = fs::read_to_string(format!("{STORED}/tree-model-v1/model.json")).unwrap();
    let cases = [
        (
            manifest.replace("\"format\": 1", "\"format\": 4"),
            "the model has format 4, but this release reads up to 3",
        ),
        (manifest.replace("weights-", "../weights-"), "is not the name of a safetensors file"),
        (manifest.replace("\"hidden_size\": 8", "\"hidden_size\": 60000"), "more than 4096 units"),
        (manifest[..200].into(), "model.json: EOF while parsing"),
        (manifest.clone(), "not a whole safetensors file"),
    ];
    folder.write("model.json", &manifest);
    folder.assert_fails("eval . reviews.txt", 1, ".safetensors: No such file");
    folder.write("weights-06f81d92daddb49f.safetensors", "");
    for (contents, cause) in cases {
        folder.write("model.json", &contents);
        folder.assert_fails("eval . reviews.txt", 1, cause);
    }
}

#[test]
fn a_file_of_a_model_stands_for_its_folder_only_in_inspect() {
    let folder = Folder::new();
    assert_eq!(folder.json("inspect @tree-model-v1/model.json"), folder.json("inspect @tree-model-v1"));
    folder.assert_fails("eval @tree-model-v1/model.json reviews.txt", 1, "but a part of one; give");
    folder.write("lone.safetensors", "");
    folder.assert_fails("inspect lone.safetensors", 1, "lone.safetensors: not a whole safetensors file");
}
