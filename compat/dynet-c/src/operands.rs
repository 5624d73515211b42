//! How the arguments of an operation find its graph, and what they become there.

use dynet_compat::{self as compat, Dim, Result, Value, fail};
use smallvec::SmallVec;

use crate::arguments::Exprs;
use crate::graphs::{Expr, Graph};
use crate::objects::{Device, InModel, Parameter};

pub(crate) trait Operand<'g> {
    type Bound;

    fn graph(&self) -> Option<&Graph> {
        None
    }

    fn bind(&'g self, graph: &'g compat::Graph) -> Result<Self::Bound>;
}

/// The graph of the first argument that has one.
#[inline]
pub(crate) fn graph_of<const N: usize>(graphs: [Option<&Graph>; N]) -> Result<&Graph> {
    match graphs.into_iter().flatten().next() {
        Some(graph) => Ok(graph),
        None => fail!(Usage, "the list of expressions is empty"),
    }
}

impl<'g> Operand<'g> for Graph {
    type Bound = &'g compat::Graph;

    fn graph(&self) -> Option<&Graph> {
        Some(self)
    }

    fn bind(&self, graph: &'g compat::Graph) -> Result<Self::Bound> {
        Ok(graph)
    }
}

impl<'g> Operand<'g> for Expr {
    type Bound = Value<'g>;

    fn graph(&self) -> Option<&Graph> {
        Some(&self.graph)
    }

    #[inline]
    fn bind(&self, graph: &'g compat::Graph) -> Result<Self::Bound> {
        graph.operand(self.expression)
    }
}

impl<'g> Operand<'g> for Exprs {
    type Bound = SmallVec<[Value<'g>; 4]>;

    fn graph(&self) -> Option<&Graph> {
        self.graph.as_ref()
    }

    #[inline]
    fn bind(&self, graph: &'g compat::Graph) -> Result<Self::Bound> {
        graph.operands(&self.expressions)
    }
}

impl<'g, const IS_TABLE: bool> Operand<'g> for InModel<Parameter<IS_TABLE>> {
    type Bound = &'g compat::Parameter;

    fn bind(&'g self, _: &compat::Graph) -> Result<Self::Bound> {
        Ok(self.get())
    }
}

macro_rules! unchanged {
    ($($kind:ty),*) => {$(
        impl Operand<'_> for $kind {
            type Bound = Self;

            fn bind(&self, _: &compat::Graph) -> Result<Self> {
                Ok(*self)
            }
        }
    )*};
}

unchanged!(
    u32,
    f32,
    bool,
    Dim,
    Device,
    Option<Device>,
    &[u32],
    &[i32],
    &[f32],
    Option<&[u32]>,
    Option<&[i32]>
);
