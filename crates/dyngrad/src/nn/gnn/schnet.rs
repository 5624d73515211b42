use std::f32::consts::LN_2;

use super::{Features, check_shape};
use crate::nn::Linear;
use crate::{Expr, Parameters, Reduce, Result, Topology};

/// SchNet's interaction block (Schütt et al., 2017), a convolution whose filters are functions of distance. For an
/// edge from `j` to `i`, with a radial basis `eⱼᵢ` and an envelope `cⱼᵢ`:
///
/// ```text
/// Wⱼᵢ = cⱼᵢ MLP(eⱼᵢ)
/// Δxᵢ = MLP(Σⱼ xⱼ U ∘ Wⱼᵢ)
/// ```
///
/// Each MLP is two [`Linear`] layers with the shifted softplus, `ln(eˣ / 2 + 1 / 2)`, between them.
///
/// Python: `SchNetInteraction(width, basis_count)`, named `schnet_interaction`.
#[derive(Clone, Debug)]
pub struct SchNetInteraction {
    filter_hidden: Linear,
    filter: Linear,
    input: Linear,
    hidden: Linear,
    output: Linear,
}

impl SchNetInteraction {
    /// Adds the filters' MLP as `name/filter_hidden/` and `name/filter/`, `U` as `name/input/`, and the other MLP as
    /// `name/hidden/` and `name/output/`.
    pub fn new(parameters: &Parameters, name: &str, width: usize, basis_count: usize) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            Ok(Self {
                filter_hidden: Linear::new(scope, "filter_hidden", basis_count, width)?,
                filter: Linear::new(scope, "filter", width, width)?,
                input: Linear::without_bias(scope, "input", width, width)?,
                hidden: Linear::new(scope, "hidden", width, width)?,
                output: Linear::new(scope, "output", width, width)?,
            })
        })
    }

    /// Gives the change `Δx` that the caller adds to `x`, which is `[nodes, width]`. The `basis` is
    /// `[edges, basis_count]`, and the `envelope` `[edges]`. For a bipartite graph or a block, it is the targets' change.
    #[track_caller]
    pub fn apply<'g>(
        &self,
        topology: &Topology,
        x: impl Into<Features<'g>>,
        basis: Expr<'g>,
        envelope: Expr<'g>,
    ) -> Expr<'g> {
        let x = x.into();
        x.graph().compose("schnet_interaction", || {
            x.check(topology)?;
            let (edges, basis_count) = (topology.edge_count(), self.filter_hidden.weight().shape()[0]);
            check_shape(basis, "the basis", &[edges, basis_count])?;
            check_shape(envelope, "the envelope", &[edges])?;
            let filters = self.filter.apply(shifted_softplus(self.filter_hidden.apply(basis)));
            let filters = filters * envelope.expand_dims(-1);
            let messages = x.project(&self.input)?.at_sources(topology) * filters.at_edges(topology);
            Ok(self.output.apply(shifted_softplus(self.hidden.apply(messages.reduce(Reduce::Sum)))))
        })
    }
}

fn shifted_softplus(x: Expr<'_>) -> Expr<'_> {
    x.softplus() - LN_2
}
