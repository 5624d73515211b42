//! What generated code and `operations!` may name.
#![allow(unused_imports, reason = "a new operation may need any of them")]

pub(super) use pyo3::prelude::*;

pub(super) use super::settings::{False, FromLiteral, Padding, Pair, Setting, True};
pub(super) use crate::arrays::{Dtype, Lengths};
pub(super) use crate::conversions::Number;
pub(super) use crate::counts::Count;
pub(super) use crate::expr::Expr;
pub(super) use crate::indices::Indices;
pub(super) use crate::messages::Reduce;
pub(super) use crate::model::parameter::Parameter;
pub(super) use crate::operands::{Destination, Operand, Operands};
pub(super) use crate::topology::Topology;
