use dyngrad_topology::TopologyErrorKind::{Size, Usage};
use dyngrad_topology::{Derived, Topology};
use rand::RngExt;

use crate::support::*;

fn for_random_batches(mut check: impl FnMut(&Topology, &[Topology])) {
    for_random_graphs(|_, random| {
        let members: Vec<_> = (0..random.random_range(0..4)).map(|_| random_graph(random)).collect();
        check(&Topology::batch(&members).unwrap(), &members);
    });
}

#[test]
fn unbatching_and_splitting_give_the_members_back() {
    for_random_batches(|batch, members| {
        assert_eq!(batch.unbatch(), members);
        let pieces = batch.split(&members.iter().map(Topology::node_count).collect::<Vec<_>>()).unwrap();
        pieces.iter().for_each(|piece| assert_maps_agree(batch, piece));
        assert_eq!(pieces.into_iter().map(Derived::into_topology).collect::<Vec<_>>(), members);
    });
}

#[test]
fn a_transformed_batch_is_the_batch_of_its_transformed_members() {
    let transforms: [fn(&Topology) -> Derived; 4] = [
        |topology| topology.with_self_loops().unwrap(),
        |topology| topology.without_self_loops().unwrap(),
        |topology| topology.bidirected().unwrap(),
        Topology::without_parallel_edges,
    ];
    for_random_batches(|batch, members| {
        let batched = |transform: &dyn Fn(&Topology) -> Topology| {
            Topology::batch(&members.iter().map(transform).collect::<Vec<_>>()).unwrap()
        };
        for transform in transforms {
            let derived = transform(batch);
            assert_maps_agree(batch, &derived);
            assert_eq!(derived.into_topology(), batched(&|member| transform(member).into_topology()));
        }
        for transform in [Topology::line_graph, Topology::non_backtracking_line_graph] {
            assert_eq!(transform(batch).unwrap(), batched(&|member| transform(member).unwrap()));
        }
    });
}

#[test]
fn added_edges_are_read_out_with_their_member() {
    let batch = Topology::batch([&graph(2, &[(0, 1)]), &graph(0, &[]), &graph(1, &[])]).unwrap();
    assert_eq!(batch.with_self_loops().unwrap().topology().edge_membership().targets(), [0, 0, 0, 2]);
}

#[test]
fn a_spanning_subgraph_stays_a_batch_while_its_edges_go_member_by_member() {
    let batch = Topology::batch([&graph(2, &[(0, 1), (1, 0)]), &graph(1, &[(0, 0)])]).unwrap();
    let members = |edges: &[u32]| batch.spanning_subgraph(edges).unwrap().topology().unbatch();
    assert_eq!(members(&[1, 0, 2]), [graph(2, &[(1, 0), (0, 1)]), graph(1, &[(0, 0)])]);
    assert_eq!(members(&[2, 0]), [graph(3, &[(2, 2), (0, 1)])]);
}

#[test]
fn a_batch_of_bipartite_graphs_is_bipartite_even_with_equal_sides() {
    let block = Topology::bipartite(2, 1, &[1], &[0]).unwrap();
    let batch = Topology::batch([&block, &block.reversed()]).unwrap();
    assert_eq!(batch.unbatch(), [block.clone(), block.reversed()]);
    assert_eq!(batch.bidirected().unwrap_err().kind(), Usage);
    let blocks = Topology::batch([&block, &block]).unwrap().as_block().unwrap();
    assert_eq!(edges_of(blocks.with_self_loops().unwrap().topology()), [(1, 0), (0, 0), (3, 1), (2, 1)]);
}

#[test]
fn splitting_sorts_mixed_edges_and_refuses_to_cut_one() {
    let topology = graph(4, &[(3, 2), (0, 1), (2, 2)]);
    assert_eq!(topology.split(&[2, 0, 2]).unwrap()[2].parent_edges(), [0, 2]);
    assert_fails(
        topology.split(&[1, 3]),
        Usage,
        "split: edge 1 runs from node 0 in piece 0 to node 1 in piece 1",
    );
    assert_fails(topology.split(&[2, 1]), Size, "split: the pieces have 3 nodes in all; the node count is 4");
    assert_eq!(topology.split(&[usize::MAX, 5]).unwrap_err().kind(), Size);
}
