//! `train node` on graphs with types.

use serde_json::json;

use crate::Folder;

/// Every user has an edge to each of two items, so only the relations tell their tastes. Nothing reaches the towns.
pub fn shop() -> Folder {
    let folder = Folder::new();
    let rows = |header: &str, row: fn(usize) -> String| {
        format!("{header}\n{}", (0..40).map(row).collect::<String>())
    };
    folder.write(
        "shop/users.csv",
        &rows("user_id,age,label", |id| format!("{id},{},{}\n", 20 + id / 2, ["tea", "coffee"][id % 2])),
    );
    folder.write("shop/items.csv", "item_id,price\n0,3\n1,5\n2,4\n");
    folder.write("shop/towns.csv", "id\n0\n");
    folder.write("shop/buys.csv", &rows("user_id,item_id", |id| format!("{id},{}\n", id % 2)));
    folder.write("shop/returns.csv", &rows("user_id,item_id", |id| format!("{id},{}\n", 1 - id % 2)));
    folder.write("shop/wishes.csv", "user_id,item_id\n");
    folder
}

#[test]
fn relations_are_told_apart_with_or_without_sampling() {
    let folder = shop();
    for flags in ["", "--fanout 3 --batch-size 16"] {
        let report = folder.train_and_repeat("node", "shop", &format!("--epochs 30 --rate 0.05 {flags}"));
        assert!(
            report["test_accuracy"] == 1.0 && report["test_loss"].as_f64().unwrap() < 0.1,
            "{flags}: {report}"
        );
    }
    let [table, _] = folder.printed("predict model shop", "");
    assert!(
        table.starts_with("type,id,label\nuser,0,tea\nuser,1,coffee\n") && table.lines().count() == 41,
        "{table}"
    );
    assert_eq!(folder.json("inspect model")["node_types"], json!(["item", "towns", "user"]));
    assert_eq!(folder.json("inspect shop")["relations"]["wishes (user to item)"], 0);
    for model in ["gcn", "gat", "sage"] {
        let report = folder.train_and_repeat("node", "shop", &format!("--epochs 10 --model {model}"));
        assert!(report["test_loss"].as_f64().unwrap() > 0.3, "{model} sees no relations: {report}");
    }
}

#[test]
fn a_column_that_a_flag_names_holds_no_types() {
    let folder = Folder::new();
    let rows = |row: fn(usize) -> String| (0..20).map(row).collect::<String>();
    folder.write(
        "ring/nodes.csv",
        &format!("id,type\n{}", rows(|id| format!("n{id},{}\n", ["a", "b"][id % 2]))),
    );
    folder.write(
        "ring/edges.csv",
        &format!("from,to,type\n{}", rows(|id| format!("n{id},n{},r{}\n", (id + 1) % 20, id % 3))),
    );
    folder.train_and_repeat("node", "ring", "--target type --epochs 2");
    assert!(folder.json("inspect model")["node_types"].is_null());
    folder.train_and_repeat("node", "ring", "--target type --relation-column type --epochs 2");
    let described = folder.json("inspect model");
    assert_eq!(
        [&described["node_types"], &described["relations"]],
        [&json!(["node"]), &json!(["r0", "r1", "r2"])]
    );
}

#[test]
fn a_run_from_before_types_goes_on_without_them() {
    let folder = crate::nodes::clubs();
    let plain = folder.read("clubs/edges.csv");
    let expected = folder.json("train node --data clubs --epochs 4");
    folder.json("train node --data clubs --epochs 2 --out model");
    let typed = plain
        .lines()
        .enumerate()
        .map(|(at, row)| format!("{row},{}\n", if at == 0 { "type" } else { ["a", "b"][at % 2] }));
    folder.write("clubs/edges.csv", &typed.collect::<String>());
    assert_eq!(folder.json("train node --data clubs --epochs 4 --out model --resume"), expected);
    assert_ne!(folder.json("train node --data clubs --epochs 4"), expected);
}
