//! Neural networks whose shape follows the data. Write the model for one example; dyngrad finds the
//! batches and runs them near the processor's limit.
//!
//! ```
//! use dyngrad::nn::Linear;
//! use dyngrad::{Device, Optimizer, Parameters, Trainer};
//!
//! let parameters = Parameters::new(&Device::cpu()?, 1);
//! let hidden = Linear::new(&parameters, "hidden", 2, 8)?;
//! let output = Linear::new(&parameters, "output", 8, 2)?;
//! let mut trainer = Trainer::new(&parameters, Optimizer::adam(0.05));
//!
//! let xor = [([0.0, 0.0], 0), ([0.0, 1.0], 1), ([1.0, 0.0], 1), ([1.0, 1.0], 0)];
//! let mut last_loss = f32::INFINITY;
//! for _ in 0..200 {
//!     let graph = trainer.graph();
//!     let loss = graph.mean(xor.iter().map(|(input, label)| {
//!         output.apply(hidden.apply(graph.vector(input)).tanh()).cross_entropy(*label)
//!     }));
//!     last_loss = loss.to_scalar()?;
//!     loss.backward()?;
//!     trainer.step()?;
//! }
//! assert!(last_loss < 0.05);
//! # Ok::<(), dyngrad::Error>(())
//! ```
//!
//! - A [`Graph`] records operations on [`Expr`]s, and computes them in batches when a value is read.
//! - A [`Cell`] is a function over expressions that is optimised once and called many times.
//! - [`Parameters`] hold a model's weights, and a [`Trainer`] updates them, alone or with other [`Ranks`].
//! - A [`Topology`] is a graph of nodes and edges, along which [`Messages`] pass and a [`Fold`] runs.
//! - A [`Device`] is where all of this runs, and a [`Profiler`] shows where its time goes.

mod backend;
mod base;
mod fold;
mod graph;
mod io;
pub mod metrics;
pub mod nn;
mod ops;
mod parameters;
mod plan;
mod primitives;
mod ranks;
mod rewrite;
mod store;
mod tape;
pub mod topology;
mod train;

pub use base::error::{Error, ErrorKind, Result};
pub use base::memory::check_fits;
pub use fold::{Fold, Level};
pub use graph::cell::{Cell, VariadicCell};
pub use graph::profile::{Profile, ProfileEntry, Profiler};
pub use graph::{CustomOperation, Device, Expr, Exprs, Graph, Operand};
pub use io::{Vocabulary, WordVectors};
pub use ops::{
    AttentionOptions, CrossEntropyOptions, Direction, Indices, Messages, Outputs, Padding, Reduce,
    SparseExpr, SparseMatrix, concat,
};
pub use parameters::Parameters;
pub use plan::Plan;
pub use ranks::Ranks;
pub use store::{Init, Parameter, WeightType};
pub use tape::{ArrayView, CustomError, Dtype};
pub use topology::{Topology, TypedTopology};
pub use train::{EarlyStopping, Optimizer, Plateau, Report, Schedule, Trainer};

#[doc(hidden)]
pub mod host;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/architecture.md")]
struct Architecture;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guide.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/graphs.md")]
struct Graphs;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/training.md")]
struct Training;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/several-machines.md")]
struct SeveralMachines;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/operations.md")]
struct Operations;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/layers.md")]
struct Layers;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/quantization.md")]
struct Quantization;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/profiling.md")]
struct Profiling;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/topology.md")]
struct Topologies;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/typed-graphs.md")]
struct TypedGraphs;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/sampling.md")]
struct Sampling;
