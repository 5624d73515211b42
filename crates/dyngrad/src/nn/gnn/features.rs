use super::at_own_nodes;
use crate::error::fail;
use crate::nn::Linear;
use crate::{Expr, Graph, Result, SparseExpr, Topology};

/// A layer's input of `[nodes, inputs]`: an [`Expr`] or a [`SparseExpr`], which convert to it.
#[derive(Clone, Debug)]
pub struct Features<'g>(Form<'g>);

#[derive(Clone, Debug)]
enum Form<'g> {
    Dense(Expr<'g>),
    Sparse(SparseExpr<'g>),
}

impl<'g> From<Expr<'g>> for Features<'g> {
    fn from(dense: Expr<'g>) -> Self {
        Self(Form::Dense(dense))
    }
}

impl<'g> From<SparseExpr<'g>> for Features<'g> {
    fn from(sparse: SparseExpr<'g>) -> Self {
        Self(Form::Sparse(sparse))
    }
}

impl<'g> From<&SparseExpr<'g>> for Features<'g> {
    fn from(sparse: &SparseExpr<'g>) -> Self {
        sparse.clone().into()
    }
}

/// `x`, if it has a row of features for each node and no more axes.
pub(super) fn matrix(x: Expr<'_>) -> Result<Expr<'_>> {
    match x.dimensions()? {
        shape if shape.len() == 2 => Ok(x),
        shape => fail!(Shape, "the features are {shape:?}; expected a matrix"),
    }
}

fn plus_bias<'g>(x: Expr<'g>, layer: &Linear) -> Expr<'g> {
    layer.bias().map_or(x, |bias| x + bias)
}

impl<'g> Features<'g> {
    pub(super) fn graph(&self) -> &'g Graph {
        match &self.0 {
            Form::Dense(x) => x.graph(),
            Form::Sparse(x) => x.graph(),
        }
    }

    /// `x W`
    pub(super) fn times(&self, layer: &Linear) -> Result<Expr<'g>> {
        Ok(match &self.0 {
            Form::Dense(x) => matrix(*x)?.matmul(layer.weight()),
            Form::Sparse(x) => x.matmul(layer.weight()),
        })
    }

    /// `mix(x) W + b`, for a linear `mix` of rows. It runs on whichever side of `W` is narrower.
    pub(super) fn mixed(&self, layer: &Linear, mix: impl FnOnce(Expr<'g>) -> Expr<'g>) -> Result<Expr<'g>> {
        let shape = layer.weight().shape();
        Ok(match self.0 {
            Form::Dense(x) if shape[0] <= shape[1] => layer.apply(mix(matrix(x)?)),
            _ => plus_bias(mix(self.times(layer)?), layer),
        })
    }

    /// `x W + b`, for the targets alone.
    pub(super) fn own(&self, topology: &Topology, layer: &Linear) -> Result<Expr<'g>> {
        Ok(match self.0 {
            Form::Dense(x) => layer.apply(at_own_nodes(topology, matrix(x)?)?),
            Form::Sparse(_) => plus_bias(at_own_nodes(topology, self.times(layer)?)?, layer),
        })
    }
}
