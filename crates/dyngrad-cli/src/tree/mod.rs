//! The commands on trees.

mod corpus;
mod model;
mod settings;
mod training;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use corpus::Corpus;
use dyngrad::Parameters;
use dyngrad_data::{Source, Tree};
pub use model::{Description, Model};
pub use training::train;

use crate::arguments::{ExtraOutputs, Sampling};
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
        let Corpus { trees, .. } = Corpus::read(reading.open(path)?, reading)?.labelled()?.fit_for(self)?;
        Ok(Report::default().with("accuracy", self.accuracy(&trees)?).with("trees", trees.len()))
    }

    fn predict(
        &self,
        path: &Path,
        reading: ReadOptions,
        extras: ExtraOutputs,
        _: &Sampling,
    ) -> Result<Report> {
        let Corpus { trees, .. } = Corpus::read_to_label(reading.open(path)?, reading, self)?;
        let mut vectors = Vectors::new(extras, self.labels.entries());
        let labels: Vec<_> = self.label(&trees, &mut vectors)?.into_iter().map(String::from).collect();
        if !vectors.are_wanted() {
            return Ok(Report::list("predictions", labels));
        }
        let table = vectors.table(&["label"], labels.iter().map(|label| vec![label.clone()]))?;
        Ok(vectors.add_to(table.with("predictions", labels), None))
    }

    fn describe(&self) -> Report {
        Report::default()
            .with("task", "tree")
            .with("format", self.format.name())
            .with("vocabulary", self.words.entries().len())
            .with("labels", self.labels.entries())
            .with("weights", self.weights())
            .with("settings", &self.settings)
    }
}

pub fn describe_data(source: Source, reading: ReadOptions) -> Result<Report> {
    let Corpus { trees, format, .. } = Corpus::read(source, reading)?;
    let (nodes, words) =
        (|| trees.iter().flat_map(|tree| &tree.nodes), || trees.iter().flat_map(Tree::words));
    Ok(Report::default()
        .with("format", format.name())
        .with("trees", trees.len())
        .with("words", words().count())
        .with("nodes", nodes().filter(|node| node.bracketed).count())
        .with("vocabulary", words().collect::<BTreeSet<_>>().len())
        .with("labels", nodes().filter_map(|node| node.label.as_deref()).collect::<BTreeSet<_>>()))
}
