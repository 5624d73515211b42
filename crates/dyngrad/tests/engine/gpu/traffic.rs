//! Launches and transfers for each training step.

use dyngrad::host::testing::{Traffic, traffic};
use dyngrad::nn::{BiRnn, Gcn, Gru, Linear, Lstm, SimpleRnn, Unit};
use dyngrad::{Cell, Device, Expr, Graph, Init, Optimizer, Parameters, Reduce, Trainer, concat};
use rand::RngExt;

use super::gpu;
use crate::{models, multigraph, rng};

const WIDTH: usize = 16;
const WORDS: usize = 500;

/// What the second of two steps costs. The first uploads the model.
fn cost_of_a_step(parameters: &Parameters, mut loss_of: impl FnMut(&Graph) -> Expr<'_>) -> Traffic {
    let mut trainer = Trainer::new(parameters, Optimizer::adagrad(0.05));
    let [before, after] = [(); 2].map(|()| {
        let graph = trainer.graph();
        let loss = loss_of(&graph);
        loss.backward().unwrap();
        trainer.step().unwrap();
        traffic(parameters.device()).unwrap()
    });
    Traffic {
        launches: after.launches - before.launches,
        uploads: after.uploads - before.uploads,
        uploaded_bytes: after.uploaded_bytes - before.uploaded_bytes,
        waits: after.waits - before.waits,
        downloads: after.downloads - before.downloads,
        downloaded_bytes: after.downloaded_bytes - before.downloaded_bytes,
        ..after
    }
}

/// The benchmark's Tree-LSTM, on trees of one `height` and many shapes.
fn forest(device: &Device, trees: usize, height: usize) -> Traffic {
    let (parameters, mut rng) = (Parameters::new(device, 1), rng(1));
    let words = parameters.add_table("words", &[WORDS, 2 * WIDTH], Init::Normal(1.0)).unwrap();
    let gates = Linear::new(&parameters, "gates", 2 * WIDTH, 5 * WIDTH).unwrap();
    let output = Linear::new(&parameters, "output", WIDTH, 5).unwrap();
    let branch = Cell::new(move |[h1, c1, h2, c2]| {
        let [i, o, u, f1, f2] = gates.apply(concat([h1, h2])).chunks();
        let c = i.sigmoid() * u.tanh() + f1.sigmoid() * c1 + f2.sigmoid() * c2;
        [o.sigmoid() * c.tanh(), c]
    });
    cost_of_a_step(&parameters, |graph| {
        let mut losses = Vec::new();
        for _ in 0..trees {
            let mut leaf = || (graph.lookup(&words, rng.random_range(0..WORDS)).chunks(), rng.random());
            _ = (0..height).fold(leaf().0, |[h1, c1], level| {
                let ([h2, c2], is_left) = leaf();
                let [h, c] = branch.call(if is_left { [h1, c1, h2, c2] } else { [h2, c2, h1, c1] });
                losses.push(output.apply(h).cross_entropy(level % 5));
                [h, c]
            });
        }
        graph.sum(losses)
    })
}

#[test]
fn launches_grow_with_the_height_of_trees_and_not_with_their_number() {
    let device = gpu();
    let costs =
        [(128, 3), (1024, 3), (128, 6), (128, 12)].map(|(trees, height)| forest(&device, trees, height));
    let [few, many, taller, tallest] = costs.map(|cost| cost.launches);
    // A sum, or a weight's gradient, over many rows takes a second launch. None takes a third.
    assert!(many <= few + few / 4, "{costs:#?}");
    assert!(few + 4 * 3 <= taller && tallest <= few + 16 * 9, "{costs:#?}");
    // Up go the two plans, the request for the norm and the update. The norm comes down meanwhile.
    assert!(costs.iter().all(|cost| (cost.uploads, cost.downloads, cost.waits) == (4, 1, 0)), "{costs:#?}");
    assert!(costs.iter().all(|cost| cost.downloaded_bytes < 1000), "{costs:#?}");
}

/// The launches for each position of a bidirectional layer, forward and backward together.
fn launches_of_a_position(unit: impl Unit) -> u64 {
    let [short, long] = [8, 24].map(|longest| {
        let parameters = Parameters::new(&gpu(), 1);
        let words = parameters.add_table("words", &[WORDS, WIDTH], Init::Normal(1.0)).unwrap();
        let encoder = BiRnn::new(&parameters, "encoder", unit, &[WIDTH; 3]).unwrap();
        cost_of_a_step(&parameters, |graph| {
            let mut ids = 0..;
            graph.sum((1..=longest).map(|length| {
                let states = encoder.run(ids.by_ref().take(length).map(|word| graph.lookup(&words, word)));
                graph.stack(states, 0).square().sum()
            }))
        })
    });
    // Two layers. Rounding down leaves room for the sums over many rows that take a second launch.
    (long.launches - short.launches) / (2 * 16)
}

#[test]
fn both_directions_of_a_recurrent_step_take_one_launch_for_each_product() {
    let launches = [
        launches_of_a_position(Lstm::new()),
        launches_of_a_position(SimpleRnn::default()),
        launches_of_a_position(Gru::new().with_reset_after()),
        launches_of_a_position(Gru::new()),
    ];
    assert_eq!(launches, [2, 2, 2, 4]);
}

#[test]
fn the_benchmarks_take_few_launches_and_never_wait() {
    for make in [models::tagger, models::tree] {
        let parameters = Parameters::new(&gpu(), 1);
        let model = make(&parameters, 4);
        let cost =
            cost_of_a_step(&parameters, |graph| graph.sum((0..256).map(|example| model(graph, example))));
        assert!(cost.launches <= 800 && cost.waits == 0, "{cost:#?}");
    }
}

#[test]
fn a_topology_is_sent_once() {
    let (parameters, edges) = (Parameters::new(&gpu(), 1), 40_000);
    let topology = multigraph(&mut rng(1), [50, 50, edges]);
    let features = parameters.add("features", &[50, 4], Init::Normal(1.0)).unwrap();
    let layer = Gcn::new(&parameters, "layer", 4, 3).unwrap();
    let cost = cost_of_a_step(&parameters, |graph| {
        layer.apply(&topology, graph.parameter(&features)).aggregate(&topology, Reduce::Mean).square().sum()
    });
    assert!(cost.uploaded_bytes < edges as u64, "{cost:#?}");
}

#[test]
fn the_parts_of_a_concatenation_share_a_launch() {
    let [few, many] = [10, 60].map(|parts| {
        let parameters = Parameters::new(&gpu(), 1);
        let table = parameters.add_table("table", &[parts, 3], Init::Normal(1.0)).unwrap();
        cost_of_a_step(&parameters, |graph| {
            graph.concat((0..parts).map(|part| graph.lookup(&table, part)), 0).cross_entropy(0)
        })
    });
    assert_eq!(few.launches, many.launches);
}
