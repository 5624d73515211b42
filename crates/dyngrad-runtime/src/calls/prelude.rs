//! What generated code may name.
#![allow(unused_imports, reason = "a new operation or layer may need any of them")]

pub(super) use std::rc::Rc;

pub(super) use dyngrad::topology::Derived;
pub(super) use dyngrad::{Parameters, Result, Topology, nn};

pub(super) use super::settings::{Network, Settings};
pub(super) use crate::interpreter::Function;
pub(super) use crate::value::Layer;
