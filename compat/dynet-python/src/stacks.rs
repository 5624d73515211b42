//! Layers of different builders: `StackedRNNState`, and the base of `BiRNNBuilder`.

use std::sync::Arc;

use dynet_compat::ops;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use super::errors::UsageError;
use super::expression::{Expression, Expressions, record};
use super::rnn::{RnnBuilder, RnnState};

struct Link {
    states: Vec<Py<RnnState>>,
    previous: Option<Arc<Link>>,
}

/// Freeing a long chain by recursion would overflow the stack.
impl Drop for Link {
    fn drop(&mut self) {
        while let Some(mut link) = self.previous.take().and_then(Arc::into_inner) {
            self.previous = link.previous.take();
        }
    }
}

/// States of different builders, each reading the output of the one before.
#[pyclass(frozen, name = "StackedRNNState", module = "_dynet")]
#[derive(Clone)]
pub(super) struct StackedState(Arc<Link>);

#[pymethods]
impl StackedState {
    #[new]
    #[pyo3(signature = (states, prev = None))]
    fn new(states: Vec<Py<RnnState>>, prev: Option<&Self>) -> PyResult<Self> {
        if states.is_empty() {
            return Err(UsageError::new_err("StackedRNNState: the list of states is empty"));
        }
        Ok(Self(Arc::new(Link { states, previous: prev.map(|own| Arc::clone(&own.0)) })))
    }

    fn add_input(&self, py: Python<'_>, x: &Expression) -> PyResult<Self> {
        let (mut states, mut below) = (Vec::new(), None);
        for state in &self.0.states {
            let next = state.get().add_input(py, below.as_ref().unwrap_or(x))?;
            below = next.output()?;
            states.push(Py::new(py, next)?);
        }
        Self::new(states, Some(self))
    }

    /// The state after each input.
    fn add_inputs(&self, py: Python<'_>, xs: Expressions<'_>) -> PyResult<Vec<Self>> {
        let mut states = Vec::<Self>::new();
        for x in xs.list() {
            states.push(states.last().unwrap_or(self).add_input(py, x)?);
        }
        Ok(states)
    }

    fn output(&self) -> PyResult<Option<Expression>> {
        self.0.states.last().map_or(Ok(None), |top| top.get().output())
    }

    fn h<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyTuple>>> {
        self.0.states.iter().map(|state| state.get().h(py)).collect()
    }

    fn s<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyTuple>>> {
        self.0.states.iter().map(|state| state.get().s(py)).collect()
    }

    fn prev(&self) -> Option<Self> {
        self.0.previous.clone().map(Self)
    }

    fn __eq__(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    fn __hash__(&self) -> usize {
        Arc::as_ptr(&self.0).addr() / align_of::<Link>()
    }
}

type Objects<'py> = Vec<Bound<'py, PyAny>>;

/// Runs the pairs in `builder_layers`. It calls their methods by name, since a program may bring its own builders.
#[pyclass(frozen, subclass, name = "_Bidirectional", module = "_dynet")]
pub(super) struct Bidirectional;

fn layers<'py>(this: &Bound<'py, Bidirectional>) -> PyResult<Vec<[Bound<'py, PyAny>; 2]>> {
    this.getattr(intern!(this.py(), "builder_layers"))?.extract()
}

/// What a method of each direction's initial state gives for each position.
fn both_ways<'py>(
    [ahead, behind]: &[Bound<'py, PyAny>; 2],
    method: &Bound<'py, PyString>,
    inputs: Objects<'py>,
) -> PyResult<Vec<(Bound<'py, PyAny>, Bound<'py, PyAny>)>> {
    let run = |builder: &Bound<'py, PyAny>, inputs: Objects<'py>| -> PyResult<Objects<'py>> {
        builder
            .call_method0(intern!(builder.py(), "initial_state"))?
            .call_method1(method, (inputs,))?
            .extract()
    };
    let reversed = inputs.iter().rev().cloned().collect();
    Ok(run(ahead, inputs)?.into_iter().zip(run(behind, reversed)?.into_iter().rev()).collect())
}

fn outputs<'py>(layers: &[[Bound<'py, PyAny>; 2]], inputs: &Bound<'py, PyAny>) -> PyResult<Objects<'py>> {
    let py = inputs.py();
    let joined = |halves: [&Expression; 2]| {
        let whole = record("concatenate", &halves, |_, halves| ops::concatenate(halves, 0))?;
        Ok(Bound::new(py, whole)?.into_any())
    };
    layers.iter().try_fold(inputs.try_iter()?.collect::<PyResult<Objects<'py>>>()?, |below, layer| {
        if let [Some(ahead), Some(behind)] = layer.each_ref().map(RnnBuilder::unaltered) {
            let mut below =
                below.iter().map(|x| Ok(x.cast()?.get())).collect::<PyResult<Vec<&Expression>>>()?;
            let forward = RnnState::initial(ahead, true)?.outputs(&below)?;
            below.reverse();
            let backward = RnnState::initial(behind, true)?.outputs(&below)?;
            return forward.iter().zip(backward.iter().rev()).map(|pair| joined(pair.into())).collect();
        }
        let pairs = both_ways(layer, intern!(py, "transduce"), below)?;
        pairs
            .iter()
            .map(|(forward, backward)| joined([forward.cast()?.get(), backward.cast()?.get()]))
            .collect()
    })
}

#[pymethods]
impl Bidirectional {
    #[new]
    #[pyo3(signature = (*args, **keywords))]
    #[expect(unused_variables, reason = "they are for a subclass's `__init__`")]
    fn new(args: &Bound<'_, PyTuple>, keywords: Option<&Bound<'_, PyDict>>) -> Self {
        Self
    }

    /// Lets a subclass be pickled with its attributes.
    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Bound<'py, PyTuple> {
        PyTuple::empty(py)
    }

    /// Both directions' outputs at each position, side by side.
    fn transduce<'py>(this: &Bound<'py, Self>, es: &Bound<'py, PyAny>) -> PyResult<Objects<'py>> {
        outputs(&layers(this)?, es)
    }

    /// Both of the top layer's states at each position.
    fn add_inputs<'py>(
        this: &Bound<'py, Self>,
        es: &Bound<'py, PyAny>,
    ) -> PyResult<Vec<(Bound<'py, PyAny>, Bound<'py, PyAny>)>> {
        match &layers(this)?[..] {
            [lower @ .., top] => both_ways(top, intern!(this.py(), "add_inputs"), outputs(lower, es)?),
            [] => Err(UsageError::new_err("add_inputs: the builder has no layers")),
        }
    }
}
