//! Node types and relations: columns, a file for each, ratings and triples.

use dyngrad_data::graphs::{GraphFormat, GraphSet, Hints, Part, Types, Typing};

use crate::{Files, read_with, source};

const COLUMNS: &Files = &[
    ("nodes.csv", "id,type,age\n1,user,30\n2,user,40\n1,item,\n7,shop,\n"),
    (
        "edges.csv",
        "source_type,source,relation,target_type,target\nuser,1,buys,item,1\nuser,2,follows,user,1\n",
    ),
];
const NAMED: &Files = &[
    ("user_nodes.csv", "id,age\n1,30\n2,40\n"),
    ("nodes_item.csv", "id,age\n1,3\n"),
    ("user__buys__item.csv", "source,target\n1,1\n"),
    ("user_follows_user_edges.csv", "2,1\n"),
    ("user__returns__item.csv", "source,target\n"),
];
const EDGES: [&str; 2] = ["user 1 buys item 1", "user 2 follows user 1"];

fn for_links() -> Hints {
    Hints { typing: Typing::ForLinks, ..Hints::default() }
}

#[track_caller]
fn read(files: &Files) -> GraphSet {
    read_with(files, &[], &for_links()).unwrap()
}

fn edges(set: &GraphSet) -> Vec<String> {
    let types = Types::of(set);
    let line = |(ends, &relation): (&[u32; 2], &u32)| {
        let ([source, name, target], [from, to]) =
            (types.names(relation as usize), ends.map(|own| &set.nodes.ids[own as usize]));
        format!("{source} {from} {name} {target} {to}")
    };
    set.ends.iter().zip(&types.of_edge).map(line).collect()
}

#[test]
fn types_come_from_columns_or_from_the_names_of_files() {
    let folders = [
        ("nodes/user.csv", "id\n1\n2\n"),
        ("nodes/item.csv", "id\n1\n"),
        ("edges/buys.csv", "user_id,item_id\n1,1\n"),
        ("edges/follows.csv", "from_user,to_user\n2,1\n"),
    ];
    for files in [COLUMNS, NAMED, &folders] {
        assert_eq!(edges(&read(files)), EDGES);
    }
    assert_eq!(Types::of(&read(COLUMNS)).node_types, ["item", "shop", "user"]);
    let named = read(NAMED);
    assert_eq!(Types::of(&named).names(2), ["user", "returns", "item"]);
    assert_eq!(named.nodes.column_names(), r#""item.age", "user.age""#);
}

#[test]
fn a_table_of_ratings_keeps_users_and_items_apart() {
    let movies = ("movies.csv", "movieId,genre\n1,a\n2,b\n3,a\n");
    let set =
        read(&[("ratings.csv", "userId,movieId,rating\n1,2,4\n2,1,3\n"), movies, ("README.txt", "Ratings")]);
    assert_eq!(edges(&set), ["user 1 ratings movie 2", "user 2 ratings movie 1"]);
    assert_eq!(set.nodes.count, 5);
    let more = [
        ("ratings.csv", "userId,movieId\n1,2\n"),
        ("tags.csv", "userId,movieId,tag\n1,3,fun\n"),
        ("links.csv", "movieId,imdbId,tmdbId\n1,8,9\n"),
    ];
    assert_eq!(edges(&read(&more)), ["user 1 ratings movie 2", "user 1 tags movie 3"]);
    let shuffled = [
        ("ratings.csv", "ratingId,rating,movieId,userId\n1,4,2,1\n2,3,1,2\n"),
        ("movies.csv", "genre,movieId\na,1\nb,2\n"),
    ];
    assert_eq!(edges(&read(&shuffled)), edges(&set));
    for (header, nodes) in [
        ("user,item", 4),
        ("user_id,friend_id", 2),
        ("user1,user2", 2),
        ("u,v", 2),
        ("citing_paper,cited_paper", 2),
    ] {
        assert_eq!(read(&[("edges.csv", &format!("{header}\n1,2\n2,1\n"))]).nodes.count, nodes, "{header}");
    }
    let unclear = [("edges.csv", "pupil,club\n1,2\n2,1\n")];
    assert!(read_with(&unclear, &[], &for_links()).err().unwrap().contains("either one node or two"));
    for (types, nodes) in [(["pupil", "club"], 4), (["node", "node"], 2)] {
        let hints = Hints { end_types: Some(types.map(String::from)), ..for_links() };
        assert_eq!(read_with(&unclear, &[], &hints).unwrap().nodes.count, nodes);
    }
}

#[test]
fn triples_come_in_either_order_with_their_split() {
    let rows = [
        ["01", "_part", "02"],
        ["02", "_part", "03"],
        ["03", "_kind", "04"],
        ["04", "_kind", "01"],
        ["01", "_kind", "03"],
    ];
    for order in [[0, 1, 2], [0, 2, 1]] {
        let lines = rows.map(|row| order.map(|at| row[at]).join("\t") + "\n");
        let set = read(&[("train.txt", &lines[..4].concat()), ("test.txt", &lines[4])]);
        assert_eq!(edges(&set), rows.map(|[head, name, tail]| format!("node {head} {name} node {tail}")));
        assert_eq!(set.edges.split.unwrap()[3..], [Some(Part::Train), Some(Part::Test)]);
        assert_eq!(set.format, GraphFormat::Triples);
    }
    assert_eq!(
        edges(&read(&[("edges.txt", "a1 b1 3\na1 b2 4\n")])),
        ["node a1 edge node b1", "node a1 edge node b2"]
    );
    let numbers: String = (0..20).map(|own| format!("{own} {} {}\n", own % 2, 19 - own)).collect();
    let error = read_with(&[("train.txt", &numbers)], &[], &for_links()).err().unwrap();
    assert!(error.starts_with("train.txt:1: the rows are either head, relation and tail"), "{error}");
}

#[test]
fn a_lone_column_of_types_is_ordinary_except_for_links() {
    let files = [("nodes.csv", "id,type\na,x\nb,y\n"), ("edges.csv", "source,target\na,b\n")];
    for (typing, is_typed) in [(Typing::Never, false), (Typing::Evident, false), (Typing::ForLinks, true)] {
        let set = read_with(&files, &[], &Hints { typing, ..Hints::default() }).unwrap();
        assert_eq!((set.types.is_some(), set.nodes.column("type").is_none()), (is_typed, is_typed));
    }
}

#[test]
fn what_is_unknown_is_named_with_what_is_valid() {
    let header = "source_type,source,target_type,target\n";
    let cases = [
        (
            format!("{header}user,1,ware,1\n"),
            r#"edges.csv:2: there is no node type "ware"; the types are "user", "item", "shop""#,
        ),
        (
            format!("{header}user,3,item,1\n"),
            r#"edges.csv:2: node "3" is not among the 2 nodes of type "user" in nodes.csv, which are "1", "2""#,
        ),
        (
            "source,target\n2,1\n".into(),
            r#"edges.csv:2: the types "user" and "item" both have a node "1"; edges need"#,
        ),
    ];
    for (text, cause) in cases {
        let error = read_with(COLUMNS, &[("edges.csv", &text)], &for_links()).err().unwrap();
        assert!(error.starts_with(cause), "{error}");
    }
}

#[test]
fn pairs_find_their_relation() {
    let set = read(COLUMNS);
    let pairs = |text: &str| {
        let found = set.pairs(&Types::of(&set), &[0, 1], &source(text), &for_links());
        found
            .map(|own| own.iter().map(|pair| (pair.relation, pair.ends)).collect::<Vec<_>>())
            .map_err(|own| own.to_string())
    };
    for text in ["2\tbuys\t1\n", "item_id,user_id\n1,2\n", "target,relation,source\n1,buys,2\n"] {
        assert_eq!(pairs(text), Ok(vec![(0, [1, 2])]), "{text}");
    }
    assert_eq!(pairs("1,2\n"), Ok(vec![(1, [0, 1])]));
    assert!(pairs("2,1\n").unwrap_err().contains("several relations fit"));
    assert!(
        pairs("2,sells,1\n")
            .unwrap_err()
            .ends_with(r#"no relation "sells" to predict; the relations are "buys", "follows""#)
    );
}
