//! The `dyngrad` command.

mod arguments;
mod graphs;
mod input;
mod inspect;
mod job;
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
use dyngrad::{Device, Profiler, Ranks, internal};
use input::Reading;
use report::Report;

fn run(arguments: &Arguments, ranks: &Ranks) -> Result<()> {
    let device = internal::chosen_device(arguments.device.as_deref(), arguments.threads.map(usize::from))?;
    let profiler = arguments.profile.then(|| Profiler::start(&device)).transpose()?;
    let report = perform(&device, ranks, arguments)?;
    if ranks.rank() > 0 {
        return Ok(());
    }
    let profile = profiler.map(Profiler::finish).inspect(|profile| progress::note(&profile.to_string()));
    // First, so that a trace which cannot be written does not cost the result.
    print(&if arguments.json { report.json() } else { report.text() })?;
    profile.zip(arguments.trace.as_ref()).map_or(Ok(()), |(profile, path)| Ok(profile.save_trace(path)?))
}

fn perform(device: &Device, ranks: &Ranks, arguments: &Arguments) -> Result<Report> {
    let reading = Reading {
        format: arguments.format,
        tag_column: arguments.tag_column,
        tables: &TableFlags::default(),
        part: None,
    };
    match &arguments.command {
        Command::Train { task: Task::Tree(options) } => tree::train(device, ranks, options, reading),
        Command::Train { task: Task::Tagger(options) } => tagger::train(device, ranks, options, reading),
        Command::Train { task: Task::Lm(options) } => lm::train(device, ranks, options, reading),
        Command::Train { task: Task::Node(options) } => graphs::train_nodes(device, ranks, options, reading),
        Command::Train { task: Task::Graph(options) } => {
            graphs::train_graphs(device, ranks, options, reading)
        }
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

/// Rank 0 reports every rank's failure, before any ends and has `mpirun` kill the rest.
fn run_as_rank(arguments: &Arguments, ranks: &Ranks) -> ExitCode {
    if ranks.rank() > 0 {
        progress::silence();
    }
    match run(arguments, ranks) {
        Ok(()) => internal::leave(ranks, "").map_or_else(|error| fail(&error.into()), |()| ExitCode::SUCCESS),
        Err(error) => {
            let status = fail(&error);
            _ = internal::leave(ranks, &format!("{error:#}"));
            status
        }
    }
}

fn fail(error: &anyhow::Error) -> ExitCode {
    progress::note(&format!("error: {error:#}"));
    ExitCode::FAILURE
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let ranks =
        if matches!(arguments.command, Command::Train { .. }) { job::join() } else { Ok(Ranks::alone()) };
    ranks.map_or_else(|error| fail(&error), |ranks| run_as_rank(&arguments, &ranks))
}
