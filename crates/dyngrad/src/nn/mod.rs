//! Layers: parameters together with the operations that use them.
//!
//! A layer adds its parameters to a collection when it is made, under a name of your choice. It holds
//! nothing that belongs to a graph, so one layer serves any number of graphs and threads.

mod bidirectional;
mod linear;
mod norm;
mod or_zero;
mod rnn;
mod state;
mod tree;
mod tree_units;
mod units;

pub use bidirectional::BiRnn;
pub use linear::Linear;
pub use norm::LayerNorm;
pub use rnn::Rnn;
pub use state::State;
pub use tree::TreeLstm;
pub use units::{CoupledLstm, FastLstm, Gru, Lstm, SimpleRnn, Unit};
