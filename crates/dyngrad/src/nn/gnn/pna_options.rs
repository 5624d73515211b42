//! The parts that a [`Pna`](super::Pna) is made of.

use std::str::FromStr;

use crate::nn::choices::named;
use crate::{Error, Expr, Reduce, Result, Topology};

/// A smaller variance counts as none, since the square root is infinitely steep at zero.
const LEAST_VARIANCE: f32 = 1e-5;

/// A statistic of the messages into a node. It parses from `sum`, `mean`, `min`, `max`, `var` or `std`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Aggregator {
    /// Their sum.
    Sum,
    /// Their mean.
    Mean,
    /// The smallest.
    Min,
    /// The largest.
    Max,
    /// The mean of their squared distances from the mean.
    Var,
    /// The square root of that, or 0 if that is at most 10⁻⁵.
    Std,
}

/// A factor for a node of in-degree `d`. It parses from `identity`, `amplification`, `attenuation`, `linear` or
/// `inverse_linear`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scaler {
    /// 1
    Identity,
    /// `ln(d + 1) / δ`
    Amplification,
    /// `δ / ln(d + 1)`
    Attenuation,
    /// `d` over the [mean degree](PnaOptions::with_mean_degree).
    Linear,
    /// The mean degree over `d`.
    InverseLinear,
}

/// The settings of a [`Pna`](super::Pna) that shape its parameters.
#[derive(Clone, Debug)]
#[must_use]
pub struct PnaOptions {
    pub(super) aggregators: Vec<Aggregator>,
    pub(super) scalers: Vec<Scaler>,
    pub(super) mean_degree: Option<f32>,
    pub(super) trainable_deltas: bool,
    pub(super) towers: usize,
    pub(super) split_inputs: bool,
    pub(super) message_layers: usize,
    pub(super) update_layers: usize,
    pub(super) target_inputs: Option<usize>,
    pub(super) edge_inputs: Option<usize>,
}

impl Default for PnaOptions {
    fn default() -> Self {
        Self {
            aggregators: vec![Aggregator::Mean, Aggregator::Min, Aggregator::Max, Aggregator::Std],
            scalers: vec![Scaler::Identity, Scaler::Amplification, Scaler::Attenuation],
            mean_degree: None,
            trainable_deltas: false,
            towers: 1,
            split_inputs: false,
            message_layers: 1,
            update_layers: 1,
            target_inputs: None,
            edge_inputs: None,
        }
    }
}

impl PnaOptions {
    /// Some of `"sum"`, `"mean"`, `"min"`, `"max"`, `"var"` and `"std"`. Otherwise they are mean, min, max and std.
    pub fn with_aggregators(self, aggregators: &[Aggregator]) -> Self {
        Self { aggregators: aggregators.into(), ..self }
    }

    /// Some of `"identity"`, `"amplification"`, `"attenuation"`, `"linear"` and `"inverse_linear"`. Otherwise they are the
    /// first three.
    pub fn with_scalers(self, scalers: &[Scaler]) -> Self {
        Self { scalers: scalers.into(), ..self }
    }

    /// The mean in-degree of the training graphs, which the two linear scalers need. It is saved as `linear_delta`.
    pub fn with_mean_degree(self, mean_degree: f32) -> Self {
        Self { mean_degree: Some(mean_degree), ..self }
    }

    /// Trains `δ` and any `linear_delta` with the weights.
    pub fn with_trainable_deltas(self) -> Self {
        Self { trainable_deltas: true, ..self }
    }

    /// Runs so many copies of `M` and `U`, each of which gives an equal share of the outputs.
    pub fn with_towers(self, towers: usize) -> Self {
        Self { towers, ..self }
    }

    /// Gives each tower an equal share of the inputs, and not all of them.
    pub fn with_split_inputs(self) -> Self {
        Self { split_inputs: true, ..self }
    }

    /// Sets the number of linear layers in `M`.
    pub fn with_message_layers(self, message_layers: usize) -> Self {
        Self { message_layers, ..self }
    }

    /// Sets the number of linear layers in `U`.
    pub fn with_update_layers(self, update_layers: usize) -> Self {
        Self { update_layers, ..self }
    }

    /// For a bipartite graph whose targets have `target_inputs` features, and its sources `inputs`.
    pub fn with_target_inputs(self, target_inputs: usize) -> Self {
        Self { target_inputs: Some(target_inputs), ..self }
    }

    /// Makes the layer take so many features for each edge.
    pub fn with_edge_inputs(self, edge_inputs: usize) -> Self {
        Self { edge_inputs: Some(edge_inputs), ..self }
    }
}

impl Aggregator {
    /// From a row for each edge to a row for each target.
    pub(super) fn apply<'g>(self, topology: &Topology, messages: Expr<'g>) -> Expr<'g> {
        let reduced = |rows: Expr<'g>, reduce| rows.at_edges(topology).reduce(reduce);
        match self {
            Self::Sum => reduced(messages, Reduce::Sum),
            Self::Mean => reduced(messages, Reduce::Mean),
            Self::Min => reduced(messages, Reduce::Min),
            Self::Max => reduced(messages, Reduce::Max),
            Self::Var => {
                let centred =
                    messages.at_edges(topology) - reduced(messages, Reduce::Mean).at_targets(topology);
                reduced(centred.to_edges().square(), Reduce::Mean)
            }
            Self::Std => {
                let variance = Self::Var.apply(topology, messages);
                variance.maximum(LEAST_VARIANCE).sqrt() * variance.greater(LEAST_VARIANCE)
            }
        }
    }
}

impl Scaler {
    pub(super) fn is_linear(self) -> bool {
        matches!(self, Self::Linear | Self::InverseLinear)
    }

    /// `ratio` is `ln(d + 1) / δ`, or for a linear scaler `d` over its mean.
    pub(super) fn apply<'g>(self, x: Expr<'g>, ratio: Expr<'g>) -> Expr<'g> {
        match self {
            Self::Identity => x,
            Self::Amplification | Self::Linear => x * ratio,
            Self::Attenuation | Self::InverseLinear => x / ratio,
        }
    }
}

impl FromStr for Aggregator {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        use Aggregator::{Max, Mean, Min, Std, Sum, Var};
        named(name, &[("sum", Sum), ("mean", Mean), ("min", Min), ("max", Max), ("var", Var), ("std", Std)])
    }
}

impl FromStr for Scaler {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        use Scaler::{Amplification, Attenuation, Identity, InverseLinear, Linear};
        named(
            name,
            &[
                ("identity", Identity),
                ("amplification", Amplification),
                ("attenuation", Attenuation),
                ("linear", Linear),
                ("inverse_linear", InverseLinear),
            ],
        )
    }
}
