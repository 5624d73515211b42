//! GIN, GINE or a directed MPNN, with outputs that are read from the sum of a graph's nodes at every depth.

use anyhow::{Context, Result};
use dyngrad::nn::{BatchNorm, DirectedMpnn, Gin, Gine, Linear};
use dyngrad::{Expr, Graph, Init, Parameter, Parameters, Reduce, SparseMatrix, Topology};

use super::inputs::{InputGraph, Inputs};
use super::network::Network;
use super::schema::Schema;
use super::settings::Settings;
use crate::arguments::Architecture;

enum Layer {
    Gin(Gin),
    Gine(Gine),
    Mpnn(DirectedMpnn),
}

/// Makes sparse features into short, dense rows.
struct Embedding(Parameter);

impl Embedding {
    fn apply<'g>(&self, graph: &'g Graph, features: &SparseMatrix, rows: &[u32]) -> Result<Expr<'g>> {
        Ok(graph.sparse(&features.select_rows(rows)?).matmul(&self.0))
    }
}

pub struct GraphNetwork {
    nodes: Embedding,
    edges: Option<Embedding>,
    layers: Vec<(Layer, BatchNorm)>,
    /// For the embedded nodes, and then for each layer.
    readouts: Vec<Linear>,
    /// For the graph's own features, beside the mean of the last layer.
    context: Option<(Embedding, [Linear; 2])>,
    dropout: f32,
    /// Of all batch norms, those inside layers too.
    gains: Vec<Parameter>,
}

impl GraphNetwork {
    pub fn new(parameters: &Parameters, settings: &Settings, schema: &Schema) -> Result<Self> {
        let (width, outputs) = (usize::from(settings.hidden_size), schema.targets.outputs().len());
        let embedding = |name, inputs| parameters.add(name, &[inputs, width], Init::Glorot).map(Embedding);
        let layer = |depth| {
            let name = &format!("layer{depth}");
            let layer = match settings.model {
                Architecture::Gine => Layer::Gine(Gine::new(parameters, name, width, width, width)?),
                Architecture::Mpnn => Layer::Mpnn(DirectedMpnn::new(
                    parameters,
                    name,
                    width,
                    width,
                    width,
                    (settings.layers - 1).into(),
                )?),
                _ => Layer::Gin(Gin::new(parameters, name, width, width)?),
            };
            anyhow::Ok((layer, BatchNorm::new(parameters, &format!("norm{depth}"), width)?))
        };
        // Sums over many nodes are large, so outputs start at zero.
        let readout = |name: &str| {
            let scope = parameters.scope(name);
            let weight = scope.add("weight", &[width, outputs], Init::Zeros)?;
            anyhow::Ok(Linear::from_parameters(weight, Some(scope.add("bias", &[outputs], Init::Zeros)?)))
        };
        let context = || {
            let own = embedding("graphs", schema.graph_features.width())?;
            anyhow::Ok((
                own,
                [Linear::new(parameters, "context", width, width)?, readout("context_readout")?],
            ))
        };
        // The MPNN takes all its steps in one layer.
        let depth = if settings.model == Architecture::Mpnn { 1 } else { settings.layers };
        Ok(Self {
            nodes: embedding("nodes", schema.node_features.width())?,
            edges: settings
                .uses_edge_features()
                .then(|| embedding("edges", schema.edge_features.width()))
                .transpose()?,
            layers: (1..=depth).map(layer).collect::<Result<_>>()?,
            readouts: (0..=depth).map(|depth| readout(&format!("readout{depth}"))).collect::<Result<_>>()?,
            context: (schema.graph_features.count() > 0).then(context).transpose()?,
            dropout: settings.dropout,
            gains: parameters.iter().filter(|parameter| parameter.name().ends_with("/gain")).collect(),
        })
    }

    /// Shows `visit` the sum of each graph's nodes at every depth. Returns what the graphs' own features add.
    fn pass<'g>(
        &self,
        graph: &'g Graph,
        inputs: &Inputs,
        rows: &[usize],
        mut visit: impl FnMut(&Linear, Expr<'g>),
    ) -> Result<Option<(&Linear, Expr<'g>)>> {
        let members = || rows.iter().map(|&row| &inputs.members[row]);
        let joined = |own: fn(&InputGraph) -> &[u32]| members().flat_map(own).copied().collect::<Vec<_>>();
        // Batch norm needs the nodes of all graphs in one expression.
        let batch = Topology::batch(members().map(|member| &member.topology))?;
        let mut h = self.nodes.apply(graph, &inputs.nodes, &joined(|member| &member.nodes))?;
        let edges = match &self.edges {
            Some(edges) => edges.apply(graph, &inputs.edges, &joined(|member| &member.edges))?,
            None => graph.zeros(&[0]),
        };
        visit(&self.readouts[0], h.readout(&batch, Reduce::Sum));
        // One node has no statistics, so it gets the running averages, as in a frozen layer.
        let is_alone = graph.is_training() && batch.node_count() == 1;
        let freeze = |frozen| self.gains.iter().filter(|_| is_alone).for_each(|gain| gain.set_frozen(frozen));
        freeze(true);
        for ((layer, norm), readout) in self.layers.iter().zip(&self.readouts[1..]) {
            let passed = match layer {
                Layer::Gin(layer) => layer.apply(&batch, h),
                Layer::Gine(layer) => layer.apply(&batch, h, edges),
                Layer::Mpnn(layer) => layer.apply(&batch, h, edges),
            };
            h = norm.apply(passed).relu();
            visit(readout, h.readout(&batch, Reduce::Sum));
        }
        freeze(false);
        let Some((embedding, [hidden, readout])) = &self.context else { return Ok(None) };
        let own = embedding.apply(
            graph,
            &inputs.graphs,
            &rows.iter().map(|&row| row as u32).collect::<Vec<_>>(),
        )?;
        Ok(Some((readout, (own + hidden.apply(h.readout(&batch, Reduce::Mean))).relu())))
    }
}

impl Network for GraphNetwork {
    fn outputs<'g>(
        &self,
        graph: &'g Graph,
        inputs: &Inputs,
        rows: &[usize],
        _: Option<u64>,
    ) -> Result<Expr<'g>> {
        let mut sum = None::<Expr<'g>>;
        let context = self.pass(graph, inputs, rows, |readout, h| {
            let read = readout.apply(h).dropout(self.dropout);
            sum = Some(sum.map_or(read, |sum| sum + read));
        })?;
        let sum = sum.context("the network has no readout")?;
        Ok(context.map_or(sum, |(readout, own)| sum + readout.apply(own)))
    }

    /// All that the readouts take, side by side.
    fn embeddings<'g>(&self, graph: &'g Graph, inputs: &Inputs, rows: &[usize]) -> Result<Expr<'g>> {
        let mut parts = Vec::new();
        let context = self.pass(graph, inputs, rows, |_, h| parts.push(h))?;
        parts.extend(context.map(|(_, own)| own));
        Ok(graph.concat(parts, -1))
    }
}
