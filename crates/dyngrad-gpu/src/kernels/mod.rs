//! A file for each family: the methods that queue its calls, and under `device` the code that runs them.

mod adjustments;
mod along_axis;
mod attention;
#[cfg(all(test, feature = "cubecl"))]
mod cuda_check;
mod draws;
mod edges;
#[cfg(feature = "cubecl")]
pub(crate) mod entry;
#[cfg(feature = "cubecl")]
mod functions;
mod fused;
#[cfg(feature = "cubecl")]
mod integers;
mod map;
#[cfg(feature = "cubecl")]
pub(crate) mod memory;
mod messages;
mod moves;
mod norms;
mod products;
mod selective;
mod softmax;
mod sums;
mod teams;
mod update;
mod verdict;

use std::sync::Arc;

pub use attention::Attention;
use dyngrad_kernels::{AxisFunction, Reducer, Softmax};
pub use edges::Edges;
pub use fused::Fused;
pub use map::Map;
pub use products::{SumOfProducts, Term, Weights};
pub use verdict::{Squares, Verdict};

/// The threads of a group, which can share memory.
pub(crate) const GROUP: u32 = 256;

/// All that a kernel's code depends on. Sizes and constants are arguments, so that few kernels are compiled.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kernel {
    Map(Arc<[map::Operation]>),
    Unpack,
    Transpose,
    SumGroups,
    Products(products::Tile),
    /// With the number of gates.
    Fused(u32, Arc<[map::Operation]>),
    /// With the threads of a team, as are the next three.
    Softmax(Softmax, u32),
    SoftmaxGradient(Softmax, u32),
    Fold(along_axis::Fold, u32),
    Measure(norms::Measure, u32),
    AlongAxis(AxisFunction),
    Mask,
    Adjust,
    /// With the threads of a team.
    Combine(messages::Function, u32),
    /// With whether it is a survey.
    Select(Reducer, bool),
    /// With whether the reducer is a product.
    Share(bool),
    Draw,
    Update(update::Kind),
    Squares,
    Judge,
    Track,
}
