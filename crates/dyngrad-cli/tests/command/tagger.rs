//! The commands on tagged sentences.

use serde_json::json;

use crate::{Folder, SMALL};

const QUICK: &str = "--char-embedding-size 4 --char-hidden-size 4 --dropout 0 --rate 0.05 --epochs 40";

fn conllu(upos: [&str; 2], xpos: [&str; 2]) -> String {
    format!(
        "# text = Dogs#bark\n1-2\tDogs#bark\t_\t_\t_\t_\t_\t_\t_\t_\n1\tDogs\tdog\t{}\t{}\t_\t2\tnsubj\t_\t_\n\
         2\t#bark\tbark\t{}\t{}\t_\t0\troot\t_\t_\n\n",
        upos[0], xpos[0], upos[1], xpos[1]
    )
}

#[test]
fn a_tagger_of_spans_is_saved_and_repeats_its_figures() {
    let folder = Folder::new();
    folder.write("test.txt", "Ann B-PER\nLee B-PER\nsaw O\nRome B-LOC\n\nwe B-NEW\nsaw O\nAnn B-PER\n");
    for variant in ["", "--crf --layers 2"] {
        let data = "--train names.txt --dev names.txt --test test.txt";
        let report =
            folder.json(&format!("train tagger {data} {SMALL} {QUICK} {variant} --out model --overwrite"));
        assert_eq!((&report["dev_accuracy"], &report["dev_f1"]), (&json!(1.0), &json!(1.0)));
        let evaluated = folder.json("eval model test.txt");
        for (name, value) in [("accuracy", 5.0 / 7.0), ("precision", 2.0 / 3.0), ("recall", 0.4), ("f1", 0.5)]
        {
            assert_eq!((&evaluated[name], &report[format!("test_{name}")]), (&json!(value), &json!(value)));
        }
    }
    let [_, notes] = folder.printed("eval model test.txt", "");
    assert!(notes.contains("test.txt:6: label \"B-NEW\" is not in the training data"), "{notes}");
    assert_eq!(folder.json("inspect model")["labels"], json!(["B-LOC", "B-PER", "I-PER", "O"]));
}

#[test]
fn a_model_keeps_to_its_tag_column_and_fills_in_nothing_else() {
    let folder = Folder::new();
    let (upos, xpos) = (["NOUN", "VERB"], ["NNS", "VBP"]);
    folder.write("train.conllu", &(conllu(upos, xpos).repeat(5) + &conllu(upos, ["_", "VBP"])));
    let report = folder.json("inspect train.conllu");
    assert_eq!((&report["sentences"], &report["words"]), (&json!(6), &json!(12)));

    let train = format!("train tagger --train train.conllu --tag-column XPOS {SMALL} {QUICK}");
    let [_, notes] = folder.printed(&format!("{train} --out model"), "");
    assert!(notes.contains("train.conllu:28: the word has no tag"), "{notes}");
    assert_eq!(folder.json("eval model train.conllu"), json!({"accuracy": 1.0, "sentences": 6, "words": 12}));
    assert_eq!(folder.printed("predict model", &conllu(upos, ["_", "_"]))[0], conllu(upos, xpos));
    folder.assert_fails(&format!("{train} --crf"), 1, "train.conllu:28: --crf needs a tag on every word");
}

#[test]
fn a_version_1_tagger_still_tags_every_format() {
    let folder = Folder::new();
    assert_eq!(folder.json("eval @tagger-model-v1 names.txt")["f1"], 1.0);
    assert_eq!(
        folder.json("predict @tagger-model-v1 names.txt")["predictions"][1],
        json!(["O", "O", "B-PER"])
    );
    let cases = [
        ("we saw Ann\n\nwe saw Ann", "we|O saw|O Ann|B-PER\n\nwe|O saw|O Ann|B-PER\n"),
        ("we|X saw|X Ann|X", "we|O saw|O Ann|B-PER\n"),
        ("we _\nsaw _\nAnn _\n", "we O\nsaw O\nAnn B-PER\n"),
        ("we PRP\nsaw VBD\nAnn NNP\n", "we PRP O\nsaw VBD O\nAnn NNP B-PER\n"),
    ];
    for (input, output) in cases {
        assert_eq!(folder.printed("predict @tagger-model-v1", input)[0], output);
    }
}

#[test]
fn huge_sentences_and_words_are_tagged() {
    let folder = Folder::new();
    folder.write("huge.txt", &format!("{}{}|Y", "a|X b|Y ".repeat(10_000), "é".repeat(500_000)));
    folder
        .json(&format!("train tagger --train huge.txt {SMALL} --char-hidden-size 4 --epochs 1 --out model"));
    assert_eq!(folder.json("predict model huge.txt")["predictions"][0].as_array().unwrap().len(), 20_001);
}

#[test]
fn unfit_data_is_refused() {
    let folder = Folder::new();
    folder.write("blank.conllu", &conllu(["_"; 2], ["_"; 2]));
    folder.write("many.txt", &(0..501).map(|tag| format!("a|{tag} ")).collect::<String>());
    let cases = [
        ("train tagger --train rhyme.txt", 1, "rhyme.txt:1: expected tagged text"),
        ("train tagger --train blank.conllu", 1, "blank.conllu: no word has a tag"),
        ("train tagger --train many.txt --crf", 1, "many.txt: there are 501 different tags"),
        ("train tagger --train names.txt --tag-column 2", 1, "does not apply to word|tag text"),
        ("train tagger --train names.txt --format brackets", 1, "--format brackets is for trees"),
        ("train tagger --train names.txt --tag-column form", 2, "one of lemma, upos, xpos"),
        ("train tagger", 2, "--train"),
    ];
    folder.assert_all_fail(&cases);
}

#[test]
fn a_profile_goes_to_standard_error_and_changes_no_result() {
    let folder = Folder::new();
    let line = format!("train tagger --train names.txt --epochs 1 --json {SMALL}");
    let [result, report] = folder.printed(&format!("{line} --profile --trace trace.json"), "");
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&result).unwrap()["losses"],
        folder.json(&line.replace("--json", ""))["losses"]
    );
    assert!(
        ["backward weight gradient", "update", "Reads"].iter().all(|part| report.contains(part)),
        "{report}"
    );
    assert!(folder.files(".").contains(&"trace.json".into()));
    folder.assert_fails("inspect names.txt --trace trace.json", 2, "--profile");
}

#[test]
fn a_description_cannot_claim_more_weights_than_its_file_holds() {
    let folder = Folder::new();
    folder.json(&format!("train tagger --train names.txt {SMALL} --epochs 1 --out model"));
    let manifest = std::fs::read_to_string(folder.0.path().join("model/model.json")).unwrap();
    let absurd = manifest
        .replace("\"hidden_size\": 8", "\"hidden_size\": 4096")
        .replace("\"layers\": 1", "\"layers\": 16");
    folder.write("model/model.json", &absurd);
    folder.assert_fails("eval model names.txt", 1, "far more than the file of weights holds");
}
