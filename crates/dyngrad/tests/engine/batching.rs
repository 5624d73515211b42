//! How well plans batch, against the fewest steps that a graph allows.

use dyngrad::nn::{BiRnn, Linear, Lstm};
use dyngrad::{Cell, Device, Expr, Graph, Init, Optimizer, Parameters, Trainer, concat};

use crate::{assert_close, parameters, tuned};

const WIDTH: usize = 8;
const LENGTHS: [usize; 5] = [3, 11, 7, 1, 9];

/// The steps of the last plan that start with `kind`.
fn steps(graph: &Graph, kind: &str) -> usize {
    graph.last_plan().to_string().lines().filter(|line| line.starts_with(kind)).count()
}

/// The products for weights' gradients in the last plan.
fn outer_products(graph: &Graph) -> usize {
    graph.last_plan().to_string().matches("' @ ").count()
}

fn lstm(parameters: &Parameters, name: &str, inputs: usize, width: usize) -> Cell<3, 2> {
    let from_input = Linear::new(parameters, name, inputs, 4 * width).unwrap();
    let from_state = parameters.scope(name).add("recurrent", &[width, 4 * width], Init::Glorot).unwrap();
    let cell = Cell::new(move |[x, h, c]| {
        let [i, f, o, u] = (from_input.apply(x) + h.matmul(&from_state)).chunks();
        let c = i.sigmoid() * u.tanh() + f.sigmoid() * c;
        [o.sigmoid() * c.tanh(), c]
    });
    cell.with_state([false, true, true])
}

fn scan<'g>(cell: &Cell<3, 2>, inputs: impl Iterator<Item = Expr<'g>>, zero: Expr<'g>) -> Vec<Expr<'g>> {
    let step = |[h, c]: &mut [Expr<'g>; 2], x| {
        [*h, *c] = cell.call([x, *h, *c]);
        Some(*h)
    };
    inputs.scan([zero; 2], step).collect()
}

fn bidirectional<'g>(
    [forward, backward]: &[Cell<3, 2>; 2],
    inputs: &[Expr<'g>],
    zero: Expr<'g>,
) -> Vec<Expr<'g>> {
    let (ahead, behind) =
        (scan(forward, inputs.iter().copied(), zero), scan(backward, inputs.iter().rev().copied(), zero));
    ahead.into_iter().zip(behind.into_iter().rev()).map(|(ahead, behind)| concat([ahead, behind])).collect()
}

/// Records a tagger's loss: embeddings, a stack of BiLSTMs, and a classifier at each word.
fn tagger(parameters: &Parameters, layers: usize, width: usize) -> impl Fn(&Graph) -> Expr<'_> + use<> {
    let words = parameters.add_table("words", &[20, 2 * width], Init::Normal(1.0)).unwrap();
    let layer =
        |layer| ["ahead", "behind"].map(|way| lstm(parameters, &format!("{way}{layer}"), 2 * width, width));
    let layers: Vec<_> = (0..layers).map(layer).collect();
    let output = Linear::new(parameters, "output", 2 * width, 3).unwrap();
    move |graph| {
        let zero = graph.zeros(&[width]);
        graph.sum(LENGTHS.into_iter().flat_map(|length| {
            let embedded = (0..length).map(|word| graph.lookup(&words, word).dropout(0.2)).collect();
            let encoded =
                layers.iter().fold(embedded, |inputs: Vec<_>, layer| bidirectional(layer, &inputs, zero));
            encoded.into_iter().map(|h| output.apply(h).cross_entropy(length % 3)).collect::<Vec<_>>()
        }))
    }
}

#[test]
fn stacked_bilstms_take_the_fewest_products_with_or_without_cells() {
    for (layers, compile_cells) in [(1, true), (3, true), (1, false), (3, false)] {
        let parameters = Parameters::new(&tuned(|tuning| tuning.compile_cells = compile_cells), 1);
        let graph = Graph::training(parameters.device(), 1);
        let loss = tagger(&parameters, layers, WIDTH)(&graph);
        graph.forward().unwrap();
        // Each LSTM projects all its inputs at once, then takes a step for each word of the longest sentence.
        assert_eq!(
            steps(&graph, "product"),
            2 * layers * (1 + 11) + 1,
            "{layers} layers, cells {compile_cells}"
        );
        assert_eq!((steps(&graph, "lookup"), steps(&graph, "softmax")), (1, 1));
        if compile_cells {
            assert_eq!(steps(&graph, "map"), 2 * layers * 11 + 1);
        }
        loss.backward().unwrap();
        assert_eq!(outer_products(&graph), 2 * layers * 2 + 1, "one product for each weight's gradient");
    }
}

#[test]
fn the_copies_and_fills_of_stacked_bilstms_do_not_grow_with_the_length() {
    let parameters = parameters();
    let words = parameters.add_table("words", &[500, WIDTH], Init::Normal(1.0)).unwrap();
    let encoder = BiRnn::new(&parameters, "encoder", Lstm::new(), &[WIDTH; 3]).unwrap();
    let output = Linear::new(&parameters, "output", 2 * WIDTH, 3).unwrap();
    let [short, long] = [8, 20].map(|longest| {
        let (graph, mut ids) = (Graph::training(parameters.device(), 1), 0..);
        let loss = graph.sum((1..=longest).map(|length| {
            let states = encoder.run(ids.by_ref().take(length).map(|word| graph.lookup(&words, word)));
            output.apply(graph.stack(states, 0)).square().sum()
        }));
        graph.forward().unwrap();
        let forward = steps(&graph, "copy");
        loss.backward().unwrap();
        [forward, steps(&graph, "copy"), steps(&graph, "fill")]
    });
    assert_eq!(short, long);
}

fn tree_model(parameters: &Parameters) -> impl for<'g> Fn(&'g Graph, &[(usize, usize)]) -> Expr<'g> + use<> {
    let words = parameters.add_table("words", &[8, 2 * WIDTH], Init::Normal(1.0)).unwrap();
    let gates = Linear::new(parameters, "gates", 2 * WIDTH, 5 * WIDTH).unwrap();
    let output = Linear::new(parameters, "output", WIDTH, 3).unwrap();
    let branch = Cell::new(move |[h1, c1, h2, c2]| {
        let [i, o, u, f1, f2] = gates.apply(concat([h1, h2])).chunks();
        let c = i.sigmoid() * u.tanh() + f1.sigmoid() * c1 + f2.sigmoid() * c2;
        [o.sigmoid() * c.tanh(), c]
    });
    // Each pair joins two earlier subtrees. Number 0 stands for a new leaf.
    move |graph, joins| {
        let mut states: Vec<[Expr<'_>; 2]> = Vec::new();
        let mut leaves = (0..).map(|word| graph.lookup(&words, word).chunks());
        for &(left, right) in joins {
            let mut child =
                |index: usize| if index == 0 { leaves.next().unwrap() } else { states[index - 1] };
            let ([h1, c1], [h2, c2]) = (child(left), child(right));
            states.push(branch.call([h1, c1, h2, c2]));
        }
        graph.sum(states.iter().map(|[h, _]| output.apply(*h).cross_entropy(0)))
    }
}

#[test]
fn a_forest_takes_two_steps_for_each_level() {
    let parameters = parameters();
    let (model, graph) = (tree_model(&parameters), Graph::training(parameters.device(), 1));
    let trees: [&[_]; 3] =
        [&[(0, 0), (1, 0), (2, 0), (3, 0)], &[(0, 0), (0, 0), (1, 2)], &[(0, 0), (0, 1), (0, 2)]];
    _ = graph.sum(trees.map(|tree| model(&graph, tree)));
    graph.forward().unwrap();
    assert_eq!((steps(&graph, "product"), steps(&graph, "map")), (4 + 1, 4));
    assert_eq!(graph.last_plan().step_count(), 1 + 2 * 4 + 2 + 2, "{}", graph.last_plan());
}

#[test]
fn repeated_subtrees_are_computed_once() {
    let parameters = parameters();
    let model = tree_model(&parameters);
    let run = |copies: usize| {
        let graph = Graph::training(parameters.device(), 1);
        let loss = graph.sum((0..copies).map(|_| model(&graph, &[(0, 0), (0, 0), (1, 2)])));
        let value = loss.to_scalar().unwrap();
        let forward = graph.last_plan();
        parameters.clear_gradients();
        loss.backward().unwrap();
        let plans = format!("{forward}{}", graph.last_plan());
        let products = plans.lines().filter(|line| line.starts_with("product") || line.starts_with("outer"));
        let sizes: Vec<_> = products
            .flat_map(|line| line.split('[').skip(1))
            .map(|size| size.split('x').next().unwrap().to_owned())
            .collect();
        let gradients = parameters.iter().flat_map(|parameter| parameter.gradient().unwrap());
        (sizes, gradients.chain([value]).map(|value| value / copies as f32).collect::<Vec<_>>())
    };
    let (once, often) = (run(1), run(5));
    assert_eq!(often.0, once.0);
    assert_close(&often.1, &once.1.into_iter().map(f64::from).collect::<Vec<_>>());
}

#[test]
fn plans_print_a_line_for_each_step() {
    let parameters = parameters();
    let graph = Graph::training(parameters.device(), 1);
    let loss = tree_model(&parameters)(&graph, &[(0, 0), (0, 0), (1, 2)]);
    graph.forward().unwrap();
    let forward = graph.last_plan();
    loss.backward().unwrap();
    insta::assert_snapshot!(format!("{forward}\n{}", graph.last_plan()));
}

#[test]
fn a_read_plans_only_the_new_nodes() {
    let parameters = parameters();
    let (cell, graph) = (lstm(&parameters, "lstm", WIDTH, WIDTH), Graph::training(parameters.device(), 1));
    let [mut h, mut c] = [graph.vector(&[0.5; WIDTH]); 2];
    for _ in 0..50 {
        [h, c] = cell.call([h, h, c]);
        h.to_vec().unwrap();
        assert_eq!(graph.last_plan().step_count(), 3);
    }
    h.sum().backward().unwrap();
    assert_eq!((steps(&graph, "outer"), outer_products(&graph)), (1, 2));
}

#[test]
fn inference_reuses_memory_and_computes_released_values_again() {
    let graph = Graph::inference(&tuned(|tuning| tuning.release_above = 0));
    let chain: Vec<_> =
        std::iter::successors(Some(graph.zeros(&[1000])), |&x| Some(x + 1.0)).take(101).collect();
    assert_eq!(chain[100].to_vec().unwrap(), [100.0; 1000]);
    let plan = graph.last_plan().to_string();
    let targets: std::collections::HashSet<_> = plan.lines().map(|line| line.split(' ').nth(1)).collect();
    assert_eq!(targets.len(), 2, "{plan}");
    assert_eq!(chain[40].to_vec().unwrap(), [40.0; 1000]);
    // The nearest fused node before it, and then the eight that the next one absorbed.
    assert_eq!(graph.last_plan().step_count(), 9);
}

#[test]
fn memory_is_also_reused_from_one_read_to_the_next() {
    let graph = Graph::inference(&tuned(|tuning| tuning.release_above = 0));
    let (mut state, mut targets) = (graph.zeros(&[1000]), std::collections::HashSet::new());
    for _ in 0..100 {
        state += 1.0;
        graph.forward().unwrap();
        targets.extend(graph.last_plan().to_string().split(' ').nth(1).map(String::from));
    }
    assert_eq!((targets.len(), state.to_vec().unwrap()), (2, vec![100.0; 1000]));
}

#[test]
fn a_decoder_reuses_memory_without_computing_its_state_twice() {
    let graph = Graph::inference(&tuned(|tuning| tuning.release_above = 10_000));
    let (mut state, mut targets) = (graph.zeros(&[1000]), std::collections::HashSet::new());
    for step in 1..=200 {
        state += 1.0;
        assert_eq!(state.sum().to_scalar().unwrap(), 1000.0 * step as f32);
        assert_eq!(graph.last_plan().step_count(), 2);
        targets.extend(graph.last_plan().to_string().split(' ').nth(1).map(String::from));
    }
    assert!(targets.len() < 50, "{}", targets.len());
}

#[test]
fn losses_are_bit_identical_on_any_number_of_threads() {
    let losses = |threads| {
        let parameters = Parameters::new(&Device::cpu_with_threads(threads).unwrap(), 5);
        let model = tagger(&parameters, 2, 100);
        let mut trainer = Trainer::new(&parameters, Optimizer::adam(0.01)).with_clipping(1.0);
        [(); 4].map(|()| {
            let graph = trainer.graph();
            let loss = model(&graph);
            loss.backward().and_then(|()| trainer.step()).and_then(|()| loss.to_scalar()).unwrap().to_bits()
        })
    };
    assert_eq!([2, 3, 16, 64].map(losses), [losses(1); 4]);
}
