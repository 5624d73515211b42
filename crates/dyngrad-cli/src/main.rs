//! The `dyngrad` command.

mod arguments;
mod chart;
mod model_dir;
mod progress;
mod report;
mod tree;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Result;
use arguments::{Arguments, Command, Task};
use clap::Parser;
use dyngrad::Device;
use report::Report;

fn run(arguments: &Arguments) -> Result<Report> {
    let device =
        arguments.threads.map_or_else(Device::cpu, |threads| Device::cpu_with_threads(threads.into()))?;
    let format = arguments.format.map(Into::into);
    match &arguments.command {
        Command::Train { task: Task::Tree(options) } => tree::train(&device, options, format),
        Command::Eval { model, path } => tree::eval(&device, model, path, format),
        Command::Predict { model, path } => tree::predict(&device, model, path, format),
        Command::Inspect { path } if path.is_dir() => tree::inspect_model(&device, path),
        Command::Inspect { path } => tree::inspect_data(path, format),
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
    let arguments = Arguments::parse();
    match run(&arguments)
        .and_then(|report| print(&if arguments.json { report.json() } else { report.text() }))
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            progress::note(&format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
