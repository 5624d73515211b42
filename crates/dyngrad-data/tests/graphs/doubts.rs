//! Lines and cells that could be read in two ways: each is read by a rule, or refused until a setting chooses.

use dyngrad_data::Layout;
use dyngrad_data::graphs::{CellRules, FeatureRows, GraphSet, Hints};

use crate::{Files, columns, edges, read, read_with};

fn edge_list(text: &str, layout: Layout) -> Result<String, String> {
    read_with(&[("edges.csv", text)], &[], &Hints { layout, ..Hints::default() }).map(|set| edges(&set))
}

#[test]
fn no_edge_is_lost_and_none_is_made_up() {
    let cases = [
        (
            "source,target\nplay,##ing\n##ing,the\n%20,//a\n//a,#\n#,%20\n",
            "play>##ing ##ing>the %20>//a //a># #>%20",
        ),
        ("##ing the\nthe ##ing\n", "##ing>the the>##ing"),
        ("a,b\n\"# c\",a\n# a remark, with,\"a quote\nb,\"x\n# y\"\n", "a>b # c>a b>x\n# y"),
        ("1,2\n# 2,3\n3,1\n#the end\n", "1>2 3>1"),
        ("% sym unweighted\n% 2 3 3\n1 2 1 99\n2 3 1 99\n", "1>2 2>3"),
        ("# Directed graph (each pair once)\n# Nodes: 2\n# FromNodeId\tToNodeId\n0\t1\n", "0>1"),
        ("# target,source\n0,1\n1,2\n", "1>0 2>1"),
        ("node_id\tnode_id\na\tb\n", "a>b"),
        ("user,user\n1,2\n", "1>2"),
        ("NA,EU\nnull,NA\n", "NA>EU null>NA"),
        ("u1,i1\nu2,i2\n", "u1>i1 u2>i2"),
        ("ann,bob,0.5\ncy,dan,1\n", "ann>bob cy>dan"),
        ("ann,bob,likes\ncy,dan,likes\n", "ann>bob cy>dan"),
        ("source,target\n1,2\nsource,target\n2,3\n", "1>2 2>3"),
        ("My graph\nu v\n1 2\n2 3\n", "1>2 2>3"),
        ("My edges,\na,b\nb,c\n", "a>b b>c"),
        ("My edges\na\tb\nb c\nc\ta\na\ta\n", "a>b b>c c>a a>a"),
        ("0 1\n1\t2\n2\t3\n", "0>1 1>2 2>3"),
        ("id,friend,weight\n1,2,5\n2,3,5\n", "1>2 2>3"),
        ("id,payer,payee\n7,a,b\n8,b,a\n", "a>b b>a"),
        (",from,to\n0,a,b\n1,b,a\n", "a>b b>a"),
        ("a,b\n# b,a\nb,a\n", "a>b b>a"),
        ("ann bob\nbob\tann\nann\tann\n", "ann>bob bob>ann ann>ann"),
        ("a b\nb c\nfrom to\n", "a>b b>c from>to"),
        ("# source to target\n1 2 5\n2 3 4\n", "1>2 2>3"),
        ("# from -> to\n1 2 5\n2 3 4\n", "1>2 2>3"),
        ("# Columns: source target\n1,2,5\n2,3,4\n", "1>2 2>3"),
        ("# from 2019 to 2020\n1 2 5 6\n2 3 4 6\n", "1>2 2>3"),
        ("# weight from to\n5 1 2\n4 2 3\n", "1>2 2>3"),
        ("id,u,v\n0,1,2\n1,2,0\n2,0,1\n", "1>2 2>0 0>1"),
        (":START_ID(Person),since,:END_ID\n1,2001,2\n2,2002,3\n", "1>2 2>3"),
        ("% bip unweighted\n% 2 2 2\n1 1\n2 1\n", "row 1>column 1 row 2>column 1"),
    ];
    let wrong: Vec<_> =
        (cases.iter().map(|(text, expected)| (text, expected, edge_list(text, Layout::default()))))
            .filter(|(_, expected, found)| found.as_deref() != Ok(**expected))
            .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_line_with_two_readings_is_refused_until_a_setting_chooses() {
    let header = |answer| Layout { header: Some(answer), ..Layout::default() };
    let comments = |answer| Layout { comments: Some(answer), ..Layout::default() };
    let cases: [(_, _, &dyn Fn(bool) -> Layout, _, _); _] = [
        (
            "fan,idol\nann,bob\n",
            ":1: \"fan,idol\" is either a header or a row",
            &header,
            "ann>bob",
            "fan>idol ann>bob",
        ),
        (
            "from to\nto be\n",
            ":1: \"from to\" is either a header or a row",
            &header,
            "to>be",
            "from>to to>be",
        ),
        ("u,i\nu1,i1\n", ":1: \"u,i\" is either a header or a row", &header, "u1>i1", "u>i u1>i1"),
        ("0,1\nann,bob\n", ":1: \"0,1\" is either a header or a row", &header, "ann>bob", "0>1 ann>bob"),
        ("Ring 7\n1 2\n", ":1: \"Ring 7\" is either a header or a row", &header, "1>2", "Ring>7 1>2"),
        (
            "a b\n# a\nb a\n",
            ":2: \"# a\" is either a comment or a row for \"#\"",
            &comments,
            "a>b b>a",
            "a>b #>a b>a",
        ),
        (
            "# edges from to\n1 2 5\n",
            ":1: \"edges from to\" is either a comment or a header",
            &comments,
            "1>2",
            "2>5",
        ),
        ("0,1\n#1,2\n", ":2: \"#1,2\" is either a comment or a row", &comments, "0>1", "0>1 #1>2"),
        (
            "a,b\n% fat,a\nb,a\n",
            ":2: \"% fat,a\" is either a comment or a row",
            &comments,
            "a>b b>a",
            "a>b % fat>a b>a",
        ),
    ];
    for (text, doubt, layout, if_yes, if_no) in cases {
        let message = edge_list(text, Layout::default()).unwrap_err();
        assert!(message.starts_with(&format!("edges.csv{doubt}")), "{message}");
        assert_eq!([true, false].map(|answer| edge_list(text, layout(answer)).unwrap()), [if_yes, if_no]);
    }
    let (text, spaces) =
        ("0 1 0,5\n1 2 1,5\n", Layout { separator: "space".parse().ok(), ..Layout::default() });
    assert!(edge_list(text, Layout::default()).unwrap_err().contains("either one id or several fields"));
    assert_eq!(edge_list(text, spaces).unwrap(), "0>1 1>2");
    let message = edge_list("id,friend,since\n1,2,2001\n2,1,2002\n", Layout::default()).unwrap_err();
    assert!(message.contains("ids of either edges or their sources"), "{message}");
}

#[test]
fn the_setting_for_headers_takes_no_edge_away() {
    let headed = Layout { header: Some(true), ..Layout::default() };
    assert_eq!(edge_list("0,1\n10,20\n", headed).unwrap(), "10>20");
    assert_eq!(edge_list("user1,user2\nuser10,user20\n", headed).unwrap(), "user10>user20");
    assert_eq!(edge_list("0,1\n1,2\n", headed).unwrap(), "0>1 1>2");
    let hints = Hints { layout: headed, ..Hints::default() };
    let from_r = crate::source("\"V1\" \"V2\"\n\"1\" 10 20\n\"2\" 20 30\n\"3\" 30 40\n").with_layout(headed);
    assert!(
        GraphSet::from_edge_list(&from_r, &hints).err().unwrap().to_string().contains("as R writes them")
    );
}

#[test]
fn a_damaged_row_is_no_title_and_no_comment() {
    let cases = [
        ("ann,bob,extra\nbob,cy\ncy,ann\n", ":1: this row has 3 fields"),
        ("ann,bob\ncy,dan,1\ndan,cy,2\n", ":1: this row has 2 fields"),
        ("a,b\n#c,a,extra\nb,a\n", ":2: this row has 3 fields"),
        (
            "\"from\" \"to\"\n\"1\" \"a\" \"b\"\n\"2\" \"b\" \"c\"\n",
            ":2: this row has 3 fields, but the header has 2",
        ),
        ("source,target,note\na,b,\"5 inch\nb,c,x\nc,a,\"6 inch\n", ":2: a quotation mark opens a field"),
    ];
    for (text, cause) in cases {
        let message = edge_list(text, Layout::default()).unwrap_err();
        assert!(message.starts_with(&format!("edges.csv{cause}")), "{message}");
    }
}

#[test]
fn a_table_of_nodes_keeps_its_first_row_and_all_its_columns() {
    let cases: [(_, _, &[&str]); _] = [
        ("nodes.csv", "# id,x,label\n0,0.5,a\n1,2,b\n", &["x=0.5 2", "label=a b"]),
        ("nodes.csv", "# paper x\n0.0e+00,5\n1.0e+00,2\n", &["x=5 2"]),
        ("nodes.csv", "# made by hand,today\npaper,x\n0,5\n1,2\n", &["x=5 2"]),
        ("nodes.csv", "0,0.5\n1,2\n", &["column_2=0.5 2"]),
        ("nodes.txt", "0\n1\n", &[]),
        ("nodes.csv", "Unnamed: 0,id,,x\n5,0,a,1\n4,1,a,2\n", &["unnamed_2=a a", "x=1 2"]),
        ("nodes.csv", "id,note\n0,\"Steps\n% done\"\n1,\"a \"\"b\"\"\"\n", &["note=Steps\n% done a \"b\""]),
        ("labels.csv", "paper,class\n0,class1\n1,class2\n", &["class=class1 class2"]),
        ("features.csv", ",0,1\n0,0.5,1\n1,2,3\n", &["0=0.5 2", "1=1 3"]),
        ("labels.txt", "0 graph\n1 node\n", &["label=graph node"]),
        ("labels.txt", "# per node\n0 a\n1 b\n", &["label=a b"]),
        ("labels.txt", "# id topic\n0 a\n1 b\n", &["topic=a b"]),
        ("features.txt", "# id age mass\n0 31 70\n1 27 82\n", &["age=31 27", "mass=70 82"]),
    ];
    for (name, text, expected) in cases {
        let set = read(&[("edges.csv", "source,target\n0,1\n")], &[(name, text)]);
        assert_eq!(set.nodes.ids, ["0", "1"], "{text}");
        assert_eq!(columns(&set.nodes), expected, "{text}");
    }
    // A model from a reading that took the header for a comment still finds its columns.
    let set = read(&[("edges.csv", "0,1\n"), ("features.txt", "# id age mass\n0 3.5 70\n1 27 82\n")], &[]);
    assert_eq!(set.nodes.column("feature_2").unwrap().name(), "mass");

    let indexed = [("edges.csv", "source,target\nann,bob\n"), ("nodes.csv", ",name,x\n0,ann,1\n1,bob,2\n")];
    assert!(
        read_with(&indexed, &[], &Hints::default()).err().unwrap().ends_with("give the setting IdColumn")
    );

    let remark = Layout { comments: Some(true), ..Layout::default() };
    assert_eq!(edge_list("# target,source\n0,1\n", remark).unwrap(), "0>1");

    let named = [("edges.csv", "ann,bob\nbob,ann\n"), ("labels.csv", "person,club\nann,x\nbob,y\n")];
    let message = read_with(&named, &[], &Hints::default()).err().unwrap();
    assert!(message.starts_with("labels.csv:1: \"person,club\" is either a header"), "{message}");
    assert_eq!(columns(&read(&named, &[("labels.csv", "ann,x\nbob,y\n")]).nodes), ["label=x y"]);
}

#[test]
fn equally_long_rows_of_whole_numbers_may_be_values_or_lists() {
    let files = [("edges.csv", "0,1\n"), ("features.txt", "0 3 7\n1 7 9\n")];
    let found = |feature_rows, known: Option<&str>| {
        let model_features = known.map(|name| vec![name.into()]);
        read_with(&files, &[], &Hints { feature_rows, model_features, ..Hints::default() })
            .map(|set| columns(&set.nodes).join(", "))
    };
    let (values, lists) = ("feature_1=3 7, feature_2=7 9", "feature_3=1 0, feature_7=1 1, feature_9=0 1");
    assert!(
        found(None, None).unwrap_err().starts_with("features.txt:1: \"0 3 7\" either holds values or lists")
    );
    assert_eq!(
        [found(Some(FeatureRows::Values), None), found(None, Some("feature_2"))].map(Result::unwrap),
        [values; 2]
    );
    assert_eq!(
        [found(Some(FeatureRows::Lists), None), found(None, Some("feature_7"))].map(Result::unwrap),
        [lists; 2]
    );
}

fn classes(set: &GraphSet) -> Result<String, String> {
    let target =
        set.nodes.as_target(set.nodes.column("label").unwrap()).map_err(|error| error.to_string())?;
    Ok(target.filled().map(|(_, text)| text).collect::<Vec<_>>().join(" "))
}

#[test]
fn a_placeholder_is_a_class_or_a_blank_only_when_something_says_so() {
    let cases = ["NA", "null", "nan", "?", "N/A"].map(|text| ("nodes.csv", "id,label\n", "EU", text));
    for (name, header, class, text) in cases.into_iter().chain([("labels.csv", "", "0", "-1")]) {
        let table = format!("{header}1,{class}\n2,{text}\n");
        let found = |split: &Files, cells| {
            let hints = Hints { cells, ..Hints::default() };
            classes(&read_with(&[("edges.csv", "1,2\n"), (name, &table)], split, &hints).unwrap())
        };
        for split in [&[][..], &[("train.txt", "1\n2\n")], &[("test.txt", "1\n")]] {
            let message = found(split, CellRules::default()).unwrap_err();
            assert!(message.contains(&format!("{text:?} is either a class or a blank")), "{message}");
        }
        assert_eq!(found(&[("train.txt", "1\n")], CellRules::default()).unwrap(), class);
        assert_eq!(
            found(&[], CellRules { blank: vec![text.into()], ..CellRules::default() }).unwrap(),
            class
        );
        let kept = found(&[], CellRules { not_blank: vec![text.into()], ..CellRules::default() });
        assert_eq!(kept.unwrap(), format!("{class} {text}"));
    }
    for (table, class, expected) in [("1,0\n2,NA\n3,1", "NA", "0 NA 1"), ("1,a\n2,NaN\n3,", "NaN", "a NaN")] {
        let hints = Hints {
            cells: CellRules { not_blank: vec![class.into()], ..CellRules::default() },
            ..Hints::default()
        };
        let set =
            read_with(&[("edges.csv", "1,2\n"), ("nodes.csv", &format!("id,label\n{table}"))], &[], &hints);
        assert_eq!(classes(&set.unwrap()).unwrap(), expected);
    }
    for (table, expected) in [("1,0\n2,NA\n3,-1", "0 -1"), ("1,a\n2,#N/A\n3,Na", "a Na")] {
        let set = read(&[("edges.csv", "1,2\n"), ("nodes.csv", &format!("id,label\n{table}"))], &[]);
        assert_eq!(classes(&set).unwrap(), expected);
    }
}
