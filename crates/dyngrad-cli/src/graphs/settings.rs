//! Sizes and rates: a recipe for each kind of layer, and the flags that override it.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::level::Level;
use crate::arguments::{Architecture, GraphOptions, NodeOptions, OptimizerName, TargetKind, TrainOptions};
use crate::training::Hyperparameters;

#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub model: Architecture,
    pub layers: u16,
    pub hidden_size: u16,
    /// 1 for any model but GAT.
    pub heads: u16,
    pub dropout: f32,
    /// The neighbours to draw in each hop. With none, every step takes the whole graph.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fanout: Vec<u32>,
    #[serde(flatten)]
    pub hyperparameters: Hyperparameters,
}

/// After Kipf and Welling (2017).
const NODES: Hyperparameters = Hyperparameters {
    optimizer: OptimizerName::Adam,
    rate: 0.01,
    embedding_rate_factor: None,
    cooldown: 0.0,
    l2: 5e-4,
    max_norm: None,
    batch_size: 512,
    epochs: 200,
    patience: None,
    seed: 0,
};

/// After Veličković et al. (2018).
const ATTENTION: Hyperparameters = Hyperparameters { rate: 0.005, epochs: 600, ..NODES };

/// After Xu et al. (2019).
const GRAPHS: Hyperparameters =
    Hyperparameters { cooldown: 1.0, l2: 0.0, batch_size: 32, epochs: 100, ..NODES };

/// The number of layers, and the neighbours to draw for each, from the flags of those names.
pub fn layers_and_fanout(layers: Option<u16>, fanout: &[u32]) -> Result<(u16, Vec<u32>)> {
    let hops = fanout.len();
    let layers = layers.unwrap_or(hops.clamp(2, u16::MAX.into()) as u16);
    ensure!(hops < 2 || hops == usize::from(layers), "--fanout has {hops} numbers, but --layers is {layers}");
    Ok((layers, fanout.iter().copied().cycle().take(layers.into()).collect()))
}

impl Settings {
    fn new(model: Architecture, layers: u16, kind: TargetKind, options: &TrainOptions) -> Self {
        let (hidden_size, dropout, hyperparameters) = match model {
            Architecture::Gcn | Architecture::Sage | Architecture::Rgcn => (16, 0.5, NODES),
            Architecture::Gat => (8, 0.6, ATTENTION),
            Architecture::Gin | Architecture::Gine | Architecture::Mpnn => (32, 0.5, GRAPHS),
        };
        Self {
            model,
            layers,
            hidden_size: options.hidden_size.unwrap_or(hidden_size),
            heads: 1,
            // Under a squared error, dropout shrinks predictions towards the mean.
            dropout: options.dropout.unwrap_or(if kind == TargetKind::Numbers { 0.0 } else { dropout }),
            fanout: Vec::new(),
            hyperparameters: hyperparameters.overridden_by(options),
        }
    }

    pub fn for_nodes(options: &NodeOptions, model: Architecture, kind: TargetKind) -> Result<Self> {
        let (layers, fanout) = layers_and_fanout(options.layers, &options.fanout)?;
        ensure!(
            !fanout.is_empty() || options.common.batch_size.is_none(),
            "--batch-size needs --fanout: without it, a step takes all nodes"
        );
        let mut this = Self::new(model, layers, kind, &options.common);
        this.heads = if model == Architecture::Gat { options.heads } else { 1 };
        this.fanout = fanout;
        this.hyperparameters.patience = Some(options.patience);
        Ok(this)
    }

    pub fn for_graphs(options: &GraphOptions, kind: TargetKind) -> Self {
        Self::new(options.model, options.layers, kind, &options.common)
    }

    pub fn level(&self) -> Level {
        match self.model {
            Architecture::Gcn | Architecture::Gat | Architecture::Sage | Architecture::Rgcn => Level::Node,
            Architecture::Gin | Architecture::Gine | Architecture::Mpnn => Level::Graph,
        }
    }

    /// The units of a layer, over all its heads.
    pub fn width(&self) -> usize {
        usize::from(self.hidden_size) * usize::from(self.heads)
    }

    pub fn fanouts(&self) -> Vec<usize> {
        self.fanout.iter().map(|&own| own as usize).collect()
    }

    pub fn uses_edge_features(&self) -> bool {
        matches!(self.model, Architecture::Gine | Architecture::Mpnn)
    }
}
