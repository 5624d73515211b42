//! DyNet's conventions over dyngrad, once for its C and Python interfaces.
//!
//! **Internal:** this crate has no stable interface. Depend on `dyngrad` instead.
//!
//! Shapes here are DyNet's column-major [`Dim`]s. The native array has the axes reversed, after the batch if
//! there is more than one member, which is the same memory. A call that fails changes nothing.

#![forbid(unsafe_code)]

mod builders;
mod collection;
mod dim;
mod files;
mod graph;
mod initializer;
pub mod ops;
mod options;
mod parameter;
pub mod runtime;
mod tensor;
mod text;
mod trainer;
mod value;

pub use builders::{
    Builder, Clusters, FactoredSoftmaxBuilder, SequenceBuilder, SequenceKind, SoftmaxBuilder, TreeBuilder,
    TreeKind,
};
pub use collection::Collection;
pub use dim::Dim;
pub use dyngrad::{Error, ErrorKind, Result, fail};
pub use files::Saver;
pub use graph::{Expression, Graph};
pub use initializer::Initializer;
pub use options::Options;
pub use parameter::Parameter;
pub use tensor::Tensor;
pub use text::Dump;
pub use trainer::{Rule, Trainer};
pub use value::Value;

/// A vector of `value`, or an error where a plain one would abort.
fn filled(len: usize, value: f32) -> Result<Vec<f32>> {
    let mut values = Vec::new();
    if len > i32::MAX as usize || values.try_reserve_exact(len).is_err() {
        fail!(Memory, "there is no room for {len} numbers");
    }
    values.resize(len, value);
    Ok(values)
}
