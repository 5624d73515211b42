//! The functions that are written by hand. The generator adds these to the Python module.

pub(super) use super::choices::{attention, choose};
pub(super) use super::reductions::{argmax, argmin, cumsum, deviation, logsumexp, max, mean, min, sum, var};
pub(super) use super::shapes::{chunks, reshape, squeeze, take, take_along_axis, transpose};
pub(super) use super::sources::{array, lookup};
