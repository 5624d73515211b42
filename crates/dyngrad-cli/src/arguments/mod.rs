//! The command line.

mod graphs;
mod links;
mod reading;
mod tasks;
mod train;
mod values;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, value_parser};
pub use graphs::{
    Architecture, Blanks, DataOptions, FeatureOptions, GraphOptions, KeyColumns, NodeOptions, PartName,
    Scaling, TableFlags, TargetKind,
};
pub use links::{LinkOptions, LinkQuery};
pub use reading::{LayoutFlags, flag_for};
pub use tasks::Task;
pub use train::{LmOptions, TaggerOptions, TextOptions, TrainOptions, TreeOptions};
pub use values::{DEEPEST, DataFormat, Format, OptimizerName, WIDEST};

/// Trains and applies neural networks over trees, sentences and graphs.
#[derive(Parser)]
#[command(name = "dyngrad", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print the result as one line of JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// The format of the data [default: recognised from its content]
    #[arg(long, global = true, ignore_case = true)]
    pub format: Option<Format>,
    /// Where to compute: cpu, gpu, or gpu:N for one of several [default: DYNGRAD_DEVICE, or cpu]
    #[arg(long, global = true, value_name = "NAME", value_parser = device_name)]
    pub device: Option<String>,
    /// Threads to compute with [default: DYNGRAD_THREADS, or the usable cores]
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Print where the time went, to standard error
    #[arg(long, global = true)]
    pub profile: bool,
    /// Write the profile's events to a file, for Perfetto
    #[arg(long, global = true, value_name = "FILE", requires = "profile")]
    pub trace: Option<PathBuf>,
    #[command(flatten)]
    pub layout: LayoutFlags,
}

fn device_name(name: &str) -> dyngrad::Result<String> {
    dyngrad::host::devices::gpu_number(name).map(|_| name.into())
}

#[derive(Subcommand)]
pub enum Command {
    /// Train a model
    Train {
        #[command(subcommand)]
        task: Box<Task>,
    },
    /// Measure a saved model on labelled data, or a language model on text
    Eval {
        /// The folder that `train --out` wrote
        #[arg(value_name = "MODEL_DIR")]
        model: PathBuf,
        /// The examples to score: a file, a folder of graph data, or - for standard input
        path: PathBuf,
        /// The nodes, edges or graphs to score [default: test if the data has a split, and otherwise all]
        #[arg(long, ignore_case = true)]
        part: Option<PartName>,
        #[command(flatten)]
        tables: TableFlags,
    },
    /// Label trees, nodes or graphs, tag sentences, predict links, or continue prompts with a saved model
    Predict {
        /// The folder that `train --out` wrote
        #[arg(value_name = "MODEL_DIR")]
        model: PathBuf,
        /// The examples or prompts: a file, a folder of graph data, or - for standard input
        #[arg(default_value = "-")]
        path: PathBuf,
        #[command(flatten)]
        extras: ExtraOutputs,
        #[command(flatten)]
        sampling: Sampling,
        #[command(flatten)]
        links: LinkQuery,
        #[command(flatten)]
        tables: TableFlags,
    },
    /// Answer requests with an exported model, a line of JSON for each
    ///
    /// Each line of standard input is a JSON object of arguments by name. An array is nested lists, and a topology is
    /// {"sources": [...], "targets": [...], "node_count": n}. Each line of output is {"output": ...}, or
    /// {"error": "..."} for that request alone. `dyngrad inspect FILE` lists the arguments.
    Run {
        /// The file that `dyngrad.export` wrote in Python
        file: PathBuf,
    },
    /// Describe a data set, a saved or exported model, or a file of weights
    Inspect {
        /// A data file, a folder of graph data, a model's folder, an exported model, or a file of weights
        path: PathBuf,
        #[command(flatten)]
        tables: TableFlags,
    },
}

/// What `predict` gives besides its predictions.
#[derive(Args, Clone, Copy, Default)]
pub struct ExtraOutputs {
    /// Also give the probability of each class
    #[arg(long)]
    pub probabilities: bool,
    /// Also give the vector that the model computes for each tree, word, prompt, node or graph
    #[arg(long)]
    pub embeddings: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Language models")]
pub struct Sampling {
    /// The most words to add to each prompt
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub length: u32,
    /// Below 1 favours likely words, and 0 always takes the likeliest
    #[arg(long, value_name = "X", default_value_t = 1.0, value_parser = values::not_negative)]
    pub temperature: f32,
    /// Decides the words that are drawn
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
}
