//! What the handles stand for, but for those of graphs and builders.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Once};

use dynet_compat::{self as compat, Dim, Options, Result, runtime};
use parking_lot::Mutex;

use crate::handles::{BorrowedHandle, Handle, objects};

objects! {
    DynetParams => Options,
    Dim => Dim,
    Tensor => Tensor,
    Device => Device,
    ParameterInit => Initializer,
    Parameter => Dense,
    LookupParameter => Lookup,
    ParameterCollection => Collection,
    TextFileSaver => Saver,
    TextFileLoader => Loader,
    Trainer => Trainer,
}

pub(crate) type Initializer = Arc<compat::Initializer>;
pub(crate) type Saver = Arc<Mutex<compat::Saver>>;
pub(crate) type Loader = Arc<PathBuf>;
pub(crate) type Trainer = Arc<Mutex<InModel<compat::Trainer>>>;
pub(crate) type Collection = InModel<compat::Collection>;
pub(crate) type Dense = InModel<Parameter<false>>;
pub(crate) type Lookup = InModel<Parameter<true>>;

#[derive(Clone, Copy)]
pub(crate) struct Device;

#[derive(Clone)]
pub(crate) struct Parameter<const IS_TABLE: bool>(pub compat::Parameter);

/// Something that belongs to a model. While any of them lives, so do the views of the model's parameters.
#[derive(Clone)]
pub(crate) struct InModel<T> {
    pub inner: T,
    /// By a parameter's number: the views of its values and of its gradient.
    views: Arc<Mutex<HashMap<usize, [BorrowedHandle<Tensor>; 2]>>>,
}

impl<T> InModel<T> {
    /// Another part of the same model.
    pub(crate) fn with<U>(&self, inner: U) -> InModel<U> {
        InModel { inner, views: Arc::clone(&self.views) }
    }

    pub(crate) fn parameter<const IS_TABLE: bool>(
        &self,
        parameter: compat::Parameter,
    ) -> InModel<Parameter<IS_TABLE>> {
        self.with(Parameter(parameter))
    }
}

impl Collection {
    pub(crate) fn root() -> Result<Self> {
        release_device_at_exit();
        Ok(Self { inner: compat::Collection::new()?, views: Arc::default() })
    }
}

impl<const IS_TABLE: bool> InModel<Parameter<IS_TABLE>> {
    pub(crate) fn get(&self) -> &compat::Parameter {
        &self.inner.0
    }

    pub(crate) fn lend(&self, of_gradient: bool) -> Result<Handle<Tensor>> {
        let view = if of_gradient { Tensor::Gradient } else { Tensor::Values };
        self.views.lock().entry(self.get().number()).or_default()[usize::from(of_gradient)]
            .lend(view(self.get().clone()))
    }
}

/// A copy of a node's value, or a live view of a parameter.
#[derive(Clone)]
pub(crate) enum Tensor {
    Copy(Arc<compat::Tensor>),
    Values(compat::Parameter),
    Gradient(compat::Parameter),
    Entry(compat::Parameter, u32),
}

impl Tensor {
    pub(crate) fn dim(&self) -> Dim {
        match self {
            Self::Copy(tensor) => tensor.dim,
            Self::Values(parameter) | Self::Gradient(parameter) => parameter.dim(),
            Self::Entry(table, _) => table.entries().1,
        }
    }

    pub(crate) fn read(&self) -> Result<Arc<compat::Tensor>> {
        match self {
            Self::Copy(tensor) => Ok(Arc::clone(tensor)),
            Self::Values(parameter) => parameter.values().map(Arc::new),
            Self::Gradient(parameter) => parameter.gradient().map(Arc::new),
            Self::Entry(table, index) => table.entry(*index).map(Arc::new),
        }
    }
}

/// The API has no call to shut down, and leak checkers would report the device's threads and memory.
pub(crate) fn release_device_at_exit() {
    extern "C" fn release() {
        _ = std::panic::catch_unwind(runtime::report_profile);
        _ = std::panic::catch_unwind(runtime::release_device);
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: `release` does not unwind, and the C library also calls it if this library is unloaded first.
    REGISTERED.call_once(|| _ = unsafe { libc::atexit(release) });
}
