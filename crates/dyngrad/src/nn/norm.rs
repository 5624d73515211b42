use super::check_width;
use crate::{Expr, Init, Parameter, Parameters, Reduce, Result, Topology, fail};

/// `y = g (x - mean) / √(variance + ε) + b`, over the last axis (Ba et al., 2016).
///
/// Python: `LayerNorm(width, *, epsilon: NonNegative = 1e-5)`.
#[derive(Clone, Debug)]
pub struct LayerNorm {
    gain: Parameter,
    bias: Parameter,
    epsilon: f32,
}

impl LayerNorm {
    /// Adds `name/gain` of ones and `name/bias` of zeros.
    pub fn new(parameters: &Parameters, name: &str, width: usize) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            let gain = scope.add("gain", &[width], Init::Constant(1.0))?;
            Ok(Self { gain, bias: scope.add("bias", &[width], Init::Zeros)?, epsilon: 1e-5 })
        })
    }

    /// Sets `ε`, which is otherwise 10⁻⁵.
    #[must_use]
    pub fn with_epsilon(self, epsilon: f32) -> Self {
        Self { epsilon, ..self }
    }

    /// Normalises each row of `[..., width]`.
    #[track_caller]
    pub fn apply<'g>(&self, x: Expr<'g>) -> Expr<'g> {
        x.graph().compose("layer_norm", || {
            let x = check_width(x, "the input", self.gain.shape()[0]);
            Ok(x.layer_norm(self.epsilon) * &self.gain + &self.bias)
        })
    }

    /// Normalises `[nodes, width]` by the mean and variance of all the elements of each graph, as PyG's `LayerNorm` does
    /// by default.
    #[track_caller]
    pub fn per_graph<'g>(&self, topology: &Topology, x: Expr<'g>) -> Expr<'g> {
        x.graph().compose("layer_norm", || {
            let (shape, expected) = (x.symbolic_shape()?, [topology.target_count(), self.gain.shape()[0]]);
            if shape[..] != expected {
                fail!(Shape, "the input is {shape:?}; expected {expected:?}");
            }
            Ok(self.by_means(x, |rows| {
                let of_graphs = rows.readout(topology, Reduce::Mean).mean_axis(-1).expand_dims(-1);
                of_graphs.at_targets(topology.node_membership()).to_edges()
            }))
        })
    }

    /// The same for rows that all belong to one graph.
    pub(super) fn as_one_graph<'g>(&self, x: Expr<'g>) -> Expr<'g> {
        self.by_means(x, Expr::mean)
    }

    fn by_means<'g>(&self, x: Expr<'g>, mean: impl Fn(Expr<'g>) -> Expr<'g>) -> Expr<'g> {
        let centred = x - mean(x);
        centred / (mean(centred.square()) + self.epsilon).sqrt() * &self.gain + &self.bias
    }
}
