//! A graph with types, as the encoder takes it.

use anyhow::Result;
use dyngrad::SparseMatrix;
use dyngrad_data::graphs::GraphSet;

use super::encoder::NodeInputs;
use super::messages::{Messages, direction};
use super::types::TypeSchema;
use crate::arguments::Architecture;

pub struct TypedInputs {
    pub nodes: NodeInputs,
    pub messages: Messages,
}

impl TypedInputs {
    pub fn new(
        set: &GraphSet,
        known: &TypeSchema,
        features: SparseMatrix,
        directed: bool,
        model: Architecture,
    ) -> Result<Self> {
        let (types, mut edges) = (known.number(set)?, Vec::new());
        for (&[source, target], &relation) in set.ends.iter().zip(&types.of_edge) {
            edges.push(([source, target], direction(relation, 0)));
            edges.extend((!directed).then_some(([target, source], direction(relation, 1))));
        }
        Ok(Self {
            messages: Messages::new(set.nodes.count, edges, model)?,
            nodes: NodeInputs { features, id_rows: known.id_rows(set, &types), types: types.of_node },
        })
    }
}
