//! The input of a graph layer that also takes sparse features.

use dyngrad::{Result, nn};
use pyo3::inspect::PyStaticExpr;
use pyo3::prelude::*;

use crate::graph::Graph;
use crate::hints::hint;
use crate::operands::{Context, Operand};
use crate::sparse::SparseMatrix;

pub(super) enum Features<'py> {
    Dense(Operand<'py>),
    Sparse(Bound<'py, SparseMatrix>),
}

impl<'py> FromPyObject<'_, 'py> for Features<'py> {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Operand | SparseMatrix");

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        object
            .cast::<SparseMatrix>()
            .map_or_else(|_| object.extract().map(Self::Dense), |x| Ok(Self::Sparse(x.to_owned())))
    }
}

impl Features<'_> {
    pub(super) fn graph(&self) -> Option<&Py<Graph>> {
        match self {
            Self::Dense(x) => x.graph(),
            Self::Sparse(x) => x.get().graph(),
        }
    }

    pub(super) fn within<'g>(&self, cx: Context<'g>) -> Result<nn::Features<'g>> {
        match self {
            Self::Dense(x) => cx.expr(x).map(Into::into),
            Self::Sparse(x) => x.get().within(cx).map(Into::into),
        }
    }
}
