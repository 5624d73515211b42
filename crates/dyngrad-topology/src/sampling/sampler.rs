//! The settings of neighbour sampling.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Links;
use super::timeline::Timeline;
use super::weights::SumTrees;
use crate::error::{Result, fail};
use crate::id::all_checked;
use crate::{Adjacency, Id, RelationKey, Topology, TopologyKind, TypedTopology};

const OPERATION: &str = "NeighborSampler";

/// Samples the edges that lead to some nodes or links, as in GraphSAGE (Hamilton, Ying and Leskovec, 2017).
///
/// In hop `i`, each node reached so far keeps `fanouts[i]` of its incoming edges in each relation, chosen without
/// replacement, or all if it has no more. So `fanouts[0]` is for the seeds themselves, and `usize::MAX` keeps every edge.
///
/// A sample depends only on these settings, its seeds and its random seed. Its cost follows the edges that it has, and
/// not the size of the graph. Clones share their indexes.
#[derive(Clone)]
pub struct NeighborSampler {
    pub(super) topology: TypedTopology,
    pub(super) hop_count: usize,
    pub(super) rules: Vec<Rule>,
    pub(super) is_timed: bool,
    pub(super) takes_latest: bool,
    pub(super) replaces: bool,
}

/// How one relation is sampled.
#[derive(Clone, Default)]
pub(super) struct Rule {
    pub(super) fanouts: Vec<usize>,
    pub(super) timeline: Option<Arc<Timeline>>,
    pub(super) weights: Option<Arc<SumTrees>>,
    /// Otherwise any weights are those of the relation that it reverses.
    has_own_weights: bool,
    /// Whether its edges between the two nodes of a link stay in that link's sample.
    pub(super) is_kept: bool,
    /// Edges that are never drawn.
    pub(super) excluded: Option<Arc<FxHashSet<u32>>>,
}

impl Rule {
    pub(super) fn incoming<'a>(&'a self, edges: &'a Topology) -> &'a Adjacency {
        self.timeline.as_ref().map_or_else(|| edges.incoming(), |timeline| &timeline.incoming)
    }
}

impl NeighborSampler {
    /// Draws uniformly, with the same `fanouts` for every relation.
    pub fn new(topology: &TypedTopology, fanouts: &[usize]) -> Result<Self> {
        topology.check_ordinary(OPERATION)?;
        let rules = vec![Rule { fanouts: fanouts.to_vec(), ..Rule::default() }; topology.relations().len()];
        Ok(Self {
            topology: topology.clone(),
            hop_count: fanouts.len(),
            rules,
            is_timed: false,
            takes_latest: false,
            replaces: false,
        })
    }

    /// For a plain graph, as [`TypedTopology::from_plain`] names it. A bipartite one also gets the relation `rev_edge`,
    /// so that hops go back and forth.
    pub fn from_plain(topology: &Topology, fanouts: &[usize]) -> Result<Self> {
        let typed = TypedTopology::from_plain(topology);
        Self::new(
            &if topology.kind() == TopologyKind::Bipartite { typed.with_reverses()? } else { typed },
            fanouts,
        )
    }

    /// The graph that it samples.
    pub fn topology(&self) -> &TypedTopology {
        &self.topology
    }

    /// Gives one relation `fanouts` of its own, for as many hops.
    pub fn with_fanouts(mut self, relation: impl RelationKey, fanouts: &[usize]) -> Result<Self> {
        let (relation, context) = self.find(relation)?;
        if fanouts.len() != self.hop_count {
            fail!(Size, "{context}: there are {} fan-outs, but {} hops", fanouts.len(), self.hop_count);
        }
        self.rules[relation].fanouts = fanouts.to_vec();
        Ok(self)
    }

    /// Draws the edges of one relation in proportion to their `weights`, one after another. An edge of weight 0 is never
    /// drawn. Its reverse has the same weights, unless it is given its own. The index takes 8 bytes for each edge.
    pub fn with_weights(mut self, relation: impl RelationKey, weights: &[f32]) -> Result<Self> {
        let (relation, context) = self.find(relation)?;
        let edges = self.checked_edges(relation, "weights", weights.len())?;
        let trees = SumTrees::new(&context, self.rules[relation].incoming(edges), weights)?;
        (self.rules[relation].weights, self.rules[relation].has_own_weights) = (Some(trees.into()), true);
        for (reverse, mirror) in self.topology.declared_reverses(relation) {
            let (rule, edges) = (&mut self.rules[reverse], self.topology.edges(reverse)?);
            if !rule.has_own_weights {
                rule.weights =
                    Some(SumTrees::new(&context, rule.incoming(edges), &mirror.reordered(weights))?.into());
            }
        }
        self.with_one_way_to_choose()
    }

    /// Puts each edge back once it is drawn, so that a node with any edges gets its whole fan-out. It does not apply where
    /// every edge is kept, or the latest ones.
    pub fn with_replacement(self) -> Self {
        Self { replaces: true, ..self }
    }

    /// Never draws these `edges` of one relation, in place of any that were excluded before. Others are drawn instead.
    pub fn excluding(mut self, relation: impl RelationKey, edges: &[impl Id]) -> Result<Self> {
        let (relation, context) = self.find(relation)?;
        let edges = all_checked(&context, "edge", edges, self.topology.edges(relation)?.edge_count())?;
        self.rules[relation].excluded = Some(FxHashSet::from_iter(edges).into());
        Ok(self)
    }

    /// Gives each edge a time. Seeds then need times too, and no edge in a seed's sample is later than the seed.
    ///
    /// So that none is forgotten, every relation must be named, with `None` if its edges have always been there. Only
    /// one that reverses a named one, in any order, may be left out: it has the same times. The index takes 16 bytes
    /// for each edge.
    pub fn with_times<'a>(
        self,
        times: impl IntoIterator<Item = (impl RelationKey, Option<&'a [i64]>)>,
    ) -> Result<Self> {
        let given = self.topology.schema().by_relation(OPERATION, times)?;
        self.timed(&given, false)
    }

    /// As [`with_times`](Self::with_times), where the edges of all other relations have always been there.
    pub fn with_some_times<'a>(
        self,
        times: impl IntoIterator<Item = (impl RelationKey, Option<&'a [i64]>)>,
    ) -> Result<Self> {
        let given = self.topology.schema().by_relation(OPERATION, times)?;
        self.timed(&given, true)
    }

    fn timed(mut self, given: &[Option<Option<&[i64]>>], allows_others: bool) -> Result<Self> {
        for (relation, times) in given.iter().enumerate() {
            times.flatten().map(|times| self.checked_edges(relation, "times", times.len())).transpose()?;
        }
        let mut all = Vec::new();
        for (relation, own) in given.iter().enumerate() {
            let mirrored = |test: fn(Option<Option<&[i64]>>) -> bool| -> Result<_> {
                let mirror = self.topology.mirror(OPERATION, relation, |other| test(given[other]))?;
                Ok(mirror.map(|mirror| given[mirror.relation].flatten().map(|times| mirror.reordered(times))))
            };
            let times = match own {
                Some(own) => Some(own.map(Cow::Borrowed)),
                None => match mirrored(|other| other.flatten().is_some())? {
                    // Whatever its edges, the reverse of what was always there was too.
                    None => mirrored(|other| other.is_some()).unwrap_or(Some(None)),
                    found => found,
                },
            };
            if times.is_none() && !allows_others && self.topology.edges(relation)?.edge_count() > 0 {
                let context = self.find(relation)?.1;
                fail!(
                    Usage,
                    "{context}: the edges have no times; give them some, or None if they were always there"
                );
            }
            all.push(times.flatten());
        }
        for ((rule, (_, edges)), times) in self.rules.iter_mut().zip(self.topology.relations()).zip(all) {
            // The trees follow the order of the edges.
            let weights = rule.weights.take().map(|trees| trees.weights_by_edge(rule.incoming(edges)));
            rule.timeline = times.map(|times| Timeline::new(edges, &times).into());
            if let Some(weights) = weights {
                rule.weights = Some(SumTrees::new(OPERATION, rule.incoming(edges), &weights)?.into());
            }
        }
        Self { is_timed: true, ..self }.with_one_way_to_choose()
    }

    /// Where edges have times, takes the latest ones in place of a draw. Give the times first.
    pub fn taking_latest(self) -> Result<Self> {
        if !self.is_timed {
            fail!(Usage, "{OPERATION}: the edges have no times, so none are the latest");
        }
        Self { takes_latest: true, ..self }.with_one_way_to_choose()
    }

    /// Lets the edges of one relation and its reverse stay in a sample though they join the two nodes of a link. That suits one which is
    /// known when links are predicted, such as views where purchases are.
    pub fn keeping(mut self, relation: impl RelationKey) -> Result<Self> {
        let relation = self.find(relation)?.0;
        let reverses = self.topology.declared_reverses(relation).into_iter().map(|(reverse, _)| reverse);
        reverses.chain([relation]).for_each(|relation| self.rules[relation].is_kept = true);
        Ok(self)
    }

    /// All the edges of a relation as links, at their own times if they have any.
    pub fn own_links(&self, relation: impl RelationKey) -> Result<Links> {
        let relation = self.find(relation)?.0;
        let edges = self.topology.edges(relation)?;
        let times = self.rules[relation].timeline.as_ref().map(|timeline| timeline.times_by_edge());
        Ok(Links { relation, sources: edges.sources().to_vec(), targets: edges.targets().to_vec(), times })
    }

    /// The relation's number, and how errors about it start.
    fn find(&self, relation: impl RelationKey) -> Result<(usize, String)> {
        let schema = self.topology.schema();
        let number = schema.find_relation(OPERATION, relation)?;
        Ok((number, format!("{OPERATION}: {:?}", schema.relations()[number])))
    }

    fn checked_edges(&self, relation: usize, noun: &str, count: usize) -> Result<&Topology> {
        let edges = self.topology.edges(relation)?;
        if count != edges.edge_count() {
            fail!(
                Size,
                "{}: there are {} edges but {count} {noun}",
                self.find(relation)?.1,
                edges.edge_count()
            );
        }
        Ok(edges)
    }

    fn with_one_way_to_choose(self) -> Result<Self> {
        let has_both = |rule: &Rule| self.takes_latest && rule.timeline.is_some() && rule.weights.is_some();
        if let Some(relation) = self.rules.iter().position(has_both) {
            fail!(
                Usage,
                "{}: the latest edges are taken, so weights would have no effect",
                self.find(relation)?.1
            );
        }
        Ok(self)
    }
}

impl fmt::Debug for NeighborSampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NeighborSampler({} hops in {:?})", self.hop_count, self.topology)
    }
}
