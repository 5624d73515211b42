use super::{Features, check_one_sided, check_shape};
use crate::topology::Derived;
use crate::{Expr, Init, Parameter, Parameters, Result, Topology, fail};

/// Top-k pooling (Gao and Ji, 2019; Cangea et al., 2018), which makes a graph smaller. Each node has the score
/// `sᵢ = xᵢ · p / ‖p‖`. Of a graph's `n` nodes, the `⌈ratio · n⌉` with the highest scores stay, with the edges among
/// them and the features `xᵢ tanh(sᵢ)`.
///
/// The new graph depends on the scores, so those are *read*. Calls for many graphs batch in a `map`, or as one call on a
/// [`Topology::batch`].
#[derive(Clone, Debug)]
pub struct TopKPooling {
    projection: Parameter,
    ratio: f32,
}

impl TopKPooling {
    /// Adds `p` as `name/projection`.
    pub fn new(parameters: &Parameters, name: &str, inputs: usize, ratio: f32) -> Result<Self> {
        if !(ratio > 0.0 && ratio <= 1.0) {
            fail!(Usage, "layer {name:?}: the ratio is {ratio}; expected a share above 0 and up to 1");
        }
        let init = Init::Uniform((inputs.max(1) as f32).sqrt().recip());
        Ok(Self { projection: parameters.scope(name).add("projection", &[inputs], init)?, ratio })
    }

    /// Maps a graph and `[nodes, inputs]` to the subgraph and its features. Its nodes come graph by graph, highest score
    /// first, and of equal scores the lowest id first.
    #[track_caller]
    pub fn apply<'g>(&self, topology: &Topology, x: Expr<'g>) -> Result<(Derived, Expr<'g>)> {
        let scores = self.scores(topology, x);
        let kept = self.select(topology, &scores.to_vec()?)?;
        let features = self.gate(&kept, x, scores);
        Ok((kept, features))
    }

    /// The first part of [`apply`](Self::apply): the scores `s`, of `[nodes, 1]`.
    #[track_caller]
    pub fn scores<'g>(&self, topology: &Topology, x: Expr<'g>) -> Expr<'g> {
        x.graph().compose("top_k_pooling", || {
            check_one_sided(topology)?;
            let x = Features::from(x).sources_of_width(topology, self.projection.shape()[0])?;
            let p = x.graph().parameter(&self.projection);
            // Columns of any lengths batch, where vectors would not.
            Ok((x * p).sum_axis(-1).expand_dims(-1) / p.l2_norm())
        })
    }

    /// The second part: the subgraph of the nodes with the highest `scores`.
    pub fn select(&self, topology: &Topology, scores: &[f32]) -> Result<Derived> {
        if scores.len() != topology.target_count() {
            fail!(
                Shape,
                "top_k_pooling: there are {} scores for {} nodes",
                scores.len(),
                topology.target_count()
            );
        }
        if let Some(node) = scores.iter().position(|score| score.is_nan()) {
            fail!(NotFinite, "top_k_pooling: the score of node {node} is NaN");
        }
        let (members, mut kept) = (topology.node_membership().incoming(), Vec::new());
        // Adding zero makes the two zeros equal.
        let score = |node: &u32| scores[*node as usize] + 0.0;
        for ends in members.offsets().windows(2) {
            let mut nodes = members.neighbors()[ends[0] as usize..ends[1] as usize].to_vec();
            nodes.sort_by(|a, b| score(b).total_cmp(&score(a)));
            nodes.truncate((self.ratio * nodes.len() as f32).ceil() as usize);
            kept.append(&mut nodes);
        }
        Ok(topology.node_subgraph(&kept)?)
    }

    /// The third part: `xᵢ tanh(sᵢ)` for the nodes that were `kept`.
    #[track_caller]
    pub fn gate<'g>(&self, kept: &Derived, x: Expr<'g>, scores: Expr<'g>) -> Expr<'g> {
        x.graph().compose("top_k_pooling", || {
            let nodes = x.symbolic_shape()?.first().copied().unwrap_or(1);
            check_shape(scores, "the array of scores", &[nodes, 1])?;
            check_shape(x, "the input", &[nodes, self.projection.shape()[0]])?;
            Ok((x * scores.tanh()).take(0, kept.parent_nodes()))
        })
    }
}
