//! The formats of public collections: Matrix Market, and the raw folders of the Open Graph Benchmark.

use dyngrad_data::graphs::{GraphSet, Hints, Part};

use crate::{Files, columns, edges, read, read_with, source};

pub const MATRIX: &Files = &[
    ("web.mtx", "%%MatrixMarket matrix coordinate integer general\n4 4 2\n2 1 7\n3 2 0\n"),
    ("labels.txt", "4 b\n1 a\n"),
];
pub const OGB: &Files = &[
    ("raw/edge.csv", "0,1\n1,2\n1,0\n"),
    ("raw/num-node-list.csv", "3\n1\n2\n"),
    ("raw/num-edge-list.csv", "2\n0\n1\n"),
    ("raw/node-feat.csv", "6,0\n7,1\n6,0\n8,2\n6,1\n5,5\n"),
    ("raw/edge-feat.csv", "1\n2\n3\n"),
    ("raw/graph-label.csv", "0,\n,\nnan,1.0\n"),
    ("split/scaffold/train.csv", "2\n"),
    ("split/scaffold/valid.csv", "0\n"),
];

fn matrix(text: &str) -> Result<GraphSet, String> {
    assert!(GraphSet::is_edge_list(&source(text)), "{text}");
    GraphSet::from_edge_list(&source(text), &Hints::default()).map_err(|error| error.to_string())
}

#[test]
fn a_matrix_has_an_edge_for_each_entry_and_a_node_for_each_row() {
    let cases: [(_, _, _, &[&str]); _] = [
        ("pattern general\n% (c) 2 3\n\n5 5 2\n2 1\n4 3", "2>1 4>3", 5, &[]),
        ("Pattern Symmetric\n3 3 2\n2\t1\n3 3", "2>1 1>2 3>3", 3, &[]),
        ("real symmetric\n2 2 1\n 2 1 2.5e-1", "2>1 1>2", 2, &["weight=0.25 0.25"]),
        ("integer skew-symmetric\n2 2 1\n2 1 3", "2>1 1>2", 2, &["weight=3.0 -3.0"]),
        ("pattern general\n1 2 1\n1 1", "row 1>column 1", 3, &[]),
    ];
    for (text, expected, nodes, weights) in cases {
        for banner in ["%%MatrixMarket", "%MatrixMarket"] {
            let set = matrix(&format!("{banner} matrix coordinate {text}")).unwrap();
            assert_eq!((&*edges(&set), set.nodes.count), (expected, nodes));
            assert_eq!(columns(&set.edges), weights);
        }
    }
    let set = read(MATRIX, &[]);
    assert_eq!((&*edges(&set), &*columns(&set.nodes)[0]), ("2>1 3>2", "label=a _ _ b"));
}

#[test]
fn a_matrix_that_breaks_its_own_description_is_refused() {
    let cases = [
        ("array real general\n1 1\n3", "file:1: expected %%MatrixMarket matrix coordinate"),
        ("coordinate pattern general\n1 2\n2 1", "file:2: expected the numbers of rows"),
        ("coordinate pattern general\n2 2 2\n2 1", "file:2: this line promises 2 entries, but 1 follow"),
        ("coordinate pattern general\n2 2 1\n0 1", "file:3: expected a row from 1 to 2"),
        (
            "coordinate real general\n2 2 1\n1 2",
            "file:3: expected a row from 1 to 2, a column from 1 to 2 and a",
        ),
        ("coordinate pattern symmetric\n2 3 0", "file:2: a symmetric matrix must be square"),
        (
            "coordinate pattern general\n9000000000 9000000000 0",
            "file:2: there are more nodes without an entry",
        ),
    ];
    for (text, cause) in cases {
        let message = matrix(&format!("%%MatrixMarket matrix {text}")).err().unwrap();
        assert!(message.starts_with(cause), "{message}");
    }
}

#[test]
fn ogb_numbers_the_nodes_of_each_graph_from_zero() {
    let set = read(OGB, &[]);
    assert_eq!((&*edges(&set), &set.graph_of_node[..]), ("0>1 1>2 5>4", &[0, 0, 0, 1, 2, 2][..]));
    assert_eq!(columns(&set.nodes), ["feature_1=6 7 6 8 6 5", "feature_2=0 1 0 2 1 5"]);
    assert_eq!(columns(&set.edges), ["feature_1=1 2 3"]);
    assert_eq!(columns(&set.graphs), ["label_1=0 _ _", "label_2=_ _ 1.0"]);
    assert_eq!(set.graphs.split.unwrap(), [Some(Part::Dev), None, Some(Part::Train)]);
    let pandas = read(OGB, &[("raw/graph-label.csv", "1\n\"\"\n0\n")]);
    assert_eq!(columns(&pandas.graphs), ["label=1 _ 0"]);

    let second = [("split/random/train.csv", "1\n")];
    let hints = Hints { split_column: Some("random".into()), ..Hints::default() };
    assert_eq!(
        read_with(OGB, &second, &hints).unwrap().graphs.split.unwrap(),
        [None, Some(Part::Train), None]
    );
    let cases = [
        (second[0], "the splits are \"random\", \"scaffold\""),
        (("raw/edge.csv", "0,1\n1,2\n2,0\n"), "edge.csv:3: there is no node \"2\""),
        (("raw/edge.csv", "0,1\n"), "edge.csv: there are 1 rows, but"),
        (("raw/node-feat.csv", "1\n"), "node-feat.csv: there are 1 rows, but"),
        (("raw/num-node-list.csv", "3\n4000000000\n2\n"), "more nodes without a row than the limit"),
    ];
    for (change, cause) in cases {
        let message = read_with(OGB, &[change], &Hints::default()).err().unwrap();
        assert!(message.contains(cause), "{message}");
    }
}
