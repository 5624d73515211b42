//! Layers: parameters together with the operations that use them.
//!
//! A layer adds its parameters to a collection when it is made, under a name of your choice. It holds
//! nothing that belongs to a graph, so one layer serves any number of graphs and threads.
//!
//! They are written with [`Parameters::add_layer`](crate::Parameters::add_layer) and
//! [`Graph::compose`](crate::Graph::compose), as yours can be.

mod activation;
mod any_norm;
mod attention;
mod batch_norm;
mod bidirectional;
mod choices;
mod crf;
mod encoder;
mod gnn;
mod linear;
mod mlp;
mod norm;
mod or_zero;
mod rnn;
mod softmax;
pub(crate) mod state;
mod tree;
mod tree_units;
mod units;

pub use activation::Activation;
pub use any_norm::Norm;
pub use attention::MultiHeadAttention;
pub use batch_norm::BatchNorm;
pub use bidirectional::BiRnn;
pub use crf::Crf;
pub use encoder::TransformerEncoderLayer;
pub use gnn::*;
pub use linear::Linear;
pub use mlp::{Mlp, MlpOptions};
pub use norm::LayerNorm;
pub use or_zero::OrZero;
pub use rnn::Rnn;
pub use softmax::{FactoredSoftmax, Softmax};
pub use state::State;
pub use tree::TreeLstm;
pub use units::{CoupledLstm, Equations, FastLstm, Gru, Lstm, SimpleRnn, Step, Unit};

use crate::{Expr, fail};

/// `value` if its last axis has this `width`, and otherwise a failed expression whose error calls it `name`.
/// Elementwise operations would silently broadcast one that is too narrow.
pub fn check_width<'g>(value: Expr<'g>, name: &str, width: usize) -> Expr<'g> {
    value.graph().compose("layer", || match value.symbolic_shape()? {
        shape if shape.last() == Some(&width) => Ok(value),
        shape => fail!(Shape, "{name} is {shape:?}; expected a last axis of {width}"),
    })
}

/// The axes before the last.
fn leading_axes(shape: &[usize]) -> &[usize] {
    &shape[..shape.len().saturating_sub(1)]
}
