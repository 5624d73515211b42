//! The base of the recurrent builders, and their states.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;
use std::sync::Arc;

use dynet_compat::{Expression as Node, Graph, Result, SequenceBuilder, fail};
use parking_lot::Mutex;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyList, PyTuple};
use rustc_hash::FxBuildHasher;

use super::arguments::loose;
use super::errors::{OrRaise, contained};
use super::expression::{Expression, Expressions};
use super::model::Model;
use super::parameters::expression_of;
use super::session::{Recorded, Sequences, Session, Shared, current};
use super::sources::input_tensor;
use super::threads::released;

const INITIAL: i32 = -1;

/// It holds only settings. Each graph has a copy with its states, so threads can share a builder.
#[pyclass(frozen, subclass, name = "_Recurrent", module = "_dynet")]
pub(super) struct RnnBuilder(Arc<Mutex<SequenceBuilder>>);

impl RnnBuilder {
    /// `object` as a builder, unless the program has given it an `initial_state` of its own.
    pub(super) fn unaltered<'a, 'py>(object: &'a Bound<'py, PyAny>) -> Option<&'a Bound<'py, Self>> {
        let method = object.getattr(intern!(object.py(), "initial_state")).ok()?;
        object.cast().ok().filter(|_| method.is_instance_of::<PyCFunction>())
    }

    fn key(&self, update: bool) -> (usize, bool) {
        (Arc::as_ptr(&self.0).addr(), update)
    }

    /// The `update` of the last `initial_state` in a session's graph.
    fn latest_update(&self, session: &Session) -> Result<bool> {
        let is_latest =
            |&update: &bool| session.sequences.get(&self.key(update)).is_some_and(|own| own.is_latest);
        match [true, false].into_iter().find(is_latest) {
            Some(update) => Ok(update),
            None => fail!(
                Stale,
                "the builder's expressions are stale or missing; call initial_state in this graph first"
            ),
        }
    }

    /// Changes the copies in this thread's graph.
    fn for_copies(
        &self,
        call: &str,
        change: impl Fn(&mut SequenceBuilder, &Graph) -> Result<()>,
    ) -> PyResult<()> {
        let shared = current()?;
        let Session { graph, sequences, .. } = &mut *shared.lock();
        let mut own = sequences.values_mut().filter(|it| Arc::ptr_eq(&it.original, &self.0));
        own.try_for_each(|it| change(&mut it.copy, graph)).or_raise(call)
    }

    fn set(&self, call: &str, change: impl Fn(&mut SequenceBuilder) -> Result<()>) -> PyResult<()> {
        change(&mut self.0.lock()).or_raise(call)?;
        self.for_copies(call, |copy, _| change(copy))
    }

    /// Makes the session's copy, or gives it the settings that another thread may have changed.
    fn join(&self, session: &mut Session, update: bool) -> Result<()> {
        let (graph, original) = (&session.graph, self.0.lock());
        match session.sequences.entry(self.key(update)) {
            Entry::Occupied(own) => {
                let own = own.into_mut();
                own.copy.copy_settings(&original);
                own.copy.allow_any_batch();
                own.is_latest = true;
            }
            Entry::Vacant(place) => {
                let mut copy = original.clone();
                copy.reset(graph, update)?;
                copy.start(graph, &[])?;
                place.insert(Sequences { original: Arc::clone(&self.0), copy, is_latest: true });
            }
        }
        if let Some(other) = session.sequences.get_mut(&self.key(!update)) {
            other.is_latest = false;
        }
        Ok(())
    }
}

#[pymethods]
impl RnnBuilder {
    #[new]
    fn new(model: &Model, index: usize) -> PyResult<Self> {
        model.sequence_builder(index).map(Self)
    }

    /// The state before any input: zeros, or else `vecs`. Unless `update`, the weights get no gradients from it.
    #[pyo3(signature = (vecs = None, update = true))]
    fn initial_state(
        this: &Bound<'_, Self>,
        vecs: Option<Expressions<'_>>,
        #[pyo3(from_py_with = loose)] update: bool,
    ) -> PyResult<RnnState> {
        let start = RnnState::initial(this, update)?;
        match vecs.filter(|vecs| !vecs.list().is_empty()) {
            None => Ok(start),
            vecs => start.set(this.py(), "initial_state", vecs, SequenceBuilder::set_state),
        }
    }

    /// `initial_state` from arrays.
    #[pyo3(signature = (vecs, update = true))]
    fn initial_state_from_raw_vectors(
        this: &Bound<'_, Self>,
        vecs: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = loose)] update: bool,
    ) -> PyResult<RnnState> {
        let inputs = vecs.try_iter()?.map(|vector| input_tensor(&vector?, false, "", false));
        let inputs = PyList::new(this.py(), inputs.collect::<PyResult<Vec<_>>>()?)?;
        Self::initial_state(this, Some(inputs.extract()?), update)
    }

    /// The nodes of each layer's parameters in this thread's graph, as its last `initial_state` uses them.
    fn get_parameter_expressions(&self) -> PyResult<Vec<Vec<Expression>>> {
        let update = self.latest_update(&current()?.lock()).or_raise("get_parameter_expressions")?;
        let layers = self.0.lock().layers_without_masks();
        layers.iter().map(|layer| layer.iter().map(|own| expression_of(own, update)).collect()).collect()
    }

    fn _set_dropouts(&self, rates: [f32; 3]) -> PyResult<()> {
        self.set("set_dropout", |builder| builder.set_dropout(rates))
    }

    fn _set_weight_noise(&self, deviation: f32) -> PyResult<()> {
        self.set("set_weightnoise", |builder| builder.set_weight_noise(deviation))
    }

    fn _redraw_masks(&self, #[pyo3(from_py_with = loose)] batch: u32) -> PyResult<()> {
        self.for_copies("set_dropout_masks", |builder, graph| builder.redraw_masks(graph, batch))
    }

    fn _set_sparsity(&self, py: Python<'_>, share: f32) -> PyResult<()> {
        released(py, || self.0.lock().set_sparsity(share)).or_raise("set_sparsity")
    }
}

/// A point in a sequence. It never changes, so any number of continuations can follow it.
#[pyclass(frozen, name = "RNNState", module = "_dynet")]
pub(super) struct RnnState {
    builder: Py<RnnBuilder>,
    session: Shared,
    version: u64,
    update: bool,
    pointer: i32,
    /// What the program gave the constructor in place of the state's own.
    output: Option<Node>,
}

impl RnnState {
    pub(super) fn initial(builder: &Bound<'_, RnnBuilder>, update: bool) -> PyResult<Self> {
        let session = current()?;
        let joined = {
            let session = &mut *session.lock();
            builder.get().join(session, update).map(|()| session.version)
        };
        let (builder, version) = (builder.clone().unbind(), joined.or_raise("initial_state")?);
        Ok(Self { builder, session, version, update, pointer: INITIAL, output: None })
    }

    fn with<T>(
        &self,
        call: &str,
        operands: &[&Expression],
        action: impl FnOnce(&mut SequenceBuilder, &Graph, &[Node]) -> Result<T>,
    ) -> PyResult<T> {
        let session = &mut *self.session.lock();
        let outcome = session.nodes(operands).and_then(|nodes| {
            match session.sequences.get_mut(&self.builder.get().key(self.update)) {
                Some(own) if session.version == self.version => {
                    contained(|| action(&mut own.copy, &session.graph, &nodes))
                }
                _ => fail!(
                    Stale,
                    "the state is stale: its graph has been renewed, so call initial_state again"
                ),
            }
        });
        outcome.or_raise(call)
    }

    /// What tells a state from all others. Two objects for one state are equal.
    fn identity(&self) -> ((usize, bool), usize, u64, i32) {
        (self.builder.get().key(self.update), Arc::as_ptr(&self.session).addr(), self.version, self.pointer)
    }

    /// Makes something of the pointer and the output after each input.
    fn run<T>(&self, call: &str, inputs: &[&Expression], make: impl Fn(i32, Node) -> T) -> PyResult<Vec<T>> {
        let (mut made, mut last) = (Vec::with_capacity(inputs.len()), None);
        self.with(call, inputs, |sequence, graph, inputs| {
            let mut pointer = self.pointer;
            for &input in inputs {
                let output = sequence.step(graph, pointer, input, None)?;
                (pointer, last) = (sequence.current(), Some(output));
                made.push(make(pointer, output));
            }
            Ok(())
        })?;
        last.map_or(Ok(()), |last| self.session.lock().check(call, last)).or_raise(call)?;
        Ok(made)
    }

    pub(super) fn outputs(&self, inputs: &[&Expression]) -> PyResult<Vec<Expression>> {
        self.run("transduce", inputs, |_, output| self.expression(output))
    }

    fn at(&self, py: Python<'_>, pointer: i32) -> Self {
        Self {
            builder: self.builder.clone_ref(py),
            session: Arc::clone(&self.session),
            pointer,
            output: None,
            ..*self
        }
    }

    fn expression(&self, node: Node) -> Expression {
        Expression::of(Arc::clone(&self.session), Recorded { node, version: self.version })
    }

    fn parts<'py>(
        &self,
        py: Python<'py>,
        read: fn(&SequenceBuilder, i32) -> Result<&[Node]>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let nodes =
            self.with("state", &[], |sequence, _, _| read(sequence, self.pointer).map(<[_]>::to_vec))?;
        PyTuple::new(py, nodes.into_iter().map(|node| self.expression(node)))
    }

    fn set(
        &self,
        py: Python<'_>,
        call: &str,
        parts: Option<Expressions<'_>>,
        set: fn(&mut SequenceBuilder, &Graph, i32, &[Node]) -> Result<()>,
    ) -> PyResult<Self> {
        let pointer = self.with(call, &parts.unwrap_or_default().list(), |sequence, graph, parts| {
            set(sequence, graph, self.pointer, parts).map(|()| sequence.current())
        })?;
        Ok(self.at(py, pointer))
    }
}

#[pymethods]
impl RnnState {
    /// The state with this number in this thread's graph. The builder knows its `prev_state`.
    #[new]
    #[pyo3(signature = (builder, state_idx = -1, prev_state = None, out = None))]
    #[pyo3(text_signature = "(builder, state_idx=-1, prev_state=None, out=None)")]
    fn new(
        builder: &Bound<'_, RnnBuilder>,
        state_idx: i32,
        prev_state: Option<&Self>,
        out: Option<&Expression>,
    ) -> PyResult<Self> {
        let start = Self::initial(builder, prev_state.is_none_or(|previous| previous.update))?;
        let output = start.with("RNNState", out.as_slice(), |sequence, _, out| {
            sequence.state(state_idx).map(|_| out.first().copied())
        })?;
        Ok(Self { pointer: state_idx, output, ..start })
    }

    pub(super) fn add_input(&self, py: Python<'_>, x: &Expression) -> PyResult<Self> {
        Ok(self.at(py, self.run("add_input", &[x], |pointer, _| pointer)?[0]))
    }

    /// The state after each input.
    fn add_inputs(&self, py: Python<'_>, xs: Expressions<'_>) -> PyResult<Vec<Self>> {
        self.run("add_inputs", &xs.list(), |pointer, _| self.at(py, pointer))
    }

    /// The output after each input.
    fn transduce(&self, xs: Expressions<'_>) -> PyResult<Vec<Expression>> {
        self.outputs(&xs.list())
    }

    /// The top layer's output. A state of zeros before any input has none.
    pub(super) fn output(&self) -> PyResult<Option<Expression>> {
        let top = || self.with("output", &[], |sequence, _, _| sequence.output_at(self.pointer));
        Ok(self.output.map_or_else(top, |node| Ok(Some(node)))?.map(|node| self.expression(node)))
    }

    /// Each layer's output.
    pub(super) fn h<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.parts(py, SequenceBuilder::hidden)
    }

    /// Each layer's cell, if there are cells, and then each layer's output.
    pub(super) fn s<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.parts(py, SequenceBuilder::state)
    }

    #[pyo3(signature = (es = None))]
    fn set_h(&self, py: Python<'_>, es: Option<Expressions<'_>>) -> PyResult<Self> {
        self.set(py, "set_h", es, SequenceBuilder::set_hidden)
    }

    #[pyo3(signature = (es = None))]
    fn set_s(&self, py: Python<'_>, es: Option<Expressions<'_>>) -> PyResult<Self> {
        self.set(py, "set_s", es, SequenceBuilder::set_state)
    }

    // Made when asked for, since freeing a long chain of objects would overflow the stack.
    fn prev(&self, py: Python<'_>) -> PyResult<Option<Self>> {
        let parent = || self.with("prev", &[], |sequence, _, _| sequence.parent(self.pointer));
        Ok((self.pointer != INITIAL).then(parent).transpose()?.map(|pointer| self.at(py, pointer)))
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }

    fn __hash__(&self) -> u64 {
        FxBuildHasher.hash_one(self.identity())
    }

    /// The builder.
    fn b(&self, py: Python<'_>) -> Py<RnnBuilder> {
        self.builder.clone_ref(py)
    }
}
