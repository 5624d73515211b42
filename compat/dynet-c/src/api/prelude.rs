//! What the tables are written with.

pub(super) use std::sync::Arc;

pub(super) use dynet_compat::{self as compat, Dim, Result, fail};
pub(super) use parking_lot::Mutex;

pub(super) use crate::arguments::*;
pub(super) use crate::declare::{functions, operations};
pub(super) use crate::graphs::{Expr, Graph, NodeTensor};
pub(super) use crate::handles::{BorrowedHandle, Handle};
pub(super) use crate::objects::*;
pub(super) use crate::outputs::*;
