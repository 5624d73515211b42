//! What a graph handle stands for.

use std::sync::Arc;

use anyhow::{Result, bail};
use dyngrad_topology::{Adjacency, Topology, TopologyBuilder};
use parking_lot::{RwLock, RwLockWriteGuard};

use crate::abi::handles::{self, Object};
use crate::abi::{Argument, Arguments, Handle, IntoValue, Value, keywords};
use crate::arrays::Array;

pub(crate) enum Graph {
    Mutable { builder: RwLock<TopologyBuilder>, is_multigraph: bool },
    ReadOnly(ReadOnly),
}

#[derive(Clone)]
pub(crate) struct ReadOnly {
    pub topology: Topology,
    /// As declared. It is never enforced.
    pub is_multigraph: Option<bool>,
    /// The width that the kernels' mappings must have. Ids are stored in 32 bits whatever it is.
    pub bits: usize,
    pub shared: Option<Arc<SharedRows>>,
}

impl ReadOnly {
    pub(crate) fn new(topology: Topology, is_multigraph: Option<bool>) -> Self {
        Self { topology, is_multigraph, bits: 64, shared: None }
    }
}

/// A copy of a graph's rows in shared memory, which lasts as long as any graph that came from it.
pub(crate) struct SharedRows {
    pub name: String,
    pub direction: Direction,
    pub rows: Array,
}

/// Which of a node's edges make its row.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    In,
    Out,
}

keywords!(Direction, "direction", String { "in" => Self::In, "out" => Self::Out });

impl Direction {
    pub(crate) fn rows(self, topology: &Topology) -> &Adjacency {
        if self == Self::In { topology.incoming() } else { topology.outgoing() }
    }

    /// The graph, turned round unless this is the direction that an algorithm `works_on`. Twice undoes it.
    pub(crate) fn oriented(self, works_on: Self, topology: &Topology) -> Topology {
        if self == works_on { topology.clone() } else { topology.reversed() }
    }
}

/// DGL's three-valued flag.
pub(crate) struct Flag(pub Option<bool>);

keywords!(Flag, "flag", i64 { -1 => Self(None), 0 => Self(Some(false)), 1 => Self(Some(true)) });

impl Object for Graph {
    const NOUN: &'static str = "a graph";
}

impl Graph {
    pub(crate) fn mutable(topology: &Topology, is_multigraph: bool) -> Result<Self> {
        Ok(Self::Mutable { builder: RwLock::new(topology.try_into()?), is_multigraph })
    }

    pub(crate) fn read_only(topology: Topology, is_multigraph: Option<bool>) -> Self {
        Self::ReadOnly(ReadOnly::new(topology, is_multigraph))
    }

    /// A mutable graph with the flag that is given, or without one a read-only graph.
    pub(crate) fn of_kind(topology: &Topology, flag_if_mutable: Option<bool>) -> Result<Self> {
        flag_if_mutable
            .map_or_else(|| Ok(Self::read_only(topology.clone(), None)), |flag| Self::mutable(topology, flag))
    }

    pub(crate) fn flag_if_mutable(&self) -> Option<bool> {
        if let Self::Mutable { is_multigraph, .. } = self { Some(*is_multigraph) } else { None }
    }

    pub(crate) fn is_read_only(&self) -> bool {
        matches!(self, Self::ReadOnly(_))
    }

    pub(crate) fn is_multigraph(&self) -> bool {
        match self {
            Self::Mutable { is_multigraph, .. } => *is_multigraph,
            Self::ReadOnly(graph) => graph.is_multigraph.unwrap_or_else(|| graph.topology.is_multigraph()),
        }
    }

    /// The graph as it is now.
    pub(crate) fn topology(&self) -> Topology {
        match self {
            Self::Mutable { builder, .. } => builder.read().freeze(),
            Self::ReadOnly(graph) => graph.topology.clone(),
        }
    }

    pub(crate) fn edit(&self) -> Result<RwLockWriteGuard<'_, TopologyBuilder>> {
        let Self::Mutable { builder, .. } = self else { bail!("the graph is read-only") };
        Ok(builder.write())
    }
}

/// Evaluates an expression on a graph's builder or its topology, so that asking a mutable one copies nothing.
macro_rules! ask {
    ($graph:expr, |$either:ident| $answer:expr) => {
        match &*$graph {
            Graph::Mutable { builder, .. } => {
                let $either = &*builder.read();
                $answer
            }
            Graph::ReadOnly(graph) => {
                let $either = &graph.topology;
                $answer
            }
        }
    };
}
pub(crate) use ask;

/// Either kind of graph.
impl Argument for Topology {
    fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        Ok(arguments.take::<Handle<Graph>>()?.topology())
    }
}

impl Argument for ReadOnly {
    fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        match &*arguments.take::<Handle<Graph>>()? {
            Graph::ReadOnly(graph) => Ok(graph.clone()),
            Graph::Mutable { .. } => bail!("the graph is mutable; expected a read-only one"),
        }
    }
}

impl IntoValue for Graph {
    fn into_value(self) -> Result<Value> {
        Ok(Value::Pointer(handles::give(self)))
    }
}
