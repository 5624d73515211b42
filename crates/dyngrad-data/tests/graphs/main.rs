//! The graph readers, on clean files, on files as people save them, and on broken ones.

mod collections;
mod doubts;
mod types;

use dyngrad_data::Source;
use dyngrad_data::graphs::{GraphSet, Hints, Part, Records};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

type Files<'a> = [(&'a str, &'a str)];

const TU: &Files = &[
    ("Toy_A.txt", "1, 2\n2, 1\n3, 4\n"),
    ("Toy_graph_indicator.txt", "1\n1\n3\n3\n"),
    ("Toy_graph_labels.txt", "1\n-1\n1\n"),
    ("Toy_node_labels.txt", "0\n2\n2\n0\n"),
    ("Toy_node_attributes.txt", " 0.5, 1\n2, 0\n3, 1\n4, 1\n"),
    ("Toy_edge_labels.txt", "1\n1\n0\n"),
];
const CITES: &Files = &[
    ("web.content", "35\t0\t1\tA\n1033\t1\t0\tB\npage\t0\t0\tA\n"),
    ("web.cites", "35\t1033\npage\t35\n"),
    ("planetoid_train.txt", "35\n"),
    ("planetoid_val.txt", "page\n"),
];
const LISTS: &Files = &[
    ("edges.txt", "0 2\n2 2\n"),
    ("features.txt", "0 7 4000000000\n1\n2 7:0.5\n"),
    ("labels.txt", "2 0\n1 -1\n0 3\n"),
    ("train.txt", "0\n"),
];
const NODES: &str = "id,size,label,split\nann,1.5,a,train\nbob,0,,\ncy,-2,b,test\n";
const TABLES: &Files = &[("nodes.csv", NODES), ("edges.csv", "source,target,weight\nann,cy,2\nbob,ann,0\n")];
const MOLECULES: &Files = &[
    ("graphs.csv", "id,y\nm1,0.5\nempty,\nm2,2\n"),
    ("nodes.csv", "graph,id,atom\nm2,0,C\nm1,0,N\nm2,1,O\n"),
    ("edges.csv", "graph,src,dst\nm2,1,0\nm1,0,0\n"),
];

/// Reads `files`, after `changes` have replaced or joined them.
fn read_with(files: &Files, changes: &Files, hints: &Hints) -> Result<GraphSet, String> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().chain(changes).for_each(|(name, text)| {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap()
    });
    let prefix = format!("{}{}", folder.path().display(), std::path::MAIN_SEPARATOR);
    GraphSet::open(folder.path(), hints).map_err(|error| error.to_string().replace(&prefix, ""))
}

#[track_caller]
fn read(files: &Files, changes: &Files) -> GraphSet {
    read_with(files, changes, &Hints::default()).unwrap()
}

fn source(text: &str) -> Source {
    Source::read("file", text.as_bytes()).unwrap()
}

fn edges(set: &GraphSet) -> String {
    let edges = set.ends.iter().map(|ends| ends.map(|node| set.nodes.ids[node as usize].as_str()).join(">"));
    edges.collect::<Vec<_>>().join(" ")
}

/// Each column as `name=` and a cell for each record, with `_` for a blank.
fn columns(records: &Records) -> Vec<String> {
    let described = records.columns().map(|column| {
        let mut cells = vec!["_"; records.count];
        records.as_target(column).unwrap_or(column).filled().for_each(|(owner, text)| cells[owner] = text);
        format!("{}={}", column.name().to_lowercase(), cells.join(" "))
    });
    described.collect()
}

#[test]
fn a_tu_set_has_a_graph_for_each_label() {
    let set = read(TU, &[]);
    assert_eq!((edges(&set), &set.graph_of_node[..]), ("1>2 2>1 3>4".into(), &[0, 0, 2, 2][..]));
    assert_eq!(columns(&set.graphs), ["label=1 -1 1"]);
    assert_eq!(columns(&set.nodes), ["label=0 2 2 0", "attribute_1=0.5 2 3 4", "attribute_2=1 0 1 1"]);
    assert_eq!(columns(&set.edges), ["label=1 1 0"]);

    let titled = read(TU, &[("Toy_graph_labels.txt", "My labels\nclass\n1\n\n-1\n1")]);
    assert_eq!(columns(&titled.graphs), ["label=1 -1 1"]);
    let unlabelled = read(&TU[..1], &[("Toy_graph_indicator.txt", "7\n7\n9000000000\n9000000000\n")]);
    assert_eq!(unlabelled.graphs.ids, ["7", "9000000000"]);
}

#[test]
fn a_citation_runs_from_the_second_paper_to_the_first() {
    let set = read(CITES, &[]);
    assert_eq!(edges(&set), "1033>35 35>page");
    assert_eq!(columns(&set.nodes), ["feature_1=0 1 0", "feature_2=1 0 0", "label=A B A"]);
    assert_eq!(set.nodes.split.unwrap(), [Some(Part::Train), None, Some(Part::Dev)]);

    let hints = Hints { content_features: Some(2), ..Hints::default() };
    let unlabelled = read_with(CITES, &[("web.content", "35 0 1\n1033 1 0\npage 0 0\n")], &hints).unwrap();
    assert_eq!(columns(&unlabelled.nodes), ["feature_1=0 1 0", "feature_2=1 0 0"]);
}

#[test]
fn features_are_lists_of_columns_or_rows_of_values() {
    let set = read(LISTS, &[]);
    assert_eq!(columns(&set.nodes), ["feature_7=1 0 0.5", "feature_4000000000=1 0 0", "label=3 _ 0"]);
    let dense = read(LISTS, &[("features.txt", "0 1 0\n1 0 1\n2 0 1\n"), ("labels.txt", "0 -1\n1 1\n")]);
    assert_eq!(columns(&dense.nodes), ["feature_1=1 0 0", "feature_2=0 1 1", "label=-1 1 _"]);
}

#[test]
fn each_graph_may_use_the_same_ids() {
    let set = read(MOLECULES, &[]);
    assert_eq!((&set.ends[..], &set.graph_of_node[..]), (&[[2, 0], [1, 1]][..], &[2, 0, 2][..]));
    assert_eq!(
        (columns(&set.graphs), columns(&set.nodes)),
        (vec!["y=0.5 _ 2".into()], vec!["atom=C N O".into()])
    );
}

#[test]
fn tables_read_the_same_however_they_were_saved() {
    let forms = [
        NODES.into(),
        format!("\u{feff}{}", NODES.replace('\n', "\r\n")),
        NODES.replace(',', ";"),
        NODES.replace(',', "\t"),
        NODES.replace(',', " , "),
        NODES.replace('\n', ",\n\n,,,\n"),
        NODES.replace("ann,1.5", "\"ann\", \"1.5\""),
        NODES.replace("id,size,label,split", "Node ID,Size,LABEL,Split").replace("train", "Training"),
        format!("My nodes,,,\n\n{NODES}"),
        format!("sep=,\n# from \"a survey\n{NODES}#the end\n"),
        format!("Who,What,Which,Where\n{NODES}"),
        ",split,size,label,node\n0,train,1.5,a,ann\n1,NA,0,NaN,bob\n2,test,-2,b,cy".into(),
        "name,size,label,train_mask,test_mask\nann,1.5,a,True,0\nbob,0,,0,0\ncy,-2,b,False,1\n".into(),
    ];
    for form in forms {
        let set = read(TABLES, &[("nodes.csv", &form)]);
        assert_eq!(columns(&set.nodes), ["size=1.5 0 -2", "label=a _ b"], "{form}");
        assert_eq!(edges(&set), "ann>cy bob>ann", "{form}");
        assert_eq!(set.nodes.split.unwrap(), [Some(Part::Train), None, Some(Part::Test)], "{form}");
    }
    assert_eq!(edges(&read(TABLES, &[("edges.csv", "follower,followed\nann,cy\n")])), "ann>cy");
}

#[test]
fn edge_lists_take_any_names() {
    let cases = [
        ("# Nodes: 3\n5\t900000000000\n5  6\n6\t5.0\n", "5>900000000000 5>6 6>5"),
        ("My small graph\nu v\n1 2\n2 3\n", "1>2 2>3"),
        ("0.0e+00 1.2e+01\n1.2e+01 3.0e+00\n", "0>12 12>3"),
        ("ann bob\nbob cy\n", "ann>bob bob>cy"),
        ("#rust,#go\n#go,\"New York, NY\"\n", "#rust>#go #go>New York, NY"),
        ("weight;Target;Source\n0,5;b;a\n", "a>b"),
        ("node1 node2\nnode3 node1\n", "node1>node2 node3>node1"),
        ("node1,node2\na,b\n", "a>b"),
        ("Zo\u{eb} Al\nAl Zoe\u{308}\n", "Zo\u{eb}>Al Al>Zo\u{eb}"),
    ];
    for (text, expected) in cases {
        assert_eq!(edges(&GraphSet::from_edge_list(&source(text), &Hints::default()).unwrap()), expected);
        assert!(GraphSet::is_edge_list(&source(text)), "{text}");
    }
    for text in
        ["EU B-ORG\nrejects O\n", "the cat sat\na dog ran\n", "a det\ncat noun\n\nit pron\n\nso adv\n"]
    {
        assert!(!GraphSet::is_edge_list(&source(text)), "{text}");
    }
    let slip = GraphSet::from_edge_list(&source("ann bob\nbob Ann\n"), &Hints::default()).unwrap();
    assert_eq!(slip.notes, ["warning: \"ann\" and \"Ann\" are spelt alike, but count as two nodes"]);
    let hints = Hints { edge_columns: Some(["payer".into(), "payee".into()]), ..Hints::default() };
    assert_eq!(
        edges(&GraphSet::from_edge_list(&source("day,Payee,Payer\nmon,b,a\n"), &hints).unwrap()),
        "a>b"
    );
}

#[test]
fn a_fault_is_named_with_its_file_and_line() {
    let cases = [
        (
            TU,
            "Toy_A.txt",
            "1, 2\n\n4, 99999999999\n",
            ":3: there is no node \"99999999999\": ids count from 1",
        ),
        (
            TU,
            "Toy_A.txt",
            "0, 1\n",
            ":1: there is no node \"0\": ids count from 1, and Toy_graph_indicator.txt has 4",
        ),
        (TU, "Toy_A.txt", "2, 3\n", ":1: this edge joins graph 1 to graph 3"),
        (TU, "Toy_graph_indicator.txt", "1\n1\n3\n4\n", ":4: there is no graph \"4\""),
        (TU, "Toy_node_labels.txt", "0\n1\n", ": there are 2 rows, but Toy_graph_indicator.txt has 4"),
        (CITES, "web.cites", "35 35\n35 36\n", ":2: node \"36\" is not among the 3 nodes of web.content"),
        (CITES, "web.content", "1 0 A\n2 0 A\n3 A\n", ":3: this row has 2 fields, but most have 3"),
        (CITES, "test.txt", "1033\n35\n", ":2: node \"35\" is in both the train and the test part"),
        (LISTS, "features.txt", "0 1 2\n1\n2 x\n", ":3: expected a column's number"),
        (LISTS, "edges.txt", "3\n0 1\n1 2\n", ":1: this row has 1 field, but most have 2"),
        (
            TABLES,
            "nodes.csv",
            "id\nann\n\"b\nob\"\nann\n",
            ":5: node \"ann\" (column \"id\") is also on line 2",
        ),
        (
            TABLES,
            "nodes.csv",
            "id,a\nann,\"1\nbob,2\n",
            ":2: a quotation mark opens a field but never closes",
        ),
        (TABLES, "nodes.csv", "id,a,A\n", ":1: two columns are called \"A\""),
        (TABLES, "nodes.csv", "id,a\nann,1\nTotal,1\n", ":3: the last row holds totals"),
        (TABLES, "nodes.csv", "id,split\nann,tset\nbob,\ncy,\n", ":2: column \"split\": expected train, dev"),
        (TABLES, "edges.csv", "source,weight\nann,1\n", ": column \"source\" has no partner"),
        (TABLES, "train.txt", "ann\n", ": a column also gives the split"),
        (MOLECULES, "edges.csv", "src,dst\n1,0\n", ":2: several graphs have a node \"0\""),
        (
            MOLECULES,
            "nodes.csv",
            "graph,id\nm3,0\n",
            ":2: graph \"m3\" is not among the 3 graphs of graphs.csv",
        ),
    ];
    for (files, name, text, cause) in cases {
        let message = read_with(files, &[(name, text)], &Hints::default()).err().unwrap_or_default();
        assert!(message.starts_with(&format!("{name}{cause}")), "{text:?}: {message}");
    }
}

#[test]
fn damaged_files_give_an_error_or_a_sound_set() {
    const PIECES: [&str; 12] = ["", "\n", ",", " ", "\t", "\"", "#", "0", "-1", "é", ":", "id"];
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for files in [TU, CITES, LISTS, TABLES, MOLECULES, collections::OGB, collections::MATRIX]
        .into_iter()
        .cycle()
        .take(2100)
    {
        let (name, text) = files[rng.random_range(0..files.len())];
        let mut pieces: Vec<_> = text.split_inclusive(|_| true).collect();
        for _ in 0..rng.random_range(1..5) {
            let place = rng.random_range(0..pieces.len());
            pieces[place] = PIECES[rng.random_range(0..PIECES.len())];
        }
        pieces.truncate(rng.random_range(0..3 * pieces.len()));
        let text = pieces.concat();
        GraphSet::is_edge_list(&source(&text));
        if let Ok(set) = read_with(files, &[(name, &text)], &Hints::default()) {
            _ = (edges(&set), [&set.nodes, &set.edges, &set.graphs].map(columns));
            assert!(set.graph_of_node.iter().all(|&graph| (graph as usize) < set.graphs.count));
        }
    }
}
