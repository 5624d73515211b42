//! Turns a node's vector into a query, whose dot product with another node's vector scores their link.
//!
//! A link of relation `r` from `s` to `t` scores `Σ s ∘ wᵣ ∘ t + Σ s ∘ vᵣ ∘ t'`, where `t'` is `t` with its halves swapped.
//! The first term is DistMult. The second, as in ComplEx (Trouillon et al., 2016), lets a link differ from its reverse.

use anyhow::Result;
use dyngrad::{Expr, Init, Parameter, Parameters};

use super::description::Description;
use super::known::Query;

const RANDOM: Init = Init::Normal(0.3);

pub struct Decoder {
    /// There is none for one relation without a direction, whose score is the dot product.
    symmetric: Option<Parameter>,
    /// There is none unless a relation within one type has a direction.
    directed: Option<Parameter>,
    half: usize,
}

impl Decoder {
    pub fn new(parameters: &Parameters, description: &Description) -> Result<Self> {
        let (relations, width) = (&description.types.relations, description.settings.common.width());
        let is_within = |&own: &usize| relations[own].ends[0] == relations[own].ends[1];
        let add = |is_needed: bool, name, init| {
            is_needed.then(|| parameters.add_table(name, &[relations.len(), width], init)).transpose()
        };
        let has_direction = description.directed && description.predicted.iter().any(is_within);
        // Several relations are learnt much faster if they start unlike one another.
        let is_only = description.predicted.len() == 1;
        let start = if is_only { Init::Constant(1.0) } else { RANDOM };
        Ok(Self {
            symmetric: add(!is_only || has_direction, "decoder/symmetric", start)?,
            directed: add(has_direction, "decoder/directed", RANDOM)?,
            half: width / 2,
        })
    }

    /// `x` has the vector of each query's node.
    pub fn queries<'g>(&self, x: Expr<'g>, queries: &[Query]) -> Expr<'g> {
        let (graph, relations) = (x.graph(), queries.iter().map(|own| own.relation).collect::<Vec<_>>());
        let plain = self.symmetric.as_ref().map_or(x, |table| x * graph.lookup(table, &relations));
        let Some(table) = &self.directed else { return plain };
        let swapped = |x: Expr<'g>| {
            let (half, end) = (self.half, 2 * self.half);
            let odd = (table.shape()[1] > end).then(|| x.slice(1, end..));
            graph.concat([x.slice(1, half..end), x.slice(1, ..half)].into_iter().chain(odd), 1)
        };
        // From the source the query is `(s ∘ v)' = s' ∘ v'`, and from the target `t' ∘ v`.
        let (count, vectors) = (table.shape()[0], graph.parameter(table));
        let rows: Vec<_> = queries.iter().map(|own| own.end * count + own.relation as usize).collect();
        plain + swapped(x) * graph.concat([swapped(vectors), vectors], 0).take(0, &rows)
    }
}
