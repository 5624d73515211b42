//! The `dyngrad` command, run as users run it.

mod devices;
mod embeddings;
mod exported;
mod graphs;
mod links;
mod lm;
mod nodes;
mod out_folder;
mod predictions;
#[cfg(feature = "mpi")]
mod ranks;
mod readings;
mod resume;
mod tagger;
mod trees;
mod types;
mod weights;

use std::fs;
use std::io::Write;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files");
const SMALL: &str = "--embedding-size 8 --hidden-size 8";

/// A folder to run commands in.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let this = Self(tempfile::tempdir().unwrap());
        let reviews = ["good", "bad"].map(|word| {
            let (label, opposite) = if word == "good" { ("pos", "neg") } else { ("neg", "pos") };
            format!("({label} (mid film) ({label} {word}))\n( ({opposite} (mid is)\n (mid not) ({label} ({label} {word}))) )\n")
        });
        this.write("reviews.txt", &reviews.concat().repeat(10));
        this.write("names.txt", &"Ann|B-PER Lee|I-PER saw|O Rome|B-LOC\nwe|O saw|O Ann|B-PER\n".repeat(10));
        this.write("rhyme.txt", &"the cat sat on the mat\n\na dog ran\n".repeat(10));
        this
    }

    fn write(&self, name: &str, contents: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn files(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.0.path().join(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Words such as `NAME=value` set the environment, and `@name` stands for a stored model.
    fn command(&self, line: &str) -> Command {
        // `benches/gpu.py` runs some of these tests on another machine.
        let program =
            std::env::var_os("CARGO_BIN_EXE_dyngrad").unwrap_or(env!("CARGO_BIN_EXE_dyngrad").into());
        let mut command = Command::new(program);
        for word in line.split_whitespace() {
            match word.split_once('=') {
                Some((name, value)) => command.env(name, value),
                None => command.arg(word.replace('@', &format!("{STORED}/"))),
            };
        }
        command.current_dir(&self.0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, line: &str, input: &str) -> Output {
        let mut child = self.command(line).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap()
    }

    /// The standard output and standard error of a command that succeeds.
    #[track_caller]
    fn printed(&self, line: &str, input: &str) -> [String; 2] {
        let output = self.run(line, input);
        let printed = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success(), "{line}: {}", printed[1]);
        printed
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        let [result, _] = self.printed(&format!("{line} --json"), "");
        assert_eq!(result.matches('\n').count(), 1);
        serde_json::from_str(&result).unwrap()
    }

    /// Trains into `model`, checks that `eval` repeats the test figures, and returns the report.
    #[track_caller]
    fn train_and_repeat(&self, task: &str, data: &str, flags: &str) -> Value {
        let report = self.json(&format!("train {task} --data {data} --out model --overwrite {flags}"));
        let repeated = self.json(&format!("eval model {data}"));
        for name in ["loss", "accuracy", "rmse", "mae", "auc", "mrr"] {
            assert_eq!(repeated[name], report[format!("test_{name}")], "{flags}: {name}");
        }
        report
    }

    #[track_caller]
    fn assert_fails(&self, line: &str, status: i32, cause: &str) {
        let output = self.run(line, "");
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(message.contains(cause) && output.stdout.is_empty(), "{line}: {message}");
        assert_eq!(output.status.code(), Some(status), "{line}: {message}");
    }

    #[track_caller]
    fn assert_all_fail(&self, cases: &[(&str, i32, &str)]) {
        cases.iter().for_each(|&(line, status, cause)| self.assert_fails(line, status, cause));
    }
}
