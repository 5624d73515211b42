use dyngrad::{ErrorKind, WordVectors};

use crate::{file_of, gzip, utf16};

const CLEAN: &str = "the 0.5 -1\n1999 2e-1 3\n. . . 4 5\nà\u{a0}7 6 7\n\u{85} 8 9\n";

fn contents(vectors: &WordVectors) -> Vec<(&str, &[f32])> {
    vectors.words().map(|word| (word, vectors.get(word).unwrap())).collect()
}

#[test]
fn files_as_people_save_them_give_the_same_vectors() {
    let texts = [
        CLEAN.to_owned(),
        format!("5 2\n{CLEAN}"),
        format!("\u{feff}5\t2 \r\n{}", CLEAN.replace('\n', " \r\n")),
        CLEAN.replace('\n', "\r"),
        format!("\n{}", CLEAN.replace('\n', "\n \t\n")),
        CLEAN.replace("the 0.5 ", "the\t0.5\t").replace(" 3", "   3"),
        CLEAN.trim_end().to_owned(),
        format!("6 2\n{CLEAN}the 0 0\n"),
        format!("# vectors of 2\nMy word vectors\n\n5 2\n{CLEAN}# the end\n"),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16(CLEAN), gzip(CLEAN)]) {
        let vectors = WordVectors::read(file_of(&bytes)).unwrap();
        let expected: [(_, &[f32]); _] = [
            ("the", &[0.5, -1.0]),
            ("1999", &[0.2, 3.0]),
            (". . .", &[4.0, 5.0]),
            ("à\u{a0}7", &[6.0, 7.0]),
            ("\u{85}", &[8.0, 9.0]),
        ];
        assert_eq!(contents(&vectors), expected, "{}", bytes.escape_ascii());
        assert_eq!((vectors.len(), vectors.width(), vectors.get("The")), (5, 2, None));
    }
}

#[test]
fn only_the_words_asked_for_are_kept() {
    let file = file_of(format!("6 2\n{CLEAN}route 66\t1 2"));
    let vectors = WordVectors::read_filtered(&file, |word| word.ends_with('6')).unwrap();
    assert_eq!(contents(&vectors), [("route 66", &[1.0, 2.0][..])]);
    let none = WordVectors::read_filtered(&file, |_| false).unwrap();
    assert_eq!((none.is_empty(), none.width()), (true, 2));
}

#[test]
fn a_hash_is_a_word_where_a_vector_follows_it() {
    for text in ["# 1 2\n#a 3 4\n", "2 2\n# 1 2\n# and so on\n#a 3 4\n", "#a 3 4\n# 1 2\n"] {
        let vectors = WordVectors::read(file_of(text)).unwrap();
        assert_eq!(
            [vectors.get("#"), vectors.get("#a")],
            [Some(&[1.0, 2.0][..]), Some(&[3.0, 4.0])],
            "{text}"
        );
    }
}

#[test]
fn binary_word2vec_gives_the_vectors_of_its_text() {
    // The bytes of these floats hold line ends and spaces.
    let awkward = [f32::from_le_bytes(*b"\n \r\0"), f32::from_le_bytes(*b"  \n?")];
    let records: [(&[u8], _); _] =
        [(b"</s>", awkward), (b"caf\xc3", [9.0; 2]), ("süß".as_bytes(), [0.5, -1.0]), (b"</s>", [7.0; 2])];
    for end in [&b"\n"[..], b""] {
        let mut bytes = b"4 2\n".to_vec();
        for (word, vector) in records {
            bytes.extend([word, b" ", vector.map(f32::to_le_bytes).as_flattened(), end].concat());
        }
        let file = file_of(&bytes);
        let vectors = WordVectors::read(&file).unwrap();
        assert_eq!(contents(&vectors), [("</s>", &awkward[..]), ("süß", &[0.5, -1.0])]);
        let few = WordVectors::read_filtered(&file, |word| word == "süß").unwrap();
        assert_eq!(contents(&few), [("süß", &[0.5, -1.0][..])]);
    }
}

#[test]
fn a_word_that_was_cut_inside_a_character_costs_no_other() {
    for bytes in [&b"3 2\ncaf\xc3 5 6\na 1 2\n\xe4\xb8 7 8\n"[..], b"\xf0\x9f\x98\t5 6\na 1 2"] {
        assert_eq!(contents(&WordVectors::read(file_of(bytes)).unwrap()), [("a", &[1.0, 2.0][..])]);
    }
}

#[test]
fn errors_name_the_file_and_the_line() {
    let cases: [(&[u8], _); _] = [
        (b"", "the file holds no vectors"),
        (b"a 1 2\n\nb 1", "line 3: expected a word and 2 numbers, as the first line says, but \"b 1\" has 1"),
        (b"a 1 2\r\nb 1 2 3", "line 2: expected a word and 2 numbers"),
        (b"1 99999999999999\na 1 2", "line 2: expected a word and 99999999999999 numbers"),
        (b"a 1 2\nb 1 x", "line 2: \"x\" is not a number"),
        (b"a 1 nan", "line 1: \"nan\" is not a finite number"),
        (b"a 0,5 1,5", "line 1: expected a word and numbers like 0.25"),
        (b"3 2\na 1 2", "the header promises 3 vectors, but 1 follow"),
        (b"1 2\na 1 2\nb 3 4", "the header promises 1 vectors, but 2 follow"),
        (b"a 1 2\nd\xe9j\xe0 3 4\n", "line 2: this is not UTF-8 text"),
        (b"2 1\na \0\0\x80?\nb \0\0", "vector 2: the file ends inside it"),
        (b"3 1\na \0\0\x80?\n", "the header promises 3 vectors, but 1 follow"),
        (b"1 1\na \0\0\xc0\x7f", "vector 1: NaN is not a finite number"),
        (b"1 1\n\xe9a \0\0\x80?", "vector 1: its word is not UTF-8 text"),
        (b"1 99999999999999\na \0\0\x80?", "a vector is longer than the limit"),
    ];
    for (bytes, cause) in cases {
        let file = file_of(bytes);
        let error = WordVectors::read(&file).unwrap_err();
        assert!(error.message().starts_with(&format!("read: {}: {cause}", file.path().display())), "{error}");
        assert_eq!(error.kind(), ErrorKind::File);
    }
}
