//! The flags for predicting links.

use std::path::PathBuf;

use clap::{Args, value_parser};

use super::graphs::{Architecture, FeatureOptions, TableFlags, one_of};
use super::reading::yes_or_no;
use super::train::TrainOptions;
use super::values::DEEPEST;

#[derive(Args)]
pub struct LinkOptions {
    /// The kind of layer. Only rgcn tells relations apart [default: gcn, or rgcn for several relations]
    #[arg(long, ignore_case = true, value_parser = one_of(&["gcn", "gat", "sage", "rgcn"]))]
    pub model: Option<Architecture>,
    /// Layers of message passing, which may be 0 [default: 2, or one for each --fanout]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(..=i64::from(DEEPEST)))]
    pub layers: Option<u16>,
    /// Draw this many neighbours of a node in each hop, nearest first. One number serves all layers [default: 10,5
    /// above a million edges, and otherwise all]
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = value_parser!(u32).range(1..))]
    pub fanout: Vec<u32>,
    /// Pairs without an edge to draw for each training edge [default: 8, or 2 with --fanout]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub negatives: Option<u16>,
    /// Stop after this many epochs without a better one on the dev edges
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = value_parser!(u32).range(1..))]
    pub patience: u32,
    /// Whether to learn a vector for each node's id [default: for types without features, or with many edges a node]
    #[arg(long, value_name = "ANSWER", ignore_case = true, value_parser = yes_or_no())]
    pub learn_ids: Option<bool>,
    #[command(flatten)]
    pub common: TrainOptions,
    /// A folder of graph data, or one file of edges or triples
    #[arg(long, value_name = "DIR", help_heading = "Graph data")]
    pub data: PathBuf,
    /// The relations to predict. The others only carry messages [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Graph data")]
    pub relation: Vec<String>,
    /// Take an edge and its reverse for two links [default: for triples, and for several relations]
    #[arg(long, help_heading = "Graph data")]
    pub directed: bool,
    /// Take an edge and its reverse for one link
    #[arg(long, conflicts_with = "directed", help_heading = "Graph data")]
    pub undirected: bool,
    #[command(flatten)]
    pub features: FeatureOptions,
    #[command(flatten)]
    pub tables: TableFlags,
}

/// What `predict` asks of a model of links.
#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Links")]
pub struct LinkQuery {
    /// Score the pairs of nodes in this table, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["top", "sources", "embeddings"])]
    pub pairs: Option<PathBuf>,
    /// How many new edges to give for each node [default: 10]
    #[arg(long, value_name = "K", conflicts_with = "embeddings", value_parser = value_parser!(u32).range(1..))]
    pub top: Option<u32>,
    /// The nodes to give new edges for, each like 1 or user:1 [default: all]
    #[arg(long, value_name = "IDS", value_delimiter = ',', conflicts_with = "embeddings")]
    pub sources: Vec<String>,
    /// The relations to predict [default: all that the model learnt]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub relation: Vec<String>,
    /// Pass messages along the dev and test edges too
    #[arg(long)]
    pub all_edges: bool,
}
