//! The input of a graph layer that also takes sparse features, or a pair for a bipartite graph.

use dyngrad::{Result, nn};
use pyo3::inspect::PyStaticExpr;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::graph::Graph;
use crate::hints::hint;
use crate::operands::{Context, Operand};
use crate::sparse::SparseMatrix;

pub(super) enum Features<'py> {
    Dense(Operand<'py>),
    Sparse(Bound<'py, SparseMatrix>),
    /// For the sources and the targets of a bipartite graph.
    Pair(Box<[Self; 2]>),
}

impl<'py> FromPyObject<'_, 'py> for Features<'py> {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Features");

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match object.cast::<PyTuple>() {
            // A tuple of two rows is one matrix.
            Ok(pair) if pair.len() == 2 && is_matrix(&pair.get_item(0)?)? => {
                Ok(Self::Pair(Box::new([Self::one(&pair.get_item(0)?)?, Self::one(&pair.get_item(1)?)?])))
            }
            _ => Self::one(&object),
        }
    }
}

fn is_matrix(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    match object.getattr_opt(intern!(object.py(), "shape"))? {
        Some(shape) => Ok(shape.len()? >= 2),
        None => Ok(object.get_item(0).is_ok_and(|row| row.len().is_ok())),
    }
}

impl<'py> Features<'py> {
    fn one(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        object
            .cast::<SparseMatrix>()
            .map_or_else(|_| object.extract().map(Self::Dense), |x| Ok(Self::Sparse(x.clone())))
    }

    pub(super) fn graph(&self) -> Option<&Py<Graph>> {
        match self {
            Self::Dense(x) => x.graph(),
            Self::Sparse(x) => x.get().graph(),
            Self::Pair(pair) => pair.iter().find_map(Self::graph),
        }
    }

    pub(super) fn within<'g>(&self, cx: Context<'g>) -> Result<nn::Features<'g>> {
        match self {
            Self::Dense(x) => cx.expr(x).map(Into::into),
            Self::Sparse(x) => x.get().within(cx).map(Into::into),
            Self::Pair(pair) => Ok((pair[0].within(cx)?, pair[1].within(cx)?).into()),
        }
    }
}
