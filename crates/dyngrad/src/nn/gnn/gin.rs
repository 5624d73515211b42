use super::features::matrix;
use super::target_rows;
use crate::nn::{BatchNorm, Linear, check_width};
use crate::{Expr, Parameters, Reduce, Result, Topology};

/// The graph isomorphism network (Xu et al., 2019): `yᵢ = MLP((1 + ε) xᵢ + Σⱼ xⱼ)`, over the edges from `j` to `i`.
///
/// The MLP is [`Linear`], [`BatchNorm`], ReLU and `Linear` again, so train it on a [`Topology::batch`]. For the paper's
/// model, follow the layer with another batch norm and ReLU.
///
/// Python: `Gin(inputs, outputs, *, epsilon=0.0)`.
#[derive(Clone, Debug)]
pub struct Gin {
    hidden: Linear,
    norm: BatchNorm,
    output: Linear,
    epsilon: f32,
}

impl Gin {
    /// Adds `name/hidden/`, `name/norm/` and `name/output/`. The hidden layer is as wide as the output.
    pub fn new(parameters: &Parameters, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            Ok(Self {
                hidden: Linear::without_bias(scope, "hidden", inputs, outputs)?,
                norm: BatchNorm::new(scope, "norm", outputs)?,
                output: Linear::new(scope, "output", outputs, outputs)?,
                epsilon: 0.0,
            })
        })
    }

    /// Sets `ε`, which is otherwise 0.
    #[must_use]
    pub fn with_epsilon(self, epsilon: f32) -> Self {
        Self { epsilon, ..self }
    }

    /// Maps `[sources, inputs]` to `[targets, outputs]`.
    #[track_caller]
    pub fn apply<'g>(&self, topology: &Topology, x: Expr<'g>) -> Expr<'g> {
        x.graph().compose("gin", || self.update(topology, x, x.aggregate(topology, Reduce::Sum)))
    }

    fn update<'g>(&self, topology: &Topology, x: Expr<'g>, received: Expr<'g>) -> Result<Expr<'g>> {
        let total = target_rows(topology, matrix(x)?)? * (1.0 + self.epsilon) + received;
        Ok(self.output.apply(self.norm.apply(self.hidden.apply(total)).relu()))
    }
}

/// [`Gin`] with edge features (Hu et al., 2020): `yᵢ = MLP((1 + ε) xᵢ + Σⱼ relu(xⱼ + eⱼᵢ W + b))`.
///
/// Python: `Gine(inputs, edge_inputs, outputs, *, epsilon=0.0)`.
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

    /// Sets `ε`, which is otherwise 0.
    #[must_use]
    pub fn with_epsilon(self, epsilon: f32) -> Self {
        Self { gin: self.gin.with_epsilon(epsilon), ..self }
    }

    /// Maps `[sources, inputs]` and `[edges, edge_inputs]` to `[targets, outputs]`.
    #[track_caller]
    pub fn apply<'g>(&self, topology: &Topology, x: Expr<'g>, edges: Expr<'g>) -> Expr<'g> {
        x.graph().compose("gine", || {
            let x = check_width(x, "the input", self.edges.weight().shape()[1]);
            let messages = (x.at_sources(topology) + self.edges.apply(matrix(edges)?).at_edges(topology))
                .to_edges()
                .relu();
            self.gin.update(topology, x, messages.at_edges(topology).reduce(Reduce::Sum))
        })
    }
}
