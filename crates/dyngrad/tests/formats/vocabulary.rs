use dyngrad::{ErrorKind, Vocabulary};

use crate::{file_of, gzip, utf16};

const ENTRIES: [&str; 5] = ["<unknown>", "süß", "\n", "", "a \"b\""];
/// Python's tests write and read this file too.
const SAVED: &str = include_str!("../files/vocabulary-v1.json");

#[test]
fn version_1_loads_as_written_and_as_an_editor_saves_it() {
    let from_windows = format!("\u{feff}{}", SAVED.replace('\n', "\r\n"));
    for bytes in [SAVED.into(), from_windows.into_bytes(), utf16(SAVED), gzip(SAVED)] {
        let vocabulary = Vocabulary::load(file_of(bytes)).unwrap();
        assert_eq!(vocabulary.entries(), ENTRIES);
        assert_eq!((vocabulary.get("\n"), vocabulary.get("new")), (Some(2), None));
    }
}

#[test]
fn saving_writes_version_1() {
    let file = file_of("older");
    Vocabulary::from_iter(ENTRIES).save(&file).unwrap();
    assert_eq!(std::fs::read_to_string(&file).unwrap(), SAVED);
}

#[test]
fn other_files_are_refused_with_their_cause() {
    let cases = [
        (&SAVED[..30], "not a whole JSON file"),
        (r#"["a"]"#, "not a vocabulary"),
        (r#"{"format": 1, "weights": "w"}"#, "not a vocabulary"),
        (r#"{"format": 2}"#, "the file has format 2, but this release reads up to 1"),
        (r#"{"format": 1, "vocabulary": ["a", 1]}"#, "entry 1 is not a string"),
        (r#"{"format": 1, "vocabulary": ["a", "b", "a"]}"#, r#"entries 0 and 2 are both "a""#),
    ];
    for (text, cause) in cases {
        let error = Vocabulary::load(file_of(text)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::File);
        assert!(error.message().contains(cause), "{error}");
    }
}
