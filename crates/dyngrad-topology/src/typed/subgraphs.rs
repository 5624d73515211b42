//! Chosen nodes, edges or relations of a typed graph, as a graph of their own.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{NodeTypeKey, RelationKey, TypedDerived, TypedTopology};
use crate::error::{Result, fail};
use crate::id::{all_checked, checked_ends, within_limit};
use crate::numbering::Numbering;
use crate::parent_edges::ParentEdges;
use crate::{Id, Topology};

impl TypedTopology {
    /// The graph of the `nodes` that are listed for each type, and all edges among them. A type that is not named keeps
    /// all its nodes. Node `i` of a type is entry `i` of its list, and edges keep their order.
    pub fn node_subgraph<I: Id>(
        &self,
        nodes: impl IntoIterator<Item = (impl NodeTypeKey, impl AsRef<[I]>)>,
    ) -> Result<TypedDerived> {
        const OPERATION: &str = "node_subgraph";
        self.check_ordinary(OPERATION)?;
        let mut kept = Vec::new();
        for (number, given) in self.schema.by_type(OPERATION, nodes)?.into_iter().enumerate() {
            let (name, count) = (&self.node_types()[number], self.nodes[number].node_count());
            let ids = match given {
                Some(ids) => all_checked(OPERATION, name, ids.as_ref(), count)?,
                None => all_below(count),
            };
            let mut numbering = Numbering::new(count);
            if let Some(node) = ids.into_iter().find(|&node| !numbering.insert(node)) {
                fail!(Usage, "{OPERATION}: {name} {node} is given twice");
            }
            kept.push(numbering);
        }
        let relations = self.relations().map(|(relation, edges)| {
            let [sources, targets] = relation.ends().map(|end| &kept[end]);
            edges.edges_among(sources, targets)
        });
        let relations = relations.collect();
        Ok(self.derived(kept.into_iter().map(Numbering::into_nodes).collect(), None, relations))
    }

    /// The graph of all nodes, and the `edges` that are listed for each relation, in that order.
    ///
    /// A relation that is not named keeps all its edges, unless it is the reverse of a named one, edge for edge. Then
    /// it keeps the same ones.
    pub fn spanning_subgraph<I: Id>(
        &self,
        edges: impl IntoIterator<Item = (impl RelationKey, impl AsRef<[I]>)>,
    ) -> Result<TypedDerived> {
        Ok(self.spanning(self.chosen_edges("spanning_subgraph", edges)?))
    }

    /// As [`spanning_subgraph`](Self::spanning_subgraph), with only the nodes at the ends of those edges. They are
    /// numbered as the edges meet them.
    pub fn edge_subgraph<I: Id>(
        &self,
        edges: impl IntoIterator<Item = (impl RelationKey, impl AsRef<[I]>)>,
    ) -> Result<TypedDerived> {
        let chosen = self.chosen_edges("edge_subgraph", edges)?;
        let mut met: Vec<_> = self.node_counts().into_iter().map(Numbering::new).collect();
        let mut lists = Vec::new();
        for ((relation, all), ids) in self.relations().zip(chosen) {
            let ids = ids.unwrap_or_else(|| all_below(all.edge_count()));
            let [mut sources, mut targets] = [all.sources(), all.targets()]
                .map(|ends| ids.iter().map(|&edge| ends[edge as usize]).collect::<Vec<_>>());
            met[relation.source_type()].renumber(&mut sources);
            met[relation.target_type()].renumber(&mut targets);
            lists.push((relation.ends(), sources, targets, ids));
        }
        let relations = lists.into_iter().map(|(ends, sources, targets, ids)| {
            (Topology::from_valid(ends.map(|end| met[end].nodes().len()), sources, targets), ids)
        });
        let relations = relations.collect();
        Ok(self.derived(met.into_iter().map(Numbering::into_nodes).collect(), None, relations))
    }

    /// Removes the `edges` that are listed for each relation. The others keep their order.
    ///
    /// A relation that is the reverse of a named one, in any order, loses the same edges unless it is named itself.
    pub fn without_edges<I: Id>(
        &self,
        edges: impl IntoIterator<Item = (impl RelationKey, impl AsRef<[I]>)>,
    ) -> Result<TypedDerived> {
        let removed = self.chosen_edges("without_edges", edges)?;
        let kept = self.edges.iter().zip(removed).map(|(all, ids)| Some(all.other_edges(ids?)));
        Ok(self.spanning(kept.collect()))
    }

    /// Holds out links: removes every edge between `sources[i]` and `targets[i]`, in either direction and in any
    /// relation. `relation` says which types those nodes have.
    pub fn without_links(
        &self,
        relation: impl RelationKey,
        sources: &[impl Id],
        targets: &[impl Id],
    ) -> Result<TypedDerived> {
        const OPERATION: &str = "without_links";
        self.check_ordinary(OPERATION)?;
        let number = self.schema.find_relation(OPERATION, relation)?;
        let (sources, targets) = self.checked_pairs(OPERATION, number, sources, targets)?;
        let links: FxHashSet<_> = sources.into_iter().zip(targets).collect();
        let [from, to] = self.schema.relations()[number].ends();
        let kept = self.relations().map(|(relation, all)| {
            let (is_along, is_against) = (relation.ends() == [from, to], relation.ends() == [to, from]);
            let stays = |&edge: &u32| {
                let (source, target) = (all.sources()[edge as usize], all.targets()[edge as usize]);
                !(is_along && links.contains(&(source, target))
                    || is_against && links.contains(&(target, source)))
            };
            (is_along || is_against).then(|| (0..all.edge_count() as u32).filter(stays).collect())
        });
        Ok(self.spanning(kept.collect()))
    }

    /// The graph of all nodes and only these `relations`, in that order. Ids stay as they are, and nothing is copied.
    pub fn relation_subgraph(&self, relations: impl IntoIterator<Item = impl RelationKey>) -> Result<Self> {
        const OPERATION: &str = "relation_subgraph";
        let nodes = self.node_types().iter().zip(self.nodes.iter().cloned()).collect();
        let mut subgraph = Self::of_nodes(OPERATION, nodes)?;
        for relation in relations {
            let number = self.schema.find_relation(OPERATION, relation)?;
            Arc::make_mut(&mut subgraph.schema)
                .add_relation(OPERATION, self.schema.relations()[number].names())?;
            subgraph.edges.push(self.edges[number].clone());
        }
        Ok(subgraph)
    }

    /// Pairs of nodes that an edge of `relation` could join.
    pub(crate) fn checked_pairs(
        &self,
        operation: &str,
        relation: usize,
        sources: &[impl Id],
        targets: &[impl Id],
    ) -> Result<(Vec<u32>, Vec<u32>)> {
        let ((from, _, to), edges) = (self.schema.relations()[relation].names(), &self.edges[relation]);
        checked_ends(operation, [edges.source_count(), edges.target_count()], [from, to], sources, targets)
    }

    /// For each relation, the ids that are given for it or else for the one that it mirrors.
    fn chosen_edges<I: Id>(
        &self,
        operation: &str,
        edges: impl IntoIterator<Item = (impl RelationKey, impl AsRef<[I]>)>,
    ) -> Result<Vec<Option<Vec<u32>>>> {
        self.check_ordinary(operation)?;
        let given = self.schema.by_relation(operation, edges)?;
        let checked = |named: usize| {
            let context = format!("{operation}: {:?}", self.schema.relations()[named]);
            let ids = given[named].as_ref().map_or(&[][..], AsRef::as_ref);
            within_limit(&context, "edge", ids.len())?;
            all_checked(&context, "edge", ids, self.edges[named].edge_count())
        };
        let chosen = |own: usize| {
            if given[own].is_some() {
                return checked(own).map(Some);
            }
            let Some(mirror) = self.mirror(operation, own, |other| given[other].is_some())? else {
                return Ok(None);
            };
            Ok(Some(checked(mirror.relation)?.into_iter().map(|edge| mirror.id_of(edge)).collect()))
        };
        (0..given.len()).map(chosen).collect()
    }

    /// `None` keeps all of a relation's edges.
    fn spanning(&self, kept: Vec<Option<Vec<u32>>>) -> TypedDerived {
        let relations = self.edges.iter().zip(kept).map(|(all, ids)| match ids {
            Some(ids) => (all.with_only(&ids), ParentEdges::from(ids)),
            None => (all.clone(), all_below(all.edge_count()).into()),
        });
        let (edges, parent_edges) = relations.unzip();
        let topology = Self { schema: Arc::clone(&self.schema), nodes: self.nodes.clone(), edges };
        TypedDerived {
            parent_nodes: self.node_counts().into_iter().map(all_below).collect(),
            topology,
            parent_edges,
        }
    }
}

fn all_below(count: usize) -> Vec<u32> {
    (0..count as u32).collect()
}
