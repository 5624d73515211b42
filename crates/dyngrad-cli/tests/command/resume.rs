//! Runs that are killed or interrupted, and `--resume`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command};
use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::{Folder, STORED, graphs, links, nodes};

const TEXT: &str = "--embedding-size 8 --hidden-size 8 --batch-size 3 --epochs 8";

/// Every task, with dropout and with whatever else it draws.
fn runs() -> [(Folder, String); 9] {
    [
        (
            Folder::new(),
            format!("tree --train reviews.txt --dev reviews.txt --test reviews.txt {TEXT} --rate 2"),
        ),
        (Folder::new(), format!("tree --examples 12 --dev sums.txt {TEXT}")),
        (Folder::new(), format!("tagger --train names.txt --dev names.txt --test names.txt --crf {TEXT}")),
        (Folder::new(), format!("lm --train rhyme.txt --dev names.txt --test rhyme.txt --rate 0.1 {TEXT}")),
        (
            nodes::clubs(),
            "node --data clubs --model sage --fanout 2,2 --batch-size 4 --rate 0.5 --epochs 30".into(),
        ),
        (graphs::shapes(), "graph --data shapes --layers 2 --batch-size 4 --epochs 12".into()),
        (graphs::shapes(), "graph --data shapes --layers 2 --batch-size 4 --epochs 4 --folds 3".into()),
        (links::groups(), "link --data facts --hidden-size 8 --epochs 10".into()),
        (links::groups(), "link --data shop --hidden-size 8 --fanout 2 --batch-size 200 --epochs 10".into()),
    ]
}

pub fn contents(folder: &Folder, out: &str) -> Vec<(String, Vec<u8>)> {
    let read = |name: String| (name.clone(), fs::read(folder.0.path().join(out).join(name)).unwrap());
    folder.files(out).into_iter().map(read).collect()
}

/// Starts a command, and waits until it has printed `count` lines about training.
pub fn start_training(
    folder: &Folder,
    line: &str,
    count: usize,
) -> (Child, impl Iterator<Item = String> + use<>) {
    let mut child = folder.command(line).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let progress = lines.by_ref().filter(|line| line.starts_with("training on") || line.starts_with("epoch"));
    progress.take(count).for_each(drop);
    (child, lines)
}

/// Stops each run again and again at random moments, and compares all that it leaves with an unbroken run's.
fn assert_resumes(stop: impl Fn(&mut Child)) -> Vec<String> {
    let (mut rng, mut printed) = (Xoshiro256PlusPlus::seed_from_u64(1), Vec::new());
    for (folder, task) in runs() {
        folder.write("sums.txt", "3\t[SM 1 2 ]\n2\t[MAX 1 2 ]\n");
        let expected = folder.json(&format!("train {task} --out whole"));
        let line = format!("train {task} --out broken --resume");
        for _ in 0..5 {
            let (mut child, lines) = start_training(&folder, &line, rng.random_range(1..=2));
            std::thread::sleep(Duration::from_micros(rng.random_range(0..4000)));
            stop(&mut child);
            printed.extend(lines);
            child.wait().unwrap();
        }
        assert_eq!(folder.json(&line), expected, "{task}");
        assert!(contents(&folder, "broken") == contents(&folder, "whole"), "{task}");
        assert_eq!(folder.json(&line), expected, "{task}, once it has ended");
    }
    printed
}

#[test]
fn killed_runs_end_with_the_bits_of_unbroken_ones() {
    let printed = assert_resumes(|child| child.kill().unwrap());
    assert!(!printed.iter().any(|line| line.starts_with("error")), "{printed:?}");
}

#[cfg(unix)]
#[test]
fn interrupted_runs_save_and_go_on_from_their_step() {
    for signal in ["INT", "TERM"] {
        let send = |child: &mut Child| {
            let script = format!("kill -s {signal} {}", child.id());
            assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
        };
        let printed = assert_resumes(send);
        let mut errors = printed.iter().filter(|line| line.starts_with("error")).peekable();
        assert!(
            errors.peek().is_some() && errors.all(|line| line.contains("the checkpoint is saved")),
            "{printed:?}"
        );
    }
}

#[test]
fn changed_settings_and_data_are_refused_by_name() {
    let folder = nodes::clubs();
    folder.write("other.txt", &"Ann|B-PER Lee|I-PER saw|O Rome|B-LOC\nwe|O saw|O Ann|B-LOC\n".repeat(10));
    folder.write("vectors.txt", "ann 1 2\n");
    folder.write("changed.txt", "ann 1 3\n");
    let tagger = "train tagger --train names.txt --dev names.txt --embeddings vectors.txt --seed 1 --epochs 2 --out tagger";
    let node = "train node --data clubs --fanout 2 --epochs 2 --out node";
    let changes = [
        (tagger, "--seed 1", "--seed 2", "--seed has changed: it was 1, and is now 2"),
        (tagger, "--seed 1", "--rate 0.1", "--rate has changed: it was 0.003, and is now 0.1"),
        (tagger, "--seed 1", "--hidden-size 9", "--hidden-size has changed: it was 100, and is now 9"),
        (tagger, "--seed 1", "--crf", "--crf has changed: it was false, and is now true"),
        (tagger, "--epochs 2", "--epochs 3", "--epochs has changed: it was 2, and is now 3"),
        (tagger, "--train names", "--train other", "--train has changed: it was 20 sentences with checksum"),
        (tagger, "--dev names.txt", "", "--dev has changed"),
        (tagger, "vectors", "changed", "--embeddings or --extra-words has changed"),
        (tagger, "train tagger", "train lm", "the task has changed: it was tagger, and is now lm"),
        (node, "--fanout 2", "", "--fanout has changed"),
        (node, "--epochs 2", "--epochs 1", "--epochs is 1, but the run in node has reached epoch 2"),
    ];
    let reports = [tagger, node].map(|line| folder.json(line));
    let before = ["tagger", "node"].map(|out| contents(&folder, out));
    for (line, old, new, cause) in changes {
        folder.assert_fails(&format!("{} --resume", line.replace(old, new)), 1, cause);
    }
    folder.write("clubs/edges.csv", "source,target\np1,p2\n");
    folder.assert_fails(&format!("{node} --resume"), 1, "--data has changed");
    assert!(before == ["tagger", "node"].map(|out| contents(&folder, out)));

    // Neither a file's name and spelling nor the threads decide anything.
    folder.write(
        "moved.txt",
        &fs::read_to_string(folder.0.path().join("names.txt")).unwrap().replace('\n', "\r\n\r\n"),
    );
    assert_eq!(
        folder.json(&format!("{} --resume --threads 3", tagger.replace("names", "moved"))),
        reports[0]
    );

    folder.assert_fails("train tree --resume", 2, "--out");
    folder.write("tagger/checkpoint.safetensors", "cut");
    folder.assert_fails(
        &format!("{tagger} --resume"),
        1,
        "checkpoint.safetensors: not a whole safetensors file",
    );
    fs::remove_file(folder.0.path().join("tagger/checkpoint.safetensors")).unwrap();
    folder.assert_fails(&format!("{tagger} --resume"), 1, "tagger has a model but no checkpoint");
}

#[test]
fn a_run_whose_rate_does_not_fall_can_be_given_more_epochs() {
    let (folder, task) = (nodes::clubs(), "train node --data clubs --rate 0.5");
    let expected = folder.json(&format!("{task} --epochs 40 --out whole"));
    folder.json(&format!("{task} --epochs 30 --out longer"));
    assert_eq!(folder.json(&format!("{task} --epochs 40 --out longer --resume")), expected);
    assert!(contents(&folder, "longer") == contents(&folder, "whole"));
}

#[cfg(unix)]
#[test]
fn a_save_that_finds_no_room_leaves_the_last_checkpoint_whole() {
    let (folder, task) =
        (Folder::new(), "train tree --train reviews.txt --embedding-size 16 --hidden-size 16");
    folder.json(&format!("{task} --epochs 1 --out model"));
    let (before, line) = (contents(&folder, "model"), format!("{task} --epochs 2 --out model --resume"));
    // Room for the weights, but not for their running values too.
    let largest =
        before.iter().filter(|(name, _)| name.starts_with("weights")).map(|(_, bytes)| bytes.len()).max();
    let script = format!("trap '' XFSZ; ulimit -f {}; exec \"$0\" {line}", largest.unwrap() / 512 + 2);
    let mut shell = Command::new("sh");
    let output =
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_dyngrad")]).current_dir(&folder.0).output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("checkpoint.safetensors: File too large"),
        "{output:?}"
    );
    assert!(contents(&folder, "model").contains(&before[0]) && before[0].0 == "checkpoint.safetensors");
    assert_eq!(folder.json(&line), folder.json(&format!("{task} --epochs 2")));
}

#[test]
fn a_run_of_format_1_goes_on() {
    let folder = Folder::new();
    fs::create_dir(folder.0.path().join("run")).unwrap();
    fs::copy(format!("{STORED}/run-v1.safetensors"), folder.0.path().join("run/checkpoint.safetensors"))
        .unwrap();
    let task =
        "train tree --train reviews.txt --dev reviews.txt --embedding-size 2 --hidden-size 2 --epochs 3";
    let [_, progress] = folder.printed(&format!("{task} --out run --resume"), "");
    assert!(progress.contains("resuming after epoch 2\nepoch 3/3: loss 1.001"), "{progress}");
}

#[cfg(not(feature = "mpi"))]
#[test]
fn a_build_without_mpi_refuses_to_be_one_of_several_ranks() {
    let (folder, task) = (Folder::new(), "train tree --train reviews.txt --epochs 1 --hidden-size 2");
    let launched = [
        "OMPI_COMM_WORLD_SIZE=2",
        "PMIX_RANK=1",
        "PMIX_RANK=0 SLURM_NTASKS=2",
        "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2",
    ];
    for variables in launched {
        folder.assert_fails(&format!("{variables} {task}"), 1, "install it with --features mpi");
    }
    // A batch script runs alone, and so does `srun -n 1` in it.
    for variables in ["SLURM_PROCID=0 SLURM_NTASKS=2", "PMIX_RANK=0 SLURM_NTASKS=2 SLURM_STEP_NUM_TASKS=1"] {
        assert_eq!(folder.json(&format!("{variables} {task}"))["best_epoch"], 1);
    }
}
