//! `run`, and the other commands on an exported model.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::thread;

use serde_json::{Value, json};

use crate::Folder;

const GOOD: &str = r#"{"ids": [4, 7, 19]}"#;

/// With the stored tagger as `tagger.dyngrad`.
fn folder() -> Folder {
    let folder = Folder::new();
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/../dyngrad-runtime/tests/files/tagger-1.dyngrad");
    fs::copy(stored, folder.0.path().join("tagger.dyngrad")).unwrap();
    folder
}

fn answers(input: &[u8]) -> Vec<Value> {
    let folder = folder();
    let mut child = folder.command("run tagger.dyngrad").spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input).unwrap());
        child.wait_with_output().unwrap()
    });
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    output.stdout.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect()
}

fn tags(answer: &Value) -> &Vec<Value> {
    answer["output"][0].as_array().unwrap_or_else(|| panic!("{answer}"))
}

#[test]
fn answers_come_in_order() {
    let lengths = Vec::from_iter((0..700).map(|at| 1 + at % 13));
    let lines = lengths.iter().map(|&length| format!("{}\n", json!({ "ids": vec![3; length] })));
    let answers = answers(String::from_iter(lines).as_bytes());
    assert_eq!(Vec::from_iter(answers.iter().map(|answer| tags(answer).len())), lengths);
}

#[test]
fn lines_may_be_as_windows_saves_them() {
    let answers = answers(format!("\u{feff}{GOOD}\r\n\r\n \t\n\u{feff}{GOOD}\n\n{GOOD}").as_bytes());
    assert_eq!(Vec::from_iter(answers.iter().map(tags)), [&[3, 3, 3]; 3]);
}

#[test]
fn no_requests_get_no_answers() {
    assert!(answers(b"").is_empty() && answers(b"\n\r\n").is_empty());
}

#[test]
fn a_bad_line_gets_an_error_and_the_others_their_answers() {
    let long = vec![b'1'; (64 << 20) + 1];
    let bad: [(&[u8], &str); 7] = [
        (b"{\"ids\": [1", "EOF while parsing"),
        (b"{\"\xff\": 1}", "not text in UTF-8"),
        (b"{\0}\0", "not text in UTF-8"),
        (&long, "longer than the limit of 64 MiB"),
        (b"{\"ids\": [[1]]}", "argument \"ids\": its shape is [1, 1]; expected int32 [?]"),
        (b"{\"ids\": [20]}", "argument \"ids\": lookup"),
        (b"{}", "argument \"ids\" is missing"),
    ];
    let answers = answers(&bad.map(|(line, _)| [line, b"\n", GOOD.as_bytes(), b"\n"].concat()).concat());
    assert_eq!(answers.len(), 2 * bad.len());
    for (pair, (_, cause)) in answers.chunks(2).zip(bad) {
        assert!(pair[0]["error"].as_str().unwrap().contains(cause), "{}", pair[0]);
        assert_eq!(tags(&pair[1]), &[3, 3, 3]);
    }
}

#[test]
fn an_answer_waits_for_no_later_line_and_a_closed_output_ends_the_run() {
    let folder = folder();
    let mut child = folder.command("run tagger.dyngrad").spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    for piece in [format!("{GOOD}\n"), format!("{GOOD}\n\n{{\"ids\""), ": [4, 7, 19]}\n".into()] {
        stdin.write_all(piece.as_bytes()).unwrap();
        assert!(lines.next().unwrap().unwrap().starts_with(r#"{"output":[[3,3,3],"#));
    }
    drop(lines);
    while stdin.write_all(format!("{GOOD}\n").as_bytes()).is_ok() {}
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn the_global_flags_leave_the_answers_as_they_are() {
    let folder = folder();
    let [plain, _] = folder.printed("run tagger.dyngrad", GOOD);
    let [flagged, notes] =
        folder.printed("run tagger.dyngrad --json --threads 1 --device cpu --profile", GOOD);
    assert_eq!(flagged, plain);
    assert!(notes.contains("lookup"), "{notes}");
}

#[test]
fn inspect_describes_it_under_any_name() {
    let folder = folder();
    fs::rename(folder.0.path().join("tagger.dyngrad"), folder.0.path().join("model.bin")).unwrap();
    let expected = json!({
        "format": "exported",
        "arguments": {"ids": "int32 [?]"},
        "outputs": {"output_0": "int32 [?]", "output_1": "float32 [?, 4]"},
        "weights": 1140,
        "stored_as": {"float32": 1140},
    });
    assert_eq!(folder.json("inspect model.bin"), expected);
}

#[test]
fn the_wrong_kind_of_file_is_told_what_to_do() {
    let folder = folder();
    let whole = fs::read(folder.0.path().join("tagger.dyngrad")).unwrap();
    fs::write(folder.0.path().join("cut.dyngrad"), &whole[..100]).unwrap();
    fs::write(folder.0.path().join("short.bin"), &whole[..whole.len() - 1]).unwrap();
    folder.assert_all_fail(&[
        ("eval tagger.dyngrad names.txt", 1, "use `dyngrad run tagger.dyngrad`"),
        ("predict tagger.dyngrad", 1, "use `dyngrad run tagger.dyngrad`"),
        ("run @lm-model-v1", 1, "use `dyngrad predict "),
        ("run @lm-model-v1/model.json", 1, "lm-model-v1`"),
        ("run @run-v1.safetensors", 1, "write one with dyngrad.export"),
        ("run .", 1, "a folder; expected a file"),
        ("run names.txt", 1, "names.txt: this is not an exported model"),
        ("run absent.dyngrad", 1, "absent.dyngrad"),
        ("inspect cut.dyngrad", 1, "its start is damaged"),
        ("inspect short.bin", 1, "load: short.bin: not a whole"),
    ]);
}
