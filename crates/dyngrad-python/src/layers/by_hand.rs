//! The classes that are written by hand. The generator adds these to the Python module.

pub(super) use super::pooling::TopKPooling;
pub(super) use super::recurrent::{BiRnn, Rnn, TreeLstm};
pub(super) use super::relations::Relations;
pub(super) use super::state::State;
