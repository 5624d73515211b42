//! Runs one benchmark workload and prints its rate as a line of JSON.

mod gnn;
mod graph;
mod lm;
mod measure;
mod sample;
mod tagger;
mod tree;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::{Args, Parser, ValueEnum};
use dyngrad::{Device, Profiler, WeightType};

use crate::graph::RandomGraph;

/// Times whole steps: recording, batching and forward, and in training backward and update too.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    workload: Workload,
    /// The folder of data sets, for the workloads that read one
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Multiplies the nodes and edges of the random graph
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1000))]
    scale: u16,
    #[command(flatten)]
    sizes: Sizes,
    /// How `serve` stores its weights: float32, bfloat16 or int8
    #[arg(long, value_name = "TYPE", default_value = "float32")]
    weights: WeightType,
    /// Print where the time went, to standard error
    #[arg(long)]
    profile: bool,
    /// Write the profile's events to a file, for Perfetto
    #[arg(long, value_name = "FILE", requires = "profile")]
    trace: Option<PathBuf>,
    /// Where to compute: cpu, gpu, or gpu:N for one of several
    #[arg(long, value_name = "NAME", default_value = "cpu")]
    device: String,
    /// Threads to compute with [default: DYNGRAD_THREADS, or the usable cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
}

/// For `tree`, `tagger` and `serve`.
#[derive(Args, Clone, Copy)]
struct Sizes {
    /// Units of the Tree-LSTM, or of each word LSTM [default: 150 and 200]
    #[arg(long, value_name = "N")]
    hidden: Option<NonZeroUsize>,
    /// Trees or sentences in a training step
    #[arg(long, value_name = "N", default_value = "64")]
    batch: NonZeroUsize,
    /// Trees or sentences in a pass [default: 1280, 640 and 320]
    #[arg(long, value_name = "N")]
    count: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Workload {
    /// A binary Tree-LSTM on DIR/sst/train.txt, in trees a second
    Tree,
    /// A byte and word BiLSTM on DIR/wikiner/dev.txt, in sentences a second
    Tagger,
    /// That tagger, forward only and one sentence at a time
    Serve,
    /// An LSTM language model on the words of DIR/sst/train.txt, in words a second
    Lm,
    /// Two graph convolutions over the whole of a random graph, in epochs a second
    Gcn,
    /// Two graph attention layers over that graph
    Gat,
    /// Two hops of neighbour sampling on a random graph, in target nodes a second
    Sample,
}

fn run(arguments: Arguments) -> anyhow::Result<()> {
    let device = match (Device::named(&arguments.device)?, arguments.threads) {
        (device, Some(threads)) if !device.is_gpu() => Device::cpu_with_threads(threads)?,
        (device, _) => device,
    };
    anyhow::ensure!(
        arguments.weights == WeightType::Float32 || matches!(arguments.workload, Workload::Serve),
        "only serve takes --weights {}, since they cannot be trained",
        arguments.weights
    );
    let data = || arguments.data.as_deref().context("this workload needs --data DIR");
    let graph = || RandomGraph::draw(arguments.scale.into());
    let profiler = arguments.profile.then(|| Profiler::start(&device)).transpose()?;
    let report = match arguments.workload {
        Workload::Tree => tree::run(&device, data()?, arguments.sizes),
        Workload::Tagger => tagger::train(&device, data()?, arguments.sizes),
        Workload::Serve => tagger::serve(&device, data()?, arguments.sizes, arguments.weights),
        Workload::Lm => lm::run(&device, data()?),
        Workload::Gcn => gnn::gcn(&device, &graph()?),
        Workload::Gat => gnn::gat(&device, &graph()?),
        Workload::Sample => sample::run(&graph()?),
    }?;
    if let Some(profile) = profiler.map(Profiler::finish) {
        eprintln!("{profile}");
        arguments.trace.map_or(Ok(()), |path| profile.save_trace(path))?;
    }
    println!("{}", serde_json::to_string(&report)?);
    Ok(())
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
