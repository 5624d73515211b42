//! How the command understands data by default, and the flags that its refusals name.

use serde_json::json;

use crate::{Folder, SMALL};

fn with_nodes(header: &str, row: impl Fn(usize) -> String) -> Folder {
    let folder = Folder::new();
    folder.write("set/edges.csv", "source,target\n0,1\n");
    let rows: String = (0..300).map(|id| format!("{id},{}\n", row(id))).collect();
    folder.write("set/nodes.csv", &format!("id,{header}\n{rows}"));
    folder
}

#[test]
fn a_class_called_na_is_kept_or_left_blank_as_a_flag_says() {
    let folder = with_nodes("x,label", |id| {
        format!("{},{}", ["1", "NA", "3", "4"][id % 4], ["EU", "NA", "AS"][id % 3])
    });
    let train = "train node --data set --epochs 1 --out model --overwrite";
    folder.assert_fails(train, 1, "nodes.csv:3: column \"label\": \"NA\" is either a class or a blank; choose with --not-blank or --blank");
    for (flag, labels, used) in
        [("--not-blank", json!(["AS", "EU", "NA"]), 300), ("--blank", json!(["AS", "EU"]), 200)]
    {
        let [_, notes] = folder.printed(&format!("{train} {flag} NA"), "");
        assert!(
            notes.starts_with(&format!("read 300 nodes: {used} used, {} left blank\n", 300 - used)),
            "{notes}"
        );
        assert_eq!(folder.json("inspect model")["labels"], labels);
        assert_eq!(folder.json("eval model set --part all")["nodes"], used);
    }
}

#[test]
fn spellings_that_both_recur_are_two_classes_or_one_as_a_flag_says() {
    let folder = with_nodes("x,label", |id| format!("{id},{}", ["A", "a", "b"][id % 3]));
    let train = "train node --data set --epochs 1 --out model --overwrite";
    folder.assert_fails(
        train,
        1,
        "are either two categories or one; name the column in --categorical or --ignore-case",
    );
    for (flag, count) in [("--categorical", 3), ("--ignore-case", 2)] {
        folder.json(&format!("{train} {flag} label"));
        assert_eq!(folder.json("inspect model")["labels"].as_array().unwrap().len(), count);
    }
}

#[test]
fn no_feature_loses_its_signal() {
    let one_hot =
        |id: usize| (0..30).map(|city| if city == id % 30 { "1," } else { "0," }).collect::<String>();
    let cities: String = (0..30).map(|city| format!("city_{city},")).collect();
    let age = |id: usize| 18 + id * 37 % 61;
    let folders = [
        with_nodes(&format!("{cities}age,label"), |id| {
            format!("{}{},{}", one_hot(id), age(id), age(id) > 48)
        }),
        with_nodes(&format!("{cities}debt,label"), |id| {
            format!("{}{},{}", one_hot(id), [0, 0, 0, 0, 100, 900, 800][id % 7], id % 7 > 4)
        }),
        with_nodes("class_size,label", |id| format!("{},{}", age(id), age(id) > 48)),
        with_nodes("type,label", |id| format!("{id},{}", id > 150)),
        with_nodes("region,label", |id| ["NA,x", ",y", "Na,z"][id % 3].into()),
    ];
    for (case, folder) in folders.iter().enumerate() {
        let report = folder.json("train node --data set --rate 0.05");
        assert!(report["test_accuracy"].as_f64() > Some(0.9), "{case}: {}", report["test_accuracy"]);
    }
}

#[test]
fn a_target_with_one_value_is_refused() {
    let folder =
        with_nodes("x,label,fee,a,b,tags", |id| format!("{id},same,{},1,0,p|q", ["2.5", "2.50"][id % 2]));
    for target in ["label", "fee", "a,b", "tags"] {
        folder.assert_fails(
            &format!("train node --data set --target {target}"),
            1,
            "every training row has the same value",
        );
    }
    folder.write("tags.txt", "a X O\nb Y O\n");
    folder.write("trees.txt", "(1 (1 a) (1 b))\n");
    folder.assert_fails("train tagger --train tags.txt", 1, "every word has the tag \"O\"");
    folder.assert_fails("train tree --train trees.txt", 1, "every node has the label \"1\"");
}

#[test]
fn each_refusal_names_the_flag_that_settles_it() {
    let folder = Folder::new();
    let cases = [
        ("edges.csv", "fan,idol\nann,bob\n", "--header yes", "edges", 1),
        ("edges.csv", "0,1\n#1,2\n", "--comments no", "edges", 2),
        ("edges.csv", "0 1 0,5\n1 2 1,5\n", "--separator space", "nodes", 3),
        (
            "words.csv",
            "s1,a,X\ns1,b,Y\ns2,c,X\ns2,d,Y\n",
            "--word-column 2 --sentence-column 1",
            "sentences",
            2,
        ),
    ];
    for (name, text, flags, key, count) in cases {
        folder.write(name, text);
        folder.assert_fails(&format!("inspect {name}"), 1, flags.split(' ').next().unwrap());
        assert_eq!(folder.json(&format!("inspect {name} {flags}"))[key], count);
    }
    let [_, notes] = folder.printed(
        &format!("train tagger --train words.csv {} {SMALL} --epochs 1 --out model", cases[3].2),
        "",
    );
    assert!(notes.starts_with("read 4 words in 2 sentences: 4 used, 0 left blank\n"), "{notes}");
    assert_eq!(folder.json("eval model words.csv")["sentences"], 2);

    folder.write("numbered.csv", "0,1\n5,6\n");
    for flags in ["--header yes", "--edge-columns 0,1"] {
        assert_eq!(folder.json(&format!("inspect numbered.csv {flags}"))["edges"], 1);
    }
}

#[test]
fn a_word_is_the_same_in_either_unicode_form_unless_a_model_knows_both() {
    let (folder, [composed, apart]) = (Folder::new(), ["caf\u{e9}", "cafe\u{301}"]);
    folder.write("text.txt", &format!("{composed} {apart} x\n"));
    folder.write("vectors.txt", &format!("{apart} 1 2\n"));
    let [_, notes] =
        folder.printed("train lm --train text.txt --embeddings vectors.txt --epochs 1 --out model", "");
    assert!(notes.contains("for 1 of the 4 training words"), "{notes}");
    assert_eq!(folder.json("eval model text.txt")["unknown_words"], 0);

    folder.write("model/model.json", &folder.read("model/model.json").replace(composed, apart));
    folder.write("text.txt", &format!("{apart} {apart} {composed}\n"));
    assert_eq!(folder.json("eval model text.txt")["unknown_words"], 1);
}
