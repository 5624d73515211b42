//! `train link`, and what follows it.

use std::collections::BTreeSet;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::Folder;

const QUICK: &str = "--epochs 15 --hidden-size 16 --rate 0.03";

/// Distinct pairs of different nodes, the lower first, that are equal modulo `groups`.
fn pairs(nodes: u32, groups: u32, count: usize) -> Vec<(u32, u32)> {
    let (mut rng, mut pairs) = (Xoshiro256PlusPlus::seed_from_u64(1), BTreeSet::new());
    while pairs.len() < count {
        let [first, second] = [(); 2].map(|()| rng.random_range(0..nodes));
        pairs.extend((first < second && (second - first).is_multiple_of(groups)).then_some((first, second)));
    }
    pairs.into_iter().collect()
}

fn rows(pairs: &[(u32, u32)], row: impl Fn(u32, u32) -> String) -> String {
    pairs.iter().map(|&(first, second)| row(first, second) + "\n").collect()
}

/// Six groups, as a plain graph, as ratings whose two columns share their ids, and as triples.
pub fn groups() -> Folder {
    let (folder, pairs) = (Folder::new(), pairs(90, 6, 400));
    folder.write("plain/edges.txt", &rows(&pairs, |a, b| format!("{a} {b}")));
    folder.write(
        "shop/ratings.csv",
        &format!("userId,itemId,rating\n{}", rows(&pairs, |a, b| format!("{a},{b},5\n{b},{a},4"))),
    );
    folder.write(
        "facts/triples.tsv",
        &rows(&pairs, |a, b| format!("e{a}\t{}\te{b}", ["likes", "knows"][a as usize % 2])),
    );
    folder
}

fn figure(report: &Value, name: &str) -> f64 {
    report[name].as_f64().unwrap()
}

#[test]
fn every_model_finds_the_groups_with_or_without_sampling() {
    let folder = groups();
    let runs = [
        ("plain", ""),
        ("plain", "--layers 0"),
        ("plain", "--model gat"),
        ("plain", "--model sage --fanout 5 --batch-size 64"),
        ("plain/edges.txt", "--fanout 5 --batch-size 64"),
        ("shop", ""),
        ("facts", "--epochs 40"),
        ("facts", "--epochs 40 --fanout 5 --batch-size 64"),
    ];
    for (data, flags) in runs {
        let quick = if flags.contains("--epochs") { &QUICK["--epochs 15".len()..] } else { QUICK };
        let report = folder.train_and_repeat("link", data, &format!("{quick} {flags}"));
        assert!(
            figure(&report, "test_auc") > 0.85 && figure(&report, "test_mrr") > 0.15,
            "{data} {flags}: {report}"
        );
    }
    let described = folder.json("inspect model");
    assert_eq!(
        [&described["task"], &described["relations"], &described["ids"]],
        [&json!("link"), &json!(["knows", "likes"]), &json!(90)]
    );
}

#[test]
fn no_copy_reverse_or_inverse_gives_a_random_edge_away() {
    let (folder, pairs) = (Folder::new(), pairs(400, 1, 2000));
    folder.write("twice/edges.txt", &rows(&pairs, |a, b| format!("{a} {b}\n{b} {a}\n{a} {b}")));
    // The order of a pair must not be that of its ids, which could be learnt.
    let mixed: Vec<_> = pairs.iter().map(|&(a, b)| if (a + b) % 2 == 0 { (a, b) } else { (b, a) }).collect();
    folder.write("inverse/train.txt", &rows(&mixed, |a, b| format!("e{a} above e{b}\ne{b} below e{a}")));
    for line in ["twice", "twice --directed", "twice --fanout 5", "inverse", "inverse --relation above"] {
        let auc = figure(&folder.json(&format!("train link --data {line} {QUICK}")), "test_auc");
        assert!((auc - 0.5).abs() < 0.1, "{line}: {auc}");
    }
}

#[test]
fn held_out_edges_change_nothing_in_training() {
    let (folder, pairs) = (Folder::new(), pairs(30, 1, 200));
    let part = |at: usize| pairs.iter().copied().skip(at).step_by(5).collect::<Vec<_>>();
    let fact = |a, b| format!("e{a} above e{b}\ne{b} below e{a}");
    let train = rows(&[part(0), part(1)].concat(), fact);
    let copies = rows(&[part(2), part(3)].concat(), |a, b| format!("{}\ne{b} above e{a}", fact(a, b)));
    for (name, extra, test) in [("clean", "", 3), ("copied", &copies[..], 3), ("other", "", 4)] {
        folder.write(
            &format!("{name}/nodes.csv"),
            &format!("id\n{}", (0..30).map(|id| format!("e{id}\n")).collect::<String>()),
        );
        folder.write(&format!("{name}/train.txt"), &format!("{train}{extra}"));
        folder.write(&format!("{name}/valid.txt"), &rows(&part(2), |a, b| format!("e{a} above e{b}")));
        folder.write(&format!("{name}/test.txt"), &rows(&part(test), |a, b| format!("e{a} above e{b}")));
    }
    for flags in ["", "--fanout 3"] {
        let [clean, copied, other] = ["clean", "copied", "other"].map(|name| {
            folder.json(&format!("train link --data {name} --epochs 3 --hidden-size 8 {flags}"))["losses"]
                .take()
        });
        assert!(clean == copied && clean == other, "{flags}: {clean}, {copied}, {other}");
    }
}

#[test]
fn a_pair_keeps_its_part_when_the_rows_change() {
    let folder = groups();
    folder.json("train link --data plain --epochs 1 --out model");
    let lines: Vec<_> = folder
        .read("plain/edges.txt")
        .lines()
        .map(|own| own.split(' ').rev().collect::<Vec<_>>().join(","))
        .collect();
    let sizes = [0, 1].map(|half| {
        folder.write(
            "half.csv",
            &lines.iter().rev().skip(half).step_by(2).cloned().collect::<Vec<_>>().join("\n"),
        );
        folder.json("eval model half.csv")["edges"].as_u64().unwrap()
    });
    assert_eq!(sizes[0] + sizes[1], 40);
    assert_eq!(folder.json("eval model plain --part dev")["edges"], 20);
}

#[test]
fn the_best_new_edges_are_those_with_the_highest_scores() {
    let folder = groups();
    for (data, relations, prefix) in [("shop", &["ratings"][..], ""), ("facts", &["knows", "likes"], "e")] {
        folder.json(&format!("train link --data {data} {QUICK} --out {data}-model"));
        let known = pairs(90, 6, 400);
        let is_new = |relation: &str, target: u32| match data {
            "shop" => !known.contains(&(target.min(8), target.max(8))),
            _ => target != 8 && !(relation == "likes" && known.contains(&(8, target))),
        };
        let new = relations.iter().flat_map(|own| {
            (0..90).filter(|&at| is_new(own, at)).map(move |at| format!("{prefix}8,{own},{prefix}{at}\n"))
        });
        folder.write("pairs.csv", &format!("source,relation,target\n{}", new.collect::<String>()));
        let scores = |flags: &str| -> Vec<f64> {
            serde_json::from_value(
                folder.json(&format!("predict {data}-model {data} {flags}"))["scores"].take(),
            )
            .unwrap()
        };
        let mut all = scores("--pairs pairs.csv");
        all.sort_by(|a, b| b.total_cmp(a));
        for count in [3, 1000] {
            let best = scores(&format!("--sources {prefix}8 --top {count}"));
            assert_eq!(best.len(), all.len().min(count));
            assert!(best.iter().zip(&all).all(|(a, b)| (a - b).abs() < 1e-4), "{best:?}, {all:?}");
        }
    }
    let [table, _] = folder.printed("predict shop-model shop --top 2 --probabilities", "");
    assert!(
        table.starts_with("source_type,source,target_type,target,score,probability\nuser,0,item,"),
        "{table}"
    );
    assert_eq!(table.lines().count(), 1 + 2 * 90);
    assert_eq!(
        folder.json("predict shop-model shop --embeddings")["embeddings"].as_array().unwrap().len(),
        180
    );
}

#[test]
fn ids_stay_text_in_a_spreadsheet() {
    let folder = Folder::new();
    folder.write(
        "edges.csv",
        &format!("source,target\n{}", rows(&pairs(12, 1, 25), |a, b| format!("=A{a},=A{b}"))),
    );
    folder.json("train link --data edges.csv --epochs 1 --out model");
    let [table, _] = folder.printed("predict model edges.csv --pairs -", "=A1,=A2\n");
    assert!(table.starts_with("source,target,score\n'=A1,'=A2,"), "{table}");
}

#[test]
fn bad_input_is_named_with_what_is_valid() {
    let folder = groups();
    folder.json("train link --data facts --epochs 1 --out model");
    folder.write("new/triples.tsv", "e1\tlikes\te2\ne2\thates\te1\n");
    folder.write("unknown.csv", "head,relation,tail\ne1,likes,e2\ne1,likes,e90\n");
    folder.write("empty/edges.csv", "source,target\n1,1\n");
    folder.write("full/edges.csv", "1,2\n2,3\n3,1\n");
    folder.write("labelled/edges.csv", "source,target,label\n1,2,1\n2,3,0\n");
    folder.assert_all_fail(&[
        (
            "train link --data facts --relation hates",
            1,
            r#"no relation "hates" to predict; the relations are "knows", "likes""#,
        ),
        (
            "eval model new",
            1,
            r#"new: the model has no relation "hates"; its relations are "knows", "likes""#,
        ),
        ("eval model shop", 1, r#"the model has no node type "item"; its types are "node""#),
        (
            "predict model facts --pairs unknown.csv",
            1,
            r#"unknown.csv:3: node "e90" is not among the 90 nodes"#,
        ),
        ("predict model facts --sources x", 1, r#"no link starts at a node "x"; the sources are "e0""#),
        ("predict @node-model-v1 plain --top 3", 1, "are for a model from `train link`"),
        ("train link --data empty", 1, "no edges between two nodes to train on"),
        ("train link --data full", 1, "no non-edge to compare with"),
        (
            "train link --data labelled",
            1,
            "edges.csv:3: column \"label\": this row may mark a pair without an edge",
        ),
    ]);
}

#[test]
fn stored_models_of_format_3_open() {
    let folder = crate::types::shop();
    let best = folder.json("predict @link-model-v3 shop --sources 0 --top 1");
    assert!(
        best["targets"] == json!(["2"]) && (best["scores"][0].as_f64().unwrap() + 0.12728).abs() < 1e-4,
        "{best}"
    );
    assert_eq!(folder.json("eval @typed-node-model-v3 shop --part all")["accuracy"], 1.0);
}

#[test]
fn another_split_never_has_learnt_pairs_scored() {
    let (folder, pairs) = (Folder::new(), pairs(60, 1, 300));
    let row = |a, b| format!("{a},{b}");
    folder.write("all.csv", &rows(&pairs, row));
    for (name, cut) in [("first", 100), ("second", 40)] {
        folder.write(&format!("{name}/test.csv"), &rows(&pairs[..cut], row));
        folder.write(&format!("{name}/valid.csv"), &rows(&pairs[cut..cut + 10], row));
        folder.write(&format!("{name}/train.csv"), &rows(&pairs[cut + 10..], row));
    }
    folder.write("last/train.csv", &rows(&pairs[..200], row));
    folder.write("last/test.csv", &rows(&pairs[200..], row));
    folder.json("train link --data second --epochs 1 --out given");
    let report = folder.json("eval given first");
    assert_eq!([&report["edges"], &report["learnt_pairs"]], [50, 50]);
    folder.assert_all_fail(&[
        ("eval given last", 1, "trained on 100 pairs of nodes that this data has in its test part"),
        ("eval given all.csv", 1, "no edge is held out"),
        ("eval given second/test.csv", 1, "give its folder, second"),
    ]);
    folder.json("train link --data all.csv --epochs 1 --out drawn");
    let report = folder.json("eval drawn first");
    assert!(figure(&report, "edges") <= 45.0, "{report}");
    assert_eq!(figure(&report, "edges") + figure(&report, "learnt_pairs"), 100.0);
}

#[test]
fn figures_do_not_depend_on_the_order_of_rows_or_ends() {
    let (folder, mut pairs) = (groups(), pairs(90, 6, 400));
    let trained = folder.json("train link --data plain --epochs 2 --out model");
    pairs.reverse();
    folder.write("backwards.txt", &rows(&pairs, |a, b| format!("{b} {a}")));
    let auc = figure(&folder.json("eval model backwards.txt"), "auc");
    assert!((auc - figure(&trained, "test_auc")).abs() < 1e-3, "{auc}, {trained}");
}

#[test]
fn a_source_may_name_its_type() {
    let folder = crate::types::shop();
    folder.write("shop/sold.csv", "item_id,town_id\n0,0\n");
    folder.write("shop/brands.csv", "id\n0\n");
    let [_, notes] = folder.printed("train link --data shop --epochs 1 --out model", "");
    assert!(notes.contains("no edge reaches the nodes of: brands"), "{notes}");
    let types = |source: &str| {
        folder.json(&format!("predict model shop --top 1 --sources {source}"))["source_types"].take()
    };
    assert_eq!([types("1").as_array().unwrap().len(), types("item:1").as_array().unwrap().len()], [2, 1]);
    assert_eq!(types("user:1"), json!(["user"]));
}
