use dyngrad_topology::Topology;
use dyngrad_topology::TopologyErrorKind::{Id, Size};

use crate::support::*;

#[test]
fn compressed_rows_give_the_graph_in_row_order() {
    for_random_graphs(|topology, _| {
        let rows = topology.outgoing();
        let mut edges = edges_of(topology);
        edges.sort_by_key(|&(source, _)| source);
        let expected = graph(topology.node_count(), &edges);
        let built = Topology::from_csr(rows.offsets(), rows.neighbors()).unwrap();
        assert_eq!(built, expected);
        assert_eq!((built.outgoing(), built.incoming()), (expected.outgoing(), expected.incoming()));
    });
}

#[test]
fn malformed_compressed_rows_are_refused() {
    let from = |offsets: &[i64]| Topology::from_csr(offsets, &[0, 1]);
    let rule = "offsets must rise from 0 to the edge count, 2";
    for (offsets, position) in [(&[1, 1, 2][..], 0), (&[0, -1, 2], 1), (&[0, 2, 1, 2], 2), (&[0, 1, 3], 2)] {
        let message = format!("Topology::from_csr: offset {position} is {}; {rule}", offsets[position]);
        assert_fails(from(offsets), Size, &message);
    }
    assert_fails(
        from(&[]),
        Size,
        "Topology::from_csr: there are no offsets; expected one more than the node count",
    );
    assert_fails(from(&[0, 1, 1]), Size, "Topology::from_csr: the offsets end at 1 but there are 2 targets");
    assert_fails(from(&[0, 2]), Id, "Topology::from_csr: node 1 is out of range; the node count is 1");
}

#[test]
fn a_wide_id_is_refused_and_not_truncated() {
    let message = "Topology::new: node 4294967297 is out of range; the node count is 3";
    assert_fails(Topology::new(3, &[(1i64 << 32) + 1], &[0]), Id, message);
}

#[test]
fn too_many_nodes_and_unequal_lists_are_refused() {
    let message = "Topology::new: 2147483648 nodes are more than the limit of 2147483647";
    assert_fails(Topology::new(1 << 31, NO_IDS, NO_IDS), Size, message);
    assert_fails(Topology::new(2, &[0, 1], &[0]), Size, "Topology::new: there are 2 sources but 1 targets");
}
