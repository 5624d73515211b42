//! The functions that are written by hand. The generator adds these to the Python module.

pub(super) use super::attention::attention;
pub(super) use super::choices::choose;
pub(super) use super::cross_entropy::cross_entropy;
pub(super) use super::einsum::einsum;
pub(super) use super::grad::grad;
pub(super) use super::ranges::arange;
pub(super) use super::reductions::{
    argmax, argmin, cumsum, deviation, logsumexp, max, mean, min, prod, sum, var,
};
pub(super) use super::shapes::{reshape, squeeze, take, take_along_axis, transpose};
pub(super) use super::sources::{array, lookup};
pub(super) use super::split::{chunks, split};
