//! The bases of the softmax builders.

use std::sync::Arc;

use dynet_compat::{Graph, Result, Value, ops};
use dyngrad::Expr;
use parking_lot::Mutex;
use pyo3::prelude::*;

use super::arguments::{Sizes, loose};
use super::distribution::Distribution;
use super::errors::{OrRaise, placeholder};
use super::expression::{Expression, session_of};
use super::model::Model;

fn normalized(logits: Value<'_>) -> Result<Value<'_>> {
    ops::along(logits, 0, Expr::log_softmax_axis)
}

/// Unless `update`, the parameters get no gradients from a call.
#[pyclass(frozen, subclass, name = "_Softmax", module = "_dynet")]
pub(super) struct Softmax(Option<Arc<Mutex<Distribution>>>);

impl Softmax {
    fn distribution(&self) -> Result<&Mutex<Distribution>> {
        self.0.as_deref().map_or_else(|| placeholder("SoftmaxBuilder"), Ok)
    }

    fn record(
        &self,
        call: &'static str,
        x: &Expression,
        update: bool,
        build: impl for<'g> FnOnce(&Distribution, &'g Graph, Value<'g>) -> Result<Value<'g>>,
    ) -> PyResult<Expression> {
        let (shared, own) = (session_of(&[x])?, self.distribution().or_raise(call)?);
        let recorded = {
            let (session, own) = (&mut *shared.lock(), &mut *own.lock());
            own.bind(&session.graph, update)
                .and_then(|()| session.record(call, &[x], |graph, x| build(own, graph, x[0])))
        };
        Ok(Expression::of(shared, recorded.or_raise(call)?))
    }
}

#[pymethods]
impl Softmax {
    /// Without a model it is a placeholder, which cannot be used.
    #[new]
    fn new(model: Option<&Model>, index: usize) -> PyResult<Self> {
        model.map(|model| model.distribution(index)).transpose().map(Self)
    }

    #[pyo3(signature = (x, update = true))]
    fn full_logits(
        &self,
        x: &Expression,
        #[pyo3(from_py_with = loose)] update: bool,
    ) -> PyResult<Expression> {
        self.record("full_logits", x, update, Distribution::logits)
    }

    #[pyo3(signature = (x, update = true))]
    fn full_log_distribution(
        &self,
        x: &Expression,
        #[pyo3(from_py_with = loose)] update: bool,
    ) -> PyResult<Expression> {
        self.record("full_log_distribution", x, update, |own, graph, x| normalized(own.logits(graph, x)?))
    }

    #[pyo3(signature = (x, c, update = true))]
    fn neg_log_softmax(
        &self,
        x: &Expression,
        #[pyo3(from_py_with = loose)] c: u32,
        #[pyo3(from_py_with = loose)] update: bool,
    ) -> PyResult<Expression> {
        self.record("neg_log_softmax", x, update, |own, graph, x| own.loss(graph, x, &[c]))
    }

    #[pyo3(signature = (x, c, update = true))]
    fn neg_log_softmax_batch(
        &self,
        x: &Expression,
        #[pyo3(from_py_with = loose)] c: Sizes,
        #[pyo3(from_py_with = loose)] update: bool,
    ) -> PyResult<Expression> {
        self.record("neg_log_softmax_batch", x, update, |own, graph, x| own.loss(graph, x, &c))
    }

    /// Draws a class.
    fn sample(&self, py: Python<'_>, x: &Expression) -> PyResult<u32> {
        x.compute(py, "sample", |graph, node| {
            let own = &mut *self.distribution()?.lock();
            own.bind(graph, true).and_then(|()| own.sample(graph, node))
        })
    }
}

#[pyclass(frozen, subclass, extends = Softmax, name = "_FactoredSoftmax", module = "_dynet")]
pub(super) struct FactoredSoftmax(Softmax);

#[pymethods]
impl FactoredSoftmax {
    #[new]
    fn new(model: Option<&Model>, index: usize) -> PyResult<PyClassInitializer<Self>> {
        let base = Softmax::new(model, index)?;
        let own = Self(Softmax(base.0.clone()));
        Ok(PyClassInitializer::from(base).add_subclass(own))
    }

    #[pyo3(signature = (x, update = true))]
    fn class_logits(
        &self,
        x: &Expression,
        #[pyo3(from_py_with = loose)] update: bool,
    ) -> PyResult<Expression> {
        self.0.record("class_logits", x, update, |own, graph, x| own.factored()?.cluster_logits(graph, x))
    }

    #[pyo3(signature = (x, update = true))]
    fn class_log_distribution(
        &self,
        x: &Expression,
        #[pyo3(from_py_with = loose)] update: bool,
    ) -> PyResult<Expression> {
        self.0.record("class_log_distribution", x, update, |own, graph, x| {
            normalized(own.factored()?.cluster_logits(graph, x)?)
        })
    }

    #[pyo3(signature = (x, classid, update = true))]
    fn subclass_logits(
        &self,
        x: &Expression,
        #[pyo3(from_py_with = loose)] classid: u32,
        #[pyo3(from_py_with = loose)] update: bool,
    ) -> PyResult<Expression> {
        self.0.record("subclass_logits", x, update, |own, graph, x| {
            own.factored()?.word_logits(graph, x, classid)
        })
    }

    #[pyo3(signature = (x, classid, update = true))]
    fn subclass_log_distribution(
        &self,
        x: &Expression,
        #[pyo3(from_py_with = loose)] classid: u32,
        #[pyo3(from_py_with = loose)] update: bool,
    ) -> PyResult<Expression> {
        self.0.record("subclass_log_distribution", x, update, |own, graph, x| {
            normalized(own.factored()?.word_logits(graph, x, classid)?)
        })
    }
}
