//! A network together with what it knows about its data.

use std::path::Path;

use anyhow::{Result, ensure};
use dyngrad::{Expr, Graph, Parameters};
use dyngrad_data::graphs::GraphSet;
use serde::{Deserialize, Serialize};

use super::data::blaming;
use super::features::MOST_INPUT_WEIGHTS;
use super::graph_network::GraphNetwork;
use super::inputs::Inputs;
use super::level::Level;
use super::network::Network;
use super::node_network::NodeNetwork;
use super::schema::Schema;
use super::settings::Settings;
use super::targets::MOST_OUTPUTS;
use super::typed_network::TypedNetwork;
use crate::saved::{BuildContext, Tagged, check_sizes};

/// Inference stops adding graphs to a batch at this many nodes and edges.
const SIZE_AT_ONCE: usize = 50_000;

/// What is saved beside the weights.
#[derive(Serialize, Deserialize)]
pub struct Description {
    pub settings: Settings,
    #[serde(flatten)]
    pub schema: Schema,
}

pub struct Model {
    pub settings: Settings,
    pub schema: Schema,
    pub parameters: Parameters,
    pub network: Box<dyn Network>,
}

impl Model {
    pub fn new(context: BuildContext, Description { settings, schema }: Description) -> Result<Self> {
        let width = settings.hidden_size.saturating_mul(settings.heads);
        check_sizes(&[width], settings.layers)?;
        let outputs = schema.targets.outputs().len();
        ensure!(
            (1..=MOST_OUTPUTS).contains(&outputs),
            "the model has {outputs} outputs; expected 1 to {MOST_OUTPUTS}"
        );
        let inputs: usize = [&schema.node_features, &schema.edge_features, &schema.graph_features]
            .map(|own| own.width())
            .iter()
            .sum();
        let units =
            if settings.level() == Level::Node && settings.layers == 1 { outputs } else { width.into() };
        ensure!(
            inputs * units <= MOST_INPUT_WEIGHTS,
            "{inputs} inputs times {units} units is more weights than the limit of {MOST_INPUT_WEIGHTS}"
        );
        let parameters = context.parameters(settings.hyperparameters.seed);
        let network: Box<dyn Network> = match (settings.level(), &schema.types) {
            (Level::Node, Some(types)) => {
                Box::new(TypedNetwork::new(&parameters, &settings, &schema, types)?)
            }
            (Level::Node, None) => Box::new(NodeNetwork::new(&parameters, &settings, &schema)?),
            (Level::Graph, _) => Box::new(GraphNetwork::new(&parameters, &settings, &schema)?),
        };
        Ok(Self { settings, schema, parameters, network })
    }

    pub fn to_description(&self) -> Tagged<Description> {
        let description = Description { settings: self.settings.clone(), schema: self.schema.clone() };
        Tagged { task: self.level().name(), description }
    }

    pub fn level(&self) -> Level {
        self.settings.level()
    }

    pub fn inputs(&self, set: &GraphSet, path: &Path) -> Result<Inputs> {
        blaming(path, Inputs::new(set, &self.schema, self.level(), self.settings.model))
    }

    /// The outputs of `rows`, end to end.
    pub fn infer(&self, inputs: &Inputs, rows: &[usize]) -> Result<Vec<f32>> {
        self.in_batches(inputs, rows, |graph, batch| self.network.outputs(graph, inputs, batch, None))
    }

    /// The embeddings of `rows`, end to end.
    pub fn embed(&self, inputs: &Inputs, rows: &[usize]) -> Result<Vec<f32>> {
        self.in_batches(inputs, rows, |graph, batch| self.network.embeddings(graph, inputs, batch))
    }

    fn in_batches(
        &self,
        inputs: &Inputs,
        mut rows: &[usize],
        record: impl for<'g> Fn(&'g Graph, &[usize]) -> Result<Expr<'g>>,
    ) -> Result<Vec<f32>> {
        let mut outputs = Vec::new();
        while !rows.is_empty() {
            let mut size = 0;
            let is_full = |&row: &usize| {
                size += 1 + inputs.members[row].nodes.len() + inputs.members[row].edges.len();
                size >= SIZE_AT_ONCE
            };
            let last = if self.level() == Level::Graph { rows.iter().position(is_full) } else { None };
            let (batch, rest) = rows.split_at(last.map_or(rows.len(), |last| last + 1));
            let graph = Graph::inference(self.parameters.device());
            outputs.extend(record(&graph, batch)?.to_vec()?);
            rows = rest;
        }
        ensure!(
            outputs.iter().all(|output| output.is_finite()),
            "the model's outputs are not finite: its weights are unusable, or a feature is far outside its range in training"
        );
        Ok(outputs)
    }
}
