//! `--embeddings`.

use serde_json::json;

use crate::Folder;

const VECTORS: &str = "GOOD 3 0 0\nbad -3 0 0\nawful -3 0 0\nGreat 3 0 0\nspare 0 1 0\n";

#[test]
fn words_that_only_the_vectors_know_are_understood() {
    let folder = Folder::new();
    folder.write("vectors.txt", VECTORS);
    folder.write("trees.txt", &"(pos Good)\n(neg bad)\n(mid film)\n".repeat(10));
    folder.write("tags.txt", &"Good|pos\nbad|neg\nfilm|mid\n".repeat(10));
    let flags = "--embeddings vectors.txt --extra-words 3 --hidden-size 8 --dropout 0 --epochs 30 --out model --overwrite";

    let [_, notes] = folder.printed(&format!("train tree --train trees.txt {flags}"), "");
    assert!(notes.contains("vectors of 3 for 2 of the 3 training words, and for 3 others"), "{notes}");
    assert_eq!(folder.printed("predict model", "(_ Awful)\n(_ Great)")[0], "neg\npos\n");

    folder.json(&format!("train tagger --train tags.txt {flags} --char-hidden-size 1 --rate 0.03"));
    assert_eq!(folder.printed("predict model", "Awful\ngreat")[0], "Awful|neg\ngreat|pos\n");
    assert_eq!(folder.json("inspect model")["settings"]["embedding_size"], json!(3));
}

#[test]
fn vectors_that_do_not_fit_are_reported() {
    let folder = Folder::new();
    folder.write("vectors.txt", VECTORS);
    let train = "train lm --train rhyme.txt --epochs 1 --embeddings";
    let [_, notes] = folder.printed(&format!("{train} vectors.txt"), "");
    assert!(notes.contains("warning: vectors.txt: vectors of 3 for 0 of the 10 training words"), "{notes}");
    folder.assert_fails(&format!("{train} vectors.txt --embedding-size 4"), 1, "but --embedding-size is 4");
    folder.assert_fails(&format!("{train} rhyme.txt"), 1, "rhyme.txt");
}
