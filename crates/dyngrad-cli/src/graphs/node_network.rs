//! A stack of GCN, GAT or GraphSAGE layers that ends in each node's outputs.

use anyhow::Result;
use dyngrad::nn::{Features, Gat, Gcn, GraphSage};
use dyngrad::topology::{Adjacency, Derived};
use dyngrad::{Expr, Graph, Init, Parameter, Parameters, Reduce, SparseMatrix, Topology};

use super::inputs::Inputs;
use super::model::Network;
use super::schema::Schema;
use super::settings::Settings;
use crate::arguments::Architecture;

/// The edges that one layer passes messages along.
#[derive(Clone, Copy)]
struct Hop<'t> {
    whole: &'t Topology,
    /// The sampled edges, unless it is all of them.
    block: Option<&'t Derived>,
}

impl<'t> Hop<'t> {
    fn topology(self) -> &'t Topology {
        self.block.map_or(self.whole, Derived::topology)
    }

    /// A column with the square root of the whole graph's degree, for each of the hop's first `count` nodes.
    fn root_degrees<'g>(self, graph: &'g Graph, edges: &Adjacency, count: usize) -> Expr<'g> {
        let nodes = (0..count).map(|own| self.block.map_or(own, |block| block.parent_nodes()[own] as usize));
        let roots = nodes.map(|node| ((edges.offsets()[node + 1] - edges.offsets()[node]) as f32).sqrt());
        graph.input(&roots.collect::<Vec<_>>(), &[count, 1])
    }
}

enum Layer {
    Gcn(Gcn),
    /// A [`Gcn`] would take its degrees from the sample, and so learn at another scale than it is used at.
    /// This takes them from the whole graph, which makes a sample's result an unbiased estimate.
    SampledGcn {
        weight: Parameter,
        bias: Parameter,
    },
    Gat(Gat),
    Sage(GraphSage),
}

impl Layer {
    /// `times` multiplies `x`, which may be sparse, by a weight.
    fn apply<'g>(
        &self,
        hop: Hop,
        x: impl Into<Features<'g>>,
        times: impl Fn(&Parameter) -> Expr<'g>,
    ) -> Expr<'g> {
        let topology = hop.topology();
        match self {
            Self::Gcn(layer) => layer.apply(topology, x),
            Self::SampledGcn { weight, bias } => {
                let h = times(weight);
                let leaving = hop.root_degrees(h.graph(), hop.whole.outgoing(), topology.source_count());
                let entering = hop.root_degrees(h.graph(), hop.whole.incoming(), topology.target_count());
                (h / leaving).aggregate(topology, Reduce::Mean) * entering + bias
            }
            Self::Gat(layer) => layer.apply(topology, x),
            Self::Sage(layer) => layer.apply(topology, x),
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
                _ if settings.fanout.is_empty() => Layer::Gcn(Gcn::new(parameters, name, inputs, width)?),
                _ => Layer::SampledGcn {
                    weight: parameters.scope(name).add("weight", &[inputs, width], Init::Glorot)?,
                    bias: parameters.scope(name).add("bias", &[width], Init::Zeros)?,
                },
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
        let hop = |depth| Hop { whole, block: blocks.get(depth) };
        let x = graph.sparse(x).dropout(self.input_dropout);
        let first = self.layers[0].apply(hop(0), x.clone(), |weight| x.matmul(weight));
        self.layers.iter().enumerate().skip(1).fold(first, |h, (depth, layer)| {
            let h = if matches!(layer, Layer::Gat(_)) { h.elu(1.0) } else { h.relu() }.dropout(self.dropout);
            layer.apply(hop(depth), h, |weight| h.matmul(weight))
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
