use super::features::matrix;
use super::{Features, Gin};
use crate::nn::{Activation, Linear, Norm};
use crate::{Expr, Parameters, Result, Topology};

/// [`Gin`] with edge features (Hu et al., 2020): `yᵢ = MLP((1 + ε) xᵢ + Σⱼ relu(xⱼ + eⱼᵢ W + b))`.
///
/// Python: `Gine(inputs, edge_inputs, outputs, *, epsilon=0.0, trainable_epsilon=False, hidden: Sizes = None,
/// activation="relu", norm=None)`.
#[derive(Clone, Debug)]
pub struct Gine {
    gin: Gin,
    edges: Linear,
}

impl Gine {
    /// Adds the parameters of a [`Gin`], and `W` and `b` as `name/edges/`.
    pub fn new(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        edge_inputs: usize,
        outputs: usize,
    ) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            let gin = Gin::new(parameters, name, inputs, outputs)?;
            Ok(Self { gin, edges: Linear::new(scope, "edges", edge_inputs, inputs)? })
        })
    }

    /// Makes the MLP an [`Mlp`](crate::nn::Mlp) with hidden layers of these sizes, which has no norm until it is given one.
    pub fn from_hidden(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        edge_inputs: usize,
        outputs: usize,
        hidden: &[usize],
    ) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            let gin = Gin::from_hidden(parameters, name, inputs, outputs, hidden)?;
            Ok(Self { gin, edges: Linear::new(scope, "edges", edge_inputs, inputs)? })
        })
    }

    /// Sets `ε`, which is otherwise 0.
    #[must_use]
    pub fn with_epsilon(self, epsilon: f32) -> Self {
        Self { gin: self.gin.with_epsilon(epsilon), ..self }
    }

    /// Adds to `ε` the parameter `learned_epsilon`, which starts at 0.
    pub fn with_trainable_epsilon(self) -> Result<Self> {
        Ok(Self { gin: self.gin.with_trainable_epsilon()?, ..self })
    }

    /// Sets the MLP's activation, which is otherwise ReLU.
    #[must_use]
    pub fn with_activation(self, activation: Activation) -> Self {
        Self { gin: self.gin.with_activation(activation), ..self }
    }

    /// Normalises the `hidden` layers, by `"batch"`, `"layer"` or `"graph_layer"` norm.
    pub fn with_norm(self, norm: Norm) -> Result<Self> {
        Ok(Self { gin: self.gin.with_norm(norm)?, ..self })
    }

    /// Maps `[sources, inputs]` and `[edges, edge_inputs]` to `[targets, outputs]`.
    #[track_caller]
    pub fn apply<'g>(&self, topology: &Topology, x: impl Into<Features<'g>>, edges: Expr<'g>) -> Expr<'g> {
        self.convolve(topology, &x.into(), edges, None)
    }

    /// With `weights` of `[edges]`, each term of the sum is multiplied by its edge's.
    ///
    /// Python: `self(topology, x, edges, *, weights=None)`.
    #[track_caller]
    pub fn apply_weighted<'g>(
        &self,
        topology: &Topology,
        x: impl Into<Features<'g>>,
        edges: Expr<'g>,
        weights: Expr<'g>,
    ) -> Expr<'g> {
        self.convolve(topology, &x.into(), edges, Some(weights))
    }

    #[track_caller]
    fn convolve<'g>(
        &self,
        topology: &Topology,
        x: &Features<'g>,
        edges: Expr<'g>,
        weights: Option<Expr<'g>>,
    ) -> Expr<'g> {
        self.gin.convolve("gine", topology, x, weights, |sent| {
            let edges = self.edges.apply(matrix(edges)?).at_edges(topology);
            Ok((sent + edges).to_edges().relu().at_edges(topology))
        })
    }
}
