//! The types of a data set's nodes, and the relations of its edges.

use dyngrad::TypedTopology;
use dyngrad::topology::TopologyError;

use super::{GraphSet, matrix_market};

/// The type of nodes that have none, and the relation of such edges.
pub(super) const NODE: &str = "node";
pub(super) const EDGE: &str = "edge";

/// How readily columns and files are taken for types and relations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Typing {
    /// Every column is an ordinary one.
    #[default]
    Never,
    /// Where the files leave no doubt. A lone column `type` of the nodes is an ordinary one.
    Evident,
    /// Wherever they may be, as predicting links needs. The edges may then have a split.
    ForLinks,
}

/// A kind of edge. Relations between different types may share a name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Relation {
    /// As the files spell it.
    pub name: String,
    /// The types of its sources and of its targets.
    pub ends: [u32; 2],
}

/// Node types and relations, each in the order of their names.
#[derive(Clone, Debug)]
pub struct Types {
    /// The name of each type.
    pub node_types: Vec<String>,
    /// A relation may have no edges.
    pub relations: Vec<Relation>,
    /// The type of each node.
    pub of_node: Vec<u32>,
    /// The relation of each edge.
    pub of_edge: Vec<u32>,
}

/// A set as a typed topology, which numbers the nodes of each type and the edges of each relation from 0.
pub struct TypedGraph {
    /// It has the edges as listed.
    pub topology: TypedTopology,
    /// The id of each of the set's nodes within its type.
    pub node_ids: Vec<u32>,
    /// The id of each of the set's edges within its relation.
    pub edge_ids: Vec<u32>,
}

/// The place of each thing among those of its group, and the size of each of `count` groups.
fn places(groups: &[u32], count: usize) -> (Vec<u32>, Vec<usize>) {
    let (mut places, mut sizes) = (Vec::with_capacity(groups.len()), vec![0; count]);
    for &group in groups {
        places.push(sizes[group as usize] as u32);
        sizes[group as usize] += 1;
    }
    (places, sizes)
}

impl Types {
    /// The types of any set. A plain one has `node` and `edge`, or the two sides of a matrix that is not square.
    pub fn of(set: &GraphSet) -> Self {
        if let Some(types) = &set.types {
            return types.clone();
        }
        let side = |id: &String| matrix_market::SIDES.iter().position(|side| id.starts_with(side));
        let sides: Option<Vec<_>> =
            set.nodes.ids.iter().map(|id| side(id).map(|own| 1 - own as u32)).collect();
        let crosses =
            |sides: &Vec<u32>| set.ends.iter().all(|ends| ends.map(|own| sides[own as usize]) == [1, 0]);
        let (node_types, ends, of_node) = match sides.filter(crosses) {
            Some(sides) => (vec!["column".into(), "row".into()], [1, 0], sides),
            None => (vec![NODE.into()], [0, 0], vec![0; set.nodes.count]),
        };
        let relations = vec![Relation { name: EDGE.into(), ends }];
        Self { node_types, relations, of_node, of_edge: vec![0; set.ends.len()] }
    }

    /// For the set that these are the types of.
    pub fn graph(&self, set: &GraphSet) -> Result<TypedGraph, TopologyError> {
        let (node_ids, counts) = places(&self.of_node, self.node_types.len());
        let mut lists = vec![(Vec::new(), Vec::new()); self.relations.len()];
        for (ends, &relation) in set.ends.iter().zip(&self.of_edge) {
            lists[relation as usize].extend([<(u32, u32)>::from(ends.map(|node| node_ids[node as usize]))]);
        }
        let mut topology = TypedTopology::new(self.node_types.iter().zip(counts))?;
        for (relation, (sources, targets)) in lists.iter().enumerate() {
            topology = topology.with_relation(self.names(relation).into(), sources, targets)?;
        }
        Ok(TypedGraph { topology, node_ids, edge_ids: places(&self.of_edge, self.relations.len()).0 })
    }

    /// Whether there is only one type, and no more than one relation.
    pub fn is_plain(&self) -> bool {
        self.node_types.len() == 1 && self.relations.len() < 2
    }

    /// The names of a relation's source type, of itself and of its target type.
    pub fn names(&self, relation: usize) -> [&str; 3] {
        let Relation { name, ends } = &self.relations[relation];
        [&self.node_types[ends[0] as usize], name, &self.node_types[ends[1] as usize]]
    }
}
