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

fn read_file(text: &str) -> Result<Vec<String>, String> {
    GraphSet::from_edge_list(&source(text), &for_links())
        .map(|set| edges(&set))
        .map_err(|own| own.to_string())
}

/// Thirty edges round a ring, each written by `row` from its two ends.
fn ring(header: &str, row: impl Fn(usize, usize) -> String) -> String {
    (0..30).fold(header.to_owned(), |text, at| text + &row(at, (at + 1) % 30) + "\n")
}

#[test]
fn the_ends_are_the_obvious_columns_or_are_asked_for() {
    let dated = |a, b| format!("2024-01-{:02},p{a},p{b}", a % 28 + 1);
    let clean = read_file(&ring("source,target\n", |a, b| format!("p{a},p{b}"))).unwrap();
    for header in ["date,sender,receiver\n", "date,player1,player2\n", "when,u,v\n", ""] {
        assert_eq!(read_file(&ring(header, dated)).unwrap(), clean, "{header}");
    }
    for header in ["venue,home_team,away_team\n", "game,winner,loser\n", "match_id,player1_id,player2_id\n"] {
        assert_eq!(
            read_file(&ring(header, |a, b| format!("{},p{a},p{b}", a % 3))).unwrap(),
            clean,
            "{header}"
        );
    }
    assert_eq!(read_file(&ring("u,v,x1,x2\n", |a, b| format!("p{a},p{b},{a},{b}"))).unwrap(), clean);
    for unclear in [
        ring("date,first,second,third\n", |a, b| format!("{},p{a}", dated(a, b))),
        ring("", |a, b| format!("{} {a} {b}", 1_600_000_000 + a)),
        ring("user_id,session_id,item_id\n", |a, b| format!("{},{},{}", a % 5, a % 7, b % 9)),
    ] {
        let error = read_file(&unclear).unwrap_err();
        assert!(error.ends_with("name them with the setting EdgeColumns"), "{error}");
    }
}

#[test]
fn the_lists_of_other_programs_equal_clean_ones() {
    let clean = read_file(&ring("", |a, b| format!("{a} {b}"))).unwrap();
    for rest in [" {}", " {'weight': 2}", " {'colour': 'red', 'weight': np.float64(2.0)}"] {
        let text = ring("", |a, b| format!("{a} {b}{rest}"));
        assert_eq!(read_file(&text).unwrap(), clean, "{rest}");
        let plain = read_with(&[("edges.txt", &text)], &[], &Hints::default()).unwrap();
        let weights: Vec<_> =
            plain.edges.columns().flat_map(|own| own.filled()).map(|own| own.1.parse::<f32>()).collect();
        assert_eq!(weights, vec![Ok(2.0); if rest == " {}" { 0 } else { 30 }]);
    }
    assert_eq!(read_file(&ring("", |a, b| format!("{a}::{b}::5::978300760"))).unwrap(), clean);
    assert_eq!(read_file("a::x1 a::x2\na::x2 a::x3\n").unwrap()[0], "node a::x1 edge node a::x2");
    let openke = read(&[("train2id.txt", "2\n0 1 0\n1 2 1\n"), ("test2id.txt", "1\n2 0 1\n")]);
    assert_eq!(edges(&openke), ["node 0 0 node 1", "node 1 1 node 2", "node 2 1 node 0"]);
    let error = read_file("0,1,2,3,4,5,6,7,8,9\n1,2,3,4,5,6,7,8,9,0\n").unwrap_err();
    assert!(error.contains("an edge in each column"), "{error}");
}

#[test]
fn a_type_without_a_table_is_a_slip_or_is_noted() {
    for slip in ["itm", "itme", "iten"] {
        let name = format!("user__sees__{slip}.csv");
        let error = read_with(NAMED, &[(&name, "source,target\n1,1\n")], &for_links()).err().unwrap();
        assert!(error.contains(r#"the types with tables are "item", "user""#), "{error}");
    }
    let set = read_with(NAMED, &[("item__has__tag.csv", "source,target\n1,1\n")], &for_links()).unwrap();
    assert!(set.notes.iter().any(|own| own.contains(r#"only the edges name: "tag""#)), "{:?}", set.notes);
}
