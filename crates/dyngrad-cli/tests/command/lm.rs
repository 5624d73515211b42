//! The commands on language models.

use serde_json::json;

use crate::{Folder, SMALL};

#[test]
fn a_language_model_is_saved_and_repeats_its_perplexity() {
    let folder = Folder::new();
    folder.write("test.txt", "the cat sat on the sofa\n");
    let train =
        "train lm --train rhyme.txt --dev rhyme.txt --test test.txt --dropout 0 --rate 0.05 --epochs 40";
    let report = folder.json(&format!("{train} --embedding-size 8 --hidden-size 12 --layers 2 --out model"));
    // Only the first word of a line is open: 2 choices in every 5.5 predictions.
    let perplexity = report["dev_perplexity"].as_f64().unwrap();
    assert!((2f64.powf(1.0 / 5.5) - 1e-6..1.3).contains(&perplexity), "{report}");
    assert_eq!(
        folder.json("eval model test.txt"),
        json!({"perplexity": report["test_perplexity"], "sentences": 1, "words": 6, "unknown_words": 1})
    );
}

#[test]
fn a_line_is_read_whole_whatever_lines_are_beside_it() {
    let folder = Folder::new();
    let loss = |text: &str| {
        folder.write("text.txt", text);
        let report = folder.json("eval @lm-model-v1 text.txt");
        let [perplexity, lines, words] =
            ["perplexity", "sentences", "words"].map(|key| report[key].as_f64().unwrap());
        perplexity.ln() * (lines + words)
    };
    let (long, short) = ("the cat sat on ".repeat(30) + "\n", "a dog ran\n");
    let (together, apart) = (loss(&(long.clone() + &short.repeat(40))), loss(&long) + 40.0 * loss(short));
    assert!((together / apart - 1.0).abs() < 1e-4, "{together} {apart}");
}

#[test]
fn a_version_1_language_model_still_continues_prompts() {
    let folder = Folder::new();
    let continued = |flags: &str, prompts: &str| {
        let [lines, _] = folder.printed(&format!("predict @lm-model-v1 {flags}"), prompts);
        lines
    };
    assert_eq!(continued("--temperature 0", "the cat\na\n"), "the cat sat on the mat\na dog ran\n");
    assert_eq!(continued("--temperature 0 --length 1", "the cat"), "the cat sat\n");
    assert!(["the cat sat on the mat\n", "a dog ran\n"].contains(&&*continued("--temperature 0", "")));

    let drawn = |seed| continued(&format!("--temperature 9 --seed {seed}"), &"unheard of\n".repeat(9));
    assert!(drawn(1).starts_with("unheard of ") && !drawn(1).contains("<unk>"));
    assert_eq!(drawn(1), drawn(1));
    assert_ne!(drawn(1), drawn(2));
}

#[test]
fn the_vocabulary_is_the_most_frequent_words_of_any_text() {
    let folder = Folder::new();
    folder.json(&format!(
        "train lm --train names.txt {SMALL} --vocabulary-size 2 --window 2 --epochs 1 --out model"
    ));
    folder.write("text.txt", "Ann saw Rome");
    assert_eq!(folder.json("eval model text.txt")["unknown_words"], 1);
    assert_eq!(
        folder.json("inspect rhyme.txt"),
        json!({"format": "text", "sentences": 20, "words": 90, "vocabulary": 8})
    );
    folder.write("empty.txt", "\n");
    folder.assert_fails("train lm --train empty.txt", 1, "empty.txt: there is no text");
}
