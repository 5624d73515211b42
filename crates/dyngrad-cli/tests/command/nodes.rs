//! `train node`, and what follows it.

use serde_json::json;

use crate::Folder;

const QUICK: &str = "--epochs 40 --rate 0.05";
const NO_ANSWERS: &str = "--ignore label,label_fee,label_tags,label_wet,label_dry";

/// Two rings of 20 people. Every other one wears the colour of their club.
pub fn clubs() -> Folder {
    let (folder, mut nodes, mut edges) = (Folder::new(), String::new(), String::new());
    for person in 0..40 {
        let (club, colour, tags) =
            [("chess", "red", "calm|indoor"), ("rowing", "blue", "calm|wet")][person / 20];
        let (colour, age) = (if person % 2 == 0 { colour } else { "" }, 20 + person * 7 % 30);
        let (fee, is_wet) =
            (1000 + 10 * age, if person % 7 == 0 { "".into() } else { (person / 20).to_string() });
        nodes += &format!("p{person},{colour},{age},{club},{fee},{tags},{is_wet},{}\n", person < 20);
        edges += &format!("p{person},p{}\n", person / 20 * 20 + (person + 1) % 20);
    }
    folder.write(
        "clubs/nodes.csv",
        &format!("id,colour,age,label,label_fee,label_tags,label_wet,label_dry\n{nodes}"),
    );
    folder.write("clubs/edges.csv", &format!("source,target\n{edges}"));
    folder.write("new/nodes.csv", "Age;ID;Colour;Note\n30;x;RED;a\n31;y;green;b\n;z;blue;c\n");
    folder.write("new/edges.csv", "x,y\n");
    folder
}

#[test]
fn every_model_learns_from_neighbours_with_or_without_sampling() {
    let folder = clubs();
    for model in ["gcn", "gat --heads 2", "sage"] {
        for sampling in ["", "--fanout 2,2 --batch-size 16"] {
            let report = folder.train_and_repeat(
                "node",
                "clubs",
                &format!("{QUICK} {NO_ANSWERS} --model {model} {sampling}"),
            );
            assert_eq!([&report["dev_accuracy"], &report["test_accuracy"]], [1.0; 2], "{model} {sampling}");
        }
    }
    assert_eq!(folder.json("eval model clubs --part train")["nodes"], 32);
    assert_eq!(folder.json("inspect model")["node_features"], 2);
    assert!(folder.files("model").contains(&"learning-curve.svg".into()));
}

#[test]
fn a_sample_of_all_neighbours_gives_the_loss_of_the_whole_graph() {
    let folder = clubs();
    folder.write(
        "clubs/edges.csv",
        &(1..40).map(|node| format!("p{},p{node}\n", node / 3)).collect::<String>(),
    );
    for model in ["gcn", "gat", "sage"] {
        let [whole, sampled] = ["", "--fanout 9"].map(|flag| {
            let report = folder
                .json(&format!("train node --data clubs --model {model} --epochs 3 --dropout 0 {flag}"));
            report["losses"][2].as_f64().unwrap()
        });
        assert!((whole - sampled).abs() < 1e-4, "{model}: {whole} and {sampled}");
    }
}

#[test]
fn targets_may_be_numbers_or_several_labels() {
    let folder = clubs();
    let report = folder.train_and_repeat(
        "node",
        "clubs",
        &format!("{NO_ANSWERS} --target label_fee --model sage --layers 1 --rate 0.1"),
    );
    assert!(report["test_rmse"].as_f64().unwrap() < 10.0, "{report}");
    let fee = folder.json("predict model new")["predictions"][0].as_f64().unwrap();
    assert!((fee - 1300.0).abs() < 20.0, "{fee}");

    for (target, labels) in [
        ("label_tags", json!(["calm", "indoor", "wet"])),
        ("label_wet,label_dry", json!(["label_wet", "label_dry"])),
    ] {
        folder.train_and_repeat("node", "clubs", &format!("{QUICK} {NO_ANSWERS} --target {target}"));
        assert_eq!(folder.json("eval model clubs --part all")["auc"], 1.0);
        assert_eq!(folder.json("predict model new")["columns"], labels);
    }
}

#[test]
fn test_targets_play_no_part_in_training() {
    let folder = Folder::new();
    folder.write("path/edges.txt", "a b\nb c\nc d\n");
    let [right, strange] = ["1", "0.5"].map(|label| {
        folder.write(
            "path/nodes.csv",
            &format!("id,label,split\na,0,train\nb,1,train\nc,1,val\nd,{label},test\n"),
        );
        folder.json("train node --data path --epochs 5")
    });
    assert!(["losses", "best_epoch", "dev_loss"].iter().all(|key| right[key] == strange[key]));
    assert_eq!(strange["test_accuracy"], 0.0);
}

#[test]
fn the_order_of_columns_and_the_case_of_categories_change_nothing() {
    let folder = Folder::new();
    folder.write("set/edges.txt", "a b\nb c\n");
    let tables = [
        "id,hue,size,y\na,red,1,0.5\nb,red,2,1\nc,tan,4,2\n",
        "Y,size,hue,id\n0.5,1,Red.,a\n1,2,red,b\n2,4,tan,c\n",
    ];
    let [clean, typed] = tables.map(|table| {
        folder.write("set/nodes.csv", table);
        folder.printed("train node --data set --epochs 3 --json", "")
    });
    assert_eq!(clean[0], typed[0]);
    assert!(typed[1].contains("column \"hue\": \"red\" counts as \"Red.\""), "{}", typed[1]);
}

#[test]
fn the_seed_decides_a_run_and_patience_ends_it() {
    let folder = clubs();
    let run = |flags| folder.json(&format!("train node --data clubs --epochs 3 --fanout 1 {flags}"));
    assert_eq!(run("--threads 1"), run("--threads 3"));
    assert_ne!(run(""), run("--seed 2"));
    let report = folder.json("train node --data clubs --rate 0.5 --patience 2 --target label_fee");
    assert_eq!(report["losses"].as_array().unwrap().len() as u64, report["best_epoch"].as_u64().unwrap() + 2);
}

#[test]
fn a_stored_model_reads_new_data_with_other_columns_and_categories() {
    let folder = clubs();
    let [table, notes] = folder.printed("predict @node-model-v1 new", "");
    assert_eq!(table, "id,label\nx,chess\ny,chess\nz,rowing\n");
    assert!(
        notes.contains("nodes.csv:3: column \"Colour\": \"green\" is not in the training data"),
        "{notes}"
    );
    let report = folder.json("eval @node-model-v1 clubs");
    assert_eq!(
        [&report["accuracy"], &report["part"], &report["nodes"]],
        [&json!(1.0), &json!("test"), &json!(4)]
    );

    folder.write("new/nodes.csv", "id,age,colour,label\nx,30,red,chess\ny,30,red,rowing\n");
    let report = folder.json("eval @node-model-v1 new");
    assert_eq!([&report["accuracy"], &report["part"]], [&json!(0.5), &json!("all")]);
}

#[test]
fn there_is_no_loss_if_no_class_is_known() {
    let folder = clubs();
    folder.write("new/nodes.csv", "id,age,colour,label\nx,30,red,golf\ny,30,red,polo\n");
    assert_eq!(folder.json("eval @node-model-v1 new"), json!({"accuracy": 0.0, "part": "all", "nodes": 2}));
}

#[test]
fn a_model_of_ids_warns_of_new_ones() {
    let folder = Folder::new();
    folder.write("old/nodes.csv", "id,label,split\na,x,train\nb,y,train\n0,y,test\n");
    folder.write("old/edges.csv", "source,target\nb,0\n");
    folder.write("new/edges.csv", "source,target\na,c\n0,d\n");
    let [_, notes] = folder.printed("train node --data old --epochs 1 --out model", "");
    assert!(!notes.contains("by their ids"), "{notes}");
    let [_, notes] = folder.printed("predict model new", "");
    assert!(notes.contains("by their ids, and not \"c\"") && notes.contains("(2 in all)"), "{notes}");
}

#[test]
fn a_bag_of_words_is_normalised_and_needs_no_classes_to_predict() {
    let folder = Folder::new();
    let words =
        |paper: usize| (0..20).map(|word| if word == paper % 4 { " 1" } else { " 0" }).collect::<String>();
    for (name, classes) in [("old", [" even", " odd"]), ("new", ["", ""])] {
        let papers: String =
            (0..20).map(|paper| format!("{paper}{}{}\n", words(paper), classes[paper % 2])).collect();
        folder.write(&format!("{name}/papers.content"), &papers);
        folder.write(&format!("{name}/papers.cites"), "0 2\n1 3\n");
    }
    let [_, notes] = folder.printed(&format!("train node --data old --out model {QUICK}"), "");
    assert!(notes.contains("feature_4, divided by their sum"), "{notes}");
    assert_eq!(folder.json("predict model new")["predictions"], json!(["even", "odd"].repeat(10)));
}

#[test]
fn flags_name_the_columns_and_the_model_remembers_them() {
    let folder = Folder::new();
    folder.write(
        "own/nodes.csv",
        "zip;height;who;kind;fold\n10;1,5;a;x;train\n20;2,5;b;y;train\n20;2,4;c;y;test\n",
    );
    folder.write("own/edges.csv", "day;payer;payee\nmon;b;c\n");
    let flags =
        "--id-column who --edge-columns payer,payee --split-column fold --target kind --categorical zip";
    folder.assert_fails(
        &format!("train node --data own {flags}"),
        1,
        "nodes.csv:2: column \"height\": \"1,5\" is not",
    );
    folder.json(&format!("train node --data own {flags} --decimal-comma --out model {QUICK}"));
    let report = folder.json("eval model own --decimal-comma");
    assert_eq!([&report["accuracy"], &report["nodes"]], [&json!(1.0), &json!(1)]);
}

#[test]
fn faults_name_their_cause() {
    let folder = clubs();
    folder.write("dirty/nodes.csv", "id,age,label\na,1,x\nb,about 2,y\nc,3,x\n");
    folder.write("dirty/edges.csv", "");
    folder.assert_all_fail(&[
        ("train node --data dirty", 1, "nodes.csv:3: column \"age\": \"about 2\" is not a number"),
        ("train node --data new", 1, "say with --target what to predict of each node"),
        ("train node --data clubs --target height", 1, "the nodes have no column \"height\""),
        ("train node --data clubs --target label,colour", 1, "a model predicts one column of classes"),
        ("train node --data clubs --ignore height", 1, "no table has a column \"height\" for --ignore"),
        ("train node --data clubs --id-column who", 1, "there is no column \"who\" for --id-column"),
        ("train node --data clubs --fanout 2,2 --layers 3", 1, "--fanout has 2 numbers, but --layers is 3"),
        ("train node --data clubs --format conllu", 1, "--format conllu is for sentences"),
        ("train node --data clubs/nodes.csv", 1, "give its folder"),
        ("train graph --data clubs", 1, "the graphs have nothing to predict"),
        ("train node --data clubs --model gin", 2, "gcn, gat, sage"),
        ("eval @node-model-v1 new", 1, "the nodes have no column \"label\""),
        ("predict @node-model-v1 clubs/edges.csv", 1, "the model needs a column \"colour\" for the nodes"),
    ]);
}
