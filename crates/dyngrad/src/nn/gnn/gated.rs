use super::relational::add_matrices;
use super::{Relations, check_one_sided};
use crate::nn::{Gru, Rnn, State, check_width};
use crate::{Expr, Parameter, Parameters, Reduce, Result};

/// The gated graph network (Li et al., 2016). Each step is `hᵢ ← GRU(Σᵣ Σⱼ hⱼ Wᵣ, hᵢ)`, over the edges of type `r`
/// from `j` to `i`. For messages both ways, give the reversed edges types of their own.
///
/// Python: `GatedGraph(width, relations, *, steps)`.
#[derive(Clone, Debug)]
pub struct GatedGraph {
    weights: Parameter,
    gru: Rnn,
    steps: usize,
}

impl GatedGraph {
    /// Adds `name/weights` of `[relations, width, width]`, and a [`Gru`] as `name/gru/`.
    pub fn new(
        parameters: &Parameters,
        name: &str,
        width: usize,
        relations: usize,
        steps: usize,
    ) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            let weights = add_matrices(scope, relations, width, width)?;
            Ok(Self { weights, gru: Rnn::new(scope, "gru", Gru::new(), &[width, width])?, steps })
        })
    }

    /// Maps the first states, of `[nodes, width]`, to the last.
    #[track_caller]
    pub fn apply<'g>(&self, relations: &Relations, x: Expr<'g>) -> Expr<'g> {
        let graph = x.graph();
        graph.compose("gated_graph", || {
            check_one_sided(relations.topology())?;
            let mut h = check_width(x, "the input", self.weights.shape()[1]);
            for _ in 0..self.steps {
                let received = relations.transform(h, Reduce::Sum, graph.parameter(&self.weights))?;
                h = self.gru.step(&State::new(graph).with_hidden([h]), received).output();
            }
            Ok(h)
        })
    }
}
