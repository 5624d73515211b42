//! The tree readers, on clean files, on files as people save them, and on broken ones.

use dyngrad_data::{MOST_NODES, Node, Source, Tree, TreeFormat, listops};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<Tree>, String> {
    let parse = || {
        let source = Source::read("file", bytes.as_ref())?;
        TreeFormat::detect(&source)?.parse(&source)
    };
    parse().map_err(|error: dyngrad_data::Error| error.to_string())
}

/// Each tree in post-order: `label:word` for a leaf, and `label/children` for a parent.
#[track_caller]
fn outline(bytes: impl AsRef<[u8]>) -> Vec<String> {
    let node = |node: &Node| match &node.word {
        Some(word) => format!("{}:{word}", node.label.as_deref().unwrap_or("")),
        None => format!("{}/{}", node.label.as_deref().unwrap_or(""), node.children),
    };
    read(bytes)
        .unwrap()
        .iter()
        .map(|tree| tree.nodes.iter().map(node).collect::<Vec<_>>().join(" "))
        .collect()
}

#[test]
fn sentiment_trees_keep_words_with_no_break_spaces() {
    assert_eq!(outline("(3 (2 8\u{a0}1\\/2) (4 ok))\n(1 [MAX)"), ["2:8\u{a0}1\\/2 4:ok 3/2", "1:[MAX"]);
}

#[test]
fn treebank_trees_span_lines_and_have_any_number_of_children() {
    let text = "*x* A header (of sorts *x*\n( (S\n  (NP (NN It))\n# # \n  (VP ran far)(. .)) )((X x))";
    assert_eq!(outline(text), ["NN:It NP/1 :# :# :ran :far VP/2 .:. S/5 /1", "X:x /1"]);
    let trees = read(text).unwrap();
    assert_eq!(
        trees.iter().map(|tree| (tree.line, tree.label())).collect::<Vec<_>>(),
        [(2, Some("S")), (5, Some("X"))]
    );
}

#[test]
fn wrappers_and_titles_say_nothing_about_a_tree() {
    let trees = read("1\n(ROOT (S (X a) (X b)))\n(TOP (SQ c))\n(ROOT (X a) (X b))").unwrap();
    assert_eq!(trees.iter().map(|tree| tree.label().unwrap()).collect::<Vec<_>>(), ["S", "SQ", "ROOT"]);
}

#[test]
fn a_model_can_tell_trees_without_labels() {
    let (words, labels) =
        (["a", "on", "horse", "2", "X"].into_iter().collect(), ["1", "2"].into_iter().collect());
    for text in [
        "(1 (2 on) (1 (2 a) (2 horse)))",
        "(X (X on) (X (X a) (X horse)))",
        "( on ( a horse ) )",
        "((on) (a) (horse))",
    ] {
        let source = Source::read("file", text.as_bytes()).unwrap();
        let trees = TreeFormat::Brackets.parse_for_model(&source, &words, &labels).unwrap();
        assert_eq!(trees[0].words().collect::<Vec<_>>(), ["on", "a", "horse"], "{text}");
    }
}

#[test]
fn listops_is_parsed_left_branching_with_each_lists_value() {
    let expected = [":[MAX :2 /2 :[MED :4 /2 :7 /2 :] 5/2 /2 :] 5/2"];
    for line in [
        "5\t( ( ( [MAX 2 ) ( ( ( [MED 4 ) 7 ) ] ) ) ] )",
        "5.0 [MAX 2 [MED 4 7 ] ]",
        "5,\"[max 2 [med 4 7]]\"",
        "answer;expression\n;\n5;[MAX 2 [MED 4 7 ] ]",
        "Source\tTarget\n( ( ( [MAX 2 ) ( ( ( [MED 4 ) 7 ) ] ) ) ] )\t5",
    ] {
        assert_eq!(outline(line), expected, "{line}");
    }
    assert_eq!(outline("7\t7\n[SM 9 8 ]\n3"), ["7:7", ":[SM :9 /2 :8 /2 :] /2", ":3"]);
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    for clean in ["(1 (2 é) (3 b))\n(0 c)\n", "2\t[MIN 2 3 ]\n4\t4\n"] {
        let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let texts = [
            clean.replace('\n', "\r\n"),
            clean.replace('\n', "\r"),
            clean.replace('\n', " \t\n\n"),
            clean.replace(' ', "\t "),
            clean.trim_end().into(),
            format!("\u{feff}{clean}"),
            clean.replace('\n', "\n\u{feff}"),
            format!("My trees (2026)\n\n{clean}# the end\n"),
        ];
        for variant in texts.map(String::into_bytes).into_iter().chain([utf16]) {
            assert_eq!(outline(&variant), outline(clean), "{:?}", String::from_utf8_lossy(&variant));
        }
    }
}

#[test]
fn a_malformed_file_is_blamed_on_its_line() {
    let cases: [(&[u8], &str); _] = [
        (b" \n", "file: there are no trees: the file is empty"),
        (b"\nplain words", "file:2: expected bracketed trees"),
        (b"(1 a)\n(1 (2 a)\n(1 b)", "file:2: the tree that starts here is never closed: it lacks 1 \")\""),
        (b"(1 a)\r\n(1 a))", "file:2: \")\" closes nothing"),
        (b"(1 a)\n(1 (2) (2 b))", "file:2: \"(2)\" has no word or subtree"),
        (b"(1 a)\nstray\n(1 a)", "file:2: \"stray\" is outside any tree"),
        (b"1 (2 a) (2 b))\n(1 a)", "file:1: \"1\" is outside any tree"),
        (b"(1 a)\n(1 caf\xe9)", "file:2: this is not UTF-8 text"),
        (b"(\x001\x00", "file:1: this is not UTF-8 text"),
        (b"1\t1\n1\t[MAX 1 12 ]", "file:2: \"12\" is not a digit"),
        (b"1\t[AVG 1 ]\n1\t1", "file:1: \"[AVG\" is not a digit"),
        (b"1\t[MAX 1 [MIN 2 ]", "file:1: the expression lacks 1 \"]\""),
        (b"1\t[MAX 1 ] ]", "file:1: \"]\" closes no list"),
        (b"1\tdamaged\n1\t1", "file:1: \"damaged\" is not a digit"),
        (b"1\t1\n#N/A\t[MAX 1 ]", "file:2: \"#N/A\" is not a digit"),
        (b"1 (2 a) (2 b)\n(1 a)", "file:1: \"1\" is outside any tree"),
        (b"1\t[MAX ]", "file:1: [MAX ] has no arguments"),
        (b"1\t( [MAX 1 ]", "file:1: the expression lacks 1 \")\""),
        (b"1\t[MAX 1 ] 2", "file:1: there is more than one expression and one answer"),
    ];
    for (bytes, start) in cases {
        let error = read(bytes).unwrap_err();
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn depth_needs_no_stack_and_size_has_a_limit() {
    let brackets = |depth: usize| format!("{}(1 a){}", "(1 ".repeat(depth), ")".repeat(depth));
    let lists = |depth: usize| format!("1\t{}1{}", "[MAX ".repeat(depth), " ]".repeat(depth));
    assert_eq!(read(brackets(100_000)).unwrap()[0].nodes.len(), 100_001);
    assert_eq!(read(lists(100_000)).unwrap()[0].nodes.len(), 400_001);
    for text in [brackets(MOST_NODES + 1), lists(MOST_NODES)] {
        assert_eq!(read(text).unwrap_err(), "file:1: the tree has more than the limit of 1000000 nodes");
    }
}

/// The value and depth of the list that `operator` opens. `counts` tallies digits and nested lists.
fn evaluate<'a>(
    operator: &str,
    words: &mut impl Iterator<Item = &'a str>,
    counts: &mut [usize; 2],
) -> (u32, usize) {
    let (mut values, mut depth) = (Vec::new(), 1);
    while let Some(word) = words.next().filter(|&word| word != "]") {
        counts[usize::from(word.starts_with('['))] += 1;
        let (value, below) = word.parse().map_or_else(|_| evaluate(word, words, counts), |digit| (digit, 1));
        values.push(value);
        depth = depth.max(1 + below);
    }
    assert!((2..=5).contains(&values.len()));
    values.sort_unstable();
    let value = match operator {
        "[MIN" => values[0],
        "[MAX" => values[values.len() - 1],
        "[MED" if values.len() % 2 == 1 => values[values.len() / 2],
        "[MED" => (values[values.len() / 2 - 1] + values[values.len() / 2]) / 2,
        _ => values.iter().sum::<u32>() % 10,
    };
    (value, depth)
}

#[test]
fn generated_examples_follow_the_rules_and_read_back() {
    let (mut rng, mut counts, mut deepest) = (Xoshiro256PlusPlus::seed_from_u64(1), [0; 2], 0);
    for _ in 0..3000 {
        let tree = listops::generate(&mut rng);
        let mut words = tree.words();
        let (value, depth) = evaluate(words.next().unwrap(), &mut words, &mut counts);
        deepest = deepest.max(depth);
        let line = format!("{value}\t{}", tree.words().collect::<Vec<_>>().join(" "));
        assert_eq!(read(line).unwrap()[0].nodes, tree.nodes);
    }
    assert_eq!(deepest, 20);
    assert!((counts[1] as f64 / (counts[0] + counts[1]) as f64 - 0.25).abs() < 0.01);
}
