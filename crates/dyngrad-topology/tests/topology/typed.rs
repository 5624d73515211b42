use dyngrad_topology::TopologyErrorKind::{Id, Size, Usage};
use dyngrad_topology::{Topology, TopologyKind, TypedTopology};

use crate::support::*;

const RATES: (&str, &str, &str) = ("user", "rates", "movie");

fn ratings() -> TypedTopology {
    let nodes = TypedTopology::new([("user", 2), ("movie", 3)]).unwrap();
    nodes.with_relation(RATES, &[0, 1, 1], &[2, 0, 2]).unwrap()
}

#[test]
fn relations_are_found_by_name_by_names_and_by_number() {
    let typed = ratings().with_relation(("user", "knows", "user"), &[0], &[1]).unwrap();
    let rates = Topology::bipartite(2, 3, &[0, 1, 1], &[2, 0, 2]).unwrap();
    assert_eq!([typed.edges("rates"), typed.edges(RATES), typed.edges(0)].map(Result::unwrap), [&rates; 3]);
    assert_eq!(typed.edges("knows").unwrap(), &graph(2, &[(0, 1)]));
    assert_eq!((typed.type_number("movie").unwrap(), typed.relation_number("knows").unwrap()), (1, 1));
    assert_eq!((typed.node_counts(), typed.edge_counts()), (vec![2, 3], vec![3, 1]));
}

#[test]
fn bad_names_and_ids_are_given_with_the_valid_ones() {
    let message = r#"nodes: there is no node type "film"; the types are "user", "movie""#;
    assert_fails(ratings().nodes("film"), Usage, message);
    let message = r#"edges: there is no relation "likes"; the relations are ("user", "rates", "movie")"#;
    assert_fails(ratings().edges("likes"), Usage, message);
    assert_fails(
        ratings().with_reverse("rates", "rates").unwrap().edges("rates"),
        Usage,
        r#"edges: several relations are called "rates"; give one of ("user", "rates", "movie"), ("movie", "rates", "user")"#,
    );
    assert_fails(
        ratings().with_relation(("user", "likes", "movie"), &[0], &[3]),
        Id,
        r#"TypedTopology: ("user", "likes", "movie"): movie 3 is out of range; the movie count is 3"#,
    );
    assert_fails(
        ratings().with_relation(("user", "likes", "film"), &[0], &[0]),
        Usage,
        r#"TypedTopology: ("user", "likes", "film"): there is no node type "film"; the types are "user", "movie""#,
    );
    let message = r#"TypedTopology: there is already a relation ("user", "rates", "movie")"#;
    assert_fails(ratings().with_relation(RATES, NO_IDS, NO_IDS), Usage, message);
    let message = r#"TypedTopology::new: the node type "a" is given twice"#;
    assert_fails(TypedTopology::new([("a", 1), ("a", 2)]), Usage, message);
    let message = "node_subgraph: user 2 is out of range; the user count is 2";
    assert_fails(ratings().node_subgraph([("user", [2])]), Id, message);
    assert_fails(ratings().node_subgraph([("user", [1, 1])]), Usage, "node_subgraph: user 1 is given twice");
    let message = r#"without_edges: ("user", "rates", "movie"): edge 3 is out of range; the edge count is 3"#;
    assert_fails(ratings().without_edges([("rates", [3])]), Id, message);
    let many = TypedTopology::new((0..40).map(|number| (number.to_string(), 1))).unwrap();
    assert!(many.nodes("x").unwrap_err().to_string().ends_with(r#""29" and 10 more"#));
}

#[test]
fn reverses_share_their_edges_and_are_added_once() {
    let both = ratings().with_reverses().unwrap();
    let [forward, back] = ["rates", "rev_rates"].map(|name| both.edges(name).unwrap());
    assert!(std::ptr::eq(forward.sources(), back.targets()));
    assert_eq!(both.clone().with_reverses().unwrap(), both);
    assert_eq!(both.relation_subgraph(["rates"]).unwrap(), ratings());
}

#[test]
fn a_batch_gives_its_members_back() {
    for_random_typed(|typed, random| {
        let members = [typed.unbatch(), vec![random_typed(random)]].concat();
        let batch = TypedTopology::batch(&members).unwrap();
        assert_eq!((batch.graph_count(), batch.unbatch()), (members.len(), members.clone()));
        let sizes: Vec<_> = members.iter().map(|member| member.node_counts()[2] as u32).collect();
        assert_eq!(batch.nodes("c").unwrap().node_membership().in_degrees(), sizes);
    });
}

#[test]
fn members_may_list_their_names_in_any_order_but_must_have_the_same() {
    let turned = TypedTopology::new([("movie", 3), ("user", 2)]).unwrap();
    let batch = TypedTopology::batch([
        &ratings(),
        &turned.clone().with_relation(RATES, &[0, 1, 1], &[2, 0, 2]).unwrap(),
    ]);
    assert_eq!(batch.clone().unwrap().unbatch(), [ratings(), ratings()]);
    let message = r#"batch: graph 1, unlike graph 0: there is no relation ("user", "rates", "movie"); the graph has none"#;
    assert_fails(TypedTopology::batch([&ratings(), &turned]), Usage, message);
    assert!(TypedTopology::batch([&turned, &ratings()]).is_err() && TypedTopology::batch([]).is_err());
    let message = r#"TypedTopology: ("user", "knows", "user"): edge 0 joins two members of the batch"#;
    assert_fails(batch.unwrap().with_relation(("user", "knows", "user"), &[1], &[2]), Usage, message);
}

#[test]
fn a_node_subgraph_has_the_edges_among_its_nodes() {
    for_random_typed(|typed, random| {
        let counts = typed.node_counts();
        let [a, b] = [0, 1].map(|number| without_repeats(some_ids(random, counts[number], 8)));
        let part = typed.node_subgraph([("b", &b), ("a", &a)]).unwrap();
        assert_typed_maps_agree(typed, &part);
        let nodes = [a, b, (0..counts[2] as u32).collect()];
        assert_eq!(part.all_parent_nodes(), nodes);
        for ((relation, all), kept) in typed.relations().zip(part.all_parent_edges()) {
            let (from, to) = (&nodes[relation.source_type()], &nodes[relation.target_type()]);
            assert_eq!(
                *kept,
                edges_where(all, |(source, target)| from.contains(&source) && to.contains(&target))
            );
        }
    });
}

#[test]
fn a_choice_of_edges_holds_for_their_reverses() {
    for_random_typed(|typed, random| {
        let (typed, count) = (typed.clone().with_reverses().unwrap(), typed.edge_counts()[0]);
        let chosen = some_ids(random, count, 5);
        let others: Vec<_> = (0..count as u32).filter(|edge| !chosen.contains(edge)).collect();
        for (part, expected) in [
            (typed.spanning_subgraph([("ab", &chosen)]).unwrap(), &chosen),
            (typed.edge_subgraph([("rev_ab", &chosen)]).unwrap(), &chosen),
            (typed.without_edges([("ab", &chosen)]).unwrap(), &others),
        ] {
            assert_typed_maps_agree(&typed, &part);
            assert_eq!(["ab", "rev_ab"].map(|name| part.parent_edges(name).unwrap()), [expected; 2]);
            assert_eq!(part.parent_edges("rev_also").unwrap().len(), typed.edge_counts()[4]);
        }
    });
    let listed = ratings().with_relation(("movie", "rated_by", "user"), &[2, 0, 2], &[0, 1, 1]).unwrap();
    assert_eq!(listed.without_edges([("rates", [1])]).unwrap().parent_edges("rated_by").unwrap(), [0, 2]);
    assert_eq!(listed.edge_subgraph([("rates", [1])]).unwrap().all_parent_nodes(), [[1], [0]]);
}

#[test]
fn held_out_links_leave_no_edge_between_their_nodes() {
    for_random_typed(|typed, random| {
        for (name, types) in [("ab", [0, 1]), ("aa", [0, 0])] {
            let all = edges_of(typed.edges(name).unwrap());
            let links: Vec<_> =
                some_ids(random, all.len(), 4).into_iter().map(|edge| all[edge as usize]).collect();
            let (sources, targets): (Vec<_>, Vec<_>) = links.iter().copied().unzip();
            let rest = typed.without_links(name, &sources, &targets).unwrap();
            assert_typed_maps_agree(typed, &rest);
            let is_link =
                |a: (usize, u32), b: (usize, u32)| [a.0, b.0] == types && links.contains(&(a.1, b.1));
            for ((relation, edges), kept) in typed.relations().zip(rest.all_parent_edges()) {
                let ends = |(a, b)| ((relation.source_type(), a), (relation.target_type(), b));
                let stays = |(a, b)| !is_link(a, b) && !is_link(b, a);
                assert_eq!(*kept, edges_where(edges, |edge| stays(ends(edge))));
            }
        }
    });
}

#[test]
fn one_space_of_ids_and_back() {
    let flat = ratings().with_reverses().unwrap().to_flat().unwrap();
    assert_eq!(flat.topology, graph(5, &[(0, 4), (1, 2), (1, 4), (4, 0), (2, 1), (4, 1)]));
    assert_eq!((flat.node_types, flat.edge_types), (vec![0, 0, 1, 1, 1], vec![0, 0, 0, 1, 1, 1]));
    for_random_typed(|typed, _| {
        let flat = typed.to_flat().unwrap();
        let back =
            TypedTopology::from_flat(&flat.topology, &flat.node_types, &flat.edge_types, &TYPES, &RELATIONS);
        assert_eq!(back.unwrap().topology(), typed);
    });

    let (mixed, names) = (graph(5, &[(1, 4), (3, 0), (3, 4)]), ["user", "movie"]);
    let sorted = TypedTopology::from_flat(&mixed, &[1, 0, 1, 0, 1], &[0; 3], &names, &[RATES]).unwrap();
    assert_eq!((sorted.topology(), sorted.parent_nodes("user").unwrap()), (&ratings(), &[1, 3][..]));
    assert_fails(
        TypedTopology::from_flat(&mixed, &[0, 0, 1, 0, 1], &[0; 3], &names, &[RATES]),
        Usage,
        r#"from_flat: edge 1 is of ("user", "rates", "movie"), but runs from "user" to "user""#,
    );
    let message = "from_flat: the types of 1 nodes and 3 edges do not fit Topology(5 nodes, 3 edges)";
    assert_fails(TypedTopology::from_flat(&mixed, &[0], &[0; 3], &names, &[RATES]), Size, message);
}

#[test]
fn a_plain_graph_is_one_relation() {
    let rates = ratings().edges("rates").unwrap().clone();
    let typed = TypedTopology::from_plain(&Topology::batch([&rates, &rates]).unwrap());
    assert_eq!(
        (typed.node_types(), typed.node_counts()),
        (&["source", "target"].map(String::from)[..], vec![4, 6])
    );
    assert_eq!(typed.unbatch(), [0; 2].map(|_| TypedTopology::from_plain(&rates)));
    let block = TypedTopology::from_plain(graph(3, &[(1, 0)]).block(&[0]).unwrap().topology());
    assert_eq!(
        (block.kind(), block.node_counts(), block.target_counts()),
        (TopologyKind::Block, vec![2], vec![1])
    );
    assert_fails(block.to_flat(), Usage, "to_flat: the graph is a block; expected a whole graph");
}
