//! Sizes at which a kernel takes other tiles, or several launches, or leaves the work to the host.

use dyngrad::nn::{BiRnn, Gru};
use dyngrad::{AttentionOptions, Graph, Init, Parameters, Reduce, Topology};

use super::{assert_agrees, cpu, gpu, limited};
use crate::{is_close, multigraph, rng, widened};

#[test]
fn products_of_every_tile_and_depth() {
    let device = gpu();
    for [rows, depth, width] in
        [[3, 70_000, 5], [60, 40, 250], [250, 19, 380], [1500, 3, 1400], [40_000, 2, 3], [37, 45, 130]]
    {
        assert_agrees(&device, &[&[rows, depth], &[depth, width], &[width]], |x| x[0].affine(x[1], x[2]));
    }
    assert_agrees(&device, &[&[2, 3, 20_000], &[2, 20_000, 2]], |x| x[0].matmul(x[1]));
}

#[test]
fn several_products_share_a_launch_with_their_gates() {
    for (unit, units) in [(Gru::new(), 5), (Gru::new().with_reset_after(), 70)] {
        let [expected, actual] = [cpu(), gpu()].map(|device| {
            let (parameters, graph) = (Parameters::new(&device, 1), Graph::training(&device, 1));
            let words = parameters.add_table("words", &[40, 3], Init::Normal(1.0)).unwrap();
            let encoder = BiRnn::new(&parameters, "encoder", unit, &[3, units]).unwrap();
            let loss = graph.sum((1..=20).map(|length| {
                let states =
                    encoder.run((length..length + length % 6 + 1).map(|word| graph.lookup(&words, word)));
                graph.stack(states, 0).square().sum()
            }));
            loss.backward().unwrap();
            let gradients = parameters.iter().map(|parameter| parameter.gradient().unwrap());
            Vec::from_iter(gradients.chain([loss.to_vec().unwrap()]))
        });
        for (position, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
            assert!(is_close(actual, &widened(expected), 3e-5), "{unit:?}: array {position}");
        }
    }
}

#[test]
fn long_axes() {
    let device = gpu();
    for width in [33, 3000, 100_000] {
        let shapes: [&[usize]; 1] = [&[3, width]];
        assert_agrees(&device, &shapes, |x| x[0].softmax() * width as f32 + x[0].log_softmax());
        assert_agrees(&device, &shapes, |x| x[0].cross_entropy([0, 7, width - 1]) + x[0].logsumexp());
        assert_agrees(&device, &shapes, |x| x[0].max_axis(1) - x[0].min_axis(1) + x[0].mean_axis(1));
        assert_agrees(&device, &[&[width, 3]], |x| x[0].max_axis(0) + x[0].sum_axis(0));
    }
    for len in [300, 9000] {
        assert_agrees(&device, &[&[len, 2]], |x| x[0].sort(0) + x[0].cumsum(0));
    }
}

#[test]
fn rows_that_overlap_in_part() {
    for (size, step) in [(5, 1), (6, 4), (90, 1)] {
        assert_agrees(&gpu(), &[&[200, 3]], |x| x[0].windows(0, size, step));
        assert_agrees(&gpu(), &[&[2, 200]], |x| x[0].windows(1, size, step));
    }
}

#[test]
fn attention_in_several_rounds() {
    let shapes: [&[usize]; 3] = [&[90, 4], &[100, 4], &[100, 2]];
    assert_agrees(&limited(18, 1), &shapes, |x| {
        let short = x[0].slice(0, ..3).causal_attention(x[1].slice(0, ..5), x[2].slice(0, ..5), 2);
        x[0].graph().concat([short, x[0].causal_attention(x[1], x[2], 2)], 0)
    });
}

#[test]
fn hubs_and_wide_messages() {
    let (device, count) = (gpu(), 70_000);
    let star = &Topology::from_edges(count, (0..count).map(|node| (node, node / (count - 2)))).unwrap();
    for reduce in [Reduce::Sum, Reduce::Max, Reduce::Min] {
        assert_agrees(&device, &[&[count, 2], &[count]], |x| {
            (x[0].at_sources(star) * x[1].at_edges(star)).reduce(reduce)
        });
    }
    assert_agrees(&device, &[&[count, 1]], |x| {
        (x[0].greater(0.0) * 2.0 - 1.0).with_gradient_of(x[0]).aggregate(star, Reduce::Product)
    });
    assert_agrees(&device, &[&[count, 2]], |x| x[0].edge_softmax(star) * 100.0);
    let small = &multigraph(&mut rng(1), [4, 4, 600]);
    assert_agrees(&device, &[&[4, 700], &[4]], |x| {
        (x[0].at_sources(small) * x[1].at_targets(small)).reduce(Reduce::Sum)
    });
}

#[test]
fn arrays_may_cross_pages() {
    let (device, topology) = (limited(14, 8), &multigraph(&mut rng(1), [150, 150, 400]));
    assert_agrees(&device, &[&[150, 120], &[120, 9]], |x| {
        x[0].matmul(x[1]).tanh().aggregate(topology, Reduce::Sum)
    });
    assert!(dyngrad::host::testing::traffic(&device).unwrap().reserved_bytes > 2 * (4 << 14));
}

#[test]
fn every_kind_of_address_reaches_later_pages() {
    let (device, topology) = (limited(12, 13), &multigraph(&mut rng(1), [30, 30, 200]));
    let ballast = Parameters::new(&device, 1).add("ballast", &[5 << 12], Init::Zeros).unwrap();
    dyngrad::Graph::inference(&device).parameter(&ballast).sum().to_scalar().unwrap();
    assert_agrees(&device, &[&[30, 8], &[30, 30]], |x| {
        let (graph, rows) = (x[0].graph(), Vec::from_iter((0..30).map(|row| row * row % 30)));
        let options =
            AttentionOptions::new(2).with_mask(x[1].greater(-1.0)).with_bias(x[1]).with_dropout(0.2);
        let mixed = graph.stack(rows.iter().map(|&row| [x[0], x[0].tanh()][row % 2].select(0, row)), 0);
        mixed
            .attention_with(x[0], x[0], options)
            .aggregate(topology, Reduce::Max)
            .aggregate(topology, Reduce::Sum)
    });
}

#[test]
fn more_threads_than_one_line_of_a_grid_holds() {
    let (graph, side) = (dyngrad::Graph::inference(&gpu()), 2903);
    let ramp: Vec<_> = (0..side).map(|at| at as f32).collect();
    let sums = graph.input(&ramp, &[side, 1]) * side as f32 + graph.vector(&ramp);
    assert!(sums.to_vec().unwrap().into_iter().eq((0..side * side).map(|at| at as f32)));
}
