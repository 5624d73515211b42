//! Training under Open MPI's `mpirun`.

use std::process::{Command, Output};

use serde_json::Value;

use crate::{Folder, SMALL, graphs, links, nodes};

/// Starts a rank for each line.
fn launch(folder: &Folder, lines: &[&str]) -> Output {
    let mut command = Command::new("mpirun");
    command.envs(["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"].map(|name| (name, "1")));
    command.args(["--oversubscribe", "--timeout", "120"]).current_dir(&folder.0);
    for (rank, line) in lines.iter().enumerate() {
        command.args((rank > 0).then_some(":")).args(["-n", "1", env!("CARGO_BIN_EXE_dyngrad")]);
        command.args(line.split_whitespace()).args(["--threads", "1", "--json"]);
    }
    command.output().expect("these tests need mpirun")
}

#[track_caller]
fn json(folder: &Folder, ranks: usize, line: &str) -> Value {
    let output = launch(folder, &vec![line; ranks]);
    let progress = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && progress.matches("training on").count() == 1, "{line}: {progress}");
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn ranks_give_the_losses_of_one_process() {
    let runs = [
        (Folder::new(), 2, format!("tree --train reviews.txt {SMALL} --batch-size 13")),
        (Folder::new(), 2, format!("tree --examples 20 {SMALL} --batch-size 7")),
        (Folder::new(), 2, format!("tagger --train names.txt --dev names.txt {SMALL} --batch-size 6")),
        (Folder::new(), 3, format!("lm --train rhyme.txt {SMALL} --batch-size 6")),
        (nodes::clubs(), 2, "node --data clubs".into()),
        (links::groups(), 2, "link --data facts --hidden-size 8".into()),
        // Batch norm sees only a rank's share, so one rank gets each whole batch.
        (graphs::shapes(), 2, "graph --data shapes --model mpnn --batch-size 1".into()),
    ];
    for (folder, ranks, task) in runs {
        let line = format!("train {task} --dropout 0 --epochs 3");
        let [alone, shared] = [folder.json(&line), json(&folder, ranks, &line)]
            .map(|mut report| serde_json::from_value::<[f64; 3]>(report["losses"].take()).unwrap());
        assert!(
            alone.iter().zip(shared).all(|(a, b)| (a - b).abs() < 1e-4 * a),
            "{task}: {alone:?}, {shared:?}"
        );
    }
}

#[test]
fn ranks_save_once_and_resume_together() {
    let (folder, task) =
        (Folder::new(), format!("train tree --train reviews.txt --test reviews.txt {SMALL}"));
    let expected = json(&folder, 2, &format!("{task} --epochs 4"));
    json(&folder, 2, &format!("{task} --epochs 2 --out model"));
    let resumed = format!("{task} --epochs 4 --out model --resume");
    folder.assert_fails(&resumed, 1, "the number of ranks has changed: it was 2, and is now 1");
    assert_eq!(json(&folder, 2, &resumed), expected);
    assert_eq!(folder.json("eval model reviews.txt")["accuracy"], expected["test_accuracy"]);
}

#[test]
fn a_rank_that_fails_ends_the_job_with_one_message() {
    let folder = Folder::new();
    let (good, missing) = ("train tagger --train names.txt", "train tagger --train missing.txt");
    let cases = [
        ([good, missing], "error: rank 1: missing.txt: "),
        ([missing, good], "error: missing.txt: "),
        ([missing, missing], "error: missing.txt: "),
        (
            [good, &format!("{good} --seed 2")],
            "error: ranks 0 and 1 differ: --seed is 1 on one and 2 on the other",
        ),
    ];
    for (lines, message) in cases {
        let output = launch(&folder, &lines);
        let printed = String::from_utf8_lossy(&output.stderr);
        assert!(printed.contains(message) && printed.matches("error:").count() == 1, "{printed}");
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &b""[..]));
    }
}
