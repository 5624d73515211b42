//! What the engine costs for each node, on vectors so short that the arithmetic does not count.
//!
//! `cargo bench -p dyngrad`

use std::time::Instant;

use dyngrad::nn::{Linear, Lstm, Rnn, State};
use dyngrad::{Device, Expr, Graph, Parameters, Result};

const WIDTH: usize = 4;
const TRIALS: usize = 7;

/// One step of a gated recurrence, in plain operations.
fn step<'g>(layer: &Linear, state: Expr<'g>) -> Expr<'g> {
    let [gate, update] = layer.apply(state).chunks();
    gate.sigmoid() * update.tanh() + state
}

/// Prints the best time for each node of recording, forward and backward.
fn measure(name: &str, device: &Device, record: impl Fn(&Graph) -> Result<Expr<'_>>) -> Result<()> {
    let (mut best, mut nodes) = ([f64::INFINITY; 3], 0);
    for _ in 0..TRIALS {
        let (graph, start) = (Graph::training(device, 1), Instant::now());
        let loss = record(&graph)?;
        let recorded = Instant::now();
        graph.forward()?;
        let computed = Instant::now();
        loss.backward()?;
        let times = [recorded - start, computed - recorded, computed.elapsed()];
        nodes = graph.node_count();
        for (best, time) in best.iter_mut().zip(times) {
            *best = best.min(time.as_nanos() as f64 / nodes as f64);
        }
    }
    println!("{name:<24} {nodes:>8} {:>7.0} {:>8.0} {:>9.0}", best[0], best[1], best[2]);
    Ok(())
}

fn main() -> Result<()> {
    let device = Device::cpu_with_threads(1)?;
    let layer = Linear::new(&Parameters::new(&device, 1), "layer", WIDTH, 2 * WIDTH)?;
    let lstm = Rnn::new(&Parameters::new(&device, 1), "lstm", Lstm::new(), &[WIDTH, WIDTH])?;
    println!("{:<24} {:>8} {:>7} {:>8} {:>9}", "ns for each node", "nodes", "record", "forward", "backward");
    for length in [30, 2000] {
        measure("64 sequences", &device, |graph| {
            let sequence = |_| (0..length).fold(graph.zeros(&[WIDTH]), |state, _| step(&layer, state));
            Ok(graph.sum((0..64).map(sequence)).sum())
        })?;
    }
    for length in [1000, 10_000, 100_000] {
        measure("a read after each step", &device, |graph| {
            let read = |state, _| Ok(step(&layer, state)).and_then(|next| next.to_vec().map(|_| next));
            Ok((0..length).try_fold(graph.zeros(&[WIDTH]), read)?.sum())
        })?;
    }
    for length in [1000, 10_000, 100_000] {
        measure("the same with an LSTM", &device, |graph| {
            let mut state = lstm.step(&State::new(graph), graph.ones(&[WIDTH]));
            for _ in 1..length {
                state.output().to_vec()?;
                state = lstm.step(&state, state.output());
            }
            Ok(state.output().sum())
        })?;
    }
    Ok(())
}
