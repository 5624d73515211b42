//! The extension classes and functions of `_dynet`: all that records a node or computes. The classes that only
//! set a model up are written in Python, over these.

mod arguments;
mod arrays;
mod callers;
mod distribution;
mod errors;
mod expression;
mod expression_methods;
mod graph;
mod model;
mod operations;
mod options;
mod parameters;
mod recipes;
mod registration;
mod rnn;
mod session;
mod softmax;
mod sources;
mod stacks;
mod tensor;
mod threads;
mod trainer;

pub use callers::{locate, running_line};
use pyo3::prelude::*;
pub use threads::detached;

/// Adds the classes and functions to `module`.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<model::Model>()?;
    module.add_class::<rnn::RnnBuilder>()?;
    module.add_class::<rnn::RnnState>()?;
    module.add_class::<softmax::Softmax>()?;
    module.add_class::<softmax::FactoredSoftmax>()?;
    module.add_class::<stacks::Bidirectional>()?;
    module.add_class::<stacks::StackedState>()?;
    module.add_class::<tensor::Tensor>()?;
    module.add_class::<trainer::Updater>()?;
    threads::watch_forks(module.py())?;
    expression_methods::register(module)?;
    parameters::register(module)?;
    graph::register(module)?;
    operations::register(module)?;
    options::register(module)?;
    sources::register(module)
}
