//! All that a model knows about its data, so that it reads new data as it read the old.

use anyhow::Result;
use dyngrad::Topology;
use dyngrad_data::graphs::{Column, GraphFormat, GraphSet, Records, Types};
use serde::{Deserialize, Serialize};

use super::categories::Spellings;
use super::features::{ColumnChoices, FeatureFitter, Features, content_features};
use super::level::Level;
use super::split::{RandomSplit, marked};
use super::target_columns::TargetColumns;
use super::targets::Targets;
use super::topology::whole_topology;
use super::types::{TypeSchema, have_features};
use crate::arguments::{Blanks, DataOptions, KeyColumns, Scaling};
use crate::progress::note;
use crate::report::abridged;

/// Nodes with more neighbours than this all count as having this many.
const HIGHEST_DEGREE: u32 = 64;

/// What tells nodes apart when they have no features.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FallbackFeature {
    Id,
    Degree,
}

impl FallbackFeature {
    pub fn records(self, set: &GraphSet, topology: &Topology) -> Records {
        match self {
            Self::Id => Records::of_column("id", set.nodes.ids.iter()),
            Self::Degree => {
                let degrees = topology.in_degrees().into_iter();
                Records::of_column("degree", degrees.map(|degree| degree.min(HIGHEST_DEGREE).to_string()))
            }
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Schema {
    pub key_columns: KeyColumns,
    /// The number of features in the `.content` file, if the data had one.
    pub content_features: Option<usize>,
    pub directed: bool,
    pub drawn_split: Option<RandomSplit>,
    pub targets: Targets,
    pub stand_in: Option<FallbackFeature>,
    pub node_features: Features,
    pub edge_features: Features,
    pub graph_features: Features,
    /// The column that weighs the edges.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edge_weight: Option<String>,
    #[serde(default, skip_serializing_if = "Blanks::is_empty")]
    pub blanks: Blanks,
    /// For a task on the nodes of a graph with types.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub types: Option<TypeSchema>,
    /// The places of the types whose nodes have targets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub target_types: Vec<u32>,
}

impl Schema {
    /// Looks at the `training` graphs only. For a task on nodes, the features of all nodes are input.
    pub fn fit(
        chosen: &TargetColumns,
        training: &[usize],
        uses_edges: bool,
        types: Option<&Types>,
        options: &DataOptions,
    ) -> Result<Self> {
        let (set, is_of_nodes) = (chosen.set, chosen.level == Level::Node);
        let choices = ColumnChoices::new(set, &options.features)?;
        let seen_graphs =
            if is_of_nodes { vec![true; set.graphs.count] } else { marked(training, set.graphs.count) };
        let seen_nodes: Vec<_> = set.graph_of_node.iter().map(|&graph| seen_graphs[graph as usize]).collect();
        let seen_edges: Vec<_> = set.ends.iter().map(|&[source, _]| seen_nodes[source as usize]).collect();

        let answers: Vec<_> = chosen.columns.iter().map(|column| column.name()).collect();
        let fit = |records: &Records, is_used: bool, is_seen: &[bool], scaling| {
            let is_answer =
                |own: &Column| std::ptr::eq(records, chosen.records()) && answers.contains(&own.name());
            let is_feature = |own: &Column| is_used && !is_answer(own) && !choices.ignores(*own);
            choices
                .fitter(is_seen, scaling)
                .features(&records.columns().filter(is_feature).collect::<Vec<_>>())
        };
        let by_column = Some(Scaling::Columns);
        let mut node_features = fit(
            &set.nodes,
            true,
            &seen_nodes,
            options.features.scaling.or(by_column.filter(|_| !is_of_nodes)),
        )?;
        let stand_in = (node_features.count() == 0 && types.is_none()).then_some(if is_of_nodes {
            FallbackFeature::Id
        } else {
            FallbackFeature::Degree
        });
        if let Some(stand_in) = stand_in {
            let records = stand_in.records(set, &whole_topology(set, options.directed)?.0);
            let columns: Vec<_> = records.columns().collect();
            let fitting = FeatureFitter {
                is_seen: &seen_nodes,
                spellings: Spellings { apart: &[columns[0].name().into()], together: &[] },
                scaling: by_column,
            };
            node_features = fitting.features(&columns)?;
        }
        let mut target_types: Vec<_> =
            types.iter().flat_map(|own| training.iter().map(|&row| own.of_node[row])).collect();
        target_types.sort_unstable();
        target_types.dedup();
        let known = types.map(|types| {
            let have = have_features(types, &node_features.encode(&set.nodes, "nodes")?);
            let learns_ids: Vec<_> = have.iter().map(|own| !own).collect();
            anyhow::Ok(TypeSchema::new(set, types, &learns_ids, options.named_columns()))
        });
        // The attributes of a TU set's graphs are all answers.
        let uses_graphs = !is_of_nodes && set.format != GraphFormat::Tu;
        Ok(Self {
            key_columns: options.tables.keys.clone(),
            content_features: content_features(set),
            directed: options.directed,
            drawn_split: None,
            targets: Targets::fit(chosen, training, choices.spellings())?,
            stand_in,
            node_features,
            edge_features: fit(&set.edges, uses_edges, &seen_edges, by_column)?,
            graph_features: fit(&set.graphs, uses_graphs, &seen_graphs, by_column)?,
            edge_weight: None,
            blanks: options.tables.blanks.clone(),
            types: known.transpose()?,
            target_types,
        })
    }

    /// Tells the user how the columns were understood.
    pub fn announce(&self, set: &GraphSet, uses_edges: bool) {
        let (names, kind) = (abridged(&self.targets.columns()), self.targets.kind().1);
        note(&format!("target: {names}, as {kind} ({} outputs)", self.targets.outputs().len()));
        for (noun, features) in
            [("node", &self.node_features), ("edge", &self.edge_features), ("graph", &self.graph_features)]
        {
            features.announce(noun);
        }
        self.types.iter().for_each(|own| own.announce(&Types::of(set)));
        if set.ends.is_empty() {
            note("warning: there are no edges");
        }
        if let Some(name) = &self.edge_weight {
            note(&format!("edge weights: {name}"));
        }
        let unused =
            set.edges.columns().map(Column::name).filter(|name| Some(*name) != self.edge_weight.as_deref());
        if let Some(names) = Some(unused.collect::<Vec<_>>()).filter(|names| !uses_edges && !names.is_empty())
        {
            let advice =
                "`train node --edge-weight` takes one, and `train graph --model gine` and `mpnn` all";
            note(&format!("unused columns of the edges: {}; {advice}", abridged(&names)));
        }
    }
}
