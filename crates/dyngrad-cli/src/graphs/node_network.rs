//! A stack of GCN, GAT or GraphSAGE layers that ends in each node's outputs.

use anyhow::Result;
use dyngrad::nn::{Features, Gat, Gcn, GraphSage};
use dyngrad::topology::Derived;
use dyngrad::{Expr, Graph, Parameters, SparseMatrix};

use super::inputs::Inputs;
use super::network::Network;
use super::schema::Schema;
use super::settings::Settings;
use super::weighted::WeightedLayer;
use crate::arguments::Architecture;

enum Layer {
    Gcn(Gcn),
    Gat(Gat),
    Sage(GraphSage),
    Weighted(WeightedLayer),
}

impl Layer {
    /// Without a sampled `block`, messages pass along all edges.
    fn apply<'g>(&self, inputs: &Inputs, block: Option<&Derived>, x: Features<'g>) -> Result<Expr<'g>> {
        let whole = &inputs.members[0].topology;
        let topology = block.map_or(whole, Derived::topology);
        Ok(match (self, block) {
            (Self::Gcn(layer), Some(block)) => layer.apply_sampled(whole, block, x),
            (Self::Gcn(layer), None) => layer.apply(whole, x),
            (Self::Gat(layer), _) => layer.apply(topology, x),
            (Self::Sage(layer), _) => layer.apply(topology, x),
            (Self::Weighted(layer), _) => layer.apply(whole, block, &inputs.shares, &x)?,
        })
    }
}

pub struct NodeNetwork {
    layers: Vec<Layer>,
    input_dropout: f32,
    dropout: f32,
    has_elu: bool,
    fanout: Vec<usize>,
}

impl NodeNetwork {
    pub fn new(parameters: &Parameters, settings: &Settings, schema: &Schema) -> Result<Self> {
        let (mut layers, mut inputs, dropout) = (Vec::new(), schema.node_features.width(), settings.dropout);
        for depth in 1..=settings.layers {
            let (width, heads) = match depth == settings.layers {
                true => (schema.targets.outputs().len(), 1),
                false => (settings.hidden_size.into(), settings.heads.into()),
            };
            let name = &format!("layer{depth}");
            let plain = match settings.model {
                Architecture::Gat => {
                    Layer::Gat(Gat::new(parameters, name, inputs, width, heads)?.with_dropout(dropout))
                }
                Architecture::Sage => Layer::Sage(GraphSage::new(parameters, name, inputs, width)?),
                _ => Layer::Gcn(Gcn::new(parameters, name, inputs, width)?),
            };
            layers.push(match schema.edge_weight {
                Some(_) => {
                    Layer::Weighted(WeightedLayer::new(&parameters.scope(name), settings.model, dropout)?)
                }
                None => plain,
            });
            inputs = width * heads;
        }
        // A bag of words can spare some of them, but each column of a table may be needed.
        let input_dropout = if schema.node_features.normalise_rows { dropout } else { 0.0 };
        Ok(Self {
            layers,
            input_dropout,
            dropout,
            has_elu: settings.model == Architecture::Gat,
            fanout: settings.fanouts(),
        })
    }

    /// The output of the first `depth` layers. Without `blocks`, every layer takes the whole graph.
    fn apply<'g>(
        &self,
        graph: &'g Graph,
        x: &SparseMatrix,
        inputs: &Inputs,
        blocks: &[Derived],
        depth: usize,
    ) -> Result<Expr<'g>> {
        let x = Features::from(graph.sparse(x).dropout(self.input_dropout));
        let first = self.layers[0].apply(inputs, blocks.first(), x)?;
        self.layers[..depth].iter().enumerate().skip(1).try_fold(first, |h, (depth, layer)| {
            layer.apply(inputs, blocks.get(depth), Features::from(self.activated(h).dropout(self.dropout)))
        })
    }

    fn activated<'g>(&self, h: Expr<'g>) -> Expr<'g> {
        if self.has_elu { h.elu(1.0) } else { h.relu() }
    }
}

impl Network for NodeNetwork {
    fn outputs<'g>(
        &self,
        graph: &'g Graph,
        inputs: &Inputs,
        rows: &[usize],
        seed: Option<u64>,
    ) -> Result<Expr<'g>> {
        let (whole, depth) = (&inputs.members[0].topology, self.layers.len());
        let Some(seed) = seed.filter(|_| !self.fanout.is_empty()) else {
            return Ok(self.apply(graph, &inputs.nodes, inputs, &[], depth)?.take(0, rows));
        };
        let sample = whole.sample_neighbors(rows, &self.fanout, seed)?;
        let x = inputs.nodes.select_rows(sample.input_nodes())?;
        self.apply(graph, &x, inputs, sample.blocks(), depth)
    }

    /// What the last layer takes, or gives if it is the only one.
    fn embeddings<'g>(&self, graph: &'g Graph, inputs: &Inputs, rows: &[usize]) -> Result<Expr<'g>> {
        let hidden = self.layers.len() - 1;
        let h = self.apply(graph, &inputs.nodes, inputs, &[], hidden.max(1))?.take(0, rows);
        Ok(if hidden > 0 { self.activated(h) } else { h })
    }
}
