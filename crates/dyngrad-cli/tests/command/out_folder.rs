//! What `--out` leaves alone.

use std::fs;

use crate::resume::{contents, start_training};
use crate::{Folder, STORED, graphs};

const TREE: &str = "train tree --train reviews.txt --embedding-size 2 --hidden-size 2";

#[test]
fn a_model_or_a_checkpoint_is_replaced_only_with_overwrite() {
    let folder = Folder::new();
    folder.json(&format!("{TREE} --epochs 2 --out model"));
    let (before, again) = (contents(&folder, "model"), format!("{TREE} --epochs 1 --seed 2 --out model"));
    folder.assert_fails(&again, 1, "give --resume to go on with it, or --overwrite to replace it");
    folder.assert_fails(&format!("{again} --overwrite --test missing.txt"), 1, "missing.txt");
    folder.assert_fails(&format!("{again} --overwrite --resume"), 2, "--resume");
    assert!(contents(&folder, "model") == before);
    folder.json(&format!("{again} --overwrite"));
    assert_eq!(folder.json("inspect model")["settings"]["seed"], 2);
    assert_eq!(folder.files("model").len(), before.len());

    fs::remove_file(folder.0.path().join("model/model.json")).unwrap();
    folder.assert_fails(&again, 1, "holds a model or a checkpoint");
}

#[test]
fn files_that_no_run_wrote_are_never_removed_or_replaced() {
    let (folder, task) = (graphs::shapes(), "train graph --data shapes --epochs 1 --overwrite");
    let weights = format!("{STORED}/tree-model-v1/weights-06f81d92daddb49f.safetensors");
    for name in
        ["checkpoint.safetensors", "checkpoint-fold-2.safetensors", "learning-curve.svg", "model.json"]
    {
        let out = name.replace('.', "-");
        fs::create_dir(folder.0.path().join(&out)).unwrap();
        fs::copy(&weights, folder.0.path().join(&out).join(name)).unwrap();
        let before = contents(&folder, &out);
        folder.assert_fails(&format!("{task} --folds 2 --out {out}"), 1, name);
        assert!(contents(&folder, &out) == before, "{name}");
    }

    folder.json(&format!("{task} --folds 3 --out runs"));
    let path = |name: &str| folder.0.path().join("runs").join(name);
    fs::copy(path("checkpoint.safetensors"), path("checkpoint-fold-2-best.safetensors")).unwrap();
    let others =
        ["checkpoint-fold-1.pt", "checkpoint-fold-9.safetensors", "weights-0123456789abcdef.safetensors"];
    others.iter().for_each(|name| fs::write(path(name), "mine").unwrap());
    folder.json(&format!("{task} --seed 2 --out runs"));
    assert!(others.iter().all(|name| fs::read(path(name)).unwrap() == b"mine"));
    assert!(
        path("checkpoint-fold-2-best.safetensors").exists()
            && !path("checkpoint-fold-2.safetensors").exists()
    );
}

#[test]
fn a_folder_in_use_is_refused_until_its_run_ends() {
    let (folder, task) = (Folder::new(), format!("{TREE} --out model"));
    let (mut first, _progress) = start_training(&folder, &format!("{task} --epochs 100000000"), 1);
    let refusals =
        ["--resume", "--overwrite"].map(|flag| folder.run(&format!("{task} --epochs 1 {flag}"), ""));
    let goes_on = first.try_wait().unwrap().is_none();
    first.kill().unwrap();
    first.wait().unwrap();
    assert!(
        goes_on
            && refusals
                .iter()
                .all(|own| String::from_utf8_lossy(&own.stderr).contains("in use by another run"))
    );
    folder.json(&format!("{task} --epochs 1 --overwrite"));
    assert!(folder.files("model").iter().all(|name| !name.starts_with('.')));
}

#[test]
fn a_run_that_saves_nothing_leaves_no_folder() {
    let folder = Folder::new();
    folder.assert_fails("train tree --train missing.txt --out model", 1, "missing.txt");
    assert!(!folder.files(".").contains(&"model".into()));
}
