//! Neighbour sampling, hop by hop. A plain graph is the case of one type and one relation.

use std::iter::repeat_n;

use rustc_hash::{FxHashMap, FxHashSet};

use super::draws::{Draws, Purpose};
use super::reached::Reached;
use super::repeats::Urn;
use super::subsets::Subsets;
use super::weights::Clocks;
use super::{LinkSample, Links, NeighborSampler, Sample, Seeds, TypedSample};
use crate::block::room_for_rows;
use crate::error::{Result, fail};
use crate::id::{checked, within_limit};
use crate::parent_edges::ParentEdges;
use crate::{Id, Topology, TopologyKind};

const OPERATION: &str = "sample_neighbors";
const TARGETS_BEHIND: usize = 16;

/// The edges that a sample must lack, by the types of their source and target. Each is its target's number in the sample
/// and its source's id in the graph.
type LeftOut = FxHashMap<[usize; 2], FxHashSet<(u32, u32)>>;

/// One relation's edges in one hop: where each target's start, their sources' numbers, and their ids in the graph.
type Drawn = (Vec<u32>, Vec<u32>, ParentEdges);

impl Topology {
    /// Samples the edges that lead to `targets`, with one hop for each of the `fanouts`.
    ///
    /// In hop `i`, each node reached so far keeps `fanouts[i]` of its incoming edges, chosen uniformly
    /// without replacement, or all if it has no more. So `fanouts[0]` is for `targets` themselves, and
    /// `usize::MAX` keeps every edge. A [`NeighborSampler`] also takes weights, times and links.
    ///
    /// In a bipartite graph the hops go back and forth, starting from its targets. Each block is then bipartite too, and
    /// has only the edges into the nodes of the hop before.
    pub fn sample_neighbors(&self, targets: &[impl Id], fanouts: &[usize], seed: u64) -> Result<Sample> {
        if self.kind() == TopologyKind::Bipartite {
            return self.sample_alternately(OPERATION, targets, fanouts, seed);
        }
        self.one_sided(OPERATION)?;
        let sampler = NeighborSampler::from_plain(self, fanouts)?;
        sampler.sample(&[Seeds::checked(OPERATION, sampler.topology(), 0, targets)?], seed)?.into_plain()
    }
}

impl NeighborSampler {
    /// Samples the edges that lead to the `seeds`. The last layer's rows for a type are its seeds, as they are given.
    pub fn sample(&self, seeds: &[Seeds], seed: u64) -> Result<TypedSample> {
        let mut starts = vec![(Vec::new(), Vec::new()); self.topology.node_types().len()];
        for own in seeds {
            self.check_seeds(OPERATION, own)?;
            starts[own.node_type].0.extend(&own.nodes);
            starts[own.node_type].1.extend(own.times.iter().flatten());
        }
        let reached = (starts.into_iter().zip(self.topology.node_counts())).map(|((nodes, times), count)| {
            Reached::starting_with(count, nodes, self.is_timed.then_some(times))
        });
        self.expand(reached.collect(), &LeftOut::default(), seed)
    }

    /// Samples the edges that lead to both ends of the `links`, without those that would give the links away.
    ///
    /// No edge between the two nodes of a link is in the sample, in either direction or in any relation that is not
    /// [kept](Self::keeping). Other edges are drawn in their place. With times, edges that are earlier than the link are
    /// its history, and stay.
    pub fn sample_links(&self, links: &[Links], seed: u64) -> Result<LinkSample> {
        let start = |count| Reached::starting_with(count, Vec::new(), self.is_timed.then(Vec::new));
        let mut reached: Vec<_> = self.topology.node_counts().into_iter().map(start).collect();
        let (mut left_out, mut numbered) = (LeftOut::default(), Vec::new());
        for own in links {
            let [from, to] = self.check_links("sample_links", own)?;
            let (mut sources, mut targets) = (own.sources.clone(), own.targets.clone());
            reached[from].renumber(&mut sources, own.times.as_deref().unwrap_or_default());
            reached[to].renumber(&mut targets, own.times.as_deref().unwrap_or_default());
            left_out
                .entry([from, to])
                .or_default()
                .extend(targets.iter().copied().zip(own.sources.iter().copied()));
            left_out
                .entry([to, from])
                .or_default()
                .extend(sources.iter().copied().zip(own.targets.iter().copied()));
            numbered.push(([from, to], sources, targets));
        }
        let pairs = numbered.into_iter().map(|([from, to], sources, targets)| {
            let pairs =
                Topology::from_valid([from, to].map(|end| reached[end].nodes().len()), sources, targets);
            if from == to { pairs } else { pairs.with_kind(TopologyKind::Bipartite) }
        });
        let pairs = pairs.collect();
        Ok(LinkSample { sample: self.expand(reached, &left_out, seed)?, pairs })
    }

    /// They may have been made for another graph.
    pub(crate) fn check_seeds(&self, operation: &str, seeds: &Seeds) -> Result<()> {
        self.check_nodes(
            operation,
            self.topology.schema().find_type(operation, seeds.node_type)?,
            &seeds.nodes,
        )?;
        self.check_times(operation, "nodes", seeds.times.is_some())
    }

    /// The same for links, whose types it gives.
    pub(crate) fn check_links(&self, operation: &str, links: &Links) -> Result<[usize; 2]> {
        let ends = self.check_link_ends(operation, links)?;
        self.check_times(operation, "links", links.times.is_some()).map(|()| ends)
    }

    pub(crate) fn check_link_ends(&self, operation: &str, links: &Links) -> Result<[usize; 2]> {
        let schema = self.topology.schema();
        let ends = schema.relations()[schema.find_relation(operation, links.relation)?].ends();
        self.check_nodes(operation, ends[0], &links.sources)?;
        self.check_nodes(operation, ends[1], &links.targets).map(|()| ends)
    }

    fn check_nodes(&self, operation: &str, node_type: usize, nodes: &[u32]) -> Result<()> {
        let (name, count) =
            (&self.topology.node_types()[node_type], self.topology.nodes(node_type)?.node_count());
        nodes.iter().max().map_or(Ok(()), |&largest| checked(operation, name, largest, count).map(drop))
    }

    fn check_times(&self, operation: &str, noun: &str, has_times: bool) -> Result<()> {
        match (self.is_timed, has_times) {
            (true, false) => {
                fail!(Usage, "{operation}: the sampler's edges have times, so the {noun} need them too")
            }
            (false, true) => {
                fail!(Usage, "{operation}: the {noun} have times, but the sampler's edges have none")
            }
            _ => Ok(()),
        }
    }

    fn expand(&self, mut reached: Vec<Reached>, left_out: &LeftOut, seed: u64) -> Result<TypedSample> {
        let counts = |reached: &[Reached]| -> Result<Vec<usize>> {
            reached.iter().map(|own| within_limit(OPERATION, "node", own.nodes().len())).collect()
        };
        let (relations, seed_counts, mut blocks) =
            (self.topology.schema().relations(), counts(&reached)?, Vec::new());
        for hop in 0..self.hop_count {
            let (target_counts, mut drawn) = (counts(&reached)?, Vec::new());
            let mut subsets = Subsets::new(Draws::new(seed, Purpose::Neighbors, hop));
            for (number, relation) in relations.iter().enumerate() {
                let [from, to] = relation.ends();
                let targets = Targets {
                    nodes: &reached[to].nodes()[..target_counts[to]],
                    times: reached[to].times(),
                    seed_count: seed_counts[to],
                    left_out: left_out.get(&[from, to]).filter(|_| !self.rules[number].is_kept),
                };
                let (offsets, mut sources, edges) = self.draw(number, hop, &targets, &mut subsets)?;
                let rows = targets.times.iter().zip(offsets.windows(2));
                let times: Vec<_> =
                    rows.flat_map(|(&time, row)| repeat_n(time, (row[1] - row[0]) as usize)).collect();
                reached[from].renumber(&mut sources, &times);
                drawn.push((offsets, sources, edges));
            }
            let source_counts = counts(&reached)?;
            let edges = relations.iter().zip(drawn).map(|(relation, (offsets, sources, edges))| {
                (Topology::from_incoming_rows(source_counts[relation.source_type()], offsets, sources), edges)
            });
            let nodes = reached.iter().map(|own| own.nodes().to_vec()).collect();
            blocks.push(self.topology.derived(nodes, Some(&target_counts), edges.collect()));
        }
        blocks.reverse();
        let (input_nodes, times) = reached.into_iter().map(Reached::into_parts).unzip();
        let schema = self.topology.schema().clone();
        Ok(TypedSample { schema, blocks, input_nodes, times: self.is_timed.then_some(times) })
    }

    /// The sources are still ids in the graph.
    fn draw(
        &self,
        relation: usize,
        hop: usize,
        targets: &Targets<'_>,
        subsets: &mut Subsets,
    ) -> Result<Drawn> {
        let (rule, edges) = (&self.rules[relation], self.topology.edges(relation)?);
        let fanout = rule.fanouts[hop];
        if fanout == 0 || edges.edge_count() == 0 || targets.nodes.is_empty() {
            return Ok((vec![0; targets.nodes.len() + 1], Vec::new(), Vec::new().into()));
        }
        let (incoming, timeline) = (rule.incoming(edges), rule.timeline.as_deref());
        let rows = incoming.rows_of(targets.nodes);
        let earlier: Option<Vec<_>> = timeline
            .map(|line| rows.iter().zip(targets.times).map(|(row, &time)| line.until(row, time)).collect());
        let open = earlier.as_ref().unwrap_or(&rows);
        let takes_latest = self.takes_latest && timeline.is_some();
        let mut urn = (self.replaces && fanout != usize::MAX && !takes_latest).then(Urn::default);
        let most = |len: usize| if urn.is_some() && len > 0 { fanout } else { len.min(fanout) };
        let (mut offsets, mut places) = room_for_rows(OPERATION, open.iter().map(|row| most(row.len())))?;
        let (mut clocks, mut sources) = (Clocks::new(), Vec::with_capacity(places.capacity()));
        for (target, open) in open.iter().cloned().enumerate() {
            let left_out = targets.left_out.filter(|_| target < targets.seed_count);
            let is_allowed = |place: u32| {
                let place = place as usize;
                let is_link =
                    left_out.is_some_and(|pairs| pairs.contains(&(target as u32, incoming.neighbors[place])));
                (!is_link || timeline.is_some_and(|line| line.times[place] < targets.times[target]))
                    && rule.excluded.as_ref().is_none_or(|edges| !edges.contains(&incoming.edges[place]))
            };
            let allows_all = left_out.is_none() && rule.excluded.is_none();
            if let Some(urn) = &mut urn {
                let draws = subsets.draws();
                if allows_all && rule.weights.is_none() && !open.is_empty() {
                    places.extend((0..fanout).map(|_| open.start + draws.below(open.len() as u32)));
                } else {
                    let weight =
                        |place| rule.weights.as_ref().map_or(1.0, |own| own.weight(&rows[target], place));
                    urn.fill(
                        open.filter(|&place| is_allowed(place)).map(|place| (place, weight(place).into())),
                    );
                    places.extend((0..fanout).map_while(|_| urn.draw(draws)));
                }
                places[offsets[target] as usize..].sort_unstable();
            } else if let Some(trees) = &rule.weights {
                let row = (rows[target].clone(), open.len());
                trees.choose(row, fanout, is_allowed, (subsets.draws(), &mut clocks), &mut places);
            } else if takes_latest {
                places.extend(open.rev().filter(|&place| is_allowed(place)).take(fanout));
                places[offsets[target] as usize..].reverse();
            } else if allows_all {
                subsets.choose(open, fanout, &mut places);
            } else {
                subsets.choose_allowed(open, fanout, is_allowed, &mut places);
            }
            offsets[target + 1] = places.len() as u32;
            // A target's neighbours are looked up later, so that drawing for others hides the wait for them.
            incoming.prefetch(&places[offsets[target] as usize..]);
            if target.is_multiple_of(TARGETS_BEHIND) && target > 0 {
                let arrived = sources.len()..offsets[target - TARGETS_BEHIND] as usize;
                incoming.find_neighbors(&places[arrived], &mut sources);
            }
        }
        incoming.find_neighbors(&places[sources.len()..], &mut sources);
        Ok((offsets, sources, ParentEdges::at(incoming, places)))
    }
}

/// The nodes that one relation's edges are drawn for.
struct Targets<'a> {
    nodes: &'a [u32],
    times: &'a [i64],
    /// Only the first nodes can be the ends of links.
    seed_count: usize,
    left_out: Option<&'a FxHashSet<(u32, u32)>>,
}
