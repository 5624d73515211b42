//! Batches of links, with negatives and a sample around their ends.

use std::fmt;

use super::absent::Absent;
use super::{Items, Selection};
use crate::error::Result;
use crate::id::{all_checked, room_for, within_limit};
use crate::sampling::draws::{Draws, Purpose};
use crate::{Links, NeighborSampler, Topology, TypedSample};

const OPERATION: &str = "LinkLoader";

/// Which end of a link is replaced to make a negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Corrupt {
    /// The target, as for a recommender, which ranks items for a user.
    #[default]
    Target,
    /// The source.
    Source,
    /// One or the other, by the toss of a coin, as for a knowledge graph.
    Either,
}

/// How pairs without a link are drawn, for a model to tell links from.
///
/// A negative is a link with one end replaced by a uniform draw among the nodes of its type. It is never an edge of the
/// link's relation, one of the loader's links, or a self-loop, and in a batch of graphs it stays within a member. If no
/// node is left to draw, there is no negative.
#[derive(Clone, Debug, Default)]
pub struct Negatives {
    count: usize,
    corrupt: Corrupt,
    avoided: Vec<Links>,
}

impl Negatives {
    /// This many for each link, which may be 0. They may repeat.
    pub fn new(count: usize) -> Self {
        Self { count, ..Self::default() }
    }

    /// Sets the end that is replaced, which is otherwise the target.
    #[must_use]
    pub fn corrupting(self, corrupt: Corrupt) -> Self {
        Self { corrupt, ..self }
    }

    /// Names more links that are true, such as those of another split, so that no negative is one of them.
    #[must_use]
    pub fn avoiding(mut self, links: Links) -> Self {
        self.avoided.push(links);
        self
    }
}

/// Links to train or predict, for a [`Loader`](super::Loader). Their samples lack the edges that would give them away, as
/// in [`NeighborSampler::sample_links`].
pub struct LinkItems {
    sampler: NeighborSampler,
    lists: Vec<Links>,
    /// The position of each list's first link among all, and then their number.
    firsts: Vec<usize>,
    negatives: usize,
    corrupt: Corrupt,
    /// For each list, what draws new sources and what draws new targets.
    absent: Vec<[Option<Absent>; 2]>,
}

/// Some links and their negatives, and a sample around their ends.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkBatch {
    /// What to score, for each of the loader's lists of links.
    pub pairs: Vec<Pairs>,
    /// The number of links in the whole batch, over all ranks and without negatives.
    pub total: usize,
    /// A block for each layer.
    pub sample: TypedSample,
}

/// The pairs of one relation in a batch: first the links, and then the negatives, link by link.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pairs {
    /// A graph on the last layer's rows, with an edge for each pair.
    pub topology: Topology,
    /// For each pair, the place in its list of the link that it is or was made from.
    pub positions: Vec<u32>,
    /// The number of pairs that are links.
    pub link_count: usize,
}

impl Pairs {
    /// 1 for each link, and 0 for each negative.
    pub fn labels(&self) -> Vec<f32> {
        (0..self.positions.len()).map(|pair| f32::from(pair < self.link_count)).collect()
    }
}

impl LinkItems {
    /// Each link of the `lists` is an item, so a batch mixes their relations. Negatives take an index of 8 bytes for each
    /// link and each edge of those relations.
    pub fn new(sampler: &NeighborSampler, lists: Vec<Links>, negatives: Negatives) -> Result<Self> {
        let Negatives { count, corrupt, avoided } = negatives;
        let (typed, mut firsts, mut absent) = (sampler.topology(), vec![0], Vec::new());
        avoided.iter().try_for_each(|links| sampler.check_link_ends(OPERATION, links).map(drop))?;
        for links in &lists {
            sampler.check_links(OPERATION, links)?;
            firsts.push(within_limit(OPERATION, "link", firsts[firsts.len() - 1] + links.sources.len())?);
        }
        for &Links { relation, .. } in &lists {
            let (edges, ends) = (typed.edges(relation)?, typed.schema().relations()[relation].ends());
            let nodes = [typed.nodes(ends[0])?, typed.nodes(ends[1])?];
            let listed = lists.iter().chain(&avoided).filter(|links| links.relation == relation);
            let known = listed
                .map(|links| [links.sources(), links.targets()])
                .chain([[edges.sources(), edges.targets()]]);
            absent.push([(0, Corrupt::Target), (1, Corrupt::Source)].map(|(drawn, other)| {
                let known = known.clone().map(|ends| [ends[1 - drawn], ends[drawn]]);
                (count > 0 && corrupt != other)
                    .then(|| Absent::new([nodes[1 - drawn], nodes[drawn]], ends[0] == ends[1], known))
            }));
        }
        Ok(Self { sampler: sampler.clone(), lists, firsts, negatives: count, corrupt, absent })
    }

    /// The links at these `positions` of one list and then their negatives, each with its link's position.
    fn with_negatives(&self, list: usize, positions: &[u32], seed: u64) -> Result<(Links, Vec<u32>)> {
        let all = &self.lists[list];
        let ends = |at: u32| [all.sources[at as usize], all.targets[at as usize]];
        let mut pairs =
            room_for(OPERATION, "pair", positions.len().saturating_mul(self.negatives.saturating_add(1)))?;
        pairs.extend(positions.iter().map(|&at| (ends(at), at)));
        for &at in positions {
            // A link's negatives are then the same for any number of ranks.
            let mut draws = Draws::new(seed, Purpose::Negatives, self.firsts[list] + at as usize);
            for _ in 0..self.negatives {
                let drawn = match self.corrupt {
                    Corrupt::Source => 0,
                    Corrupt::Target => 1,
                    Corrupt::Either => draws.below(2) as usize,
                };
                let mut pair = ends(at);
                let absent = self.absent[list][drawn].as_ref();
                if let Some(node) = absent.and_then(|absent| absent.draw(pair[1 - drawn], &mut draws)) {
                    pair[drawn] = node;
                    pairs.push((pair, at));
                }
            }
        }
        let [sources, targets] = [0, 1].map(|end| pairs.iter().map(|(pair, _)| pair[end]).collect());
        let times = all.times.as_ref().map(|times| pairs.iter().map(|&(_, at)| times[at as usize]).collect());
        Ok((
            Links { relation: all.relation, sources, targets, times },
            pairs.iter().map(|&(_, at)| at).collect(),
        ))
    }
}

impl Items for LinkItems {
    type Batch = LinkBatch;

    fn count(&self) -> usize {
        self.firsts[self.lists.len()]
    }

    fn load(&self, selection: Selection) -> Result<LinkBatch> {
        let mut by_list = vec![Vec::new(); self.lists.len()];
        for position in all_checked(OPERATION, "item", &selection.positions, self.count())? {
            let list = self.firsts.partition_point(|&first| first <= position as usize) - 1;
            by_list[list].push(position - self.firsts[list] as u32);
        }
        let drawn =
            by_list.iter().enumerate().map(|(list, own)| self.with_negatives(list, own, selection.seed));
        let (links, positions): (Vec<_>, Vec<_>) = drawn.collect::<Result<_>>()?;
        let sampled = self.sampler.sample_links(&links, selection.own_seed())?;
        let pairs = (sampled.pairs.into_iter().zip(positions).zip(&by_list))
            .map(|((topology, positions), own)| Pairs { topology, positions, link_count: own.len() });
        Ok(LinkBatch { pairs: pairs.collect(), total: selection.total, sample: sampled.sample })
    }
}

impl fmt::Debug for LinkItems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LinkItems({} links, {} negatives each)", self.count(), self.negatives)
    }
}
