//! `train graph` and what follows it, and `inspect` on graph data.

use serde_json::json;

use crate::Folder;

const QUICK: &str = "--epochs 20 --layers 2 --hidden-size 8 --batch-size 8 --dropout 0";

/// A TU set of 30 graphs of three nodes without features: triangles of class 1, and paths of class -1.
pub fn shapes() -> Folder {
    let (folder, mut edges) = (Folder::new(), String::new());
    for graph in 0..30 {
        let pairs = [(1, 2), (2, 3), (3, 1)].into_iter().take(3 - graph % 2);
        edges.extend(pairs.map(|(from, to)| format!("{}, {}\n", 3 * graph + from, 3 * graph + to)));
    }
    folder.write("shapes/S_A.txt", &edges);
    folder.write(
        "shapes/S_graph_indicator.txt",
        &(0..90).map(|node| format!("{}\n", node / 3 + 1)).collect::<String>(),
    );
    folder.write("shapes/S_graph_labels.txt", &"1\n-1\n".repeat(15));
    folder
}

/// Pairs of atoms. The class depends on the bond alone, and the yield on the graph's own temperature.
fn molecules() -> Folder {
    let folder = Folder::new();
    let table = |name: &str, header: &str, row: &dyn Fn(usize) -> String| {
        folder.write(
            &format!("pairs/{name}.csv"),
            &format!("{header}\n{}", (0..40).map(row).collect::<String>()),
        );
    };
    table("graphs", "id,heat,label,target_yield", &|id| {
        format!("m{id},{},{},{}\n", id % 7, ["weak", "strong"][id % 2], 0.5 + (id % 7) as f64)
    });
    table("nodes", "graph,id,atom", &|id| format!("m{id},0,C\nm{id},1,O\n"));
    table("edges", "graph,source,target,bond", &|id| format!("m{id},0,1,{}\n", ["single", "double"][id % 2]));
    folder
}

#[test]
fn inspect_counts_what_the_files_list() {
    let folder = shapes();
    let expected = json!({"format": "tu", "graphs": 30, "nodes": 90, "edges": 75, "self_loops": 0, "graph_columns": ["label"]});
    assert_eq!(folder.json("inspect shapes"), expected);
    assert_eq!(folder.json("inspect shapes/S_graph_labels.txt"), expected);
    for list in ["7 900\n900 7\n7 7\n", "from,to\nAnn Lee,Bo\nBo,Ann Lee\nBo,Bo\n", "a\tb\nb\ta\na\ta\n"] {
        folder.write("list.txt", list);
        let expected = json!({"format": "edges", "graphs": 1, "nodes": 2, "edges": 3, "self_loops": 1});
        assert_eq!(folder.json("inspect list.txt"), expected, "{list}");
    }
}

#[test]
fn cross_validation_tests_every_graph_once_and_saves_the_first_model() {
    let folder = shapes();
    let report = folder.json(&format!("train graph --data shapes --folds 3 --out model {QUICK}"));
    assert_eq!([&report["fold_accuracy"], &report["test_accuracy"]], [&json!([1.0, 1.0, 1.0]), &json!(1.0)]);
    assert_eq!(report["losses"].as_array().unwrap().len(), 20);
    let repeated = folder.json("eval model shapes");
    assert_eq!([&repeated["loss"], &repeated["graphs"]], [&report["fold_loss"][0], &json!(10)]);
    folder.assert_fails(
        "train graph --data shapes --folds 31",
        1,
        "--folds is 31, but only 30 graphs have targets",
    );
}

#[test]
fn only_gine_and_the_mpnn_see_the_features_of_edges() {
    let folder = molecules();
    for (model, accuracy) in [("gin", 0.5), ("gine", 1.0), ("mpnn", 1.0)] {
        let report = folder.train_and_repeat(
            "graph",
            "pairs",
            &format!("{QUICK} --target label --ignore heat,target_yield --model {model}"),
        );
        assert_eq!(report["test_accuracy"], accuracy, "{model}");
    }
}

#[test]
fn a_number_is_learnt_from_the_features_of_a_graph_even_without_nodes() {
    let folder = molecules();
    let report = folder.train_and_repeat(
        "graph",
        "pairs",
        "--epochs 60 --layers 1 --batch-size 8 --target target_yield --ignore label",
    );
    assert!(report["test_mae"].as_f64().unwrap() < 0.4, "{report}");
    folder.write("pairs/graphs.csv", "heat,graph\n2,lone\n");
    folder.write("pairs/nodes.csv", "graph,id,atom\n");
    folder.write("pairs/edges.csv", "");
    assert_eq!(folder.json("predict model pairs")["ids"], json!(["lone"]));
}

#[test]
fn test_graphs_play_no_part_in_training() {
    let folder = Folder::new();
    folder.write("set/graphs.csv", "id,y,split\na,0.5,train\nb,2,train\nc,1,test\n");
    folder.write("set/edges.csv", "source,target\n1,2\n");
    let [usual, strange] = ["C,1", "Xe,900"].map(|cells| {
        folder
            .write("set/nodes.csv", &format!("graph,id,atom,mass\na,1,C,1\na,2,O,2\nb,3,C,4\nc,4,{cells}\n"));
        folder.json("train graph --data set --epochs 3")
    });
    assert_eq!(usual["losses"], strange["losses"]);
    assert_ne!(usual["test_rmse"], strange["test_rmse"]);
}

#[test]
fn a_stored_model_labels_a_folder_or_a_list_of_edges() {
    let folder = shapes();
    assert_eq!(folder.json("eval @graph-model-v1 shapes")["accuracy"], 1.0);
    let [table, _] = folder.printed(
        "predict @graph-model-v1",
        "graph,from,to\npath,a,b\npath,c,b\nring,a,b\nring,b,c\nring,a,c\n",
    );
    assert_eq!(table, "graph,label\npath,-1\nring,1\n");
    let description = folder.json("inspect @graph-model-v1");
    assert_eq!([&description["task"], &description["labels"]], [&json!("graph"), &json!(["-1", "1"])]);
}

#[test]
fn a_batch_of_one_atom_trains() {
    let folder = Folder::new();
    let rows = |row: &dyn Fn(usize) -> String| (0..20).map(row).collect::<String>();
    folder.write(
        "atoms/graphs.csv",
        &format!("id,label\n{}", rows(&|id| format!("m{id},{}\n", ["a", "b"][id % 2]))),
    );
    folder.write(
        "atoms/nodes.csv",
        &format!("graph,id,atom\nm0,1,C\n{}", rows(&|id| format!("m{id},0,{}\n", ["C", "O"][id % 2]))),
    );
    folder.write("atoms/edges.csv", "graph,source,target\nm0,0,1\n");
    let report = folder
        .json("train graph --data atoms --epochs 20 --layers 1 --hidden-size 8 --batch-size 1 --dropout 0");
    assert_eq!(report["test_accuracy"], json!(1.0));
}
