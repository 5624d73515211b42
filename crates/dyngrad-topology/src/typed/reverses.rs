//! Relations that are other relations turned round.

use std::sync::Arc;

use super::{Relation, RelationKey, TypedTopology};
use crate::error::Result;

const PREFIX: &str = "rev_";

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
}

/// An earlier relation from which [`TypedTopology::with_reverse`] gives this one, so that it need not be stored.
pub fn reversed_relation(topology: &TypedTopology, relation: usize) -> Option<usize> {
    topology.check_ordinary("reversed_relation").ok()?;
    topology.mirrored(relation, |other| other < relation)
}
