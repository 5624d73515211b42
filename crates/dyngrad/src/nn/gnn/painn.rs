use super::{Features, check_one_sided, check_shape, compose_pair};
use crate::nn::Linear;
use crate::{Expr, Parameters, Reduce, Result, Topology, concat, fail};

/// Keeps the length of a zero vector smooth.
const EPSILON: f32 = 1e-8;

/// PaiNN's equivariant message and update (Schütt, Unke and Gastegger, 2021). A node has scalars `s`, and vectors `v`
/// that turn with the molecule. For an edge from `j` to `i`, with a radial basis `eⱼᵢ`, an envelope `cⱼᵢ` and a
/// direction `r̂ⱼᵢ`:
///
/// ```text
/// [a, b, d]ⱼᵢ = MLP(sⱼ) ∘ cⱼᵢ (eⱼᵢ W + w)
/// sᵢ ← sᵢ + Σⱼ aⱼᵢ                 vᵢ ← vᵢ + Σⱼ (bⱼᵢ ∘ vⱼ + dⱼᵢ r̂ⱼᵢ)
///
/// [f, g, h]ᵢ = MLP([sᵢ, ‖vᵢ V‖])
/// sᵢ ← sᵢ + fᵢ + gᵢ ∘ ⟨vᵢ U, vᵢ V⟩    vᵢ ← vᵢ + hᵢ ∘ vᵢ U
/// ```
///
/// Each MLP is two [`Linear`] layers with SiLU between them.
///
/// Python: `Painn(width, basis_count)`.
#[derive(Clone, Debug)]
pub struct Painn {
    filter: Linear,
    message_hidden: Linear,
    message: Linear,
    mix: Linear,
    update_hidden: Linear,
    update: Linear,
}

impl Painn {
    /// Adds `W` with `w` as its last row as `name/filter/`, `U` beside `V` as `name/mix/`, and the MLPs as
    /// `name/message_hidden/`, `name/message/`, `name/update_hidden/` and `name/update/`.
    pub fn new(parameters: &Parameters, name: &str, width: usize, basis_count: usize) -> Result<Self> {
        let [double, triple] = [2, 3].map(|times| width.saturating_mul(times));
        parameters.add_layer(name, |scope| {
            Ok(Self {
                filter: Linear::without_bias(scope, "filter", basis_count.saturating_add(1), triple)?,
                message_hidden: Linear::new(scope, "message_hidden", width, width)?,
                message: Linear::new(scope, "message", width, triple)?,
                mix: Linear::without_bias(scope, "mix", width, double)?,
                update_hidden: Linear::new(scope, "update_hidden", double, width)?,
                update: Linear::new(scope, "update", width, triple)?,
            })
        })
    }

    /// Gives the new `scalars`, which are `[nodes, width]`, and `vectors`, which are `[nodes, 3, width]`. A first layer
    /// takes `None` for the vectors, which means zeros. The `basis` is `[edges, basis_count]`, the `envelope`
    /// `[edges]`, and the `directions` are unit vectors of `[edges, 3]`.
    ///
    /// A bipartite graph takes a pair of scalars and a pair of vectors, and gives the targets' new ones.
    #[track_caller]
    pub fn apply<'g>(
        &self,
        topology: &Topology,
        scalars: impl Into<Features<'g>>,
        vectors: Option<Features<'g>>,
        basis: Expr<'g>,
        envelope: Expr<'g>,
        directions: Expr<'g>,
    ) -> (Expr<'g>, Expr<'g>) {
        let (scalars, edges) = (scalars.into(), topology.edge_count());
        let (width, basis_count) = (self.mix.weight().shape()[0], self.filter.weight().shape()[0] - 1);
        compose_pair(scalars.graph(), "painn", || {
            if !scalars.is_pair() {
                check_one_sided(topology)?;
            }
            if vectors.as_ref().is_some_and(|vectors| vectors.is_pair() != scalars.is_pair()) {
                fail!(Usage, "either both the scalars and the vectors are pairs, or neither");
            }
            let (s, v) = (scalars.sides()?, vectors.as_ref().map(Features::sides).transpose()?);
            for (side, nodes) in [topology.source_count(), topology.target_count()].into_iter().enumerate() {
                check_shape(s[side], "the array of scalars", &[nodes, width])?;
                v.map_or(Ok(()), |v| check_shape(v[side], "the array of vectors", &[nodes, 3, width]))?;
            }
            check_shape(basis, "the basis", &[edges, basis_count])?;
            check_shape(envelope, "the envelope", &[edges])?;
            check_shape(directions, "the array of directions", &[edges, 3])?;
            // The envelope goes on the basis, which is much narrower than the filters.
            let envelope = envelope.expand_dims(-1);
            let filters = self.filter.apply(concat([basis * envelope, envelope]));
            let (s, v) = self.message(topology, s, v, filters, directions);
            Ok(self.update(s, v))
        })
    }

    fn message<'g>(
        &self,
        topology: &Topology,
        [s, own_s]: [Expr<'g>; 2],
        v: Option<[Expr<'g>; 2]>,
        filters: Expr<'g>,
        directions: Expr<'g>,
    ) -> (Expr<'g>, Expr<'g>) {
        let [a, b, d] = self.message.apply(self.message_hidden.apply(s).silu()).chunks();
        let [filter_a, filter_b, filter_d] = filters.chunks();
        let filtered = |x: Expr<'g>, filter: Expr<'g>| x.at_sources(topology) * filter.at_edges(topology);
        let lengths = filtered(d, filter_d).to_edges().expand_dims(1);
        let along =
            (lengths.at_edges(topology) * directions.expand_dims(-1).at_edges(topology)).reduce(Reduce::Sum);
        let passed =
            |v: Expr<'g>| filtered(v * b.expand_dims(1), filter_b.expand_dims(1)).reduce(Reduce::Sum);
        (
            own_s + filtered(a, filter_a).reduce(Reduce::Sum),
            v.map_or(along, |[v, own_v]| own_v + passed(v) + along),
        )
    }

    fn update<'g>(&self, s: Expr<'g>, v: Expr<'g>) -> (Expr<'g>, Expr<'g>) {
        let [by_u, by_v] = self.mix.apply(v).chunks();
        let lengths = (by_v.square().sum_axis(1) + EPSILON).sqrt();
        let [f, g, h] = self.update.apply(self.update_hidden.apply(concat([s, lengths])).silu()).chunks();
        (s + f + g * (by_u * by_v).sum_axis(1), v + h.expand_dims(1) * by_u)
    }
}
