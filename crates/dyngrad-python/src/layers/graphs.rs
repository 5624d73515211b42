//! Layers over a topology.

use dyngrad::{ErrorKind, Result, nn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::Settings;
use crate::errors::OrRaise;
use crate::expr::Expr;
use crate::graph::Graph;
use crate::ids::{Count, IdArray, Ids, id_array};
use crate::model::collection::Collection;
use crate::operands::{Operand, Scope, Target, refuse};
use crate::resources::released;
use crate::sparse::SparseMatrix;
use crate::topology::{Derived, Topology};

/// A topology whose edges each have one of `type_count` types, for `RelationalGcn` and `GatedGraph`.
/// Make it once for each.
#[pyclass(frozen, module = "dyngrad.nn")]
pub(super) struct Relations(nn::Relations, Ids);

#[pymethods]
impl Relations {
    #[new]
    fn new(py: Python<'_>, topology: &Topology, types: Ids, type_count: Count) -> PyResult<Self> {
        Ok(Self(released(py, || nn::Relations::new(&topology.0, &types, type_count.0)).or_raise()?, types))
    }

    /// The graph, without its types.
    #[getter]
    fn topology(&self) -> Topology {
        Topology(self.0.topology().clone())
    }

    /// The type of each edge.
    #[getter]
    fn types<'py>(&self, py: Python<'py>) -> IdArray<'py> {
        id_array(py, &self.1)
    }

    /// The number of types.
    #[getter]
    fn type_count(&self) -> usize {
        self.0.type_count()
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> (Topology, IdArray<'py>, usize) {
        (self.topology(), self.types(py), self.type_count())
    }
}

/// A dense or a sparse input.
enum Features<'py> {
    Dense(Operand<'py>),
    Sparse(Bound<'py, SparseMatrix>),
}

impl<'py> FromPyObject<'_, 'py> for Features<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        object
            .cast::<SparseMatrix>()
            .map_or_else(|_| object.extract().map(Self::Dense), |x| Ok(Self::Sparse(x.to_owned())))
    }
}

impl<'py> Features<'py> {
    fn graph(&self) -> Option<&Py<Graph>> {
        match self {
            Self::Dense(x) => x.graph(),
            Self::Sparse(x) => x.get().graph(),
        }
    }

    fn target(&self, py: Python<'py>) -> PyResult<Target<'py>> {
        Target::or_current(py, self.graph())
    }

    fn within<'g>(&self, scope: Scope<'g>) -> Result<nn::Features<'g>> {
        match self {
            Self::Dense(x) => scope.expr(x).map(Into::into),
            Self::Sparse(x) => x.get().within(scope).map(Into::into),
        }
    }
}

enum Kind {
    Gcn(nn::Gcn),
    Sage(nn::GraphSage),
    Gat(nn::Gat),
    Gin(nn::Gin),
    Gine(nn::Gine),
    Mpnn(nn::DirectedMpnn),
    Relational(nn::RelationalGcn),
    Gated(nn::GatedGraph),
}

/// Any of the graph layers. Each takes just one of the methods, or three for a `Gcn`.
#[pyclass(frozen, module = "dyngrad._native.layers")]
pub(super) struct GraphLayer(Kind);

fn wrong_call<T>() -> Result<T> {
    refuse(ErrorKind::Usage, "this kind of layer takes other arguments".into())
}

#[pymethods]
impl GraphLayer {
    #[new]
    fn new(collection: &Collection, layer: Settings<'_>) -> PyResult<Self> {
        let (name, count) = (layer.name()?, |name| layer.count(name));
        if name == "gated_graph" {
            let built =
                nn::GatedGraph::new(collection, &name, count("width")?, count("relations")?, count("steps")?);
            return built.map(Kind::Gated).map(Self).or_raise();
        }
        let (inputs, outputs) = (count("inputs")?, count("outputs")?);
        Ok(Self(match name.as_str() {
            "gcn" => Kind::Gcn(nn::Gcn::new(collection, &name, inputs, outputs).or_raise()?),
            "graph_sage" => Kind::Sage(nn::GraphSage::new(collection, &name, inputs, outputs).or_raise()?),
            "gat" => {
                let built = nn::Gat::new(collection, &name, inputs, outputs, count("heads")?).or_raise()?;
                Kind::Gat(built.with_dropout(layer.rate("dropout")?).with_slope(layer.get("slope")?))
            }
            "gin" => Kind::Gin(
                nn::Gin::new(collection, &name, inputs, outputs)
                    .or_raise()?
                    .with_epsilon(layer.get("epsilon")?),
            ),
            "gine" => {
                let built =
                    nn::Gine::new(collection, &name, inputs, count("edge_inputs")?, outputs).or_raise()?;
                Kind::Gine(built.with_epsilon(layer.get("epsilon")?))
            }
            "directed_mpnn" => {
                let built = nn::DirectedMpnn::new(
                    collection,
                    &name,
                    inputs,
                    count("edge_inputs")?,
                    outputs,
                    count("steps")?,
                );
                Kind::Mpnn(built.or_raise()?.with_dropout(layer.rate("dropout")?))
            }
            "relational_gcn" => {
                let relations = count("relations")?;
                let built = match layer.optional_count("bases")? {
                    Some(bases) => {
                        nn::RelationalGcn::from_bases(collection, &name, inputs, outputs, relations, bases)
                    }
                    None => nn::RelationalGcn::new(collection, &name, inputs, outputs, relations),
                };
                Kind::Relational(built.or_raise()?)
            }
            _ => return Err(PyValueError::new_err(format!("there is no graph layer {name:?}"))),
        }))
    }

    fn on_nodes<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>) -> PyResult<Expr> {
        let (Topology(topology), target) = (topology, x.target(py)?);
        match (&self.0, &x) {
            (Kind::Gcn(layer), _) => {
                target.record("Gcn", &|scope| Ok(layer.apply(topology, x.within(scope)?)))
            }
            (Kind::Sage(layer), _) => {
                target.record("GraphSage", &|scope| Ok(layer.apply(topology, x.within(scope)?)))
            }
            (Kind::Gat(layer), _) => {
                target.record("Gat", &|scope| Ok(layer.apply(topology, x.within(scope)?)))
            }
            (Kind::Gin(layer), Features::Dense(x)) => {
                target.record("Gin", &|scope| Ok(layer.apply(topology, scope.expr(x)?)))
            }
            (Kind::Gin(_), _) => {
                Err(pyo3::exceptions::PyTypeError::new_err("Gin: the features must be dense"))
            }
            _ => wrong_call().or_raise(),
        }
    }

    fn on_weighted<'py>(
        &self,
        py: Python<'py>,
        topology: &Topology,
        x: Features<'py>,
        weights: Operand<'py>,
    ) -> PyResult<Expr> {
        let Kind::Gcn(layer) = &self.0 else { return wrong_call().or_raise() };
        Target::or_current(py, x.graph().or(weights.graph()))?.record("Gcn", &|scope| {
            Ok(layer.apply_weighted(&topology.0, x.within(scope)?, scope.expr(&weights)?))
        })
    }

    fn on_sample<'py>(
        &self,
        py: Python<'py>,
        whole: &Topology,
        block: &Derived,
        x: Features<'py>,
    ) -> PyResult<Expr> {
        let Kind::Gcn(layer) = &self.0 else { return wrong_call().or_raise() };
        x.target(py)?.record("Gcn", &|scope| Ok(layer.apply_sampled(&whole.0, &block.0, x.within(scope)?)))
    }

    fn on_edges<'py>(
        &self,
        py: Python<'py>,
        topology: &Topology,
        x: Operand<'py>,
        edges: Operand<'py>,
    ) -> PyResult<Expr> {
        let (Topology(topology), target) = (topology, Target::of(py, [&x, &edges])?);
        match &self.0 {
            Kind::Gine(layer) => target
                .record("Gine", &|scope| Ok(layer.apply(topology, scope.expr(&x)?, scope.expr(&edges)?))),
            Kind::Mpnn(layer) => target.record("DirectedMpnn", &|scope| {
                Ok(layer.apply(topology, scope.expr(&x)?, scope.expr(&edges)?))
            }),
            _ => wrong_call().or_raise(),
        }
    }

    fn on_relations<'py>(&self, py: Python<'py>, relations: &Relations, x: Operand<'py>) -> PyResult<Expr> {
        let (Relations(relations, _), target) = (relations, Target::of(py, [&x])?);
        match &self.0 {
            Kind::Relational(layer) => {
                target.record("RelationalGcn", &|scope| Ok(layer.apply(relations, scope.expr(&x)?)))
            }
            Kind::Gated(layer) => {
                target.record("GatedGraph", &|scope| Ok(layer.apply(relations, scope.expr(&x)?)))
            }
            _ => wrong_call().or_raise(),
        }
    }
}
