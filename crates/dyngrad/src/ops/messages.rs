//! Message passing: features combined along edges, and reduced at the nodes that they reach.

use std::ops::{Add, Div, Mul, Sub};

use dyngrad_kernels::{Domain, Operator, Reducer};
use dyngrad_topology::Topology;
use smallvec::SmallVec;

use crate::base::error::{Result, fail};
use crate::base::shape::Shape;
use crate::graph::{Expr, Graph};
use crate::primitives::edge_softmax::edge_softmax;
use crate::primitives::messages::{Combine, check_rows, pass_messages};

/// How the messages into a node become one.
///
/// A node without any gets 1 from `Product` and 0 from the others; see [`Messages::reduce_or`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduce {
    /// Their sum.
    Sum,
    /// Their mean.
    Mean,
    /// The largest of each element, or NaN if any is. Of equals, the lowest edge id gets the gradient.
    Max,
    /// As [`Max`](Self::Max), for the smallest.
    Min,
    /// Their product.
    Product,
}

impl Reduce {
    /// A mean starts as a sum.
    pub(super) fn reducer(self) -> Reducer {
        match self {
            Self::Sum | Self::Mean => Reducer::Sum,
            Self::Max => Reducer::Max,
            Self::Min => Reducer::Min,
            Self::Product => Reducer::Product,
        }
    }
}

/// A value for each edge of a [`Topology`], which is worked out on the way and never stored.
///
/// Start from [`Expr::at_sources`], [`Expr::at_targets`] or [`Expr::at_edges`]. Two of these combine with
/// `+`, `-`, `*`, `/` or [`dot`](Self::dot), and their axes after the first broadcast. Combining a third
/// stores the first result, with a row for each edge.
///
/// ```
/// use dyngrad::{Device, Graph, Reduce, Topology};
///
/// let topology = Topology::from_edges(3, [(0, 2), (1, 2)])?;
/// let graph = Graph::inference(&Device::cpu()?);
/// let (x, weights) = (graph.input(&[1.0, 2.0, 3.0], &[3, 1]), graph.vector(&[10.0, 100.0]));
///
/// let weighted = x.at_sources(&topology) * weights.at_edges(&topology);
/// assert_eq!(weighted.reduce(Reduce::Sum).to_vec()?, [0.0, 0.0, 210.0]);
/// let differences = x.at_targets(&topology) - x.at_sources(&topology);
/// assert_eq!(differences.to_edges().to_vec()?, [2.0, 1.0]);
/// # Ok::<(), dyngrad::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use = "messages record nothing until `reduce` or `to_edges`"]
pub struct Messages<'g, 't> {
    topology: &'t Topology,
    first: (Expr<'g>, Domain),
    second: Option<(Expr<'g>, Domain)>,
    combine: Combine,
}

impl<'g, 't> Messages<'g, 't> {
    fn of(features: Expr<'g>, topology: &'t Topology, domain: Domain) -> Self {
        Self {
            topology,
            first: (features, domain),
            second: None,
            combine: Combine::Elements(Operator::First),
        }
    }

    /// The sums of products along the last axis, without that axis. RowSet of `[heads, d]` give `[heads]`.
    #[track_caller]
    pub fn dot(self, other: Self) -> Self {
        self.combined("dot", Combine::Dot, other)
    }

    /// The messages into each node, reduced: an array with a row for each target node.
    #[track_caller]
    pub fn reduce(self, reduce: Reduce) -> Expr<'g> {
        self.graph().compose("reduce", || self.reduced(reduce, None))
    }

    /// [`reduce`](Self::reduce), with `fill` for the nodes that no edge enters.
    #[track_caller]
    pub fn reduce_or(self, reduce: Reduce, fill: f32) -> Expr<'g> {
        self.graph().compose("reduce_or", || self.reduced(reduce, Some(fill)))
    }

    /// The messages themselves: an array with a row for each edge, for any further operation.
    #[track_caller]
    pub fn to_edges(self) -> Expr<'g> {
        self.graph().compose("to_edges", || self.passed(Reducer::None, |matrix| matrix))
    }

    fn graph(self) -> &'g Graph {
        self.first.0.graph()
    }

    #[track_caller]
    fn combined(self, operation: &'static str, combine: Combine, other: Self) -> Self {
        let single =
            |own: Self| if own.second.is_some() { (own.to_edges(), Domain::Edge) } else { own.first };
        let (mut first, mut second) = (self.first, other.first);
        first.0 = self.graph().compose(operation, || {
            if !std::ptr::eq(self.topology, other.topology) && self.topology != other.topology {
                fail!(
                    Usage,
                    "the operands lie on different graphs: {:?} and {:?}",
                    self.topology,
                    other.topology
                );
            }
            (first, second) = (single(self), single(other));
            self.graph().check(second.0).and(Ok(first.0))
        });
        Self { first, second: Some(second), combine, ..self }
    }

    fn reduced(self, reduce: Reduce, fill: Option<f32>) -> Result<Expr<'g>> {
        let degrees =
            |adjust: fn(f32) -> f32| self.graph().degree_column(&self.topology.in_degrees(), adjust);
        self.passed(reduce.reducer(), |totals| {
            let reduced =
                if reduce == Reduce::Mean { totals / degrees(|degree| degree.max(1.0)) } else { totals };
            fill.map_or(reduced, |fill| degrees(|degree| degree).if_else(reduced, fill))
        })
    }

    /// `finish` gets the result while it is still a matrix.
    fn passed(self, reducer: Reducer, finish: impl FnOnce(Expr<'g>) -> Expr<'g>) -> Result<Expr<'g>> {
        let mut shape = Shape::new();
        let matrix = self.graph().record("messages", |recorder| {
            let mut operands = SmallVec::<[_; 2]>::new();
            for (features, domain) in [self.first].into_iter().chain(self.second) {
                operands.push((recorder.resolve(features)?, domain));
            }
            let node;
            recorder.forbid_tracing();
            (node, shape) = pass_messages(recorder.tape(), self.topology, &operands, self.combine, reducer)?;
            Ok(node)
        });
        shape.insert(0, matrix.symbolic_shape()?[0]);
        Ok(if shape.len() == 2 { finish(matrix) } else { finish(matrix).reshape(&shape) })
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident),*) => {$(
        impl $operator for Messages<'_, '_> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: Self) -> Self {
                self.combined(stringify!($method), Combine::Elements(Operator::$operator), other)
            }
        }
    )*};
}

operators!(Add::add, Sub::sub, Mul::mul, Div::div);

impl Graph {
    /// A function of each degree, as `[nodes, 1]`.
    pub(crate) fn degree_column(&self, degrees: &[u32], function: impl Fn(f32) -> f32) -> Expr<'_> {
        let values = degrees.iter().map(|&degree| function(degree as f32));
        self.record("input", |recorder| {
            recorder.tape().push_input(&[degrees.len(), 1], |inputs, _| inputs.extend(values))
        })
    }
}

impl<'g> Expr<'g> {
    /// Takes this array as node features, and gives each edge the row of the node that it starts at.
    ///
    /// Python: `topology.at_sources(x)`.
    pub fn at_sources<'t>(self, topology: &'t Topology) -> Messages<'g, 't> {
        Messages::of(self, topology, Domain::Source)
    }

    /// Takes this array as node features, and gives each edge the row of the node that it ends at.
    ///
    /// Python: `topology.at_targets(x)`.
    pub fn at_targets<'t>(self, topology: &'t Topology) -> Messages<'g, 't> {
        Messages::of(self, topology, Domain::Target)
    }

    /// Takes this array as edge features, with a row for each edge.
    ///
    /// Python: `topology.at_edges(x)`.
    pub fn at_edges<'t>(self, topology: &'t Topology) -> Messages<'g, 't> {
        Messages::of(self, topology, Domain::Edge)
    }

    /// Reduces, for each node, the rows of its predecessors: short for `at_sources(topology).reduce(reduce)`.
    ///
    /// Python: `topology.aggregate(x, reduce)`.
    #[track_caller]
    pub fn aggregate(self, topology: &Topology, reduce: Reduce) -> Self {
        self.graph().compose("aggregate", || self.at_sources(topology).reduced(reduce, None))
    }

    /// Reduces the rows of each graph in a [batch](Topology::batch): `[nodes, ...]` gives `[graphs, ...]`.
    /// A graph that was not batched gives one row.
    ///
    /// Python: `topology.readout(x, reduce)`.
    #[track_caller]
    pub fn readout(self, topology: &Topology, reduce: Reduce) -> Self {
        self.graph().compose("readout", || {
            check_rows(&self.symbolic_shape()?, topology, Domain::Target)?;
            self.at_edges(topology.node_membership()).reduced(reduce, None)
        })
    }

    /// For scores with a row for each edge: a softmax over the edges into each node, element by element.
    ///
    /// Large scores and `-inf` are safe, and a node whose scores are all `-inf` gives zeros. To normalise
    /// over the edges out of each node, pass the [reversed](Topology::reversed) graph.
    ///
    /// Python: `topology.edge_softmax(scores)`.
    #[track_caller]
    pub fn edge_softmax(self, topology: &Topology) -> Self {
        self.graph().record("edge_softmax", |recorder| {
            let scores = recorder.resolve(self)?;
            recorder.forbid_tracing();
            edge_softmax(recorder.tape(), scores, topology)
        })
    }
}
