//! A data set as a model of links takes it: the links of each part, and the graph that messages pass through.

use anyhow::{Result, ensure};
use dyngrad_data::graphs::{GraphSet, Pair, Part, Types};

use super::description::Description;
use super::known::{Candidates, KnownLinks};
use super::split::{Pairs, given_part, node_hash, pair_hash, unordered};
use crate::graphs::encoder::NodeInputs;
use crate::graphs::messages::Messages;
use crate::graphs::split::marked;
use crate::training::Checksum;

pub struct Data {
    pub types: Types,
    pub nodes: NodeInputs,
    pub messages: Messages,
    pub candidates: Candidates,
    /// The edges to be predicted, each once, in order.
    pub links: Vec<(Pair, Part)>,
    /// Every edge of the files, so that none counts as a wrong answer or as a new link.
    pub known: KnownLinks,
    /// How many rows were left out because another part has an edge between the same nodes.
    pub withheld: usize,
    /// For each part, how many of its pairs count as training pairs instead, because the model has learnt them.
    pub learnt: [usize; 3],
    /// A hash of each node's id, and the candidates in the order of those. Figures draw by them, and not by the rows.
    pub hashes: Vec<u64>,
    pub by_hash: Candidates,
}

impl Data {
    /// Only training edges carry messages, unless `all_edges`.
    pub fn new(set: &GraphSet, description: &Description, all_edges: bool) -> Result<Self> {
        ensure!(
            set.graphs.count == 1,
            "links are predicted within one graph, but there are {}",
            set.graphs.count
        );
        let types = description.types.number(set)?;
        let (candidates, is_predicted) = (
            Candidates::new(&types, description.directed),
            marked(&description.predicted, types.relations.len()),
        );
        let draw = description.drawn_split;
        let hashes: Vec<_> =
            (0..set.nodes.count as u32).map(|node| node_hash(set, &types, draw.seed, node)).collect();
        let mut held_out = Pairs::new(set, &types, &is_predicted).held_out(draw);
        let (learnt_pairs, mut learnt) = (description.learnt_pairs.hashes()?, [0; 3]);
        held_out.retain(|ends, part| {
            let is_learnt =
                learnt_pairs.binary_search(&pair_hash(ends.map(|node| hashes[node as usize]))).is_ok();
            learnt[*part as usize] += usize::from(is_learnt);
            !is_learnt
        });
        let mut by_hash = candidates.clone();
        by_hash.by_type.iter_mut().for_each(|nodes| nodes.sort_by_key(|&node| hashes[node as usize]));
        let is_given = Part::ALL.map(|part| (0..set.ends.len()).any(|edge| given_part(set, edge) == part));
        let edges = || set.ends.iter().zip(&types.of_edge).map(|(&ends, &relation)| Pair { relation, ends });
        let (mut links, mut messages, mut withheld) = (Vec::new(), Vec::new(), 0);
        for (edge, Pair { relation, ends }) in
            edges().enumerate().filter(|(_, own)| own.ends[0] != own.ends[1])
        {
            let part = held_out.get(&unordered(ends)).copied().unwrap_or(Part::Train);
            if part == Part::Train || all_edges {
                messages.extend(
                    [0, 1].map(|end| ([ends[end], ends[1 - end]], candidates.direction(relation, end))),
                );
            }
            let is_own = part == Part::Train || !is_given[part as usize] || given_part(set, edge) == part;
            if is_own && is_predicted[relation as usize] {
                let ends = if candidates.is_symmetric(relation) { unordered(ends) } else { ends };
                links.push((Pair { relation, ends }, part));
            } else {
                withheld += usize::from(part != Part::Train);
            }
        }
        links.sort_unstable();
        links.dedup();
        Ok(Self {
            nodes: NodeInputs {
                features: description.node_features.encode(&set.nodes, "nodes")?,
                types: types.of_node.clone(),
                id_rows: description.types.id_rows(set, &types),
            },
            messages: Messages::new(set.nodes.count, messages, description.settings.common.model)?,
            known: KnownLinks::new(edges(), &candidates),
            types,
            candidates,
            links,
            withheld,
            learnt,
            hashes,
            by_hash,
        })
    }

    /// The places in `links` of one part.
    pub fn part(&self, part: Part) -> Vec<usize> {
        (0..self.links.len()).filter(|&link| self.links[link].1 == part).collect()
    }

    pub fn checksum(&self) -> Checksum {
        let mut checksum = Checksum::default();
        self.nodes.add_to(&mut checksum);
        self.messages.add_to(&mut checksum);
        checksum
    }
}
