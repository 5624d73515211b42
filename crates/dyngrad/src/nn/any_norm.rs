use std::str::FromStr;

use super::choices::named;
use super::{BatchNorm, LayerNorm};
use crate::{Error, Expr, Parameters, Result, Topology};

/// The kind of normalisation within a larger layer. It parses from `batch`, `layer` or `graph_layer`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Norm {
    /// A [`BatchNorm`], which in training needs all the examples in one call or one `map`.
    Batch,
    /// A [`LayerNorm`], which takes each row alone.
    Layer,
    /// A [`LayerNorm`] over [all the rows of a graph](LayerNorm::per_graph). To an MLP, the rows of one call are a graph.
    GraphLayer,
}

impl FromStr for Norm {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        named(name, &[("batch", Self::Batch), ("layer", Self::Layer), ("graph_layer", Self::GraphLayer)])
    }
}

/// A layer of any kind, or of none.
#[derive(Clone, Debug)]
pub(super) enum AnyNorm {
    None,
    Batch(BatchNorm),
    Layer(LayerNorm),
    GraphLayer(LayerNorm),
}

impl AnyNorm {
    pub(super) fn new(parameters: &Parameters, name: &str, width: usize, norm: Option<Norm>) -> Result<Self> {
        Ok(match norm {
            None => Self::None,
            Some(Norm::Batch) => Self::Batch(BatchNorm::new(parameters, name, width)?),
            Some(Norm::Layer) => Self::Layer(LayerNorm::new(parameters, name, width)?),
            Some(Norm::GraphLayer) => Self::GraphLayer(LayerNorm::new(parameters, name, width)?),
        })
    }

    pub(super) fn apply<'g>(&self, x: Expr<'g>) -> Expr<'g> {
        match self {
            Self::None => x,
            Self::Batch(layer) => layer.apply(x),
            Self::Layer(layer) => layer.apply(x),
            Self::GraphLayer(layer) => layer.as_one_graph(x),
        }
    }

    /// For a row of each of the targets of `topology`, which may be a batch.
    pub(super) fn apply_on<'g>(&self, topology: &Topology, x: Expr<'g>) -> Expr<'g> {
        match self {
            Self::GraphLayer(layer) => layer.per_graph(topology, x),
            _ => self.apply(x),
        }
    }
}
