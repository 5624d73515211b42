//! Scores for links. The pairs to be scored are the edges of a [`Topology`].

use super::{Features, check_shape};
use crate::nn::check_width;
use crate::{Expr, Indices, Init, Parameter, Parameters, Result, Topology};

/// The dot-product decoder (Kipf and Welling, 2016): a link from `j` to `i` has the score `xⱼ · xᵢ`, which is a logit.
///
/// Python: `DotProduct()`.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DotProduct;

impl DotProduct {
    /// The decoder, which has no parameters.
    pub fn new() -> Self {
        Self
    }

    /// Maps `[nodes, width]` to a score for each edge of `topology`, which lists the pairs. No row is stored for a pair.
    #[track_caller]
    pub fn apply<'g>(&self, topology: &Topology, x: impl Into<Features<'g>>) -> Expr<'g> {
        let x = x.into();
        x.graph().compose("dot_product", || {
            let [sources, targets] = x.both_of_width(topology, x.sources(topology)?.symbolic_shape()?[1])?;
            Ok(sources.at_sources(topology).dot(targets.at_targets(topology)).to_edges())
        })
    }
}

/// The DistMult decoder (Yang et al., 2015): a link of type `r` from `j` to `i` has the score `Σ xⱼ ∘ wᵣ ∘ xᵢ`, which is a
/// logit. It is the same in both directions.
///
/// Python: `DistMult(width, relations)`.
#[derive(Clone, Debug)]
pub struct DistMult {
    vectors: Parameter,
}

impl DistMult {
    /// Adds the `wᵣ` as the table `name/vectors`, of `[relations, width]`.
    pub fn new(parameters: &Parameters, name: &str, width: usize, relations: usize) -> Result<Self> {
        Ok(Self { vectors: parameters.scope(name).add_table("vectors", &[relations, width], Init::Glorot)? })
    }

    /// Maps `[nodes, width]` to a score for each edge of `topology`, which lists the pairs. `types` has the relation of
    /// each, or one for all.
    #[track_caller]
    pub fn apply<'g>(
        &self,
        topology: &Topology,
        x: impl Into<Features<'g>>,
        types: impl Indices,
    ) -> Expr<'g> {
        let x = x.into();
        x.graph().compose("dist_mult", || {
            let [sources, targets] = x.both_of_width(topology, self.vectors.shape()[1])?;
            let queries = self.queries(sources.at_sources(topology).to_edges(), types)?;
            Ok(queries.at_edges(topology).dot(targets.at_targets(topology)).to_edges())
        })
    }

    /// For ranking: the score of each row of `x`, with its one of `types`, for each of the `candidates`. `[n, width]` and
    /// `[m, width]` give `[n, m]`.
    #[track_caller]
    pub fn score_all<'g>(&self, x: Expr<'g>, types: impl Indices, candidates: Expr<'g>) -> Expr<'g> {
        x.graph().compose("dist_mult", || {
            let candidates = check_width(candidates, "the array of candidates", self.vectors.shape()[1]);
            Ok(self.queries(x, types)?.matmul(candidates.matrix_transpose()))
        })
    }

    /// `x ∘ wᵣ`
    fn queries<'g>(&self, x: Expr<'g>, types: impl Indices) -> Result<Expr<'g>> {
        let (x, vectors) =
            (check_width(x, "the input", self.vectors.shape()[1]), x.graph().lookup(&self.vectors, types));
        if vectors.symbolic_shape()?.len() > 1 {
            check_shape(vectors, "the array of the types' vectors", &x.symbolic_shape()?)?;
        }
        Ok(x * vectors)
    }
}
