//! What generated code may name.
#![allow(unused_imports, reason = "a new layer may need any of them")]

pub(super) use dyngrad::nn;
pub(super) use pyo3::prelude::*;

pub(super) use super::features::Features;
pub(super) use super::network::Network;
pub(super) use super::relations::Relations;
pub(super) use super::settings::Settings;
pub(super) use crate::conversions::Number;
pub(super) use crate::counts::Count;
pub(super) use crate::errors::OrRaise;
pub(super) use crate::expr::Expr;
pub(super) use crate::indices::Indices;
pub(super) use crate::model::collection::Collection;
pub(super) use crate::operands::{Destination, Operand, Operands};
pub(super) use crate::topology::{Derived, Topology};
