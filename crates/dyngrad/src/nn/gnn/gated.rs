use super::relational::add_matrices;
use super::{Features, Relations, check_one_sided};
use crate::nn::{Gru, Linear, Rnn, State};
use crate::{Expr, Parameter, Parameters, Reduce, Result};

/// The gated graph network (Li et al., 2016). Each step is `hᵢ ← GRU(Σᵣ Σⱼ hⱼ Wᵣ, hᵢ)`, over the edges of type `r`
/// from `j` to `i`. For messages both ways, give the reversed edges types of their own.
///
/// With both `untied` and `reset_after`, and one type, it is PyG's `GatedGraphConv`.
///
/// Python: `GatedGraph(width, relations, *, steps, untied=False, reset_after=False, reduce="sum")`.
#[derive(Clone, Debug)]
pub struct GatedGraph {
    /// For each step, or one for all.
    weights: Parameter,
    update: Update,
    relations: usize,
    steps: usize,
    untied: bool,
    reduce: Reduce,
}

/// The settings of a [`GatedGraph`] that shape its parameters.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct GatedGraphOptions {
    untied: bool,
    reset_after: bool,
}

#[derive(Clone, Debug)]
enum Update {
    ResetBefore(Rnn),
    ResetAfter { input: Linear, hidden: Linear },
}

impl GatedGraphOptions {
    /// Gives each step matrices of its own. `weights` is then `[steps · relations, width, width]`, step after step.
    pub fn with_untied_steps(self) -> Self {
        Self { untied: true, ..self }
    }

    /// Uses PyTorch's form of the GRU, whose reset gate acts after the product: `tanh(m W + b + r ∘ (h U + c))`. Its
    /// layers `gru/input/` and `gru/hidden/` hold the reset, update and candidate gates side by side.
    pub fn with_reset_after(self) -> Self {
        Self { reset_after: true, ..self }
    }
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
        Self::from_options(parameters, name, width, relations, steps, GatedGraphOptions::default())
    }

    /// The same, in another form.
    pub fn from_options(
        parameters: &Parameters,
        name: &str,
        width: usize,
        relations: usize,
        steps: usize,
        options: GatedGraphOptions,
    ) -> Result<Self> {
        let GatedGraphOptions { untied, reset_after } = options;
        parameters.add_layer(name, |scope| {
            let weights =
                add_matrices(scope, relations.saturating_mul(if untied { steps } else { 1 }), width, width)?;
            let gates = |name| Linear::new(scope, name, width, width.saturating_mul(3));
            let update = match reset_after {
                true => Update::ResetAfter { input: gates("gru/input")?, hidden: gates("gru/hidden")? },
                false => Update::ResetBefore(Rnn::new(scope, "gru", Gru::new(), &[width, width])?),
            };
            Ok(Self { weights, update, relations, steps, untied, reduce: Reduce::Sum })
        })
    }

    /// Sets what takes the place of the sum over `j`.
    #[must_use]
    pub fn with_reduce(self, reduce: Reduce) -> Self {
        Self { reduce, ..self }
    }

    /// Maps the first states, of `[nodes, width]`, to the last. Of a pair for a bipartite graph, only the targets' change.
    #[track_caller]
    pub fn apply<'g>(&self, relations: &Relations, x: impl Into<Features<'g>>) -> Expr<'g> {
        self.run(relations, &x.into(), None)
    }

    /// With `weights` of `[edges]`, each `hⱼ` is multiplied by its edge's.
    ///
    /// Python: `self(relations, x, *, weights=None)`.
    #[track_caller]
    pub fn apply_weighted<'g>(
        &self,
        relations: &Relations,
        x: impl Into<Features<'g>>,
        weights: Expr<'g>,
    ) -> Expr<'g> {
        self.run(relations, &x.into(), Some(weights))
    }

    #[track_caller]
    fn run<'g>(&self, relations: &Relations, x: &Features<'g>, weights: Option<Expr<'g>>) -> Expr<'g> {
        let (graph, topology) = (x.graph(), relations.topology());
        graph.compose("gated_graph", || {
            if !x.is_pair() {
                check_one_sided(topology)?;
            }
            let [sources, mut h] = x.both_of_width(topology, self.weights.shape()[1])?;
            for step in 0..self.steps {
                let mut matrices = graph.parameter(&self.weights);
                if self.untied {
                    matrices = matrices.slice(0, step * self.relations..(step + 1) * self.relations);
                }
                let sent = if x.is_pair() { sources } else { h };
                h = self.update.apply(relations.transform_weighted(sent, weights, self.reduce, matrices)?, h);
            }
            Ok(h)
        })
    }
}

impl Update {
    fn apply<'g>(&self, received: Expr<'g>, h: Expr<'g>) -> Expr<'g> {
        match self {
            Self::ResetBefore(gru) => gru.step(&State::new(h.graph()).with_hidden([h]), received).output(),
            Self::ResetAfter { input, hidden } => {
                let ([r, z, n], [own_r, own_z, own_n]) =
                    (input.apply(received).chunks(), hidden.apply(h).chunks());
                let candidate = (n + (r + own_r).sigmoid() * own_n).tanh();
                candidate + (z + own_z).sigmoid() * (h - candidate)
            }
        }
    }
}
