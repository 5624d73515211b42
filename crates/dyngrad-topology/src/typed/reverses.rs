//! Relations that are other relations turned round.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Relation, RelationKey, TypedTopology};
use crate::Queries;
use crate::error::{Result, fail};
use crate::internal::edges_by_ends;

const PREFIX: &str = "rev_";

/// A relation that another reverses, though perhaps with its edges in another order.
pub(crate) struct Mirror {
    pub(crate) relation: usize,
    /// For each of its edges, the other's id for that, unless they are the same.
    ids: Option<Vec<u32>>,
}

impl Mirror {
    pub(crate) fn id_of(&self, edge: u32) -> u32 {
        self.ids.as_ref().map_or(edge, |ids| ids[edge as usize])
    }

    /// A value for each of its edges, in the other's order.
    pub(crate) fn reordered<'a, T: Copy>(&self, values: &'a [T]) -> Cow<'a, [T]> {
        let mut reordered = Cow::Borrowed(values);
        for (&id, &value) in self.ids.iter().flatten().zip(values) {
            reordered.to_mut()[id as usize] = value;
        }
        reordered
    }
}

impl TypedTopology {
    /// Adds the reverse of `relation` under a new `name`. Its edge `i` is that one's turned round, and nothing is copied.
    pub fn with_reverse(mut self, relation: impl RelationKey, name: &str) -> Result<Self> {
        self.check_ordinary("with_reverse")?;
        let number = self.schema.find_relation("with_reverse", relation)?;
        let forward = self.schema.relations()[number].clone();
        let (source, _, target) = forward.names();
        Arc::make_mut(&mut self.schema).add_relation("with_reverse", (target, name, source))?;
        self.edges.push(self.edges[number].reversed());
        Ok(self)
    }

    /// Adds the [reverse](Self::with_reverse) of each relation as `rev_` and its name, so that messages pass both ways.
    /// Two relations that are named so already get no more.
    pub fn with_reverses(mut self) -> Result<Self> {
        self.check_ordinary("with_reverses")?;
        for number in 0..self.edges.len() {
            let relation = &self.schema.relations()[number];
            if self.reverse_by_name(relation).is_none() {
                let name = format!("{PREFIX}{}", relation.name());
                self = self.with_reverse(number, &name)?;
            }
        }
        Ok(self)
    }

    fn reverse_by_name(&self, relation: &Relation) -> Option<usize> {
        let (source, name, target) = relation.names();
        let find = |name: &str| self.schema.position((target, name, source));
        name.strip_prefix(PREFIX).and_then(find).or_else(|| find(&format!("{PREFIX}{name}")))
    }

    /// Another relation that `relation` reverses edge for edge, among those that pass `is_candidate`.
    ///
    /// The edges decide, so that a reverse which the user has listed counts too. Names only break a tie.
    pub(crate) fn mirrored(&self, relation: usize, is_candidate: impl Fn(usize) -> bool) -> Option<usize> {
        let (relations, own) = (self.schema.relations(), &self.edges[relation]);
        let [source, target] = relations[relation].ends();
        let same = |a: &[u32], b: &[u32]| std::ptr::eq(a, b) || a == b;
        let is_mirror = |&other: &usize| {
            other != relation
                && relations[other].ends() == [target, source]
                && same(self.edges[other].sources(), own.targets())
                && same(self.edges[other].targets(), own.sources())
        };
        match self.reverse_by_name(&relations[relation]).filter(is_mirror) {
            Some(namesake) => is_candidate(namesake).then_some(namesake),
            None => (0..relations.len()).filter(|&other| is_candidate(other)).find(is_mirror),
        }
    }

    /// As [`mirrored`](Self::mirrored), but the edges may be in any order. Parallel ones pair off in order of id.
    ///
    /// It fails if a candidate has the name of the reverse and other edges, since some would silently be missed.
    pub(crate) fn mirror(
        &self,
        operation: &str,
        relation: usize,
        is_candidate: impl Fn(usize) -> bool,
    ) -> Result<Option<Mirror>> {
        let relations = self.schema.relations();
        if let Some(namesake) =
            self.reverse_by_name(&relations[relation]).filter(|&other| is_candidate(other))
        {
            let Some(mirror) = self.as_mirror(relation, namesake) else {
                let [own, other] = [relation, namesake].map(|at| &relations[at]);
                fail!(
                    Usage,
                    "{operation}: {own:?} is named as the reverse of {other:?}, but has other edges; give it an entry of its own"
                );
            };
            return Ok(Some(mirror));
        }
        if self
            .reverse_by_name(&relations[relation])
            .is_some_and(|namesake| self.as_mirror(relation, namesake).is_some())
        {
            return Ok(None);
        }
        let exact = self.mirrored(relation, &is_candidate).map(|relation| Mirror { relation, ids: None });
        let mut others = (0..relations.len()).filter(|&other| other != relation && is_candidate(other));
        Ok(exact.or_else(|| others.find_map(|other| self.as_mirror(relation, other))))
    }

    /// The relations that were made or named as the reverse of `relation`, each with the way to its edges' ids.
    pub(crate) fn declared_reverses(&self, relation: usize) -> Vec<(usize, Mirror)> {
        let (own, namesake) =
            (&self.edges[relation], self.reverse_by_name(&self.schema.relations()[relation]));
        let shares_edges = |other: usize| {
            own.edge_count() > 0
                && self.reverse_by_name(&self.schema.relations()[other]).is_none()
                && std::ptr::eq(self.edges[other].sources(), own.targets())
        };
        let declared = (0..self.edges.len()).filter(|&other| namesake == Some(other) || shares_edges(other));
        declared.filter_map(|other| Some((other, self.as_mirror(other, relation)?))).collect()
    }

    fn as_mirror(&self, relation: usize, other: usize) -> Option<Mirror> {
        let (relations, own, turned) =
            (self.schema.relations(), &self.edges[relation], self.edges[other].reversed());
        let [source, target] = relations[relation].ends();
        if relations[other].ends() != [target, source] || own.edge_count() != turned.edge_count() {
            return None;
        }
        if (own.sources(), own.targets()) == (turned.sources(), turned.targets()) {
            return Some(Mirror { relation: other, ids: None });
        }
        let mut ids = vec![0; own.edge_count()];
        for (id, theirs) in edges_by_ends(own).into_iter().zip(edges_by_ends(&turned)) {
            (own.edge_ends(id).ok() == turned.edge_ends(theirs).ok()).then(|| ids[theirs as usize] = id)?;
        }
        Some(Mirror { relation: other, ids: Some(ids) })
    }
}

/// An earlier relation from which [`TypedTopology::with_reverse`] gives this one, so that it need not be stored.
pub fn reversed_relation(topology: &TypedTopology, relation: usize) -> Option<usize> {
    topology.check_ordinary("reversed_relation").ok()?;
    topology.mirrored(relation, |other| other < relation)
}
