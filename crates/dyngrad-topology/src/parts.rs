//! Which member of a batch each node and edge belongs to.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::{Topology, TopologyKind};

pub(crate) const SOURCES: usize = 0;
pub(crate) const TARGETS: usize = 1;
pub(crate) const EDGES: usize = 2;

/// The members of a batch. A graph that was not batched is its own only member.
pub(crate) struct Parts {
    /// The numbers of sources, targets and edges in the members before each, and then their totals.
    bounds: Vec<[u32; 3]>,
    /// For each of the three, unless its ids go member by member.
    mixed: [Option<Arc<Mixed>>; 3],
    memberships: [OnceLock<Topology>; 2],
}

#[derive(PartialEq)]
struct Mixed {
    /// Each id's member.
    owners: Vec<u32>,
    /// The ids member by member, each one's ascending.
    ids: Vec<u32>,
}

/// The ids that belong to one member.
#[derive(Clone)]
pub(crate) struct Member<'a> {
    pub(crate) sources: Ids<'a>,
    pub(crate) targets: Ids<'a>,
    pub(crate) edges: Ids<'a>,
}

/// Some ids, in ascending order.
#[derive(Clone)]
pub(crate) struct Ids<'a> {
    places: Range<u32>,
    /// The id at each place, unless that is the place itself.
    listed: Option<&'a [u32]>,
}

impl Ids<'_> {
    pub(crate) fn get(&self, position: u32) -> u32 {
        self.at(self.places.start + position)
    }

    /// The reverse of [`get`](Self::get).
    pub(crate) fn position_of(&self, id: u32) -> u32 {
        let Range { start, end } = self.places;
        self.listed.map_or_else(
            || id - start,
            |ids| ids[start as usize..end as usize].partition_point(|&own| own < id) as u32,
        )
    }

    #[inline]
    fn at(&self, place: u32) -> u32 {
        self.listed.map_or(place, |ids| ids[place as usize])
    }
}

impl Iterator for Ids<'_> {
    type Item = u32;

    #[inline]
    fn next(&mut self) -> Option<u32> {
        self.places.next().map(|place| self.at(place))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.places.size_hint()
    }
}

impl ExactSizeIterator for Ids<'_> {}

impl Parts {
    /// For ids that go member by member.
    pub(crate) fn new(bounds: Vec<[u32; 3]>) -> Self {
        Self { bounds, mixed: Default::default(), memberships: Default::default() }
    }

    /// From the member of each source, target and edge, which is below `count`.
    pub(crate) fn of_owners(count: usize, owners: [Vec<u32>; 3]) -> Self {
        let mut parts = Self::new(vec![[0; 3]; count + 1]);
        owners.into_iter().enumerate().for_each(|(of, owners)| parts.assign(of, owners));
        parts
    }

    /// The same nodes, with other edges.
    pub(crate) fn with_edge_owners(&self, owners: Vec<u32>) -> Self {
        let mut parts = Self { mixed: self.mixed.clone(), ..Self::new(self.bounds.clone()) };
        parts.assign(EDGES, owners);
        parts
    }

    fn assign(&mut self, of: usize, owners: Vec<u32>) {
        let mut starts = vec![0u32; self.bounds.len()];
        for run in owners.chunk_by(|a, b| a == b) {
            starts[run[0] as usize + 1] += run.len() as u32;
        }
        (1..starts.len()).for_each(|member| starts[member] += starts[member - 1]);
        self.bounds.iter_mut().zip(&starts).for_each(|(bound, &start)| bound[of] = start);
        self.mixed[of] = (!owners.is_sorted()).then(|| {
            let mut ids = vec![0; owners.len()];
            for (id, &owner) in (0..).zip(&owners) {
                ids[starts[owner as usize] as usize] = id;
                starts[owner as usize] += 1;
            }
            Arc::new(Mixed { owners, ids })
        });
    }

    pub(crate) fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    pub(crate) fn is_mixed(&self) -> bool {
        self.mixed.iter().any(Option::is_some)
    }

    pub(crate) fn members(&self) -> impl Iterator<Item = Member<'_>> {
        (0..self.count()).map(|number| self.member(number))
    }

    pub(crate) fn member(&self, number: usize) -> Member<'_> {
        let [sources, targets, edges] = [SOURCES, TARGETS, EDGES].map(|of| Ids {
            places: self.bounds[number][of]..self.bounds[number + 1][of],
            listed: self.mixed[of].as_ref().map(|mixed| &mixed.ids[..]),
        });
        Member { sources, targets, edges }
    }

    /// The member of each of these sources, targets or edges.
    pub(crate) fn owners(&self, of: usize, ids: impl IntoIterator<Item = u32>) -> Vec<u32> {
        if let Some(mixed) = &self.mixed[of] {
            return ids.into_iter().map(|id| mixed.owners[id as usize]).collect();
        }
        let (mut member, mut own) = (0, 0..0);
        let owner = |id| {
            // Most ids are in the member of the one before.
            if !own.contains(&id) {
                member = self.bounds.partition_point(|bound| bound[of] <= id) - 1;
                own = self.bounds[member][of]..self.bounds[member + 1][of];
            }
            member as u32
        };
        ids.into_iter().map(owner).collect()
    }

    pub(crate) fn all_owners(&self, of: usize) -> Vec<u32> {
        self.owners(of, 0..self.bounds[self.count()][of])
    }

    pub(crate) fn reversed(&self) -> Self {
        let bounds = self.bounds.iter().map(|&[sources, targets, edges]| [targets, sources, edges]).collect();
        Self { mixed: [TARGETS, SOURCES, EDGES].map(|of| self.mixed[of].clone()), ..Self::new(bounds) }
    }

    /// A graph from each target, or else each edge, to its member.
    pub(crate) fn membership(&self, of: usize) -> &Topology {
        self.memberships[usize::from(of == EDGES)].get_or_init(|| {
            let owners = self.all_owners(of);
            Topology::from_valid([owners.len(), self.count()], (0..owners.len() as u32).collect(), owners)
                .with_kind(TopologyKind::Bipartite)
        })
    }
}

impl PartialEq for Parts {
    fn eq(&self, other: &Self) -> bool {
        (&self.bounds, &self.mixed) == (&other.bounds, &other.mixed)
    }
}
