//! The network of `train node` on a graph with types: an encoder, and a linear layer for the outputs.

use anyhow::{Context, Result};
use dyngrad::nn::Linear;
use dyngrad::{Expr, Graph, Parameters};

use super::encoder::Encoder;
use super::inputs::Inputs;
use super::network::Network;
use super::schema::Schema;
use super::settings::Settings;
use super::typed_inputs::TypedInputs;
use super::types::TypeSchema;

pub struct TypedNetwork {
    encoder: Encoder,
    output: Linear,
    dropout: f32,
    fanout: Vec<usize>,
}

impl TypedNetwork {
    pub fn new(
        parameters: &Parameters,
        settings: &Settings,
        schema: &Schema,
        types: &TypeSchema,
    ) -> Result<Self> {
        Ok(Self {
            encoder: Encoder::new(parameters, settings, types, &schema.node_features)?,
            output: Linear::new(parameters, "output", settings.width(), schema.targets.outputs().len())?,
            dropout: settings.dropout,
            fanout: settings.fanouts(),
        })
    }

    fn encode<'g>(
        &self,
        graph: &'g Graph,
        inputs: &Inputs,
        rows: &[usize],
        seed: Option<u64>,
    ) -> Result<Expr<'g>> {
        let TypedInputs { nodes, messages } = inputs.typed.as_ref().context("the data has no types")?;
        let seed = seed.filter(|_| !self.fanout.is_empty());
        let sample =
            seed.map(|seed| messages.topology.sample_neighbors(rows, &self.fanout, seed)).transpose()?;
        let h = self.encoder.apply(graph, nodes, messages, sample.as_ref())?;
        Ok(if sample.is_some() { h } else { h.take(0, rows) }.elu(1.0))
    }
}

impl Network for TypedNetwork {
    fn outputs<'g>(
        &self,
        graph: &'g Graph,
        inputs: &Inputs,
        rows: &[usize],
        seed: Option<u64>,
    ) -> Result<Expr<'g>> {
        Ok(self.output.apply(self.encode(graph, inputs, rows, seed)?.dropout(self.dropout)))
    }

    fn embeddings<'g>(&self, graph: &'g Graph, inputs: &Inputs, rows: &[usize]) -> Result<Expr<'g>> {
        self.encode(graph, inputs, rows, None)
    }
}
