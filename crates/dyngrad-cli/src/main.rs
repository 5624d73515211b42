//! The `dyngrad` command.

mod arguments;
mod exported;
mod graphs;
mod input;
mod inspect;
mod job;
mod links;
mod lm;
mod loading;
mod metrics;
mod model_dir;
mod out_folder;
mod output;
mod predictions;
mod pretrained;
mod progress;
mod report;
mod saved;
mod tagger;
mod training;
mod tree;
mod weights_file;

use std::process::ExitCode;

use anyhow::Result;
use arguments::{Arguments, Command, LinkQuery, TableFlags, Task, flag_for};
use clap::Parser;
use dyngrad::{Device, Profiler, Ranks, host};
use input::{ReadOptions, WordForms};
use out_folder::FolderLock;
use report::Report;

fn run(arguments: &Arguments, ranks: &Ranks) -> Result<()> {
    let device =
        host::devices::chosen_device(arguments.device.as_deref(), arguments.threads.map(usize::from))?;
    let profiler = arguments.profile.then(|| Profiler::start(&device)).transpose()?;
    let report = perform(&device, ranks, arguments)?;
    if ranks.rank() > 0 {
        return Ok(());
    }
    let profile = profiler.map(Profiler::finish).inspect(|profile| progress::note(&profile.to_string()));
    // First, so that a trace which cannot be written does not cost the result.
    if let Some(report) = report {
        let text = if arguments.json { report.json() } else { report.text() };
        output::print(|out| out.write_all(text.as_bytes()))?;
    }
    profile.zip(arguments.trace.as_ref()).map_or(Ok(()), |(profile, path)| Ok(profile.save_trace(path)?))
}

/// `run` has no report, as it prints its answers as it goes.
fn perform(device: &Device, ranks: &Ranks, arguments: &Arguments) -> Result<Option<Report>> {
    let reading = ReadOptions {
        format: arguments.format,
        flags: &arguments.layout,
        tables: &TableFlags::default(),
        part: None,
        spelling: WordForms::default(),
    };
    let report = match &arguments.command {
        Command::Train { task } => train(device, ranks, task, reading),
        Command::Eval { model, path, part, tables } => {
            let reading = ReadOptions { tables, part: *part, spelling: loading::spelling(model), ..reading };
            loading::load(device, model)?.eval(path, reading)
        }
        Command::Predict { model, path, extras, sampling, links, tables } => {
            let reading = ReadOptions { tables, spelling: loading::spelling(model), ..reading };
            let model = loading::load(device, model)?;
            match *links == LinkQuery::default() {
                true => model.predict(path, reading, *extras, sampling),
                false => model.predict_links(path, reading, *extras, links),
            }
        }
        Command::Run { file } => return exported::run(device, file).map(|()| None),
        Command::Inspect { path, tables } => {
            inspect::describe(device, path, ReadOptions { tables, ..reading })
        }
    };
    report.map(Some)
}

fn train(device: &Device, ranks: &Ranks, task: &Task, mut reading: ReadOptions) -> Result<Report> {
    let (options, out) = (task.common(), task.common().out.as_deref());
    let _lock = out
        .filter(|_| ranks.rank() == 0)
        .map(|out| FolderLock::acquire(out, options, task.folds()))
        .transpose()?;
    reading.spelling = out.filter(|_| options.resume).map(loading::spelling).unwrap_or_default();
    match task {
        Task::Tree(options) => tree::train(device, ranks, options, reading),
        Task::Tagger(options) => tagger::train(device, ranks, options, reading),
        Task::Lm(options) => lm::train(device, ranks, options, reading),
        Task::Node(options) => graphs::train_nodes(device, ranks, options, reading),
        Task::Graph(options) => graphs::train_graphs(device, ranks, options, reading),
        Task::Link(options) => links::train(device, ranks, options, reading),
    }
}

/// Rank 0 reports every rank's failure, before any ends and has `mpirun` kill the rest.
fn run_as_rank(arguments: &Arguments, ranks: &Ranks) -> ExitCode {
    if ranks.rank() > 0 {
        progress::silence();
    }
    match run(arguments, ranks) {
        Ok(()) => {
            host::devices::leave(ranks, "").map_or_else(|error| fail(&error.into()), |()| ExitCode::SUCCESS)
        }
        Err(error) => {
            let status = fail(&error);
            _ = host::devices::leave(ranks, &message(&error));
            status
        }
    }
}

/// An error and its causes, with a flag for any setting that a reader asks for.
fn message(error: &anyhow::Error) -> String {
    let causes = error.chain().map(|cause| match cause.downcast_ref::<dyngrad_data::Error>() {
        Some(of_reader) => of_reader.message(flag_for),
        None => cause.to_string(),
    });
    causes.collect::<Vec<_>>().join(": ")
}

fn fail(error: &anyhow::Error) -> ExitCode {
    progress::note(&format!("error: {}", message(error)));
    ExitCode::FAILURE
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let ranks =
        if matches!(arguments.command, Command::Train { .. }) { job::join() } else { Ok(Ranks::alone()) };
    ranks.map_or_else(|error| fail(&error), |ranks| run_as_rank(&arguments, &ranks))
}
