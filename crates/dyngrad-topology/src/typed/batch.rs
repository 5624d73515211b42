//! Many typed graphs side by side as one.

use std::sync::Arc;

use super::TypedTopology;
use super::topology::kind_between;
use crate::Topology;
use crate::error::{Result, fail};

impl TypedTopology {
    /// The graphs side by side. Within each type and relation, the ids of a member follow those of the one before.
    ///
    /// All must have the same types and relations, though some may be empty. The batch has them in the first one's order.
    pub fn batch<'a>(members: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
        let members: Vec<&Self> = members.into_iter().collect();
        let Some(first) = members.first() else {
            fail!(Usage, "batch: there are no graphs to take the types and relations from");
        };
        first.batch_like(&members)
    }

    /// A batch of any number of `members`, with this graph's types and relations.
    pub(crate) fn batch_like(&self, members: &[&Self]) -> Result<Self> {
        let mut nodes = vec![Vec::new(); self.nodes.len()];
        let mut edges = vec![Vec::new(); self.edges.len()];
        for (position, member) in members.iter().enumerate() {
            let [types, relations] = self.numbers_in(member, position)?;
            nodes.iter_mut().zip(types).for_each(|(all, own)| all.push(&member.nodes[own]));
            edges.iter_mut().zip(relations).for_each(|(all, own)| all.push(&member.edges[own]));
        }
        let nodes: Vec<_> = nodes.into_iter().map(Topology::batch).collect::<Result<_>>()?;
        let edges = self.schema.relations().iter().zip(edges);
        let edges = edges.map(|(relation, own)| {
            Ok(Topology::batch(own)?.with_kind(kind_between(&nodes, relation.ends())))
        });
        Ok(Self { schema: Arc::clone(&self.schema), edges: edges.collect::<Result<_>>()?, nodes })
    }

    /// The numbers that this graph's types and relations have in a `member` of its batch.
    pub(crate) fn numbers_in(&self, member: &Self, position: usize) -> Result<[Vec<usize>; 2]> {
        if self.schema == member.schema {
            return Ok([self.nodes.len(), self.edges.len()].map(|count| (0..count).collect()));
        }
        let numbers = |wanted: &Self, within: &Self, context: String| {
            let types =
                wanted.node_types().iter().map(|name| within.schema.find_type(&context, name.as_str()));
            let relations =
                wanted.relations().map(|(own, _)| within.schema.find_relation(&context, own.names()));
            Ok([types.collect::<Result<_>>()?, relations.collect::<Result<_>>()?])
        };
        numbers(member, self, format!("batch: graph 0, unlike graph {position}"))?;
        numbers(self, member, format!("batch: graph {position}, unlike graph 0"))
    }

    /// The members of a batch, each with its ids from 0 again. Any other graph is its own only member.
    pub fn unbatch(&self) -> Vec<Self> {
        let empty = Self { schema: Arc::clone(&self.schema), nodes: Vec::new(), edges: Vec::new() };
        let mut members = vec![empty; self.graph_count()];
        for nodes in &self.nodes {
            members.iter_mut().zip(nodes.unbatch()).for_each(|(member, own)| member.nodes.push(own));
        }
        for edges in &self.edges {
            members.iter_mut().zip(edges.unbatch()).for_each(|(member, own)| member.edges.push(own));
        }
        members
    }
}
