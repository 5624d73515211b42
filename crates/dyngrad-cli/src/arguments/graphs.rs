//! The flags for graph data, and of the tasks on it.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum, value_parser};
use dyngrad_data::graphs::FeatureRows;
use serde::{Deserialize, Serialize};

use super::train::TrainOptions;
use super::values::depth;

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Architecture {
    Gcn,
    Gat,
    Sage,
    Rgcn,
    Gin,
    Gine,
    Mpnn,
}

pub(super) fn one_of(names: &'static [&'static str]) -> impl TypedValueParser<Value = Architecture> {
    PossibleValuesParser::new(names).try_map(|name| Architecture::from_str(&name, true))
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum TargetKind {
    /// One of several classes, in one column
    Classes,
    /// A number in each column
    Numbers,
    /// Any number of labels: a column of 0 and 1 for each, or one column of lists like a|b
    Labels,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Scaling {
    /// Standardise each numeric column, or divide it by its largest value if it is mostly zero
    Columns,
    /// Divide each node's features by their sum, as for a bag of words
    LayerInput,
    /// Take numbers as they are
    None,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum PartName {
    Train,
    #[value(aliases = ["val", "valid", "validation"])]
    Dev,
    Test,
    All,
}

/// The columns that tie tables together. A model remembers them.
#[derive(Args, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct KeyColumns {
    /// The column that names each node [default: id or node, or else the first]
    #[arg(long, value_name = "COLUMN")]
    pub id_column: Option<String>,
    /// The columns of an edge's two nodes [default: source,target or the like, or else the first two]
    #[arg(long, value_name = "FROM,TO", value_parser = pair)]
    pub edge_columns: Option<[String; 2]>,
    /// The column that names each row's graph [default: graph or graph_id]
    #[arg(long, value_name = "COLUMN")]
    pub graph_column: Option<String>,
    /// The column that says train, dev or test [default: split]
    #[arg(long, value_name = "COLUMN")]
    pub split_column: Option<String>,
    /// The column that gives each node's type [default: node_type or type]
    #[arg(long, value_name = "COLUMN")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub type_column: Option<String>,
    /// The column that gives each edge's relation [default: relation, edge_type, type or the like]
    #[arg(long, value_name = "COLUMN")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relation_column: Option<String>,
    /// The types of an edge's two nodes, such as user,item [default: as the headings or the nodes' tables say]
    #[arg(long, value_name = "FROM,TO", value_parser = pair)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_types: Option<[String; 2]>,
}

fn pair(text: &str) -> Result<[String; 2], &'static str> {
    let names: Vec<_> = text.split(',').map(|name| name.trim().to_owned()).collect();
    names.try_into().map_err(|_| "expected two names, with a comma between them")
}

#[derive(Args, Default)]
#[command(next_help_heading = "Graph data")]
pub struct TableFlags {
    #[command(flatten)]
    pub keys: KeyColumns,
    /// Read numbers that are written like 12,5
    #[arg(long)]
    pub decimal_comma: bool,
    #[command(flatten)]
    pub blanks: Blanks,
    /// What equally long rows of whole numbers hold in a file of features without a header: values or lists
    #[arg(long, value_name = "KIND")]
    pub feature_rows: Option<FeatureRows>,
}

/// What settles whether a cell is a blank. A model remembers it.
#[derive(Args, Clone, Default, Serialize, Deserialize)]
pub struct Blanks {
    /// Cells that hold no value, such as NA among names. A number, such as -1, counts only in a target
    #[arg(long, value_name = "TEXTS", value_delimiter = ',', allow_hyphen_values = true)]
    pub blank: Vec<String>,
    /// Cells such as NA or -1 that are classes
    #[arg(long, value_name = "TEXTS", value_delimiter = ',', allow_hyphen_values = true)]
    pub not_blank: Vec<String>,
}

impl Blanks {
    pub fn is_empty(&self) -> bool {
        self.blank.is_empty() && self.not_blank.is_empty()
    }
}

/// What to learn from, and what to predict.
#[derive(Args)]
#[command(next_help_heading = "Graph data")]
pub struct DataOptions {
    /// A folder of tables such as nodes.csv and edges.csv, or one laid out as Cora, a TU set or an OGB set is
    #[arg(long, value_name = "DIR")]
    pub data: PathBuf,
    /// The columns to predict [default: label, class, target or y]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub target: Vec<String>,
    /// What the targets are [default: recognised from their values]
    #[arg(long, value_name = "KIND", ignore_case = true)]
    pub target_kind: Option<TargetKind>,
    /// Pass messages only from an edge's source to its target
    #[arg(long)]
    pub directed: bool,
    #[command(flatten)]
    pub features: FeatureOptions,
    #[command(flatten)]
    pub tables: TableFlags,
}

impl DataOptions {
    /// The columns that flags give a job, so that they hold no types.
    pub fn named_columns(&self) -> Vec<String> {
        [&self.target[..], &self.features.ignore, &self.features.categorical].concat()
    }
}

/// How columns become features.
#[derive(Args)]
#[command(next_help_heading = "Graph data")]
pub struct FeatureOptions {
    /// Columns that are neither features nor weights
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub ignore: Vec<String>,
    /// Columns whose values are names, even if they are numbers or differ only in letter case
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub categorical: Vec<String>,
    /// Columns in which names that differ only in letter case are one
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub ignore_case: Vec<String>,
    /// How to scale the nodes' features [default: rows on a bag of words, except in `train graph`, or else columns]
    #[arg(long, ignore_case = true)]
    pub scaling: Option<Scaling>,
}

#[derive(Args)]
pub struct NodeOptions {
    /// The kind of layer. Only rgcn tells relations apart [default: gcn, or rgcn for a graph with types]
    #[arg(long, ignore_case = true, value_parser = one_of(&["gcn", "gat", "sage", "rgcn"]))]
    pub model: Option<Architecture>,
    /// Layers of message passing [default: 2, or one for each --fanout]
    #[arg(long, value_name = "N", value_parser = depth())]
    pub layers: Option<u16>,
    /// Attention heads in each layer of gat but the last
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = value_parser!(u16).range(1..=64))]
    pub heads: u16,
    /// Train on minibatches, drawing this many neighbours of a node in each hop, nearest first. One number
    /// serves all layers
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = value_parser!(u32).range(1..))]
    pub fanout: Vec<u32>,
    /// Stop after this many epochs without a lower loss on the dev nodes
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    pub patience: u32,
    /// The column that weighs each edge [default: weight, or a third column of numbers without a header]
    #[arg(long, value_name = "COLUMN")]
    pub edge_weight: Option<String>,
    #[command(flatten)]
    pub common: TrainOptions,
    #[command(flatten)]
    pub data: DataOptions,
}

#[derive(Args)]
pub struct GraphOptions {
    /// The kind of layer. Only gine and mpnn use the features of edges
    #[arg(long, default_value = "gin", ignore_case = true, value_parser = one_of(&["gin", "gine", "mpnn"]))]
    pub model: Architecture,
    /// Layers or steps of message passing
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = depth())]
    pub layers: u16,
    /// Cross-validate: train this many models, and test each on its own share of the graphs
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(2..))]
    pub folds: Option<u16>,
    #[command(flatten)]
    pub common: TrainOptions,
    #[command(flatten)]
    pub data: DataOptions,
}
