//! Runs a model that `dyngrad.export` has written in Python. The file holds a function and its weights, and its lengths,
//! node counts and edge counts are open.
//!
//! ```
//! use dyngrad::Device;
//! use dyngrad_runtime::{Array, Model, Request};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files/tagger-1.dyngrad");
//! let model = Model::load(&Device::cpu()?, path)?;
//! let sentence = |ids: &[i32]| Request::new().with("ids", Array::from(ids));
//!
//! let tags = model.run(&sentence(&[4, 7, 9]))?;
//! assert_eq!(tags[0].shape(), [3]);
//!
//! // Requests that are given together are batched, and each has its own outcome.
//! let outcomes = model.run_batch(&[sentence(&[5, 1]), sentence(&[-1])]);
//! assert!(outcomes[0].is_ok() && outcomes[1].is_err());
//! # Ok::<(), dyngrad::Error>(())
//! ```

mod array;
mod calls;
mod edges;
mod interpreter;
mod json;
mod model;
mod operands;
mod port;
mod program;
mod request;
mod validation;
mod value;

pub use array::{Array, Elements};
pub use edges::Edges;
pub use model::Model;
pub use port::{Port, PortType};
pub use request::{Input, Request};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/export.md")]
struct Export;
