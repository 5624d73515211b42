//! The names in a typed graph, and the ways to refer to them.

use std::fmt;

use rustc_hash::FxHashMap;

use crate::error::{Result, fail};

/// An error lists no more names than this.
const MOST_LISTED: usize = 30;

/// The node types and relations of a [`TypedTopology`](crate::TypedTopology), each numbered from 0 in the order
/// that they were given.
#[derive(Clone, Default)]
pub struct Schema {
    node_types: Vec<String>,
    relations: Vec<Relation>,
    type_numbers: FxHashMap<String, usize>,
    /// Relations between different types may share a name.
    namesakes: FxHashMap<String, Vec<usize>>,
}

/// A kind of edge: a name, and the node types that its edges start and end at.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Relation {
    names: [String; 3],
    ends: [usize; 2],
}

impl Relation {
    /// The names of the source type, the relation and the target type.
    pub fn names(&self) -> (&str, &str, &str) {
        (&self.names[0], &self.names[1], &self.names[2])
    }

    /// The relation's own name.
    pub fn name(&self) -> &str {
        &self.names[1]
    }

    /// The number of the type that its edges start at.
    pub fn source_type(&self) -> usize {
        self.ends[0]
    }

    /// The number of the type that its edges end at.
    pub fn target_type(&self) -> usize {
        self.ends[1]
    }

    pub(crate) fn ends(&self) -> [usize; 2] {
        self.ends
    }
}

impl fmt::Debug for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.names())
    }
}

/// Refers to a node type: its name or its number.
pub trait NodeTypeKey: sealed::FindsType {}

/// Refers to a relation: its number, its names as `(source, name, target)`, or its own name if no other has that.
pub trait RelationKey: sealed::FindsRelation {}

impl<Key: sealed::FindsType> NodeTypeKey for Key {}
impl<Key: sealed::FindsRelation> RelationKey for Key {}

mod sealed {
    use super::{Result, Schema};

    pub trait FindsType {
        fn type_in(&self, operation: &str, schema: &Schema) -> Result<usize>;
    }

    pub trait FindsRelation {
        fn relation_in(&self, operation: &str, schema: &Schema) -> Result<usize>;
    }
}

impl sealed::FindsType for usize {
    fn type_in(&self, operation: &str, schema: &Schema) -> Result<usize> {
        if *self < schema.node_types.len() { Ok(*self) } else { schema.unknown_type(operation, self) }
    }
}

impl sealed::FindsType for &str {
    fn type_in(&self, operation: &str, schema: &Schema) -> Result<usize> {
        schema
            .type_numbers
            .get(*self)
            .map_or_else(|| schema.unknown_type(operation, self), |&found| Ok(found))
    }
}

impl sealed::FindsRelation for usize {
    fn relation_in(&self, operation: &str, schema: &Schema) -> Result<usize> {
        if *self < schema.relations.len() { Ok(*self) } else { schema.unknown_relation(operation, self) }
    }
}

impl sealed::FindsRelation for &str {
    fn relation_in(&self, operation: &str, schema: &Schema) -> Result<usize> {
        match schema.namesakes.get(*self).map(Vec::as_slice) {
            Some(&[only]) => Ok(only),
            Some(several) => {
                let choices = listed(several.iter().map(|&relation| &schema.relations[relation]));
                fail!(Usage, "{operation}: several relations are called {self:?}; give one of {choices}")
            }
            None => schema.unknown_relation(operation, self),
        }
    }
}

impl sealed::FindsRelation for (&str, &str, &str) {
    fn relation_in(&self, operation: &str, schema: &Schema) -> Result<usize> {
        schema.position(*self).map_or_else(|| schema.unknown_relation(operation, self), Ok)
    }
}

impl Schema {
    /// The names of the node types.
    pub fn node_types(&self) -> &[String] {
        &self.node_types
    }

    /// The relations.
    pub fn relations(&self) -> &[Relation] {
        &self.relations
    }

    /// The number of a node type. If there is no such type, the error is blamed on `operation` and lists the others.
    pub fn find_type(&self, operation: &str, node_type: impl NodeTypeKey) -> Result<usize> {
        node_type.type_in(operation, self)
    }

    /// As [`find_type`](Self::find_type), for a relation.
    pub fn find_relation(&self, operation: &str, relation: impl RelationKey) -> Result<usize> {
        relation.relation_in(operation, self)
    }

    pub(crate) fn position(&self, names: (&str, &str, &str)) -> Option<usize> {
        self.namesakes.get(names.1)?.iter().copied().find(|&found| self.relations[found].names() == names)
    }

    pub(crate) fn add_type(&mut self, operation: &str, name: &str) -> Result<()> {
        if self.type_numbers.insert(name.into(), self.node_types.len()).is_some() {
            fail!(Usage, "{operation}: the node type {name:?} is given twice");
        }
        self.node_types.push(name.into());
        Ok(())
    }

    pub(crate) fn add_relation(&mut self, operation: &str, names: (&str, &str, &str)) -> Result<&Relation> {
        let context = format!("{operation}: {names:?}");
        let ends = [self.find_type(&context, names.0)?, self.find_type(&context, names.2)?];
        if self.position(names).is_some() {
            fail!(Usage, "{operation}: there is already a relation {names:?}");
        }
        self.namesakes.entry(names.1.into()).or_default().push(self.relations.len());
        self.relations.push(Relation { names: [names.0, names.1, names.2].map(String::from), ends });
        Ok(&self.relations[self.relations.len() - 1])
    }

    /// For each node type, the value that is given for it, if any.
    pub(crate) fn by_type<T>(
        &self,
        operation: &str,
        given: impl IntoIterator<Item = (impl NodeTypeKey, T)>,
    ) -> Result<Vec<Option<T>>> {
        placed(operation, &self.node_types, given, |key| self.find_type(operation, key))
    }

    /// For each relation, the value that is given for it, if any.
    pub(crate) fn by_relation<T>(
        &self,
        operation: &str,
        given: impl IntoIterator<Item = (impl RelationKey, T)>,
    ) -> Result<Vec<Option<T>>> {
        placed(operation, &self.relations, given, |key| self.find_relation(operation, key))
    }

    fn unknown_type<T>(&self, operation: &str, key: &dyn fmt::Debug) -> Result<T> {
        let valid = listed(self.node_types.iter());
        fail!(Usage, "{operation}: there is no node type {key:?}; the types are {valid}")
    }

    fn unknown_relation<T>(&self, operation: &str, key: &dyn fmt::Debug) -> Result<T> {
        if self.relations.is_empty() {
            fail!(Usage, "{operation}: there is no relation {key:?}; the graph has none");
        }
        let valid = listed(self.relations.iter());
        fail!(Usage, "{operation}: there is no relation {key:?}; the relations are {valid}")
    }
}

impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        (&self.node_types, &self.relations) == (&other.node_types, &other.relations)
    }
}

impl Eq for Schema {}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Schema")
            .field("node_types", &self.node_types)
            .field("relations", &self.relations)
            .finish()
    }
}

fn placed<Key, T>(
    operation: &str,
    names: &[impl fmt::Debug],
    given: impl IntoIterator<Item = (Key, T)>,
    find: impl Fn(Key) -> Result<usize>,
) -> Result<Vec<Option<T>>> {
    let mut values: Vec<_> = names.iter().map(|_| None).collect();
    for (key, value) in given {
        let number = find(key)?;
        if values[number].replace(value).is_some() {
            fail!(Usage, "{operation}: {:?} is given twice", names[number]);
        }
    }
    Ok(values)
}

fn listed(names: impl ExactSizeIterator<Item = impl fmt::Debug>) -> String {
    let rest = names.len().saturating_sub(MOST_LISTED);
    let first = names.take(MOST_LISTED).map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ");
    if rest == 0 { first } else { format!("{first} and {rest} more") }
}
