//! Native layers whose parameters have the names that DyNet's builders give theirs.

use dyngrad::nn::{
    CoupledLstm, FactoredSoftmax, FastLstm, Gru, Linear, Lstm, Rnn, SimpleRnn, Softmax, TreeLstm,
};
use dyngrad::{Parameters, Result, host};

use crate::{Collection, fail};

const VANILLA_LSTM: &str = "vanilla-lstm-builder";
/// Far more than any model has, and few enough to list.
const MOST_LAYERS: usize = 1 << 16;

/// A native layer, and the collection that DyNet's builder reports as its own.
#[derive(Clone, Debug)]
pub struct Builder<L> {
    /// What computes.
    pub layer: L,
    /// Its parameters.
    pub collection: Collection,
}

/// DyNet's sequence builders.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SequenceKind {
    /// `SimpleRNNBuilder`
    Simple {
        /// Whether it takes an auxiliary input, as wide as its state.
        lags: bool,
    },
    /// `CoupledLSTMBuilder`
    CoupledLstm,
    /// `VanillaLSTMBuilder`
    VanillaLstm {
        /// Whether it normalises. The gains and biases are added to the parent collection.
        layer_norm: bool,
        /// The constant that is added to the forget gate.
        forget_bias: f32,
    },
    /// `SparseLSTMBuilder`: the same, with a mask for each weight.
    SparseLstm {
        /// Whether it normalises.
        layer_norm: bool,
        /// The constant that is added to the forget gate.
        forget_bias: f32,
    },
    /// `CompactVanillaLSTMBuilder`
    CompactLstm,
    /// `FastLSTMBuilder`
    FastLstm,
    /// `GRUBuilder`
    Gru,
}

/// DyNet's tree builders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TreeKind {
    /// `NaryTreeLSTMBuilder`, with weights for this many children.
    Nary(usize),
    /// `UnidirectionalTreeLSTMBuilder`
    Unidirectional,
    /// `BidirectionalTreeLSTMBuilder`
    Bidirectional,
}

impl SequenceKind {
    /// The name of DyNet's class.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Simple { .. } => "SimpleRNNBuilder",
            Self::CoupledLstm => "CoupledLSTMBuilder",
            Self::VanillaLstm { .. } => "VanillaLSTMBuilder",
            Self::SparseLstm { .. } => "SparseLSTMBuilder",
            Self::CompactLstm => "CompactVanillaLSTMBuilder",
            Self::FastLstm => "FastLSTMBuilder",
            Self::Gru => "GRUBuilder",
        }
    }

    pub(super) fn has_cells(self) -> bool {
        !matches!(self, Self::Simple { .. } | Self::Gru)
    }
}

impl TreeKind {
    /// The name of DyNet's class.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Nary(_) => "NaryTreeLSTMBuilder",
            Self::Unidirectional => "UnidirectionalTreeLSTMBuilder",
            Self::Bidirectional => "BidirectionalTreeLSTMBuilder",
        }
    }
}

impl Collection {
    /// Adds a sequence builder.
    pub fn add_rnn(
        &self,
        kind: SequenceKind,
        layers: usize,
        inputs: usize,
        units: usize,
    ) -> Result<Builder<Rnn>> {
        let sizes = &sizes(layers, inputs, units)?;
        match kind {
            SequenceKind::Simple { lags } => {
                let unit = if lags { SimpleRnn::new().with_auxiliary(units) } else { SimpleRnn::new() };
                self.add_flat("simple-rnn-builder", |to, name| Rnn::new(to, name, unit, sizes))
            }
            SequenceKind::CoupledLstm => {
                self.add_flat("lstm-builder", |to, name| Rnn::new(to, name, CoupledLstm::new(), sizes))
            }
            SequenceKind::VanillaLstm { layer_norm, forget_bias }
            | SequenceKind::SparseLstm { layer_norm, forget_bias } => {
                let unit = if layer_norm { Lstm::new().with_layer_norm() } else { Lstm::new() };
                let is_sparse = matches!(kind, SequenceKind::SparseLstm { .. });
                self.add_lstm(unit.with_forget_bias(forget_bias), is_sparse, sizes)
            }
            SequenceKind::CompactLstm => self
                .add_flat("compact-vanilla-lstm-builder", |to, name| Rnn::new(to, name, Lstm::new(), sizes)),
            SequenceKind::FastLstm => {
                self.add_flat("fast-lstm-builder", |to, name| Rnn::new(to, name, FastLstm::new(), sizes))
            }
            SequenceKind::Gru => {
                self.add_flat("gru-builder", |to, name| Rnn::new(to, name, Gru::new(), sizes))
            }
        }
    }

    fn add_lstm(&self, unit: Lstm, is_sparse: bool, sizes: &[usize]) -> Result<Builder<Rnn>> {
        let unit = if is_sparse { host::dynet::masked_lstm(unit) } else { unit };
        let builder = self.add_layer(VANILLA_LSTM, |to, name| Rnn::new(to, name, unit, sizes))?;
        let mut parameters: Vec<_> = builder.layer.parameters().iter().collect();
        let layer_len = parameters.len() / (sizes.len() - 1);
        if is_sparse {
            // In DyNet's files the bias follows the masks.
            parameters.chunks_mut(layer_len).for_each(|layer| layer[2..5].rotate_left(1));
        }
        for parameter in parameters {
            if parameter.name().ends_with("_mask") {
                builder.collection.adopt_as_it_is(parameter)?.set_updated(false);
            } else if parameter.name().rsplit('/').nth(1).is_some_and(|scope| scope.ends_with("_norm")) {
                self.adopt(parameter)?;
            } else {
                builder.collection.adopt(parameter)?;
            }
        }
        Ok(builder)
    }

    /// Adds a tree builder.
    pub fn add_tree_lstm(
        &self,
        kind: TreeKind,
        layers: usize,
        inputs: usize,
        units: usize,
    ) -> Result<Builder<TreeLstm>> {
        let sizes = &sizes(layers, inputs, units)?;
        match kind {
            TreeKind::Nary(arity) => {
                self.add_flat("nary-tree-lstm-builder", |to, name| TreeLstm::nary(to, name, arity, sizes))
            }
            TreeKind::Unidirectional => {
                let make = |to: &_, name: &_| TreeLstm::unidirectional(to, name, sizes);
                let Builder { layer, collection } =
                    self.add_layer("unidirectional-tree-lstm-builder", make)?;
                Ok(Builder { collection: collection.add_inner_lstm(layer.parameters().clone())?, layer })
            }
            TreeKind::Bidirectional => {
                let make = |to: &_, name: &_| TreeLstm::bidirectional(to, name, sizes);
                let builder = self.add_layer("bidirectional-tree-lstm-builder", make)?;
                for direction in ["forward", "backward"] {
                    builder.collection.add_inner_lstm(builder.layer.parameters().scope(direction))?;
                }
                Ok(builder)
            }
        }
    }

    /// Adds a `StandardSoftmaxBuilder`.
    pub fn add_softmax(&self, inputs: usize, classes: usize, bias: bool) -> Result<Builder<Softmax>> {
        let linear = if bias { Linear::new } else { Linear::without_bias };
        self.add_flat("standard-softmax-builder", |to, name| {
            linear(to, name, inputs, classes).map(Softmax::from)
        })
    }

    /// Adds a `ClassFactoredSoftmaxBuilder`. `clusters` gives each word's cluster, in the cluster file's order.
    pub fn add_factored_softmax(
        &self,
        inputs: usize,
        clusters: &[usize],
        bias: bool,
    ) -> Result<Builder<FactoredSoftmax>> {
        let make = if bias { FactoredSoftmax::new } else { FactoredSoftmax::without_bias };
        self.add_flat("class-factored-softmax-builder", |to, name| make(to, name, inputs, clusters))
    }

    /// Makes a layer in a new sub-collection, and leaves its parameters to be adopted.
    fn add_layer<L>(
        &self,
        kind: &str,
        make: impl FnOnce(&Parameters, &str) -> Result<L>,
    ) -> Result<Builder<L>> {
        let (layer, collection) = self
            .add_child(kind, |local| Ok((make(self.parameters(), local)?, self.parameters().scope(local))))?;
        Ok(Builder { layer, collection })
    }

    /// Makes a layer whose parameters are all direct members of its sub-collection.
    fn add_flat<L>(
        &self,
        kind: &str,
        make: impl FnOnce(&Parameters, &str) -> Result<L>,
    ) -> Result<Builder<L>> {
        let builder = self.add_layer(kind, make)?;
        builder.collection.adopt_all()?;
        Ok(builder)
    }

    fn add_inner_lstm(&self, scope: Parameters) -> Result<Self> {
        let ((), inner) = self.add_child(VANILLA_LSTM, |_| Ok(((), scope)))?;
        inner.adopt_all()?;
        Ok(inner)
    }

    fn adopt_all(&self) -> Result<()> {
        self.parameters().iter().try_for_each(|parameter| self.adopt(parameter))
    }
}

fn sizes(layers: usize, inputs: usize, units: usize) -> Result<Vec<usize>> {
    if !(1..=MOST_LAYERS).contains(&layers) {
        fail!(Usage, "the builder has {layers} layers; expected 1 to {MOST_LAYERS}");
    }
    Ok([vec![inputs], vec![units; layers]].concat())
}
