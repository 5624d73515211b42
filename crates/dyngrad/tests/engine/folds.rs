//! Folds against plain recursion.

use dyngrad::nn::Linear;
use dyngrad::{Cell, Expr, Fold, Graph, Init, Parameters, Profiler, Reduce, Topology, concat};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::derivatives::assert_recorded;
use crate::{Rng, assert_close, device, failure, numbers, parameters, rng, widened};

/// A DAG with shuffled node and edge ids, in which a node has no children or else `arity(rng)`.
fn dag(rng: &mut Rng, nodes: usize, arity: fn(&mut Rng) -> usize) -> Topology {
    let (mut ids, mut edges): (Vec<usize>, _) = ((0..nodes).collect(), Vec::new());
    ids.shuffle(rng);
    for parent in 2..nodes {
        let children = if rng.random_bool(0.7) { arity(rng) } else { 0 };
        edges.extend((0..children).map(|_| (ids[rng.random_range(0..parent)], ids[parent])));
    }
    edges.shuffle(rng);
    Topology::from_edges(nodes, edges).unwrap()
}

/// The state of every node, from that of each edge's source in order of edge id.
fn recurse<'g>(topology: &Topology, state: impl Fn(usize, &[(usize, Expr<'g>)]) -> Expr<'g>) -> Expr<'g> {
    let mut states: Vec<Option<Expr<'g>>> = vec![None; topology.node_count()];
    while states.iter().any(Option::is_none) {
        for node in 0..states.len() {
            let edges = (0..topology.edge_count()).filter(|&edge| topology.targets()[edge] as usize == node);
            let children: Option<Vec<_>> =
                edges.map(|edge| Some((edge, states[topology.sources()[edge] as usize]?))).collect();
            states[node] = states[node].or_else(|| Some(state(node, &children?)));
        }
    }
    states[0].unwrap().graph().stack(states.into_iter().flatten(), 0)
}

/// The states, and the gradients of the inputs and the parameters.
fn outcome(parameters: &Parameters, inputs: &[Expr<'_>], states: Expr<'_>) -> Vec<f32> {
    parameters.clear_gradients();
    let weights = parameters.iter().map(|own| states.graph().parameter(&own));
    let (variables, loss) = (Vec::from_iter(inputs.iter().copied().chain(weights)), states.sin().sum());
    loss.backward().unwrap();
    assert_recorded(loss, &variables);
    let gradients =
        inputs.iter().map(|input| input.gradient()).chain(parameters.iter().map(|own| own.gradient()));
    gradients.chain([states.to_vec()]).flat_map(Result::unwrap).collect()
}

#[test]
fn fixed_children_come_in_order_of_edge_id_and_types_choose_the_cell() {
    let (mut rng, parameters) = (rng(1), parameters());
    let cells = ["a", "b"].map(|name| {
        let layer = Linear::new(&parameters, name, 9, 3).unwrap();
        Cell::new(move |[x, left, right]| [layer.apply(concat([x, left, right])).tanh()])
    });
    for nodes in [1, 2, 7, 40] {
        let (topology, graph) = (dag(&mut rng, nodes, |_| 2), Graph::training(&device(), 1));
        let types: Vec<usize> = (0..nodes).map(|_| rng.random_range(0..2)).collect();
        let x = graph.input(&numbers(&mut rng, nodes * 3), &[nodes, 3]);
        let [folded] = Fold::up(&topology).unwrap().with_types(&types).unwrap().run(&graph, [3], |level| {
            let [[left], [right]] = level.children();
            cells[level.node_type()].call([level.node_rows(x), left, right])
        });
        let plain = recurse(&topology, |node, children| {
            let [left, right] = [0, 1].map(|at| children.get(at).map_or(graph.zeros(&[3]), |child| child.1));
            cells[types[node]].call([x.select(0, node), left, right])[0]
        });
        assert_close(&outcome(&parameters, &[x], folded), &widened(&outcome(&parameters, &[x], plain)));
    }
}

#[test]
fn any_number_of_children_reduce_going_up_and_down() {
    let (mut rng, parameters) = (rng(2), parameters());
    let layer = Linear::new(&parameters, "layer", 2, 2).unwrap();
    for is_up in [true, false] {
        let (topology, graph) =
            (dag(&mut rng, 30, |rng| rng.random_range(1..5)), Graph::training(&device(), 1));
        let [x, e] =
            [30, topology.edge_count()].map(|rows| graph.input(&numbers(&mut rng, rows * 2), &[rows, 2]));
        let fold = if is_up { Fold::up(&topology) } else { Fold::down(&topology) };
        let [folded] = fold.unwrap().run(&graph, [2], |level| {
            let (own, [children]) = (level.node_rows(x), level.child_states());
            let messages = (layer.apply(children) * level.edge_rows(e) + level.spread(own)).tanh();
            [own + level.reduce(messages, Reduce::Sum)]
        });
        let plain = recurse(&if is_up { topology.clone() } else { topology.reversed() }, |node, children| {
            let own = x.select(0, node);
            children
                .iter()
                .fold(own, |sum, &(edge, child)| sum + (layer.apply(child) * e.select(0, edge) + own).tanh())
        });
        assert_close(&outcome(&parameters, &[x, e], folded), &widened(&outcome(&parameters, &[x, e], plain)));
    }
}

#[test]
fn no_earlier_query_changes_the_order_of_children() {
    let (topology, graph) =
        (Topology::from_edges(4, [(2, 3), (0, 3), (1, 3)]).unwrap(), Graph::inference(&device()));
    assert_eq!(topology.out_degrees(), [1, 1, 1, 0]);
    let digits = graph.input(&[1.0, 2.0, 3.0, 0.0], &[4, 1]);
    let [states] = Fold::up(&topology).unwrap().run(&graph, [1], |level| {
        let [[a], [b], [c]] = level.children();
        [level.node_rows(digits) + a * 100.0 + b * 10.0 + c]
    });
    assert_eq!(states.to_vec().unwrap(), [1.0, 2.0, 3.0, 312.0]);
}

#[test]
fn separate_folds_take_as_many_steps_as_their_batch() {
    let (mut rng, layer) = (rng(3), Linear::new(&parameters(), "layer", 8, 4).unwrap());
    let cell = Cell::new(move |[left, right]| [layer.apply(concat([left, right])).tanh()]);
    let trees: Vec<_> = (0..64).map(|size| dag(&mut rng, 3 + size / 4, |_| 2)).collect();
    let products = |topologies: &[Topology]| {
        let graph = Graph::inference(&device());
        for topology in topologies {
            _ = Fold::up(topology)
                .unwrap()
                .run(&graph, [4], |level| cell.call(level.children().map(|[h]| h)));
        }
        graph.forward().unwrap();
        graph.last_plan().to_string().lines().filter(|line| line.starts_with("product")).count()
    };
    let batch = Topology::batch(&trees).unwrap();
    let height = batch.topological_levels().unwrap().iter().len();
    assert_eq!([products(&trees), products(&[batch])], [height; 2]);
}

#[test]
fn long_chains_and_empty_graphs_fold() {
    let graph = Graph::inference(&device());
    for nodes in [0, crate::trials(20_000, 1000) as usize] {
        let chain = Topology::from_edges(nodes, (1..nodes).map(|node| (node - 1, node))).unwrap();
        let [depths] =
            Fold::up(&chain).unwrap().run(&graph, [1], |level| [level.children::<1>()[0][0] + 1.0]);
        assert_eq!(depths.shape().unwrap(), [nodes, 1]);
        assert!(depths.to_indices().unwrap().into_iter().eq(1..=nodes));
    }
}

#[test]
fn bad_folds_are_named() {
    let cyclic = Topology::from_edges(3, [(0, 1), (1, 2), (2, 1)]).unwrap();
    assert!(Fold::up(&cyclic).unwrap_err().message().ends_with("the graph has a cycle: 1, 2"));
    let (fold, graph) =
        (Fold::up(&Topology::from_edges(2, [(0, 1)]).unwrap()).unwrap(), Graph::inference(&device()));
    assert_eq!(
        fold.clone().with_types(&[0]).unwrap_err().message(),
        "with_types: there are 1 types, but the graph has 2 nodes"
    );
    assert_eq!(
        failure(fold.run(&graph, [1], |level| level.children::<2>()[0])[0]),
        "children: node 1 has 1 children; expected 2"
    );
    assert_eq!(
        failure(fold.run(&graph, [2], |_| [graph.zeros(&[2])])[0]),
        "fold: part 0 of a level's state is [2]; expected [1, 2]"
    );
    assert_eq!(
        failure(fold.run(&graph, [2], |level| [level.node_rows(graph.zeros(&[3, 2]))])[0]),
        "node_rows: the features are [3, 2], with 3 rows, but the graph has 2 nodes"
    );
}

/// Many small trees over few words, so that subtrees repeat.
fn forest(rng: &mut Rng) -> (Topology, Vec<usize>) {
    let (mut edges, mut roots, mut count) = (Vec::new(), Vec::new(), 0);
    while count < 150 {
        let children = rng.random_range(0..4usize).saturating_sub(1).min(roots.len());
        edges.extend(roots.drain(roots.len() - children..).map(|child| (child, count)));
        roots.push(count);
        count += 1;
    }
    (Topology::from_edges(count, edges).unwrap(), (0..count).map(|_| rng.random_range(0..3)).collect())
}

#[test]
fn repeated_subtrees_are_computed_once() {
    let parameters = parameters();
    let table = parameters.add_table("table", &[3, 4], Init::Normal(1.0)).unwrap();
    let [edge, node] = ["edge", "node"].map(|name| Linear::new(&parameters, name, 8, 4).unwrap());
    let gate = Cell::new(move |[x, h]| [edge.apply(concat([x, h])).sigmoid() * h]);
    for (seed, reduce) in (0..).zip([Reduce::Sum, Reduce::Mean, Reduce::Max, Reduce::Sum]) {
        let ((topology, words), graph) = (forest(&mut rng(seed)), Graph::training(&device(), 1));
        let x = graph.lookup(&table, &words);
        let mut inner = Vec::new();
        let [folded] = Fold::up(&topology).unwrap().run(&graph, [4], |level| {
            let ids = Vec::from_iter(level.nodes().iter().map(|&node| words[node as usize]));
            let (own, [h]) = (
                if seed < 3 { level.node_rows(x) } else { graph.lookup(&table, &ids) },
                level.child_states(),
            );
            let [gated] = gate.call([level.spread(own), h]);
            inner.push(node.apply(concat([own, level.reduce(gated, reduce)])));
            [inner[inner.len() - 1].tanh()]
        });
        let profiler = Profiler::start(graph.device()).unwrap();
        let copy = Graph::inference(graph.device());
        let _ = Fold::up(&topology).unwrap().run(&copy, [4], |level| {
            let own = level.node_rows(copy.lookup(&table, &words));
            [node.apply(concat([own, level.reduce(level.child_states()[0], reduce)]))]
        })[0]
            .to_vec()
            .unwrap();
        let profile = profiler.finish();
        let rows = profile.activities().iter().find(|entry| entry.name == "forward product").unwrap().size;
        assert!(rows < 100, "{rows} rows for 150 nodes");

        let shared = outcome(&parameters, &[], folded);
        let at_input = (seed < 3).then(|| x.gradient().unwrap());
        let plain = recurse(&topology, |id, children| {
            let own = x.select(0, id);
            let gated = children.iter().map(|&(_, h)| gate.call([own, h])[0]);
            let total = match reduce {
                _ if children.is_empty() => graph.zeros(&[4]),
                Reduce::Max => graph.stack(gated, 0).max_axis(0),
                Reduce::Mean => graph.mean(gated),
                _ => graph.sum(gated),
            };
            node.apply(concat([own, total])).tanh()
        });
        assert_close(&shared, &widened(&outcome(&parameters, &[], plain)));
        at_input.into_iter().for_each(|gradient| assert_close(&gradient, &widened(&x.gradient().unwrap())));
        let leaves = Vec::from_iter((0..150).filter(|&id| topology.in_degrees()[id] == 0));
        assert_close(&inner[0].tanh().to_vec().unwrap(), &widened(&plain.take(0, &leaves).to_vec().unwrap()));
    }
}
