use super::{Features, check_shape, compose_pair};
use crate::nn::{Activation, Mlp};
use crate::{Expr, Parameters, Reduce, Result, Topology};

/// Attention pooling (Li et al., 2019), which gives each graph one row: `y = Σᵢ softmaxᵢ(MLP(xᵢ)) vᵢ`, over its nodes.
///
/// The MLP has `hidden` layers of the given sizes, and gives one score. A graph without nodes gets zeros.
///
/// Python: `AttentionPooling(inputs, *, hidden: Sizes = (), activation="relu")`.
#[derive(Clone, Debug)]
pub struct AttentionPooling {
    gate: Mlp,
}

impl AttentionPooling {
    /// Adds an [`Mlp`] as `name/gate/`.
    pub fn new(parameters: &Parameters, name: &str, inputs: usize, hidden: &[usize]) -> Result<Self> {
        Ok(Self { gate: Mlp::between(&parameters.scope(name), "gate", inputs, hidden, 1)? })
    }

    /// Sets the MLP's activation, which is otherwise ReLU.
    #[must_use]
    pub fn with_activation(self, activation: Activation) -> Self {
        Self { gate: self.gate.with_activation(activation) }
    }

    /// Maps `[nodes, inputs]` to `[graphs, inputs]`, with `x` as the values `v`. A graph that was not batched gives one
    /// row. Of a bipartite graph or a block, it pools the targets.
    #[track_caller]
    pub fn apply<'g>(&self, topology: &Topology, x: impl Into<Features<'g>>) -> Expr<'g> {
        self.attend(topology, x, None).0
    }

    /// Other `values` have a row for each node that is pooled, of any width.
    ///
    /// Python: `self(topology, x, values=None)`.
    #[track_caller]
    pub fn apply_to<'g>(
        &self,
        topology: &Topology,
        x: impl Into<Features<'g>>,
        values: Expr<'g>,
    ) -> Expr<'g> {
        self.attend(topology, x, Some(values)).0
    }

    /// The layer's result, and the nodes' weights, of `[nodes]`.
    ///
    /// Python: `attend(topology, x, values=None)`.
    #[track_caller]
    pub fn attend<'g>(
        &self,
        topology: &Topology,
        x: impl Into<Features<'g>>,
        values: Option<Expr<'g>>,
    ) -> (Expr<'g>, Expr<'g>) {
        let (x, graphs) = (x.into(), topology.node_membership());
        compose_pair(x.graph(), "attention_pooling", || {
            let x = x.targets_of_width(topology, self.gate.inputs())?;
            let values = values.unwrap_or(x);
            let width = values.symbolic_shape()?.last().copied().unwrap_or(1);
            check_shape(values, "the array of values", &[topology.target_count(), width])?;
            let weights = self.gate.apply(x).edge_softmax(graphs);
            Ok((
                (values.at_edges(graphs) * weights.at_edges(graphs)).reduce(Reduce::Sum),
                weights.squeeze(-1),
            ))
        })
    }
}
