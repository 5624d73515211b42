//! What a `ParameterCollection` and its sub-collections share.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use dynet_compat::{Clusters, Collection, Initializer, Parameter, Result, SequenceBuilder, fail};
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};

use super::arguments::{Sizes, loose};
use super::arrays::Array;
use super::distribution::Distribution;
use super::errors::{OrRaise, RangeError, UsageError};
use super::parameters::wrap;
use super::recipes::{Builder, Contents, ParameterRecipe, Part, PartRecipe};
use super::threads::released;

/// Its methods take the position of a collection, and the root's is 0.
#[pyclass(frozen, name = "_Model", module = "_dynet")]
pub(super) struct Model(Mutex<Contents>);

/// A kind, and its numbers, values or file.
#[derive(FromPyObject)]
struct Init(String, f32, f32, Option<Array>, Option<PathBuf>);

type Pickled<'py> = (u32, String, Bound<'py, PyBytes>);

impl Init {
    fn initializer(self) -> Result<Initializer> {
        let Self(kind, first, second, values, file) = self;
        match (&*kind, values, file) {
            ("normal", ..) => Initializer::Normal { mean: first, variance: second },
            ("uniform", ..) => Initializer::Uniform(first, second),
            ("constant", ..) => Initializer::Constant(first),
            ("identity", ..) => Initializer::Identity,
            ("glorot", ..) => Initializer::Glorot { gain: first, is_lookup: second != 0.0 },
            ("saxe", ..) => Initializer::Saxe(first),
            (_, Some(array), _) => Initializer::Values(array.values),
            (_, _, Some(path)) => Initializer::File(path),
            _ => fail!(Usage, "there is no initializer {kind:?}"),
        }
        .checked()
    }
}

impl Model {
    fn part(&self, index: usize) -> PyResult<Part> {
        self.0.lock().part(index).cloned().or_raise("collection")
    }

    pub(super) fn collection(&self, index: usize) -> PyResult<Collection> {
        Ok(self.part(index)?.collection)
    }

    pub(super) fn sequence_builder(&self, index: usize) -> PyResult<Arc<Mutex<SequenceBuilder>>> {
        match self.part(index)?.builder {
            Some(Builder::Sequence(own)) => Ok(own),
            _ => Err(UsageError::new_err(format!("collection {index} is not a recurrent builder's"))),
        }
    }

    pub(super) fn distribution(&self, index: usize) -> PyResult<Arc<Mutex<Distribution>>> {
        match self.part(index)?.builder {
            Some(Builder::Softmax(own)) => Ok(own),
            _ => Err(UsageError::new_err(format!("collection {index} is not a softmax builder's"))),
        }
    }

    fn add_part(&self, py: Python<'_>, call: &str, parent: usize, recipe: PartRecipe) -> PyResult<usize> {
        released(py, || self.0.lock().add_part(parent, recipe)).or_raise(call)
    }

    fn add_member(
        this: &Bound<'_, Self>,
        call: &str,
        parent: usize,
        make: impl FnOnce(&Collection) -> Result<(Parameter, ParameterRecipe)> + Send,
    ) -> PyResult<Py<PyAny>> {
        let model = this.get();
        wrap(this, released(this.py(), || model.0.lock().add_parameter(parent, make)).or_raise(call)?)
    }
}

fn wrap_all(model: &Bound<'_, Model>, members: Vec<Parameter>) -> PyResult<Vec<Py<PyAny>>> {
    members.into_iter().map(|member| wrap(model, member)).collect()
}

#[pymethods]
impl Model {
    #[new]
    #[pyo3(signature = (pickled = None))]
    fn new(py: Python<'_>, pickled: Option<Pickled<'_>>) -> PyResult<Self> {
        let contents = match pickled
            .as_ref()
            .map(|(format, outline, bytes)| (format, outline, bytes.as_bytes()))
        {
            Some((&format, outline, bytes)) => released(py, || Contents::unpickled(format, outline, bytes)),
            None => Contents::new(),
        };
        Ok(Self(contents.or_raise("ParameterCollection")?.into()))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, (Pickled<'py>,))> {
        let (format, outline, bytes) = released(py, || self.0.lock().pickled()).or_raise("pickle")?;
        let bytes = PyBytes::new_with(py, bytes.len(), |copy| {
            copy.copy_from_slice(&bytes);
            Ok(())
        })?;
        Ok((py.get_type::<Self>(), ((format, outline, bytes),)))
    }

    /// The parameter that was added as this number.
    fn __getitem__(this: &Bound<'_, Self>, number: usize) -> PyResult<Py<PyAny>> {
        let member = this.get().collection(0)?.members().into_iter().nth(number);
        wrap(this, member.ok_or_else(|| RangeError::new_err(format!("the model has no parameter {number}")))?)
    }

    fn add_collection(&self, py: Python<'_>, parent: usize, name: String) -> PyResult<usize> {
        self.add_part(py, "add_subcollection", parent, PartRecipe::Collection { name })
    }

    fn add_rnn(
        &self,
        parent: usize,
        class_name: &str,
        sizes: [Bound<'_, PyAny>; 3],
        #[pyo3(from_py_with = loose)] layer_norm: bool,
        forget_bias: f32,
    ) -> PyResult<usize> {
        if !forget_bias.is_finite() {
            return Err(UsageError::new_err(format!("{class_name}: the forget bias is {forget_bias}")));
        }
        let (py, sizes) = (sizes[0].py(), [loose(&sizes[0])?, loose(&sizes[1])?, loose(&sizes[2])?]);
        let recipe = PartRecipe::Rnn { class: class_name.into(), sizes, layer_norm, forget_bias };
        self.add_part(py, class_name, parent, recipe)
    }

    fn add_softmax(
        &self,
        py: Python<'_>,
        parent: usize,
        #[pyo3(from_py_with = loose)] inputs: u32,
        #[pyo3(from_py_with = loose)] classes: u32,
        #[pyo3(from_py_with = loose)] bias: bool,
    ) -> PyResult<usize> {
        self.add_part(py, "StandardSoftmaxBuilder", parent, PartRecipe::Softmax { inputs, classes, bias })
    }

    fn add_factored_softmax(
        &self,
        py: Python<'_>,
        parent: usize,
        #[pyo3(from_py_with = loose)] inputs: u32,
        path: PathBuf,
        ids: HashMap<String, u32>,
        #[pyo3(from_py_with = loose)] bias: bool,
    ) -> PyResult<usize> {
        let call = "ClassFactoredSoftmaxBuilder";
        let Clusters { lines, word_count } = released(py, || Clusters::read(&path, &ids)).or_raise(call)?;
        self.add_part(py, call, parent, PartRecipe::FactoredSoftmax { inputs, lines, word_count, bias })
    }

    fn add_parameter(
        this: &Bound<'_, Self>,
        parent: usize,
        name: String,
        #[pyo3(from_py_with = loose)] extents: Sizes,
        is_table: bool,
        init: Init,
    ) -> PyResult<Py<PyAny>> {
        let recipe = ParameterRecipe { name, extents, is_table, is_loaded: false };
        let call = if is_table { "add_lookup_parameters" } else { "add_parameters" };
        Self::add_member(this, call, parent, |to| Ok((recipe.make(to, &init.initializer()?)?, recipe)))
    }

    fn load_parameter(
        this: &Bound<'_, Self>,
        parent: usize,
        path: PathBuf,
        name: String,
        is_table: bool,
    ) -> PyResult<Py<PyAny>> {
        Self::add_member(this, "load", parent, |to| {
            let loaded = to.load(&path, &name, is_table)?;
            let extents = loaded.dim().extents().into();
            Ok((loaded, ParameterRecipe { name, extents, is_table, is_loaded: true }))
        })
    }

    fn members(this: &Bound<'_, Self>, index: usize) -> PyResult<Vec<Py<PyAny>>> {
        wrap_all(this, this.get().collection(index)?.members())
    }

    /// The parameters of a recurrent builder's collection, layer by layer.
    fn layers(this: &Bound<'_, Self>, index: usize) -> PyResult<Vec<Vec<Py<PyAny>>>> {
        let layers = this.get().sequence_builder(index)?.lock().layers();
        layers.into_iter().map(|layer| wrap_all(this, layer)).collect()
    }

    fn name(&self, index: usize) -> PyResult<String> {
        Ok(self.collection(index)?.name().into())
    }

    fn scalar_count(&self, index: usize) -> PyResult<usize> {
        Ok(self.collection(index)?.scalar_count())
    }

    fn weight_decay(&self, index: usize) -> PyResult<f32> {
        Ok(self.collection(index)?.weight_decay())
    }

    fn set_weight_decay(&self, index: usize, decay: f32) -> PyResult<()> {
        self.collection(index)?.set_weight_decay(decay).or_raise("set_weight_decay")
    }

    fn save(&self, py: Python<'_>, index: usize, path: PathBuf, key: &str, append: bool) -> PyResult<()> {
        let collection = self.collection(index)?;
        released(py, || collection.save(&path, key, append)).or_raise("save")
    }

    fn populate(&self, py: Python<'_>, index: usize, path: PathBuf, key: &str) -> PyResult<()> {
        let collection = self.collection(index)?;
        released(py, || collection.populate(&path, key)).or_raise("populate")
    }
}
