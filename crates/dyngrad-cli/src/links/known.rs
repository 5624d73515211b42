//! Which nodes could stand at a link's other end, and which of them are known to.

use dyngrad_data::graphs::{Pair, Types};
use rand::RngExt;
use rand::seq::IteratorRandom;

use crate::graphs::messages::direction;
use crate::training::Rng;

/// After this many guesses, the nodes that are left are listed.
const GUESSES: usize = 32;

/// Asks for the other end of a link, of which `node` is the source if `end` is 0, and otherwise the target.
#[derive(Clone, Copy)]
pub struct Query {
    pub relation: u32,
    pub end: usize,
    pub node: u32,
}

impl Query {
    /// The query that keeps one `end` of a link, and its answer.
    pub fn of(link: Pair, end: usize) -> (Self, u32) {
        (Self { relation: link.relation, end, node: link.ends[end] }, link.ends[1 - end])
    }
}

/// The nodes of each type, and the types that each relation joins.
#[derive(Clone)]
pub struct Candidates {
    pub by_type: Vec<Vec<u32>>,
    ends: Vec<[u32; 2]>,
    directed: bool,
}

impl Candidates {
    pub fn new(types: &Types, directed: bool) -> Self {
        let mut by_type = vec![Vec::new(); types.node_types.len()];
        (0..).zip(&types.of_node).for_each(|(node, &own)| by_type[own as usize].push(node));
        Self { by_type, ends: types.relations.iter().map(|own| own.ends).collect(), directed }
    }

    /// The number of ends that queries keep. Between two types it is only the source, as items are ranked for a user.
    pub fn kept_ends(&self, relation: u32) -> usize {
        let [source, target] = self.ends[relation as usize];
        if source == target { 2 } else { 1 }
    }

    /// Whether a link and its reverse are one.
    pub fn is_symmetric(&self, relation: u32) -> bool {
        !self.directed && self.kept_ends(relation) == 2
    }

    pub fn direction(&self, relation: u32, end: usize) -> u32 {
        direction(relation, if self.is_symmetric(relation) { 0 } else { end })
    }

    pub fn answer_type(&self, query: Query) -> usize {
        self.ends[query.relation as usize][1 - query.end] as usize
    }
}

/// Links, indexed by either end.
pub struct KnownLinks(Vec<[u32; 3]>);

impl KnownLinks {
    pub fn new(links: impl Iterator<Item = Pair>, candidates: &Candidates) -> Self {
        let entries = |Pair { relation, ends }| {
            (0..candidates.kept_ends(relation))
                .map(move |end| [candidates.direction(relation, end), ends[end], ends[1 - end]])
        };
        let mut entries: Vec<_> = links.flat_map(entries).collect();
        entries.sort_unstable();
        entries.dedup();
        Self(entries)
    }

    fn entries(&self, query: Query, candidates: &Candidates) -> &[[u32; 3]] {
        let key = [candidates.direction(query.relation, query.end), query.node];
        let rest = &self.0[self.0.partition_point(|own| [own[0], own[1]] < key)..];
        &rest[..rest.partition_point(|own| [own[0], own[1]] == key)]
    }

    /// The nodes that make no new link: the known answers, and the query's own.
    pub fn taken(&self, query: Query, candidates: &Candidates) -> impl Iterator<Item = u32> {
        self.entries(query, candidates).iter().map(|own| own[2]).chain([query.node])
    }

    /// Draws nodes of the right type that are not [`taken`](Self::taken), uniformly. There may be none.
    pub fn negatives(&self, query: Query, count: usize, candidates: &Candidates, rng: &mut Rng) -> Vec<u32> {
        let (nodes, known) =
            (&candidates.by_type[candidates.answer_type(query)], self.entries(query, candidates));
        let is_free =
            |&node: &u32| node != query.node && known.binary_search_by_key(&node, |own| own[2]).is_err();
        let draw = |_| {
            let guess =
                (0..GUESSES).map(|_| nodes[rng.random_range(0..nodes.len() as u32) as usize]).find(is_free);
            guess.or_else(|| nodes.iter().copied().filter(is_free).choose(rng))
        };
        (0..count).map_while(draw).collect()
    }
}
