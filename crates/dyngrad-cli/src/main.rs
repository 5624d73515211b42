//! The `dyngrad` command.

mod arguments;
mod graphs;
mod input;
mod inspect;
mod lm;
mod metrics;
mod model_dir;
mod pretrained;
mod progress;
mod report;
mod saved;
mod tagger;
mod training;
mod tree;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Result;
use arguments::{Arguments, Command, TableFlags, Task};
use clap::Parser;
use dyngrad::{Device, Profiler};
use input::Reading;
use report::Report;

fn run(arguments: &Arguments) -> Result<()> {
    let device =
        arguments.threads.map_or_else(Device::cpu, |threads| Device::cpu_with_threads(threads.into()))?;
    let profiler = arguments.profile.then(|| Profiler::start(&device)).transpose()?;
    let report = perform(&device, arguments)?;
    let profile = profiler.map(Profiler::finish).inspect(|profile| progress::note(&profile.to_string()));
    // First, so that a trace which cannot be written does not cost the result.
    print(&if arguments.json { report.json() } else { report.text() })?;
    profile.zip(arguments.trace.as_ref()).map_or(Ok(()), |(profile, path)| Ok(profile.save_trace(path)?))
}

fn perform(device: &Device, arguments: &Arguments) -> Result<Report> {
    let reading = Reading {
        format: arguments.format,
        tag_column: arguments.tag_column,
        tables: &TableFlags::default(),
        part: None,
    };
    match &arguments.command {
        Command::Train { task: Task::Tree(options) } => tree::train(device, options, reading),
        Command::Train { task: Task::Tagger(options) } => tagger::train(device, options, reading),
        Command::Train { task: Task::Lm(options) } => lm::train(device, options, reading),
        Command::Train { task: Task::Node(options) } => graphs::train_nodes(device, options, reading),
        Command::Train { task: Task::Graph(options) } => graphs::train_graphs(device, options, reading),
        Command::Eval { model, path, part, tables } => {
            saved::load(device, model)?.eval(path, Reading { tables, part: *part, ..reading })
        }
        Command::Predict { model, path, sampling, tables } => {
            saved::load(device, model)?.predict(path, Reading { tables, ..reading }, sampling)
        }
        Command::Inspect { path, tables } => inspect::describe(device, path, Reading { tables, ..reading }),
    }
}

fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
        // A reader such as `head` has seen all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.map_err(|error| anyhow::anyhow!("standard output: {error}")),
    }
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            progress::note(&format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
