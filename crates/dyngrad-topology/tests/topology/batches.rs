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
fn a_spanning_subgraph_stays_a_batch_in_any_order_of_its_edges() {
    let batch = Topology::batch([&graph(2, &[(0, 1), (1, 0)]), &graph(1, &[(0, 0)])]).unwrap();
    let members = |edges: &[u32]| batch.spanning_subgraph(edges).unwrap().topology().unbatch();
    assert_eq!(members(&[1, 0, 2]), [graph(2, &[(1, 0), (0, 1)]), graph(1, &[(0, 0)])]);
    assert_eq!(members(&[2, 0]), [graph(2, &[(0, 1)]), graph(1, &[(0, 0)])]);
}

fn at(values: &[u32], ids: &[u32]) -> Vec<u32> {
    ids.iter().map(|&id| values[id as usize]).collect()
}

/// `child` has as many graphs as `parent`, its sources are in `owners`, and all else that it says agrees.
#[track_caller]
fn assert_members(parent: &Topology, child: &Topology, owners: &[u32]) {
    let of_targets = &owners[..child.target_count()];
    assert_eq!([child.graph_count(), child.node_membership().target_count()], [parent.graph_count(); 2]);
    assert_eq!(child.node_membership().targets(), of_targets);
    assert_eq!(child.reversed().node_membership().targets(), owners);
    assert_eq!(child.edge_membership().targets(), at(owners, child.sources()));
    assert_eq!(child.targets_as_sources().unwrap(), Vec::from_iter(0..of_targets.len() as u32));
    for (member, own) in (0..).zip(child.unbatch()) {
        let before = |end: u32| owners[..end as usize].iter().filter(|&&owner| owner == member).count();
        let edges = edges_of(child).into_iter().filter(|&(source, _)| owners[source as usize] == member);
        let edges: Vec<_> =
            edges.map(|(source, target)| (before(source) as u32, before(target) as u32)).collect();
        assert_eq!(
            [own.source_count(), own.target_count()],
            [owners, of_targets].map(|all| before(all.len() as u32))
        );
        assert_eq!(edges_of(&own), edges);
    }
}

#[test]
fn any_subgraph_of_a_batch_is_a_batch_of_as_many_graphs() {
    for_random_graphs(|_, random| {
        let members: Vec<_> = (0..random.random_range(0..5)).map(|_| random_graph(random)).collect();
        let mut parent = Topology::batch(&members).unwrap();
        // The second round starts from a batch whose ids are mixed.
        for _ in 0..2 {
            let owners = parent.node_membership().targets().to_vec();
            let [nodes, edges] =
                [parent.node_count(), parent.edge_count()].map(|count| some_ids(random, count, 30));
            let distinct = without_repeats(nodes.clone());
            let mut all = vec![
                parent.node_subgraph(&distinct).unwrap(),
                parent.edge_subgraph(&edges).unwrap(),
                parent.spanning_subgraph(&edges).unwrap(),
                parent.without_edges(&edges).unwrap(),
                parent.with_self_loops().unwrap(),
                parent.without_self_loops().unwrap(),
                parent.without_parallel_edges(),
                parent.bidirected().unwrap(),
                parent.block(&nodes).unwrap(),
            ];
            all.extend_from_slice(parent.sample_neighbors(&nodes, &[2, 2], 1).unwrap().blocks());
            all.extend_from_slice(parent.sample_layers(&nodes, &[3], 1).unwrap().blocks());
            for derived in &all {
                assert_maps_agree(&parent, derived);
                assert_members(&parent, derived.topology(), &at(&owners, derived.parent_nodes()));
            }
            assert_eq!(all[0].parent_nodes(), distinct);
            assert_eq!([all[1].parent_edges(), all[2].parent_edges()], [&edges; 2]);
            assert_members(&parent, &parent.sample_negative_edges(9, 1).unwrap(), &owners);
            let chosen = all.swap_remove(random.random_range(0..3)).into_topology();
            assert_members(&parent, &chosen.line_graph().unwrap(), chosen.edge_membership().targets());
            parent = chosen;
        }
    });
}

#[test]
fn a_batch_with_mixed_ids_transforms_member_by_member() {
    let batch =
        Topology::batch([&graph(2, &[(0, 1), (1, 1)]), &graph(1, &[]), &graph(2, &[(1, 0)])]).unwrap();
    let [mixed, ordered] =
        [[4, 0, 3, 1], [0, 1, 4, 3]].map(|nodes| batch.node_subgraph(&nodes).unwrap().into_topology());
    assert_eq!(ordered, Topology::batch(&mixed.unbatch()).unwrap());
    assert_ne!(
        batch.node_subgraph(&[0, 2]).unwrap().topology(),
        batch.node_subgraph(&[2, 0]).unwrap().topology()
    );
    let transforms: [fn(&Topology) -> Topology; _] = [
        |topology| topology.with_self_loops().unwrap().into_topology(),
        |topology| topology.bidirected().unwrap().into_topology(),
        |topology| topology.sample_negative_edges(99, 1).unwrap(),
        Topology::reversed,
    ];
    for transform in transforms {
        assert_eq!(transform(&mixed).unbatch(), transform(&ordered).unbatch());
    }
    let block = batch.block(&[3, 1]).unwrap();
    let loops = block.topology().with_self_loops().unwrap();
    assert_eq!(edges_of(loops.topology()), [(3, 1), (1, 1), (2, 0), (0, 0)]);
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
