//! The node types and relations that a model knows, and the ids that it has a vector for.

use anyhow::{Context, Result, ensure};
use dyngrad::SparseMatrix;
use dyngrad_data::graphs::{GraphSet, Relation, Types};
use dyngrad_data::{cell, listed, quoted};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::progress::note;
use crate::report::{Report, abridged};

#[derive(Clone, Serialize, Deserialize)]
pub struct NodeType {
    pub name: String,
    /// In the order of their vectors. There are none if features stand for the nodes.
    pub ids: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct KnownRelation {
    pub name: String,
    /// The places of its source's and its target's type.
    pub ends: [u32; 2],
}

#[derive(Clone, Serialize, Deserialize)]
pub struct TypeSchema {
    pub nodes: Vec<NodeType>,
    pub relations: Vec<KnownRelation>,
    /// Columns that flags gave another job than to hold types or relations.
    pub ordinary_columns: Vec<String>,
}

/// For each type, whether any of its nodes has a feature.
pub fn have_features(types: &Types, features: &SparseMatrix) -> Vec<bool> {
    let mut have = vec![false; types.node_types.len()];
    features.entries().for_each(|(node, ..)| have[types.of_node[node] as usize] = true);
    have
}

/// A relation as messages and reports name it.
fn full_name(types: &Types, relation: usize) -> String {
    let [source, name, target] = types.names(relation);
    if types.node_types.len() == 1 { name.into() } else { format!("{name} ({source} to {target})") }
}

/// The name of each type or relation with its number of nodes or edges.
pub fn counts(types: &Types) -> [Vec<(String, usize)>; 2] {
    let counted = |names: Vec<String>, members: &[u32]| {
        let mut counts: Vec<_> = names.into_iter().map(|name| (name, 0)).collect();
        members.iter().for_each(|&own| counts[own as usize].1 += 1);
        counts
    };
    let relations = (0..types.relations.len()).map(|own| full_name(types, own)).collect();
    [counted(types.node_types.clone(), &types.of_node), counted(relations, &types.of_edge)]
}

impl TypeSchema {
    /// Keeps the ids of the types for which `learns_ids` says so.
    pub fn new(set: &GraphSet, types: &Types, learns_ids: &[bool], ordinary_columns: Vec<String>) -> Self {
        let mut nodes: Vec<_> =
            types.node_types.iter().map(|name| NodeType { name: name.clone(), ids: Vec::new() }).collect();
        for (id, &own) in set.nodes.ids.iter().zip(&types.of_node).filter(|own| learns_ids[*own.1 as usize]) {
            nodes[own as usize].ids.push(id.clone());
        }
        let relations =
            types.relations.iter().map(|own| KnownRelation { name: own.name.clone(), ends: own.ends });
        Self { nodes, relations: relations.collect(), ordinary_columns }
    }

    pub fn check(&self) -> Result<()> {
        let is_type = |&own: &u32| (own as usize) < self.nodes.len();
        ensure!(!self.nodes.is_empty(), "the model has no node types");
        ensure!(
            self.relations.iter().all(|own| own.ends.iter().all(is_type)),
            "a relation joins an unknown type"
        );
        Ok(())
    }

    pub fn id_count(&self) -> usize {
        self.nodes.iter().map(|own| own.ids.len()).sum()
    }

    /// The model's types and relations, without nodes or edges.
    fn names(&self) -> Types {
        Types {
            node_types: self.nodes.iter().map(|own| own.name.clone()).collect(),
            relations: self
                .relations
                .iter()
                .map(|own| Relation { name: own.name.clone(), ends: own.ends })
                .collect(),
            of_node: Vec::new(),
            of_edge: Vec::new(),
        }
    }

    /// The types of a set, numbered as the model's. A set may lack some, and an only one may have any name.
    pub fn number(&self, set: &GraphSet) -> Result<Types> {
        let (given, known) = (Types::of(set), self.names());
        let find_type = |name: &String| {
            let is_only = given.node_types.len() == 1 && known.node_types.len() == 1;
            let place =
                known.node_types.iter().position(|own| is_only || cell::folded(own) == cell::folded(name));
            place.map(|own| own as u32).with_context(|| {
                let names = listed(known.node_types.iter().map(String::as_str));
                format!("the model has no node type {}; its types are {names}", quoted(name))
            })
        };
        let types = given.node_types.iter().map(find_type).collect::<Result<Vec<_>>>()?;
        let numbers: FxHashMap<_, _> =
            known.relations.iter().map(|own| (&own.name, own.ends)).zip(0..).collect();
        let find_relation = |(at, own): (usize, &Relation)| {
            let ends = own.ends.map(|end| types[end as usize]);
            let is_only =
                given.relations.len() == 1 && matches!(&known.relations[..], [only] if only.ends == ends);
            numbers.get(&(&own.name, ends)).copied().or(is_only.then_some(0)).with_context(|| {
                let names: Vec<_> = (0..known.relations.len()).map(|own| full_name(&known, own)).collect();
                let (name, names) =
                    (quoted(&full_name(&given, at)), listed(names.iter().map(String::as_str)));
                format!("the model has no relation {name}; its relations are {names}")
            })
        };
        let relations =
            given.relations.iter().enumerate().map(find_relation).collect::<Result<Vec<u32>>>()?;
        Ok(Types {
            of_node: given.of_node.iter().map(|&own| types[own as usize]).collect(),
            of_edge: given.of_edge.iter().map(|&own| relations[own as usize]).collect(),
            ..known
        })
    }

    /// For each node, the row of its id's vector, if it has one.
    pub fn id_rows(&self, set: &GraphSet, types: &Types) -> Vec<Option<u32>> {
        let known =
            (0..).zip(&self.nodes).flat_map(|(number, own)| own.ids.iter().map(move |id| (number, id)));
        let rows: FxHashMap<(u32, _), _> = known.zip(0..).collect();
        let nodes = || types.of_node.iter().copied().zip(&set.nodes.ids);
        let is_unseen =
            |node: &(u32, _)| !self.nodes[node.0 as usize].ids.is_empty() && !rows.contains_key(node);
        let mut unseen = nodes().filter(is_unseen);
        if let Some((_, id)) = unseen.next() {
            note(&format!(
                "warning: the model has no vector for the id {}; only features and neighbours tell such nodes apart ({} in all)",
                quoted(id),
                1 + unseen.count()
            ));
        }
        nodes().map(|node| rows.get(&node).copied()).collect()
    }

    /// Tells the user how the types were understood.
    pub fn announce(&self, types: &Types) {
        for (noun, counts) in
            ["node types", "relations"].into_iter().zip(counts(types)).filter(|_| !types.is_plain())
        {
            let counts: Vec<_> = counts.iter().map(|(name, count)| format!("{name} {count}")).collect();
            note(&format!("{noun}: {}", abridged(&counts)));
        }
        let mut is_reached = vec![false; types.node_types.len()];
        let ends = types.of_edge.iter().flat_map(|&own| types.relations[own as usize].ends);
        ends.for_each(|own| is_reached[own as usize] = true);
        let apart: Vec<_> =
            types.node_types.iter().zip(is_reached).filter(|own| !own.1).map(|own| own.0).collect();
        if !apart.is_empty() {
            note(&format!("no edge reaches the nodes of: {}", abridged(&apart)));
        }
        let learnt: Vec<_> =
            self.nodes.iter().filter(|own| !own.ids.is_empty()).map(|own| &own.name).collect();
        if !learnt.is_empty() {
            note(&format!("learning a vector for each id of: {}", abridged(&learnt)));
        }
    }

    pub fn add_to(&self, report: Report) -> Report {
        let known = self.names();
        let relations: Vec<_> = (0..known.relations.len()).map(|own| full_name(&known, own)).collect();
        let [types, relations] =
            [&known.node_types, &relations].map(|names| names.iter().map(String::as_str).collect::<Vec<_>>());
        report
            .with_abridged("node_types", &types)
            .with_abridged("relations", &relations)
            .with("ids", self.id_count())
    }
}
