//! The commands on links: models that score pairs of nodes.

mod data;
mod decoder;
mod description;
mod known;
mod learner;
mod learnt;
mod model;
mod predictions;
mod ranking;
mod scoring;
mod split;
mod training;

use std::path::Path;

use anyhow::{Result, ensure};
pub use description::Description;
use dyngrad::Parameters;
use dyngrad_data::graphs::Part;
pub use model::Model;
use scoring::Scorer;
pub use training::train;

use crate::arguments::{ExtraOutputs, LinkQuery, PartName, Sampling};
use crate::input::ReadOptions;
use crate::progress::note;
use crate::report::Report;
use crate::saved::{HasParameters, SavedModel};

impl HasParameters for Model {
    fn parameters(&self) -> &Parameters {
        &self.parameters
    }
}

impl SavedModel for Model {
    fn eval(&self, path: &Path, reading: ReadOptions) -> Result<Report> {
        let data = self.data(&self.read(path, reading)?, path, false)?;
        let has_edges = |&own: &Part| data.learnt[own as usize] > 0 || !data.part(own).is_empty();
        let held_out = [Part::Test, Part::Dev].into_iter().find(has_edges);
        let part = match reading.part {
            None => held_out,
            Some(PartName::Train) => Some(Part::Train),
            Some(PartName::Dev) => Some(Part::Dev),
            Some(PartName::Test) => Some(Part::Test),
            Some(PartName::All) => None,
        };
        let remedy = match path.parent().filter(|_| path.is_file()) {
            Some(folder) if folder != "" => {
                format!("if it is one file of a split, give its folder, {}; or else give", folder.display())
            }
            Some(_) => "if it is one file of a split, give its folder; or else give".into(),
            None => "give".into(),
        };
        ensure!(
            part.is_some() || reading.part.is_some(),
            "{}: no edge is held out; {remedy} the data a split, or score its training edges with --part train",
            path.display()
        );
        let links = part.map_or_else(|| Part::ALL.map(|own| data.part(own)).concat(), |own| data.part(own));
        let name = part.map_or("all", Part::name);
        let learnt = part.map(|own| data.learnt[own as usize]).filter(|&count| count > 0);
        if let Some(count) = learnt {
            let cause = format!(
                "the model was trained on {count} pairs of nodes that this data has in its {name} part"
            );
            ensure!(
                !links.is_empty(),
                "{}: {cause}, and no other is left to score; give the split that it was trained with, or train on this one",
                path.display()
            );
            note(&format!("{cause}; they are left out"));
        }
        ensure!(!links.is_empty(), "{}: the data has no {name} edges to predict", path.display());
        let metrics = Scorer::new(self, &data)?.metrics(&links)?;
        Ok(metrics
            .add_to(Report::default(), "")
            .with("part", name)
            .with("edges", links.len())
            .with("learnt_pairs", learnt))
    }

    fn predict(
        &self,
        path: &Path,
        reading: ReadOptions,
        extras: ExtraOutputs,
        _: &Sampling,
    ) -> Result<Report> {
        self.predict_links(path, reading, extras, &LinkQuery::default())
    }

    fn predict_links(
        &self,
        path: &Path,
        reading: ReadOptions,
        extras: ExtraOutputs,
        query: &LinkQuery,
    ) -> Result<Report> {
        predictions::report(self, path, reading, extras, query)
    }

    fn describe(&self) -> Report {
        let Description { settings, types, node_features, directed, predicted, .. } = &self.description;
        let mut predicted: Vec<_> = predicted.iter().map(|&own| types.relations[own].name.as_str()).collect();
        predicted.dedup();
        (types.add_to(Report::default().with("task", "link")))
            .with_abridged("predicted", &predicted)
            .with("directed", directed)
            .with("node_features", node_features.count())
            .with("weights", self.weights())
            .with("settings", settings)
    }
}
