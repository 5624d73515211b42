use super::target_rows;
use crate::nn::Linear;
use crate::{Expr, Graph, Parameter, Result, SparseExpr, Topology, fail};

/// A layer's input of `[nodes, inputs]`: an [`Expr`] or a [`SparseExpr`], which convert to it.
///
/// So does a pair of them, for the sources and the targets of a bipartite graph.
#[derive(Clone, Debug)]
pub struct Features<'g> {
    sources: Form<'g>,
    /// Unless the targets are among the sources.
    targets: Option<Form<'g>>,
}

#[derive(Clone, Debug)]
enum Form<'g> {
    Dense(Expr<'g>),
    Sparse(SparseExpr<'g>),
}

impl<'g> From<Expr<'g>> for Features<'g> {
    fn from(dense: Expr<'g>) -> Self {
        Self { sources: Form::Dense(dense), targets: None }
    }
}

impl<'g> From<SparseExpr<'g>> for Features<'g> {
    fn from(sparse: SparseExpr<'g>) -> Self {
        Self { sources: Form::Sparse(sparse), targets: None }
    }
}

impl<'g> From<&SparseExpr<'g>> for Features<'g> {
    fn from(sparse: &SparseExpr<'g>) -> Self {
        sparse.clone().into()
    }
}

impl<'g, Sources: Into<Self>, Targets: Into<Self>> From<(Sources, Targets)> for Features<'g> {
    fn from((sources, targets): (Sources, Targets)) -> Self {
        Self { sources: sources.into().sources, targets: Some(targets.into().sources) }
    }
}

/// `x`, if it has a row of features for each node and no more axes.
pub(super) fn matrix(x: Expr<'_>) -> Result<Expr<'_>> {
    match x.symbolic_shape()? {
        shape if shape.len() == 2 => Ok(x),
        shape => fail!(Shape, "the features are {shape:?}; expected a matrix"),
    }
}

fn plus_bias<'g>(x: Expr<'g>, layer: &Linear) -> Expr<'g> {
    layer.bias().map_or(x, |bias| x + bias)
}

impl<'g> Features<'g> {
    /// The graph that the features belong to.
    pub fn graph(&self) -> &'g Graph {
        match &self.sources {
            Form::Dense(x) => x.graph(),
            Form::Sparse(x) => x.graph(),
        }
    }

    /// `x W`
    pub fn matmul(&self, weight: &Parameter) -> Result<Expr<'g>> {
        Ok(match &self.sources {
            Form::Dense(x) => matrix(*x)?.matmul(weight),
            Form::Sparse(x) => x.matmul(weight),
        })
    }

    /// `mix(x) W + b`, for a linear `mix` of rows, such as an aggregation. It runs on whichever side of `W` is narrower.
    pub fn propagate(&self, layer: &Linear, mix: impl FnOnce(Expr<'g>) -> Expr<'g>) -> Result<Expr<'g>> {
        Ok(match (&self.sources, layer.weight().shape()) {
            (&Form::Dense(x), [inputs, outputs]) if inputs <= outputs => layer.apply(mix(matrix(x)?)),
            _ => plus_bias(mix(self.matmul(layer.weight())?), layer),
        })
    }

    /// `x W + b`
    pub fn project(&self, layer: &Linear) -> Result<Expr<'g>> {
        Ok(match self.sources {
            Form::Dense(x) => layer.apply(matrix(x)?),
            Form::Sparse(_) => plus_bias(self.matmul(layer.weight())?, layer),
        })
    }

    /// `x W + b`, for the second of a pair, or else for the [targets' own rows](target_rows).
    pub fn project_targets(&self, topology: &Topology, layer: &Linear) -> Result<Expr<'g>> {
        if let Some(targets) = &self.targets {
            let projected = Self { sources: targets.clone(), targets: None }.project(layer)?;
            let (rows, count) = (projected.symbolic_shape()?[0], topology.target_count());
            if rows != count {
                fail!(
                    Shape,
                    "the targets' features have {rows} rows, but the graph has {count} target nodes"
                );
            }
            return Ok(projected);
        }
        Ok(match self.sources {
            Form::Dense(x) => layer.apply(target_rows(topology, matrix(x)?)?),
            Form::Sparse(_) => plus_bias(target_rows(topology, self.matmul(layer.weight())?)?, layer),
        })
    }
}
