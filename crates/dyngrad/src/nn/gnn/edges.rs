//! What a layer takes for each edge: a weight, or a row of features.

use crate::nn::Linear;
use crate::{Expr, Graph, Messages, Result, Topology, fail};

/// `weights` of `[edges]`, as `[edges, 1]`.
pub(super) fn weight_column<'g>(topology: &Topology, weights: Expr<'g>) -> Result<Expr<'g>> {
    let (shape, count) = (weights.symbolic_shape()?, topology.edge_count());
    if shape[..] != [count] {
        fail!(Shape, "the weights are {shape:?}; expected [{count}], one for each edge");
    }
    Ok(weights.expand_dims(-1))
}

/// The `messages`, times any `weights` of `[edges]`.
pub(super) fn weighted<'g, 't>(
    messages: Messages<'g, 't>,
    topology: &'t Topology,
    weights: Option<Expr<'g>>,
) -> Result<Messages<'g, 't>> {
    weights
        .map_or(Ok(messages), |weights| Ok(messages * weight_column(topology, weights)?.at_edges(topology)))
}

/// The `edges`' features through `layer`. There must be both or neither, unless the graph has no edges.
pub(super) fn project_edges<'g>(
    graph: &'g Graph,
    topology: &Topology,
    layer: Option<&Linear>,
    edges: Option<Expr<'g>>,
) -> Result<Option<Expr<'g>>> {
    let Some(layer) = layer else {
        return match edges {
            Some(_) => fail!(Usage, "there are edge features, but the layer was made without `edge_inputs`"),
            None => Ok(None),
        };
    };
    let expected = [topology.edge_count(), layer.weight().shape()[0]];
    let Some(edges) = edges.or_else(|| (expected[0] == 0).then(|| graph.zeros(&expected))) else {
        fail!(Usage, "the layer needs edge features of {expected:?}");
    };
    match edges.symbolic_shape()? {
        shape if shape[..] == expected => Ok(Some(layer.apply(edges))),
        shape => fail!(Shape, "the edge features are {shape:?}; expected {expected:?}"),
    }
}
