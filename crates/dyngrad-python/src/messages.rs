//! Message passing: `Messages`, and the methods of `Topology` that take expressions.

use dyngrad::host;
use dyngrad::host::graphs::Handle;
use dyngrad::{ErrorKind, Result};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::conversions::Number;
use crate::expr::Expr;
use crate::graph::Graph;
use crate::operands::{Context, Destination, Operand, refuse};
use crate::topology::Topology;

#[derive(Clone, Copy)]
pub(crate) struct Reduce(pub(crate) dyngrad::Reduce);

impl Reduce {
    pub(crate) fn named(name: &str) -> PyResult<Self> {
        Ok(Self(match name {
            "sum" => dyngrad::Reduce::Sum,
            "mean" => dyngrad::Reduce::Mean,
            "max" => dyngrad::Reduce::Max,
            "min" => dyngrad::Reduce::Min,
            "product" => dyngrad::Reduce::Product,
            _ => {
                return Err(PyValueError::new_err(format!(
                    r#"the reduction is {name:?}; expected "sum", "mean", "max", "min" or "product""#
                )));
            }
        }))
    }

    fn of<'g>(self, messages: dyngrad::Messages<'g, '_>, fill: Option<Number>) -> dyngrad::Expr<'g> {
        fill.map_or_else(|| messages.reduce(self.0), |fill| messages.reduce_or(self.0, fill.0))
    }
}

type Placement = for<'g, 't> fn(dyngrad::Expr<'g>, &'t dyngrad::Topology) -> dyngrad::Messages<'g, 't>;
type Combine =
    for<'g, 't> fn(dyngrad::Messages<'g, 't>, dyngrad::Messages<'g, 't>) -> dyngrad::Messages<'g, 't>;

const AT_EDGES: Placement = |x, topology| x.at_edges(topology);

#[derive(Clone, Copy)]
struct Placed(Handle, Placement);

impl Placed {
    fn within<'g, 't>(self, cx: Context<'g>, topology: &'t dyngrad::Topology) -> dyngrad::Messages<'g, 't> {
        self.1(self.0.within(cx.graph), topology)
    }
}

/// A value for each edge, which is worked out on the way and never stored.
///
/// Start from a topology's `at_sources`, `at_targets` or `at_edges`. Two of these combine with `+`, `-`, `*`, `/` or
/// `dot`, and their axes after the first broadcast. Combining a third stores the first result.
#[pyclass(frozen, module = "dyngrad")]
pub(crate) struct Messages {
    graph: Py<Graph>,
    topology: dyngrad::Topology,
    first: Placed,
    second: Option<(Combine, Placed)>,
}

impl Messages {
    fn placed<'py>(
        py: Python<'py>,
        name: &'static str,
        topology: &Topology,
        x: &Operand<'py>,
        place: Placement,
    ) -> PyResult<Self> {
        let destination = Destination::of(py, [x])?;
        destination.with(name, |cx| {
            let first = Placed(Handle::of(cx.expr(x)?)?, place);
            Self { graph: destination.0.clone().unbind(), topology: topology.0.clone(), first, second: None }
                .checked(name, cx)
        })
    }

    /// So that wrong shapes are raised at the call that brings them in.
    fn checked(self, name: &'static str, cx: Context<'_>) -> Result<Self> {
        host::graphs::rehearse(cx.graph, name, || self.within(cx).reduce(dyngrad::Reduce::Sum)).map(|()| self)
    }

    fn within<'g>(&self, cx: Context<'g>) -> dyngrad::Messages<'g, '_> {
        let first = self.first.within(cx, &self.topology);
        self.second.map_or(first, |(combine, second)| combine(first, second.within(cx, &self.topology)))
    }

    fn single(&self, cx: Context<'_>) -> Result<Placed> {
        Ok(if self.second.is_some() {
            Placed(Handle::of(self.within(cx).to_edges())?, AT_EDGES)
        } else {
            self.first
        })
    }

    fn destination<'py>(&self, py: Python<'py>) -> Destination<'py> {
        Destination(self.graph.bind(py).clone())
    }

    fn combined(&self, name: &'static str, other: &Bound<'_, PyAny>, combine: Combine) -> PyResult<Self> {
        let (py, Ok(other)) = (other.py(), other.cast::<Self>().map(Bound::get)) else {
            return Err(PyTypeError::new_err(format!(
                "{name}: messages combine only with messages; place the other side with the topology's at_edges, \
                 at_sources or at_targets, or call to_edges() first"
            )));
        };
        self.destination(py).with(name, |cx| {
            cx.check_owns(&other.graph)?;
            if self.topology != other.topology {
                let (own, other) = (&self.topology, &other.topology);
                return refuse(
                    ErrorKind::Usage,
                    format!("the operands lie on different topologies: {own:?} and {other:?}"),
                );
            }
            let (first, second) = (self.single(cx)?, Some((combine, other.single(cx)?)));
            Self { graph: self.graph.clone_ref(py), topology: self.topology.clone(), first, second }
                .checked(name, cx)
        })
    }
}

#[pymethods]
impl Messages {
    fn __add__(&self, other: &Bound<'_, PyAny>) -> PyResult<Self> {
        self.combined("add", other, |a, b| a + b)
    }

    fn __sub__(&self, other: &Bound<'_, PyAny>) -> PyResult<Self> {
        self.combined("subtract", other, |a, b| a - b)
    }

    fn __mul__(&self, other: &Bound<'_, PyAny>) -> PyResult<Self> {
        self.combined("multiply", other, |a, b| a * b)
    }

    fn __truediv__(&self, other: &Bound<'_, PyAny>) -> PyResult<Self> {
        self.combined("divide", other, |a, b| a / b)
    }

    /// The sums of products along the last axis, without that axis.
    #[pyo3(signature = (other: "Messages"))]
    fn dot(&self, other: &Bound<'_, PyAny>) -> PyResult<Self> {
        self.combined("dot", other, |a, b| a.dot(b))
    }

    /// The "sum", "mean", "max", "min" or "product" of the messages into each node.
    ///
    /// A node without any gets `fill`, or else 1 from a product and 0 from the others.
    #[pyo3(signature = (reduce: "Reduce" = "sum", *, fill=None))]
    fn reduce(&self, py: Python<'_>, reduce: &str, fill: Option<Number>) -> PyResult<Expr> {
        let reduce = Reduce::named(reduce)?;
        self.destination(py).record("reduce", &|cx| Ok(reduce.of(self.within(cx), fill)))
    }

    /// The messages themselves, with a row for each edge.
    fn to_edges(&self, py: Python<'_>) -> PyResult<Expr> {
        self.destination(py).record("to_edges", &|cx| Ok(self.within(cx).to_edges()))
    }
}

#[pymethods]
impl Topology {
    /// Gives each edge the row of `x` for the node that it starts at.
    fn at_sources<'py>(&self, py: Python<'py>, x: Operand<'py>) -> PyResult<Messages> {
        Messages::placed(py, "at_sources", self, &x, |x, topology| x.at_sources(topology))
    }

    /// Gives each edge the row of `x` for the node that it ends at.
    fn at_targets<'py>(&self, py: Python<'py>, x: Operand<'py>) -> PyResult<Messages> {
        Messages::placed(py, "at_targets", self, &x, |x, topology| x.at_targets(topology))
    }

    /// Gives each edge its own row of `x`.
    fn at_edges<'py>(&self, py: Python<'py>, x: Operand<'py>) -> PyResult<Messages> {
        Messages::placed(py, "at_edges", self, &x, AT_EDGES)
    }

    /// Reduces, for each node, the rows of `x` of its predecessors, as `Messages.reduce` does.
    ///
    /// `weights` multiply the rows first. They match the leading axes: `[edges]`, or `[edges, heads]` for
    /// `[nodes, heads, width]`.
    #[pyo3(signature = (x, reduce: "Reduce" = "sum", *, weights=None, fill=None))]
    fn aggregate<'py>(
        &self,
        py: Python<'py>,
        x: Operand<'py>,
        reduce: &str,
        weights: Option<Operand<'py>>,
        fill: Option<Number>,
    ) -> PyResult<Expr> {
        let reduce = Reduce::named(reduce)?;
        Destination::of(py, [&x].into_iter().chain(&weights))?.record("aggregate", &|cx| {
            let x = cx.expr(&x)?;
            let Some(weights) = cx.optional(weights.as_ref())? else {
                return Ok(reduce.of(x.at_sources(&self.0), fill));
            };
            let weights = host::numpy::edge_weights(weights, x, self.0.edge_count())?;
            Ok(reduce.of(x.at_sources(&self.0) * weights.at_edges(&self.0), fill))
        })
    }

    /// For `scores` with a row for each edge: a softmax over the edges into each node, element by element.
    fn edge_softmax<'py>(&self, py: Python<'py>, scores: Operand<'py>) -> PyResult<Expr> {
        Destination::of(py, [&scores])?
            .record("edge_softmax", &|cx| Ok(cx.expr(&scores)?.edge_softmax(&self.0)))
    }

    /// Reduces the rows of each graph in a batch: `[nodes, ...]` gives `[graphs, ...]`. A single graph gives one row.
    #[pyo3(signature = (x, reduce: "Reduce" = "sum"))]
    fn readout<'py>(&self, py: Python<'py>, x: Operand<'py>, reduce: &str) -> PyResult<Expr> {
        let Reduce(reduce) = Reduce::named(reduce)?;
        Destination::of(py, [&x])?.record("readout", &|cx| Ok(cx.expr(&x)?.readout(&self.0, reduce)))
    }
}
