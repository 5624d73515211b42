//! The commands on graphs: models that predict something of each node, or of each whole graph.

mod categories;
pub mod data;
mod edge_weights;
pub mod encoder;
pub mod features;
mod graph_network;
mod ground_truth;
mod inputs;
mod level;
pub mod messages;
mod model;
mod network;
mod node_network;
mod predictions;
mod schema;
pub mod settings;
pub mod split;
mod target_columns;
mod targets;
mod topology;
mod training;
mod typed_inputs;
mod typed_network;
pub mod types;
mod weighted;

use std::path::Path;

use anyhow::{Result, ensure};
pub use data::{describe_data, read_any, read_edge_list};
use dyngrad::Parameters;
use ground_truth::GroundTruth;
pub use model::{Description, Model};
use split::Split;
pub use training::{train_graphs, train_nodes};

use crate::arguments::{ExtraOutputs, Sampling, TargetKind};
use crate::input::ReadOptions;
use crate::predictions::Vectors;
use crate::report::Report;
use crate::saved::{HasParameters, SavedModel};

impl HasParameters for Model {
    fn parameters(&self) -> &Parameters {
        &self.parameters
    }
}

impl SavedModel for Model {
    fn eval(&self, path: &Path, reading: ReadOptions) -> Result<Report> {
        let (schema, level) = (&self.schema, self.level());
        let set = data::read_for(schema, path, reading)?;
        let chosen = schema.targets.find(&set, level, path)?;
        let (part, rows) = Split::of_saved(&chosen, schema.drawn_split).select(reading.part, path)?;
        let truth = GroundTruth::new(&schema.targets, &chosen, &rows)?;
        let metrics = truth.score(&self.infer(&self.inputs(&set, path)?, &rows)?, &rows)?;
        Ok(metrics.add_to(Report::default(), "").with("part", part).with(level.plural(), rows.len()))
    }

    fn predict(
        &self,
        path: &Path,
        reading: ReadOptions,
        mut extras: ExtraOutputs,
        _: &Sampling,
    ) -> Result<Report> {
        let (targets, kind) = (&self.schema.targets, self.schema.targets.kind().0);
        ensure!(
            !extras.probabilities || kind != TargetKind::Numbers,
            "--probabilities: the model predicts numbers"
        );
        // The predictions of labels are probabilities already.
        extras.probabilities &= kind == TargetKind::Classes;
        let set = data::read_for(&self.schema, path, reading)?;
        let (inputs, classes) = (self.inputs(&set, path)?, targets.outputs());
        let type_of = |row: usize| inputs.typed.as_ref().map(|own| own.nodes.types[row]);
        let has_targets =
            |&row: &usize| type_of(row).is_none_or(|own| self.schema.target_types.contains(&own));
        let rows: Vec<_> = (0..self.level().records(&set).count).filter(has_targets).collect();
        let known = self.schema.types.as_ref().filter(|own| own.nodes.len() > 1);
        let types = rows.iter().map(|&row| Some(known?.nodes[type_of(row)? as usize].name.as_str()));
        let types: Option<Vec<_>> = known.and_then(|_| types.collect());
        let (outputs, mut vectors) = (self.infer(&inputs, &rows)?, Vectors::new(extras, &classes));
        vectors.add(rows.len(), || Ok(outputs.clone()), || self.embed(&inputs, &rows))?;
        predictions::report(&set, self.level(), (&rows, types), targets, &outputs, &vectors)
    }

    fn describe(&self) -> Report {
        let schema = &self.schema;
        let report = Report::default().with("task", self.level().name());
        let report = schema.types.iter().fold(report, |report, types| types.add_to(report));
        (schema.targets.add_to(report))
            .with("node_features", schema.node_features.count())
            .with("edge_features", schema.edge_features.count())
            .with("graph_features", schema.graph_features.count())
            .with("edge_weight", &schema.edge_weight)
            .with("weights", self.weights())
            .with("settings", &self.settings)
    }
}
