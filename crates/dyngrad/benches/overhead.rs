//! What the engine costs beside the arithmetic: time for each node as graphs grow, and memory as training goes on.
//!
//! `cargo bench -p dyngrad`

use dyngrad::nn::{Linear, Lstm, Rnn, State};
use dyngrad::{Device, Expr, Graph, Init, Optimizer, Parameters, Profiler, Result, Trainer};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const WIDTH: usize = 4;
const TRIALS: usize = 7;
const WORDS: usize = 1000;

/// One step of a gated recurrence, in plain operations.
fn step<'g>(layer: &Linear, state: Expr<'g>) -> Expr<'g> {
    let [gate, update] = layer.apply(state).chunks();
    gate.sigmoid() * update.tanh() + state
}

/// Prints the best time for each node of recording and of planning each pass.
fn measure(name: &str, device: &Device, record: impl Fn(&Graph) -> Result<Expr<'_>>) -> Result<()> {
    let (mut best, mut nodes) = ([f64::INFINITY; 3], 0);
    for _ in 0..TRIALS {
        let profiler = Profiler::start(device)?;
        let graph = Graph::training(device, 1);
        record(&graph)?.backward()?;
        nodes = graph.node_count();
        let profile = profiler.finish();
        for (best, name) in best.iter_mut().zip(["recording", "forward planning", "backward planning"]) {
            let entries = profile.activities().iter().filter(|entry| entry.name == name);
            *best = best.min(entries.map(|entry| entry.seconds).sum::<f64>() * 1e9 / nodes as f64);
        }
    }
    println!("{name:<24} {nodes:>8} {:>7.0} {:>8.0} {:>9.0}", best[0], best[1], best[2]);
    Ok(())
}

/// Trains on batches of ever-changing shapes, and prints the process's memory as it goes.
fn watch_memory(device: &Device) -> Result<()> {
    let parameters = Parameters::new(device, 1);
    let words = parameters.add_table("words", &[WORDS, 32], Init::Glorot)?;
    let lstm = Rnn::new(&parameters, "lstm", Lstm::new(), &[32, 64])?.with_dropout(0.1, 0.1);
    let output = Linear::new(&parameters, "output", 64, 5)?;
    let mut trainer = Trainer::new(&parameters, Optimizer::adam(0.001));
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    for step in 1..=10_000 {
        let graph = trainer.graph();
        let losses = (0..random.random_range(1..=16)).map(|label: usize| {
            let inputs =
                (0..random.random_range(1..40)).map(|_| graph.lookup(&words, random.random_range(0..WORDS)));
            output.apply(graph.stack(lstm.run(inputs), 0).mean_axis(0)).cross_entropy(label % 5)
        });
        graph.sum(losses).backward()?;
        trainer.step()?;
        if [100, 1000, 3000, 10_000].contains(&step) {
            let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
            let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
            println!("memory after {step:>5} steps: {}", resident.map_or("known on Linux only", str::trim));
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let device = Device::cpu_with_threads(1)?;
    watch_memory(&device)?;
    let layer = Linear::new(&Parameters::new(&device, 1), "layer", WIDTH, 2 * WIDTH)?;
    let lstm = Rnn::new(&Parameters::new(&device, 1), "lstm", Lstm::new(), &[WIDTH, WIDTH])?;
    println!("{:<24} {:>8} {:>7} {:>8} {:>9}", "ns for each node", "nodes", "record", "forward", "backward");
    for length in [30, 300, 3000] {
        measure("64 sequences", &device, |graph| {
            let sequence = |_| (0..length).fold(graph.zeros(&[WIDTH]), |state, _| step(&layer, state));
            Ok(graph.sum((0..64).map(sequence)).sum())
        })?;
    }
    for length in [30, 300, 3000] {
        measure("64 LSTM sequences", &device, |graph| {
            let last = |_| lstm.run(vec![graph.ones(&[WIDTH]); length])[length - 1];
            Ok(graph.sum((0..64).map(last)).sum())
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
