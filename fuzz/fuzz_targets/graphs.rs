//! Every layout of graph data. An input is files, each a byte 1, a letter for its name, and its text.

#![no_main]

use dyngrad_data::Source;
use dyngrad_data::graphs::{CellRules, GraphSet, Hints, Types, Typing};

const NAMES: [&str; 26] = [
    "edges.csv",
    "nodes.csv",
    "graphs.csv",
    "features.txt",
    "labels.txt",
    "s.cites",
    "s.content",
    "s_A.txt",
    "s_graph_indicator.txt",
    "s_graph_labels.txt",
    "s_node_labels.txt",
    "s_node_attributes.txt",
    "s_edge_labels.txt",
    "train.txt",
    "test.txt",
    "split.csv",
    "s.mtx",
    "num-node-list.csv",
    "num-edge-list.csv",
    "edge.csv",
    "node-feat.csv",
    "graph-label.csv",
    "user_nodes.csv",
    "items.csv",
    "ratings.csv",
    "user__buys__item.csv",
];

fn check(set: GraphSet) {
    assert_eq!((set.graph_of_node.len(), set.ends.len()), (set.nodes.count, set.edges.count));
    assert!(set.graph_of_node.iter().all(|&graph| (graph as usize) < set.graphs.count));
    for ends in &set.ends {
        let [from, to] = ends.map(|node| set.graph_of_node[node as usize]);
        assert_eq!(from, to);
    }
    let types = Types::of(&set);
    assert_eq!((types.of_node.len(), types.of_edge.len()), (set.nodes.count, set.edges.count));
    for (ends, &relation) in set.ends.iter().zip(&types.of_edge) {
        assert_eq!(ends.map(|node| types.of_node[node as usize]), types.relations[relation as usize].ends);
    }
    for records in [&set.nodes, &set.edges, &set.graphs] {
        for column in records.columns() {
            _ = records.as_target(column);
            for (owner, text) in column.filled() {
                assert!(owner < records.count);
                _ = column.number(owner, text);
            }
        }
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let cells = CellRules { decimal_comma: bytes.len() % 4 == 0, ..CellRules::default() };
    let typing = [Typing::Never, Typing::Evident, Typing::ForLinks][bytes.len() % 3];
    let (folder, hints) = (tempfile::tempdir().unwrap(), Hints { cells, typing, ..Hints::default() });
    for (letter, text) in bytes.split(|&byte| byte == 1).filter_map(<[u8]>::split_first).take(NAMES.len()) {
        let name = usize::from(letter.wrapping_sub(b'a')) % NAMES.len();
        std::fs::write(folder.path().join(NAMES[name]), text).unwrap();
        if let (0, Ok(source)) = (name, Source::read("file", text)) {
            _ = GraphSet::is_edge_list(&source);
            GraphSet::from_edge_list(&source, &hints).into_iter().for_each(check);
        }
    }
    let Ok(set) = GraphSet::open(folder.path(), &hints) else { return };
    if let Ok(pairs) = Source::open(&folder.path().join("split.csv")) {
        let types = Types::of(&set);
        _ = set.pairs(&types, &(0..types.relations.len()).collect::<Vec<_>>(), &pairs, &hints);
    }
    check(set);
});
