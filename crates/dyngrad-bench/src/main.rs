//! Runs one benchmark workload and prints its rate as a line of JSON.

mod lm;
mod measure;
mod tagger;
mod tree;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use dyngrad::Device;

/// Times whole steps: recording, batching and forward, and in training backward and update too.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    workload: Workload,
    /// The folder of data sets
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Threads to compute with [default: DYNGRAD_THREADS, or the usable cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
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
}

fn run(arguments: Arguments) -> anyhow::Result<()> {
    let device = arguments.threads.map_or_else(Device::cpu, Device::cpu_with_threads)?;
    let workload = match arguments.workload {
        Workload::Tree => tree::run,
        Workload::Tagger => tagger::train,
        Workload::Serve => tagger::serve,
        Workload::Lm => lm::run,
    };
    let report = workload(&device, &arguments.data)?;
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
