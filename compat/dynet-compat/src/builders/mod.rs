//! DyNet's builders: its protocol of graphs, sequences and state pointers, over native layers.

mod factored;
mod frame;
mod layers;
mod masks;
mod protocol;
mod pruning;
mod sequence;
mod softmax;
mod tree;

pub use factored::{Clusters, FactoredSoftmaxBuilder};
pub use layers::{Builder, SequenceKind, TreeKind};
pub use sequence::SequenceBuilder;
pub use softmax::SoftmaxBuilder;
pub use tree::TreeBuilder;
