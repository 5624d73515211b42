use super::{check_source_rows, target_rows};
use crate::nn::{Linear, check_width};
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

impl<'g> Form<'g> {
    fn shape(&self) -> Result<[usize; 2]> {
        match self {
            Self::Dense(x) => matrix(*x)?.symbolic_shape().map(|shape| [shape[0], shape[1]]),
            Self::Sparse(x) => Ok(x.shape()),
        }
    }

    fn dense(&self) -> Result<Expr<'g>> {
        match *self {
            Self::Dense(x) => Ok(x),
            Self::Sparse(_) => fail!(
                Usage,
                "the features are sparse, but dense ones are needed; multiply them by a matrix first"
            ),
        }
    }
}

impl<'g> Features<'g> {
    /// Whether the targets have features apart from the sources'.
    pub fn is_pair(&self) -> bool {
        self.targets.is_some()
    }

    /// Checks that there is a matrix with a row for each source, and in a pair one with a row for each target.
    pub fn check(&self, topology: &Topology) -> Result<()> {
        check_source_rows(topology, &self.sources.shape()?)?;
        match (self.targets.as_ref().map(Form::shape).transpose()?, topology.target_count()) {
            (Some([rows, _]), count) if rows != count => {
                fail!(Shape, "the targets' features have {rows} rows, but the graph has {count} target nodes")
            }
            _ => Ok(()),
        }
    }

    /// The sources' rows, which must be dense.
    pub fn sources(&self, topology: &Topology) -> Result<Expr<'g>> {
        self.check(topology)?;
        self.sources.dense()
    }

    /// The second of a pair, or else the [targets' own rows](target_rows). They must be dense.
    pub fn targets(&self, topology: &Topology) -> Result<Expr<'g>> {
        self.check(topology)?;
        self.targets.as_ref().map_or_else(|| target_rows(topology, self.sources.dense()?), Form::dense)
    }

    pub(super) fn sources_of_width(&self, topology: &Topology, width: usize) -> Result<Expr<'g>> {
        self.graph().check(check_width(self.sources(topology)?, "the input", width))
    }

    pub(super) fn targets_of_width(&self, topology: &Topology, width: usize) -> Result<Expr<'g>> {
        let name = if self.is_pair() { "the targets' input" } else { "the input" };
        self.graph().check(check_width(self.targets(topology)?, name, width))
    }

    pub(super) fn both_of_width(&self, topology: &Topology, width: usize) -> Result<[Expr<'g>; 2]> {
        Ok([self.sources_of_width(topology, width)?, self.targets_of_width(topology, width)?])
    }

    /// The two of a pair, or the only one twice. They must be dense, but may have any shape.
    pub(super) fn sides(&self) -> Result<[Expr<'g>; 2]> {
        Ok([self.sources.dense()?, self.targets.as_ref().unwrap_or(&self.sources).dense()?])
    }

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

    /// As [`propagate`](Self::propagate), for a `mix` along the edges of `topology`. It also counts the rows on each side,
    /// which differ in a block or a bipartite graph.
    pub fn propagate_along(
        &self,
        topology: &Topology,
        layer: &Linear,
        mix: impl FnOnce(Expr<'g>) -> Expr<'g>,
    ) -> Result<Expr<'g>> {
        /// Passing one float along an edge takes about as long as this many multiply-adds of a product.
        const EDGE_COST: u128 = 8;
        let (&Form::Dense(x), &[inputs, outputs]) = (&self.sources, layer.weight().shape()) else {
            return self.propagate(layer, mix);
        };
        let cost = |rows: usize, width: usize| {
            rows as u128 * (inputs * outputs) as u128
                + EDGE_COST * topology.edge_count() as u128 * width as u128
        };
        let rounds_inputs = layer.weight().weight_type() == crate::WeightType::Int8;
        let mixes_first = match topology.source_count() == topology.target_count() || rounds_inputs {
            // Then the sizes play no part, so that all small graphs batch together, and round alike in any batch.
            true => inputs <= outputs,
            false => cost(topology.target_count(), inputs) <= cost(topology.source_count(), outputs),
        };
        Ok(if mixes_first {
            layer.apply(mix(matrix(x)?))
        } else {
            plus_bias(mix(self.matmul(layer.weight())?), layer)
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
            self.check(topology)?;
            return Self { sources: targets.clone(), targets: None }.project(layer);
        }
        Ok(match self.sources {
            Form::Dense(x) => layer.apply(target_rows(topology, matrix(x)?)?),
            Form::Sparse(_) => plus_bias(target_rows(topology, self.matmul(layer.weight())?)?, layer),
        })
    }
}
