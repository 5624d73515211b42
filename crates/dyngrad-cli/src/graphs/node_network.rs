//! A stack of GCN, GAT or GraphSAGE layers that ends in each node's outputs.

use anyhow::Result;
use dyngrad::nn::{Features, Gat, Gcn, GraphSage};
use dyngrad::topology::Derived;
use dyngrad::{Expr, Graph, Parameters, SparseMatrix, Topology};

use super::inputs::Inputs;
use super::model::Network;
use super::schema::Schema;
use super::settings::Settings;
use crate::arguments::Architecture;

enum Layer {
    Gcn(Gcn),
    Gat(Gat),
    Sage(GraphSage),
}

impl Layer {
    /// Without a sampled `block`, messages pass along all edges.
    fn apply<'g>(&self, whole: &Topology, block: Option<&Derived>, x: impl Into<Features<'g>>) -> Expr<'g> {
        let topology = block.map_or(whole, Derived::topology);
        match (self, block) {
            (Self::Gcn(layer), Some(block)) => layer.apply_sampled(whole, block, x),
            (Self::Gcn(layer), None) => layer.apply(whole, x),
            (Self::Gat(layer), _) => layer.apply(topology, x),
            (Self::Sage(layer), _) => layer.apply(topology, x),
        }
    }
}

pub struct NodeNetwork {
    layers: Vec<Layer>,
    input_dropout: f32,
    dropout: f32,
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
            layers.push(match settings.model {
                Architecture::Gat => {
                    Layer::Gat(Gat::new(parameters, name, inputs, width, heads)?.with_dropout(dropout))
                }
                Architecture::Sage => Layer::Sage(GraphSage::new(parameters, name, inputs, width)?),
                _ => Layer::Gcn(Gcn::new(parameters, name, inputs, width)?),
            });
            inputs = width * heads;
        }
        // A bag of words can spare some of them, but each column of a table may be needed.
        let input_dropout = if schema.node_features.normalise_rows { dropout } else { 0.0 };
        Ok(Self {
            layers,
            input_dropout,
            dropout,
            fanout: settings.fanout.iter().map(|&own| own as usize).collect(),
        })
    }

    /// Without `blocks`, every layer takes the whole graph.
    fn apply<'g>(
        &self,
        graph: &'g Graph,
        x: &SparseMatrix,
        whole: &Topology,
        blocks: &[Derived],
    ) -> Expr<'g> {
        let x = graph.sparse(x).dropout(self.input_dropout);
        let first = self.layers[0].apply(whole, blocks.first(), x);
        self.layers.iter().enumerate().skip(1).fold(first, |h, (depth, layer)| {
            let h = if matches!(layer, Layer::Gat(_)) { h.elu(1.0) } else { h.relu() }.dropout(self.dropout);
            layer.apply(whole, blocks.get(depth), h)
        })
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
        let whole = &inputs.members[0].topology;
        let Some(seed) = seed.filter(|_| !self.fanout.is_empty()) else {
            return Ok(self.apply(graph, &inputs.nodes, whole, &[]).take(0, rows));
        };
        let sample = whole.sample_neighbors(rows, &self.fanout, seed)?;
        let x = inputs.nodes.select_rows(sample.input_nodes())?;
        Ok(self.apply(graph, &x, whole, sample.blocks()))
    }
}
